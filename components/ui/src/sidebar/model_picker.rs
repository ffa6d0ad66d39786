//! Choosing a model, at first run and in the settings.

use egui::{Context, Ui};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use trimtab_agent::text::{shorten, visible};
use trimtab_chat::{Choice, Error, Provider, discover, keys};

use crate::background::{finished, spawn};
use crate::theme::{palette, space};
use crate::widgets::{self, Button, Icon, caption, strong, text_field};

const PROVIDERS: [(Provider, &str); 4] = [
    (Provider::OpenAi, "OpenAI"),
    (Provider::Anthropic, "Anthropic"),
    (Provider::Gemini, "Gemini"),
    (Provider::Ollama, "Ollama"),
];

/// The model to use, if any, and a sentence on its key.
type KeyResult = Result<(Option<Choice>, String), Error>;

pub struct ModelPicker {
    provider: Provider,
    name: String,
    base_url: String,
    key: String,
    needs_download: bool,
    searching: Option<oneshot::Receiver<Vec<Choice>>>,
    nearby: Option<Vec<Choice>>,
    saving: Option<oneshot::Receiver<KeyResult>>,
    /// Where the key went, or what is wrong.
    message: Option<Result<String, String>>,
    runtime: Handle,
}

impl ModelPicker {
    pub fn new(current: Option<&Choice>, runtime: Handle) -> Self {
        let remote = current.filter(|choice| choice.provider != Provider::Local);
        let base_url = remote.and_then(|choice| choice.base_url.as_ref());
        Self {
            provider: remote.map_or(Provider::OpenAi, |choice| choice.provider),
            name: remote.map(|choice| choice.name.clone()).unwrap_or_default(),
            base_url: base_url.map(ToString::to_string).unwrap_or_default(),
            key: String::new(),
            needs_download: Choice::embedded().needs_download(),
            searching: None,
            nearby: None,
            saving: None,
            message: None,
            runtime,
        }
    }

    /// Returns the model that the user chose. If it must be downloaded, they have agreed to that.
    pub fn show(&mut self, ui: &mut Ui) -> Option<Choice> {
        let group = |ui: &mut Ui, icon, title: &str, body: &mut dyn FnMut(&mut Ui)| {
            widgets::card(ui).show(ui, |ui| {
                ui.take_available_width();
                ui.horizontal(|ui| {
                    widgets::icon(ui, icon, palette(ui).accent);
                    ui.label(strong(title));
                });
                body(ui);
            });
        };
        let mut chosen = self.saved();
        group(ui, Icon::Cpu, "On this computer", &mut |ui| {
            chosen = self.local(ui).or(chosen.take());
        });
        group(
            ui,
            Icon::Cloud,
            "From a provider or your own server",
            &mut |ui| self.remote(ui),
        );
        chosen
    }

    fn local(&mut self, ui: &mut Ui) -> Option<Choice> {
        let embedded = Choice::embedded();
        let (about, label) = match self.needs_download {
            true => (
                " It is a download of 2 GB from Hugging Face, or 6 GB from some mirrors.",
                "Download and use",
            ),
            false => ("", "Use"),
        };
        let name = &embedded.name;
        ui.label(caption(format!(
            "{name} is small and free, and sends your pages nowhere.{about}"
        )));
        let button = ui.add(Button::primary(&format!("{label} {name}")));
        self.servers(ui).or(button.clicked().then_some(embedded))
    }

    /// Offers the models of the servers that run on this computer.
    fn servers(&mut self, ui: &mut Ui) -> Option<Choice> {
        self.nearby = finished(&mut self.searching).or(self.nearby.take());
        let mut chosen = None;
        for choice in self.nearby.iter().flatten() {
            let server = match choice.provider {
                Provider::Ollama => "Ollama",
                _ => "llama-server",
            };
            let label = format!("Use {} on {server}", visible(&shorten(&choice.name, 28)));
            if ui.add(Button::new(&label)).clicked() {
                chosen = Some(choice.clone());
            }
        }
        let label = match self.nearby.as_deref() {
            Some([]) => "No Ollama or llama-server found. Look again",
            _ => "Look again",
        };
        let again = ui.add(Button::quiet(label).icon(Icon::Search)).clicked();
        if self.searching.is_none() && (again || self.nearby.is_none()) {
            self.searching = Some(spawn(&self.runtime, ui, discover()));
        }
        chosen
    }

    fn remote(&mut self, ui: &mut Ui) {
        ui.label(caption(
            "What you ask, and the pages that the agent reads, are sent there.",
        ));
        widgets::segmented(ui, &mut self.provider, &PROVIDERS);
        let mut entered = false;
        for (text, name, hint) in [
            (&mut self.name, "Model name", "Model name"),
            (&mut self.base_url, "Base URL", "Base URL (optional)"),
            (
                &mut self.key,
                "API key",
                "API key (blank keeps the stored one)",
            ),
        ] {
            let field = ui.add(text_field(text, hint).password(name == "API key"));
            entered |= widgets::submitted(&field.accessible_name(name));
        }
        ui.horizontal(|ui| {
            let mut pressed = |button| ui.add_enabled(self.saving.is_none(), button).clicked();
            let save = pressed(Button::new("Use this model")) || entered;
            let forget = pressed(Button::quiet("Forget the key"));
            if save {
                let key = self.key.clone();
                self.with_keys(ui, move |choice| save_key(choice, &key));
            } else if forget {
                self.with_keys(ui, forget_key);
            }
        });
        ui.spacing_mut().item_spacing.y = space::XS;
        match &self.message {
            Some(Ok(text)) => ui.label(caption(text)),
            Some(Err(text)) => ui.label(caption(text).color(palette(ui).danger)),
            None => return,
        };
    }

    /// Does `work` for the model in the form, off the window's thread since the keyring may block.
    fn with_keys(
        &mut self,
        ctx: &Context,
        work: impl FnOnce(Choice) -> KeyResult + Send + 'static,
    ) {
        let choice = self.typed();
        let stored = self.runtime.spawn_blocking(move || work(choice?));
        let failed = |error: tokio::task::JoinError| Err(Error::Key(error.to_string()));
        self.saving = Some(spawn(&self.runtime, ctx, async move {
            stored.await.unwrap_or_else(failed)
        }));
    }

    fn saved(&mut self) -> Option<Choice> {
        let saved = finished(&mut self.saving)?;
        self.message = Some(
            saved
                .clone()
                .map(|saved| saved.1)
                .map_err(|error| error.to_string()),
        );
        let (choice, _) = saved.ok()?;
        self.key.clear();
        choice
    }

    fn typed(&self) -> Result<Choice, Error> {
        let model = format!("{}:{}", self.provider.prefix(), self.name);
        Choice::parse(&model, Some(&self.base_url))
    }

    /// Where the key of `chosen` went, if it was chosen in this form.
    pub fn key_note(&self, chosen: &Choice) -> Option<&str> {
        let note = self.message.as_ref()?.as_deref().ok()?;
        (self.typed().ok()? == *chosen).then_some(note)
    }
}

fn save_key(choice: Choice, typed: &str) -> KeyResult {
    let place = match typed.trim() {
        "" => keys::find(&choice).map(|found| found.1),
        key => Some(keys::store(&choice, key)?),
    };
    match place {
        Some(place) => Ok((Some(choice), format!("The key is in {place}."))),
        None if choice.needs_key() => Err(Error::Key("This provider needs a key.".into())),
        None => Ok((Some(choice), "No key is used.".into())),
    }
}

fn forget_key(choice: Choice) -> KeyResult {
    keys::forget(&choice)?;
    Ok((None, "No key is stored for this address now.".into()))
}
