//! From tokens to the scores of the next one, computing as little as it can.

use std::num::NonZeroU32;

use anyhow::{Context, Result, ensure};
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;

const CONTEXT: u32 = 8192;
/// Small, because work can be stopped only between batches.
const BATCH: usize = 128;
/// The CPU kernels take four tokens at a time, for about the price of two.
const LANES: usize = 4;
/// A guess from a shorter match costs more than it saves.
const MIN_OVERLAP: usize = 2;

pub struct Engine<'a> {
    pub model: &'a LlamaModel,
    context: LlamaContext<'a>,
    /// What the context holds. It may end in guesses.
    cached: Vec<LlamaToken>,
    /// Where in `cached` the last batch began, and from where on it has scores.
    batch_start: usize,
    scored_from: usize,
    is_stopped: fn() -> bool,
}

impl<'a> Engine<'a> {
    pub fn new(
        backend: &LlamaBackend,
        model: &'a LlamaModel,
        threads: i32,
        is_stopped: fn() -> bool,
    ) -> Result<Self> {
        ensure!(
            !model.is_recurrent() && !model.is_hybrid(),
            "recurrent models are not supported; serve this one with Ollama or llama-server"
        );
        let parameters = LlamaContextParams::default()
            .with_n_ctx(NonZeroU32::new(CONTEXT.min(model.n_ctx_train())))
            .with_n_batch((BATCH + LANES) as u32)
            .with_n_ubatch((BATCH + LANES) as u32)
            // On a CPU, plain attention is the faster.
            .with_flash_attention_policy(llama_cpp_sys_2::LLAMA_FLASH_ATTN_TYPE_DISABLED)
            .with_n_threads(threads)
            .with_n_threads_batch(threads);
        let context = model
            .new_context(backend, parameters)
            .context("not enough memory for the model")?;
        Ok(Self {
            model,
            context,
            cached: Vec::new(),
            batch_start: 0,
            scored_from: 0,
            is_stopped,
        })
    }

    /// The most tokens that [`Self::scores`] takes.
    pub fn capacity(&self) -> usize {
        self.context.n_ctx() as usize - LANES
    }

    /// The logit of each token that could follow `tokens`. Whatever they share with the tokens of the
    /// last call is not computed again.
    pub fn scores(&mut self, tokens: &[LlamaToken]) -> Result<&[f32]> {
        let last = tokens.len() - 1;
        let shared = self
            .cached
            .iter()
            .zip(tokens)
            .take_while(|(old, new)| old == new)
            .count();
        if shared <= last || last < self.scored_from {
            self.cached.truncate(shared.min(last));
            self.scored_from = usize::MAX;
            self.context
                .clear_kv_cache_seq(Some(0), Some(self.cached.len() as u32), None)?;
            while tokens.len() - self.cached.len() > BATCH {
                self.decode(&tokens[self.cached.len()..][..BATCH], usize::MAX)?;
            }
            let rest = &tokens[self.cached.len()..];
            let spare = rest.len().next_multiple_of(LANES) - rest.len();
            self.decode(&[rest, guess(tokens, spare)].concat(), last)?;
        }
        Ok(self
            .context
            .get_logits_ith((last - self.batch_start) as i32))
    }

    fn decode(&mut self, tokens: &[LlamaToken], scored_from: usize) -> Result<()> {
        ensure!(!(self.is_stopped)(), "stopped");
        let mut batch = LlamaBatch::new(tokens.len(), 1);
        for (position, &token) in (self.cached.len()..).zip(tokens) {
            batch.add(token, position as i32, &[0], position >= scored_from)?;
        }
        self.context.decode(&mut batch)?;
        (self.batch_start, self.scored_from) = (self.cached.len(), scored_from);
        self.cached.extend(tokens);
        Ok(())
    }
}

/// The `count` tokens that followed the latest, longest earlier occurrence of the text's end. Calls
/// mostly copy names and values from the prompt, so such guesses are often right.
fn guess<T: PartialEq>(tokens: &[T], count: usize) -> &[T] {
    let overlap = |end: usize| {
        tokens[..end]
            .iter()
            .rev()
            .zip(tokens.iter().rev())
            .take(8)
            .take_while(|(a, b)| a == b)
            .count()
    };
    let best = (1..=tokens.len().saturating_sub(count.max(1))).max_by_key(|&end| overlap(end));
    best.filter(|&end| overlap(end) >= MIN_OVERLAP)
        .map_or(&[], |end| &tokens[end..end + count])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guesses_from_the_longest_match() {
        assert_eq!(guess(b"abXYZ cb123 ab", 3), b"XYZ");
        assert_eq!(guess(b"abc", 3), b"");
        assert_eq!(guess(b"abcdefg", 3), b"");
    }
}
