//! Carries out the core's commands.

use std::rc::Rc;
use std::time::Duration;

use euclid::Point2D;
use servo::{
    Code, CompositionEvent, CompositionState, ImeEvent, InputEvent, InputEventId, InputEventResult,
    Key, KeyState, KeyboardEvent, Location, Modifiers, MouseButton, MouseButtonAction,
    MouseButtonEvent, MouseMoveEvent, NamedKey, WebView, WebViewPoint, WheelDelta, WheelEvent,
    WheelMode,
};
use tokio::sync::oneshot;
use trimtab_agent::engine::{Command, Input};
use trimtab_protocol::TabId;
use trimtab_protocol::page::Point;
use url::Url;

use super::{Engine, Hand, News, id_of};

/// How long a screenshot waits for a page to finish loading.
const SCREENSHOT_PATIENCE: Duration = Duration::from_secs(3);
/// How long the pointer waits for a tab to be drawn, and then for it to notice the pointer.
const POINTER_PATIENCE: Duration = Duration::from_secs(1);

impl Engine {
    pub fn obey(self: &Rc<Self>, command: Command) {
        match command {
            Command::OpenTab { url, reply } => {
                let tab = self.open(url.clone());
                self.tell(News::Opened {
                    tab,
                    url: Some(url),
                    opener: None,
                });
                let _ = reply.send(tab);
            }
            Command::CloseTab(tab) => self.close(tab),
            Command::Load(tab, url) => self.navigate(tab, |view, _| self.load(&view, url)),
            Command::Back(tab) => self.navigate(tab, |view, _| _ = view.go_back(1)),
            Command::Forward(tab) => self.navigate(tab, |view, _| _ = view.go_forward(1)),
            // Reloading is the document's job, and a crashed tab has none to do it.
            Command::Reload(tab) => self.navigate(tab, |view, crashed| match view.url() {
                Some(url) if crashed => self.load(&view, url),
                _ => view.reload(),
            }),
            Command::Input {
                tab,
                input,
                mut done,
            } => {
                let engine = self.clone();
                self.spawn(async move {
                    tokio::select! {
                        Some(_) = engine.act(tab, input) => drop(done.send(())),
                        // A page that has hung never answers, and the core has given up.
                        () = done.closed() => {}
                    }
                });
            }
            Command::Screenshot { tab, reply } => {
                let (engine, Some(view)) = (self.clone(), self.view(tab)) else {
                    return;
                };
                self.spawn(async move {
                    let _loan = engine.borrow_stage(tab).await;
                    let image = engine.capture(&view, SCREENSHOT_PATIENCE).await;
                    let _ = reply.send(image.ok_or_else(|| "the page could not be drawn".into()));
                });
            }
            Command::AnswerDialog {
                tab,
                dialog,
                accept,
                text,
            } => self.answer_dialog(tab, dialog, accept, text),
            Command::KeepAwake(tab, awake) => {
                if self.with_tab(tab, |tab| std::mem::replace(&mut tab.awake, awake))
                    == Some(!awake)
                {
                    self.arrange();
                }
            }
            // Tasks run after Servo's own events.
            Command::CatchUp(done) => self.spawn(async move { _ = done.send(()) }),
            Command::LookUp { host, reply } => {
                net::trimtab::look_up(host, |found| drop(reply.send(found)));
            }
            Command::Kill(tab) => {
                self.view(tab)
                    .iter()
                    .for_each(|view| servo_constellation::trimtab::kill_tab(view.id()));
            }
        }
    }

    fn load(&self, view: &WebView, url: Url) {
        let held = self.with_tab(id_of(view), |tab| {
            tab.recovery.as_mut().map(|next| *next = Some(url.clone()))
        });
        if held.flatten().is_none() {
            view.load(url);
        }
    }

    /// `go` is also told whether the tab had crashed.
    fn navigate(&self, tab: TabId, go: impl FnOnce(WebView, bool)) {
        // A dialog stops its page's script, which would never get round to leaving.
        self.drop_dialogs(tab, |_| true);
        if let Some((view, crashed)) = self.with_tab(tab, |tab| {
            (tab.view.clone(), std::mem::take(&mut tab.crashed))
        }) {
            go(view, crashed);
            self.tell(News::Requested(tab));
        }
    }

    /// Sends one event, having drawn the tab if the event has to find its way there.
    pub async fn send_event(&self, tab: TabId, event: InputEvent) -> Option<InputEventId> {
        let view = self.view(tab)?;
        let mut loan = None;
        if event.point().is_some() && loan.insert(self.borrow_stage(tab).await).moved {
            self.capture(&view, POINTER_PATIENCE).await;
        }
        self.note_input(tab, Hand::Agent);
        Some(view.notify_input_event(event))
    }

    /// Sends an agent's input, and waits until the page has handled the last of it.
    async fn act(&self, tab: TabId, input: Input) -> Option<InputEventResult> {
        let send = |event| {
            let (sender, handled) = oneshot::channel();
            self.note_input(tab, Hand::Agent);
            let id = self.view(tab)?.notify_input_event(event);
            let mut waiting = self.inputs.borrow_mut();
            waiting.retain(|_, waiter| !waiter.is_closed());
            waiting.insert(id, sender);
            Some(handled)
        };
        let mut loan = None;
        if let Input::Click(at) | Input::Scroll { at, .. } = &input {
            let moved = loan.insert(self.borrow_stage(tab).await).moved;
            let hover = || send(InputEvent::MouseMove(MouseMoveEvent::new(point(at))));
            let missed =
                |result: InputEventResult| result.contains(InputEventResult::DispatchFailed);
            // The pointer finds only what has been drawn.
            if moved
                || matches!(tokio::time::timeout(POINTER_PATIENCE, hover()?).await, Ok(Ok(result)) if missed(result))
            {
                self.capture(&self.view(tab)?, POINTER_PATIENCE).await;
                hover();
            }
        }
        let scale = self.view(tab)?.device_pixels_per_css_pixel().get();
        let mut last = None;
        for event in events(input, scale) {
            last = send(event);
        }
        // Where the events go is settled, so a slow page need not hold the stage.
        drop(loan);
        last?.await.ok()
    }
}

fn point(at: &Point) -> WebViewPoint {
    WebViewPoint::Page(Point2D::new(at.x, at.y))
}

fn events(input: Input, scale: f32) -> Vec<InputEvent> {
    match input {
        Input::Click(at) => [MouseButtonAction::Down, MouseButtonAction::Up]
            .map(|action| {
                InputEvent::MouseButton(MouseButtonEvent::new(
                    action,
                    MouseButton::Primary,
                    point(&at),
                ))
            })
            .into(),
        // As an input method commits text, so that no space or newline in it can press anything.
        Input::Type(text) => [
            (CompositionState::Start, String::new()),
            (CompositionState::End, text),
        ]
        .map(|(state, data)| {
            InputEvent::Ime(ImeEvent::Composition(CompositionEvent { state, data }))
        })
        .into(),
        Input::Press { key, shift } => {
            let code = if key == " " {
                Code::Space
            } else {
                key.parse().unwrap_or(Code::Unidentified)
            };
            let key = key.parse().unwrap_or(Key::Named(NamedKey::Unidentified));
            let modifiers = if shift {
                Modifiers::SHIFT
            } else {
                Modifiers::empty()
            };
            let event = |state| {
                KeyboardEvent::new_without_event(
                    state,
                    key.clone(),
                    code,
                    Location::Standard,
                    modifiers,
                    false,
                    false,
                )
            };
            [KeyState::Down, KeyState::Up]
                .map(event)
                .map(InputEvent::Keyboard)
                .into()
        }
        Input::Scroll { at, x, y } => {
            let (x, y) = (f64::from(-x * scale), f64::from(-y * scale));
            let delta = WheelDelta {
                x,
                y,
                z: 0.0,
                mode: WheelMode::DeltaPixel,
            };
            vec![InputEvent::Wheel(WheelEvent::new(delta, point(&at)))]
        }
    }
}
