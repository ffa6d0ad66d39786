//! Passes the engine's news on to the chrome.

use std::time::Duration;

use servo::{
    EmbedderControl, EmbedderControlId, FilePicker, InputEventResult, LoadStatus, PermissionRequest,
};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use trimtab_protocol::TabId;
use trimtab_ui::Placement;
use trimtab_ui::page::ControlId;
use trimtab_ui::tabs::{Load, Tab, Trouble};

use super::controls::{self, Placing, Request};
use super::shell::{Pending, Shell};
use super::translate;
use crate::engine::{Hand, News};

/// How long after the person's input a page is asked whether it is there.
const PROBE_DELAY: Duration = Duration::from_secs(1);
/// How long it may take to answer before it counts as hung.
const PROBE_PATIENCE: Duration = Duration::from_secs(4);

impl Shell {
    pub fn on_news(&mut self, news: News) {
        let active = self.chrome.tabs.active_id();
        match news {
            News::Opened { tab, url, opener } => {
                // Only the person's own click on the tab that they see takes them elsewhere.
                let followed = |opener| {
                    active == Some(opener) && self.engine.hand(opener) != Some(Hand::Agent)
                };
                let placement = opener.map_or(Placement::Background, |opener| Placement::Child {
                    opener,
                    shown: followed(opener) && !self.input.held.control_key(),
                });
                self.adopt(tab, url, placement);
            }
            News::Closed(tab) => {
                self.withdraw(|pending| pending.tab == tab);
                self.watches.remove(&tab);
                self.input.text_controls.remove(&tab);
                self.chrome.tab_closed(tab);
            }
            News::Requested(tab) => self.update(tab, |tab| {
                drop(tab.trouble.take_if(|t| *t != Trouble::Hung))
            }),
            News::Navigated(tab) => self.navigated(tab),
            News::Title(tab, title) => self.update(tab, |tab| tab.title = title),
            News::Load(tab, status) => self.update(tab, |tab| {
                tab.load = match status {
                    LoadStatus::Started => Load::Started,
                    LoadStatus::HeadParsed => Load::HeadParsed,
                    LoadStatus::Complete => Load::Complete,
                };
            }),
            News::Favicon(tab) => {
                let image = self
                    .engine
                    .view(tab)
                    .and_then(|view| translate::favicon(&*view.favicon()?));
                let smooth = egui::TextureOptions::LINEAR;
                let favicon = image.map(|image| self.ctx.load_texture("favicon", image, smooth));
                self.update(tab, |tab| tab.favicon = favicon);
            }
            News::Link(tab, link) => self.update(tab, |tab| tab.link = link),
            News::Cursor(tab, cursor) if active == Some(tab) && self.input.pointer_on_page => {
                self.set_cursor(cursor)
            }
            News::Cursor(..) | News::Frame => {}
            News::Fullscreen(tab, wanted) => {
                let granted = wanted
                    && self
                        .engine
                        .hand(tab)
                        .is_some_and(|hand| hand != Hand::Agent);
                self.update(tab, |tab| tab.fullscreen = granted);
                self.engine
                    .view(tab)
                    .filter(|_| wanted && !granted)
                    .iter()
                    .for_each(|view| view.exit_fullscreen());
            }
            News::Crashed(tab, reason) => {
                self.withdraw(|pending| pending.tab == tab);
                self.watches.remove(&tab);
                self.update(tab, |tab| {
                    (tab.trouble, tab.fullscreen) = (Some(Trouble::Crashed(reason)), false)
                });
            }
            News::InputHandled(event, result) => {
                let command = self.input.offered.remove(&event);
                if let Some(command) =
                    command.filter(|_| !result.contains(InputEventResult::DefaultPrevented))
                {
                    self.chrome.run(command);
                }
            }
            News::Dialog(tab, dialog) => {
                // A page that waits for an answer has not hung.
                self.watches.remove(&tab);
                self.withdraw(|pending| {
                    pending.tab == tab && matches!(pending.request, Request::Dialog(..))
                });
                dialog
                    .into_iter()
                    .for_each(|dialog| self.ask(tab, None, Request::Dialog(dialog)));
            }
            News::Control(tab, control) => self.show_control(tab, control),
            News::ControlGone(tab, id) => {
                self.withdraw(|pending| pending.source == Some(id));
                if self
                    .input
                    .text_controls
                    .get(&tab)
                    .is_some_and(|control| control.0 == id)
                {
                    self.input.text_controls.remove(&tab);
                }
                self.repaint();
            }
            News::Permission(tab, request) => self.ask_permission(tab, request),
            News::SignIn(tab, request) => self.ask(tab, None, Request::SignIn(request)),
            News::Accessibility(update) => {
                self.surface.reader.update(update);
                self.repaint();
            }
            News::Copy(text) => self.surface.input.set_clipboard_text(text),
            News::Paste(request) => {
                request.success(self.surface.input.clipboard_text().unwrap_or_default())
            }
        }
    }

    fn update(&mut self, tab: TabId, change: impl FnOnce(&mut Tab)) {
        self.chrome.tabs.get_mut(tab).map(change);
        self.repaint();
    }

    fn navigated(&mut self, id: TabId) {
        let (Some(view), Some(tab)) = (self.engine.view(id), self.chrome.tabs.get_mut(id)) else {
            return;
        };
        (tab.can_go_back, tab.can_go_forward) = (view.can_go_back(), view.can_go_forward());
        let left_site = view.url().is_some_and(|url| tab.arrive(url));
        self.watches.remove(&id);
        if left_site {
            self.withdraw(|pending| {
                pending.tab == id && !matches!(pending.request, Request::Dialog(..))
            });
        }
        self.repaint();
    }

    pub fn ask(&mut self, tab: TabId, source: Option<EmbedderControlId>, request: Request) {
        self.requests_made += 1;
        let id = ControlId(self.requests_made);
        self.chrome
            .show_control(tab, id, request.describe(self.placing(tab, source)));
        self.requests.insert(
            id,
            Pending {
                tab,
                source,
                request,
            },
        );
        // At once, so that the next key is the control's.
        self.lay_out();
        self.repaint();
    }

    fn placing(&self, tab: TabId, control: Option<EmbedderControlId>) -> Placing {
        let corner = control
            .zip(self.input.last_on_page)
            .and_then(|(id, pointer)| {
                let paint = self.engine.servo.paint();
                paint.frame_corner(self.engine.view(tab)?.id(), id.pipeline_id, pointer)
            });
        let corner = corner.unwrap_or_default();
        Placing {
            zoom: self.chrome.tabs.get(tab).map_or(1.0, |tab| tab.zoom),
            frame: egui::vec2(corner.x, corner.y) / self.surface.scale(),
        }
    }

    fn withdraw(&mut self, gone: impl Fn(&Pending) -> bool) {
        for (id, pending) in self.requests.extract_if(|_, pending| gone(pending)) {
            self.chrome.hide_control(pending.tab, id);
        }
        self.repaint();
    }

    fn show_control(&mut self, tab: TabId, control: EmbedderControl) {
        let id = control.id();
        match control {
            EmbedderControl::SelectElement(select) => {
                self.ask(tab, Some(id), Request::Select(select))
            }
            EmbedderControl::ColorPicker(picker) => self.ask(tab, Some(id), Request::Color(picker)),
            EmbedderControl::ContextMenu(menu) => self.ask(tab, Some(id), Request::Menu(menu)),
            EmbedderControl::FilePicker(picker) => self.pick_files(tab, picker),
            EmbedderControl::InputMethod(control) => {
                let place = self.placing(tab, Some(id)).points(control.position());
                self.input.text_controls.insert(tab, (id, place));
                self.repaint();
            }
            // The engine keeps dialogs itself.
            EmbedderControl::SimpleDialog(_) => {}
        }
    }

    /// The desktop's own chooser, and only in answer to the person.
    fn pick_files(&mut self, tab: TabId, mut picker: FilePicker) {
        let asked = self.engine.hand(tab).is_some() && self.chrome.tabs.active_id() == Some(tab);
        if !asked || std::mem::replace(&mut self.choosing_files, true) {
            return;
        }
        let site =
            trimtab_ui::location::site(self.chrome.tabs.get(tab).and_then(|tab| tab.url.as_ref()));
        let mut dialog = rfd::FileDialog::new().set_title(format!("Upload to {site}"));
        let extensions: Vec<_> = picker
            .filter_patterns()
            .iter()
            .map(|pattern| &pattern.0)
            .collect();
        if !extensions.is_empty() {
            dialog = dialog
                .add_filter("Accepted files", &extensions)
                .add_filter("All files", &["*"]);
        }
        let several = picker.allow_select_multiple();
        let chosen = self.runtime.spawn_blocking(move || match several {
            true => dialog.pick_files(),
            false => dialog.pick_file().map(|path| vec![path]),
        });
        let remote = self.remote.clone();
        self.engine.spawn(async move {
            if let Ok(Some(paths)) = chosen.await {
                picker.select(&paths);
                picker.submit();
            }
            // The desktop takes a moment to give the window its focus back.
            sleep(PROBE_DELAY).await;
            remote.run(|shell| shell.choosing_files = false);
        });
    }

    fn ask_permission(&mut self, tab: TabId, request: PermissionRequest) {
        let url = self.chrome.tabs.get(tab).and_then(|tab| tab.url.as_ref());
        let Some(origin) = url.map(url::Url::origin).filter(url::Origin::is_tuple) else {
            return request.deny();
        };
        let origin = origin.ascii_serialization();
        match self
            .profile
            .site_permission(&origin, controls::wish(request.feature()))
        {
            Ok(Some(true)) => request.allow(),
            Ok(Some(false)) => request.deny(),
            _ => self.ask(tab, None, Request::Permission(request, origin)),
        }
    }

    /// Checks that the page is still there after something that the person did to it.
    pub fn watch(&mut self, tab: TabId) {
        let Some(view) = self
            .engine
            .view(tab)
            .filter(|_| !self.watches.contains_key(&tab))
        else {
            return;
        };
        let (stop, remote) = (CancellationToken::new(), self.remote.clone());
        self.watches.insert(tab, stop.clone().drop_guard());
        let check = async move {
            sleep(PROBE_DELAY).await;
            let (sender, mut answer) = oneshot::channel();
            view.evaluate_javascript("0", |_| sender.send(()).unwrap_or_default());
            drop(view);
            if timeout(PROBE_PATIENCE, &mut answer).await.is_err() {
                remote.run(move |shell| {
                    shell.update(tab, |tab| {
                        tab.trouble = tab.trouble.take().or(Some(Trouble::Hung))
                    })
                });
                let _ = answer.await;
            }
            remote.run(move |shell| {
                shell.watches.remove(&tab);
                shell.update(tab, |tab| {
                    drop(tab.trouble.take_if(|trouble| *trouble == Trouble::Hung))
                });
            });
        };
        self.engine.spawn(async move {
            stop.run_until_cancelled(check).await;
        });
    }
}
