//! The server's commands.

use std::rc::Rc;

use dpi::PhysicalSize;
use euclid::Rect;
use servo::{
    CSSPixel, DeviceIndependentIntRect, RgbaImage, ScreenshotCaptureError,
    WebDriverCommandMsg as Message, WebDriverScriptCommand, WebDriverUserPrompt,
    WebDriverUserPromptAction, WebView,
};
use tokio::sync::oneshot;
use trimtab_agent::browser::Destination;
use trimtab_agent::engine::{Command, Dialog, DialogKind};
use trimtab_protocol::TabId;
use url::Url;

use super::{Driver, tab_of};
use crate::engine::Engine;

/// The most pixels along one side of a window.
const MAX_SIDE: i32 = 8192;

impl Driver {
    pub(super) async fn obey(self: &Rc<Self>, engine: &Rc<Engine>, message: Message) {
        let view = |id| engine.view(tab_of(id));
        match message {
            Message::NewWindow(_, reply, status) => {
                let Some(tab) = open_blank(engine) else {
                    return;
                };
                if let Some(status) = status {
                    self.loads.begin(tab, status);
                }
                if let Some(view) = engine.view(tab) {
                    reply.send_or_ignore(view.id());
                }
                if let Some(selected) = self.selected.get() {
                    self.select(engine, selected);
                }
            }
            Message::CloseWebView(id, reply) => {
                engine.close(tab_of(id));
                reply.send_or_ignore(());
            }
            Message::SelectWebViewForInteraction(id) => self.select(engine, tab_of(id)),
            Message::GetWebViewSelectedForInteraction(reply) => {
                let first = || {
                    engine
                        .browser
                        .tabs()
                        .first()
                        .and_then(|tab| engine.view(tab.id))
                };
                let selected = self
                    .selected
                    .get()
                    .and_then(|tab| engine.view(tab))
                    .or_else(first);
                self.selected
                    .set(selected.as_ref().map(|view| tab_of(view.id())));
                reply.send_or_ignore(selected.map(|view| view.id()));
            }
            Message::GetAllWebViews(reply) => {
                let views = engine
                    .browser
                    .tabs()
                    .into_iter()
                    .filter_map(|tab| engine.view(tab.id));
                reply.send_or_ignore(views.map(|view| view.id()).collect());
            }
            Message::IsWebViewOpen(id, reply) => reply.send_or_ignore(view(id).is_some()),

            Message::GetViewportSize(id, reply) => {
                reply.send_or_ignore(rectangle(view(id)).size().to_f32());
            }
            Message::GetWindowRect(id, reply) | Message::MaximizeWebView(id, reply) => {
                reply.send_or_ignore(rectangle(view(id)));
            }
            Message::SetWindowRect(id, wanted, reply) => {
                if let Some(view) = view(id).filter(|_| wanted.size() != rectangle(view(id)).size())
                {
                    let size = (wanted.size().to_f32() * view.hidpi_scale_factor()).to_i32();
                    let side = |pixels: i32| pixels.clamp(1, MAX_SIDE).unsigned_abs();
                    view.resize(PhysicalSize::new(side(size.width), side(size.height)));
                }
                reply.send_or_ignore(rectangle(view(id)));
            }

            Message::LoadUrl(id, url, status) => {
                self.navigate(engine, tab_of(id), Destination::Url(url), status)
            }
            Message::Refresh(id, status) => {
                self.navigate(engine, tab_of(id), Destination::Reload, status)
            }
            Message::GoBack(id, status) => {
                self.navigate(engine, tab_of(id), Destination::Back, status)
            }
            Message::GoForward(id, status) => {
                self.navigate(engine, tab_of(id), Destination::Forward, status)
            }

            Message::ScriptCommand(_, ref command) => {
                self.watch(command);
                engine.servo.execute_webdriver_command(message);
            }
            Message::IsBrowsingContextOpen(..) | Message::FocusBrowsingContext(_) => {
                engine.servo.execute_webdriver_command(message);
            }
            Message::InputEvent(id, event, done) => {
                let sent = engine.send_event(tab_of(id), event).await;
                if let (Some(event), Some(done)) = (sent, done) {
                    let (waiting, handled) = oneshot::channel();
                    self.input.replace(Some((tab_of(id), event, waiting)));
                    let _ = handled.await;
                    let _ = done.send(());
                }
            }
            Message::TakeScreenshot(id, area, reply) => {
                let _ = reply.send(screenshot(engine, tab_of(id), area).await);
            }

            Message::CurrentUserPrompt(id, reply) => {
                reply.send_or_ignore(
                    dialog(engine, tab_of(id)).map(|dialog| prompt_kind(dialog.kind)),
                );
            }
            Message::GetAlertText(id, reply) => {
                reply.send_or_ignore(
                    dialog(engine, tab_of(id))
                        .map(|dialog| dialog.message)
                        .ok_or(()),
                );
            }
            Message::SendAlertText(_, text) => self.prompt_text.set(Some(text)),
            Message::HandleUserPrompt(id, action, reply) => {
                let (tab, open) = (tab_of(id), dialog(engine, tab_of(id)));
                if let Some(open) = &open
                    && !matches!(action, WebDriverUserPromptAction::Ignore)
                {
                    let accept = matches!(action, WebDriverUserPromptAction::Accept);
                    engine.obey(Command::AnswerDialog {
                        tab,
                        dialog: open.id,
                        accept,
                        text: self.prompt_text.take(),
                    });
                }
                reply.send_or_ignore(open.map(|dialog| dialog.message).ok_or(()));
            }

            Message::ResetAllCookies(done) => {
                engine.servo.site_data_manager().clear_cookies(None);
                let _ = done.send(());
            }
            Message::Shutdown => {
                let _ = rustix::process::kill_process(
                    rustix::process::getpid(),
                    rustix::process::Signal::TERM,
                );
            }
        }
    }

    fn select(&self, engine: &Engine, tab: TabId) {
        self.selected.set(Some(tab));

        engine.show(Some(tab));
        for view in engine.views() {
            view.set_focused(tab_of(view.id()) == tab);
        }
    }

    /// Notes the script commands whose answer may have to come from here.
    fn watch(&self, command: &WebDriverScriptCommand) {
        match command {
            WebDriverScriptCommand::ExecuteScriptWithCallback(_, result) => {
                self.script
                    .replace(self.selected.get().map(|tab| (tab, result.clone())));
            }
            WebDriverScriptCommand::AddLoadStatusSender(id, status) => {
                self.loads.begin(tab_of(*id), status.clone());
            }
            WebDriverScriptCommand::RemoveLoadStatusSender(_) => self.loads.forget(),
            _ => drop(self.script.take()),
        }
    }
}

/// By a command, so that a window shows the tab too.
fn open_blank(engine: &Rc<Engine>) -> Option<TabId> {
    let (reply, mut opened) = oneshot::channel();
    engine.obey(Command::OpenTab {
        url: Url::parse("about:blank").ok()?,
        reply,
    });
    opened.try_recv().ok()
}

/// A window is as large as its page.
fn rectangle(view: Option<WebView>) -> DeviceIndependentIntRect {
    let size = view.map(|view| view.size() / view.hidpi_scale_factor());
    DeviceIndependentIntRect::from_size(size.unwrap_or_default().round().to_i32())
}

fn dialog(engine: &Engine, tab: TabId) -> Option<Dialog> {
    engine.browser.tab(tab)?.dialog
}

fn prompt_kind(kind: DialogKind) -> WebDriverUserPrompt {
    match kind {
        DialogKind::Alert => WebDriverUserPrompt::Alert,
        DialogKind::Confirm => WebDriverUserPrompt::Confirm,
        DialogKind::Prompt => WebDriverUserPrompt::Prompt,
        DialogKind::BeforeUnload => WebDriverUserPrompt::BeforeUnload,
    }
}

async fn screenshot(
    engine: &Engine,
    tab: TabId,
    area: Option<Rect<f32, CSSPixel>>,
) -> Result<RgbaImage, ScreenshotCaptureError> {
    let view = engine
        .view(tab)
        .ok_or(ScreenshotCaptureError::WebViewDoesNotExist)?;
    let whole = engine
        .browser
        .screenshot(tab)
        .await
        .or(Err(ScreenshotCaptureError::CouldNotReadImage))?;
    let Some(area) = area else {
        return Ok(whole);
    };
    let area = (area * view.device_pixels_per_css_pixel()).round();
    let [x, y, width, height] =
        [area.min_x(), area.min_y(), area.width(), area.height()].map(|length| length as u32);
    Ok(image::imageops::crop_imm(&whole, x, y, width, height).to_image())
}
