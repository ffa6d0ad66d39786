//! Finding model servers that already run on this machine.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use futures::future::join_all;
use serde_json::Value;
use url::Url;

use crate::{Choice, Provider};

const LLAMA_SERVER: &str = "http://127.0.0.1:8080/v1/";

/// The models of a running Ollama and llama-server, at their usual addresses. Takes a second at most.
/// Nothing is sent without a sign of the server, since its port may be another program's.
pub async fn discover() -> Vec<Choice> {
    let ollama = Choice {
        provider: Provider::Ollama,
        name: String::new(),
        base_url: None,
    };
    let llama_server = Choice {
        provider: Provider::OpenAi,
        name: String::new(),
        base_url: Url::parse(LLAMA_SERVER).ok(),
    };
    let programs = running_programs();
    let has_ollama = programs.contains("ollama") || std::env::var_os("OLLAMA_HOST").is_some();
    let servers = [
        has_ollama.then_some(&ollama),
        programs.contains("llama-server").then_some(&llama_server),
    ];
    let found = join_all(servers.into_iter().flatten().map(models_at)).await;
    found.into_iter().flatten().flatten().collect()
}

fn running_programs() -> HashSet<String> {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes
        .filter_map(|process| fs::read_to_string(process.path().join("comm")).ok())
        .map(|name| name.trim_end().into())
        .collect()
}

async fn models_at(server: &Choice) -> Option<Vec<Choice>> {
    let (path, list, field) = match server.provider {
        Provider::Ollama => ("api/tags", "models", "name"),
        _ => ("models", "data", "id"),
    };
    let client = reqwest::Client::builder().no_proxy().build().ok()?;
    let listing = get_json(&client, server.endpoint()?.join(path).ok()?).await?;
    let names = listing[list]
        .as_array()?
        .iter()
        .filter_map(|model| model[field].as_str());
    Some(
        names
            .map(|name| Choice {
                name: name.into(),
                ..server.clone()
            })
            .collect(),
    )
}

/// Asks a nearby server a question whose answer can be done without.
pub(crate) async fn get_json(client: &reqwest::Client, url: Url) -> Option<Value> {
    let response = client
        .get(url)
        .timeout(Duration::from_secs(1))
        .send()
        .await
        .ok()?;
    response.error_for_status().ok()?.json().await.ok()
}

#[cfg(test)]
mod tests {
    use axum::{Json, Router, routing::get};
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn lists_the_models_of_both_kinds_of_server() {
        let router = Router::new()
            .route(
                "/api/tags",
                get(Json(json!({"models": [{"name": "qwen3:8b"}]}))),
            )
            .route("/models", get(Json(json!({"data": [{"id": "a.gguf"}]}))));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        tokio::spawn(axum::serve(listener, router).into_future());
        for model in ["ollama:qwen3:8b", "openai:a.gguf"] {
            let choice = Choice::parse(model, Some(&address)).unwrap();
            let server = Choice {
                name: String::new(),
                ..choice.clone()
            };
            assert_eq!(models_at(&server).await, Some(vec![choice]));
        }
    }
}
