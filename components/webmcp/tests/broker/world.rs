//! A broker, short ways to talk to it, and a transcript of what it does.

use serde_json::{Value, json};
use trimtab_protocol::form::{Control, Snapshot};
use trimtab_protocol::page::Answer;
use trimtab_protocol::*;
use trimtab_webmcp::{Broker, Effect, Event, LinkId, Tool};

pub const TAB: TabId = TabId(100);
pub const TOP: FrameId = FrameId(100);

/// `a` is `https://a.test`; `null1` is an opaque origin.
pub fn origin(name: &str) -> Origin {
    match name {
        _ if name.starts_with("null") => Origin::Opaque(name.into()),
        _ if name.contains(':') => Origin::Tuple(name.into()),
        _ => Origin::Tuple(format!("https://{name}.test")),
    }
}

pub fn top(site: &str) -> DocumentInfo {
    DocumentInfo {
        tab: TAB,
        frame: TOP,
        parent: None,
        url: format!("https://{site}.test/"),
        origin: origin(site),
        secure_context: true,
        origin_keyed: true,
        permissions_policy: None,
        status: Some(200),
        load_error: None,
        initial_blank: false,
    }
}

pub fn child(parent: u64, frame: u64, site: &str) -> DocumentInfo {
    DocumentInfo {
        parent: Some(DocumentId(parent)),
        frame: FrameId(frame),
        ..top(site)
    }
}

pub fn container(frame: u64, allow: &str, src: &str) -> ToBrowser {
    ToBrowser::Container {
        frame: FrameId(frame),
        allow: allow.into(),
        declared_origin: origin(src),
    }
}

pub fn register(registration: u64, name: &str, exposed_to: &[&str]) -> ToBrowser {
    ToBrowser::Register {
        registration: RegistrationId(registration),
        definition: Box::new(Definition {
            name: name.into(),
            ..Definition::default()
        }),
        exposed_to: exposed_to.iter().copied().map(origin).collect(),
    }
}

/// Registration 1: a form named `f` with these text controls.
pub fn form(revision: u64, description: &str, controls: &[&str]) -> ToBrowser {
    let control = |name: &&str| Control {
        name: name.to_string(),
        ..Control::default()
    };
    ToBrowser::Form {
        registration: RegistrationId(1),
        snapshot: Box::new(Snapshot {
            name: "f".into(),
            description: description.into(),
            revision,
            has_submit_button: true,
            controls: controls.iter().map(control).collect(),
            ..Snapshot::default()
        }),
    }
}

pub fn list(from: &[&str]) -> ToBrowser {
    ToBrowser::List {
        request: RequestId(1),
        from_origins: from.iter().copied().map(origin).collect(),
    }
}

pub fn execute(document: u64, registration: u64, input: &str) -> ToBrowser {
    ToBrowser::Execute {
        request: RequestId(1),
        target: Target::Registration(DocumentId(document), RegistrationId(registration)),
        input: input.into(),
    }
}

pub fn returned(json: &str) -> Progress {
    Progress::Returned(trimtab_protocol::Value::Json(json.into()))
}

/// Each document is on the link of its own number.
#[derive(Default)]
pub struct World {
    pub broker: Broker,
    lines: Vec<String>,
    pub outcomes: Vec<Value>,
    call: Option<CallId>,
    question: Option<RequestId>,
}

impl World {
    /// Document 1, at `a`, which has said these things.
    pub fn with(messages: impl IntoIterator<Item = ToBrowser>) -> Self {
        let mut world = Self::default();
        world.create(1, top("a"));
        for message in messages {
            world.say(1, message);
        }
        world.skip();
        world
    }

    pub fn say(&mut self, document: u64, message: ToBrowser) -> &mut Self {
        let envelope = Envelope {
            document: DocumentId(document),
            message,
        };
        self.broker.receive(LinkId(document), envelope);
        self.record()
    }

    pub fn create(&mut self, document: u64, info: DocumentInfo) -> &mut Self {
        self.say(document, ToBrowser::Created(Box::new(info)))
    }

    /// A frame and its document, which share a number.
    pub fn frame(&mut self, parent: u64, id: u64, allow: &str, site: &str) -> &mut Self {
        self.say(parent, container(id, allow, site))
            .create(id, child(parent, id, site))
    }

    pub fn tool(&self, name: &str) -> Tool {
        self.broker.tools_named(TAB, name).remove(0)
    }

    pub fn names(&self) -> Vec<String> {
        self.broker
            .tools(TAB)
            .iter()
            .map(|tool| tool.name.clone())
            .collect()
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> &mut Self {
        self.broker.call(&self.tool(name), &arguments).unwrap();
        self.record()
    }

    /// News of the latest call.
    pub fn report(&mut self, document: u64, progress: Progress) -> &mut Self {
        self.say(
            document,
            ToBrowser::Progress {
                call: self.latest_call(),
                progress,
            },
        )
    }

    pub fn latest_call(&self) -> CallId {
        self.call.unwrap()
    }

    /// Answers the latest question.
    pub fn answer(&mut self, document: u64, answer: Answer) -> &mut Self {
        self.say(
            document,
            ToBrowser::Answer {
                request: self.question.unwrap(),
                answer,
            },
        )
    }

    pub fn skip(&mut self) -> &mut Self {
        self.lines.clear();
        self
    }

    /// What documents were sent since the last look.
    #[track_caller]
    pub fn sent(&mut self, expected: &str) -> &mut Self {
        assert_eq!(self.record().lines.join("; "), expected);
        self.skip()
    }

    /// The one call that ended since the last look.
    #[track_caller]
    pub fn ended(&mut self, expected: Value) -> &mut Self {
        assert_eq!(std::mem::take(&mut self.record().outcomes), [expected]);
        self
    }

    #[track_caller]
    pub fn still_open(&mut self) -> &mut Self {
        assert_eq!(self.record().outcomes, [] as [Value; 0]);
        self
    }

    pub fn record(&mut self) -> &mut Self {
        while let Some(effect) = self.broker.next_effect() {
            match effect {
                Effect::Send(_, Envelope { document, message }) => {
                    let line = format!("{} {}", document.0, self.describe(message));
                    self.lines.push(line);
                }
                Effect::Event(Event::CallStarted(call)) => self.call = Some(call.id),
                Effect::Event(Event::CallEnded { outcome, .. }) => {
                    self.outcomes.push(json!(outcome))
                }
                _ => {}
            }
        }
        self
    }

    fn describe(&mut self, message: ToDocument) -> String {
        match message {
            ToDocument::Policy { allowed } => if allowed { "allowed" } else { "denied" }.into(),
            ToDocument::Registered(_) => "registered".into(),
            ToDocument::ToolChange => "toolchange".into(),
            ToDocument::Listed { tools, .. } => {
                let names: Vec<_> = tools.into_iter().map(|tool| tool.definition.name).collect();
                format!("lists [{}]", names.join(" "))
            }
            ToDocument::Executed {
                result: Ok(text), ..
            } => format!("resolves {}", text.as_deref().unwrap_or("null")),
            ToDocument::Executed {
                result: Err(error), ..
            } => format!("rejects {:?}", error.name),
            ToDocument::Invoke {
                registration,
                input: Input::Json(json),
                ..
            } => format!("runs {} {json}", registration.0),
            ToDocument::Invoke {
                input: Input::Fill(fill),
                ..
            } if fill.announce_only => "announces".into(),
            ToDocument::Invoke {
                input: Input::Fill(fill),
                ..
            } => format!("fills {}", fill.revision),
            ToDocument::Withdraw(_) => "withdraws".into(),
            ToDocument::Cancel(_) => "cancels".into(),
            ToDocument::Submit(_) => "submits".into(),
            ToDocument::Ask { request, query } => {
                self.question = Some(request);
                format!("is asked {query:?}")
            }
        }
    }
}
