//! Writing the model's message: greedily, with each call held to its tool's schema.

use anyhow::{Context, Result, ensure};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::sampling::LlamaSampler;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token::data::LlamaTokenData;
use llama_cpp_2::token::data_array::LlamaTokenDataArray;
use serde_json::{Map, Value, json};

use crate::engine::Engine;
use crate::prompt::{self, CALL_END, CALL_START};
use crate::said::Said;
use crate::wire::{Call, Message, Reply, Request, Tool};
use crate::{grammar, readable};

/// The part of the context that a prompt leaves for the answer.
const ANSWER_ROOM: usize = 768;
const MAX_ANSWER: usize = 2048;
const MAX_CALLS: usize = 6;
/// Small models are too ready to talk about a task in place of doing it. So the user's message is
/// answered with a call if the model gives that even this probability, and is then `SURE` of the tool.
const WORTH_TRYING: f32 = 0.01;
const SURE: f32 = 0.7;
/// What closes a call's arguments, and the call.
const CLOSE: &str = "}}\n";

#[derive(Debug)]
struct OutOfRoom;

impl std::fmt::Display for OutOfRoom {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the message is too long")
    }
}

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
    let call_token = prompt::single_token(model, CALL_START);
    let mut writer = Writer {
        engine,
        model,
        tokens,
        limit,
        call_token,
        calls: Vec::new(),
    };
    let cut_short = match writer.message(request, on_text) {
        Ok(()) => false,
        Err(error) if error.is::<OutOfRoom>() => true,
        Err(error) => return Err(error),
    };
    let output_tokens = (writer.tokens.len() - input) as u64;
    Ok(Reply::Done {
        calls: writer.calls,
        input_tokens: input as u64,
        output_tokens,
        cut_short,
    })
}

struct Writer<'a, 'm> {
    engine: &'a mut Engine<'m>,
    model: &'m LlamaModel,
    /// The prompt, and the message so far.
    tokens: Vec<LlamaToken>,
    limit: usize,
    /// `None` for a model that was not trained to call tools.
    call_token: Option<LlamaToken>,
    calls: Vec<Call>,
}

impl Writer<'_, '_> {
    fn message(&mut self, request: &Request, on_text: &mut dyn FnMut(String)) -> Result<()> {
        let tools = &request.tools;
        let follows_user = matches!(request.messages.last(), Some(Message::User(_)));
        let mut calling = (!tools.is_empty() && self.opens_with_call(tools, follows_user)?)
            || self.text(on_text)?;
        let said = Said::of(&request.messages);
        while calling && !tools.is_empty() && self.calls.len() < MAX_CALLS {
            let (tool, _) = self.begin_call(tools)?;
            self.force(" \"arguments\":");
            let arguments = self.arguments(&readable::schema(&tool.parameters), &said)?;
            let arguments = readable::restore(arguments, &tool.parameters);
            if self
                .calls
                .iter()
                .any(|made| made.name == tool.name && made.arguments == arguments)
            {
                break;
            }
            self.calls.push(Call {
                name: tool.name.clone(),
                arguments,
            });
            calling = self.another_call_follows()?;
        }
        Ok(())
    }

    fn opens_with_call(&mut self, tools: &[Tool], follows_user: bool) -> Result<bool> {
        let Some(tag) = self.call_token else {
            return Ok(follows_user);
        };
        // Models often leave the tag out and go straight to the JSON.
        let openings: Vec<_> = [tag]
            .into_iter()
            .chain(prompt::single_token(self.model, "{\""))
            .collect();
        if openings.contains(&self.likeliest()?) {
            return Ok(true);
        }
        let scores = self.scores()?;
        let chance: f32 = openings
            .iter()
            .map(|&token| probability(scores, token))
            .sum();
        if !follows_user || chance < WORTH_TRYING {
            return Ok(false);
        }
        let start = self.tokens.len();
        let (_, certainty) = self.begin_call(tools)?;
        self.tokens.truncate(start);
        Ok(certainty >= SURE)
    }

    /// Writes words, and says whether a call follows them.
    fn text(&mut self, on_text: &mut dyn FnMut(String)) -> Result<bool> {
        let vocabulary = self.model.vocab();
        let mut pending = Vec::new();
        loop {
            let token = self.likeliest()?;
            if vocabulary.is_eog(token) || Some(token) == self.call_token {
                return Ok(Some(token) == self.call_token);
            }
            self.tokens.push(token);
            if !prompt::is_special(self.model, token) {
                pending.extend(vocabulary.token_to_piece(token, false, None));
            }
            // A token may end in the middle of a character.
            if !std::str::from_utf8(&pending).is_err_and(|error| error.error_len().is_none()) {
                on_text(String::from_utf8_lossy(&std::mem::take(&mut pending)).into_owned());
            }
        }
    }

    fn another_call_follows(&mut self) -> Result<bool> {
        self.force(CALL_END);
        let next = self.likeliest()?;
        if self.model.vocab().token_to_piece(next, true, None) == b"\n" {
            self.tokens.push(next);
        }
        Ok(Some(self.likeliest()?) == self.call_token)
    }

    /// Writes a call up to its tool's name. Returns the tool, and the probability of that choice.
    fn begin_call<'t>(&mut self, tools: &'t [Tool]) -> Result<(&'t Tool, f32)> {
        self.force(&format!("{CALL_START}\n{{\"name\": \""));
        let (index, certainty) = self.pick(tools.iter().map(|tool| format!("{}\",", tool.name)))?;
        Ok((&tools[index], certainty))
    }

    /// Writes properties in any order, each at most once, and closes only when none is required.
    fn arguments(&mut self, schema: &Value, said: &Said) -> Result<Value> {
        let is_required = |name: &str| {
            schema["required"]
                .as_array()
                .is_some_and(|names| names.iter().any(|required| required == name))
        };
        let may_close =
            |left: &[(&String, &Value)]| !left.iter().any(|(name, _)| is_required(name));
        let mut left: Vec<(&String, &Value)> = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .collect();
        let mut arguments = Map::new();
        let start = self.tokens.len();
        loop {
            // A first property that came to nothing is taken back, or the model goes on to fill in all the rest.
            let opening = if arguments.is_empty() { " {" } else { " " };
            if arguments.is_empty() {
                self.tokens.truncate(start);
            }
            let names = left
                .iter()
                .map(|(name, _)| format!("{opening}{}:", json!(name)));
            let nothing =
                (arguments.is_empty() && may_close(&left)).then(|| format!("{opening}{CLOSE}"));
            let (next, _) = self.pick(names.chain(nothing))?;
            if next == left.len() {
                return Ok(arguments.into());
            }
            let (name, property) = left.remove(next);
            let tails = [
                (!left.is_empty()).then_some(","),
                may_close(&left).then_some(CLOSE),
            ];
            let tails: Vec<&str> = tails.into_iter().flatten().collect();
            let (written, certainty) =
                self.constrained(grammar::value_then(property, !is_required(name), &tails))?;
            let text = written
                .strip_suffix(CLOSE)
                .or(written.strip_suffix(','))
                .unwrap_or(&written);
            // A pattern can let through what JSON cannot hold. Validation then tells the model.
            let value = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
            if is_required(name) || said.supports(name, &value, certainty) {
                arguments.insert(name.clone(), value);
            }
            if written.ends_with(CLOSE) {
                return Ok(arguments.into());
            }
        }
    }

    /// Writes the likeliest of `texts`, none of which starts with another, and returns its place and probability.
    /// The model is consulted only where they differ.
    fn pick(&mut self, texts: impl Iterator<Item = String>) -> Result<(usize, f32)> {
        let mut certainty = 1.0;
        let mut options: Vec<(usize, Vec<LlamaToken>)> = texts
            .map(|text| prompt::plain(self.model, &text))
            .enumerate()
            .collect();
        for depth in 0.. {
            let mut next: Vec<LlamaToken> = options
                .iter()
                .filter_map(|(_, tokens)| tokens.get(depth).copied())
                .collect();
            next.dedup();
            if next.len() > 1 {
                let scores = self.scores()?;
                next.sort_by(|a, b| scores[b.0 as usize].total_cmp(&scores[a.0 as usize]));
                certainty *= probability(scores, next[0]);
            }
            let Some(&token) = next.first() else { break };
            options.retain(|(_, tokens)| tokens.get(depth) == Some(&token));
            self.tokens.push(token);
        }
        Ok((
            options
                .first()
                .context("there is nothing to choose from")?
                .0,
            certainty,
        ))
    }

    /// Writes the likeliest text that the first usable grammar allows. Returns it with its probability,
    /// which leaves out the last token: that one says what comes next.
    fn constrained(&mut self, grammars: impl IntoIterator<Item = String>) -> Result<(String, f32)> {
        let (mut certainty, mut latest) = (1.0, 1.0);
        let (model, vocabulary) = (self.model, self.model.vocab());
        let compile = |grammar: String| LlamaSampler::grammar(model, &grammar, grammar::ROOT).ok();
        let mut grammar = grammars
            .into_iter()
            .find_map(compile)
            .context("the tool's schema has no grammar")?;
        let mut bytes = Vec::new();
        while best_allowed(
            &mut grammar,
            [LlamaTokenData::new(vocabulary.eos(), 0.0, 0.0)].into_iter(),
        )
        .is_none()
        {
            let scores = self.scores()?;
            let best = scores.iter().copied().fold(f32::MIN, f32::max);
            // Checking a token against the grammar is slow, so the likely ones are tried first.
            let token = [2.0, 12.0, f32::INFINITY].into_iter().find_map(|margin| {
                let likely =
                    candidates(scores).filter(|candidate| candidate.logit() >= best - margin);
                best_allowed(
                    &mut grammar,
                    likely.filter(|candidate| !prompt::is_special(model, candidate.id())),
                )
            });
            let token = token.context("the tool's schema allows no value")?;
            (certainty, latest) = (certainty * latest, probability(scores, token));
            grammar.try_accept(token)?;
            self.tokens.push(token);
            bytes.extend(vocabulary.token_to_piece(token, false, None));
        }
        Ok((String::from_utf8_lossy(&bytes).into_owned(), certainty))
    }

    fn force(&mut self, markup: &str) {
        self.tokens.extend(prompt::markup(self.model, markup));
    }

    fn likeliest(&mut self) -> Result<LlamaToken> {
        best(candidates(self.scores()?)).context("the model gave no scores")
    }

    fn scores(&mut self) -> Result<&[f32]> {
        ensure!(self.tokens.len() <= self.limit, OutOfRoom);
        self.engine.scores(&self.tokens)
    }
}

fn probability(scores: &[f32], LlamaToken(id): LlamaToken) -> f32 {
    let odds: f32 = scores
        .iter()
        .map(|score| (score - scores[id as usize]).exp())
        .sum();
    odds.recip()
}

fn candidates(scores: &[f32]) -> impl Iterator<Item = LlamaTokenData> {
    (0..)
        .zip(scores)
        .map(|(id, &score)| LlamaTokenData::new(LlamaToken(id), score, 0.0))
}

fn best(candidates: impl Iterator<Item = LlamaTokenData>) -> Option<LlamaToken> {
    let possible = candidates.filter(|candidate| candidate.logit().is_finite());
    possible
        .max_by(|a, b| a.logit().total_cmp(&b.logit()))
        .map(|candidate| candidate.id())
}

fn best_allowed(
    grammar: &mut LlamaSampler,
    candidates: impl Iterator<Item = LlamaTokenData>,
) -> Option<LlamaToken> {
    let mut candidates = LlamaTokenDataArray::from_iter(candidates, false);
    grammar.apply(&mut candidates);
    best(candidates.data.into_iter())
}
