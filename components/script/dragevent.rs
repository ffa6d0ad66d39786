//! Not WebMCP. The engine fires no drag events, but libraries extend the interface as they load.

use dom_struct::dom_struct;
use euclid::Point2D;
use js::context::JSContext;
use js::rust::HandleObject;
use script_bindings::reflector::reflect_dom_object_with_proto;
use script_traits::MouseButtons;

use crate::dom::bindings::codegen::Bindings::DragEventBinding::{DragEventInit, DragEventMethods};
use crate::dom::bindings::codegen::Bindings::MouseEventBinding::MouseEventMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::{DomRoot, MutNullableDom};
use crate::dom::bindings::str::DOMString;
use crate::dom::datatransfer::DataTransfer;
use crate::dom::event::Event;
use crate::dom::mouseevent::MouseEvent;
use crate::dom::window::Window;

/// <https://html.spec.whatwg.org/multipage/#the-dragevent-interface>
#[dom_struct]
pub(crate) struct DragEvent {
    mouse_event: MouseEvent,
    data_transfer: MutNullableDom<DataTransfer>,
}

impl DragEventMethods<crate::DomTypeHolder> for DragEvent {
    fn Constructor(
        cx: &mut JSContext,
        window: &Window,
        proto: Option<HandleObject>,
        event_type: DOMString,
        init: &DragEventInit,
    ) -> DomRoot<DragEvent> {
        let event = Box::new(DragEvent {
            mouse_event: MouseEvent::new_inherited(),
            data_transfer: MutNullableDom::new(init.dataTransfer.as_deref()),
        });
        let event = reflect_dom_object_with_proto(cx, event, window, proto);
        let (mouse, ui) = (&init.parent, &init.parent.parent.parent);
        let scroll = window.scroll_offset();
        event.mouse_event.initialize_mouse_event(
            event_type.into(),
            ui.parent.bubbles.into(),
            ui.parent.cancelable.into(),
            ui.view.as_deref(),
            ui.detail,
            Point2D::new(mouse.screenX, mouse.screenY),
            Point2D::new(mouse.clientX, mouse.clientY),
            Point2D::new(
                scroll.x as i32 + mouse.clientX,
                scroll.y as i32 + mouse.clientY,
            ),
            mouse.parent.modifiers(),
            mouse.button.into(),
            MouseButtons::from_bits_retain(mouse.buttons),
            mouse.relatedTarget.as_deref(),
            None,
        );
        event.upcast::<Event>().set_composed(ui.parent.composed);
        event
    }

    fn GetDataTransfer(&self) -> Option<DomRoot<DataTransfer>> {
        self.data_transfer.get()
    }

    fn IsTrusted(&self) -> bool {
        self.mouse_event.IsTrusted()
    }
}
