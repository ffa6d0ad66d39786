//! Telling a model how a call went.

use serde_json::Map;
use tokio_util::sync::CancellationToken;
use trimtab_webmcp::{Outcome, Status};
use url::Url;

use super::{CallRecord, Reply, Session, images, reply};
use crate::gate::{Caller, Source};

/// The most images of one result that a model is given.
const MAX_IMAGES: usize = 8;

impl Session {
    /// Tells a model of a call.
    pub(super) async fn report(&self, record: CallRecord, cancel: &CancellationToken) -> Reply {
        let mut shown = record.outcome.clone();
        if let Some(url) = &mut shown.url {
            let arrived = cancel.run_until_cancelled(self.settle()).await;
            let source = Url::parse(url).map(|url| Source::of_url(&url));
            match source {
                Ok(source) if arrived.is_none() || !self.reveal(&source) => {
                    *url = source.to_string();
                    shown.notes.push(super::navigation::not_granted(&source));
                }
                _ => {}
            }
        }
        if shown.status == Status::AwaitingUser {
            self.advise_on_waiting(&mut shown);
        }
        let pictures = std::mem::take(&mut shown.images);
        let images = fit_images(pictures, &mut shown.notes).await;
        let change = self.tool_change().await;
        let mut extra = Map::new();
        if !change.is_empty() {
            extra.insert("toolsChanged".into(), self.change_as_json(&change));
        }
        let cut = |number| reply::outcome_in_parts(&shown, &record.origin, extra, number);
        let first = self.keep_rest(cut);
        Reply {
            call: Some(record),
            images,
            tools_changed: !change.is_empty(),
            ..first
        }
    }

    fn advise_on_waiting(&self, shown: &mut Outcome) {
        // The call's tab may no longer be the current one.
        let Some((_, tool, _)) = shown.id.as_deref().and_then(|id| self.waiting(id)) else {
            return shown.notes.clear();
        };
        let advice = match self.dialog(tool.tab) {
            Some(_) => {
                if !self.reveal_dialog(tool.tab) {
                    shown.notes = vec!["The page opened a dialog.".into()];
                }
                "Answer it with act (accept or dismiss), then use call_result."
            }
            None if self.caller() == Caller::ThrowawayClient => {
                "The form is filled in. call_result submits it, with the user's approval."
            }
            None => "The form is filled in, for the user to check and submit.",
        };
        shown.notes.push(advice.into());
    }
}

async fn fit_images(mut given: Vec<super::Image>, notes: &mut Vec<String>) -> Vec<super::Image> {
    if given.is_empty() {
        return given;
    }
    if given.len() > MAX_IMAGES {
        notes.push(format!(
            "Only {MAX_IMAGES} of {} images are shown.",
            given.len()
        ));
        given.truncate(MAX_IMAGES);
    }
    let fit = move || given.iter().map(images::fit).collect::<Vec<_>>();
    let fitted = tokio::task::spawn_blocking(fit).await.unwrap_or_default();
    let mut leave_out = |cause: &String| notes.push(format!("An image was left out: {cause}"));
    let keep = |image: Result<_, String>| image.inspect_err(&mut leave_out).ok();
    fitted.into_iter().filter_map(keep).collect()
}
