//! Each feature at one size and at ten times that, to find what is slow or grows too fast.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::http::Http;
use crate::mcp::Mcp;
use crate::peer::{Client, Programs};
use crate::site;
use crate::stats::Samples;

/// A page of `size` things, and text that a listing or a reading of it holds only if it is whole.
fn page(kind: &str, size: usize) -> Option<(String, String)> {
    let each = |item: &dyn Fn(usize) -> String| (1..=size).map(item).collect::<String>();
    let form = |controls: String| {
        format!("<form toolname=t tooldescription='A form.'>{controls}<button>Send</button></form>")
    };
    let tool = |name: &str, execute: &str| {
        format!(
            "document.modelContext.registerTool({{name: {name}, description: 'A tool.', execute: {execute}}})"
        )
    };
    let body = match kind {
        "tools" => format!(
            "<script>for (let n = 1; n <= {size}; n++) {}</script>",
            tool("`item${n}`", "() => n")
        ),
        "controls" => form(each(&|n| {
            format!("<label>Field {n} <input name=item{n}></label>")
        })),
        "options" => form(format!(
            "<select name=s>{}</select>",
            each(&|n| format!("<option>item{n}"))
        )),
        "frames" => each(&|n| {
            format!(
                "<iframe srcdoc=\"<script>{}</script>\"></iframe>",
                tool(&format!("'item{n}'"), "() => 1")
            )
        }),
        "paragraphs" => each(&|n| {
            format!("<p>Some words about <a href=#{n}>item{n}</a>, and <button>more</button>")
        }),
        // Forms that are no tools, with every change that would matter if they were.
        "forms" => {
            each(&|n| {
                format!(
                    "<form><label>item{n} <input name=a></label><select name=b><option>x</select></form>"
                )
            }) + "<script>for (let n = 0; n < 10; n++) for (const form of [...document.forms]) {
                    const [input, select] = form.querySelectorAll('input, select');
                    Object.assign(input, {name: n, value: n, required: n % 2});
                    input.previousSibling.data += '.';
                    select.append(new Option(n));
                    select.firstChild.remove();
                }</script>"
        }
        "kilobytes" => format!(
            "<script>{}</script>",
            tool(
                "'t'",
                &format!("() => 'x'.repeat({size} * 1000) + 'item{size}'")
            )
        ),
        _ => return None,
    };
    Some((
        format!("<!doctype html><title>Page</title>{body}"),
        format!("item{size}"),
    ))
}

/// The command's words after the URL's place, the kind of page, and its larger size.
const COMMANDS: &[(&[&str], &str, usize)] = &[
    (&["tools", "--json"], "tools", 10_000),
    (&["tools", "--json"], "controls", 1_000),
    (&["tools", "--json"], "options", 10_000),
    (&["tools", "--json"], "frames", 50),
    (&["call", "t"], "kilobytes", 10_000),
    (&["read"], "paragraphs", 2_000),
    (&["screenshot", "page.png"], "paragraphs", 2_000),
    (&["check"], "tools", 1_000),
    (&["eval", "--smoke", "cases.json"], "tools", 1_000),
    (&["read"], "forms", 1_000),
    (&["read", "--no-webmcp"], "forms", 1_000),
];

pub fn run(programs: &Programs, runs: u16) -> Result<()> {
    let site = site::serve(|path| {
        let (kind, size) = path.split_once('/')?;
        Some(page(kind, size.parse().ok()?)?.0.into())
    })?;
    println!("| | Of | A tenth of that (ms) | All (ms) |\n|---|---|---|---|");
    let row = |name: &str,
               kind: &str,
               most: usize,
               step: &dyn Fn(&str, usize, &mut Samples) -> Result<()>| {
        let mut cells = [most / 10, most].map(|size| (size, Samples::default()));
        for (size, samples) in &mut cells {
            let url = format!("{site}{kind}/{size}");
            (0..runs)
                .try_for_each(|_| step(&url, *size, samples))
                .with_context(|| name.to_owned())?;
        }
        println!(
            "| {name} | {most} {kind} | {} | {} |",
            cells[0].1, cells[1].1
        );
        anyhow::Ok(())
    };

    let folder = tempfile::tempdir()?;
    let call = json!({"functionName": "item7", "result": 7});
    let case = json!({"messages": [{"role": "user", "type": "message", "content": "Seven"}], "expectedCall": [call]});
    std::fs::write(
        folder.path().join("cases.json"),
        json!(vec![case; 10]).to_string(),
    )?;
    for &(words, kind, most) in COMMANDS {
        row(
            &format!("`trimtab {}`", words.join(" ")),
            kind,
            most,
            &|url, size, samples| {
                let mut command = Command::new(&programs.trimtab);
                command
                    .arg(words[0])
                    .arg(url)
                    .args(&words[1..])
                    .current_dir(folder.path());
                let output = samples.time(|| Ok(command.output()?))?;
                let last = page(kind, size).context("no such page")?.1;
                let whole = match words[0] {
                    "screenshot" | "eval" => output.status.success(),
                    // Its tools all have one description, which is a finding for each.
                    "check" => output.status.code().is_some_and(|code| code < 2),
                    _ => {
                        output.status.success() && String::from_utf8(output.stdout)?.contains(&last)
                    }
                };
                ensure!(whole, "{}", String::from_utf8_lossy(&output.stderr));
                Ok(())
            },
        )?;
    }

    let over_mcp =
        |tool: &str, kind: &str, most: usize, arguments: &dyn Fn(&mut Mcp) -> Result<Value>| {
            row(&format!("MCP `{tool}`"), kind, most, &|url, _, samples| {
                let mut client = Mcp::trimtab(programs)?;
                client.open(url, "")?;
                let arguments = arguments(&mut client)?;
                samples.time(|| client.tool(tool, arguments)).map(drop)
            })
        };
    over_mcp("list_tools", "tools", 10_000, &|_| Ok(json!({})))?;
    over_mcp("call_tool", "controls", 1_000, &|_| {
        Ok(json!({"name": "t", "arguments": {"item1": "x"}}))
    })?;
    over_mcp("read_page", "paragraphs", 2_000, &|_| Ok(json!({})))?;
    over_mcp("screenshot", "paragraphs", 2_000, &|_| Ok(json!({})))?;
    over_mcp("act", "paragraphs", 2_000, &|client| {
        client.tool("read_page", json!({}))?;
        Ok(json!({"action": "click", "ref": "e2"}))
    })?;
    row("MCP `tabs`, opening", "tabs", 50, &|_, tabs, samples| {
        let mut client = Mcp::trimtab(programs)?;
        let open = json!({"action": "new", "url": format!("{site}tools/10")});
        samples.time(|| (0..tabs).try_for_each(|_| client.tool("tabs", open.clone()).map(drop)))
    })?;
    let open = |url: &str| json!({ "url": url });
    row(
        "HTTP, launch to `navigate`",
        "tools",
        1_000,
        &|url, _, samples| {
            samples.time(|| Http::start(programs)?.tool("navigate", open(url), "item1"))
        },
    )?;
    row(
        "HTTP `call_tool`",
        "tools",
        10_000,
        &|url, size, samples| {
            let mut client = Http::start(programs)?;
            client.tool("navigate", open(url), "item1")?;
            let (call, answer) = (
                json!({"name": format!("item{size}")}),
                format!(r#""result":{size}"#),
            );
            (0..20)
                .try_for_each(|_| samples.time(|| client.tool("call_tool", call.clone(), &answer)))
        },
    )?;
    println!();
    Ok(())
}
