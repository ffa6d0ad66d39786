//! Frames, lifetimes, limits and faulty pages; WebDriver; and the testharness tests that run on it.

mod crashes;
mod endings;
mod faults;
mod frames;
mod limits;
mod testharness;
mod webdriver;

/// A script that registers a tool.
fn tool(name: &str, execute: &str) -> String {
    format!(
        "<script>document.modelContext.registerTool({{name: '{name}', description: 'A tool', execute: {execute}}})</script>"
    )
}
