//! The sidebar. Each tab has a chat of its own, so a turn stays with the tab where it began.

mod approval;
mod call_card;
mod chat;
mod composer;
mod markdown;
mod messages;
mod model_picker;
mod models;
mod saved;
mod tools;

pub use approval::Approvals;
pub use messages::{Message, Messages};
pub use tools::ToolList;

pub(crate) use model_picker::ModelPicker;

use std::collections::HashMap;

use egui::{CentralPanel, Context, Frame, Panel, ScrollArea, Ui};
use trimtab_chat::{CallReport, Choice};
use trimtab_profile::{ConversationId, ConversationSummary};
use trimtab_protocol::{CallId, TabId};
use trimtab_webmcp::Outcome;
use url::Url;

use self::chat::Chat;
use self::composer::Request;
use self::models::Models;
use self::tools::Runner;
use crate::Services;
use crate::records::Records;
use crate::theme::space;
use crate::widgets::{self, Button, Icon, icon_button, icon_toggle};

#[derive(Clone, Copy, Debug, PartialEq)]
enum View {
    Chat,
    Tools,
}

/// What the sidebar needs the rest of the chrome for.
pub(crate) enum Wish {
    Open(Url),
    Use(Choice),
    Show(TabId),
    ChangeModel,
    SaveCase(serde_json::Value),
    Report(String),
}

pub(crate) struct Sidebar {
    view: View,
    pub tools: ToolList,
    pub models: Models,
    pub approvals: Approvals,
    chats: HashMap<TabId, Chat>,
    runners: HashMap<TabId, Runner>,
    picker: Option<ModelPicker>,
    /// The saved conversations, while they are on show.
    saved: Option<Vec<ConversationSummary>>,
    /// Kept for the next frame, since a text field gives up the focus in that of a click elsewhere.
    wants_focus: bool,
}

impl Sidebar {
    pub fn new(ctx: &Context, services: &Services, model: Option<Choice>) -> Self {
        Self {
            view: View::Chat,
            tools: ToolList::default(),
            models: Models::new(model, services.runtime.clone(), ctx.clone()),
            approvals: Approvals::new(ctx.clone()),
            chats: HashMap::new(),
            runners: HashMap::new(),
            picker: None,
            saved: None,
            wants_focus: false,
        }
    }

    pub fn focus_chat(&mut self, ctx: &Context) {
        (self.view, self.saved) = (View::Chat, None);
        ctx.memory_mut(|memory| memory.request_focus(composer::field()));
    }

    pub fn focus_tools(&mut self, tab: TabId) {
        self.view = View::Tools;
        self.runners.remove(&tab);
        self.tools.wants_focus = true;
    }

    pub fn is_working_in(&self, tab: TabId) -> bool {
        self.chats.get(&tab).is_some_and(Chat::is_running)
    }

    pub fn conversation(&self, tab: TabId) -> Option<ConversationId> {
        self.chats.get(&tab)?.id()
    }

    /// Shows a saved conversation beside `tab`, taking it from any other tab that has it.
    pub fn restore(
        &mut self,
        tab: TabId,
        id: ConversationId,
        records: &Records,
    ) -> Result<(), String> {
        let open = self
            .chats
            .extract_if(|_, chat| chat.id() == Some(id))
            .next();
        let chat = match open {
            Some((_, chat)) => chat,
            None => Chat::restore(&records.profile, id)?,
        };
        self.chats.insert(tab, chat);
        Ok(())
    }

    /// Stops the tab's turn. Its conversation stays saved.
    pub fn forget_tab(&mut self, tab: TabId) {
        self.chats.remove(&tab);
        self.runners.remove(&tab);
    }

    pub fn forget_chats(&mut self) {
        self.chats.clear();
        self.saved = None;
    }

    pub fn outside_call(&mut self, tab: TabId, client: &str, report: CallReport) {
        self.chats
            .entry(tab)
            .or_default()
            .messages
            .push_outside(client, report);
    }

    pub fn catch_up(&mut self, records: &Records) {
        self.chats
            .values_mut()
            .for_each(|chat| chat.catch_up(records));
    }

    pub fn call_ended(&mut self, call: CallId, outcome: &Outcome, records: &Records) {
        self.runners
            .values_mut()
            .for_each(|runner| runner.settle(call, outcome));
        for chat in self.chats.values_mut() {
            if chat.messages.settle(call, outcome) {
                chat.save(records);
            }
        }
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        tab: TabId,
        services: &Services,
        records: &Records,
    ) -> Option<Wish> {
        if std::mem::take(&mut self.wants_focus) {
            self.focus_chat(ui);
        }
        let padded = Frame::new().inner_margin(space::M);
        let panel = |panel: Panel| panel.frame(padded).show_separator_line(false);
        let header = Panel::top("sidebar header").frame(padded.inner_margin(space::S));
        let case = header.show(ui, |ui| self.header(ui, tab, records)).inner;
        let chatting = self.view == View::Chat && self.saved.is_none();
        let height = ui.available_height();
        let mut wish = None;
        let spoken = self
            .chats
            .get(&tab)
            .is_some_and(|chat| !chat.messages.all().is_empty());
        if chatting && (spoken || self.models.chosen().is_some()) {
            let footer = panel(Panel::bottom("composer"));
            wish = footer.show(ui, |ui| self.footer(ui, tab, services)).inner;
        }
        let out_of_sight = |(id, chat): (&TabId, &Chat)| {
            (chat.is_running() && !(chatting && *id == tab)).then_some(*id)
        };
        if let Some(busy) = self.chats.iter().filter_map(out_of_sight).min() {
            let bar = Panel::bottom("elsewhere").frame(padded.inner_margin(space::S));
            wish = bar
                .show(ui, |ui| self.turn_elsewhere(ui, busy))
                .inner
                .or(wish);
        }
        if self.approvals.is_asking() {
            let text_height = (height - 380.0).max(80.0);
            panel(Panel::bottom("approval")).show(ui, |ui| self.approvals.show(ui, text_height));
        }
        let body = |ui: &mut Ui| {
            let view = |ui: &mut Ui| match self.view {
                View::Chat if chatting => self.chat(ui, tab, services),
                View::Chat => {
                    padded
                        .show(ui, |ui| self.show_saved(ui, tab, records))
                        .inner
                }
                View::Tools => {
                    self.show_tools(ui, tab, services);
                    None
                }
            };
            ui.push_id(tab, view).inner
        };
        CentralPanel::no_frame()
            .show(ui, body)
            .inner
            .or(wish)
            .or(case)
    }

    fn header(&mut self, ui: &mut Ui, tab: TabId, records: &Records) -> Option<Wish> {
        widgets::row(ui, |ui| {
            let tools = match self.tools.all().len() {
                0 => "Tools".to_owned(),
                count => format!("Tools ({count})"),
            };
            widgets::segmented(
                ui,
                &mut self.view,
                &[(View::Chat, "Chat"), (View::Tools, &tools)],
            );
            if self.view != View::Chat {
                return None;
            }
            widgets::row_from_right(ui, |ui| {
                ui.spacing_mut().item_spacing.x = 2.0;
                if icon_button(ui, Icon::SquarePen, "New conversation").clicked() {
                    self.chats.remove(&tab);
                    self.wants_focus = true;
                    ui.ctx().request_repaint();
                }
                let listing = self.saved.is_some();
                if icon_toggle(ui, Icon::MessagesSquare, "Saved conversations", listing).clicked() {
                    self.saved =
                        (!listing).then(|| records.profile.conversations().unwrap_or_default());
                }
                let messages = &self
                    .chats
                    .get(&tab)
                    .filter(|chat| chat.id().is_some())?
                    .messages;
                let save = icon_button(ui, Icon::FlaskConical, "Save as an eval case");
                save.clicked().then(|| Wish::SaveCase(messages.as_case()))
            })
        })
    }

    /// Stop is within reach even when the turn's own chat is not on show.
    fn turn_elsewhere(&mut self, ui: &mut Ui, tab: TabId) -> Option<Wish> {
        widgets::row_from_right(ui, |ui| {
            if ui
                .add(Button::danger("Stop it").icon(Icon::Square))
                .clicked()
            {
                self.chats.get(&tab)?.stop();
            }
            let show = ui.add(Button::quiet("The agent is at work. Show").icon(Icon::Sparkles));
            show.clicked().then(|| {
                self.focus_chat(ui);
                Wish::Show(tab)
            })
        })
    }

    fn footer(&mut self, ui: &mut Ui, tab: TabId, services: &Services) -> Option<Wish> {
        self.models.show_progress(ui);
        let Some(model) = self.models.chosen().cloned() else {
            return (ui.add(Button::new("Choose a model to chat")).clicked())
                .then_some(Wish::ChangeModel);
        };
        let chat = self.chats.entry(tab).or_default();
        let message = match composer::show(ui, chat, widgets::prefix(&model.choice.name, 28))? {
            Request::Send(message) => Some(message),
            Request::Continue => None,
            Request::Stop => {
                chat.stop();
                return None;
            }
            Request::ChangeModel => return Some(Wish::ChangeModel),
        };
        chat.start(
            message,
            tab,
            model,
            (services, &self.approvals),
            ui.ctx().clone(),
        );
        None
    }

    fn chat(&mut self, ui: &mut Ui, tab: TabId, services: &Services) -> Option<Wish> {
        let chat = self.chats.entry(tab).or_default();
        if !chat.messages.all().is_empty() {
            return chat.messages.show(ui).map(Wish::Open);
        }
        let Some(model) = self.models.chosen() else {
            let new = || ModelPicker::new(None, services.runtime.clone());
            let picker = self.picker.get_or_insert_with(new);
            let first_run = |ui: &mut Ui| {
                let text = "The agent works in your tabs through the tools that sites offer, and asks before it changes anything.";
                widgets::empty_state(ui, Icon::Sparkles, "Choose a model", text);
                ui.add_space(space::M);
                picker.show(ui).map(Wish::Use)
            };
            return ScrollArea::vertical()
                .content_margin(space::M)
                .show(ui, first_run)
                .inner;
        };
        let text = match self.tools.all() {
            [] => "It can read this page and, with your approval, click and type in it.".into(),
            [tool] => format!("It can read this page and use its tool, {}.", tool.name),
            tools => format!("It can read this page and use its {} tools.", tools.len()),
        };
        ui.add_space(ui.available_height() / 4.0);
        widgets::empty_state(ui, Icon::Sparkles, "Ask the agent", &text);
        if let Some(note) = (self.picker.as_ref()).and_then(|picker| picker.key_note(&model.choice))
        {
            ui.vertical_centered(|ui| ui.label(widgets::caption(note)));
        }
        None
    }

    fn show_saved(&mut self, ui: &mut Ui, tab: TabId, records: &Records) -> Option<Wish> {
        let list = self.saved.as_mut()?;
        match saved::show(ui, list)? {
            saved::Request::Open(id) => {
                self.saved = None;
                let error = self.restore(tab, id, records).err()?;
                Some(Wish::Report(format!(
                    "Could not open the conversation: {error}"
                )))
            }
            saved::Request::Delete(id) => {
                list.retain(|summary| summary.id != id);
                self.chats.retain(|_, chat| chat.id() != Some(id));
                records.write(move |profile| profile.delete_conversation(id));
                None
            }
        }
    }

    fn show_tools(&mut self, ui: &mut Ui, tab: TabId, services: &Services) {
        let Some(runner) = self.runners.get_mut(&tab) else {
            let list = Frame::new()
                .inner_margin(space::S)
                .show(ui, |ui| self.tools.show(ui));
            self.runners
                .extend(list.inner.map(|tool| (tab, Runner::new(tool))));
            return;
        };
        // The page may have registered the same tool again, or been reloaded.
        let same = |tool: &&trimtab_webmcp::Tool| {
            (tool.fingerprint, tool.frame, &tool.origin)
                == (
                    runner.tool.fingerprint,
                    runner.tool.frame,
                    &runner.tool.origin,
                )
        };
        let current = self.tools.all().iter().find(same);
        runner.tool = current.unwrap_or(&runner.tool).clone();
        let detail = |ui: &mut Ui| {
            let back = ui.add(Button::quiet("All tools").icon(Icon::ChevronLeft));
            if std::mem::take(&mut runner.fresh) {
                back.request_focus();
            }
            runner.show(ui, current.is_some(), services);
            back.clicked()
        };
        let area = ScrollArea::vertical()
            .auto_shrink(false)
            .content_margin(space::M);
        if area.show(ui, detail).inner {
            self.focus_tools(tab);
        }
    }
}
