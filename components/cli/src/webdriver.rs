//! `trimtab --webdriver`: an engine that serves WebDriver until it is told to stop.

use trimtab_profile::Profile;

use crate::launch::{self, Context};
use crate::{Failure, Launch, Shared};

pub fn launch(port: u16, headless: bool, shared: Shared) -> Result<Launch, Failure> {
    let mut launch = if headless {
        launch::headless(shared, async |context: Context| {
            context.cancel.cancelled().await;
            Ok(0)
        })?
    } else {
        let profile = Profile::throwaway();
        Launch::Window {
            engine: shared.engine_options(&profile)?,
            urls: vec!["about:blank".parse().expect("a valid URL")],
            profile,
            shared: Box::new(shared),
        }
    };
    if let Launch::Headless { engine, .. } | Launch::Window { engine, .. } = &mut launch {
        engine.webdriver = Some(port);
    }
    Ok(launch)
}
