//! The rules as examples, and as properties of seeded random conversations.

use std::collections::BTreeSet;

use rand::prelude::*;
use serde_json::{Value, json};
use trimtab_protocol::{Annotations, TabId};

use super::*;

const ORIGINS: [&str; 4] = [
    "https://home.example",
    "https://other.example",
    "http://10.0.0.1",
    "mcp:files",
];
const TOOLS: [&str; 2] = ["save", "pay"];

fn source(index: usize) -> Source {
    ORIGINS[index].parse().unwrap()
}

fn policy(caller: Caller, allow: &[&str]) -> Policy {
    let allow = allow.iter().map(|typed| typed.parse().unwrap()).collect();
    Policy { caller, allow }
}

/// Started on the first origin, which has been read.
fn started() -> Conversation {
    let mut conversation = Conversation::default();
    conversation.open(source(0), None);
    conversation.see(&source(0));
    conversation
}

fn call<'a>(source: &'a Source, tool: &'a str, arguments: &'a Value) -> Call<'a> {
    Call {
        source,
        tool,
        description: "",
        annotations: Annotations {
            consequential_hint: tool == "pay",
            ..Annotations::default()
        },
        arguments,
        invalid: None,
        remembered: false,
    }
}

fn asks(policy: &Policy, conversation: &Conversation, action: &Action) -> Pending {
    match decide(policy, conversation, action) {
        Decision::Ask(pending) => pending,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_prompt_shows_the_exact_arguments_and_hides_nothing() {
    let (other, arguments) = (source(1), json!({ "to\n": "a\u{202e}b", "n": 1 }));
    let action = Action::Call(call(&other, "save", &arguments));
    let pending = asks(&policy(Caller::Agent, &[]), &started(), &action);
    let question = pending.question("the agent", &action);
    assert_eq!(
        question.title,
        "Let the agent run save on https://other.example?"
    );
    let details: Vec<_> = question
        .details
        .iter()
        .map(|d| (&*d.name, &*d.value))
        .collect();
    assert_eq!(details, [(r"to\n", r#""a\u{202e}b""#), ("n", "1")]);
    assert!(
        question
            .to_string()
            .contains("from https://home.example could reach")
    );
}

#[test]
fn the_options_that_a_refusal_names_do_allow_the_action() {
    let mut random = StdRng::seed_from_u64(1);
    let sources: Vec<_> = (0..4).map(source).collect();
    let mut tried = 0;
    for _ in 0..5_000 {
        let action = any_action(&mut random, &sources);
        if let Decision::Ask(pending) = decide(&policy(Caller::Agent, &[]), &started(), &action) {
            let message = pending.unanswered(&action);
            let options = message.split("--allow '").skip(1);
            let options: Vec<_> = options.map(|o| o.split('\'').next().unwrap()).collect();
            let decision = decide(&policy(Caller::Agent, &options), &started(), &action);
            assert!(matches!(decision, Decision::Allow(..)), "{message}");
            tried += 1;
        }
    }
    assert!(tried > 1_000);
}

#[test]
fn a_restored_conversation_keeps_its_origins_but_not_its_turn() {
    let (agent, home, mut conversation) = (policy(Caller::Agent, &[]), source(0), started());
    let act = Action::Act(Act {
        source: &home,
        summary: String::new(),
        dialog: None,
        text: None,
        effect: Effect::Edit,
    });
    asks(&agent, &conversation, &act)
        .answer(Choice::Turn, &mut conversation)
        .unwrap();
    assert!(matches!(
        decide(&agent, &conversation, &act),
        Decision::Allow(..)
    ));
    let saved = serde_json::to_string(&conversation).unwrap();
    let restored: Conversation = serde_json::from_str(&saved).unwrap();
    assert!(restored.origins().eq([&home]));
    asks(&agent, &restored, &act);
}

#[test]
fn where_the_agent_was_led_is_not_where_the_user_started_it() {
    let mut conversation = started();
    conversation.stop_on(TabId(1), source(1));
    conversation.start_on(TabId(2), source(1), None);
    assert!(!conversation.is_home(&source(1)));
    // The page moved the tab between turns.
    conversation.start_on(TabId(1), source(2), None);
    assert!(!conversation.is_home(&source(2)));
    conversation.start_on(TabId(3), source(2), None);
    assert!(conversation.is_home(&source(2)));
}

#[test]
fn the_users_urls_are_heard_in_a_sentence() {
    let mut conversation = Conversation::default();
    conversation.hear("Compare (example.com/a) with <http://localhost:3000/b?c=1>.");
    for url in ["https://example.com/a", "http://localhost:3000/b?c=1"] {
        assert!(conversation.is_user_url(&url.parse().unwrap()), "{url}");
    }
}

fn any_action<'a>(random: &mut StdRng, sources: &'a [Source]) -> Action<'a> {
    let source = sources.choose(random).unwrap();
    let tool = *TOOLS.choose(random).unwrap();
    let url = |random: &mut StdRng| {
        let places = [ORIGINS[0], ORIGINS[1], ORIGINS[2], "file:///etc", "data:,"];
        format!("{}/x", places.choose(random).unwrap())
            .parse()
            .unwrap()
    };
    let maybe = |random: &mut StdRng, tool: &str| vec![tool.to_owned(); random.random_range(0..2)];
    match random.random_range(0..4) {
        0 if random.random_bool(0.3) => Action::ReachPrivate(source),
        0 => Action::Read(source),
        1 => {
            let mut call = call(source, tool, &Value::Null);
            call.annotations.read_only_hint = random.random();
            call.annotations.debugging = random.random_bool(0.1);
            call.invalid = random.random_bool(0.1).then_some("invalid");
            call.remembered = random.random();
            Action::Call(call)
        }
        2 => {
            use Provenance::*;
            Action::Navigate(Navigation {
                url: url(random),
                provenance: *[User, Link, MadeUp, Redirect].choose(random).unwrap(),
            })
        }
        _ => Action::Act(Act {
            source: &sources[random.random_range(0..3)],
            summary: String::new(),
            dialog: None,
            text: None,
            effect: match random.random_range(0..7) {
                0 => Effect::Look,
                1 => Effect::Edit,
                2 => Effect::Submit("save".into()),
                3 => Effect::Privileged("the clipboard"),
                4 => Effect::Accept {
                    opened_by: maybe(random, tool),
                    consequential: maybe(random, "pay"),
                },
                _ => Effect::Activate {
                    leads_to: random.random_bool(0.5).then(|| url(random)),
                    submits: maybe(random, "save"),
                    consequential: maybe(random, "pay"),
                },
            },
        }),
    }
}

/// What the user has consented to, kept apart from the gate's own books.
#[derive(Default)]
struct Consent {
    read: BTreeSet<Source>,
    private: BTreeSet<Source>,
    seen: BTreeSet<Source>,
    flows: BTreeSet<(Source, Source)>,
    acting: BTreeSet<Source>,
}

/// The origins that an action sends something to.
fn destinations(action: &Action) -> Vec<Source> {
    match action {
        Action::Read(_) | Action::ReachPrivate(_) => Vec::new(),
        Action::Act(act) => match &act.effect {
            Effect::Submit(_) => Vec::new(),
            Effect::Activate { leads_to, .. } => {
                let onward = leads_to.iter().map(Source::of_url);
                onward.chain([action.source()]).collect()
            }
            _ => vec![action.source()],
        },
        _ => vec![action.source()],
    }
}

/// The promises that the gate makes of anything it allows with nobody asked.
fn assert_safe(policy: &Policy, consent: &Consent, action: &Action) {
    let source = action.source();
    let named = |source: &Source, tool: Option<&str>| {
        let tool = tool.map(str::to_owned);
        let source = source.clone();
        policy.allow.contains(&Allow { source, tool })
    };
    let all_named = |tools: &[String]| tools.iter().all(|tool| named(&source, Some(tool)));
    let throwaway = policy.caller == Caller::ThrowawayClient;
    let waived = throwaway || named(&source, None);
    let any_named = policy.allow.iter().any(|allow| allow.source == source);
    let mut tool_named = false;
    match action {
        Action::Read(_) => assert!(waived || any_named || consent.read.contains(&source)),
        Action::ReachPrivate(_) => {
            assert!(waived || any_named || consent.private.contains(&source));
        }
        Action::Call(call) => {
            tool_named = named(&source, Some(call.tool));
            let hints = call.annotations;
            assert!(call.invalid.is_none() && !hints.debugging);
            assert!(!hints.consequential_hint || tool_named);
            assert!(hints.read_only_hint || call.remembered || tool_named || waived);
        }
        Action::Navigate(Navigation { url, provenance }) => {
            let followed = matches!(provenance, Provenance::User | Provenance::Link);
            tool_named = followed && any_named;
            assert!(url.scheme().starts_with("http"));
            assert!(waived || followed && (tool_named || consent.read.contains(&source)));
        }
        Action::Act(act) => {
            match &act.effect {
                Effect::Privileged(_) => panic!("privileged"),
                Effect::Submit(tool) => assert!(named(&source, Some(tool))),
                Effect::Activate {
                    submits,
                    consequential,
                    ..
                } => assert!(all_named(submits) && all_named(consequential)),
                Effect::Accept {
                    opened_by,
                    consequential,
                } => assert!((throwaway || all_named(opened_by)) && all_named(consequential)),
                Effect::Look | Effect::Edit => {}
            }
            let harmless = matches!(act.effect, Effect::Look | Effect::Submit(_));
            assert!(harmless || waived || consent.acting.contains(&source));
        }
    }
    for to in destinations(action) {
        let may_flow =
            |from: &Source| *from == to || consent.flows.contains(&(from.clone(), to.clone()));
        assert!(throwaway || tool_named || named(&to, None) || consent.seen.iter().all(may_flow));
    }
}

#[test]
fn nothing_is_written_read_or_leaked_without_consent() {
    let sources: Vec<_> = (0..4).map(source).collect();
    let (mut allowed, mut asked) = (0, 0);
    for seed in 0..2_000 {
        let random = &mut StdRng::seed_from_u64(seed);
        let callers = [
            Caller::Agent,
            Caller::Client,
            Caller::ThrowawayClient,
            Caller::Eval,
        ];
        let mut policy = policy(*callers.choose(random).unwrap(), &[]);
        for _ in 0..random.random_range(0..3) {
            policy.allow.push(Allow {
                source: sources.choose(random).unwrap().clone(),
                tool: random
                    .random_bool(0.6)
                    .then(|| TOOLS.choose(random).unwrap().to_string()),
            });
        }
        let (mut conversation, mut consent) = (started(), Consent::default());
        consent.read.insert(source(0));
        consent.private.insert(source(0));
        consent.seen.insert(source(0));

        for _ in 0..40 {
            let action = any_action(random, &sources);
            let source = action.source();
            let done = match decide(&policy, &conversation, &action) {
                Decision::Deny(_) => false,
                Decision::Allow(..) => {
                    let check = || assert_safe(&policy, &consent, &action);
                    let kept = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check));
                    assert!(
                        kept.is_ok(),
                        "seed {seed}: {action:?} {policy:?} {conversation:?}"
                    );
                    allowed += 1;
                    true
                }
                Decision::Ask(pending) => {
                    use Choice::*;
                    asked += 1;
                    let offered = pending.choices.clone();
                    let writes =
                        matches!(&action, Action::Call(c) if !c.annotations.consequential_hint);
                    assert!(writes || !offered.contains(&Always), "seed {seed}");
                    let choice = *[Once, Turn, Conversation, Always, Deny]
                        .choose(random)
                        .unwrap();
                    let question = pending.question("it", &action).to_string();
                    let before = conversation.clone();
                    let yes = pending.answer(choice, &mut conversation).is_some();
                    assert_eq!(
                        yes,
                        choice != Deny && offered.contains(&choice),
                        "seed {seed}"
                    );
                    assert!(yes || conversation == before, "seed {seed}");
                    if yes {
                        consent.read.insert(source.clone());
                        consent.read.extend(destinations(&action));
                    }
                    if yes && question.contains("a private network") {
                        consent.private.insert(source.clone());
                    }
                    if yes && choice == Turn {
                        consent.acting.insert(source.clone());
                    }
                    for to in destinations(&action)
                        .into_iter()
                        .filter(|_| yes && choice == Conversation)
                    {
                        consent
                            .flows
                            .extend(consent.seen.iter().map(|from| (from.clone(), to.clone())));
                    }
                    yes
                }
            };
            if done {
                conversation.see(&source);
                consent.seen.insert(source);
            }
            if random.random_bool(0.1) {
                conversation.end_turn();
                consent.acting.clear();
            }
        }
    }
    assert!(allowed > 10_000 && asked > 10_000, "{allowed} {asked}");
}
