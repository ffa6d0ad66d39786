//! This process's link to the browser's broker: a socket, with a JSON envelope a line.

use std::cell::Cell;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::sync::LazyLock;
use std::time::Duration;

use crossbeam_channel::Sender;
pub(super) use embedder_traits::trimtab::servo_id;
use embedder_traits::trimtab::{LINK, number};
use js::context::JSContext;
use parking_lot::{Condvar, Mutex};
use rustc_hash::{FxHashMap, FxHashSet};
use servo_base::generic_channel;
use servo_base::id::{BrowsingContextId, PipelineId};
use servo_constellation_traits::ScriptToConstellationMessage;
use servo_url::ImmutableOrigin;
use trimtab_protocol::page::Answer;
use trimtab_protocol::{
    CallId, DocumentId, Envelope, FrameId, Input, Origin, ToBrowser, ToDocument,
};

use super::{execution, forms, garbage, page, registration, requests};
use crate::dom::bindings::refcounted::Trusted;
use crate::dom::bindings::reflector::DomGlobal;
use crate::dom::types::Document;
use crate::event_loop::script_thread::ScriptThread;
use crate::messaging::{CommonScriptMsg, MainThreadScriptMsg, ScriptThreadSenders};
use crate::realms::enter_auto_realm;
use crate::runtime::script_runtime::ScriptThreadEventCategory;
use crate::tasks::task_source::TaskSourceName;

/// How long a document waits to be told its policy before it takes silence for a denial.
const POLICY_DEADLINE: Duration = Duration::from_secs(5);

static EARLY: LazyLock<Early> = LazyLock::new(Early::default);

thread_local! {
    static ENGINE_IS_BEHIND: Cell<bool> = const { Cell::new(false) };
}

/// Messages that cannot wait their turn in the task queue.
#[derive(Default)]
struct Early {
    /// An entry for each live document, filled when its policy arrives.
    policies: Mutex<FxHashMap<DocumentId, Option<bool>>>,
    policy_arrived: Condvar,
    /// Calls that must not start, though their `Invoke` is ahead in the queue.
    withdrawn: Mutex<FxHashSet<CallId>>,
}

fn socket() -> &'static UnixStream {
    LINK.get().expect("A content process takes its link first")
}

/// Starts to listen, as the script thread starts.
pub(crate) fn open(senders: &ScriptThreadSenders) {
    let tasks = senders.self_sender.clone();
    let listen = move || {
        for line in BufReader::new(socket()).lines().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(envelope) => receive(&tasks, envelope),
                Err(error) => warn!("Unreadable message from the broker: {error}"),
            }
        }
    };
    let thread = std::thread::Builder::new().name("Link".into());
    thread.spawn(listen).expect("Failed to start a thread");
}

pub(crate) fn send(document: &Document, message: ToBrowser) {
    if let Some(id) = document.webmcp().id() {
        send_as(id, message);
    }
}

pub(super) fn send_as(document: DocumentId, message: ToBrowser) {
    let mut line =
        serde_json::to_vec(&Envelope { document, message }).expect("Messages are plain data");
    line.push(b'\n');
    let _ = socket().write_all(&line);
}

/// Waits until the engine has heard all that this thread has told it. The link is the quicker way,
/// so keys that were sent on hearing of a new focus, say, would otherwise go to the old one.
pub(super) fn wait_for_engine(document: &Document) {
    ENGINE_IS_BEHIND.set(false);
    let window = document.window();
    if let Some((reply, heard)) = generic_channel::channel() {
        let question =
            ScriptToConstellationMessage::IsCurrentlyFullyActive(window.pipeline_id(), reply);
        window.send_to_constellation(question);
        let _ = heard.recv();
    }
}

/// Hook: the engine is being told of a new title or history entry, which a call's result must not
/// overtake.
pub(crate) fn note_news_for_engine() {
    ENGINE_IS_BEHIND.set(true);
}

pub(super) fn wait_if_engine_is_behind(document: &Document) {
    if ENGINE_IS_BEHIND.get() {
        wait_for_engine(document);
    }
}

pub(super) fn expect_policy(document: DocumentId) {
    EARLY.policies.lock().insert(document, None);
}

pub(super) fn forget_policy(document: DocumentId) {
    EARLY.policies.lock().remove(&document);
}

/// Whether the `tools` policy allows the document. Blocks until the broker has said.
pub(super) fn policy(document: DocumentId) -> bool {
    let mut policies = EARLY.policies.lock();
    EARLY.policy_arrived.wait_while_for(
        &mut policies,
        |policies| policies.get(&document) == Some(&None),
        POLICY_DEADLINE,
    );
    (policies.get_mut(&document)).is_some_and(|policy| *policy.get_or_insert(false))
}

/// Runs on the link's own thread.
fn receive(tasks: &Sender<MainThreadScriptMsg>, envelope: Envelope<ToDocument>) {
    match envelope.message {
        ToDocument::Policy { allowed } => {
            if let Some(policy) = EARLY.policies.lock().get_mut(&envelope.document) {
                policy.get_or_insert(allowed);
                EARLY.policy_arrived.notify_all();
            }
            return;
        }
        ToDocument::Withdraw(call) => _ = EARLY.withdrawn.lock().insert(call),
        _ => {}
    }
    // The task names no pipeline. One that did would be held while its document is frozen, and run
    // an abandoned call when the user goes back.
    let _ = tasks.send(MainThreadScriptMsg::Common(CommonScriptMsg::Task(
        ScriptThreadEventCategory::ScriptEvent,
        Box::new(task!(webmcp_message: move |cx| { route(cx, envelope); })),
        None,
        TaskSourceName::DOMManipulation,
    )));
}

fn route(
    cx: &mut JSContext,
    Envelope {
        document: id,
        message,
    }: Envelope<ToDocument>,
) {
    let withdrawn = |call| EARLY.withdrawn.lock().remove(&call);
    if matches!(message, ToDocument::Invoke { call, .. } | ToDocument::Withdraw(call) if withdrawn(call))
    {
        return;
    }
    let Some(document) = servo_id(id.0).and_then(ScriptThread::find_document) else {
        return;
    };
    if document.webmcp().is_active(&document) {
        return deliver(cx, &document, message);
    }
    match message {
        ToDocument::Ask { request, .. } => {
            let answer = Answer::Unavailable("the page has gone".into());
            send_as(id, ToBrowser::Answer { request, answer });
        }
        // These settle the document's own promises, which should happen if it is restored.
        ToDocument::Registered(_) | ToDocument::Listed { .. } | ToDocument::Executed { .. } => {
            let trusted = Trusted::new(&*document);
            (document
                .global()
                .task_manager()
                .dom_manipulation_task_source())
            .queue(
                task!(webmcp_held_message: move |cx| { deliver(cx, &trusted.root(), message); }),
            );
        }
        _ => {}
    }
}

fn deliver(cx: &mut JSContext, document: &Document, message: ToDocument) {
    let mut realm = enter_auto_realm(cx, document.window());
    let cx = &mut realm.current_realm();
    match message {
        ToDocument::Policy { .. } | ToDocument::Withdraw(_) => {}
        ToDocument::Registered(id) => registration::registered(cx, document, id),
        ToDocument::ToolChange => super::events::fire_change(cx, document),
        ToDocument::Listed { request, tools } => requests::listed(cx, document, request, tools),
        ToDocument::Executed { request, result } => {
            requests::executed(cx, document, request, result)
        }
        ToDocument::Invoke {
            call,
            registration,
            input,
        } => {
            garbage::count_call();
            match input {
                Input::Json(input) => execution::invoke(cx, document, call, registration, &input),
                Input::Fill(fill) => forms::invoke(cx, document, call, registration, fill),
            }
        }
        ToDocument::Cancel(call) => {
            execution::cancel(cx, document, call);
            forms::cancel(cx, document, call);
        }
        ToDocument::Submit(call) => forms::submit(cx, document, call),
        ToDocument::Ask { request, query } => page::ask(cx, document, request, query),
    }
}

pub(super) fn document_id(id: PipelineId) -> DocumentId {
    DocumentId(number(id))
}

pub(crate) fn frame_id(id: BrowsingContextId) -> FrameId {
    FrameId(number(id))
}

pub(super) fn origin(origin: &ImmutableOrigin) -> Origin {
    match origin {
        ImmutableOrigin::Tuple(..) => Origin::Tuple(origin.ascii_serialization().into_owned()),
        ImmutableOrigin::Opaque(opaque) => Origin::Opaque(format!("{opaque:?}")),
    }
}
