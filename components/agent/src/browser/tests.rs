use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use trimtab_protocol::page::Answer;
use trimtab_protocol::{
    Definition, FrameId, Notice, Progress, RegistrationId, ToBrowser, ToDocument,
};
use trimtab_webmcp::{Outcome, Status};

use super::testing::{Conduct, FakeEngine, Page, url};
use super::*;
use crate::engine::{Dialog, DialogId, DialogKind};
use crate::gate::Permit;

const HOME: &str = "https://a.test/";
const NEXT: &str = "https://a.test/next";
const SOON: Duration = Duration::from_millis(10);

struct Fixture {
    engine: Arc<FakeEngine>,
    browser: Browser,
    top: Document,
}

async fn open(page: Page) -> Fixture {
    let echo = || Page::new().tool("echo", Conduct::Return);
    let engine = FakeEngine::new([(HOME, page), (NEXT, echo()), ("https://b.test/", echo())]);
    let browser = engine.browser();
    let top = browser
        .open(url(HOME), LoadOptions::default())
        .await
        .unwrap();
    Fixture {
        engine,
        browser,
        top,
    }
}

impl Fixture {
    async fn call(&self, name: &str, options: CallOptions) -> Outcome {
        let tool = self
            .browser
            .find_tool(self.top.tab, name, None)
            .await
            .unwrap();
        self.browser
            .call(Permit::for_tests(), &tool, &json!({"n": 1}), &options)
            .await
    }

    /// Has the first document open a dialog.
    fn confirm(&self, id: u64) -> DialogId {
        let dialog = Dialog {
            id: DialogId(id),
            document: Some(self.top.id),
            kind: DialogKind::Confirm,
            message: "Sure?".into(),
        };
        let opened = engine::Event::DialogOpened(self.top.tab, dialog);
        self.browser.notify(opened);
        DialogId(id)
    }

    fn dialog(&self) -> Option<DialogId> {
        Some(self.browser.tab(self.top.tab)?.dialog?.id)
    }

    async fn go(&self, to: Destination) -> Result<Document, Error> {
        self.browser
            .navigate(self.top.tab, to, LoadOptions::default())
            .await
    }

    fn say(&self, message: ToBrowser) {
        self.engine.say(self.top.id, message);
    }

    fn register(&self, name: &str) {
        self.say(ToBrowser::Register {
            registration: RegistrationId(99),
            definition: Box::new(Definition {
                name: name.into(),
                ..Definition::default()
            }),
            exposed_to: Vec::new(),
        });
    }

    fn finish(&self, outcome: &Outcome, value: &str) {
        let progress = Progress::Returned(trimtab_protocol::Value::String(value.into()));
        self.say(ToBrowser::Progress {
            call: outcome.call().unwrap(),
            progress,
        });
    }

    fn cancellations(&self) -> usize {
        let heard = self.engine.heard();
        heard
            .iter()
            .filter(|e| matches!(e.message, ToDocument::Cancel(_)))
            .count()
    }
}

fn hanging() -> Page {
    Page::new().tool("hang", |_| Conduct::Hang)
}

fn names(tools: &[trimtab_webmcp::Tool]) -> Vec<&str> {
    tools.iter().map(|tool| tool.name.as_str()).collect()
}

#[tokio::test]
async fn a_quiet_page_is_listed_and_called_without_any_wait() {
    let page = Page::new()
        .tool("z", Conduct::Return)
        .frame("tools", "https://b.test/");
    let f = open(page.frame("", "https://b.test/")).await;
    let tools = f.browser.tools(f.top.tab).await.unwrap();
    assert_eq!(names(&tools), ["echo", "z"]);
    let outcome = f.call("z", CallOptions::default()).now_or_never().unwrap();
    assert_eq!(outcome, Outcome::completed(Some(json!({"n": 1}))));
    assert!(
        f.browser
            .read(|state| state.askers.is_empty() && state.calls.is_empty())
    );
    let hindrances = f.browser.hindrances(f.top.tab).await;
    let causes: Vec<_> = hindrances.into_iter().map(|h| h.cause).collect();
    assert_eq!(causes, [Cause::Disabled(Disabled::NotDelegated)]);
}

#[tokio::test]
async fn a_listing_waits_for_announced_tools_and_for_loading_frames() {
    let f = open(Page::new()).await;
    let frame = FrameId(f.top.tab.0);
    for (start, end) in [
        (
            ToBrowser::ToolsPending(true),
            ToBrowser::ToolsPending(false),
        ),
        (
            ToBrowser::NavigationStarted { frame },
            ToBrowser::NavigationAbandoned { frame },
        ),
    ] {
        f.say(ToBrowser::Unregister(RegistrationId(99)));
        f.say(start);
        let mut listing = Box::pin(f.browser.tools(f.top.tab));
        assert!(tokio::time::timeout(SOON, &mut listing).await.is_err());
        f.register("late");
        f.say(end);
        assert_eq!(names(&listing.await.unwrap()), ["late"]);
    }
}

#[tokio::test]
async fn a_list_made_just_before_announced_tools_arrive_is_made_again() {
    // A page that spins leaves its answers to the test.
    let f = open(Page::new().tool("spin", |_| Conduct::Spin)).await;
    f.call("spin", CallOptions::default()).now_or_never();
    let is_quiet = || {
        let ToDocument::Ask { request, .. } = f.engine.heard().pop().unwrap().message else {
            panic!("the page was not asked");
        };
        let answer = Answer::Done;
        f.say(ToBrowser::Answer { request, answer });
    };
    let mut listing = Box::pin(f.browser.tools(f.top.tab));
    assert!((&mut listing).now_or_never().is_none());
    f.say(ToBrowser::ToolsPending(true));
    is_quiet();
    f.register("late");
    f.say(ToBrowser::ToolsPending(false));
    assert!((&mut listing).now_or_never().is_none());
    is_quiet();
    assert_eq!(names(&listing.await.unwrap()), ["late", "spin"]);
}

#[tokio::test]
async fn a_tool_is_found_the_moment_that_it_appears() {
    let f = open(Page::new()).await;
    let mut found = Box::pin(f.browser.find_tool(f.top.tab, "late", None));
    assert!((&mut found).now_or_never().is_none());
    f.register("late");
    assert_eq!(found.now_or_never().unwrap().unwrap().name, "late");
    let missing = f.browser.find_tool(f.top.tab, "never", None).await;
    assert_eq!(missing, Err(Error::UnknownTool("never".into())));
}

#[tokio::test]
async fn a_name_in_two_frames_needs_a_frame() {
    let f = open(Page::new().tool("echo", Conduct::Return).frame("", NEXT)).await;
    let Err(Error::AmbiguousTool(tools)) = f.browser.find_tool(f.top.tab, "echo", None).await
    else {
        panic!("a frame was guessed");
    };
    let chosen = f
        .browser
        .find_tool(f.top.tab, "echo", Some(tools[1].frame))
        .await;
    assert_eq!(chosen.as_ref(), Ok(&tools[1]));
}

#[tokio::test]
async fn a_deadline_a_cancellation_and_a_dropped_future_each_abort_the_tool() {
    let f = open(hanging()).await;
    let late = f
        .call(
            "hang",
            CallOptions {
                timeout: SOON,
                ..CallOptions::default()
            },
        )
        .await;
    assert_eq!(late.status, Status::Unknown);
    assert!(late.error.unwrap().contains("timed out after 0.01 seconds"));

    let options = CallOptions::default();
    options.cancel.cancel();
    assert_eq!(f.call("hang", options).await.status, Status::Unknown);

    assert!(
        f.call("hang", CallOptions::default())
            .now_or_never()
            .is_none()
    );
    assert_eq!(f.cancellations(), 3);
    assert!(f.browser.read(|state| state.calls.is_empty()));
}

#[tokio::test]
async fn a_running_call_is_fetched_by_its_id() {
    let f = open(hanging()).await;
    let running = f
        .call(
            "hang",
            CallOptions {
                patience: Some(SOON),
                ..CallOptions::default()
            },
        )
        .await;
    let id = running.call().unwrap();
    assert_eq!(running.status, Status::Running);
    assert_eq!(
        f.browser.call_result(id, SOON).await.as_ref(),
        Some(&running)
    );
    f.finish(&running, "done");
    for _ in 0..2 {
        let outcome = f.browser.call_result(id, Duration::MAX).await.unwrap();
        assert_eq!(outcome.result, Some(json!("done")));
    }
    assert_eq!(f.cancellations(), 0);
}

#[tokio::test]
async fn a_waiting_form_keeps_its_notes_and_can_be_submitted() {
    let f = open(Page::new().tool("form", |_| Conduct::Report(Progress::AwaitingUser))).await;
    let waiting = f.call("form", CallOptions::default()).await;
    let call = waiting.call().unwrap();
    assert_eq!(waiting.status, Status::AwaitingUser);
    f.say(ToBrowser::Notice(Notice::ValueReverted {
        call,
        parameter: "q".into(),
    }));
    let notes = f
        .browser
        .call_result(call, Duration::ZERO)
        .await
        .unwrap()
        .notes;
    assert_eq!(notes, ["The page put back the value of \"q\"."]);

    let options = CallOptions::default();
    let mut submitted = Box::pin(f.browser.submit(call, &options));
    assert!((&mut submitted).now_or_never().is_none());
    assert_eq!(
        f.engine.heard().pop().unwrap().message,
        ToDocument::Submit(call)
    );
    f.finish(&waiting, "sent");
    assert_eq!(submitted.await.unwrap().result, Some(json!("sent")));
}

#[tokio::test]
async fn a_dialog_is_reported_at_once_and_blocks_the_tab_until_answered() {
    let f = open(hanging()).await;
    let tab = f.top.tab;
    let mut call = Box::pin(f.call("hang", CallOptions::default()));
    assert!((&mut call).now_or_never().is_none());
    let dialog = f.confirm(1);
    let waiting = call.await;
    assert_eq!(waiting.status, Status::AwaitingUser);
    assert!(waiting.notes[0].ends_with("Sure?"));
    assert_eq!(
        f.call("hang", CallOptions::default()).await.status,
        Status::Rejected
    );

    f.browser
        .answer_dialog(tab, dialog, true, None)
        .await
        .unwrap();
    f.finish(&waiting, "yes");
    let outcome = f
        .browser
        .call_result(waiting.call().unwrap(), SOON)
        .await
        .unwrap();
    assert_eq!(outcome.result, Some(json!("yes")));
    assert_eq!(
        f.browser.answer_dialog(tab, dialog, true, None).await,
        Err(Error::DialogClosed)
    );
}

#[tokio::test]
async fn an_answer_never_reaches_the_dialog_that_follows() {
    let f = open(Page::new()).await;
    let (first, second) = (f.confirm(1), f.confirm(2));
    let answered = f.browser.answer_dialog(f.top.tab, first, true, None).await;
    assert_eq!(answered, Err(Error::DialogClosed));
    assert_eq!(f.dialog(), Some(second));
}

#[tokio::test]
async fn a_dialog_goes_with_its_document_whichever_is_heard_of_first() {
    let f = open(Page::new()).await;
    f.confirm(1);
    f.browser.command(Command::Load(f.top.tab, url(NEXT)));
    assert_eq!(f.dialog(), None);
    f.confirm(2);
    assert_eq!(f.dialog(), None);
}

#[tokio::test]
async fn a_result_that_breaks_its_schema_is_delivered_with_a_note() {
    let definition = Definition {
        name: "typed".into(),
        output_schema: Some(r#"{"properties":{"n":{"type":"string"}}}"#.into()),
        ..Definition::default()
    };
    let f = open(Page::new().defined_tool(definition, Conduct::Return)).await;
    let outcome = f.call("typed", CallOptions::default()).await;
    assert_eq!(outcome.result, Some(json!({"n": 1})));
    assert!(
        outcome.notes[0].contains("outputSchema: \"n\""),
        "{outcome:?}"
    );
}

#[tokio::test]
async fn history_and_load_errors() {
    let f = open(Page::new()).await;
    assert_eq!(f.go(Destination::Back).await, Err(Error::NoHistory));
    assert_eq!(f.go(Destination::Url(url(NEXT))).await.unwrap().url, NEXT);
    assert_eq!(f.go(Destination::Back).await.unwrap().url, HOME);
    assert_eq!(f.go(Destination::Forward).await.unwrap().url, NEXT);
    let failed = f
        .browser
        .open(url("https://down.test/"), LoadOptions::default())
        .await;
    assert!(matches!(failed, Err(Error::Load { .. })), "{failed:?}");
    assert_eq!(f.browser.tabs().len(), 1);
    f.browser.close(f.top.tab).await;
    assert_eq!(f.browser.tools(f.top.tab).await, Err(Error::TabClosed));
}

#[tokio::test]
async fn a_spinning_tab_is_killed_by_the_next_navigation() {
    let f = open(Page::new().tool("spin", |_| Conduct::Spin)).await;
    let options = CallOptions {
        timeout: SOON,
        ..CallOptions::default()
    };
    assert_eq!(f.call("spin", options).await.status, Status::Unknown);
    assert_eq!(f.go(Destination::Url(url(NEXT))).await.unwrap().url, NEXT);
    assert_eq!(
        f.call("echo", CallOptions::default()).await.status,
        Status::Completed
    );
}

#[tokio::test]
async fn redirects_are_held_only_while_someone_vets_them() {
    let f = open(Page::new()).await;
    let (tab, target) = (f.top.tab, url("https://b.test/?secret"));
    assert!(f.browser.vet_request(tab, &target, true, true).is_none());
    let (sender, mut redirects) = mpsc::unbounded_channel();
    let options = LoadOptions {
        redirects: Some(sender),
        ..LoadOptions::default()
    };
    f.browser
        .navigate(tab, Destination::Reload, options)
        .await
        .unwrap();
    assert!(f.browser.vet_request(tab, &target, false, true).is_none());
    for allow in [true, false] {
        let verdict = tokio::spawn(f.browser.vet_request(tab, &target, true, true).unwrap());
        let redirect = redirects.recv().await.unwrap();
        assert_eq!(redirect.url, target);
        if allow {
            redirect.follow.send(()).unwrap();
        } else {
            drop(redirect);
        }
        assert_eq!(verdict.await.unwrap(), allow);
    }
    drop(redirects);
    assert!(f.browser.vet_request(tab, &target, true, true).is_none());
}

#[tokio::test]
async fn a_subscriber_sees_a_call_start_and_end_and_may_use_the_browser() {
    let f = open(Page::new().tool("echo", Conduct::Return)).await;
    let seen = Arc::new(Mutex::new(Vec::<Value>::new()));
    let (log, browser) = (seen.clone(), f.browser.clone());
    let subscription = f.browser.subscribe(move |event| match event {
        Event::Webmcp(trimtab_webmcp::Event::CallStarted(call)) => {
            log.lock().push(json!([call.input, browser.tabs().len()]));
        }
        Event::Webmcp(trimtab_webmcp::Event::CallEnded { outcome, .. }) => {
            log.lock().push(json!(outcome.status));
        }
        _ => {}
    });
    f.call("echo", CallOptions::default()).await;
    drop(subscription);
    f.call("echo", CallOptions::default()).await;
    assert_eq!(*seen.lock(), [json!([r#"{"n":1}"#, 1]), json!("completed")]);
}

#[tokio::test]
async fn a_navigation_goes_on_once_beforeunload_is_accepted_and_not_otherwise() {
    for (answer, expected) in [
        (Answer::Unavailable("no".into()), HOME),
        (Answer::Done, NEXT),
    ] {
        let f = open(Page::new().objecting()).await;
        let held = f.go(Destination::Url(url(NEXT))).await;
        let Err(Error::Dialog(dialog)) = held else {
            panic!("{held:?}");
        };
        let ToDocument::Ask { request, .. } = f.engine.heard().pop().unwrap().message else {
            panic!("the page was not asked");
        };
        f.browser
            .answer_dialog(f.top.tab, dialog.id, true, None)
            .await
            .unwrap();
        f.say(ToBrowser::Answer { request, answer });
        assert_eq!(f.browser.documents(f.top.tab)[0].url, expected);
    }
}
