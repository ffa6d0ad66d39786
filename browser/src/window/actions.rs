//! Carries out what the chrome asks for.

use servo::{ContextMenuAction, ContextMenuItem, JSValue, StorageType};
use trimtab_agent::engine::Command;
use trimtab_protocol::TabId;
use trimtab_ui::page::{ControlId, FindStep, Reply};
use trimtab_ui::tabs::Tab;
use trimtab_ui::{Action, Placement, location};
use url::Url;

use super::controls::{self, Request};
use super::leaving::Departure;
use super::shell::{Pending, Shell};
use crate::engine::Hand;

impl Shell {
    pub fn perform_actions(&mut self) {
        for action in self.chrome.take_actions() {
            self.perform(action);
        }
        let active = self.chrome.tabs.active_id();
        self.engine.show(active);
        // A file input that loses the focus throws away what is chosen for it.
        let focused = self.choosing_files
            || (self.ctx.input(|input| input.focused) && self.chrome.page_has_focus());
        for tab in self.chrome.tabs.all() {
            let view = self.engine.view(tab.id);
            view.iter()
                .for_each(|view| view.set_focused(focused && active == Some(tab.id)));
        }
    }

    pub fn perform(&mut self, action: Action) {
        self.repaint();
        let engine = self.engine.clone();
        let on_view = |tab, work: &dyn Fn(&servo::WebView)| engine.view(tab).iter().for_each(work);
        match action {
            Action::Open(url, placement) => {
                self.adopt(engine.open(url.clone()), Some(url), placement)
            }
            Action::Close(tab) => self.ask_to_leave(tab, Departure::Close),
            Action::Load(tab, url) => self.ask_to_leave(tab, Departure::Load(url)),
            Action::Back(tab) => self.ask_to_leave(tab, Departure::Back),
            Action::Forward(tab) => self.ask_to_leave(tab, Departure::Forward),
            Action::Reload(tab) => match self.chrome.tabs.get(tab).and_then(Tab::address) {
                Some(url) if engine.lacks_document(tab) => {
                    self.leave(tab, Departure::Load(url.clone()))
                }
                _ => self.navigate(tab, Command::Reload(tab)),
            },
            Action::Stop(tab) if engine.lacks_document(tab) => {
                self.leave(tab, Departure::Load(location::start_page()))
            }
            Action::Stop(tab) => on_view(tab, &|view| {
                // Any move through the history, even of no steps, ends the wait for another page.
                view.go_back(0);
                view.evaluate_javascript("window.stop()", drop);
            }),
            Action::Scroll(tab, scroller, offset) => self.scroll_to(tab, scroller, offset),
            Action::Kill(tab) => engine.obey(Command::Kill(tab)),
            Action::Zoom(tab, zoom) => on_view(tab, &|view| view.set_page_zoom(zoom)),
            Action::Find(tab, query, step) => {
                on_view(tab, &|view| self.find(tab, view, &query, step))
            }
            Action::Reply(id, reply) => self.reply(id, reply),
            Action::ExitFullscreen(tab) => on_view(tab, &servo::WebView::exit_fullscreen),
            Action::ClearSiteData => self.clear_site_data(),
            Action::OpenFolder(folder) => self.open_folder(folder),
            Action::SaveCase(case) => self.save_case(case),
            Action::Quit => {
                self.ask_to_quit(self.chrome.tabs.all().iter().map(|tab| tab.id).collect())
            }
        }
    }

    /// Gives a tab that the engine has opened its place in the window.
    pub fn adopt(&mut self, tab: TabId, url: Option<Url>, placement: Placement) {
        if let Some(view) = self.engine.view(tab) {
            view.notify_theme_change(self.page_theme());
            self.chrome.tab_opened(tab, url, placement);
            self.repaint();
        }
    }

    pub fn navigate(&mut self, tab: TabId, command: Command) {
        self.engine.obey(command);
        self.watches.remove(&tab);
        self.watch(tab);
    }

    fn find(&self, tab: TabId, view: &servo::WebView, query: &str, step: FindStep) {
        let step = match step {
            FindStep::Previous => -1,
            FindStep::First => 0,
            FindStep::Next => 1,
        };
        let script = format!(
            "({})({}, {step})",
            include_str!("find.js"),
            serde_json::Value::from(query)
        );
        let remote = self.remote.clone();
        view.evaluate_javascript(script, move |result| {
            if let Ok(JSValue::Array(pair)) = result
                && let [JSValue::Number(index), JSValue::Number(count)] = pair[..]
            {
                remote.run(move |shell| shell.chrome.found(tab, index as usize, count as usize));
            }
        });
    }

    fn reply(&mut self, id: ControlId, reply: Reply) {
        let Some(Pending { tab, request, .. }) = self.requests.remove(&id) else {
            return;
        };
        let accept = matches!(reply, Reply::Accept(_));
        match (&request, &reply) {
            (Request::Dialog(shown), _) => {
                let text = if let Reply::Accept(text) = reply {
                    text
                } else {
                    None
                };
                return self.engine.obey(Command::AnswerDialog {
                    tab,
                    dialog: shown.dialog.id,
                    accept,
                    text,
                });
            }
            (Request::Leave(to), _) if accept => self.leave(tab, to.clone()),
            (Request::Leave(_), _) => self
                .chrome
                .tabs
                .get_mut(tab)
                .into_iter()
                .for_each(Tab::stay),
            (Request::Permission(asked, origin), Reply::Accept(_) | Reply::Block) => {
                self.chrome.remember_permission(
                    origin.clone(),
                    controls::wish(asked.feature()),
                    accept,
                );
            }
            (Request::Menu(menu), &Reply::Entry(index)) => {
                let paste = matches!(
                    menu.items().get(index),
                    Some(ContextMenuItem::Item {
                        action: ContextMenuAction::Paste,
                        ..
                    })
                );
                self.engine
                    .note_input(tab, if paste { Hand::Pasting } else { Hand::Person });
            }
            _ => {}
        }
        request.answer(reply);
    }

    fn clear_site_data(&self) {
        let data = self.engine.servo.site_data_manager();
        let sites: Vec<_> = data
            .site_data(StorageType::all())
            .iter()
            .map(|site| site.name())
            .collect();
        data.clear_site_data(
            &sites.iter().map(String::as_str).collect::<Vec<_>>(),
            StorageType::all(),
        );
        data.clear_cookies(None);
        self.engine.servo.network_manager().clear_cache();
    }

    fn open_folder(&self, folder: std::path::PathBuf) {
        let remote = self.remote.clone();
        self.runtime.spawn(async move {
            let mut opener = tokio::process::Command::new("xdg-open");
            if !(opener.arg(&folder).status().await).is_ok_and(|status| status.success()) {
                let problem = format!("xdg-open could not show {}.", folder.display());
                remote.run(|shell| shell.chrome.report(problem));
            }
        });
    }

    fn save_case(&self, case: serde_json::Value) {
        let remote = self.remote.clone();
        self.runtime.spawn_blocking(move || {
            let dialog = rfd::FileDialog::new().set_title("Add to a file of eval cases");
            let path = dialog.set_file_name("evals.json").save_file();
            if let Some(Err(problem)) = path.map(|path| trimtab_lab::eval::add_case(&path, &case)) {
                remote.run(|shell| shell.chrome.report(problem));
            }
        });
    }
}
