//! Work that the window's thread must not wait for.

use tokio::runtime::Handle;
use tokio::sync::oneshot;

/// Does `work` off the window's thread, and redraws when its result can be taken.
pub(crate) fn spawn<T: Send + 'static>(
    runtime: &Handle,
    ctx: &egui::Context,
    work: impl Future<Output = T> + Send + 'static,
) -> oneshot::Receiver<T> {
    let (sender, result) = oneshot::channel();
    let ctx = ctx.clone();
    runtime.spawn(async move {
        let _ = sender.send(work.await);
        ctx.request_repaint();
    });
    result
}

/// Takes the result of some work if it has ended, and leaves `None` in its place.
pub(crate) fn finished<T>(work: &mut Option<oneshot::Receiver<T>>) -> Option<T> {
    let result = work.as_mut()?.try_recv();
    if !matches!(result, Err(oneshot::error::TryRecvError::Empty)) {
        *work = None;
    }
    result.ok()
}
