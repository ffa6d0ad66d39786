//! `trimtab read URL`

use url::Url;

use crate::{Failure, Launch, Shared, input, launch, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The page, such as example.com, localhost:3000 or ./page.html
    #[arg(value_parser = input::url)]
    url: Url,
}

pub fn launch(args: Args, shared: Shared) -> Result<Launch, Failure> {
    launch::headless(shared, async move |context| {
        let session = context.open(&args.url).await?;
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
