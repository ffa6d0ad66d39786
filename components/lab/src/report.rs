//! The forms that the results of `check` and `eval` take.

/// Results that can be shown. Their JSON is their `Serialize`.
pub trait Report: serde::Serialize {
    /// For a person at a terminal. It holds page text, which the caller must make safe there.
    fn text(&self) -> String;

    /// JUnit XML.
    fn junit(&self) -> String;

    /// One HTML file that loads nothing and runs nothing.
    fn html(&self) -> String;
}

pub(crate) fn xml(report: &quick_junit::Report) -> String {
    report.to_string().expect("writing to memory cannot fail")
}

pub(crate) fn page(template: &impl askama::Template) -> String {
    template.render().expect("writing to memory cannot fail")
}

/// `12 ms`, `3.4 s`.
pub(crate) fn duration(seconds: f64) -> String {
    match seconds < 1.0 {
        true => format!("{:.0} ms", seconds * 1000.0),
        false => format!("{seconds:.1} s"),
    }
}
