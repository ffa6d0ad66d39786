//! Pages without tools: `read_page`, `act`, `navigate`, `tabs` and `screenshot`.

use axum::Router;
use axum::routing::get;
use serde_json::{Value, json};
use trimtab_tests::{Mcp, Site, html, trimtab};

use super::reference;

fn open(site: &Site) -> (Mcp, String) {
    let mut mcp = Mcp::headless(&[]);
    mcp.navigate(&site.url("/"));
    let page = read(&mut mcp);
    (mcp, page)
}

#[track_caller]
fn read(mcp: &mut Mcp) -> String {
    mcp.text("read_page", json!({}))
}

#[track_caller]
fn click(mcp: &mut Mcp, page: &str, name: &str) -> String {
    mcp.text(
        "act",
        json!({"action": "click", "ref": reference(page, name)}),
    )
}

#[track_caller]
fn refusal(mcp: &mut Mcp, tool: &str, arguments: Value) -> String {
    let result = mcp.tool(tool, arguments);
    assert_eq!(result["isError"], true, "{result}");
    result["content"][0]["text"].as_str().unwrap().into()
}

#[test]
fn read_gives_text_controls_json_ld_and_llms_txt() {
    let page = r#"<title>Shop</title><h1>Kettles</h1><p hidden>unseen</p><a href=/more>More</a>
        <label>Password <input type=password value=hunter2></label>
        <script type=application/ld+json>{"@type": "Product"}</script>"#;
    let guide = get(|| async { "# Guide" });
    let site = Site::new(
        Router::new()
            .route("/", html(page))
            .route("/llms.txt", guide),
    );
    let read = trimtab(["read", &site.url("/"), "--json"]).exits(0).json();
    assert_eq!(read["title"], "Shop");
    assert_eq!(read["jsonLd"], json!([{"@type": "Product"}]));
    assert_eq!(read["llmsTxt"], "# Guide");
    let markdown = read["markdown"].as_str().unwrap();
    assert!(markdown.starts_with("# Kettles"), "{markdown}");
    assert!(
        markdown.contains(&format!("[More]({})", site.url("/more"))),
        "{markdown}"
    );
    assert!(markdown.contains("password \"Password\""), "{markdown}");
    assert!(
        !markdown.contains("unseen") && !markdown.contains("hunter2"),
        "{markdown}"
    );
}

#[test]
fn a_form_is_filled_and_sent_with_real_input() {
    let form = r#"<form action=/sent><label>Name <input name=name value=old></label>
        <label>Size <select name=size><option>Small<option value=l>Large</select></label>
        <label>Day <input name=day type=date></label><label>Note <textarea name=note>old</textarea></label>
        <label>Gone <input name=gone value=old></label>
        <div style="height: 3000px"></div><label><input type=checkbox name=gift> Gift</label>
        <input type=hidden name=real><button>Send</button></form>
        <script>const {gift, real} = document.forms[0]; gift.onclick = event => { real.value = event.isTrusted }</script>"#;
    let site = Site::pages([("/", form), ("/sent", "Thanks")]);
    let (mut mcp, page) = open(&site);
    for (name, text) in [
        ("Name", "Zoë 😀"),
        ("Day", "2027-03-04"),
        ("Note", "a\nb"),
        ("Gone", ""),
    ] {
        mcp.text(
            "act",
            json!({"action": "type", "ref": reference(&page, name), "text": text}),
        );
    }
    mcp.text(
        "act",
        json!({"action": "select", "ref": reference(&page, "Size"), "options": ["Large"]}),
    );
    click(&mut mcp, &page, "Gift");
    let sent = mcp.text(
        "act",
        json!({"action": "press", "ref": reference(&page, "Name"), "key": "Enter"}),
    );
    let query =
        "name=Zo%C3%AB+%F0%9F%98%80&size=l&day=2027-03-04&note=a%0D%0Ab&gone=&gift=on&real=true";
    assert!(sent.contains(query), "{sent}");
}

#[test]
fn typing_a_newline_submits_nothing() {
    let site = Site::page(
        "<form onsubmit='document.title = `sent`; return false'><input aria-label=Line></form>",
    );
    let (mut mcp, page) = open(&site);
    mcp.tool(
        "act",
        json!({"action": "type", "ref": reference(&page, "Line"), "text": "a\r\n"}),
    );
    assert!(!read(&mut mcp).contains("sent"));
}

#[test]
fn frames_and_shadow_roots_are_read_and_operated() {
    let widget = |name: &str| {
        format!(
            "<div id=host></div><script>const root = host.attachShadow({{mode: 'closed'}});
             root.innerHTML = '<input aria-label=\"{name} field\"><button>{name} button</button><p></p>';
             root.querySelector('button').onclick = () =>
                root.querySelector('p').textContent = '{name} got ' + root.querySelector('input').value</script>"
        )
    };
    let far = Site::page(&widget("Far"));
    let top = format!(
        "{}<iframe src=/near></iframe><div style='height: 2000px'></div>
         <iframe style='margin-left: 90px; border: 9px solid' src={}></iframe>",
        widget("Top"),
        far.cross_site_url("/")
    );
    let site = Site::pages([("/", top.as_str()), ("/near", &widget("Near"))]);
    let (mut mcp, page) = open(&site);
    assert!(
        page.contains(&format!(
            "<page-data origin=\"{}\">",
            far.cross_site_url("")
        )),
        "{page}"
    );
    for name in ["Top", "Near", "Far"] {
        let field = reference(&page, &format!("{name} field"));
        mcp.text(
            "act",
            json!({"action": "type", "ref": field, "text": "hello"}),
        );
        click(&mut mcp, &page, &format!("{name} button"));
        let after = read(&mut mcp);
        assert!(after.contains(&format!("{name} got hello")), "{after}");
        assert_eq!(reference(&after, &format!("{name} field")), field);
    }
}

#[test]
fn a_stale_reference_is_an_error_and_never_another_click() {
    let list = r#"<button id=a onclick="document.title = 'clicked'">Delete Ann</button>
        <button id=b onclick="document.title = 'clicked'">Leaves</button>
        <button style="position: fixed; top: 200px" onclick="document.title = 'clicked'">Covered</button>
        <div style="position: fixed; top: 190px; left: 0; width: 400px; height: 80px" onclick="document.title = 'clicked'"></div>
        <button onclick="a.textContent = 'Delete Bob'; b.replaceWith(b.cloneNode(true))">Shuffle</button>"#;
    let site = Site::page(list);
    let (mut mcp, page) = open(&site);
    let try_click = |mcp: &mut Mcp, name| {
        refusal(
            mcp,
            "act",
            json!({"action": "click", "ref": reference(&page, name)}),
        )
    };
    click(&mut mcp, &page, "Shuffle");
    assert!(try_click(&mut mcp, "Delete Ann").contains("stale"));
    assert!(try_click(&mut mcp, "Leaves").contains("stale"));
    assert!(try_click(&mut mcp, "Covered").contains("cover"));
    assert!(!read(&mut mcp).contains("clicked"));
    assert!(try_click(&mut mcp, "Delete Ann").contains("stale"));
    mcp.navigate("reload");
    read(&mut mcp);
    assert!(try_click(&mut mcp, "Shuffle").contains("stale"));
}

#[test]
fn scrolling_moves_the_page() {
    let site = Site::page(
        "<div style='height: 5000px'></div><script>onscroll = () => document.title = 'at ' + scrollY</script>",
    );
    let (mut mcp, _) = open(&site);
    mcp.text("act", json!({"action": "scroll", "direction": "down"}));
    let page = read(&mut mcp);
    assert!(page.contains("at 600"), "{page}");
}

#[test]
fn a_long_page_comes_in_parts() {
    let site = Site::page(&("<p>Some words of a long page.".repeat(1_000) + "<p>The end."));
    let (mut mcp, first) = open(&site);
    assert!(first.chars().count() <= 16_000 && !first.contains("The end."));
    let id = first.rsplit('"').nth(1).unwrap();
    assert!(
        mcp.text("call_result", json!({"id": id}))
            .contains("The end.")
    );
}

#[test]
fn history_and_tabs() {
    let site = Site::pages([
        (
            "/",
            "<title>One</title><a href=/two>Next</a> <a href=/two target=_blank>Aside</a>",
        ),
        ("/two", "<title>Two</title>"),
    ]);
    let (mut mcp, page) = open(&site);
    assert!(click(&mut mcp, &page, "Next").contains("/two"));
    assert!(!mcp.navigate("back").contains("/two"));
    assert!(mcp.navigate("forward").contains("/two"));
    assert!(refusal(&mut mcp, "navigate", json!({"url": "forward"})).contains("history"));
    assert!(
        refusal(&mut mcp, "navigate", json!({"url": "data:text/html,x"})).contains("only http")
    );

    mcp.text("tabs", json!({"action": "new", "url": "/"}));
    let tabs = mcp.text("tabs", json!({}));
    assert_eq!(tabs.matches("Tab ").count(), 2, "{tabs}");
    let first = tabs.split([' ', ':']).nth(1).unwrap();
    assert!(
        mcp.text("tabs", json!({"action": "switch", "tab": first}))
            .contains("/two")
    );
    assert_eq!(
        mcp.text("tabs", json!({"action": "close"}))
            .matches("Tab ")
            .count(),
        1
    );
    assert!(refusal(&mut mcp, "read_page", json!({})).contains("No page is open"));

    mcp.navigate(&site.url("/"));
    let page = read(&mut mcp);
    assert!(click(&mut mcp, &page, "Aside").contains("opened tab"));
}

#[test]
fn a_screenshot_is_an_image() {
    let (mut mcp, _) = open(&Site::page("Hello"));
    let result = mcp.tool("screenshot", json!({}));
    assert_eq!(
        result["content"][1]["mimeType"], "image/png",
        "{}",
        result["content"][0]
    );
}

#[test]
fn rich_text_is_typed_over() {
    let (mut mcp, page) = open(&Site::page("<div contenteditable>Draft</div>"));
    mcp.text(
        "act",
        json!({"action": "type", "ref": reference(&page, "Draft"), "text": "Hi Zoë"}),
    );
    let page = read(&mut mcp);
    assert!(page.contains(r#"textbox "Hi Zoë""#), "{page}");
}

#[test]
fn leaving_a_guarded_page_is_a_dialog() {
    let guarded =
        "<a href=/two>Leave</a><script>onbeforeunload = event => event.preventDefault()</script>";
    let site = Site::pages([("/", guarded), ("/two", "Two")]);
    let (mut mcp, page) = open(&site);
    assert!(click(&mut mcp, &page, "Leave").contains("leave-this-page dialog"));
    assert!(refusal(&mut mcp, "read_page", json!({})).contains("accept or dismiss"));
    mcp.text("act", json!({"action": "accept"}));
    assert!(read(&mut mcp).contains("Two"));
}
