//! The parts of the core that the chrome works through.

use std::sync::Arc;

use tokio::runtime::Handle;
use trimtab_agent::browser::Browser;
use trimtab_agent::gate::Caller;
use trimtab_agent::session::Options;
use trimtab_chat::Choice;
use trimtab_network::Downloads;
use trimtab_profile::Profile;

pub struct Services {
    pub browser: Browser,
    pub profile: Profile,
    pub downloads: Downloads,
    /// Runs turns and calls, off the window's thread.
    pub runtime: Handle,
    /// A session's options, as the command line set them.
    pub session_options: Arc<dyn Fn(Caller) -> Options>,
    /// A model for this run only, in place of the one in the settings.
    pub model: Option<Choice>,
}
