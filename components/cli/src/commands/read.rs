//! `trimtab read URL`

use crate::{Failure, Launch, Shared, input, launch, output};

pub fn launch(page: input::Page, shared: Shared) -> Result<Launch, Failure> {
    launch::headless(shared, async move |context| {
        let session = context.open(&page.url).await?;
        let page = context.past_dialogs(&session, async || session.read().await, Result::is_err);
        let page = context.interruptible(page).await??;
        if context.shared.json {
            output::json(&page)?;
        } else {
            output::line(&page.to_string())?;
        }
        Ok(0)
    })
}
