//! Random frame trees, policies and lifetimes, with the links delivering in any order, judged by a
//! model that knows the true tree.

use std::collections::{BTreeSet, HashMap, VecDeque};

use rand::prelude::*;
use serde_json::json;
use trimtab_protocol::*;
use trimtab_webmcp::{Broker, Caller, Effect, Event, LinkId};

use crate::world::{container, form, origin, register, returned, top};

const SITES: [&str; 3] = ["a", "b", "c"];
const LINKS: usize = 4;

#[derive(Clone)]
struct Frame {
    tab: u64,
    id: u64,
    parent: Option<usize>,
    allow: &'static str,
    src: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Live,
    Cached,
    Gone,
}

struct Doc {
    frame: Frame,
    site: &'static str,
    header: Option<&'static str>,
    link: usize,
    allowed: bool,
    life: Life,
    /// For each registration, whom it is exposed to and whether it stands.
    tools: Vec<(&'static str, bool)>,
}

struct Model {
    random: StdRng,
    broker: Broker,
    docs: Vec<Doc>,
    links: [VecDeque<Envelope<ToBrowser>>; LINKS],
    counter: u64,
    lists: HashMap<RequestId, &'static str>,
    last_listed: BTreeSet<(usize, usize)>,
    open_requests: HashMap<RequestId, usize>,
    aborted: BTreeSet<RequestId>,
    open_calls: BTreeSet<CallId>,
    invoked: Vec<(usize, CallId)>,
    agent_calls: Vec<(usize, CallId)>,
    navigated: BTreeSet<usize>,
    calls: usize,
}

impl Model {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        *options.choose(&mut self.random).unwrap()
    }

    fn next(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    fn say(&mut self, doc: usize, message: ToBrowser) {
        let document = DocumentId(doc as u64);
        self.links[self.docs[doc].link].push_back(Envelope { document, message });
    }

    fn is_shown(&self, doc: usize) -> bool {
        let doc = &self.docs[doc];
        doc.life == Life::Live && doc.frame.parent.is_none_or(|parent| self.is_shown(parent))
    }

    fn may_run(&self, caller: usize, owner: usize, tool: usize) -> bool {
        let (caller, owner) = (&self.docs[caller], &self.docs[owner]);
        let exposed = caller.site == owner.site || caller.site == owner.tools[tool].0;
        caller.allowed && owner.allowed && caller.frame.tab == owner.frame.tab && exposed
    }

    fn may_list(&self, caller: usize, from: &str, owner: usize, tool: usize) -> bool {
        self.may_run(caller, owner, tool)
            && [from, self.docs[caller].site].contains(&self.docs[owner].site)
    }

    fn load(&mut self, frame: Frame) {
        let site = self.pick(&[frame.src, frame.src, "a", "b"]);
        let header = self.pick(&[
            None,
            None,
            None,
            None,
            Some("tools=*"),
            Some("tools=self"),
            Some("tools=()"),
        ]);
        let inherited = frame
            .parent
            .map(|parent| &self.docs[parent])
            .is_none_or(|parent| {
                let delegated = match frame.allow {
                    "" => site == parent.site,
                    "tools" => site == frame.src,
                    allow => allow == "tools *",
                };
                parent.allowed
                    && delegated
                    && (parent.header != Some("tools=self") || site == parent.site)
            });
        let info = DocumentInfo {
            tab: TabId(frame.tab),
            frame: FrameId(frame.id),
            parent: frame.parent.map(|parent| DocumentId(parent as u64)),
            permissions_policy: header.map(String::from),
            ..top(site)
        };
        let (allowed, link) = (
            inherited && header != Some("tools=()"),
            self.random.random_range(0..LINKS),
        );
        self.docs.push(Doc {
            frame,
            site,
            header,
            link,
            allowed,
            life: Life::Live,
            tools: Vec::new(),
        });
        self.say(self.docs.len() - 1, ToBrowser::Created(Box::new(info)));
    }

    fn set_life(&mut self, doc: usize, life: Life) {
        self.docs[doc].life = life;
        let message = match life {
            Life::Gone => ToBrowser::Gone,
            _ => ToBrowser::Active(life == Life::Live),
        };
        self.say(doc, message);
    }

    fn list(&mut self, doc: usize, from: &'static str) {
        let request = RequestId(self.next());
        self.lists.insert(request, from);
        self.say(
            doc,
            ToBrowser::List {
                request,
                from_origins: vec![origin(from)],
            },
        );
    }

    /// One thing that a shown document, or an agent, might do.
    fn act(&mut self) {
        let shown: Vec<_> = (0..self.docs.len())
            .filter(|doc| self.is_shown(*doc))
            .collect();
        let (doc, site) = (self.pick(&shown), self.pick(&SITES));
        let frame = self.docs[doc].frame.clone();
        match self.random.random_range(0..40) {
            0..5 => {
                let allow = self.pick(&["", "tools", "tools *", "tools *", "tools 'none'"]);
                let id = 1000 + self.next();
                self.say(doc, container(id, allow, site));
                self.load(Frame {
                    id,
                    parent: Some(doc),
                    allow,
                    src: site,
                    ..frame
                });
            }
            5 => {
                let life = self.pick(&[Life::Cached, Life::Cached, Life::Gone]);
                self.say(
                    doc,
                    ToBrowser::NavigationStarted {
                        frame: FrameId(frame.id),
                    },
                );
                self.navigated.insert(doc);
                self.load(frame);
                self.set_life(doc, life);
            }
            6 => {
                let cached = |old: &Doc| old.life == Life::Cached && old.frame.id == frame.id;
                if let Some(old) = self.docs.iter().position(cached) {
                    self.set_life(doc, Life::Cached);
                    self.set_life(old, Life::Live);
                }
            }
            7 if frame.parent.is_some() => self.set_life(doc, Life::Gone),
            7..17 => {
                let number = self.docs[doc].tools.len();
                self.docs[doc].tools.push((site, true));
                self.say(doc, register(number as u64, &format!("t{number}"), &[site]));
            }
            17 if !self.docs[doc].tools.is_empty() => {
                let number = self.random.random_range(0..self.docs[doc].tools.len());
                self.docs[doc].tools[number].1 = false;
                self.say(doc, ToBrowser::Unregister(RegistrationId(number as u64)));
            }
            17..21 => self.list(doc, site),
            21..32 => {
                let anyone = self.random.random_range(0..self.docs.len());
                let neighbour = self.pick(&shown);
                let (owner, request) =
                    (self.pick(&[anyone, neighbour, doc]), RequestId(self.next()));
                let target = Target::Registration(
                    DocumentId(owner as u64),
                    RegistrationId(self.pick(&[0, 0, 1])),
                );
                self.open_requests.insert(request, doc);
                self.say(
                    doc,
                    ToBrowser::Execute {
                        request,
                        target,
                        input: "{}".into(),
                    },
                );
                if self.random.random_bool(0.1) {
                    self.aborted.insert(request);
                    self.say(doc, ToBrowser::Abort(request));
                }
            }
            32..35 => {
                if let Some(tool) = self.broker.tools(TabId(frame.tab)).choose(&mut self.random) {
                    assert!(self.docs[tool.document.0 as usize].allowed);
                    let call = self.broker.call(tool, &json!({})).unwrap();
                    self.agent_calls.push((tool.document.0 as usize, call));
                    self.judge();
                }
            }
            _ => self.answer(),
        }
    }

    fn answer(&mut self) {
        if let Some((owner, call)) = self.invoked.pop() {
            let progress = if self.random.random_bool(0.2) {
                Progress::Stale
            } else {
                returned("1")
            };
            self.say(owner, ToBrowser::Progress { call, progress });
        }
    }

    fn deliver(&mut self) -> bool {
        let busy = (0..LINKS).filter(|link| !self.links[*link].is_empty());
        let Some(link) = busy.choose(&mut self.random) else {
            return false;
        };
        self.broker
            .receive(LinkId(link as u64), self.links[link].pop_front().unwrap());
        self.judge();
        true
    }

    fn judge(&mut self) {
        while let Some(effect) = self.broker.next_effect() {
            match effect {
                Effect::Send(link, Envelope { document, message }) => {
                    assert_eq!(link.0 as usize, self.docs[document.0 as usize].link);
                    self.judge_message(document.0 as usize, message);
                }
                Effect::Event(Event::CallStarted(call)) => {
                    let (owner, tool) = (
                        call.tool.document.0 as usize,
                        call.tool.registration.0 as usize,
                    );
                    if let Caller::Page { document, .. } = call.caller {
                        assert!(self.may_run(document.0 as usize, owner, tool));
                    }
                    assert!(self.open_calls.insert(call.id));
                    self.calls += 1;
                }
                Effect::Event(Event::CallEnded { call, .. }) => {
                    assert!(self.open_calls.remove(&call.id))
                }
                _ => {}
            }
        }
    }

    fn judge_message(&mut self, doc: usize, message: ToDocument) {
        match message {
            ToDocument::Policy { allowed } => assert!(self.docs[doc].allowed || !allowed),
            ToDocument::ToolChange => assert!(self.docs[doc].allowed),
            ToDocument::Listed { request, tools } => {
                let ids = tools
                    .iter()
                    .map(|tool| (tool.document.0 as usize, tool.registration.0 as usize));
                self.last_listed = ids.collect();
                let may = |(owner, tool): &(usize, usize)| {
                    self.may_list(doc, self.lists[&request], *owner, *tool)
                };
                assert!(self.last_listed.iter().all(may));
            }
            ToDocument::Invoke { call, .. } => {
                assert!(self.open_calls.contains(&call));
                self.invoked.push((doc, call));
            }
            ToDocument::Executed { request, .. } => {
                assert_eq!(self.open_requests.remove(&request), Some(doc))
            }
            _ => {}
        }
    }

    /// With every link drained, each document lists all that it may, and every call can end.
    fn settle(&mut self) {
        while self.deliver() || !self.invoked.is_empty() {
            self.answer();
        }
        // Only its deadline ends an agent's wait for a page that came and went unseen.
        for (owner, call) in std::mem::take(&mut self.agent_calls) {
            if self.navigated.contains(&owner) {
                self.broker.cancel(call, "Too late.");
            }
        }
        self.judge();
        assert_eq!(self.open_calls, BTreeSet::new());
        self.open_requests
            .retain(|request, _| !self.aborted.contains(request));
        assert_eq!(self.open_requests, HashMap::new());
        let shown: Vec<_> = (0..self.docs.len())
            .filter(|doc| self.is_shown(*doc))
            .collect();
        for &doc in &shown {
            let from = self.pick(&SITES);
            self.list(doc, from);
            self.deliver();
            let tools = |owner: &usize| {
                let (owner, tools) = (*owner, self.docs[*owner].tools.iter().enumerate());
                tools
                    .filter(|(_, tool)| tool.1)
                    .map(move |(number, _)| (owner, number))
            };
            let all = shown.iter().flat_map(tools);
            let expected = all.filter(|(owner, tool)| self.may_list(doc, from, *owner, *tool));
            assert_eq!(self.last_listed, expected.collect());
        }
    }
}

#[test]
fn no_document_sees_or_runs_what_it_may_not_and_every_call_ends_once() {
    let mut calls = 0;
    for seed in 0..300 {
        println!("seed {seed}");
        let mut model = Model {
            random: StdRng::seed_from_u64(seed),
            broker: Broker::default(),
            docs: Vec::new(),
            links: Default::default(),
            counter: 0,
            lists: HashMap::new(),
            last_listed: BTreeSet::new(),
            open_requests: HashMap::new(),
            aborted: BTreeSet::new(),
            open_calls: BTreeSet::new(),
            invoked: Vec::new(),
            agent_calls: Vec::new(),
            navigated: BTreeSet::new(),
            calls: 0,
        };
        for tab in [1, 2] {
            model.load(Frame {
                tab,
                id: tab,
                parent: None,
                allow: "",
                src: "a",
            });
        }
        for _ in 0..4 {
            for _ in 0..60 {
                model.act();
                while model.random.random_bool(0.55) && model.deliver() {}
            }
            model.settle();
        }
        calls += model.calls;
    }
    assert!(calls > 3_000, "only {calls} calls ran");
}

/// Few ids, so that they collide: documents that are their own parents, frames in two tabs, news of
/// calls that others own.
fn nonsense(random: &mut StdRng, latest: u64) -> ToBrowser {
    let mut id = || random.random_range(0..5);
    let (a, b, c, frame) = (id(), id(), id(), FrameId(id()));
    let (call, request) = (CallId(latest.saturating_sub(a)), RequestId(b));
    let progress = |progress| ToBrowser::Progress { call, progress };
    let parent = (b > 1).then_some(DocumentId(c));
    let frame_of_new = if parent.is_none() {
        FrameId(a % 2)
    } else {
        frame
    };
    match random.random_range(0..24) {
        0..4 => ToBrowser::Created(Box::new(DocumentInfo {
            tab: TabId(a % 2),
            frame: frame_of_new,
            parent,
            initial_blank: a == 4,
            ..top("a")
        })),
        4 => ToBrowser::Gone,
        5 | 6 => ToBrowser::Active(a > 1),
        7 => ToBrowser::Parsed,
        8 => container(a, "tools", "a"),
        9 => ToBrowser::NavigationStarted { frame },
        10 => ToBrowser::NavigationAbandoned { frame },
        11 | 12 => register(a, ["t", "f", "", "u", "v"][b as usize], &["null1"]),
        13 => form(a, ["", "d"][b as usize % 2], &[]),
        14 => ToBrowser::Unregister(RegistrationId(a)),
        15 | 16 => {
            let target = Target::Registration(DocumentId(c), RegistrationId(a));
            ToBrowser::Execute {
                request,
                target,
                input: "{}".into(),
            }
        }
        17 => ToBrowser::Abort(request),
        18 => progress(Progress::Stale),
        19 => progress(Progress::AwaitingUser),
        20 => progress(Progress::Submitted { frame: Some(frame) }),
        21 => progress(returned("{")),
        22 => ToBrowser::Answer {
            request: RequestId(call.0),
            answer: page::Answer::JsonLd(Vec::new()),
        },
        _ => ToBrowser::List {
            request,
            from_origins: Vec::new(),
        },
    }
}

#[test]
fn nonsense_never_panics_and_leaves_no_call_open() {
    for seed in 0..1_000 {
        println!("seed {seed}");
        let (mut random, mut broker) = (StdRng::seed_from_u64(seed), Broker::default());
        let (mut open, mut latest) = (BTreeSet::new(), 0);
        for step in 0..=300 {
            let (id, tab) = (random.random_range(0..5), TabId(random.random_range(0..2)));
            match random.random_range(0..100) {
                _ if step == 300 => (0..2).for_each(|tab| broker.close_tab(TabId(tab))),
                0 => broker.close_link(LinkId(id % 2)),
                1 => broker.crash(tab),
                2 if step > 200 => broker.close_tab(tab),
                3..12 => drop(
                    broker
                        .tools(tab)
                        .first()
                        .map(|tool| broker.call(tool, &json!({}))),
                ),
                12 => _ = broker.submit(CallId(latest)),
                13 => broker.cancel(CallId(latest), ""),
                _ => {
                    let message = nonsense(&mut random, latest + 1);
                    broker.receive(
                        LinkId(id % 2),
                        Envelope {
                            document: DocumentId(id),
                            message,
                        },
                    );
                }
            }
            while let Some(effect) = broker.next_effect() {
                match effect {
                    Effect::Event(Event::CallStarted(call)) => {
                        latest = call.id.0;
                        assert!(open.insert(call.id));
                    }
                    Effect::Event(Event::CallEnded { call, .. }) => assert!(open.remove(&call.id)),
                    _ => {}
                }
            }
        }
        assert_eq!(open, BTreeSet::new());
    }
}
