use dom_struct::dom_struct;
use js::context::JSContext;
use js::conversions::ToJSValConvertible;
use js::jsapi::Heap;
use js::jsval::{JSVal, NullValue};
use js::rust::MutableHandleValue;
use script_bindings::reflector::{Reflector, reflect_dom_object_with_cx};
use trimtab_protocol::{FrameId, ListedTool, Origin, Target};

use super::{link, values};
use crate::dom::bindings::codegen::Bindings::ToolBinding::ToolMethods;
use crate::dom::bindings::root::{Dom, DomRoot};
use crate::dom::bindings::str::{DOMString, USVString};
use crate::dom::types::Window;
use crate::dom::windowproxy::{CreatorBrowsingContextInfo, WindowProxy};
use crate::event_loop::script_thread::ScriptThread;

/// <https://webmachinelearning.github.io/webmcp/#tool>
#[dom_struct]
pub(crate) struct Tool {
    reflector_: Reflector,
    #[no_trace]
    #[ignore_malloc_size_of = "Defined in the protocol"]
    listed: ListedTool,
    frame: Dom<WindowProxy>,
    #[ignore_malloc_size_of = "mozjs"]
    input_schema: Heap<JSVal>,
    #[ignore_malloc_size_of = "mozjs"]
    output_schema: Heap<JSVal>,
    #[ignore_malloc_size_of = "mozjs"]
    annotations: Heap<JSVal>,
}

impl Tool {
    pub(super) fn new(
        cx: &mut JSContext,
        window: &Window,
        mut listed: ListedTool,
    ) -> Option<DomRoot<Self>> {
        let frame = window_proxy(cx, window, &listed.frames)?;
        let definition = &mut listed.definition;
        let texts = [
            definition.input_schema.take(),
            definition.output_schema.take(),
            (definition.annotations).and_then(|hints| serde_json::to_string(&hints).ok()),
        ];
        let tool = Self {
            reflector_: Reflector::new(),
            listed,
            frame: Dom::from_ref(&*frame),
            input_schema: Heap::default(),
            output_schema: Heap::default(),
            annotations: Heap::default(),
        };
        let tool = reflect_dom_object_with_cx(Box::new(tool), window, cx);
        let members = [&tool.input_schema, &tool.output_schema, &tool.annotations];
        for (member, text) in members.into_iter().zip(texts) {
            rooted!(&in(cx) let mut value = NullValue());
            if let Some(text) = text {
                values::parse(cx, &text, value.handle_mut());
            }
            member.set(value.get());
        }
        tool.pass_for_dictionary(cx);
        Some(tool)
    }

    /// Non-standard: Chromium lists dictionaries, which pages copy with `{...tool}`. That takes only
    /// an object's own properties. `window` is its name for `source`.
    fn pass_for_dictionary(&self, cx: &mut JSContext) {
        let members: [(_, &dyn ToJSValConvertible); _] = [
            (c"annotations", &self.annotations),
            (c"description", &self.Description()),
            (c"inputSchema", &self.input_schema),
            (c"name", &self.Name()),
            (c"origin", &self.Origin()),
            (c"outputSchema", &self.output_schema),
            (c"title", &self.Title()),
            (c"window", &self.frame()),
        ];
        for (name, member) in members {
            values::define(cx, self.reflector_.get_jsobject(), name, member);
        }
    }

    /// The registration, unless its origin is opaque.
    pub(super) fn target(&self) -> Option<Target> {
        matches!(self.listed.origin, Origin::Tuple(_)).then_some(Target::Registration(
            self.listed.document,
            self.listed.registration,
        ))
    }

    pub(super) fn frame(&self) -> DomRoot<WindowProxy> {
        self.frame.as_rooted()
    }
}

/// The last frame's window, with stand-ins for those on the way that are in another script thread.
fn window_proxy(
    cx: &mut JSContext,
    window: &Window,
    frames: &[FrameId],
) -> Option<DomRoot<WindowProxy>> {
    let proxies = ScriptThread::window_proxies();
    let mut parent: Option<DomRoot<WindowProxy>> = None;
    for frame in frames {
        let id = link::servo_id(frame.0)?;
        let proxy = proxies.find_window_proxy(id).unwrap_or_else(|| {
            let creator = CreatorBrowsingContextInfo::from(parent.as_deref(), None);
            let (global, tab) = (window.as_global_scope(), window.webview_id());
            let proxy = WindowProxy::new_dissimilar_origin(
                cx,
                global,
                id,
                tab,
                parent.as_deref(),
                None,
                creator,
            );
            proxies.insert(id, &proxy);
            proxy
        });
        parent = Some(proxy);
    }
    parent
}

impl ToolMethods<crate::DomTypeHolder> for Tool {
    fn Name(&self) -> DOMString {
        self.listed.definition.name.as_str().into()
    }

    fn Title(&self) -> DOMString {
        self.listed.definition.title.as_str().into()
    }

    fn Description(&self) -> DOMString {
        self.listed.definition.description.as_str().into()
    }

    fn InputSchema(&self, mut value: MutableHandleValue) {
        value.set(self.input_schema.get());
    }

    fn OutputSchema(&self, mut value: MutableHandleValue) {
        value.set(self.output_schema.get());
    }

    fn Annotations(&self, mut value: MutableHandleValue) {
        value.set(self.annotations.get());
    }

    fn Origin(&self) -> USVString {
        USVString(match &self.listed.origin {
            Origin::Tuple(origin) => origin.clone(),
            Origin::Opaque(_) => "null".into(),
        })
    }

    /// <https://webmachinelearning.github.io/webmcp/#dom-tool-source>
    fn GetSource(&self) -> Option<DomRoot<WindowProxy>> {
        let owner = link::servo_id(self.listed.document.0)?;
        let is_active = match ScriptThread::find_document(owner) {
            Some(document) => document.webmcp().is_active(&document),
            None => self
                .frame
                .currently_active()
                .is_none_or(|shown| shown == owner),
        };
        (is_active && !self.frame.is_browsing_context_discarded()).then(|| self.frame())
    }
}
