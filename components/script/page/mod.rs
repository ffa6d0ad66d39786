//! Non-standard: answers to the browser's questions about a page, for agents that read and operate
//! it. They are native, so the page's scripts can neither see nor bend them.

mod controls;
mod operate;
mod outline;

use html5ever::{LocalName, local_name};
use js::context::JSContext;
use js::jsval::{ObjectValue, UndefinedValue};
use script_bindings::conversions::root_from_handlevalue;
use script_bindings::reflector::DomObject;
use trimtab_protocol::page::{Answer, Diagnosis, Query};
use trimtab_protocol::{RequestId, ToBrowser};

pub(super) use self::controls::References;
use super::modelcontext::ModelContext;
use super::{attribute, forms, link, quiet, values};
use crate::dom::bindings::codegen::Bindings::NodeBinding::NodeMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::root::DomRoot;
use crate::dom::iterators::ShadowIncluding;
use crate::dom::types::{Document, Element, Node};

/// An answer, or why there is none.
type Answered = Result<Answer, String>;

pub(super) fn ask(cx: &mut JSContext, document: &Document, request: RequestId, query: Query) {
    let element = |reference| document.webmcp().references.element(document, reference);
    let answer = match query {
        Query::Quiet => return quiet::wait(document, request),
        Query::Outline => Ok(Answer::Outline(outline::outline(cx, document))),
        Query::JsonLd => Ok(Answer::JsonLd(json_ld(document))),
        Query::Diagnose => Ok(Answer::Diagnosis(diagnose(cx, document))),
        Query::Describe(reference) => element(reference).map(|it| controls::answer(cx, &it)),
        Query::Focused => operate::focused(document).map(|it| controls::answer(cx, &it)),
        Query::Locate(reference) => element(reference).and_then(|it| operate::locate(cx, &it)),
        Query::LocateInFrame(frame, point) => operate::locate_in_frame(cx, document, frame, point),
        Query::Focus(reference) => element(reference).and_then(|it| operate::focus(cx, &it)),
        Query::Choose(reference, choices) => {
            element(reference).and_then(|it| operate::choose(cx, &it, &choices))
        }
        Query::MayUnload => (document.check_if_unloading_is_cancelled(cx, false))
            .then_some(Answer::Done)
            .ok_or_else(|| "the page asked to stay open".into()),
        Query::LocateForm(name) => (forms::find(document, &name))
            .ok_or_else(|| "no form has that tool name".into())
            .and_then(|form| operate::bounds(cx, form.upcast())),
    };
    let answer = answer.unwrap_or_else(Answer::Unavailable);
    link::wait_for_engine(document);
    link::send(document, ToBrowser::Answer { request, answer });
}

fn elements(document: &Document, name: LocalName) -> impl Iterator<Item = DomRoot<Element>> {
    (document
        .upcast::<Node>()
        .traverse_preorder(ShadowIncluding::Yes))
    .filter_map(DomRoot::downcast::<Element>)
    .filter(move |element| *element.local_name() == name)
}

fn json_ld(document: &Document) -> Vec<String> {
    let is_json_ld = |kind: String| kind.trim().eq_ignore_ascii_case("application/ld+json");
    elements(document, local_name!("script"))
        .filter(|script| attribute(script, "type").is_some_and(is_json_ld))
        .filter_map(|script| script.upcast::<Node>().GetTextContent().map(String::from))
        .collect()
}

fn diagnose(cx: &mut JSContext, document: &Document) -> Diagnosis {
    rooted!(&in(cx) let mut owner = ObjectValue(document.reflector().get_jsobject().get()));
    rooted!(&in(cx) let mut context = UndefinedValue());
    values::property(cx, owner.handle(), c"modelContext", context.handle_mut());
    let shadowed = !context.is_undefined()
        && root_from_handlevalue::<ModelContext>(cx, context.handle()).is_err();

    owner.set(ObjectValue(
        document.window().reflector().get_jsobject().get(),
    ));
    rooted!(&in(cx) let mut navigator = UndefinedValue());
    values::property(cx, owner.handle(), c"navigator", navigator.handle_mut());
    context.set(UndefinedValue());
    values::property(
        cx,
        navigator.handle(),
        c"modelContext",
        context.handle_mut(),
    );

    let has = |form: &Element, name| attribute(form, name).is_some();
    let plain_forms = elements(document, local_name!("form"))
        .filter(|form| !has(form, "toolname") && !has(form, "tooldescription"))
        .map(|form| {
            (attribute(&form, "id").map(|id| format!("#{id}")))
                .or_else(|| attribute(&form, "name"))
                .or_else(|| attribute(&form, "action"))
                .unwrap_or_default()
        });
    Diagnosis {
        shadowed,
        navigator_polyfill: !context.is_undefined(),
        plain_forms: plain_forms.collect(),
    }
}
