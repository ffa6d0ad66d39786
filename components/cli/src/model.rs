//! Choosing and opening the model of a command.

use indicatif::{ProgressBar, ProgressStyle};
use trimtab_chat::{Choice, Error, Model, Progress, discover};
use url::Url;

use crate::launch::Context;
use crate::{Failure, Shared, prompt};

const NO_MODEL: &str = "no model is configured. Choose one with --model or TRIMTAB_MODEL:
  --model local                       the embedded model: no account, a download of 2 GB or more
  --model ollama:NAME                 a running Ollama
  --model openai:NAME                 with OPENAI_API_KEY; likewise anthropic: and gemini:
  --model openai:NAME --base-url URL  any server that speaks chat completions";

/// The model that the command line names, if it names one.
pub fn named(shared: &Shared) -> Result<Option<Choice>, Failure> {
    let base_url = shared.base_url.as_ref().map(Url::as_str);
    match &shared.model {
        Some(model) => Choice::parse(model, base_url)
            .map(Some)
            .map_err(Failure::usage),
        None if base_url.is_some() => Err(Failure::usage(
            "--base-url needs --model, such as --model openai:NAME",
        )),
        None => Ok(None),
    }
}

/// Opens the model that the command line names, else the profile's, else one that the person picks.
/// Naming or picking a local model is consent to download it.
pub async fn open(context: &Context) -> Result<Model, Failure> {
    let settings = context.profile.settings()?;
    let choice = match (named(&context.shared)?, &settings.model) {
        (Some(choice), _) => choice,
        (None, Some(model)) => Choice::parse(model, settings.base_url.as_deref())?,
        (None, None) => context
            .interruptible(offer())
            .await?
            .ok_or_else(|| Failure::unavailable(NO_MODEL))?,
    };
    let mut bar = None;
    let opened = context
        .interruptible(Model::open(choice, |progress| show(&mut bar, &progress)))
        .await;
    bar.inspect(ProgressBar::finish_and_clear);
    Ok(opened??)
}

async fn offer() -> Option<Choice> {
    if !prompt::has_person() {
        return None;
    }
    let embedded = Choice::embedded();
    if !embedded.needs_download() {
        return Some(embedded);
    }
    let mut menu = format!(
        "No model is configured.\n  [1] Download {} (2 GB, or 6 GB from some mirrors) and run it on this machine\n",
        embedded.name
    );
    let choices: Vec<Choice> = [embedded].into_iter().chain(discover().await).collect();
    for (number, choice) in (1..).zip(&choices).skip(1) {
        menu += &format!(
            "  [{number}] {}, which is running here\n",
            trimtab_agent::text::visible(&choice.to_string())
        );
    }
    let number = match prompt::read_line(&(menu + "Your choice [none]: "))
        .await?
        .trim()
        .to_lowercase()
        .as_str()
    {
        "y" | "yes" => 1,
        typed => typed.parse().ok()?,
    };
    choices.into_iter().nth(usize::checked_sub(number, 1)?)
}

/// Draws only on a terminal.
fn show(bar: &mut Option<ProgressBar>, progress: &Progress) {
    let bar = bar.get_or_insert_with(|| {
        let bar = ProgressBar::no_length();
        bar.enable_steady_tick(std::time::Duration::from_millis(200));
        bar
    });
    let template = match *progress {
        Progress::Downloading { done, total } => {
            bar.set_position(done);
            if bar.length() == Some(total) {
                return;
            }
            bar.set_length(total);
            "Downloading the model {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left"
        }
        Progress::Importing => {
            "{spinner} Converting the model, which takes a few minutes and happens once"
        }
        Progress::Loading => "{spinner} Loading the model",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::unavailable(error)
    }
}
