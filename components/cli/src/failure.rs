//! Why a command stopped, and the exit code that says so.

use std::fmt::Display;

use serde_json::json;

use crate::output;

#[derive(Debug)]
pub struct Failure {
    pub code: u8,
    pub message: String,
}

impl Failure {
    /// The command ran, and did not do what was asked.
    pub fn failed(message: impl Display) -> Self {
        Self::new(1, message)
    }

    /// The command line, or a file that it names, is wrong.
    pub fn usage(message: impl Display) -> Self {
        Self::new(2, message)
    }

    /// A page, model or profile could not be opened.
    pub fn unavailable(message: impl Display) -> Self {
        Self::new(6, message)
    }

    pub fn interrupted() -> Self {
        Self::new(130, "interrupted")
    }

    fn new(code: u8, message: impl Display) -> Self {
        let message = message.to_string();
        Self { code, message }
    }

    /// Tells the user, and returns the exit code. Under `--json`, standard output still gets its
    /// one value, unless the command was refused before it began.
    pub fn report(self, json: bool) -> u8 {
        output::note(&format!("error: {}", self.message));
        if json && self.code != 2 {
            let _ = output::json(&json!({ "error": self.message }));
        }
        self.code
    }
}

impl From<trimtab_profile::Error> for Failure {
    fn from(error: trimtab_profile::Error) -> Self {
        Self::unavailable(error)
    }
}

impl From<trimtab_agent::session::Error> for Failure {
    fn from(error: trimtab_agent::session::Error) -> Self {
        Self::unavailable(error)
    }
}
