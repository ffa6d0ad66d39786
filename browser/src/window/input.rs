//! Sends each of the person's keys, clicks and turns of the wheel to the page or to the chrome.

use std::collections::HashMap;

use egui::output::IMEOutput;
use egui::{Pos2, Rect};
use servo::{
    DevicePoint, EmbedderControlId, InputEvent, InputEventId, MouseButtonAction, MouseButtonEvent,
    MouseLeftViewportEvent, MouseMoveEvent, WheelEvent,
};
use trimtab_protocol::TabId;
use trimtab_ui::{Action, Chrome, Command, Placement};
use url::Url;
use winit::event::{ElementState, Ime, KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, ModifiersState, NamedKey};

use super::shell::Shell;
use super::translate::{self, Composing};
use crate::engine::Hand;

#[derive(Default)]
pub struct Input {
    /// In device pixels from the window's corner.
    pointer: Pos2,
    pub pointer_on_page: bool,
    /// Where in the page the pointer is or, if it is on a scroll bar, was.
    pub last_on_page: Option<DevicePoint>,
    /// How many buttons went down on the page. It keeps the pointer until they come up.
    buttons_on_page: u8,
    pub held: ModifiersState,
    composing: Composing,
    /// A touchpad's scrolling that has not yet added up to a step of zoom.
    zoom_scroll: f64,
    /// Shortcuts that run unless the page keeps their key.
    pub offered: HashMap<InputEventId, Command>,
    /// Each tab's focused text control, in points from the page's corner.
    pub text_controls: HashMap<TabId, (EmbedderControlId, Rect)>,
}

impl Input {
    /// egui owns the window's input method, so a page's text control asks through it.
    pub fn request_ime(&self, ctx: &egui::Context, chrome: &Chrome) {
        let control = chrome
            .tabs
            .active_id()
            .and_then(|tab| self.text_controls.get(&tab));
        if let Some(((_, control), page)) = control
            .zip(chrome.page_rect())
            .filter(|_| chrome.page_takes_keys())
        {
            let rect = control.translate(page.min.to_vec2());
            let purpose = egui::IMEPurpose::Normal;
            let ime = IMEOutput {
                purpose,
                rect,
                cursor_rect: rect,
                should_interrupt_composition: false,
            };
            ctx.output_mut(|output| output.ime = Some(ime));
        }
    }
}

impl Shell {
    pub fn on_window_event(&mut self, event: &WindowEvent) {
        match event {
            WindowEvent::RedrawRequested => self.redraw(),
            WindowEvent::CloseRequested => self.perform(Action::Quit),
            WindowEvent::KeyboardInput {
                event: key,
                is_synthetic: false,
                ..
            } => self.on_key(event, key),
            WindowEvent::Ime(ime) if self.chrome.page_takes_keys() => self.compose(ime),
            WindowEvent::CursorMoved { position, .. } => {
                self.input.pointer = Pos2::new(position.x as f32, position.y as f32);
                self.route_pointer();
            }
            WindowEvent::CursorLeft { .. } if self.input.buttons_on_page == 0 => {
                self.pointer_leaves_page();
                self.give_chrome(event);
            }
            &WindowEvent::MouseInput { state, button, .. } => self.on_button(event, state, button),
            &WindowEvent::MouseWheel { delta, .. } => self.on_wheel(event, delta),
            WindowEvent::ModifiersChanged(modifiers) => {
                self.input.held = modifiers.state();
                self.give_chrome(event);
            }
            &WindowEvent::ScaleFactorChanged { scale_factor, .. } => {
                self.engine.set_scale(scale_factor as f32);
                self.give_chrome(event);
            }
            _ => self.give_chrome(event),
        }
    }

    fn compose(&mut self, ime: &Ime) {
        for event in translate::composition(ime, &mut self.input.composing) {
            self.give_page(event);
        }
    }

    /// Call after a batch of events, when a commit would have come.
    pub fn end_withdrawn_composition(&mut self) {
        if self.input.composing == Composing::Withdrawn {
            self.compose(&Ime::Commit(String::new()));
        }
    }

    fn give_chrome(&mut self, event: &WindowEvent) {
        if self
            .surface
            .input
            .on_window_event(&self.surface.window, event)
            .repaint
        {
            self.repaint();
        }
    }

    fn give_page(&self, event: InputEvent) -> Option<InputEventId> {
        Some(self.active_view()?.notify_input_event(event))
    }

    /// A press lets the page use the clipboard and open pickers, and shows up a hang.
    fn pressed_on_page(&mut self, hand: Hand) {
        self.dismiss_complaint();
        if let Some(tab) = self.chrome.tabs.active_id() {
            self.engine.note_input(tab, hand);
            self.watch(tab);
        }
    }

    fn dismiss_complaint(&mut self) {
        if (self.chrome.tabs.active_mut()).is_some_and(|tab| tab.complaint.take().is_some()) {
            self.repaint();
        }
    }

    fn on_key(&mut self, event: &WindowEvent, key: &KeyEvent) {
        let (pressed, for_page) = (key.state.is_pressed(), self.chrome.page_takes_keys());
        // egui works out which key this is on any layout; its events are taken back if not for it.
        let input = &mut self.surface.input;
        input.set_clipboard_shortcuts(!for_page);
        let known = input.egui_input().events.len();
        let _ = input.on_window_event(&self.surface.window, event);
        let events = input.egui_input_mut().events.split_off(known);
        let chord = events.iter().find_map(|event| match event {
            &egui::Event::Key {
                key,
                modifiers,
                pressed: true,
                ..
            } => Some((modifiers, key)),
            _ => None,
        });
        let command = chord.and_then(|(modifiers, key)| Command::for_key(modifiers, key));
        let escape = pressed && key.logical_key == Key::Named(NamedKey::Escape);

        if escape && self.chrome.escape() {
            // No page sees this key, so none can keep the screen.
        } else if let Some(command) =
            command.filter(|command| !(for_page && command.yields_to_page()))
        {
            self.chrome.run(command);
        } else if for_page {
            if pressed && !escape {
                let pasting = chord.is_some_and(|(modifiers, key)| {
                    (modifiers.ctrl && key == egui::Key::V)
                        || (modifiers.shift && key == egui::Key::Insert)
                });
                self.pressed_on_page(if pasting { Hand::Pasting } else { Hand::Person });
            } else {
                // egui may have seen the key go down.
                self.surface
                    .input
                    .egui_input_mut()
                    .events
                    .extend(events.into_iter().filter(|_| !pressed));
            }
            let sent = self.give_page(translate::key(key, self.input.held));
            let awaited = (self.chrome.tabs.active()).is_some_and(|tab| tab.requested.is_some());
            let command = command.or((escape && awaited).then_some(Command::Stop));
            self.input.offered.extend(sent.zip(command));
            return;
        } else {
            self.surface.input.egui_input_mut().events.extend(events);
        }
        // At once, since this key may decide where the next one goes.
        self.lay_out();
        self.repaint();
    }

    fn point_on_page(&self) -> DevicePoint {
        let corner = self.chrome.page_rect().map_or(Pos2::ZERO, |page| page.min);
        let offset = self.input.pointer - (corner * self.surface.scale()).round();
        DevicePoint::new(offset.x, offset.y)
    }

    /// Tells whichever of the two is under the pointer where it is, and the other that it has left.
    fn route_pointer(&mut self) {
        let (pointer, device_id) = (self.input.pointer, winit::event::DeviceId::dummy());
        if self.input.buttons_on_page == 0
            && !self
                .chrome
                .page_takes_pointer(pointer / self.surface.scale())
        {
            self.pointer_leaves_page();
            if !self.pointer_on_scroll_bar() && !self.ctx.egui_is_using_pointer() {
                self.input.last_on_page = None;
            }
            return self.give_chrome(&WindowEvent::CursorMoved {
                device_id,
                position: (pointer.x, pointer.y).into(),
            });
        }
        if !std::mem::replace(&mut self.input.pointer_on_page, true) {
            self.give_chrome(&WindowEvent::CursorLeft { device_id });
            self.set_cursor(servo::Cursor::Default);
        }
        self.input.last_on_page = Some(self.point_on_page());
        if self.update_scroll_bars() {
            self.repaint();
        }
        if !self.engine.stage_is_lent() {
            self.give_page(InputEvent::MouseMove(MouseMoveEvent::new(
                self.point_on_page().into(),
            )));
        }
    }

    fn pointer_on_scroll_bar(&self) -> bool {
        (self.chrome).is_on_scroll_bar(self.input.pointer / self.surface.scale())
    }

    fn pointer_leaves_page(&mut self) {
        if std::mem::take(&mut self.input.pointer_on_page) {
            self.set_cursor(servo::Cursor::Default);
            self.give_page(InputEvent::MouseLeftViewport(
                MouseLeftViewportEvent::default(),
            ));
            self.chrome.tabs.active_mut().map(|tab| tab.link.take());
        }
    }

    pub fn set_cursor(&self, cursor: servo::Cursor) {
        let icon = translate::cursor(cursor);
        self.surface.window.set_cursor_visible(icon.is_some());
        self.surface.window.set_cursor(icon.unwrap_or_default());
    }

    fn on_button(&mut self, event: &WindowEvent, state: ElementState, button: MouseButton) {
        let pressed = state.is_pressed();
        match button {
            MouseButton::Back if pressed => return self.chrome.run(Command::Back),
            MouseButton::Forward if pressed => return self.chrome.run(Command::Forward),
            // What is under a still pointer may have changed.
            _ if pressed => self.route_pointer(),
            _ => {}
        }
        if !self.input.pointer_on_page || (!pressed && self.input.buttons_on_page == 0) {
            self.give_chrome(event);
            return self.lay_out();
        }
        self.input.buttons_on_page = self
            .input
            .buttons_on_page
            .saturating_add_signed(if pressed { 1 } else { -1 });
        if pressed {
            self.chrome.focus_page();
            self.pressed_on_page(Hand::Person);
            self.lay_out();
            self.repaint();
        } else if button == MouseButton::Middle {
            self.open_link_behind();
        }
        // While an agent has the stage, the pointer would find the agent's tab.
        if !self.engine.stage_is_lent() {
            let action = if pressed {
                MouseButtonAction::Down
            } else {
                MouseButtonAction::Up
            };
            let click = MouseButtonEvent::new(
                action,
                translate::button(button),
                self.point_on_page().into(),
            );
            self.give_page(InputEvent::MouseButton(click));
        }
    }

    fn open_link_behind(&mut self) -> Option<()> {
        let tab = self.chrome.tabs.active()?;
        let url = Url::parse(tab.link.as_ref()?)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))?;
        self.perform(Action::Open(
            url,
            Placement::Child {
                opener: tab.id,
                shown: false,
            },
        ));
        Some(())
    }

    fn on_wheel(&mut self, event: &WindowEvent, delta: MouseScrollDelta) {
        self.route_pointer();
        self.dismiss_complaint();
        let scale = f64::from(self.surface.scale());
        let delta = translate::wheel(delta, scale, self.input.held);
        if !self.input.pointer_on_page && !self.pointer_on_scroll_bar() {
            self.give_chrome(event);
        } else if self.input.held.control_key() {
            self.input.zoom_scroll += delta.y / scale;
            if self.input.zoom_scroll.abs() >= translate::NOTCH {
                let closer = std::mem::take(&mut self.input.zoom_scroll) > 0.0;
                self.chrome.run(if closer {
                    Command::ZoomIn
                } else {
                    Command::ZoomOut
                });
            }
        } else if !self.engine.stage_is_lent() {
            self.give_page(InputEvent::Wheel(WheelEvent::new(
                delta,
                self.point_on_page().into(),
            )));
        }
    }
}
