//! A chrome over a browser whose engine does nothing.

use std::sync::Arc;

use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use tokio::runtime::Runtime;
use trimtab_agent::browser::{Browser, Link};
use trimtab_agent::engine::{Command, Engine, Event};
use trimtab_agent::session::Options;
use trimtab_network::Downloads;
use trimtab_profile::Profile;
use trimtab_protocol::*;
use trimtab_ui::tabs::Load;
use trimtab_ui::{Action, Chrome, Placement, Services, theme};
use url::Url;

struct Idle;

impl Engine for Idle {
    fn send(&self, _: Command) {}
}

pub struct Window {
    pub ui: Harness<'static, Option<Chrome>>,
    browser: Browser,
    link: Link,
    opened: u64,
    _runtime: Runtime,
}

pub fn url(text: &str) -> Url {
    Url::parse(text).unwrap()
}

impl Window {
    pub fn new(profile: &Profile) -> Self {
        let show = |ui: &mut egui::Ui, chrome: &mut Option<Chrome>| {
            chrome.iter_mut().for_each(|chrome| chrome.show(ui));
        };
        let mut ui = Harness::builder()
            .with_size([1280.0, 800.0])
            .with_step_dt(0.05)
            .with_max_steps(60)
            .with_context_setup(theme::install)
            .build_ui_state(show, None);
        let (browser, runtime) = (Browser::new(Box::new(Idle)), Runtime::new().unwrap());
        let services = Services {
            browser: browser.clone(),
            profile: profile.clone(),
            downloads: Downloads::new(|| {}),
            runtime: runtime.handle().clone(),
            session_options: Arc::new(Options::new),
            model: None,
        };
        *ui.state_mut() = Some(Chrome::new(&ui.ctx, services));
        let link = browser.link(Box::new(|_| {}));
        Self {
            ui,
            browser,
            link,
            opened: 0,
            _runtime: runtime,
        }
    }

    /// A window on a throwaway profile, with one page.
    pub fn at(address: &str) -> Self {
        let mut window = Self::new(&Profile::throwaway());
        window.open(url(address), Placement::Foreground);
        window
    }

    pub fn chrome(&mut self) -> &mut Chrome {
        self.ui.state_mut().as_mut().unwrap()
    }

    /// Opens a tab whose page has loaded, titled with its host.
    pub fn open(&mut self, url: Url, placement: Placement) -> TabId {
        self.opened += 1;
        let id = TabId(self.opened);
        self.browser.notify(Event::TabOpened {
            tab: id,
            opener: None,
        });
        let document = DocumentInfo {
            tab: id,
            frame: FrameId(id.0),
            parent: None,
            url: url.to_string(),
            origin: Origin::Tuple(url.origin().ascii_serialization()),
            secure_context: true,
            origin_keyed: true,
            permissions_policy: None,
            status: Some(200),
            load_error: None,
            initial_blank: false,
        };
        self.say(id, ToBrowser::Created(document.into()));
        self.chrome().tab_opened(id, None, placement);
        let tab = self.chrome().tabs.get_mut(id).unwrap();
        tab.title = url.host_str().unwrap().into();
        (tab.url, tab.load) = (Some(url), Load::Complete);
        self.settle();
        id
    }

    pub fn say(&self, tab: TabId, message: ToBrowser) {
        let document = DocumentId(tab.0);
        self.link
            .receive(&serde_json::to_string(&Envelope { document, message }).unwrap());
    }

    pub fn register(&self, tab: TabId, number: u64, definition: Definition) {
        self.say(
            tab,
            ToBrowser::Register {
                registration: RegistrationId(number),
                definition: definition.into(),
                exposed_to: Vec::new(),
            },
        );
    }

    /// Runs a few frames: fewer than it takes a prompt to arm.
    pub fn settle(&mut self) {
        self.ui.run_steps(3);
    }

    pub fn click(&mut self, label: &str) {
        self.ui.get_by_label(label).click();
        self.settle();
    }

    pub fn press(&mut self, key: egui::Key) {
        self.ui.key_press(key);
        self.settle();
    }

    pub fn type_text(&mut self, text: &str) {
        self.ui.event(egui::Event::Text(text.into()));
        self.settle();
    }

    pub fn run(&mut self, command: trimtab_ui::Command) {
        self.chrome().run(command);
        self.settle();
    }

    pub fn shows(&self, text: &str) -> bool {
        self.ui.query_all_by_label_contains(text).next().is_some()
    }

    pub fn actions(&mut self) -> Vec<Action> {
        self.chrome().take_actions()
    }
}
