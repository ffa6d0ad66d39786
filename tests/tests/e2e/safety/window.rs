//! What takes a window: downloads, and HTTP authentication.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use tempfile::tempdir;
use trimtab_tests::{Area, Screen, Site, command, eventually};

use super::web::{Web, browse};

/// A page that starts a download of each kind, and is still there afterwards.
fn exporter() -> Web {
    let attachment = |name: &'static str| {
        let disposition = format!("attachment; filename=\"{name}\"");
        get(async move || ([(header::CONTENT_DISPOSITION, disposition)], name))
    };
    let pdf = get(async || ([(header::CONTENT_TYPE, "application/pdf")], "%PDF"));
    let router = Router::new()
        .route("/attachment", attachment("../.hidden.txt"))
        .route("/sandboxed", attachment("sandboxed.txt"))
        .route("/plain", get(async || "plain"))
        .route("/paper", pdf);
    let script = r#"
      const link = (href, name) => {
        const link = Object.assign(document.createElement("a"), { href });
        link.download = name;
        link.click();
      };
      add("iframe", { src: "/sandboxed", sandbox: "" });
      add("iframe", { src: "/paper" });
      link("/plain", "named.txt");
      link("data:text/plain,data", "data.txt");
      link(URL.createObjectURL(new Blob(["blob"])), "blob.txt");
      await new Promise((resolve) => onload = resolve);
      location = "/attachment";
      setInterval(() => say("still", location.pathname), 100);"#;
    Web::with(router, &[("/", script)])
}

fn saved(folder: &Path) -> BTreeMap<String, String> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let read = |file: fs::DirEntry| {
        let text = fs::read_to_string(file.path()).ok()?;
        Some((file.file_name().into_string().ok()?, text))
    };
    files.filter_map(read).collect()
}

#[test]
fn downloads_are_saved_under_safe_names() {
    let (web, screen, home) = (exporter(), Screen::default(), tempdir().unwrap());
    let _browser = screen.start(home.path(), &[&web.at("a", "/")]);
    let expected = [
        ("_.hidden.txt", "../.hidden.txt"),
        ("blob.txt", "blob"),
        ("data.txt", "data"),
        ("named.txt", "plain"),
        ("paper.pdf", "%PDF"),
    ];
    let expected = BTreeMap::from(expected.map(|(name, text)| (name.into(), text.into())));
    let folder = home.path().join("Downloads");
    eventually("exactly those files are saved", || {
        saved(&folder) == expected
    });
    web.expect(&[("still", "/")]);
}

#[test]
fn without_a_window_nothing_is_saved() {
    let (web, home) = (exporter(), tempdir().unwrap());
    let _browser = browse(&mut command(home.path()), &web.at("a", "/"));
    web.expect(&[("still", "/")]);
    assert!(!home.path().join("Downloads").exists());
}

#[test]
fn an_http_password_serves_the_whole_origin_and_stays_out_of_the_url() {
    let guarded = async |headers: HeaderMap| match headers.get(header::AUTHORIZATION) {
        Some(given) if given == "Basic bWU6c2VjcmV0" => Html(
            "<script>fetch('/data').then((response) =>
               document.title = `${response.status} ${document.URL.includes('secret')}`)</script>",
        )
        .into_response(),
        _ => (
            StatusCode::UNAUTHORIZED,
            [(header::WWW_AUTHENTICATE, "Basic")],
        )
            .into_response(),
    };
    let site = Site::new(Router::new().fallback(guarded));
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let _browser = screen.start(home.path(), &[&site.url("/")]);
    let sign_in_button = 0x1d5bd6;
    let page = Area {
        left: 0,
        top: 200,
        right: 898,
        bottom: 800,
    };
    screen.expect_color(sign_in_button, page, 40);
    screen.type_text("me\tsecret");
    screen.keys("Return");
    screen.expect_title("200 false");
}
