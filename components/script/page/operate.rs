//! Finding where real input should go, and the choices that need no pointer.

use app_units::Au;
use embedder_traits::UntrustedNodeAddress;
use euclid::Rect;
use js::context::JSContext;
use layout_api::HitTestFlags;
use style_traits::CSSPixel;
use trimtab_protocol::FrameId;
use trimtab_protocol::form::Setting;
use trimtab_protocol::page::{Answer, PICKED, Point};
use webrender_api::units::LayoutPoint;

use super::{Answered, controls};
use crate::dom::bindings::codegen::Bindings::DocumentBinding::DocumentMethods;
use crate::dom::bindings::codegen::Bindings::ElementBinding::ScrollLogicalPosition;
use crate::dom::bindings::codegen::Bindings::HTMLElementBinding::HTMLElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLInputElementBinding::HTMLInputElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLOptionElementBinding::HTMLOptionElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLOrSVGElementBinding::FocusOptions;
use crate::dom::bindings::codegen::Bindings::HTMLTextAreaElementBinding::HTMLTextAreaElementMethods;
use crate::dom::bindings::codegen::Bindings::SelectionBinding::SelectionMethods;
use crate::dom::bindings::codegen::Bindings::WindowBinding::ScrollBehavior;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::node::{NodeTraits, from_untrusted_node_address};
use crate::dom::types::{
    Document, Element, HTMLElement, HTMLInputElement, HTMLSelectElement, HTMLTextAreaElement, Node,
};
use crate::dom::webmcp::{forms, link};
use crate::dom::window::scrolling_box::{ScrollAxisState, ScrollRequirement};

/// Where in a box to try a click, as fractions of its width and height.
const SPOTS: [(f32, f32); 5] = [(0.5, 0.5), (0.15, 0.5), (0.85, 0.5), (0.1, 0.1), (0.9, 0.9)];

fn reveal(
    cx: &mut JSContext,
    element: &Element,
    part: Option<Rect<Au, CSSPixel>>,
) -> Result<(), String> {
    if !element.has_css_layout_box() {
        return Err("the element is not shown".into());
    }
    let axis = || ScrollAxisState {
        position: ScrollLogicalPosition::Center,
        requirement: ScrollRequirement::IfNotVisible,
    };
    element.scroll_into_view_with_options(cx, ScrollBehavior::Instant, axis(), axis(), None, part);
    Ok(())
}

fn within(rect: &Rect<Au, CSSPixel>, (x, y): (f32, f32)) -> Point {
    Point {
        x: rect.origin.x.to_f32_px() + rect.size.width.to_f32_px() * x,
        y: rect.origin.y.to_f32_px() + rect.size.height.to_f32_px() * y,
    }
}

/// Whether a click at `point` lands on `element`, and on no other control inside it.
#[expect(unsafe_code)]
fn reaches(cx: &JSContext, element: &Element, point: Point) -> bool {
    let window = element.owner_window();
    let viewport = window.viewport_details().size;
    let hits =
        window.elements_from_point_query(HitTestFlags::empty(), LayoutPoint::new(point.x, point.y));
    let is_inside =
        (0.0..viewport.width).contains(&point.x) && (0.0..viewport.height).contains(&point.y);
    let Some(hit) = hits.items.first().filter(|_| is_inside) else {
        return false;
    };
    // SAFETY: layout has just given the address, and nothing has run since.
    let hit = unsafe { from_untrusted_node_address(UntrustedNodeAddress(hit.node.0 as *const _)) };
    let nearest = hit
        .inclusive_ancestors_in_flat_tree_unrooted(cx.no_gc())
        .find_map(|node| {
            let it = node.downcast::<Element>()?;
            let stops = it == element
                || !node.is_in_ua_widget()
                    && (controls::role(it).is_some()
                        || matches!(&**it.local_name(), "iframe" | "label"));
            stops.then(|| DomRoot::from_ref(it))
        });
    nearest.is_some_and(|it| *it == *element || *controls::activated(cx, &it) == *element)
}

pub(super) fn locate(cx: &mut JSContext, element: &Element) -> Answered {
    reveal(cx, element, None)?;
    let boxes = element.upcast::<Node>().border_boxes();
    (boxes
        .iter()
        .flat_map(|rect| SPOTS.map(|spot| within(rect, spot))))
    .find(|&point| reaches(cx, element, point))
    .map(Answer::Point)
    .ok_or_else(|| "something else covers the element".into())
}

pub(super) fn locate_in_frame(
    cx: &mut JSContext,
    document: &Document,
    frame: FrameId,
    inner: Point,
) -> Answered {
    let iframe = link::servo_id(frame.0).and_then(|id| document.iframes().element(id));
    let iframe = DomRoot::upcast::<Element>(iframe.ok_or("the frame is no longer on the page")?);
    let spot = euclid::rect(
        Au::from_f32_px(inner.x),
        Au::from_f32_px(inner.y),
        Au::from_px(8),
        Au::from_px(8),
    );
    reveal(cx, &iframe, Some(spot))?;
    let content = iframe
        .upcast::<Node>()
        .content_box()
        .ok_or("the frame is not shown")?;
    let corner = within(&content, (0.0, 0.0));
    let point = Point {
        x: corner.x + inner.x,
        y: corner.y + inner.y,
    };
    match reaches(cx, &iframe, point) {
        true => Ok(Answer::Point(point)),
        false => Err("something else covers the element's frame".into()),
    }
}

pub(super) fn bounds(cx: &mut JSContext, element: &Element) -> Answered {
    reveal(cx, element, None)?;
    let rect = element
        .upcast::<Node>()
        .border_box()
        .ok_or("the element is not shown")?;
    Ok(Answer::Bounds(
        within(&rect, (0.0, 0.0)),
        within(&rect, (1.0, 1.0)),
    ))
}

pub(super) fn focused(document: &Document) -> Result<DomRoot<Element>, String> {
    let focus = document.focus_handler();
    let element = focus.focused_area().element().map(DomRoot::from_ref);
    element
        .filter(|it| {
            &**it.local_name() != "iframe"
                && (focus.has_focus() || document.window().is_top_level())
        })
        .ok_or_else(|| "no element has the focus".into())
}

pub(super) fn focus(cx: &mut JSContext, element: &Element) -> Answered {
    reveal(cx, element, None)?;
    let document = element.owner_document();
    if let Some(element) = element.downcast::<HTMLElement>() {
        element.Focus(cx, &FocusOptions::default());
    }
    if document.focus_handler().focused_area().element() != Some(element) {
        return Err("the element does not take the focus".into());
    }
    if let Some(input) = element.downcast::<HTMLInputElement>() {
        input.Select(cx);
    } else if let Some(area) = element.downcast::<HTMLTextAreaElement>() {
        area.Select(cx);
    } else if element.upcast::<Node>().is_editing_host()
        && let Some(selection) = document.GetSelection(cx)
    {
        let _ = selection.SelectAllChildren(cx, element.upcast());
    }
    Ok(Answer::Done)
}

pub(super) fn choose(cx: &mut JSContext, element: &Element, choices: &[String]) -> Answered {
    if element.disabled_state() {
        return Err("the element is disabled".into());
    }
    let picker = (element.downcast::<HTMLInputElement>())
        .filter(|input| PICKED.contains(&input.Type().to_string().as_str()) && !input.ReadOnly());
    let setting = match (element.downcast::<HTMLSelectElement>(), picker, choices) {
        (Some(select), ..) => {
            let values = choices
                .iter()
                .map(|choice| option_value(cx, select, choice));
            Setting::Selected(values.collect::<Result<_, _>>()?)
        }
        (_, Some(_), [choice]) => Setting::Text(choice.clone()),
        _ => {
            return Err(
                "the element is neither a list of options nor a picker of one value".into(),
            );
        }
    };
    match (forms::write(cx, element, &setting, true), &setting) {
        (None, _) => Err("the list takes only one option".into()),
        (Some(Setting::Text(kept)), Setting::Text(given))
            if kept.is_empty() && !given.is_empty() =>
        {
            Err(format!(
                "the picker does not take {given:?}, and is now empty"
            ))
        }
        _ => Ok(Answer::Done),
    }
}

/// The value of the enabled option that has `choice` for its label or, failing that, its value.
fn option_value(
    cx: &JSContext,
    select: &HTMLSelectElement,
    choice: &str,
) -> Result<String, String> {
    let enabled = || {
        (select.list_of_options(cx.no_gc())).filter(|it| !it.upcast::<Element>().disabled_state())
    };
    let wanted = choice.trim().to_lowercase();
    (enabled().find(|option| option.Label().to_string().trim().to_lowercase() == wanted))
        .or_else(|| enabled().find(|option| &*option.Value().str() == choice))
        .map(|option| option.Value().to_string())
        .ok_or_else(|| format!("the list has no enabled option {choice:?}"))
}
