//! One frame of the chrome.

use egui::{CentralPanel, Frame, Id, Margin, Panel, Rect, Ui, ViewportCommand};

use super::{Chrome, tab_strip};
use crate::tabs::{Load, Trouble};
use crate::theme::{palette, space};
use crate::widgets::{self, Icon};
use crate::{Action, Command, location, page};

const TOOLBAR_HEIGHT: f32 = 44.0;
const SIDEBAR_MIN_WIDTH: f32 = 320.0;
/// What the sidebar leaves to the page.
const PAGE_MIN_WIDTH: f32 = 240.0;
const INSPECTOR_MIN_WIDTH: f32 = 600.0;
const FULLSCREEN_NOTICE_SECONDS: f64 = 5.0;

impl Chrome {
    /// Draws everything but the page, which belongs underneath, at [`Chrome::page_rect`].
    pub fn show(&mut self, ui: &mut Ui) {
        self.catch_up();
        let active = self.tabs.active_id();
        if self.tools_of != active {
            let tools = active.map(|tab| self.services.browser.tools_now(tab));
            self.sidebar.tools.set(tools.unwrap_or_default());
            self.tools_of = active;
        }
        let asking = self.sidebar.approvals.is_asking();
        if asking {
            self.leave_fullscreen();
        }
        if !self.fullscreen(ui) {
            self.top_bars(ui);
            // In a narrow window the inspector goes under the sidebar too, unless a question needs the room.
            let beside = ui.available_width() - self.settings.sidebar_width >= INSPECTOR_MIN_WIDTH;
            if !beside && !asking {
                self.dock(ui);
            }
            if self.settings.sidebar_open || asking {
                self.side_panel(ui);
            }
            self.page_bars(ui);
            if beside {
                self.dock(ui);
            }
        }
        CentralPanel::no_frame().show(ui, |ui| self.over_page(ui));
        let model = self.sidebar.models.chosen().map(|chosen| &chosen.choice);
        let sheet = self.sheet.as_mut();
        if let Some(request) =
            sheet.and_then(|s| s.show(ui, &mut self.settings, model, &self.records))
        {
            self.on_sheet(request);
        }
        if active != self.tabs.active_id() || !self.actions.is_empty() {
            ui.request_repaint();
        }
    }

    /// Returns whether a page has the whole screen.
    fn fullscreen(&mut self, ui: &Ui) -> bool {
        let tab = self.tabs.active().filter(|tab| tab.fullscreen);
        if tab.is_some() != self.fullscreen_since.is_some() {
            ui.send_viewport_cmd(ViewportCommand::Fullscreen(tab.is_some()));
        }
        let Some(tab) = tab else {
            self.fullscreen_since = None;
            return false;
        };
        // Someone who comes back to the window has not seen the notice.
        let refocused = ui.input(|input| input.events.contains(&egui::Event::WindowFocused(true)));
        self.fullscreen_since.take_if(|_| refocused);
        let since = *self.fullscreen_since.get_or_insert(ui.time());
        let left = since + FULLSCREEN_NOTICE_SECONDS - ui.time();
        if left > 0.0 {
            page::fullscreen_notice(ui, location::site(tab.url.as_ref()));
            ui.request_repaint_after_secs(left as f32);
        }
        true
    }

    fn top_bars(&mut self, ui: &mut Ui) {
        let colors = palette(ui);
        let (side, top, bottom) = (space::S as i8, space::XS as i8, 0);
        let margin = Margin {
            left: side,
            right: side,
            top,
            bottom,
        };
        let strip = Panel::top("tabs")
            .exact_size(tab_strip::HEIGHT)
            .show_separator_line(false)
            .frame(Frame::new().fill(colors.strip).inner_margin(margin));
        let busy = |tab| self.sidebar.is_working_in(tab);
        if let Some(event) = strip
            .show(ui, |ui| tab_strip::show(ui, &self.tabs, busy))
            .inner
        {
            self.on_strip(event);
        }
        let frame = Frame::new()
            .fill(colors.surface)
            .inner_margin(Margin::symmetric(side, 0));
        let toolbar = Panel::top("toolbar")
            .exact_size(TOOLBAR_HEIGHT)
            .frame(frame);
        let rect = toolbar.show(ui, |ui| self.toolbar(ui)).response.rect;
        self.load_progress(ui, rect);
        if let Some(alert) = &self.alert {
            let closed = bar(ui, "alert", |ui| {
                widgets::row_from_right(ui, |ui| {
                    let close = widgets::icon_button(ui, Icon::X, "Dismiss");
                    ui.vertical(|ui| widgets::notice(ui, Icon::CircleAlert, colors.danger, alert));
                    close.clicked()
                })
            });
            self.alert.take_if(|_| closed);
        }
    }

    /// The bar moves only when the load does, since many pages never finish loading.
    fn load_progress(&self, ui: &Ui, toolbar: Rect) {
        let Some(tab) = self.tabs.active() else {
            return;
        };
        let goal = match tab.load {
            Load::Started => 0.25,
            Load::HeadParsed => 0.7,
            Load::Complete => return,
        };
        let done = ui.animate_value_with_time(Id::unique(("progress", tab.id)), goal, 0.15);
        let line = toolbar
            .with_min_y(toolbar.bottom() - 2.0)
            .with_max_x(toolbar.width() * done);
        ui.painter().rect_filled(line, 1, palette(ui).accent);
    }

    fn side_panel(&mut self, ui: &mut Ui) {
        let widest = (ui.available_width() - PAGE_MIN_WIDTH).max(SIDEBAR_MIN_WIDTH);
        let panel = Panel::right("sidebar")
            .resizable(true)
            .default_size(self.settings.sidebar_width)
            .size_range(SIDEBAR_MIN_WIDTH..=widest)
            .frame(Frame::new().fill(palette(ui).surface));
        let shown = panel.show(ui, |ui| {
            ui.take_available_space();
            self.sidebar
                .show(ui, self.tabs.active_id()?, &self.services, &self.records)
        });
        self.settings.sidebar_width = shown.response.rect.width().round();
        if let Some(wish) = shown.inner {
            self.on_sidebar(wish);
        }
    }

    fn page_bars(&mut self, ui: &mut Ui) {
        let Some(tab) = self.tabs.active_mut() else {
            return;
        };
        if tab.trouble == Some(Trouble::Hung)
            && let Some(end) = bar(ui, "hung", page::hung_bar)
        {
            tab.trouble = None;
            self.actions.extend(end.then_some(Action::Kill(tab.id)));
        }
        if let Some(find) = &mut tab.find {
            let step = bar(ui, "find", |ui| find.show(ui));
            self.actions
                .extend(step.map(|step| Action::Find(tab.id, find.query.clone(), step)));
        }
        if tab.find.take_if(|find| find.closed).is_some() {
            ui.request_repaint();
        }
    }

    fn dock(&mut self, ui: &mut Ui) {
        let Some(tab) = self.tabs.active_id().filter(|_| self.inspecting) else {
            return;
        };
        let panel = Panel::bottom("inspector")
            .resizable(true)
            .default_size(340.0)
            .size_range(160.0..=(ui.available_height() - 80.0).max(160.0))
            .frame(Frame::new().fill(palette(ui).surface));
        let inspector = |ui: &mut Ui| {
            ui.take_available_space();
            self.inspector.show(ui, tab)
        };
        self.inspecting = !panel.show(ui, inspector).inner;
    }

    fn over_page(&mut self, ui: &mut Ui) {
        let rect = ui.max_rect();
        self.page = Some(rect);
        let Some(tab) = self.tabs.active_mut() else {
            return;
        };
        if let Some(Trouble::Crashed(reason)) = &tab.trouble {
            ui.painter().rect_filled(rect, 0, palette(ui).sunken);
            if page::crashed(ui, reason) {
                self.run(Command::Reload);
            }
            return;
        }
        if self.inspecting {
            self.inspector
                .paint_highlight(ui.painter(), tab.id, rect, tab.zoom);
        }
        for scroller in &self.scrollers {
            let scroll = |offset| Action::Scroll(tab.id, scroller.id, offset);
            self.actions.extend(scroller.show(ui, rect).map(scroll));
        }
        tab.complaint.take_if(|it| it.show(ui, rect, tab.zoom));
        if let Some(link) = &tab.link {
            page::link_preview(ui, rect, link);
        }
        if let Some((id, control)) = tab.controls.first_mut()
            && let Some(reply) = control.show(ui, *id, rect, tab.url.as_ref())
        {
            self.actions
                .push(Action::Reply(tab.controls.remove(0).0, reply));
            self.focus_page();
        }
    }
}

fn bar<R>(ui: &mut Ui, name: &str, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let frame = Frame::new()
        .fill(palette(ui).surface)
        .inner_margin(Margin::symmetric(space::M as i8, 6));
    Panel::top(name).frame(frame).show(ui, contents).inner
}
