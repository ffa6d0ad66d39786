//! Converts a Llama-family model from safetensors to a quantised GGUF.

mod gguf;
mod tokenizer;

use std::borrow::Cow;
use std::f32::consts::TAU;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use llama_cpp_sys_2 as sys;
use memmap2::Mmap;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::gguf::{Gguf, Tensor, c_path};

/// A tensor's name in the checkpoint, and in llama.cpp.
const MODEL_TENSORS: [(&str, &str); 3] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
];
const LAYER_TENSORS: [(&str, &str); 9] = [
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

#[derive(Deserialize)]
struct Family {
    model_type: String,
}

#[derive(Deserialize)]
struct Config {
    model_type: String,
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    max_position_embeddings: u32,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    #[serde(alias = "rope_parameters")]
    rope_scaling: Option<Rope>,
    vocab_size: u32,
}

#[derive(Deserialize)]
#[serde(tag = "rope_type", rename_all = "lowercase")]
enum Rope {
    Default {
        rope_theta: Option<f32>,
    },
    Llama3 {
        rope_theta: Option<f32>,
        factor: f32,
        low_freq_factor: f32,
        high_freq_factor: f32,
        original_max_position_embeddings: f32,
    },
}

impl Config {
    fn head_size(&self) -> u32 {
        self.head_dim
            .unwrap_or(self.hidden_size / self.num_attention_heads.max(1))
    }

    fn rope_base(&self) -> f32 {
        let nested = self.rope_scaling.as_ref().and_then(
            |(Rope::Default { rope_theta } | Rope::Llama3 { rope_theta, .. })| *rope_theta,
        );
        self.rope_theta.or(nested).unwrap_or(10_000.0)
    }

    /// Llama 3 slows its long wavelengths down, and llama.cpp wants the divisor of each.
    fn rope_divisors(&self) -> Option<Vec<f32>> {
        let Some(Rope::Llama3 {
            factor,
            low_freq_factor: low,
            high_freq_factor: high,
            original_max_position_embeddings: span,
            ..
        }) = self.rope_scaling
        else {
            return None;
        };
        let divisor = |pair: u32| {
            let wavelength = TAU
                * self
                    .rope_base()
                    .powf(2.0 * pair as f32 / self.head_size() as f32);
            let kept = ((span / wavelength - low) / (high - low)).clamp(0.0, 1.0);
            ((1.0 - kept) / factor + kept).recip()
        };
        Some((0..self.head_size() / 2).map(divisor).collect())
    }

    fn describe(&self, gguf: &mut Gguf) {
        let family = &self.model_type;
        gguf.set_text("general.architecture", family);
        for (key, value) in [
            ("block_count", self.num_hidden_layers),
            ("context_length", self.max_position_embeddings),
            ("embedding_length", self.hidden_size),
            ("feed_forward_length", self.intermediate_size),
            ("attention.head_count", self.num_attention_heads),
            (
                "attention.head_count_kv",
                self.num_key_value_heads.unwrap_or(self.num_attention_heads),
            ),
            ("attention.key_length", self.head_size()),
            ("attention.value_length", self.head_size()),
            ("rope.dimension_count", self.head_size()),
            ("vocab_size", self.vocab_size),
        ] {
            gguf.set_u32(&format!("{family}.{key}"), value);
        }
        gguf.set_f32(&format!("{family}.rope.freq_base"), self.rope_base());
        gguf.set_f32(
            &format!("{family}.attention.layer_norm_rms_epsilon"),
            self.rms_norm_eps,
        );
    }
}

/// Writes `weights` whole or not at all.
pub fn import(folder: &Path, weights: &Path, threads: i32) -> Result<()> {
    let (full, quantised) = (
        weights.with_extension("full"),
        weights.with_extension("part"),
    );
    let result = convert(folder, &full)
        .and_then(|()| quantise(&full, &quantised, threads))
        .and_then(|()| {
            File::open(&quantised)?.sync_all()?;
            Ok(fs::rename(&quantised, weights)?)
        });
    for scratch in [full, quantised] {
        let _ = fs::remove_file(scratch);
    }
    result.with_context(|| format!("cannot import {}", folder.display()))
}

fn convert(folder: &Path, output: &Path) -> Result<()> {
    let Family { model_type } = read_json(&folder.join("config.json"))?;
    ensure!(
        matches!(model_type.as_str(), "llama" | "smollm3"),
        "only Llama-family safetensors can be imported, and this is {model_type}; use a GGUF of it"
    );
    let config: Config = read_json(&folder.join("config.json"))?;
    let mut gguf = Gguf::new();
    config.describe(&mut gguf);
    tokenizer::describe(folder, &config, &mut gguf)?;

    let files = map_safetensors(folder)?;
    let mut tensors = Vec::new();
    for file in &files {
        for (name, view) in SafeTensors::deserialize(file)?.tensors() {
            if !name.ends_with("rotary_emb.inv_freq") {
                tensors.push(
                    tensor(&name, &view, config.head_size() as usize)
                        .with_context(|| format!("tensor {name}"))?,
                );
            }
        }
    }
    tensors.extend(
        config
            .rope_divisors()
            .map(|divisors| Tensor::vector("rope_freqs.weight".into(), &divisors)),
    );
    tensors.sort_by(|a, b| a.name.cmp(&b.name));
    ensure!(
        tensors.windows(2).all(|pair| pair[0].name != pair[1].name),
        "it holds more than one checkpoint"
    );
    gguf.write(output, &tensors)
}

fn map_safetensors(folder: &Path) -> Result<Vec<Mmap>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.starts_with("model") && name.ends_with(".safetensors") {
            // SAFETY: the file is only read, and nothing of ours writes it meanwhile.
            files.push(unsafe { Mmap::map(&File::open(folder.join(name))?) }?);
        }
    }
    ensure!(!files.is_empty(), "it has no model*.safetensors");
    Ok(files)
}

fn tensor<'a>(name: &str, view: &TensorView<'a>, head_size: usize) -> Result<Tensor<'a>> {
    let name = llama_name(name).context("it is no part of a Llama model")?;
    let (kind, widen): (_, fn(&[u8]) -> f32) = match view.dtype() {
        Dtype::F32 => (sys::GGML_TYPE_F32, |b| {
            f32::from_le_bytes([b[0], b[1], b[2], b[3]])
        }),
        Dtype::BF16 => (sys::GGML_TYPE_BF16, |b| {
            f32::from_le_bytes([0, 0, b[0], b[1]])
        }),
        // SAFETY: a pure conversion.
        Dtype::F16 => (sys::GGML_TYPE_F16, |b| unsafe {
            sys::ggml_fp16_to_fp32(u16::from_le_bytes([b[0], b[1]]))
        }),
        other => bail!("{other:?} weights are not supported"),
    };
    let (data, width) = (view.data(), view.dtype().bitsize() / 8);
    match *view.shape() {
        [_] => Ok(Tensor::vector(
            name,
            &data.chunks(width).map(widen).collect::<Vec<_>>(),
        )),
        [rows, columns] if rows * columns > 0 => {
            let data = if name.ends_with("attn_q.weight") || name.ends_with("attn_k.weight") {
                ensure!(
                    head_size > 0 && rows % head_size == 0,
                    "its shape disagrees with config.json"
                );
                Cow::Owned(pair_up_rows(data, columns * width, head_size))
            } else {
                Cow::Borrowed(data)
            };
            Ok(Tensor {
                name,
                kind,
                shape: vec![columns as i64, rows as i64],
                data,
            })
        }
        _ => bail!("it is neither a vector nor a matrix"),
    }
}

fn llama_name(name: &str) -> Option<String> {
    let stem = name.strip_suffix(".weight")?;
    let look_up = |table: &[(&str, &'static str)], key: &str| {
        table
            .iter()
            .find(|(theirs, _)| *theirs == key)
            .map(|(_, ours)| *ours)
    };
    let Some(in_layer) = stem.strip_prefix("model.layers.") else {
        return Some(format!("{}.weight", look_up(&MODEL_TENSORS, stem)?));
    };
    let (layer, part) = in_layer.split_once('.')?;
    Some(format!(
        "blk.{}.{}.weight",
        layer.parse::<u16>().ok()?,
        look_up(&LAYER_TENSORS, part)?
    ))
}

/// Transformers rotates each row of a head with the one half a head on; llama.cpp, with its neighbour.
fn pair_up_rows(data: &[u8], row_bytes: usize, head_size: usize) -> Vec<u8> {
    let heads = data
        .chunks(row_bytes * head_size)
        .map(|head| head.split_at(head.len() / 2));
    let pairs =
        heads.flat_map(|(first, second)| first.chunks(row_bytes).zip(second.chunks(row_bytes)));
    pairs
        .flat_map(|(first, second)| [first, second])
        .collect::<Vec<_>>()
        .concat()
}

fn quantise(input: &Path, output: &Path, threads: i32) -> Result<()> {
    let (input, output) = (c_path(input)?, c_path(output)?);
    // SAFETY: the paths and the parameters outlive the call.
    let status = unsafe {
        let parameters = sys::llama_model_quantize_params {
            nthread: threads,
            ftype: sys::LLAMA_FTYPE_MOSTLY_Q4_K_M,
            ..sys::llama_model_quantize_default_params()
        };
        sys::llama_model_quantize(input.as_ptr(), output.as_ptr(), &parameters)
    };
    ensure!(status == 0, "quantising failed");
    Ok(())
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || {
        anyhow::Ok(serde_json::from_str(
            fs::read_to_string(path)?.trim_start_matches('\u{feff}'),
        )?)
    };
    read().with_context(|| path.file_name().unwrap_or_default().display().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_paired_within_each_head() {
        assert_eq!(pair_up_rows(b"aabbccddAABBCCDD", 2, 4), b"aaccbbddAACCBBDD");
    }

    #[test]
    fn tensors_get_their_llama_names() {
        assert_eq!(
            llama_name("model.layers.7.mlp.up_proj.weight").as_deref(),
            Some("blk.7.ffn_up.weight")
        );
        assert_eq!(llama_name("model.layers.7.self_attn.q_proj.bias"), None);
    }

    #[test]
    fn llama3_slows_only_long_wavelengths() {
        let config: Config = serde_json::from_value(serde_json::json!({
            "model_type": "llama", "hidden_size": 2048, "intermediate_size": 1, "num_hidden_layers": 1, "num_attention_heads": 32,
            "max_position_embeddings": 1, "rms_norm_eps": 1e-5, "vocab_size": 1, "rope_theta": 500_000.0,
            "rope_scaling": {"rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 8192},
        }))
        .unwrap();
        let divisors = config.rope_divisors().unwrap();
        assert_eq!((divisors.len(), divisors[0], divisors[31]), (32, 1.0, 32.0));
        assert!(divisors.is_sorted());
    }
}
