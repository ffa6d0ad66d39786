use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::Redirect;
use axum::routing::get;
use tempfile::tempdir;
use trimtab_tests::{ClosedPort, Mcp, Site, command, run, trimtab};

use super::web::Web;

#[test]
fn a_page_that_cannot_be_opened_says_why() {
    let site = Site::new(
        Router::new()
            .route("/loop", get(async || Redirect::to("/loop")))
            .route("/away", get(async || Redirect::to("file:///nothing")))
            .route("/empty", get(async || StatusCode::NO_CONTENT))
            .route(
                "/pdf",
                get(async || ([(header::CONTENT_TYPE, "application/pdf")], "%PDF")),
            ),
    );
    let closed = ClosedPort::default();
    for (url, reason) in [
        (format!("http://{closed}/"), "refused the connection"),
        (
            site.url("/").replace("http", "https"),
            "does not speak HTTPS",
        ),
        (site.url("/loop"), "keeps redirecting"),
        (site.url("/away"), "not on the web"),
        (site.url("/empty"), "sent no page"),
        (site.url("/pdf"), "a download"),
    ] {
        let output = trimtab(["read", &url]).exits(6);
        assert!(output.stderr.contains(reason), "{url}: {output:?}");
    }
}

#[test]
fn text_of_any_kind_is_shown_as_text() {
    let markdown = get(async || ([(header::CONTENT_TYPE, "text/markdown")], "Crème brûlée"));
    let site = Site::new(Router::new().route("/", markdown));
    let output = trimtab(["read", &site.url("/")]).exits(0);
    assert!(output.stdout.contains("Crème brûlée"), "{output:?}");
}

#[test]
fn loopback_never_goes_through_a_proxy() {
    let (site, proxy) = (Site::page("Direct"), Site::page("Proxied"));
    let home = tempdir().unwrap();
    for url in [
        site.url("/"),
        format!("http://app.localhost:{}/", site.port),
    ] {
        let mut command = command(home.path());
        let output = run(command
            .env("http_proxy", proxy.origin())
            .args(["read", &url]))
        .exits(0);
        assert!(output.stdout.contains("Direct"), "{output:?}");
    }
}

#[test]
fn public_only_pages_reach_no_private_address_but_those_allowed() {
    let script = r#"
      const url = (host, label) => `http://${host}:${location.port}/cookies/${label}-sent`;
      const attempt = (url) => get(url).then(() => "reached", () => "refused");
      await say("address", await attempt(url("127.0.0.1", "address")));
      await say("name", await attempt(url("looks-public.test", "name")));
      await say("redirect", await attempt(`/set?next=${url("b.localhost", "redirect")}`));
      await add("iframe", { src: url("looks-public.test", "frame") });
      new WebSocket(url("looks-public.test", "socket").replace("http", "ws")).onclose =
        () => say("socket", "refused");"#;
    let (web, home) = (Web::new(&[("/", script)]), tempdir().unwrap());
    let hosts = home.path().join("hosts");
    std::fs::write(&hosts, "127.0.0.1 looks-public.test").unwrap();
    let mut command = command(home.path());
    command
        .env("HOST_FILE", hosts)
        .args(["mcp", "--headless", "--public-only"]);
    let mut browser = Mcp::start(command.args(["--allow", &web.at("a", "")]));
    browser.navigate(&web.at("a", "/"));
    web.expect(&["address", "name", "redirect", "socket"].map(|kind| (kind, "refused")));
}
