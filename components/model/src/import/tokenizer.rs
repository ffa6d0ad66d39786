//! A checkpoint's byte-level BPE tokenizer and chat template, as GGUF metadata.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use llama_cpp_sys_2 as sys;
use serde::Deserialize;
use serde_json::Value;

use super::gguf::Gguf;
use super::{Config, read_json};

#[derive(Deserialize)]
struct Tokenizer {
    added_tokens: Vec<AddedToken>,
    pre_tokenizer: Value,
    model: Bpe,
}

#[derive(Deserialize)]
struct AddedToken {
    id: usize,
    content: String,
    special: bool,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, usize>,
    merges: Vec<Merge>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair(String, String),
}

pub fn describe(folder: &Path, config: &Config, gguf: &mut Gguf) -> Result<()> {
    let Tokenizer {
        added_tokens,
        pre_tokenizer,
        model,
    } = read_json(&folder.join("tokenizer.json"))?;
    let settings: Value = read_json(&folder.join("tokenizer_config.json"))?;
    let splitter = match (
        config.model_type.as_str(),
        pre_tokenizer["pretokenizers"][0]["type"].as_str(),
    ) {
        ("smollm3", _) => "smaug-bpe",
        (_, Some("Digits")) => "smollm",
        (_, Some("Split")) => "llama-bpe",
        _ => bail!("its tokenizer is not that of SmolLM or Llama 3; use a GGUF of it"),
    };
    gguf.set_text("tokenizer.ggml.model", "gpt2");
    gguf.set_text("tokenizer.ggml.pre", splitter);

    let mut tokens: Vec<String> = (0..config.vocab_size)
        .map(|id| format!("[PAD{id}]"))
        .collect();
    let mut kinds = vec![sys::LLAMA_TOKEN_TYPE_UNUSED as i32; tokens.len()];
    let ordinary = model
        .vocab
        .into_iter()
        .map(|(text, id)| (id, text, sys::LLAMA_TOKEN_TYPE_NORMAL));
    let added = added_tokens.into_iter().map(|token| {
        (
            token.id,
            token.content,
            if token.special {
                sys::LLAMA_TOKEN_TYPE_CONTROL
            } else {
                sys::LLAMA_TOKEN_TYPE_USER_DEFINED
            },
        )
    });
    for (id, text, kind) in ordinary.chain(added) {
        *tokens
            .get_mut(id)
            .context("tokenizer.json has more tokens than config.json says")? = text;
        kinds[id] = kind as i32;
    }
    gguf.set_texts("tokenizer.ggml.tokens", &tokens);
    gguf.set_i32s("tokenizer.ggml.token_type", &kinds);
    let join = |merge| match merge {
        Merge::Joined(text) => text,
        Merge::Pair(first, second) => format!("{first} {second}"),
    };
    gguf.set_texts(
        "tokenizer.ggml.merges",
        &model.merges.into_iter().map(join).collect::<Vec<_>>(),
    );

    for role in ["bos_token", "eos_token"] {
        let text = settings[role].get("content").unwrap_or(&settings[role]);
        if let Some(id) = tokens.iter().position(|token| text == token) {
            gguf.set_u32(&format!("tokenizer.ggml.{role}_id"), id as u32);
        }
    }
    let template = fs::read_to_string(folder.join("chat_template.jinja")).ok();
    if let Some(template) = template.as_deref().or(settings["chat_template"].as_str()) {
        gguf.set_text("tokenizer.chat_template", template);
    }
    Ok(())
}
