//! The events that fire at a `ModelContext`.

use js::context::JSContext;
use stylo_atoms::Atom;

use super::modelcontext::ModelContext;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::types::{Document, Event, EventTarget, ToolActivatedEvent, ToolCancelEvent};

/// Defines an event interface whose one attribute is `toolName`.
macro_rules! tool_event {
    ($interface:ident, $binding:ident, $methods:ident, $init:ident) => {
        use dom_struct::dom_struct;
        use js::context::JSContext;
        use js::rust::HandleObject;
        use script_bindings::reflector::reflect_dom_object_with_proto;
        use stylo_atoms::Atom;

        use crate::dom::bindings::codegen::Bindings::EventBinding::EventMethods;
        use crate::dom::bindings::codegen::Bindings::$binding::{$init, $methods};
        use crate::dom::bindings::root::DomRoot;
        use crate::dom::bindings::str::DOMString;
        use crate::dom::types::{Event, Window};

        #[dom_struct]
        pub(crate) struct $interface {
            event: Event,
            tool_name: DOMString,
        }

        impl $interface {
            /// An event that is yet to be initialised.
            pub(super) fn new(
                cx: &mut JSContext,
                window: &Window,
                proto: Option<HandleObject>,
                tool_name: DOMString,
            ) -> DomRoot<Self> {
                let event = Event::new_inherited();
                reflect_dom_object_with_proto(
                    cx,
                    Box::new(Self { event, tool_name }),
                    window,
                    proto,
                )
            }
        }

        impl $methods<crate::DomTypeHolder> for $interface {
            fn Constructor(
                cx: &mut JSContext,
                window: &Window,
                proto: Option<HandleObject>,
                name: DOMString,
                init: &$init,
            ) -> DomRoot<Self> {
                let this = Self::new(cx, window, proto, init.toolName.clone());
                (this.event).init_event(
                    Atom::from(name),
                    init.parent.bubbles,
                    init.parent.cancelable,
                );
                this.event.set_composed(init.parent.composed);
                this
            }

            fn ToolName(&self) -> DOMString {
                self.tool_name.clone()
            }

            fn IsTrusted(&self) -> bool {
                self.event.IsTrusted()
            }
        }
    };
}
pub(super) use tool_event;

/// The document's context, if anything listens to it for `name`.
fn listening(document: &Document, name: &Atom) -> Option<DomRoot<ModelContext>> {
    let context =
        (document.webmcp().context.get()).filter(|_| document.webmcp().is_active(document));
    context.filter(|context| context.upcast::<EventTarget>().has_listeners_for(name))
}

pub(super) fn fire_change(cx: &mut JSContext, document: &Document) {
    let name = Atom::from("toolchange");
    if let Some(context) = listening(document, &name) {
        context.upcast::<EventTarget>().fire_event(cx, name);
    }
}

pub(crate) fn fire_activated(cx: &mut JSContext, document: &Document, tool: &str) {
    fire(cx, document, "toolactivated", |cx| {
        DomRoot::upcast(ToolActivatedEvent::new(
            cx,
            document.window(),
            None,
            tool.into(),
        ))
    });
}

pub(crate) fn fire_cancel(cx: &mut JSContext, document: &Document, tool: &str) {
    fire(cx, document, "toolcancel", |cx| {
        DomRoot::upcast(ToolCancelEvent::new(
            cx,
            document.window(),
            None,
            tool.into(),
        ))
    });
}

fn fire(
    cx: &mut JSContext,
    document: &Document,
    name: &str,
    make: impl FnOnce(&mut JSContext) -> DomRoot<Event>,
) {
    let name = Atom::from(name);
    if let Some(context) = listening(document, &name) {
        let event = make(cx);
        event.init_event(name, false, false);
        event.fire(cx, context.upcast());
    }
}
