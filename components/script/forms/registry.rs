//! Which forms are tools, and keeping the browser's copy of each current.

use std::cell::{Cell, LazyCell};

use js::context::JSContext;
use script_bindings::cell::DomRefCell;
use trimtab_protocol::form::Snapshot;
use trimtab_protocol::{Notice, RegistrationId, ToBrowser};

use super::labels::Labels;
use super::{attribute, call, snapshot};
use crate::dom::bindings::codegen::Bindings::DocumentBinding::{
    DocumentMethods, DocumentReadyState,
};
use crate::dom::bindings::codegen::Bindings::NodeBinding::NodeMethods;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::refcounted::Trusted;
use crate::dom::bindings::root::{Dom, DomRoot};
use crate::dom::iterators::ShadowIncluding;
use crate::dom::mutationobserver::Mutation;
use crate::dom::node::NodeTraits;
use crate::dom::types::{Document, Element, HTMLFormElement, Node};
use crate::dom::webmcp::{is_valid_name, link};

#[derive(Default, JSTraceable, MallocSizeOf)]
pub(super) struct Registry {
    /// The connected forms that have a tool attribute, in the order in which they got it.
    forms: DomRefCell<Vec<Tracked>>,
    /// Something may have changed since the last flush.
    stale: Cell<bool>,
    flush_queued: Cell<bool>,
    /// A form may be waiting for its name.
    has_clash: Cell<bool>,
}

#[derive(JSTraceable, MallocSizeOf)]
#[cfg_attr(crown, crown::unrooted_must_root_lint::must_root)]
struct Tracked {
    form: Dom<HTMLFormElement>,
    /// The elements behind the snapshot's controls.
    controls: Vec<Dom<Element>>,
    #[no_trace]
    #[ignore_malloc_size_of = "Defined in trimtab-protocol"]
    status: Status,
}

enum Status {
    New,
    Registered(RegistrationId, Snapshot),
    /// Not a tool, and the browser has been told why.
    Refused(Notice),
}

/// A registered form, as a call finds it.
pub(super) struct Tool {
    pub form: DomRoot<HTMLFormElement>,
    pub name: String,
    pub autosubmit: bool,
    pub revision: u64,
    pub controls: Vec<Trusted<Element>>,
}

fn registry(document: &Document) -> &Registry {
    &document.webmcp().forms.registry
}

/// Hook: `form` entered a tree.
pub(crate) fn form_inserted(form: &HTMLFormElement) {
    if !form.upcast::<Node>().is_connected() || !has_tool_attribute(form) {
        return;
    }
    let document = form.owner_document();
    if document.has_browsing_context() {
        registry(&document).forms.borrow_mut().push(Tracked {
            form: Dom::from_ref(form),
            controls: Vec::new(),
            status: Status::New,
        });
        invalidate(&document);
    }
}

/// Hook: an attribute of `form` changed. Under a new name it is a new tool.
pub(crate) fn form_changed(form: &HTMLFormElement) {
    if !form.upcast::<Node>().is_connected() {
        return;
    }
    let document = form.owner_document();
    let keeps_its_entry = (registry(&document).forms.borrow().iter())
        .find(|tracked| &*tracked.form == form)
        .is_some_and(|tracked| match &tracked.status {
            Status::Registered(_, snapshot) => {
                attribute(form.upcast(), "toolname").as_ref() == Some(&snapshot.name)
                    && attribute(form.upcast(), "tooldescription").is_some()
            }
            _ => has_tool_attribute(form),
        });
    if !keeps_its_entry {
        form_removed(form);
        form_inserted(form);
    }
}

fn has_tool_attribute(form: &HTMLFormElement) -> bool {
    (["toolname", "tooldescription"].iter()).any(|name| attribute(form.upcast(), name).is_some())
}

/// Hook: `form` left its tree. Its name is free at once, so that a script can take it.
pub(crate) fn form_removed(form: &HTMLFormElement) {
    let document = form.owner_document();
    let status = {
        let mut forms = registry(&document).forms.borrow_mut();
        let Some(index) = forms.iter().position(|tracked| &*tracked.form == form) else {
            return;
        };
        forms.remove(index).status
    };
    if let Status::Registered(_, snapshot) = status {
        document.webmcp().release(&document, &snapshot.name);
        call::form_unregistered(&document, form);
    }
}

/// Hook: any change to any node. Labels and `form=` controls can be anywhere in the tree, so a
/// change outside every form counts too.
pub(crate) fn node_mutated<'a>(
    cx: &JSContext,
    node: &Node,
    mutation: &LazyCell<Mutation<'a>, impl FnOnce() -> Mutation<'a>>,
) {
    let document = node.owner_doc_unrooted(cx.no_gc());
    let registry = registry(&document);
    if registry.flush_queued.get() && registry.stale.get()
        || registry.forms.borrow().is_empty()
        || !node.is_connected()
        || node.is_in_ua_widget()
    {
        return;
    }
    if let Mutation::Attribute { name, .. } = &**mutation
        && (matches!(&**name, "class" | "style") || name.starts_with("data-"))
    {
        return;
    }
    invalidate(&document);
}

/// A tool was unregistered, so a form that lost a clash may now have its name.
pub(crate) fn name_freed(document: &Document) {
    if registry(document).has_clash.get() {
        invalidate(document);
    }
}

fn invalidate(document: &Document) {
    registry(document).stale.set(true);
    if registry(document).flush_queued.replace(true) {
        return;
    }
    let trusted = Trusted::new(document);
    document
        .owner_global()
        .task_manager()
        .dom_manipulation_task_source()
        .queue(task!(report_tool_forms: move |cx| {
            let document = trusted.root();
            registry(&document).flush_queued.set(false);
            flush(cx, &document);
        }));
}

/// Reports every form that has changed. Runs no script.
pub(crate) fn flush(cx: &mut JSContext, document: &Document) {
    let registry = registry(document);
    if !registry.stale.replace(false)
        || !document.scripting_enabled()
        || !document.webmcp().allowed(document)
    {
        return;
    }
    registry.has_clash.set(false);
    let mut labels = Labels::default();
    let count = registry.forms.borrow().len();
    for index in 0..count {
        let form = registry.forms.borrow()[index].form.as_rooted();
        if is_being_parsed(document, &form) {
            registry.stale.set(true);
            continue;
        }
        // Reading can collect garbage, which traces the list, so it is not borrowed meanwhile.
        let (snapshot, controls) = snapshot::take(cx, &form, &mut labels);
        let tracked = &mut registry.forms.borrow_mut()[index];
        tracked.controls = controls.iter().map(|control| control.as_traced()).collect();
        report(document, &form, &mut tracked.status, snapshot);
    }
}

/// Whether the parser may have more of `form` to come. A call that ran now would find only some
/// of the parameters.
fn is_being_parsed(document: &Document, form: &HTMLFormElement) -> bool {
    document.ReadyState() == DocumentReadyState::Loading
        && (document.get_current_parser()).is_some_and(|parser| !parser.is_script_created())
        && (form
            .upcast::<Node>()
            .inclusive_ancestors(ShadowIncluding::Yes))
        .all(|node| node.GetNextSibling().is_none())
}

fn report(document: &Document, form: &HTMLFormElement, status: &mut Status, mut now: Snapshot) {
    let registration = match &*status {
        Status::Registered(registration, before) => {
            now.revision = before.revision;
            if now == *before {
                return;
            }
            now.revision += 1;
            Ok(*registration)
        }
        _ => claim(document, form, &now.name),
    };
    match registration {
        Ok(registration) => {
            let snapshot = Box::new(now.clone());
            link::send(
                document,
                ToBrowser::Form {
                    registration,
                    snapshot,
                },
            );
            *status = Status::Registered(registration, now);
        }
        Err(notice) if matches!(&*status, Status::Refused(told) if *told == notice) => {}
        Err(notice) => {
            link::send(document, ToBrowser::Notice(notice.clone()));
            *status = Status::Refused(notice);
        }
    }
}

fn claim(
    document: &Document,
    form: &HTMLFormElement,
    name: &str,
) -> Result<RegistrationId, Notice> {
    let refuse = |reason: &str| {
        Err(Notice::Refused {
            name: name.to_owned(),
            reason: reason.to_owned(),
        })
    };
    if name.is_empty() {
        return refuse("the form has no toolname");
    }
    if !is_valid_name(name) {
        return refuse("a toolname is 1 to 128 characters of A-Z, a-z, 0-9, _, - and .");
    }
    if attribute(form.upcast(), "tooldescription").is_none() {
        return refuse("the form has no tooldescription");
    }
    document.webmcp().claim(name).ok_or_else(|| {
        registry(document).has_clash.set(true);
        Notice::NameClash {
            name: name.to_owned(),
        }
    })
}

/// The form that is the tool `name`.
pub(crate) fn find(document: &Document, name: &str) -> Option<DomRoot<HTMLFormElement>> {
    (registry(document).forms.borrow().iter())
        .find(|tracked| matches!(&tracked.status, Status::Registered(_, it) if it.name == name))
        .map(|tracked| tracked.form.as_rooted())
}

pub(super) fn tool(document: &Document, wanted: RegistrationId) -> Option<Tool> {
    let forms = registry(document).forms.borrow();
    forms.iter().find_map(|tracked| match &tracked.status {
        Status::Registered(registration, snapshot) if *registration == wanted => Some(Tool {
            form: tracked.form.as_rooted(),
            name: snapshot.name.clone(),
            autosubmit: snapshot.autosubmit,
            revision: snapshot.revision,
            controls: (tracked.controls.iter())
                .map(|control| Trusted::new(&**control))
                .collect(),
        }),
        _ => None,
    })
}
