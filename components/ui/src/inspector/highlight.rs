//! Shows where a tool's form is on the page.

use egui::{Painter, Rect, StrokeKind, pos2, vec2};
use tokio::sync::oneshot;
use trimtab_agent::browser::Browser;
use trimtab_protocol::page::{Answer, Point, Query};
use trimtab_webmcp::{Kind, Tool};

use super::Core;
use crate::background::finished;
use crate::theme::{RADIUS, palette};

/// How long the outline stays. It does not follow the page, so it must not outlast a scroll by much.
const SECONDS: f64 = 2.0;

#[derive(Default)]
pub(super) struct Highlight {
    search: Option<oneshot::Receiver<Option<Rect>>>,
    /// In CSS pixels of the top document's viewport, and until when.
    shown: Option<(Rect, f64)>,
    /// The latest tool to be looked for, unless its form was found.
    sought: Option<Tool>,
}

impl Highlight {
    pub fn find(&mut self, core: &Core, tool: &Tool) {
        self.shown = None;
        self.sought = (tool.kind == Kind::Form).then(|| tool.clone());
        let locate = |tool| core.spawn(locate(core.browser.clone(), tool));
        self.search = self.sought.clone().map(locate);
    }

    /// Whether the tool's form was looked for in vain.
    pub fn missed(&self, tool: &Tool) -> bool {
        self.search.is_none() && self.sought.as_ref() == Some(tool)
    }

    pub fn paint(&mut self, painter: &Painter, page: Rect, zoom: f32) {
        let ctx = painter.ctx();
        let now = ctx.input(|input| input.time);
        if let Some(found) = finished(&mut self.search) {
            self.shown = found.map(|bounds| (bounds, now + SECONDS));
            self.sought.take_if(|_| found.is_some());
            ctx.request_repaint();
        }
        self.shown.take_if(|(_, until)| now >= *until);
        if let Some((bounds, until)) = self.shown {
            let color = palette(ctx).accent;
            let outline = (bounds * zoom).translate(page.min.to_vec2()).expand(4.0);
            let painter = painter.with_clip_rect(page);
            painter.rect(
                outline,
                RADIUS,
                color.gamma_multiply(0.15),
                (2.0, color),
                StrokeKind::Outside,
            );
            ctx.request_repaint_after_secs((until - now) as f32);
        }
    }
}

/// Scrolls the form into view. A frame's parents place a point of it that can be seen.
async fn locate(browser: Browser, tool: Tool) -> Option<Rect> {
    let Answer::Bounds(min, max) = browser
        .ask(tool.document, Query::LocateForm(tool.name.clone()))
        .await
        .ok()?
    else {
        return None;
    };
    let mut bounds = Rect::from_min_max(pos2(min.x, min.y), pos2(max.x, max.y));
    let mut anchor = Point {
        x: min.x.max(0.0) + 1.0,
        y: min.y.max(0.0) + 1.0,
    };
    let mut document = browser.document(tool.document)?;
    while let Some(parent) = document.parent {
        let Answer::Point(outer) = browser
            .ask(parent, Query::LocateInFrame(document.frame, anchor))
            .await
            .ok()?
        else {
            return None;
        };
        bounds = bounds.translate(vec2(outer.x - anchor.x, outer.y - anchor.y));
        (anchor, document) = (outer, browser.document(parent)?);
    }
    Some(bounds)
}
