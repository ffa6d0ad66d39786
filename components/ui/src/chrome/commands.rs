//! What each command, and each request of a view, does.

use egui::ViewportCommand;
use trimtab_chat::Choice;
use trimtab_profile::Data;
use url::Url;

use super::Chrome;
use super::tab_strip::StripEvent;
use crate::page::{Find, FindStep};
use crate::settings::{Request, Section, SettingsSheet};
use crate::sidebar::{ModelPicker, Wish};
use crate::tabs::{Load, Tab};
use crate::{Action, Command, Placement, location};

const ZOOM_LEVELS: [f32; 13] = [
    0.3, 0.5, 0.67, 0.8, 0.9, 1.0, 1.1, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0,
];

impl Chrome {
    pub fn run(&mut self, command: Command) {
        self.ctx.request_repaint();
        let Some(id) = self.tabs.active_id() else {
            return;
        };
        if !matches!(
            command,
            Command::ZoomIn | Command::ZoomOut | Command::ZoomReset
        ) {
            self.leave_fullscreen();
        }
        let sheet_was_open = self.close_sheet();
        let index = self.tabs.index_of(id).unwrap_or_default();
        match command {
            Command::NewTab => self.open(Vec::new()),
            Command::CloseTab if sheet_was_open => {}
            Command::CloseTab => self.actions.push(Action::Close(id)),
            Command::ReopenTab => {
                let reopen = |(url, index)| Action::Open(url, Placement::At(index));
                self.actions.extend(self.tabs.take_closed().map(reopen));
            }
            Command::NextTab => self.show_tab((index + 1) % self.tabs.all().len()),
            Command::PreviousTab => {
                self.show_tab(index.checked_sub(1).unwrap_or(self.tabs.all().len() - 1))
            }
            Command::ShowTab(index) => self.show_tab(index),
            Command::ShowLastTab => self.show_tab(self.tabs.all().len() - 1),
            Command::MoveTab(steps) => self.tabs.move_to(id, index.saturating_add_signed(steps)),
            Command::Back => self.actions.push(Action::Back(id)),
            Command::Forward => self.actions.push(Action::Forward(id)),
            Command::Reload => self.actions.push(Action::Reload(id)),
            Command::Stop => {
                self.tabs.active_mut().into_iter().for_each(Tab::stay);
                self.actions.push(Action::Stop(id));
            }
            Command::Home => self.load(location::start_page()),
            Command::FocusAddress => self.address_bar.focus(&self.ctx, self.tabs.active()),
            Command::Bookmark => drop(self.toggle_bookmark()),
            Command::Find => self.find(None),
            Command::FindNext => self.find(Some(FindStep::Next)),
            Command::FindPrevious => self.find(Some(FindStep::Previous)),
            Command::ZoomIn => self.zoom(|now| ZOOM_LEVELS.into_iter().find(|level| *level > now)),
            Command::ZoomOut => {
                self.zoom(|now| ZOOM_LEVELS.into_iter().rfind(|level| *level < now))
            }
            Command::ZoomReset => self.zoom(|_| Some(1.0)),
            Command::Fullscreen => {
                let full = self
                    .ctx
                    .input(|input| input.viewport().fullscreen == Some(true));
                self.ctx
                    .send_viewport_cmd(ViewportCommand::Fullscreen(!full));
            }
            Command::ToggleSidebar => self.settings.sidebar_open ^= true,
            Command::FocusChat => {
                self.settings.sidebar_open = true;
                self.sidebar.focus_chat(&self.ctx);
            }
            Command::ShowTools => {
                self.settings.sidebar_open = true;
                self.sidebar.focus_tools(id);
            }
            Command::Inspect => self.inspecting ^= true,
            Command::Downloads => self.downloads.open ^= true,
            Command::Settings if sheet_was_open => {}
            Command::Settings => self.open_sheet(Section::General),
            Command::Bookmarks => self.open_sheet(Section::Bookmarks),
            Command::History => self.open_sheet(Section::History),
            Command::Quit => self.actions.push(Action::Quit),
        }
    }

    /// Esc leaves fullscreen, or closes the downloads, which open without taking the keyboard.
    /// Returns whether it did either.
    pub fn escape(&mut self) -> bool {
        self.leave_fullscreen() | std::mem::take(&mut self.downloads.open)
    }

    /// Returns whether a page had the whole screen.
    pub(super) fn leave_fullscreen(&mut self) -> bool {
        let Some(tab) = self.tabs.active_mut().filter(|tab| tab.fullscreen) else {
            return false;
        };
        tab.fullscreen = false;
        self.actions.push(Action::ExitFullscreen(tab.id));
        true
    }

    fn show_tab(&mut self, index: usize) {
        if let Some(tab) = self.tabs.all().get(index) {
            self.tabs.activate(tab.id);
            self.focus_page();
        }
    }

    pub(super) fn load(&mut self, url: Url) {
        if let Some(tab) = self.tabs.active_mut() {
            (tab.requested, tab.load) = (Some(url.clone()), Load::Started);
            self.actions.push(Action::Load(tab.id, url));
        }
    }

    fn zoom(&mut self, next: impl FnOnce(f32) -> Option<f32>) {
        if let Some(tab) = self.tabs.active_mut() {
            tab.zoom = next(tab.zoom).unwrap_or(tab.zoom);
            self.actions.push(Action::Zoom(tab.id, tab.zoom));
        }
    }

    fn find(&mut self, step: Option<FindStep>) {
        let Some(tab) = self.tabs.active_mut() else {
            return;
        };
        let query = &tab.find.get_or_insert_default().query;
        match step.filter(|_| !query.is_empty()) {
            Some(step) => self.actions.push(Action::Find(tab.id, query.clone(), step)),
            None => crate::widgets::focus_and_select(&self.ctx, Find::field(), query),
        }
    }

    pub(super) fn on_strip(&mut self, event: StripEvent) {
        match event {
            StripEvent::New => self.run(Command::NewTab),
            StripEvent::Show(id) => {
                self.tabs.activate(id);
                self.focus_page();
            }
            StripEvent::Close(id) => self.actions.push(Action::Close(id)),
            StripEvent::Move(id, index) => self.tabs.move_to(id, index),
            StripEvent::CloseOthers(kept) => {
                let others = self.tabs.all().iter().filter(|tab| tab.id != kept);
                self.actions.extend(others.map(|tab| Action::Close(tab.id)));
            }
            StripEvent::Duplicate(opener) => {
                let url = self.tabs.get(opener).and_then(|tab| tab.address().cloned());
                let placement = Placement::Child {
                    opener,
                    shown: true,
                };
                self.actions
                    .extend(url.map(|url| Action::Open(url, placement)));
            }
        }
    }

    pub(super) fn on_sidebar(&mut self, wish: Wish) {
        match wish {
            Wish::Open(url) => self.open(vec![url]),
            Wish::Show(tab) => self.tabs.activate(tab),
            Wish::Use(choice) => self.use_model(choice),
            Wish::ChangeModel => self.open_sheet(Section::Model),
            Wish::SaveCase(case) => self.actions.push(Action::SaveCase(case)),
            Wish::Report(problem) => self.report(problem),
        }
    }

    pub(super) fn on_sheet(&mut self, request: Request) {
        match request {
            Request::Close => drop(self.close_sheet()),
            Request::Open(url) => {
                self.close_sheet();
                self.open(vec![url]);
            }
            Request::Use(choice) => self.use_model(choice),
            Request::Clear { kinds, site_data } => {
                if kinds.contains(&Data::Conversations) {
                    self.sidebar.forget_chats();
                }
                self.records
                    .write(|profile| kinds.into_iter().try_for_each(|kind| profile.clear(kind)));
                self.actions
                    .extend(site_data.then_some(Action::ClearSiteData));
            }
        }
    }

    fn use_model(&mut self, choice: Choice) {
        self.settings.model = Some(choice.to_string());
        self.settings.base_url = choice.base_url.as_ref().map(Url::to_string);
        self.sidebar.models.choose(choice);
    }

    fn open_sheet(&mut self, section: Section) {
        let model = self.sidebar.models.chosen().map(|chosen| &chosen.choice);
        let picker = ModelPicker::new(model, self.services.runtime.clone());
        self.sheet = Some(SettingsSheet::new(section, &self.settings, picker));
    }

    /// Returns whether it was open.
    fn close_sheet(&mut self) -> bool {
        let was_open = self.sheet.take().is_some();
        if was_open {
            self.memory.forget_bookmark();
        }
        was_open
    }
}
