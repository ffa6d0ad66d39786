//! The list of saved conversations.

use egui::Ui;
use trimtab_profile::{ConversationId, ConversationSummary};

use crate::widgets::{self, Icon, Record, RecordEvent};

pub enum Request {
    Open(ConversationId),
    Delete(ConversationId),
}

pub fn show(ui: &mut Ui, saved: &[ConversationSummary]) -> Option<Request> {
    if saved.is_empty() {
        let text = "Conversations are kept in your profile, on this computer.";
        widgets::empty_state(ui, Icon::MessagesSquare, "Nothing saved yet", text);
    }
    let record = |summary: &ConversationSummary| Record {
        title: summary.title.clone(),
        detail: widgets::when(summary.updated),
    };
    Some(match widgets::records(ui, saved, Some("Delete"), record)? {
        RecordEvent::Open(index) => Request::Open(saved[index].id),
        RecordEvent::Remove(index) => Request::Delete(saved[index].id),
    })
}
