//! `trimtab check URL…`

use std::process::Stdio;

use trimtab_agent::gate::Caller;
use trimtab_agent::session::Session;
use trimtab_lab::check::{Checked, Page, Results, Rule, Severity, Symptoms};
use trimtab_lab::in_parallel;
use url::Url;

use crate::launch::Context;
use crate::reports::{self, Progress};
use crate::{Failure, Launch, Shared, input, launch, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The pages, such as example.com, localhost:3000 or ./page.html
    #[arg(id = "pages", required = true, value_name = "URL", value_parser = input::url)]
    urls: Vec<Url>,

    /// Leave out a rule's findings; repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule)]
    ignore: Vec<Rule>,

    #[command(flatten)]
    reports: reports::Options,

    /// Print only each page's symptoms. This is how `check` asks its twin, which has WebMCP off.
    #[arg(long, hide = true)]
    symptoms: bool,
}

pub fn launch(mut args: Args, shared: Shared) -> Result<Launch, Failure> {
    if shared.no_webmcp && !args.symptoms {
        return Err(Failure::usage(
            "--no-webmcp does not go with check, which tries each page both ways",
        ));
    }
    let files: Vec<_> = args.urls.iter().flat_map(Url::to_file_path).collect();
    args.reports.prepare(&files)?;
    args.urls = args.reports.share(args.urls);
    launch::headless(shared, async move |context| {
        if args.symptoms {
            let pages = context.interruptible(visit_all(&context, &args)).await?;
            let symptoms: Vec<_> = pages.into_iter().map(|page| Some(page.ok()?.1)).collect();
            return output::json(&symptoms).map(|()| 0);
        }
        let results = context.interruptible(check_all(&context, &args)).await?;
        args.reports.publish(&results, context.shared.json)?;
        Ok(match results.0.iter().all(|page| page.opened) {
            true => u8::from(results.count(Severity::Error) > 0),
            false => 6,
        })
    })
}

async fn check_all(context: &Context, args: &Args) -> Results {
    let (pages, twin) = tokio::join!(
        visit_all(context, args),
        without_webmcp(&context.shared, args)
    );
    let mut off = twin
        .inspect_err(|cause| {
            output::note(&format!(
                "warning: the rule needs-webmcp was left out: {cause}"
            ))
        })
        .unwrap_or_default()
        .into_iter();
    let check = |(url, visited): (&Url, Result<(Page, Symptoms), String>)| {
        let without_webmcp = off.next().flatten();
        let (page, symptoms) = match visited {
            Ok(visited) => visited,
            Err(cause) => return Checked::unopened(url.as_str(), &cause),
        };
        let mut checked = Checked::new(Page {
            url: url.to_string(),
            symptoms,
            without_webmcp,
            ..page
        });
        checked
            .findings
            .retain(|finding| !args.ignore.contains(&finding.rule));
        checked
    };
    Results(args.urls.iter().zip(pages).map(check).collect())
}

async fn visit_all(context: &Context, args: &Args) -> Vec<Result<(Page, Symptoms), String>> {
    let progress = Progress::new(args.urls.len());
    let visit = async |url: &Url| {
        let browser = &context.browser;
        let session = Session::new(browser.clone(), context.session_options(Caller::Person));
        let visited = async {
            let tab = session.open(url).await?;
            trimtab_lab::check::settle(browser, tab).await?;
            let symptoms = Symptoms::observe(browser, tab).await;
            Ok((Page::observe(browser, tab).await, symptoms))
        };
        let visited: Result<_, trimtab_agent::session::Error> = visited.await;
        session.close().await;
        progress.step(url.as_str());
        visited.map_err(|error| error.to_string())
    };
    in_parallel(args.reports.jobs, args.urls.iter().map(visit).collect()).await
}

/// Each page's symptoms in a second process, since an engine has WebMCP on or off for good.
async fn without_webmcp(shared: &Shared, args: &Args) -> Result<Vec<Option<Symptoms>>, String> {
    if args.ignore.contains(&Rule::NeedsWebmcp) || args.urls.is_empty() {
        return Ok(Vec::new());
    }
    if shared.profile.is_some() || shared.cookies.as_ref().is_some_and(|file| !file.is_file()) {
        return Err(
            "its second browser cannot share a profile or a pipe; pass --cookies FILE".into(),
        );
    }
    let mut twin =
        tokio::process::Command::new(std::env::current_exe().map_err(|error| error.to_string())?);
    twin.args(["check", "--symptoms", "--no-webmcp"])
        .arg(format!("--jobs={}", args.reports.jobs))
        .arg(format!("--timeout={}", shared.timeout.as_secs_f64()))
        .args(shared.network_arguments());
    twin.args(args.urls.iter().map(Url::as_str))
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let output = twin
        .output()
        .await
        .map_err(|error| format!("a second browser did not start: {error}"))?;
    serde_json::from_slice(&output.stdout).map_err(|_| {
        format!(
            "the second browser ended with {}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        )
    })
}

fn rule(typed: &str) -> Result<Rule, String> {
    let known = Rule::ALL
        .iter()
        .find(|rule| rule.name().eq_ignore_ascii_case(typed.trim()));
    known.copied().ok_or_else(|| {
        let names: Vec<_> = Rule::ALL.iter().map(|rule| rule.name()).collect();
        format!("the rules are {}", names.join(", "))
    })
}
