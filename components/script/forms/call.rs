//! One call of a form: fill it, then submit it or wait for a person.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use js::context::JSContext;
use stylo_dom::ElementState;
use trimtab_protocol::form::{Fill, Setting};
use trimtab_protocol::{CallId, Notice, Progress, RegistrationId, ToBrowser};

use super::registry::{self, Tool};
use super::submission::Trace;
use super::{attribute, controls, validity};
use crate::dom::bindings::codegen::Bindings::HTMLElementBinding::HTMLElementMethods;
use crate::dom::bindings::codegen::Bindings::HTMLOrSVGElementBinding::FocusOptions;
use crate::dom::bindings::inheritance::Castable;
use crate::dom::bindings::refcounted::Trusted;
use crate::dom::bindings::root::DomRoot;
use crate::dom::html::htmlformelement::{FormSubmitterElement, SubmittedFrom};
use crate::dom::node::NodeTraits;
use crate::dom::types::{Document, Element, HTMLElement, HTMLFormElement};
use crate::dom::webmcp::{events, link};

/// Two states that only Gecko uses, which the style engine is patched to match.
const TOOL_FORM_ACTIVE: ElementState = ElementState::DEVTOOLS_HIGHLIGHTED;
const TOOL_SUBMIT_ACTIVE: ElementState = ElementState::STYLEEDITOR_TRANSITIONING;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Filling,
    /// Filled: the form's next submission answers the call.
    Waiting,
    Submitting,
    /// The page has promised a response.
    Responding,
    Ended,
}

pub(super) struct Call {
    pub id: CallId,
    pub by_agent: bool,
    pub stage: Cell<Stage>,
    /// How far the submission that is running has got.
    pub trace: Cell<Trace>,
    name: String,
    autosubmit: bool,
    form: Trusted<HTMLFormElement>,
    /// The button that matches `:tool-submit-active`.
    button: RefCell<Option<Trusted<Element>>>,
    /// What the controls held before the fill.
    saved: Vec<(Trusted<Element>, Setting)>,
}

fn calls(document: &Document) -> Vec<Rc<Call>> {
    document.webmcp().forms.calls.borrow().clone()
}

pub(super) fn by_id(document: &Document, id: CallId) -> Option<Rc<Call>> {
    calls(document).into_iter().find(|call| call.id == id)
}

/// The call on `form` that is at `stage`.
pub(super) fn at(document: &Document, form: &HTMLFormElement, stage: Stage) -> Option<Rc<Call>> {
    (calls(document).into_iter()).find(|call| call.is_on(form) && call.stage.get() == stage)
}

fn report(document: &Document, call: CallId, progress: Progress) {
    link::send(document, ToBrowser::Progress { call, progress });
}

pub(crate) fn invoke(
    cx: &mut JSContext,
    document: &Document,
    id: CallId,
    registration: RegistrationId,
    fill: Fill,
) {
    registry::flush(cx, document);
    let tool = registry::tool(document, registration);
    if fill.announce_only {
        if let Some(tool) = tool {
            events::fire_activated(cx, document, &tool.name);
        }
        return;
    }
    let Some(tool) = tool.filter(|tool| tool.revision == fill.revision) else {
        return report(document, id, Progress::Stale);
    };
    if at(document, &tool.form, Stage::Waiting).is_some() {
        let reason = "the form is waiting to be submitted for an earlier call".to_owned();
        return report(document, id, Progress::Refused(reason));
    }

    let call = Rc::new(Call::new(cx, id, &tool, fill.by_agent));
    let calls = &document.webmcp().forms.calls;
    calls.borrow_mut().push(call.clone());
    let filled = call.fill(cx, document, &tool, &fill);
    if call.stage.get() == Stage::Ended {
        return;
    }
    let is_refused = filled.is_err();
    match filled {
        Ok(()) => call.hand_over(cx, document),
        Err(reason) => call.refuse(cx, document, reason),
    }
    // An agent's refused call leaves no trace on the page.
    if !(is_refused && call.by_agent) && document.is_fully_active() {
        events::fire_activated(cx, document, &tool.name);
    }
    if call.stage.get() == Stage::Waiting {
        report(document, id, Progress::AwaitingUser);
    }
}

/// Submits the form of a waiting call on the person's behalf.
pub(crate) fn submit(cx: &mut JSContext, document: &Document, id: CallId) {
    if let Some(call) = by_id(document, id).filter(|call| call.stage.get() == Stage::Waiting) {
        call.submit(cx, document);
    }
}

/// The caller gave up. The values stay, and a later submission is an ordinary one.
pub(crate) fn cancel(cx: &mut JSContext, document: &Document, id: CallId) {
    if let Some(call) = by_id(document, id) {
        call.end(document);
        events::fire_cancel(cx, document, &call.name);
    }
}

/// The document is frozen or gone, and the browser has settled its calls.
pub(crate) fn deactivate(document: &Document) {
    for call in calls(document) {
        call.end(document);
    }
}

/// Hook: `form` is being reset. A handler that resets the form it has just answered for is not
/// taking its answer back.
pub(crate) fn form_reset(form: &HTMLFormElement) {
    let document = form.owner_document();
    if let Some(call) = at(&document, form, Stage::Waiting) {
        call.abandon(&document, "the form was reset");
    }
}

/// Runs in the middle of a mutation, so no script may run.
pub(super) fn form_unregistered(document: &Document, form: &HTMLFormElement) {
    for call in calls(document).iter().filter(|call| call.is_on(form)) {
        let is_lost = match call.stage.get() {
            Stage::Filling | Stage::Waiting => true,
            // A promised response outlives its form, except that a page's own call which waited
            // is aborted, as web-platform-tests require.
            Stage::Responding => !call.by_agent && !call.autosubmit,
            Stage::Submitting | Stage::Ended => false,
        };
        if is_lost {
            call.abandon(document, "the form was removed, or stopped being this tool");
        }
    }
}

impl Call {
    fn new(cx: &JSContext, id: CallId, tool: &Tool, by_agent: bool) -> Self {
        let saved = (controls::listed(&tool.form).iter())
            .filter_map(|it| Some((Trusted::new(&**it), controls::read(cx, it)?)))
            .collect();
        Self {
            id,
            by_agent,
            stage: Cell::new(Stage::Filling),
            trace: Cell::default(),
            name: tool.name.clone(),
            autosubmit: tool.autosubmit,
            form: Trusted::new(&*tool.form),
            button: RefCell::default(),
            saved,
        }
    }

    fn is_on(&self, form: &HTMLFormElement) -> bool {
        &*self.form.root() == form
    }

    /// Makes the writes, and says why the call cannot go on if it cannot.
    fn fill(
        &self,
        cx: &mut JSContext,
        document: &Document,
        tool: &Tool,
        fill: &Fill,
    ) -> Result<(), String> {
        let elements: Vec<DomRoot<Element>> = (fill.writes.iter())
            .map(|write| Some(tool.controls.get(write.control)?.root()))
            .collect::<Option<_>>()
            .ok_or("the form has no such control")?;
        let before: Vec<_> = elements.iter().map(|it| controls::read(cx, it)).collect();
        let mut written = Vec::new();
        for (element, write) in elements.iter().zip(&fill.writes) {
            if self.stage.get() == Stage::Ended {
                return Ok(());
            }
            written.push(controls::write(cx, element, &write.setting, self.by_agent));
        }

        // A page may tidy text, as a phone number's mask does. Any other difference undid a write.
        let mut reverted = Vec::new();
        for ((element, before), written) in elements.iter().zip(before).zip(written) {
            let now = controls::read(cx, element);
            let is_tidied = matches!(written, Some(Setting::Text(_))) && now != before;
            if now != written && !is_tidied {
                reverted.push(controls::parameter(element));
            }
        }
        reverted.dedup();
        if self.by_agent && self.autosubmit && !reverted.is_empty() {
            let names = reverted.join(", ");
            return Err(format!("the page put back the value of {names}"));
        }
        for parameter in reverted {
            let call = self.id;
            let notice = Notice::ValueReverted { call, parameter };
            link::send(document, ToBrowser::Notice(notice));
        }

        // A form that waits may need more from the person, so only what was written must be valid.
        if self.by_agent
            && !self.autosubmit
            && let Some(faults) = self.faults(cx, &elements)
        {
            return Err(faults);
        }
        if self.by_agent && self.autosubmit {
            return (self.faults(cx, &controls::listed(&tool.form))).map_or(Ok(()), Err);
        }
        if !self.autosubmit && controls::submit_button(&tool.form).is_none() {
            return Err("the form has neither toolautosubmit nor an enabled submit button".into());
        }
        Ok(())
    }

    /// What is invalid among `elements`, unless the form is submitted without validation.
    fn faults(&self, cx: &mut JSContext, elements: &[DomRoot<Element>]) -> Option<String> {
        let form = self.form.root();
        let button = controls::submit_button(&form);
        let is_unchecked = attribute(form.upcast(), "novalidate").is_some()
            || button.is_some_and(|button| attribute(&button, "formnovalidate").is_some());
        if is_unchecked {
            return None;
        }
        validity::faults(cx, elements)
    }

    /// Marks the filled form, then submits it or shows the person its button.
    fn hand_over(&self, cx: &mut JSContext, document: &Document) {
        let form = self.form.root();
        let button = controls::submit_button(&form);
        self.stage.set(Stage::Waiting);
        *self.button.borrow_mut() = button.as_deref().map(Trusted::new);
        self.mark(true);
        if self.autosubmit {
            self.submit(cx, document);
        } else if let Some(button) = button.and_then(DomRoot::downcast::<HTMLElement>) {
            button.Focus(cx, &FocusOptions::default());
        }
    }

    fn submit(&self, cx: &mut JSContext, document: &Document) {
        let form = self.form.root();
        let button = controls::submit_button(&form);
        let submitter = (button.as_deref().and_then(controls::as_submitter))
            .unwrap_or(FormSubmitterElement::Form(&form));
        form.submit(cx, SubmittedFrom::NotFromForm, submitter);
        if self.stage.get() == Stage::Waiting {
            let reason = (self.faults(cx, &controls::listed(&form)))
                .unwrap_or_else(|| "the page is not allowed to submit forms".to_owned());
            self.refuse(cx, document, reason);
        }
    }

    /// Ends the call with nothing submitted, and undoes an agent's fill.
    pub fn refuse(&self, cx: &mut JSContext, document: &Document, reason: String) {
        self.end(document);
        if self.by_agent {
            for (element, setting) in &self.saved {
                let element = element.root();
                if controls::read(cx, &element).as_ref() != Some(setting) {
                    controls::write(cx, &element, setting, true);
                }
            }
        }
        report(document, self.id, Progress::Refused(reason));
    }

    /// Gives the call's last news, after that of any form that the call changed.
    pub fn finish(&self, cx: &mut JSContext, document: &Document, progress: Progress) {
        if self.stage.get() != Stage::Ended {
            self.end(document);
            registry::flush(cx, document);
            report(document, self.id, progress);
        }
    }

    /// The page withdrew the form from under the call.
    fn abandon(&self, document: &Document, reason: &str) {
        let progress = Progress::Dropped {
            reason: reason.to_owned(),
            submitted: self.stage.get() == Stage::Responding,
        };
        self.end(document);
        report(document, self.id, progress);
        let (trusted, name) = (Trusted::new(document), self.name.clone());
        document
            .owner_global()
            .task_manager()
            .dom_manipulation_task_source()
            .queue(task!(fire_toolcancel_for_form: move |cx| {
                events::fire_cancel(cx, &trusted.root(), &name);
            }));
    }

    fn end(&self, document: &Document) {
        self.stage.set(Stage::Ended);
        let list = &document.webmcp().forms.calls;
        list.borrow_mut().retain(|call| call.id != self.id);
        self.mark(false);
        // An earlier call on the same form may still be responding.
        for call in calls(document) {
            if call.stage.get() != Stage::Filling {
                call.mark(true);
            }
        }
    }

    fn mark(&self, is_active: bool) {
        let form = self.form.root();
        form.upcast::<Element>()
            .set_state(TOOL_FORM_ACTIVE, is_active);
        if let Some(button) = &*self.button.borrow() {
            button.root().set_state(TOOL_SUBMIT_ACTIVE, is_active);
        }
    }
}
