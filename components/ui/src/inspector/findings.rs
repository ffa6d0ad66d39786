//! The Findings view: what `trimtab check` would say of the page as it is now.

use egui::{ScrollArea, Ui};

use super::Jump;
use super::facts::{Listing, Review};
use super::parts::{self, Filter};
use crate::theme::space;
use crate::widgets::{self, Icon, VirtualList};

#[derive(Default)]
pub(super) struct Findings {
    /// Places in the review's findings.
    shown: Vec<usize>,
    list: VirtualList,
}

impl Findings {
    pub fn list(&mut self, review: &Review, filter: &Filter) {
        let passes = |index: &usize| {
            let finding = &review.findings[*index];
            let tool = finding.tool.as_deref().unwrap_or_default();
            filter.passes(&[
                tool,
                finding.rule.name(),
                finding.severity.as_str(),
                &finding.message,
            ])
        };
        self.shown = (0..review.findings.len()).filter(passes).collect();
        self.list.clear();
    }

    pub fn show(&mut self, ui: &mut Ui, listing: &Listing, review: &Review) -> Option<Jump> {
        if review.findings.is_empty() {
            let text = "No rule found anything. trimtab check also tries the page with WebMCP off.";
            widgets::empty_state(ui, Icon::CircleCheck, "No findings", text);
            return None;
        }
        let mut jump = None;
        let area = ScrollArea::vertical().content_margin(space::M);
        self.list.show(ui, area, self.shown.len(), 46.0, |ui, row| {
            let finding = &review.findings[self.shown[row]];
            let name = finding.tool.as_deref().unwrap_or_default();
            let tool = listing
                .named(name)
                .find(|(_, tool)| Some(tool.document) == finding.document);
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Min), |ui| {
                if let Some((tool, _)) = tool
                    && widgets::icon_button(ui, Icon::ArrowRight, &format!("Go to {name}"))
                        .clicked()
                {
                    jump = Some(Jump {
                        tool,
                        run_with: None,
                    });
                }
                ui.vertical(|ui| parts::finding(ui, finding, true));
            });
        });
        jump
    }
}
