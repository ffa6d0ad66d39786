//! A check's results as text, JSON, JUnit XML and HTML.

use askama::Template;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::{Serialize, Serializer};
use trimtab_webmcp::Tool;

use super::{Finding, Page, Rule, Severity, code_spans};
use crate::report::{Report, page, xml};
use crate::text::{count, excerpt};

/// The pages of one run. Its JSON is the array of all their findings.
#[derive(Clone, Debug)]
pub struct Results(pub Vec<Checked>);

#[derive(Clone, Debug)]
pub struct Checked {
    pub url: String,
    pub tools: Vec<Tool>,
    pub findings: Vec<Finding>,
    pub opened: bool,
}

impl Checked {
    pub fn new(page: Page) -> Self {
        Self {
            findings: super::check(&page),
            url: page.url,
            tools: page.tools,
            opened: true,
        }
    }

    pub fn unopened(url: &str, cause: &str) -> Self {
        let findings = vec![Finding::new(url, Rule::PageLoad, Severity::Error, cause)];
        Self {
            url: url.into(),
            tools: Vec::new(),
            findings,
            opened: false,
        }
    }

    /// The findings of each rule and severity together, so that a fix is said once.
    fn groups(&self) -> impl Iterator<Item = &[Finding]> {
        self.findings
            .chunk_by(|a, b| (a.rule, a.severity) == (b.rule, b.severity))
    }

    /// One test for each rule, so that a dashboard sees a mended rule pass.
    fn suite(&self) -> TestSuite {
        let mut suite = TestSuite::new(&self.url);
        for &rule in Rule::ALL
            .iter()
            .filter(|rule| self.opened || **rule == Rule::PageLoad)
        {
            let found: Vec<_> = self
                .findings
                .iter()
                .filter(|finding| finding.rule == rule)
                .collect();
            let lines = found
                .iter()
                .map(|finding| format!("{}: {}\n", finding.severity.as_str(), finding.line()));
            let text = format!("{}Fix: {}", lines.collect::<String>(), rule.fix());
            let mut test = TestCase::new(rule.name(), TestCaseStatus::success());
            match found.first() {
                Some(worst) if worst.severity == Severity::Error => {
                    test.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                    test.status.set_message(worst.line()).set_description(text);
                }
                Some(_) => drop(test.set_system_out(text)),
                None => {}
            }
            test.set_classname(&self.url);
            suite.add_test_case(test);
        }
        suite
    }
}

impl Finding {
    /// The tool, the frame and the cause.
    fn line(&self) -> String {
        let tool = self
            .tool
            .as_ref()
            .map(|tool| format!("{tool}: "))
            .unwrap_or_default();
        let frame = self
            .frame
            .as_ref()
            .map(|url| format!(" (in {url})"))
            .unwrap_or_default();
        format!("{tool}{}{frame}", self.message)
    }
}

impl Results {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.0.iter().flat_map(|page| &page.findings)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings()
            .filter(|finding| finding.severity == severity)
            .count()
    }

    fn tools(&self) -> usize {
        self.0.iter().map(|page| page.tools.len()).sum()
    }

    /// The count of each severity, with its class in the style sheet and its label.
    fn figures(&self) -> [(usize, &'static str, &'static str); 3] {
        let labels = [
            (Severity::Error, "errors"),
            (Severity::Warning, "warnings"),
            (Severity::Info, "for information"),
        ];
        labels.map(|(severity, label)| match self.count(severity) {
            0 => (0, "quiet", label),
            number => (number, severity.as_str(), label),
        })
    }

    fn totals(&self) -> String {
        let (errors, warnings) = (self.count(Severity::Error), self.count(Severity::Warning));
        format!(
            "{} and {}",
            count(errors, "error"),
            count(warnings, "warning")
        )
    }
}

impl Serialize for Results {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.findings())
    }
}

impl Report for Results {
    fn text(&self) -> String {
        let mut lines = Vec::new();
        for page in &self.0 {
            lines.push(format!(
                "{} ({})",
                page.url,
                count(page.tools.len(), "tool")
            ));
            for group in page.groups() {
                lines.push(format!(
                    "\n  {}: {}",
                    group[0].severity.as_str(),
                    group[0].rule.name()
                ));
                lines.extend(
                    group
                        .iter()
                        .map(|finding| format!("    {}", finding.line())),
                );
                lines.push(format!("    Fix: {}", group[0].fix));
            }
            lines.push(String::new());
        }
        lines.push(format!(
            "{} on {}",
            self.totals(),
            count(self.0.len(), "page")
        ));
        lines.join("\n")
    }

    fn junit(&self) -> String {
        let suites = self.0.iter().map(Checked::suite);
        xml(quick_junit::Report::new("trimtab check").add_test_suites(suites))
    }

    fn html(&self) -> String {
        page(&Html { results: self })
    }
}

#[derive(Template)]
#[template(path = "check.html")]
struct Html<'a> {
    results: &'a Results,
}

fn tags(tool: &Tool) -> Vec<&'static str> {
    let hints = tool.annotations;
    let tags = [
        (tool.form.is_some(), "form"),
        (hints.read_only_hint, "read-only"),
        (hints.consequential_hint, "consequential"),
        (hints.untrusted_content_hint, "untrusted content"),
        (hints.debugging, "debugging"),
    ];
    tags.into_iter()
        .filter_map(|(has, tag)| has.then_some(tag))
        .collect()
}

fn description(tool: &Tool) -> String {
    trimtab_agent::text::visible(&excerpt(&tool.description, 500))
}
