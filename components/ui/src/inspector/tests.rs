//! The inspector, driven through its accessibility tree, over a real browser and a scripted page.

use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use egui::{OutputCommand, Role};
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};
use serde_json::json;
use tokio::runtime::Runtime;
use trimtab_agent::browser::Link;
use trimtab_agent::engine::{Command, ConsoleLevel, Engine, Event};
use trimtab_agent::gate::Caller;
use trimtab_protocol::page::{Answer, Diagnosis, Query};
use trimtab_protocol::{
    Definition, DocumentId, DocumentInfo, Envelope, FrameId, Input, Notice, Origin, Progress,
    RegistrationId, ToBrowser, ToDocument,
};

use super::*;

const TAB: TabId = TabId(1);
/// It catches hangs, and measures nothing.
const DEADLINE: Duration = Duration::from_secs(60);

struct Idle;

impl Engine for Idle {
    fn send(&self, _: Command) {}
}

struct Rig {
    ui: Harness<'static, Option<Inspector>>,
    browser: Browser,
    link: Link,
    inbox: Receiver<String>,
    registrations: u64,
    /// The arguments of each call that reached the page.
    calls: Vec<Value>,
    _runtime: Runtime,
}

impl Rig {
    fn new(permissions_policy: Option<&str>) -> Self {
        let show = |ui: &mut Ui, inspector: &mut Option<Inspector>| {
            inspector
                .iter_mut()
                .for_each(|inspector| assert!(!inspector.show(ui, TAB)));
        };
        let builder = Harness::builder()
            .with_size([1100.0, 600.0])
            .with_context_setup(crate::theme::install);
        let mut ui = builder.build_ui_state(show, None);
        let (browser, runtime) = (Browser::new(Box::new(Idle)), Runtime::new().unwrap());
        let options = Options::new(Caller::Person);
        *ui.state_mut() = Some(Inspector::new(
            browser.clone(),
            options,
            runtime.handle().clone(),
            ui.ctx.clone(),
        ));
        let (sender, inbox) = channel();
        let link = browser.link(Box::new(move |message| drop(sender.send(message))));
        browser.notify(Event::TabOpened {
            tab: TAB,
            opener: None,
        });
        let rig = Self {
            ui,
            browser,
            link,
            inbox,
            registrations: 0,
            calls: Vec::new(),
            _runtime: runtime,
        };
        rig.say(ToBrowser::Created(Box::new(DocumentInfo {
            tab: TAB,
            frame: FrameId(TAB.0),
            parent: None,
            url: "https://tea.example/?a&b".into(),
            origin: Origin::Tuple("https://tea.example".into()),
            secure_context: true,
            origin_keyed: true,
            permissions_policy: permissions_policy.map(Into::into),
            status: Some(200),
            load_error: None,
            initial_blank: false,
        })));
        rig.say(ToBrowser::Parsed);
        rig
    }

    /// A page with the tool `add`, which throws for a count of 9.
    fn shop() -> Self {
        let mut rig = Self::new(None);
        let schema = json!({"type": "object", "required": ["count"], "properties": {
            "count": {"type": "integer", "maximum": 9},
            "note": {"type": "string"},
            "pin": {"type": "string", "format": "password"},
        }});
        rig.register("add", "Puts tins in the basket.", Some(schema));
        rig.see("Puts tins in the basket.");
        rig
    }

    fn say(&self, message: ToBrowser) {
        self.link.receive(
            &serde_json::to_string(&Envelope {
                document: DocumentId(1),
                message,
            })
            .unwrap(),
        );
    }

    fn register(&mut self, name: &str, description: &str, schema: Option<Value>) {
        self.registrations += 1;
        let input_schema = schema.map(|schema| schema.to_string());
        let definition = Definition {
            name: name.into(),
            description: description.into(),
            input_schema,
            ..Definition::default()
        };
        let registration = RegistrationId(self.registrations);
        self.say(ToBrowser::Register {
            registration,
            definition: definition.into(),
            exposed_to: Vec::new(),
        });
    }

    fn play_the_page(&mut self, message: &str) {
        match serde_json::from_str::<Envelope<ToDocument>>(message)
            .unwrap()
            .message
        {
            ToDocument::Ask { request, query } => {
                let answer = if query == Query::Diagnose {
                    Answer::Diagnosis(Diagnosis::default())
                } else {
                    Answer::Done
                };
                self.say(ToBrowser::Answer { request, answer });
            }
            ToDocument::Invoke {
                call,
                input: Input::Json(input),
                ..
            } => {
                let input = serde_json::from_str::<Value>(&input).unwrap();
                let progress = match input["count"] == 9 {
                    true => Progress::Threw {
                        message: "Sold out".into(),
                        stack: Some("add@shop.js:7:3".into()),
                    },
                    false => Progress::Returned(trimtab_protocol::Value::String("Added".into())),
                };
                self.calls.push(input);
                self.say(ToBrowser::Progress { call, progress });
            }
            _ => {}
        }
    }

    #[track_caller]
    fn until(&mut self, done: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while !done(self) {
            assert!(started.elapsed() < DEADLINE, "{:#?}", self.ui.root());
            let first = self.inbox.recv_timeout(Duration::from_millis(5));
            let messages: Vec<_> = first.into_iter().chain(self.inbox.try_iter()).collect();
            messages
                .iter()
                .for_each(|message| self.play_the_page(message));
            self.ui.step();
        }
    }

    fn shows(&self, text: &str) -> bool {
        self.ui.query_all_by_label_contains(text).next().is_some()
    }

    #[track_caller]
    fn see(&mut self, text: &str) {
        self.until(|rig| rig.shows(text));
    }

    /// Returns what the click copied.
    fn click(&mut self, label: &str) -> Option<String> {
        self.see(label);
        self.ui
            .get_all_by_label(label)
            .last()
            .unwrap()
            .click_accesskit();
        self.ui.step();
        let copied = self
            .ui
            .output()
            .platform_output
            .commands
            .iter()
            .find_map(|command| match command {
                OutputCommand::CopyText(text) => Some(text.clone()),
                _ => None,
            });
        self.ui.run_steps(2);
        copied
    }

    fn field<'a>(&'a self, name: &'a str) -> egui_kittest::Node<'a> {
        self.ui
            .get_all_by_label(name)
            .find(|node| node.accesskit_node().role() != Role::Label)
            .unwrap()
    }

    fn fill(&mut self, name: &str, text: &str) {
        self.field(name).focus();
        self.ui.step();
        self.ui
            .key_press_modifiers(egui::Modifiers::COMMAND, egui::Key::A);
        self.ui.event(egui::Event::Text(text.into()));
        self.ui.run_steps(2);
    }

    fn can_run(&self) -> bool {
        !self.ui.get_by_label("Run").accesskit_node().is_disabled()
    }
}

#[test]
fn arguments_are_checked_as_they_are_typed() {
    let mut rig = Rig::shop();
    assert!(!rig.can_run());
    rig.fill("count", "12");
    assert!(rig.shows("maximum of 9") && !rig.can_run());
    rig.fill("count", "2");
    assert!(!rig.shows("maximum of 9") && rig.can_run());
    rig.click("Run");
    rig.see("\"Added\"");
    assert_eq!(rig.calls, [json!({"count": 2})]);
}

#[test]
fn the_form_and_the_json_hold_one_value() {
    let mut rig = Rig::shop();
    rig.fill("count", "2");
    rig.click("JSON");
    assert_eq!(
        rig.field("Arguments as JSON").value().unwrap(),
        "{\n  \"count\": 2\n}"
    );
    rig.fill("Arguments as JSON", "{\"count\": ");
    assert!(rig.shows("Not JSON") && !rig.can_run());
    let typed = r#"{"count": 3, "extra": true}"#;
    rig.fill("Arguments as JSON", typed);
    rig.click("Form");
    assert_eq!(rig.field("count").value().unwrap(), "3");
    rig.click("JSON");
    assert_eq!(rig.field("Arguments as JSON").value().unwrap(), typed);
}

#[test]
fn a_command_is_quoted_and_has_no_password() {
    let mut rig = Rig::shop();
    rig.fill("note", "it's $HOME");
    rig.fill("pin", "1234");
    let words = shlex::split(&rig.click("Copy as command").unwrap()).unwrap();
    let arguments = r#"{"note":"it's $HOME","pin":"••••••••"}"#;
    assert_eq!(
        words,
        [
            "trimtab",
            "call",
            "https://tea.example/?a&b",
            "add",
            arguments
        ]
    );
}

#[test]
fn the_timeline_has_the_stack_and_runs_a_call_again() {
    let mut rig = Rig::shop();
    rig.browser.notify(Event::Console {
        tab: TAB,
        level: ConsoleLevel::Log,
        text: "Kettle on".into(),
    });
    rig.fill("count", "9");
    rig.fill("pin", "1234");
    rig.click("Run");
    rig.see("add@shop.js:7:3");
    rig.click("Timeline");
    assert!(
        rig.shows("Opened https://tea.example/")
            && rig.shows("Registered add")
            && rig.shows("Kettle on")
    );
    rig.click("Call to add");
    assert!(rig.shows("Sold out") && rig.shows("add@shop.js:7:3") && !rig.shows("1234"));
    rig.click("Run again");
    rig.until(|rig| rig.calls.len() == 2);
    assert_eq!(rig.calls[1], json!({"count": 9, "pin": "1234"}));
}

#[test]
fn calls_are_saved_as_an_eval_case() {
    let mut rig = Rig::shop();
    rig.fill("count", "2");
    rig.click("Run");
    rig.see("\"Added\"");
    rig.click("Timeline");
    rig.click("Save as eval case");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("evals.json");
    rig.fill("The user's request", "Two tins");
    rig.fill("Case file", path.to_str().unwrap());
    rig.click("Add to file");
    let cases: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(cases[0]["messages"][0]["content"], "Two tins");
    assert_eq!(
        cases[0]["expectedCall"],
        json!([{"functionName": "add", "arguments": {"count": 2}}])
    );
}

#[test]
fn a_changed_tool_keeps_what_was_typed() {
    let mut rig = Rig::shop();
    rig.fill("count", "2");
    rig.register("brew", "Starts the kettle.", None);
    rig.say(ToBrowser::Unregister(RegistrationId(1)));
    rig.see("The tool is gone.");
    rig.register(
        "add",
        "Adds\u{200b} tins.",
        Some(json!({"properties": {"count": {"type": "number"}}})),
    );
    rig.see("Adds\\u{200b} tins.");
    assert_eq!(rig.field("count").value().unwrap(), "2");
}

#[test]
fn an_empty_view_keeps_the_panels_height() {
    let mut rig = Rig::new(None);
    let mut inspector = rig.ui.state_mut().take().unwrap();
    rig.ui
        .ctx
        .run_ui(egui::RawInput::default(), |ui| {
            let panel = Panel::bottom("dock").resizable(true).default_size(340.0);
            let height = panel
                .show(ui, |ui| inspector.show(ui, TAB))
                .response
                .rect
                .height();
            assert!(height >= 339.0, "{height}");
        })
        .textures_delta
        .clear();
}

#[test]
fn an_empty_page_says_why() {
    Rig::new(Some("tools=()")).see("Permissions-Policy header turns tools off");
    let mut rig = Rig::new(None);
    rig.say(ToBrowser::Notice(Notice::DeprecatedApi));
    rig.see("navigator.modelContext, which has been removed");
}

#[test]
fn a_finding_leads_to_its_tool() {
    let mut rig = Rig::shop();
    rig.register("brew", " ", None);
    rig.click("Findings (1)");
    assert!(rig.shows("brew: The description is blank."));
    rig.click("Go to brew");
    assert!(rig.shows("This tool has no parameters."));
}

#[test]
fn only_the_rows_in_view_are_laid_out() {
    let mut rig = Rig::new(None);
    for number in 0..10_000 {
        rig.register(&format!("tea_{number:04}"), " ", None);
    }
    for view in ["Findings (10001)", "Timeline", "Tools (10000)"] {
        rig.click(view);
        assert!(
            (1..80).contains(&rig.ui.query_all_by_label_contains("tea_").count()),
            "{view}"
        );
    }
    rig.fill("Filter the inspector", "A_9999");
    rig.click("tea_9999");
    assert!(!rig.shows("tea_0000"));
}
