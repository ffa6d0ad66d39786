//! Finds faults in a page's tools. [`Page`] holds the facts, and every rule is a pure function of
//! them. No tool is ever called.

mod descriptions;
mod documents;
mod finding;
mod forms;
mod honesty;
mod page;
mod report;
mod schemas;

use self::finding::Findings;
pub use self::finding::{Finding, Rule, Severity, code_spans};
pub use self::page::{Page, PageError, Symptoms, settle};
pub use self::report::{Checked, Results};

/// What is wrong with a page, worst first.
pub fn check(page: &Page) -> Vec<Finding> {
    let mut findings = Findings::new(page);
    documents::check(page, &mut findings);
    descriptions::check_together(&page.tools, &mut findings);
    for tool in &page.tools {
        descriptions::check(tool, &mut findings);
        schemas::check(tool, &mut findings);
        forms::check(tool, &mut findings);
        honesty::check(tool, &mut findings);
    }
    findings.into_sorted()
}

#[cfg(test)]
mod tests;
