//! Adding tokens to a message, greedily: freely, as one of some texts, or by a grammar.

use anyhow::{Context, Result, ensure};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::sampling::LlamaSampler;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token::data::LlamaTokenData;
use llama_cpp_2::token::data_array::LlamaTokenDataArray;

use crate::engine::Engine;
use crate::{grammar, prompt};

/// How far below the best score to look for an allowed token. Checking one is slow, so the likely ones come first.
const MARGINS: [f32; 3] = [2.0, 12.0, f32::INFINITY];
/// How far below the best score a token no longer counts at all.
const NO_CHANCE: f32 = 20.0;
/// How long a cycle must have run to be a loop.
const LOOP_TOKENS: usize = 200;

#[derive(Debug)]
pub struct OutOfRoom;

impl std::fmt::Display for OutOfRoom {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the message is too long")
    }
}

pub struct Written {
    pub text: String,
    /// The probability of each token.
    pub chances: Vec<f32>,
}

pub struct Writer<'a, 'm> {
    pub engine: &'a mut Engine<'m>,
    pub model: &'m LlamaModel,
    /// The prompt, and the message so far.
    pub tokens: Vec<LlamaToken>,
    pub limit: usize,
}

impl Writer<'_, '_> {
    /// Writes words that do not begin with one of `barred`, until the message ends or `stop` comes. Says whether it came.
    pub fn text(
        &mut self,
        mut barred: &[LlamaToken],
        stop: Option<LlamaToken>,
        on_text: &mut dyn FnMut(String),
    ) -> Result<bool> {
        let mut pending = Vec::new();
        loop {
            let token = self.likeliest_but(std::mem::take(&mut barred))?;
            if self.model.vocab().is_eog(token) || Some(token) == stop {
                return Ok(Some(token) == stop);
            }
            self.tokens.push(token);
            if !prompt::is_special(self.model, token) {
                pending.extend(piece(self.model, token));
            }
            // A token may end in the middle of a character.
            if !std::str::from_utf8(&pending).is_err_and(|error| error.error_len().is_none()) {
                on_text(String::from_utf8_lossy(&std::mem::take(&mut pending)).into_owned());
            }
        }
    }

    /// Writes the likeliest of `texts`, none of which starts with another, and returns its place and probability.
    /// The model is consulted only where they differ.
    pub fn pick(&mut self, texts: impl Iterator<Item = String>) -> Result<(usize, f32)> {
        let model = self.model;
        let mut options: Vec<_> = texts
            .map(|text| prompt::plain(model, &text))
            .enumerate()
            .collect();
        let mut certainty = 1.0;
        for depth in 0.. {
            let rests = || options.iter().map(|(_, tokens)| &tokens[depth..]);
            let Some(&(mut token)) = rests().find_map(<[_]>::first) else {
                break;
            };
            if rests().any(|rest| rest.first() != Some(&token)) {
                let likely = self.likely_pieces()?;
                let heads: Vec<_> = rests()
                    .filter_map(<[_]>::first)
                    .map(|&head| piece(model, head))
                    .collect();
                let chance = |rest: &[LlamaToken]| {
                    let pieces: Vec<_> = rest.iter().map(|&token| piece(model, token)).collect();
                    chance_of_option(&pieces, &heads, &likely)
                };
                let chances = rests().filter_map(|rest| Some((*rest.first()?, chance(rest))));
                let best = chances.rev().max_by(|a, b| a.1.total_cmp(&b.1));
                let best = best.expect("one option has a token left");
                (token, certainty) = (best.0, certainty * best.1);
            }
            options.retain(|(_, tokens)| tokens.get(depth) == Some(&token));
            self.tokens.push(token);
        }
        let (index, _) = options.first().context("there is nothing to choose from")?;
        Ok((*index, certainty))
    }

    /// The text and probability of each token that has a chance of coming next.
    fn likely_pieces(&mut self) -> Result<Vec<(Vec<u8>, f32)>> {
        let (model, top) = (self.model, self.likeliest()?);
        let scores = self.scores()?;
        let (top_score, top_chance) = (scores[top.0 as usize], probability(scores, top));
        let likely =
            candidates(scores).filter(|candidate| candidate.logit() >= top_score - NO_CHANCE);
        let weigh = |candidate: LlamaTokenData| {
            (
                piece(model, candidate.id()),
                top_chance * (candidate.logit() - top_score).exp(),
            )
        };
        Ok(likely
            .map(weigh)
            .filter(|(piece, _)| !piece.is_empty())
            .collect())
    }

    /// Writes the likeliest text that the first usable grammar allows.
    pub fn constrained(&mut self, grammars: impl IntoIterator<Item = String>) -> Result<Written> {
        let model = self.model;
        let compile = |grammar: String| LlamaSampler::grammar(model, &grammar, grammar::ROOT).ok();
        let mut grammar = grammars
            .into_iter()
            .find_map(compile)
            .context("the tool's schema has no grammar")?;
        let end = LlamaTokenData::new(model.vocab().eos(), 0.0, 0.0);
        let (mut bytes, mut chances) = (Vec::new(), Vec::new());
        while best_allowed(&mut grammar, [end].into_iter()).is_none() {
            let scores = self.scores()?;
            let top = scores.iter().copied().fold(f32::MIN, f32::max);
            let token = MARGINS.into_iter().find_map(|margin| {
                let likely =
                    candidates(scores).filter(|candidate| candidate.logit() >= top - margin);
                best_allowed(
                    &mut grammar,
                    likely.filter(|candidate| !prompt::is_special(model, candidate.id())),
                )
            });
            let token = token.context("the tool's schema allows no value")?;
            chances.push(probability(scores, token));
            grammar.try_accept(token)?;
            self.tokens.push(token);
            bytes.extend(piece(model, token));
        }
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(Written { text, chances })
    }

    /// Writes our own markup, in which special tokens count.
    pub fn force(&mut self, markup: &str) {
        self.tokens.extend(prompt::markup(self.model, markup));
    }

    pub fn force_text(&mut self, text: &str) {
        self.tokens.extend(prompt::plain(self.model, text));
    }

    pub fn likeliest(&mut self) -> Result<LlamaToken> {
        self.likeliest_but(&[])
    }

    fn likeliest_but(&mut self, barred: &[LlamaToken]) -> Result<LlamaToken> {
        let allowed =
            candidates(self.scores()?).filter(|candidate| !barred.contains(&candidate.id()));
        best(allowed).context("the model gave no scores")
    }

    /// The probability that one of `tokens` comes next.
    pub fn chance_of(&mut self, tokens: &[LlamaToken]) -> Result<f32> {
        let scores = self.scores()?;
        Ok(tokens.iter().map(|&token| probability(scores, token)).sum())
    }

    fn scores(&mut self) -> Result<&[f32]> {
        ensure!(
            self.tokens.len() <= self.limit && !is_looping(&self.tokens),
            OutOfRoom
        );
        self.engine.scores(&self.tokens)
    }
}

/// The probability that the option made of `pieces` comes next. A model may split a word otherwise than the
/// tokenizer does, so any start of it counts, unless that is how another option begins: one of `heads`.
fn chance_of_option(pieces: &[Vec<u8>], heads: &[Vec<u8>], likely: &[(Vec<u8>, f32)]) -> f32 {
    let text = pieces.concat();
    let begins_it =
        |start: &Vec<u8>| *start == pieces[0] || text.starts_with(start) && !heads.contains(start);
    let starts = likely.iter().filter(|(start, _)| begins_it(start));
    starts.map(|(_, probability)| probability).sum()
}

/// Whether the tokens end in many turns of one cycle, which greedy decoding never leaves.
fn is_looping<T: PartialEq>(tokens: &[T]) -> bool {
    let latest = &tokens[tokens.len().saturating_sub(LOOP_TOKENS)..];
    latest.len() == LOOP_TOKENS
        && (1..=LOOP_TOKENS / 4).any(|period| latest[period..] == latest[..LOOP_TOKENS - period])
}

fn piece(model: &LlamaModel, token: LlamaToken) -> Vec<u8> {
    model.vocab().token_to_piece(token, false, None)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_gets_no_credit_for_the_start_of_another() {
        let heads = ["Items".into(), "Item".into()];
        let likely = [
            ("Item".into(), 0.5),
            ("Items".into(), 0.25),
            ("It".into(), 0.125),
        ];
        assert_eq!(chance_of_option(&["Items".into()], &heads, &likely), 0.375);
        assert_eq!(
            chance_of_option(&["Item".into(), "Price".into()], &heads, &likely),
            0.625
        );
    }

    #[test]
    fn a_loop_is_told_from_a_list() {
        assert!(is_looping("\"BA\", \"AA\", ".repeat(20).as_bytes()));
        assert!(!is_looping("0, ".repeat(20).as_bytes()));
        assert!(!is_looping(
            format!("{:?}", Vec::from_iter(0..99)).as_bytes()
        ));
    }
}
