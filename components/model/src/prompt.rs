//! From a request to tokens. Text from outside never becomes one of the model's special tokens.

use anyhow::{Context, Result, ensure};
use llama_cpp_2::model::{LlamaChatMessage, LlamaChatTemplate, LlamaModel};
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token_type::LlamaTokenAttr;
use serde::Serialize;
use serde_json::ser::Formatter;
use serde_json::{Value, json};

use crate::readable;
use crate::wire::{Message, Request, Tool};

pub const CALL_START: &str = "<tool_call>";
pub const CALL_END: &str = "</tool_call>";
/// Stands for each message's content while the chat template is applied.
const SLOT: &str = "\u{e000}";

/// Shows what a small model does not take from instructions: to call at once, to leave out what the
/// user did not give, and to keep what they gave before.
const EXAMPLE: &str = r#"Leave out every optional argument that the user did not mention. For example, with a function find_hotel(city, stars, maxPrice, pool, notes):
User: I need somewhere in Oslo under 90.
<tool_call>
{"name": "find_hotel", "arguments": {"city": "Oslo", "maxPrice": 90}}
</tool_call>
User: It should have a pool.
<tool_call>
{"name": "find_hotel", "arguments": {"city": "Oslo", "maxPrice": 90, "pool": true}}
</tool_call>

"#;
const BEFORE_TOOLS: &str = "### Tools

You may call one or more functions to assist with the user query.
You are provided with function signatures within <tools></tools> XML tags:

<tools>
";
const AFTER_TOOLS: &str = r#"</tools>

For each function call, return a json object with function name and arguments within <tool_call></tool_call> XML tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>

"#;

/// A run of the prompt.
enum Piece {
    /// Our own markup, in which special tokens count.
    Markup(String),
    Text(String),
}

use Piece::{Markup, Text};

pub fn tokens(model: &LlamaModel, request: &Request) -> Result<Vec<LlamaToken>> {
    let turns = turns(request, single_token(model, "<think>").is_some());
    let frames = frames(model, turns.iter().map(|(role, _)| *role))?;
    let vocabulary = model.vocab();
    let mut tokens = Vec::from_iter(vocabulary.should_add_bos().then(|| vocabulary.bos()));
    for (frame, (_, pieces)) in frames.iter().zip(&turns) {
        tokens.extend(markup(model, frame));
        for piece in pieces {
            tokens.extend(match piece {
                Markup(text) => markup(model, text),
                Text(text) => plain(model, text),
            });
        }
    }
    Ok(tokens)
}

/// The messages by role, ending with the start of the model's own.
fn turns(request: &Request, can_think: bool) -> Vec<(&'static str, Vec<Piece>)> {
    // An empty thought is how such models are told to answer at once.
    let opening = || Vec::from_iter(can_think.then(|| Markup("<think>\n\n</think>\n".into())));
    let mut turns = vec![("system", system(request))];
    for message in &request.messages {
        let (role, pieces) = match message {
            Message::Situation(text) => ("system", vec![Text(text.clone())]),
            Message::User(text) => ("user", vec![Text(text.clone())]),
            Message::Result(text) => (
                "user",
                tagged("<tool_response>", text, "</tool_response>").into(),
            ),
            Message::Assistant { text, calls } => {
                let mut pieces = opening();
                pieces.push(Text(text.clone()));
                for (index, call) in calls.iter().enumerate() {
                    pieces.extend((index > 0).then(|| Text("\n".into())));
                    pieces.extend(tagged(CALL_START, &spaced(&json!(call)), CALL_END));
                }
                ("assistant", pieces)
            }
        };
        match turns.last_mut() {
            Some(("user", earlier)) if role == "user" => {
                earlier.extend([Text("\n".into())].into_iter().chain(pieces))
            }
            _ => turns.push((role, pieces)),
        }
    }
    turns.push(("assistant", opening()));
    turns
}

fn tagged(start: &str, text: &str, end: &str) -> [Piece; 3] {
    [
        Markup(start.into()),
        Text(format!("\n{text}\n")),
        Markup(end.into()),
    ]
}

/// Laid out as SmolLM3 was trained, down to the sentences around the tools: with others it calls far
/// less readily. Other tool-calling models know the same tags.
fn system(request: &Request) -> Vec<Piece> {
    let Request {
        today,
        instructions,
        tools,
        ..
    } = request;
    let mut pieces = vec![Text(format!(
        "## Metadata\n\nKnowledge Cutoff Date: June 2025\nToday Date: {today}\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n{instructions}\n\n"
    ))];
    let describe = |tool: &Tool| {
        let parameters = readable::schema(&tool.parameters);
        spaced(
            &json!({"name": tool.name, "description": tool.description, "parameters": parameters}),
        ) + "\n"
    };
    if !tools.is_empty() {
        pieces.extend([
            Markup(EXAMPLE.into()),
            Markup(BEFORE_TOOLS.into()),
            Text(tools.iter().map(describe).collect()),
            Markup(AFTER_TOOLS.into()),
        ]);
    }
    pieces
}

/// What the model's chat template puts before each message's content.
fn frames(model: &LlamaModel, roles: impl Iterator<Item = &'static str>) -> Result<Vec<String>> {
    let mut messages = roles
        .map(|role| LlamaChatMessage::new(role.into(), SLOT.into()))
        .collect::<Result<Vec<_>, _>>()?;
    messages.pop();
    let template = model
        .chat_template(None)
        .or_else(|_| LlamaChatTemplate::new("chatml"))?;
    let text = model
        .apply_chat_template(&template, &messages, true)
        .context("its chat template is not one that llama.cpp knows")?;
    let frames: Vec<String> = text.split(SLOT).map(Into::into).collect();
    ensure!(
        frames.len() == messages.len() + 1,
        "its chat template leaves messages out"
    );
    Ok(frames)
}

pub fn markup(model: &LlamaModel, text: &str) -> Vec<LlamaToken> {
    model.vocab().tokenize(text.as_bytes(), false, true)
}

/// The token for `tag`, if the model has one.
pub fn single_token(model: &LlamaModel, tag: &str) -> Option<LlamaToken> {
    <[LlamaToken; 1]>::try_from(markup(model, tag))
        .ok()
        .map(|[token]| token)
}

pub fn is_special(model: &LlamaModel, token: LlamaToken) -> bool {
    model
        .vocab()
        .attr(token)
        .intersects(LlamaTokenAttr::Control | LlamaTokenAttr::UserDefined)
}

pub fn plain(model: &LlamaModel, text: &str) -> Vec<LlamaToken> {
    let vocabulary = model.vocab();
    let tokenize = |bytes: &[u8]| vocabulary.tokenize(bytes, false, false);
    // llama.cpp finds added tokens, such as the tags of a call, even when told not to.
    let spell_out = |token| match is_special(model, token) {
        true => vocabulary
            .token_to_piece(token, true, None)
            .chunks(1)
            .flat_map(tokenize)
            .collect(),
        false => vec![token],
    };
    tokenize(text.as_bytes())
        .into_iter()
        .flat_map(spell_out)
        .collect()
}

/// JSON with a space after each comma and colon, as models write it, so that a call in the history
/// has the tokens that are already cached.
pub fn spaced(value: &Value) -> String {
    struct Spaced;
    impl Formatter for Spaced {
        fn begin_array_value<W: ?Sized + std::io::Write>(
            &mut self,
            out: &mut W,
            first: bool,
        ) -> std::io::Result<()> {
            out.write_all(if first { b"" } else { b", " })
        }
        fn begin_object_key<W: ?Sized + std::io::Write>(
            &mut self,
            out: &mut W,
            first: bool,
        ) -> std::io::Result<()> {
            self.begin_array_value(out, first)
        }
        fn begin_object_value<W: ?Sized + std::io::Write>(
            &mut self,
            out: &mut W,
        ) -> std::io::Result<()> {
            out.write_all(b": ")
        }
    }
    let mut bytes = Vec::new();
    value
        .serialize(&mut serde_json::Serializer::with_formatter(
            &mut bytes, Spaced,
        ))
        .expect("memory takes any value");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}
