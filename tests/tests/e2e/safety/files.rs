use std::fs;

use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use tempfile::{TempDir, tempdir};
use trimtab_tests::{command, run};

use super::web::{Web, browse};

const PICTURE: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>"#;

/// A folder whose page tells its parent, or the test, that it ran.
fn local_files() -> (TempDir, String) {
    let folder = tempdir().unwrap();
    for (name, text) in [
        ("script.js", "window.ran = true"),
        ("style.css", "body { color: red }"),
        ("picture.svg", PICTURE),
        (
            "page.html",
            "<script>parent.postMessage('ran', '*')</script>local text",
        ),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let url = format!("file://{}", folder.path().display());
    (folder, url)
}

#[test]
fn a_web_page_cannot_include_frame_or_open_a_file() {
    let (folder, files) = local_files();
    let script = format!(
        r#"const files = "{files}";
        onmessage = () => say("frame-ran", "");
        await say("script", await add("script", {{ src: files + "/script.js" }}));
        await say("image", await add("img", {{ src: files + "/picture.svg" }}));
        await say("style", await add("link", {{ rel: "stylesheet", href: files + "/style.css" }}));
        await say("fetch", await get(files + "/page.html").catch(() => "refused"));
        await say("redirect", await add("script", {{ src: "/redirect" }}));
        await add("iframe", {{ src: files + "/page.html" }});
        await add("iframe", {{ src: files }});
        const inner = `<iframe src="${{files}}/page.html"></iframe>`;
        await add("iframe", {{ sandbox: "allow-scripts", srcdoc: inner }});
        say("ran", window.ran)"#
    );
    let target = format!("{files}/script.js");
    let redirect = get(move || async move { Redirect::to(&target) });
    let web = Web::with(
        Router::new().route("/redirect", redirect),
        &[("/", &script)],
    );
    let _browser = browse(&mut command(folder.path()), &web.at("a", "/"));
    let refused = ["script", "image", "style", "fetch", "redirect"].map(|kind| (kind, "refused"));
    web.expect(&[&refused[..], &[("ran", "undefined")]].concat());
}

#[test]
fn a_web_page_cannot_send_its_tab_to_a_file_or_a_data_url() {
    let (folder, files) = local_files();
    for target in [
        format!("{files}/page.html"),
        "data:text/html,local text".into(),
    ] {
        let form = format!(
            "document.body.innerHTML = `<form toolname=go tooldescription=Go toolautosubmit
               action='{target}'><button>Go</button></form>`"
        );
        let web = Web::new(&[("/", &form)]);
        let call = run(command(folder.path()).args(["call", "--json", &web.at("a", "/"), "go"]));
        let outcome = call.exits(0).json();
        assert!(outcome.get("url").is_none(), "{outcome}");
    }
}

#[test]
fn the_users_own_files_load_each_other() {
    let (folder, files) = local_files();
    let page = r#"<script src="script.js"></script><link rel="stylesheet" href="style.css">
      <body><img src="picture.svg"><script>
        const framed = new Promise((resolve) => onmessage = (event) => resolve(event.data));
        const loaded = new Promise((resolve) => onload = resolve);
        document.modelContext.registerTool({ name: "look", description: "Look", execute: async () =>
          (await loaded, [ran, getComputedStyle(document.body).color, document.images[0].width, await framed].join())
        });
      </script><iframe src="page.html"></iframe>
      <form toolname=go tooldescription=Go toolautosubmit action="page.html"><button>Go</button></form>"#;
    fs::write(folder.path().join("index.html"), page).unwrap();
    let call = |tool| {
        let url = format!("{files}/index.html");
        run(command(folder.path()).args(["call", "--json", &url, tool]))
            .exits(0)
            .json()
    };
    assert_eq!(call("look")["result"], "true,rgb(255, 0, 0),9,ran");
    assert_eq!(call("go")["url"], format!("{files}/page.html"));
}
