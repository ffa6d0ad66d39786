//! One tab's chat: its turns, which run off the window's thread, and its place in the profile.

use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::sync::{Arc, OnceLock};

use egui::Context;
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use trimtab_agent::gate::Caller;
use trimtab_agent::session::{Options, Session};
use trimtab_agent::text::shorten;
use trimtab_chat::{Conversation, Ending, Error, Event, MAX_STEPS};
use trimtab_profile::{ConversationId, Profile};
use trimtab_protocol::TabId;

use super::Approvals;
use super::messages::{Message, Messages};
use super::models::Chosen;
use crate::Services;
use crate::records::Records;

#[derive(Default, Deserialize)]
pub struct Chat {
    pub messages: Messages,
    #[serde(default)]
    conversation: Conversation,
    #[serde(skip)]
    pub draft: String,
    /// The last turn ended before its answer, and can be taken up again.
    #[serde(skip)]
    pub resumable: bool,
    /// Set by the first save.
    #[serde(skip)]
    id: Arc<OnceLock<ConversationId>>,
    #[serde(skip)]
    session: Option<Session>,
    #[serde(skip)]
    turn: Option<Turn>,
}

/// A form that the agent filled for this chat waits no longer.
impl Drop for Chat {
    fn drop(&mut self) {
        self.session.iter().for_each(Session::abandon);
    }
}

struct Turn {
    stop: CancellationToken,
    news: Receiver<News>,
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

enum News {
    Event(Event),
    /// The model could not be opened, so it never heard this message.
    Unsent(Option<String>, Option<Error>),
    Ended(Box<Conversation>, Result<Ending, Error>),
}

impl Chat {
    pub fn restore(profile: &Profile, id: ConversationId) -> Result<Self, String> {
        let saved = profile
            .conversation(id)
            .map_err(|error| error.to_string())?;
        let saved = saved.ok_or("it has been deleted")?;
        let mut chat: Self = serde_json::from_value(saved).map_err(|error| error.to_string())?;
        chat.messages.abandon_open_calls();
        chat.id = Arc::new(id.into());
        Ok(chat)
    }

    pub fn id(&self) -> Option<ConversationId> {
        self.id.get().copied()
    }

    pub fn is_running(&self) -> bool {
        self.turn.is_some()
    }

    pub fn stop(&self) {
        self.turn.iter().for_each(|turn| turn.stop.cancel());
    }

    /// Starts a turn on `tab`. With no message it goes on where the last one ended.
    pub fn start(
        &mut self,
        message: Option<String>,
        tab: TabId,
        model: Chosen,
        (services, approvals): (&Services, &Approvals),
        ctx: Context,
    ) {
        let session = self.session.get_or_insert_with(|| {
            let options = Options {
                prompter: Arc::new(approvals.clone()),
                conversation: self.conversation.origins(),
                ..(services.session_options)(Caller::Agent)
            };
            Session::new(services.browser.clone(), options)
        });
        session.use_tab(tab);
        let (session, mut conversation) = (session.clone(), self.conversation.clone());
        if let Some(message) = &message {
            self.messages.push(Message::User(message.clone()));
        }
        let (stop, (sender, news)) = (CancellationToken::new(), channel());
        self.turn = Some(Turn {
            stop: stop.clone(),
            news,
        });
        self.resumable = false;
        let tell = move |news| {
            let _ = sender.send(news);
            ctx.request_repaint();
        };
        services.runtime.spawn(async move {
            let model = match stop.run_until_cancelled(model.open()).await {
                Some(Ok(model)) => model,
                failed => return tell(News::Unsent(message, failed.and_then(Result::err))),
            };
            let on_event = |event| tell(News::Event(event));
            let turn = conversation.turn(model, &session, message.as_deref(), &stop, on_event);
            let ending = turn.await;
            tell(News::Ended(conversation.into(), ending));
        });
    }

    /// Takes in what the running turn has done since the last frame.
    pub fn catch_up(&mut self, records: &Records) {
        while let Some(turn) = &self.turn {
            let last = match turn.news.try_recv() {
                Err(TryRecvError::Empty) => return,
                Ok(News::Event(event)) => {
                    let acted = matches!(event, Event::CallEnded(_));
                    self.messages.follow(event);
                    if acted {
                        self.save(records);
                    }
                    continue;
                }
                Ok(News::Unsent(message, error)) => {
                    self.draft.insert_str(0, &message.unwrap_or_default());
                    error.map(|error| Message::Error(error.to_string()))
                }
                Ok(News::Ended(conversation, ending)) => {
                    self.conversation = *conversation;
                    self.resumable = matches!(ending, Err(_) | Ok(Ending::StepLimit));
                    last_word(ending)
                }
                Err(TryRecvError::Disconnected) => Some(Message::Error(
                    "The turn ended with an internal error.".into(),
                )),
            };
            last.into_iter().for_each(|last| self.messages.push(last));
            self.turn = None;
            self.save(records);
        }
    }

    pub fn save(&self, records: &Records) {
        let asked = |message: &&Message| matches!(message, Message::User(_));
        let Some(Message::User(first)) = self.messages.all().iter().find(asked) else {
            return;
        };
        let (title, id) = (shorten(first, 80).into_owned(), self.id.clone());
        let content = json!({"messages": self.messages, "conversation": self.conversation});
        records.write(move |profile| {
            let _ = id.set(profile.save_conversation(id.get().copied(), &title, &content)?);
            Ok(())
        });
    }
}

fn last_word(ending: Result<Ending, Error>) -> Option<Message> {
    match ending {
        Ok(Ending::Answered(text)) => {
            (text.is_empty()).then(|| Message::Notice("The model had nothing to add.".into()))
        }
        Ok(Ending::Stopped) => Some(Message::Notice("Stopped.".into())),
        Ok(Ending::StepLimit) => Some(Message::Notice(format!("Paused after {MAX_STEPS} steps."))),
        Err(error) => Some(Message::Error(error.to_string())),
    }
}
