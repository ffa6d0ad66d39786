//! The model's message: whether it calls a tool, which, and what it says.

use anyhow::Result;
use llama_cpp_2::token::LlamaToken;

use crate::arguments::{self, Filled};
use crate::engine::Engine;
use crate::prompt::{self, CALL_END, CALL_START};
use crate::said::Said;
use crate::wire::{Call, Message, Reply, Request, Tool};
use crate::writer::{OutOfRoom, Writer};

/// The part of the context that a prompt leaves for the answer.
const ANSWER_ROOM: usize = 768;
const MAX_ANSWER: usize = 2048;
const MAX_CALLS: usize = 6;
/// Probabilities that a message begins with a call.
const FAIR_CHANCE: f32 = 0.2;
const SLIM_CHANCE: f32 = 0.01;
/// Probabilities of a tool's name. Below the first, the model wants a tool that is not there.
const HAS_TOOL: f32 = 0.15;
const SURE_OF_TOOL: f32 = 0.7;

pub fn prompt_room(engine: &Engine) -> usize {
    engine.capacity().saturating_sub(ANSWER_ROOM)
}

pub fn answer(
    engine: &mut Engine,
    request: &Request,
    on_text: &mut dyn FnMut(String),
) -> Result<Reply> {
    let model = engine.model;
    let tokens = prompt::tokens(model, request)?;
    let (input, context) = (tokens.len(), prompt_room(engine));
    if input > context {
        return Ok(Reply::TooLong {
            tokens: input,
            context,
        });
    }
    let limit = engine.capacity().min(input + MAX_ANSWER);
    let mut author = Author {
        request,
        said: Said::of(&request.messages),
        call_token: prompt::single_token(model, CALL_START),
        writer: Writer {
            engine,
            model,
            tokens,
            limit,
        },
        calls: Vec::new(),
    };
    let cut_short = match author.message(on_text) {
        Ok(()) => false,
        Err(error) if error.is::<OutOfRoom>() => true,
        Err(error) => return Err(error),
    };
    Ok(Reply::Done {
        calls: author.calls,
        input_tokens: input as u64,
        output_tokens: (author.writer.tokens.len() - input) as u64,
        cut_short,
    })
}

struct Author<'a, 'm> {
    request: &'a Request,
    said: Said,
    /// `None` for a model that was not trained to call tools.
    call_token: Option<LlamaToken>,
    writer: Writer<'a, 'm>,
    calls: Vec<Call>,
}

impl<'a> Author<'a, '_> {
    fn message(&mut self, on_text: &mut dyn FnMut(String)) -> Result<()> {
        let has_tools = !self.request.tools.is_empty();
        let openings = if has_tools {
            self.openings()
        } else {
            Vec::new()
        };
        let at_once = has_tools && self.opens_with_call()?;
        let mut calling =
            at_once || self.writer.text(&openings, self.call_token, on_text)? && has_tools;
        while calling && self.calls.len() < MAX_CALLS {
            let call = match self.call()? {
                Ok(call) => call,
                Err(question) => {
                    on_text(if at_once {
                        question
                    } else {
                        format!("\n\n{question}")
                    });
                    break;
                }
            };
            if self.calls.contains(&call) {
                break;
            }
            self.calls.push(call);
            calling = self.another_call_follows()?;
        }
        Ok(())
    }

    /// Writes a call, or gives the question to ask in its place. A tool for which the model has to
    /// guess a value may be the wrong one, so the next best is tried first.
    fn call(&mut self) -> Result<Result<Call, String>> {
        let start = self.writer.tokens.len();
        let (tool, _) = self.begin_call(None)?;
        let first = self.finish_call(tool)?;
        if first.is_ok() || self.request.tools.len() == 1 {
            return Ok(first);
        }
        self.writer.tokens.truncate(start);
        match self.begin_call(Some(tool))? {
            (other, HAS_TOOL..) => Ok(self.finish_call(other)?.or(first)),
            _ => Ok(first),
        }
    }

    fn finish_call(&mut self, tool: &Tool) -> Result<Result<Call, String>> {
        let answers_user = self.calls.is_empty() && self.follows_user();
        let earlier = if answers_user {
            &self.request.messages[..]
        } else {
            &[]
        };
        let carried = arguments::carried_over(tool, earlier);
        let Filled {
            arguments,
            question,
        } = arguments::write(&mut self.writer, tool, &carried, &self.said)?;
        // A model that was not trained to call tools doubts everything.
        let question = question.filter(|_| answers_user && self.call_token.is_some());
        let name = tool.name.clone();
        Ok(question.map_or(Ok(Call { name, arguments }), Err))
    }

    fn follows_user(&self) -> bool {
        matches!(self.request.messages.last(), Some(Message::User(_)))
    }

    /// The tokens that begin a call. Models often leave the tag out and go straight to the JSON.
    fn openings(&self) -> Vec<LlamaToken> {
        let brace = prompt::single_token(self.writer.model, "{\"");
        self.call_token
            .map_or(Vec::new(), |tag| [tag].into_iter().chain(brace).collect())
    }

    /// Small models are too ready to talk about a task in place of doing it, most of all when they
    /// have just talked. So the surer they are of the tool, the less they need to want a call.
    fn opens_with_call(&mut self) -> Result<bool> {
        let openings = self.openings();
        if openings.is_empty() {
            return Ok(self.follows_user());
        }
        let wants_call = openings.contains(&self.writer.likeliest()?);
        let chance = self.writer.chance_of(&openings)?;
        if !self.follows_user() || chance < SLIM_CHANCE {
            return Ok(wants_call);
        }
        let is_follow_up = self
            .request
            .messages
            .iter()
            .any(|message| matches!(message, Message::Result(_)));
        let fair = if is_follow_up {
            FAIR_CHANCE / 2.0
        } else {
            FAIR_CHANCE
        };
        let before = self.writer.tokens.len();
        let (_, certainty) = self.begin_call(None)?;
        self.writer.tokens.truncate(before);
        Ok(certainty
            >= if wants_call || chance >= fair {
                HAS_TOOL
            } else {
                SURE_OF_TOOL
            })
    }

    fn another_call_follows(&mut self) -> Result<bool> {
        self.writer.force(CALL_END);
        let next = self.writer.likeliest()?;
        if Some(next) == prompt::single_token(self.writer.model, "\n") {
            self.writer.tokens.push(next);
        }
        Ok(Some(self.writer.likeliest()?) == self.call_token)
    }

    /// Writes a call up to its tool's name. Returns the tool, and the probability of that choice.
    fn begin_call(&mut self, except: Option<&Tool>) -> Result<(&'a Tool, f32)> {
        let is_open = |tool: &&Tool| except.is_none_or(|except| except.name != tool.name);
        let tools = Vec::from_iter(self.request.tools.iter().filter(is_open));
        self.writer.force(&format!("{CALL_START}\n{{\"name\": \""));
        let names = tools.iter().map(|tool| format!("{}\",", tool.name));
        let (index, certainty) = self.writer.pick(names)?;
        Ok((tools[index], certainty))
    }
}
