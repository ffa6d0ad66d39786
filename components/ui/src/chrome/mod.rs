//! Everything around the page, and the state behind it.

mod address_bar;
mod commands;
mod downloads;
mod layout;
mod memory;
mod tab_strip;
mod toolbar;

use std::sync::mpsc::{Receiver, channel};

use egui::{Context, Pos2, Rect};
use trimtab_agent::browser::{Event, Subscription};
use trimtab_agent::gate::Caller;
use trimtab_chat::{CallReport, Choice};
use trimtab_profile::{Settings, WindowShape};
use trimtab_protocol::{Notice, TabId};
use trimtab_webmcp::Event as Webmcp;
use url::Url;

use self::address_bar::AddressBar;
use self::memory::Memory;
use crate::inspector::Inspector;
use crate::page::{Complaint, Control, ControlId, Reply, Scroller};
use crate::records::Records;
use crate::settings::SettingsSheet;
use crate::sidebar::{Approvals, Sidebar};
use crate::tabs::{Load, Tab, Tabs};
use crate::{Action, Placement, Services, location, theme};

pub struct Chrome {
    pub tabs: Tabs,
    /// What gets scroll bars in the page on show.
    pub scrollers: Vec<Scroller>,
    ctx: Context,
    services: Services,
    records: Records,
    settings: Settings,
    memory: Memory,
    address_bar: AddressBar,
    sidebar: Sidebar,
    inspector: Inspector,
    inspecting: bool,
    sheet: Option<SettingsSheet>,
    downloads: downloads::Shelf,
    /// Something that went wrong, shown until it is closed.
    alert: Option<String>,
    /// Where the live page shows, unless something stands in for it.
    page: Option<Rect>,
    /// When the fullscreen notice last came up.
    fullscreen_since: Option<f64>,
    /// The tab whose tools the sidebar lists, while that list is current.
    tools_of: Option<TabId>,
    actions: Vec<Action>,
    news: Receiver<Webmcp>,
    _subscription: Subscription,
}

impl Chrome {
    /// `ctx` must have had [`theme::install`].
    pub fn new(ctx: &Context, services: Services) -> Self {
        let records = Records::new(services.profile.clone(), ctx.clone());
        let settings = services.profile.settings();
        let damaged = services.profile.kept_aside().first().map(|path| {
            format!(
                "Part of your profile was damaged. It is kept as {}.",
                path.display()
            )
        });
        let alert = settings.as_ref().err().map(ToString::to_string).or(damaged);
        let settings = settings.unwrap_or_default();
        theme::prefer(ctx, settings.theme);
        let saved = || Choice::parse(settings.model.as_ref()?, settings.base_url.as_deref()).ok();
        let sidebar = Sidebar::new(ctx, &services, services.model.clone().or_else(saved));

        let (options, runtime) = (
            (services.session_options)(Caller::Person),
            services.runtime.clone(),
        );
        let inspector = Inspector::new(services.browser.clone(), options, runtime, ctx.clone());
        let (sender, news) = channel();
        let wake = ctx.clone();
        let subscription = services.browser.subscribe(move |event| {
            if let Event::Webmcp(event) = event {
                let _ = sender.send(event);
                wake.request_repaint();
            }
        });
        Self {
            tabs: Tabs::default(),
            scrollers: Vec::new(),
            ctx: ctx.clone(),
            memory: Memory::new(&settings),
            services,
            records,
            settings,
            address_bar: AddressBar::default(),
            sidebar,
            inspector,
            inspecting: false,
            sheet: None,
            downloads: downloads::Shelf::default(),
            alert,
            page: None,
            fullscreen_since: None,
            tools_of: None,
            actions: Vec::new(),
            news,
            _subscription: subscription,
        }
    }

    /// Whom outside agents' sessions should ask.
    pub fn approvals(&self) -> Approvals {
        self.sidebar.approvals.clone()
    }

    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.actions)
    }

    /// Opens each address in a tab of its own or, given none, the start page.
    pub fn open(&mut self, urls: Vec<Url>) {
        let start = urls.is_empty().then(location::start_page);
        let open = |url| Action::Open(url, Placement::Foreground);
        self.actions.extend(urls.into_iter().chain(start).map(open));
    }

    pub fn tab_opened(&mut self, id: TabId, url: Option<Url>, placement: Placement) {
        let blank = url == Some(location::start_page());
        self.tabs.insert(id, url, placement);
        if let Placement::Restored {
            conversation: Some(conversation),
            ..
        } = placement
        {
            // A conversation that has been deleted since leaves the tab a new one.
            let _ = self.sidebar.restore(id, conversation, &self.records);
        }
        if self.tabs.active_id() == Some(id) && blank {
            self.address_bar.focus(&self.ctx, None);
        } else if self.tabs.active_id() == Some(id) {
            self.focus_page();
        }
    }

    /// The window outlives a last tab that a page or an agent closes.
    pub fn tab_closed(&mut self, id: TabId) {
        self.tabs.remove(id);
        self.sidebar.forget_tab(id);
        if self.tabs.all().is_empty() {
            self.open(Vec::new());
        }
    }

    /// Whatever a page waits for takes it out of fullscreen, so that the question shows whose it is.
    pub fn show_control(&mut self, tab: TabId, id: ControlId, control: Control) {
        if let Some(tab) = self.tabs.get_mut(tab) {
            if tab.fullscreen && !control.is_popup() {
                tab.fullscreen = false;
                self.actions.push(Action::ExitFullscreen(tab.id));
            }
            tab.controls.push((id, control));
        }
    }

    pub fn hide_control(&mut self, tab: TabId, id: ControlId) {
        if let Some(tab) = self.tabs.get_mut(tab) {
            tab.controls.retain(|control| control.0 != id);
        }
    }

    /// The answer to an [`Action::Find`]: the match on show, from 1, and how many there are.
    pub fn found(&mut self, tab: TabId, index: usize, count: usize) {
        if let Some(find) = self.tabs.get_mut(tab).and_then(|tab| tab.find.as_mut()) {
            find.found = Some((index, count));
        }
    }

    /// Shows what an outside agent did, beside the tab where it did it.
    pub fn outside_call(&mut self, tab: Option<TabId>, client: &str, report: CallReport) {
        if let Some(tab) = tab
            .and_then(|tab| self.tabs.get(tab))
            .or(self.tabs.active())
        {
            self.sidebar.outside_call(tab.id, client, report);
            self.ctx.request_repaint();
        }
    }

    /// Tells the user of something that went wrong.
    pub fn report(&mut self, problem: String) {
        self.alert = Some(problem);
        self.ctx.request_repaint();
    }

    /// Where the active tab's page belongs, in points, as of the last frame.
    pub fn page_rect(&self) -> Option<Rect> {
        self.page
    }

    fn page_is_open_to_input(&self) -> bool {
        let free = |tab: &Tab| tab.controls.is_empty() && !tab.crashed();
        // The downloads open by themselves, so they must not take the input from the page.
        let menu_open = self.ctx.any_popup_open() && !self.downloads.open;
        self.tabs.active().is_some_and(free) && self.sheet.is_none() && !menu_open
    }

    /// Whether a pointer at `position` is the page's, and not the chrome's.
    pub fn page_takes_pointer(&self, position: Pos2) -> bool {
        let grip = self.ctx.global_style().interaction.resize_grab_radius_side;
        let inside =
            |page: Rect| Rect::from_min_size(page.min, page.size() - egui::Vec2::splat(grip));
        let covered =
            (self.ctx.layer_id_at(position)).is_some_and(|l| l.order != egui::Order::Background);
        self.page
            .is_some_and(|page| inside(page).contains(position))
            && self.page_is_open_to_input()
            && !covered
            && !self.is_on_scroll_bar(position)
            && !self.ctx.egui_is_using_pointer()
    }

    pub fn is_on_scroll_bar(&self, position: Pos2) -> bool {
        let on_bar = |page| (self.scrollers.iter()).any(|it| it.has_bar_at(page, position));
        self.page.is_some_and(on_bar) && self.page_is_open_to_input()
    }

    /// Whether the keyboard is the page's, as it is while nothing in the chrome has the focus.
    pub fn page_takes_keys(&self) -> bool {
        self.page_is_open_to_input() && self.ctx.memory(|memory| memory.focused().is_none())
    }

    /// Like [`Chrome::page_takes_keys`], but a page keeps the focus while its own control is open.
    pub fn page_has_focus(&self) -> bool {
        self.page_takes_keys()
            || self
                .tabs
                .active()
                .is_some_and(|tab| !tab.controls.is_empty())
    }

    pub fn remember_permission(&self, origin: String, wish: &'static str, allowed: bool) {
        self.records
            .write(move |profile| profile.set_site_permission(&origin, wish, allowed));
    }

    pub fn focus_page(&mut self) {
        self.downloads.open = false;
        self.ctx.memory_mut(|memory| memory.stop_text_input());
    }

    /// Takes in what has happened off this thread, and saves what has changed. It draws nothing, so
    /// it also keeps a minimised window's profile current.
    pub fn catch_up(&mut self) {
        self.sidebar.catch_up(&self.records);
        let active = self.tabs.active_id();
        for event in self.news.try_iter() {
            let changed = match event {
                Webmcp::Registered(tool) | Webmcp::Unregistered(tool) => tool.tab,
                Webmcp::Navigation(id) => {
                    let document = self.services.browser.tab(id).and_then(|tab| tab.document);
                    if let Some(tab) = self.tabs.get_mut(id) {
                        tab.failed = document.is_some_and(|document| document.load_error.is_some());
                    }
                    id
                }
                Webmcp::CallEnded { call, outcome, .. } => {
                    self.sidebar.call_ended(call.id, &outcome, &self.records);
                    continue;
                }
                Webmcp::Notice {
                    tab,
                    notice: Notice::Invalid { message, at },
                    ..
                } => {
                    if let Some(tab) = self.tabs.get_mut(tab).filter(|tab| Some(tab.id) == active) {
                        tab.complaint = Some(Complaint::new(&message, at));
                    }
                    continue;
                }
                _ => continue,
            };
            self.tools_of.take_if(|listed| *listed == changed);
        }
        for tab in self.tabs.iter_mut().filter(|tab| Some(tab.id) != active) {
            let popups = tab.controls.extract_if(.., |control| control.1.is_popup());
            self.actions
                .extend(popups.map(|(id, _)| Action::Reply(id, Reply::Dismiss)));
            if std::mem::take(&mut tab.fullscreen) {
                self.actions.push(Action::ExitFullscreen(tab.id));
            }
        }
        self.end_abandoned_loads();
        self.alert = self.records.failure().or(self.alert.take());
        self.remember();
    }

    /// An address that turns out to be a download leaves the tab on the page that it had.
    fn end_abandoned_loads(&mut self) {
        for tab in self
            .tabs
            .iter_mut()
            .filter(|tab| tab.load != Load::Complete)
        {
            let count = self
                .services
                .browser
                .tab(tab.id)
                .map_or(0, |tab| tab.abandoned_loads);
            if std::mem::replace(&mut tab.abandoned_loads, count) != count {
                (tab.requested, tab.load) = (None, Load::Complete);
                self.ctx.request_repaint();
            }
        }
    }

    /// The shape to open the window in next time.
    pub fn remember_window(&mut self, shape: WindowShape) {
        self.settings.window = Some(shape);
    }

    /// Waits until the profile holds everything.
    pub fn finish(&mut self) {
        self.catch_up();
        self.records.flush();
    }
}
