//! What agents see of frames, and of documents that come and go.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use serde_json::{Value, json};
use trimtab_tests::{Mcp, Site, html, trimtab};

use super::tool;

fn listed(url: &str) -> Value {
    let tools = trimtab(["tools", url, "--json"]).exits(0).json();
    let tools = tools.as_array().unwrap().iter();
    tools
        .map(|tool| json!([tool["name"], tool["origin"]]))
        .collect()
}

#[test]
fn an_agent_sees_each_permitted_frame_under_its_true_origin() {
    let widgets = Site::pages([
        ("/in", &*tool("in", "() => origin")),
        ("/out", &tool("out", "() => 1")),
    ]);
    let (allowed, denied) = (
        widgets.cross_site_url("/in"),
        widgets.cross_site_url("/out"),
    );
    let boxed = tool("boxed", "() => 2");
    let site = Site::page(&format!(
        "<iframe allow=tools src={allowed}></iframe><iframe src={denied}></iframe>\
         <iframe sandbox=allow-scripts allow=tools srcdoc=\"{boxed}\"></iframe>{}",
        tool("top", "() => 3")
    ));
    let (url, widget_origin) = (site.url("/"), widgets.cross_site_url(""));
    assert_eq!(
        listed(&url),
        json!([
            ["boxed", "null"],
            ["in", widget_origin],
            ["top", site.origin()]
        ])
    );
    assert_eq!(
        trimtab(["call", &url, "in", "--json"]).exits(0).json()["result"],
        widget_origin
    );
    assert_eq!(
        trimtab(["call", &url, "boxed", "--json"]).exits(0).json()["result"],
        2
    );
    trimtab(["call", &url, "out"]).exits(3);
}

#[test]
fn a_header_turns_off_scripts_forms_and_frames() {
    let body = format!(
        "<form toolname=f tooldescription=d></form><iframe src=/frame></iframe>{}",
        tool("t", "() => 1")
    );
    let blocked = get(move || async move {
        (
            [("permissions-policy", "tools=()")],
            axum::response::Html(body),
        )
    });
    let site = Site::new(
        Router::new()
            .route("/", blocked)
            .route("/frame", html(&tool("u", "() => 1"))),
    );
    assert_eq!(listed(&site.url("/")), json!([]));
}

#[test]
fn a_listing_waits_for_timers_announced_tools_and_redirects() {
    let register = |name: &str| {
        format!(
            "document.modelContext.registerTool({{name: '{name}', description: 'd', execute() {{}}}})"
        )
    };
    let late = format!(
        "<script>setTimeout(() => {}, 200); document.modelContext.waitForToolsUntil(\
         new Promise(done => setTimeout(done, 2500)).then(() => {}))</script>",
        register("timer"),
        register("announced")
    );
    let site = Site::pages([
        ("/", "<script>location.replace('/late')</script>"),
        ("/late", &late),
    ]);
    assert_eq!(
        listed(&site.url("/")),
        json!([["announced", site.origin()], ["timer", site.origin()]])
    );
}

#[test]
fn tools_return_from_the_back_forward_cache_with_their_state() {
    let widget = Site::page(&tool("inner", "() => self.n = (self.n ?? 0) + 1"));
    let home = format!(
        "<iframe allow=tools src={}></iframe>{}",
        widget.cross_site_url("/"),
        tool("count", "() => self.n = (self.n ?? 0) + 1")
    );
    let site = Site::pages([("/", &*home), ("/next", &tool("other", "() => 0"))]);
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&site.url("/"));
    for count in 1..=2 {
        for name in ["count", "inner"] {
            assert_eq!(mcp.call(name, json!({}))["result"], count, "{name}");
        }
        let away = mcp.navigate(&site.url("/next"));
        assert!(away.contains("other") && !away.contains("inner"), "{away}");
        mcp.text("navigate", json!({"url": "back"}));
    }
}

#[test]
fn a_call_settles_whatever_it_does_to_its_document() {
    let inner = tool(
        "vanish",
        "() => { frameElement.remove(); return new Promise(() => {}) }",
    );
    let home = [
        format!("<iframe srcdoc=\"{inner}\"></iframe>"),
        tool(
            "route",
            "() => { history.pushState(0, '', '/route'); return 1 }",
        ),
        tool("empty", "() => { location = '/empty'; return 2 }"),
        tool("leave", "() => { location = '/next'; return 3 }"),
    ];
    let next = tool(
        "abandon",
        "() => { location = '/last'; return new Promise(() => {}) }",
    );
    let site = Site::new(
        Router::new()
            .route("/", html(&home.concat()))
            .route("/empty", get(async || StatusCode::NO_CONTENT))
            .route("/next", html(&next))
            .route("/last", html("<p>Done</p>")),
    );
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&site.url("/"));
    for (name, expected) in [
        ("vanish", json!(["unknown", null, null])),
        ("route", json!(["completed", 1, site.url("/route")])),
        ("empty", json!(["completed", 2, null])),
        ("leave", json!(["completed", 3, site.url("/next")])),
        ("abandon", json!(["completed", "Done", site.url("/last")])),
    ] {
        let outcome = mcp.call(name, json!({}));
        assert_eq!(
            json!([outcome["status"], outcome["result"], outcome["url"]]),
            expected,
            "{outcome}"
        );
    }
}

#[test]
fn a_tool_that_is_always_being_registered_anew_can_be_called() {
    let site = Site::page(
        "<script>let old; (function render() {
            old?.abort(); old = new AbortController();
            document.modelContext.registerTool({name: 't', description: 'd', execute: ({n}) => n}, {signal: old.signal}).catch(() => {});
            if (!self.timer) self.timer = setInterval(render, 1);
        })()</script>",
    );
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&site.url("/"));
    for n in 0..100 {
        assert_eq!(mcp.call("t", json!({"n": n}))["result"], n);
    }
}

/// The broker takes no process's word for an origin, so the engine must vouch for every honest one.
#[test]
fn an_origin_that_is_inherited_or_reached_by_a_redirect_is_believed() {
    let page = "<body><iframe id=blank></iframe><iframe id=written srcdoc=Hi></iframe><script>
        const add = (name, view) =>
            view.document.modelContext.registerTool({name, description: 'd', execute() {}});
        const loaded = frame => new Promise(done => frame.onload = () => done(frame.contentWindow));
        const load = src => loaded(document.body.appendChild(Object.assign(document.createElement('iframe'), {src})));
        document.modelContext.waitForToolsUntil(Promise.all([
            add('top', window), add('blank', blank.contentWindow),
            loaded(written).then(view => add('srcdoc', view)),
            load(URL.createObjectURL(new Blob([`<script>(${add})('blob', window)</${'script'}>`], {type: 'text/html'}))),
        ]));
        </script>";
    let site = Site::page(page);
    let to = axum::response::Redirect::to(&site.url("/"));
    let door = Site::new(Router::new().route("/", get(async move || to)));
    let tools = trimtab(["tools", "--json", &door.cross_site_url("/")]).json();
    let tools = tools.as_array().unwrap().iter();
    let listed: Vec<_> = tools.map(|it| json!([it["name"], it["origin"]])).collect();
    let expected = ["blank", "blob", "srcdoc", "top"].map(|name| json!([name, site.origin()]));
    assert_eq!(listed, expected);
}

#[test]
fn a_popups_first_document_has_its_openers_origin() {
    let site = Site::page(
        r#"<button onclick="window.open().document.modelContext.registerTool(
            {name: 'inside', description: 'd', execute: () => 1})">Open</button>"#,
    );
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&site.url("/"));
    mcp.text("read_page", json!({}));
    let clicked = mcp.text("act", json!({"action": "click", "ref": "e1"}));
    let (_, rest) = clicked.split_once("opened tab ").unwrap();
    let number = rest.split(|c: char| !c.is_ascii_digit()).next();
    mcp.text("tabs", json!({"action": "switch", "tab": number}));
    assert_eq!(mcp.call("inside", json!({}))["origin"], site.origin());
}

#[test]
fn an_agent_finds_the_tools_of_a_lazy_frame_far_down_the_page() {
    let site = Site::pages([
        (
            "/",
            "<p style=height:9000px></p><iframe loading=lazy src=/far></iframe>",
        ),
        ("/far", &*tool("far", "() => 1")),
    ]);
    let url = site.url("/");
    assert_eq!(listed(&url), json!([["far", site.origin()]]));
    assert_eq!(
        trimtab(["call", &url, "far", "--json"]).exits(0).json()["result"],
        1
    );
}

#[test]
fn images_that_never_arrive_do_not_cost_a_page_its_scripts() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = silent.local_addr().unwrap();
    let images = String::from_iter((0..2_600).map(|n| format!("<img src=http://{silent}/{n}>")));
    let script =
        "document.modelContext.registerTool({name: 'late', description: 'A', execute() {}})";
    let site = Site::page(&format!(
        "{images}<script src=\"data:text/javascript,{script}\"></script>"
    ));
    assert_eq!(listed(&site.url("/")), json!([["late", site.origin()]]));
}

#[test]
fn a_result_comes_after_the_title_and_history_that_its_call_made() {
    let site = Site::page(&tool(
        "go",
        "({n}) => { document.title = 'Step ' + n; history.pushState(0, '', '?' + n) }",
    ));
    let mut mcp = Mcp::headless(&[]);
    for n in 0..20 {
        mcp.tool("tabs", json!({"action": "new", "url": site.url("/")}));
        mcp.call("go", json!({ "n": n }));
        let (name, arguments, expected) = match n % 2 {
            0 => ("tabs", json!({}), format!("Step {n}")),
            _ => ("navigate", json!({"url": "back"}), site.url("/") + r"\n"),
        };
        let reply = mcp.tool(name, arguments);
        assert!(
            reply["isError"] == false && reply.to_string().contains(&expected),
            "{reply}"
        );
        mcp.tool("tabs", json!({"action": "close"}));
    }
}
