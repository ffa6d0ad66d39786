//! Where a page can scroll, for the window to draw scroll bars on. Servo draws none.

use paint_api::display_list::{ScrollTree, ScrollType, SpatialTreeNodeInfo};
use servo_base::id::{PipelineId, WebViewId};
use webrender_api::ExternalScrollId;
use webrender_api::units::{DevicePoint, DeviceRect, DeviceVector2D, LayoutVector2D};

use crate::Paint;
use crate::painter::Painter;

/// Names a viewport or a box that scrolls: its number, and its document's.
pub type ScrollerId = (u64, u32, u32);

/// All in device pixels, from the corner of the tab's viewport.
pub struct Scroller {
    pub id: ScrollerId,
    pub rect: DeviceRect,
    /// The part of `rect` that the boxes around it leave in sight.
    pub visible: DeviceRect,
    /// How far a person can scroll it.
    pub range: DeviceVector2D,
    pub offset: DeviceVector2D,
}

impl Paint {
    /// The tab's viewport and, in the document under `pointer`, every box around that point.
    pub fn scrollers(&self, tab: WebViewId, pointer: Option<DevicePoint>) -> Vec<Scroller> {
        let painter = self.painter(tab.into());
        let Some(view) = painter.webview_renderer(tab) else {
            return Vec::new();
        };
        let scale = view.device_pixels_per_page_pixel();
        let viewport = (view.root_pipeline_id)
            .map(|root| (ExternalScrollId(0, root.into()), DeviceVector2D::zero()));
        let pointed = pointer.and_then(|pointer| painter.innermost_at(pointer, scale.get()));
        let mut found: Vec<Scroller> = Vec::new();
        for (id, corner) in viewport.into_iter().chain(pointed) {
            let Some(document) = view.pipelines.get(&id.1.into()) else {
                continue;
            };
            for scroller in nest(&document.scroll_tree, id, corner, scale.get()) {
                let scrolls = scroller.range.x >= 1.0 || scroller.range.y >= 1.0;
                if scrolls && found.iter().all(|known| known.id != scroller.id) {
                    found.push(scroller);
                }
            }
        }
        found
    }

    /// Where a frame's viewport starts, if `pointer` is in it. Nothing else here knows where frames are.
    pub fn frame_corner(
        &self,
        tab: WebViewId,
        frame: PipelineId,
        pointer: DevicePoint,
    ) -> Option<DeviceVector2D> {
        let painter = self.painter(tab.into());
        let scale = painter
            .webview_renderer(tab)?
            .device_pixels_per_page_pixel();
        let (scroller, corner) = painter.innermost_at(pointer, scale.get())?;
        (PipelineId::from(scroller.1) == frame).then_some(corner)
    }

    /// Scrolls to `offset`, in device pixels, and tells the page.
    pub fn scroll_to(&self, tab: WebViewId, id: ScrollerId, offset: DeviceVector2D) {
        let id = ExternalScrollId(id.0, webrender_api::PipelineId(id.1, id.2));
        let mut painter = self.painter_mut(tab.into());
        let Some(view) = painter.webview_renderer(tab) else {
            return;
        };
        let offset: LayoutVector2D = (offset / view.device_pixels_per_page_pixel()).cast_unit();
        painter.scroll_node_by_delta(tab, id.1, offset, id);
        if let Some(view) = painter.webview_renderer(tab) {
            view.send_scroll_positions_to_layout_for_pipeline(PipelineId::from(id.1), id);
        }
    }
}

impl Painter {
    /// The scroller at `point`, and where its document's viewport starts.
    fn innermost_at(
        &self,
        point: DevicePoint,
        scale: f32,
    ) -> Option<(ExternalScrollId, DeviceVector2D)> {
        let (api, document) = (&self.webrender_api, self.webrender_document);
        let hits = Self::hit_test_at_point_with_api_and_document(api, document, point);
        let hit = hits.into_iter().next()?;
        let within: DevicePoint = (hit.point_in_viewport * scale).cast_unit();
        Some((hit.external_scroll_id, point - within))
    }
}

/// `innermost` and the scrollers around it, outermost first, in a document that starts at `corner`.
fn nest(
    tree: &ScrollTree,
    innermost: ExternalScrollId,
    corner: DeviceVector2D,
    scale: f32,
) -> Vec<Scroller> {
    let first = (tree.nodes.iter()).find(|node| node.external_id() == Some(innermost));
    let outwards = std::iter::successors(first, |node| tree.nodes.get(node.parent?.index));
    let nodes: Vec<_> = outwards.take(tree.nodes.len()).collect();
    let mut around: Option<DeviceRect> = None;
    let scrollers = nodes.into_iter().rev().filter_map(|node| {
        let SpatialTreeNodeInfo::Scroll(info) = &node.info else {
            return None;
        };
        let transform = tree.cumulative_node_to_root_transform(node.parent?);
        let place =
            |point| Some((transform.transform_point2d(point)? * scale).cast_unit() + corner);
        let rect = DeviceRect::new(place(info.clip_rect.min)?, place(info.clip_rect.max)?);
        let visible = around.map_or(rect, |around| around.intersection_unchecked(&rect));
        around = Some(visible);
        let overflow = info.content_rect.size() - info.clip_rect.size();
        let range =
            |allowed: ScrollType, overflow: f32| match allowed.contains(ScrollType::InputEvents) {
                true => overflow.max(0.0) * scale,
                false => 0.0,
            };
        let ExternalScrollId(number, document) = info.external_id;
        Some(Scroller {
            id: (number, document.0, document.1),
            rect,
            visible,
            range: DeviceVector2D::new(
                range(info.scroll_sensitivity.x, overflow.width),
                range(info.scroll_sensitivity.y, overflow.height),
            ),
            offset: (info.offset * scale).cast_unit(),
        })
    });
    scrollers.collect()
}
