//! The model that every chat uses: which it is, and getting it ready.

use std::sync::Arc;

use egui::{Context, ProgressBar, Ui};
use tokio::runtime::Handle;
use tokio::sync::{OnceCell, watch};
use tokio_util::sync::{CancellationToken, DropGuard};
use trimtab_chat::{Choice, Error, Model, Progress};

use crate::theme::{palette, space};
use crate::widgets::{self, Button, Icon, caption};

/// A chosen model. It is opened on first use, and once.
#[derive(Clone)]
pub struct Chosen {
    pub choice: Choice,
    model: Arc<OnceCell<Model>>,
    progress: watch::Sender<Option<Progress>>,
    ctx: Context,
}

/// Takes the progress off the screen however the opening ends.
struct Opening<'a>(&'a Chosen);

impl Drop for Opening<'_> {
    fn drop(&mut self) {
        self.0.report(None);
    }
}

impl Chosen {
    fn report(&self, progress: Option<Progress>) {
        self.progress.send_replace(progress);
        (self.ctx).request_repaint_after(std::time::Duration::from_millis(100));
    }

    pub async fn open(&self) -> Result<&Model, Error> {
        let open = async || {
            let _opening = Opening(self);
            Model::open(self.choice.clone(), |progress| self.report(Some(progress))).await
        };
        self.model.get_or_try_init(open).await
    }
}

pub struct Models {
    chosen: Option<Chosen>,
    /// Stops the download when dropped.
    preparing: Option<DropGuard>,
    failure: watch::Sender<Option<Error>>,
    /// Whether the last frame showed progress.
    had_card: bool,
    runtime: Handle,
    ctx: Context,
}

impl Models {
    /// A model that would have to be downloaded counts as not chosen, since that takes consent.
    pub fn new(choice: Option<Choice>, runtime: Handle, ctx: Context) -> Self {
        let mut models = Self {
            chosen: None,
            preparing: None,
            failure: watch::Sender::new(None),
            had_card: false,
            runtime,
            ctx,
        };
        models.set(choice.filter(|choice| !choice.needs_download()));
        models
    }

    fn set(&mut self, choice: Option<Choice>) {
        self.preparing = None;
        self.failure = watch::Sender::new(None);
        self.chosen = choice.map(|choice| Chosen {
            choice,
            model: Arc::default(),
            progress: watch::Sender::new(None),
            ctx: self.ctx.clone(),
        });
    }

    pub fn chosen(&self) -> Option<&Chosen> {
        self.chosen.as_ref()
    }

    /// Takes the user's choice, and with it their consent to download it, which starts now.
    pub fn choose(&mut self, choice: Choice) {
        self.set(Some(choice));
        let (chosen, failure) = (self.chosen.clone(), self.failure.clone());
        let stop = CancellationToken::new();
        self.preparing = Some(stop.clone().drop_guard());
        self.runtime
            .spawn(stop.run_until_cancelled_owned(async move {
                if let Some(chosen) = chosen {
                    failure.send_replace(chosen.open().await.err());
                }
            }));
    }

    /// Shows how far the model is from ready, or why it will not be.
    pub fn show_progress(&mut self, ui: &mut Ui) {
        let Some(chosen) = &self.chosen else {
            return;
        };
        if let Some(error) = self
            .failure
            .borrow()
            .as_ref()
            .filter(|_| !chosen.model.initialized())
        {
            widgets::notice(
                ui,
                Icon::CircleAlert,
                palette(ui).danger,
                &error.to_string(),
            );
        }
        let progress = chosen.progress.borrow().clone();
        if std::mem::replace(&mut self.had_card, progress.is_some()) != self.had_card {
            // The panel around the card takes its new height a frame later.
            ui.ctx().request_repaint();
        }
        let (text, fraction) = match progress {
            None => return,
            Some(Progress::Downloading { done, total }) => (
                format!(
                    "Downloading: {} of {}",
                    widgets::bytes(done),
                    widgets::bytes(total)
                ),
                Some(done as f32 / total.max(1) as f32),
            ),
            Some(Progress::Importing) => ("Converting. This takes minutes, once.".into(), None),
            Some(Progress::Loading) => ("Loading the model".into(), None),
        };
        let name = chosen.choice.name.clone();
        widgets::card(ui).show(ui, |ui| {
            ui.take_available_width();
            ui.label(widgets::strong(name));
            ui.label(caption(text));
            if let Some(fraction) = fraction {
                let bar = ProgressBar::new(fraction).desired_height(space::XS);
                ui.add(bar.fill(palette(ui).accent))
                    .accessible_name("Download");
                if ui.add(Button::new("Cancel")).clicked() {
                    self.set(None);
                }
            }
        });
    }
}
