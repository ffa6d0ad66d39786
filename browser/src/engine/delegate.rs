//! Servo's calls to its embedder, passed on to the core and to the engine's owner.

use std::rc::{Rc, Weak};

use servo::{
    AllowOrDenyRequest, AuthenticationRequest, ConsoleLogLevel, CreateNewWebViewRequest, Cursor,
    EmbedderControl, EmbedderControlId, InputEventId, InputEventResult, LoadStatus,
    PermissionRequest, ScreenGeometry, ServoDelegate, WebResourceLoad, WebResourceResponse,
    WebView, WebViewDelegate,
};
use trimtab_agent::engine::{ConsoleLevel, Event};
use url::Url;

use super::dialogs::OpenDialog;
use super::{Engine, Hand, News, id_of, pages};

pub struct Delegate(pub Weak<Engine>);

impl Delegate {
    pub fn with(&self, work: impl FnOnce(&Rc<Engine>)) {
        if let Some(engine) = self.0.upgrade() {
            work(&engine);
        }
    }

    fn tell(&self, news: News) {
        self.with(|engine| engine.tell(news));
    }

    fn notify(&self, event: Event) {
        self.with(|engine| engine.notify(event));
    }

    /// An agent's click must not put a picker or a prompt before the person, who might take it for
    /// their own.
    fn ask_person(&self, view: &WebView, request: News) {
        self.with(|engine| {
            if engine.hand(id_of(view)) != Some(Hand::Agent) {
                engine.tell(request);
            }
        });
    }
}

impl ServoDelegate for Delegate {
    fn load_web_resource(&self, load: WebResourceLoad) {
        pages::serve(load);
    }
}

impl WebViewDelegate for Delegate {
    /// Pages learn the size of their viewport, and nothing of the screen around it.
    fn screen_geometry(&self, view: WebView) -> Option<ScreenGeometry> {
        let size = view.size().to_i32();
        Some(ScreenGeometry {
            size,
            available_size: size,
            window_rect: size.into(),
        })
    }

    fn notify_history_changed(&self, view: WebView, entries: Vec<Url>, current: usize) {
        let tab = id_of(&view);
        let (can_go_back, can_go_forward) = (current > 0, current + 1 < entries.len());
        self.notify(Event::HistoryChanged {
            tab,
            can_go_back,
            can_go_forward,
        });
        self.tell(News::Navigated(tab));
        self.with(|engine| {
            if let Some(url) = engine.with_tab(tab, |tab| tab.recovery.take()?).flatten() {
                view.load(url);
            }
        });
    }

    fn notify_page_title_changed(&self, view: WebView, title: Option<String>) {
        let (tab, title) = (id_of(&view), title.unwrap_or_default());
        self.notify(Event::TitleChanged(tab, title.clone()));
        self.tell(News::Title(tab, title));
    }

    fn notify_status_text_changed(&self, view: WebView, status: Option<String>) {
        self.tell(News::Link(id_of(&view), status));
    }

    fn notify_load_status_changed(&self, view: WebView, status: LoadStatus) {
        self.tell(News::Load(id_of(&view), status));
    }

    fn notify_cursor_changed(&self, view: WebView, cursor: Cursor) {
        self.tell(News::Cursor(id_of(&view), cursor));
    }

    fn notify_favicon_changed(&self, view: WebView) {
        self.tell(News::Favicon(id_of(&view)));
    }

    fn notify_new_frame_ready(&self, _: WebView) {
        self.with(|engine| engine.frame_ready());
    }

    fn notify_closed(&self, view: WebView) {
        self.with(|engine| engine.close(id_of(&view)));
    }

    fn notify_input_event_handled(&self, _: WebView, id: InputEventId, result: InputEventResult) {
        self.with(|engine| match engine.inputs.borrow_mut().remove(&id) {
            Some(waiter) => drop(waiter.send(result)),
            None => engine.tell(News::InputHandled(id, result)),
        });
    }

    fn notify_crashed(&self, view: WebView, reason: String, _: Option<String>) {
        let tab = id_of(&view);
        self.with(|engine| {
            engine.with_tab(tab, |tab| (tab.crashed, tab.recovery) = (true, Some(None)));
            engine.drop_dialogs(tab, |_| true);
            engine.tell(News::Crashed(tab, reason.clone()));
            engine.notify(Event::Crashed { tab, reason });
        });
    }

    fn notify_fullscreen_state_changed(&self, view: WebView, fullscreen: bool) {
        self.tell(News::Fullscreen(id_of(&view), fullscreen));
    }

    fn request_unload(&self, view: WebView, request: AllowOrDenyRequest) {
        self.with(|engine| engine.open_dialog(id_of(&view), OpenDialog::Unload(request)));
    }

    fn request_create_new(&self, parent: WebView, request: CreateNewWebViewRequest) {
        let opener = Some(id_of(&parent));
        self.with(|engine| {
            let tab = engine.add(request.builder(engine.context.clone()), opener);
            engine.tell(News::Opened {
                tab,
                url: None,
                opener,
            });
        });
    }

    fn request_permission(&self, view: WebView, request: PermissionRequest) {
        self.ask_person(&view, News::Permission(id_of(&view), request));
    }

    fn request_authentication(&self, view: WebView, request: AuthenticationRequest) {
        self.tell(News::SignIn(id_of(&view), request));
    }

    fn show_embedder_control(&self, view: WebView, control: EmbedderControl) {
        let (tab, id) = (id_of(&view), control.id());
        match control {
            EmbedderControl::SimpleDialog(dialog) => {
                self.with(|engine| engine.open_dialog(tab, OpenDialog::Script(id, dialog)));
            }
            EmbedderControl::InputMethod(_) => self.tell(News::Control(tab, control)),
            _ => self.ask_person(&view, News::Control(tab, control)),
        }
    }

    fn hide_embedder_control(&self, view: WebView, id: EmbedderControlId) {
        let (tab, gone) = (
            id_of(&view),
            |open: &OpenDialog| matches!(open, OpenDialog::Script(its, _) if *its == id),
        );
        self.with(|engine| engine.drop_dialogs(tab, gone));
        self.tell(News::ControlGone(tab, id));
    }

    fn load_web_resource(&self, view: WebView, load: WebResourceLoad) {
        self.with(|engine| {
            let request = load.request();
            let (url, top, redirect) = (
                request.url.clone(),
                request.is_for_main_frame,
                request.is_redirect,
            );
            if top {
                // Servo says nothing of a load until its response has come.
                engine.tell(News::Load(id_of(&view), LoadStatus::Started));
            }
            let Some(verdict) = engine
                .browser
                .vet_request(id_of(&view), &url, top, redirect)
            else {
                return drop(pages::serve(load));
            };
            engine.spawn(async move {
                match verdict.await {
                    true => drop(pages::serve(load)),
                    false => load.intercept(WebResourceResponse::new(url)).cancel(),
                }
            });
        });
    }

    fn notify_accessibility_tree_update(&self, _: WebView, update: servo::accesskit::TreeUpdate) {
        self.tell(News::Accessibility(update));
    }

    fn show_console_message(&self, view: WebView, level: ConsoleLogLevel, text: String) {
        let level = match level {
            ConsoleLogLevel::Error => ConsoleLevel::Error,
            ConsoleLogLevel::Warn => ConsoleLevel::Warning,
            _ => ConsoleLevel::Log,
        };
        self.notify(Event::Console {
            tab: id_of(&view),
            level,
            text,
        });
    }
}
