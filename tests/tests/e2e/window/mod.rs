//! The window, under Xvfb with real input. Pages report what they see in their titles.

mod drawing;
mod leaving;

use std::path::Path;

use axum::Router;
use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::response::{Html, Redirect};
use axum::routing::{get, post};
use serde_json::json;
use tempfile::tempdir;
use trimtab_tests::{
    Area, Say, Screen, ScriptedModel, Site, command, eventually, html, processes, run,
};

const PAGE: Area = Area {
    left: 0,
    top: 84,
    right: 898,
    bottom: 800,
};
pub const SIDEBAR: Area = Area {
    left: 902,
    top: 84,
    right: 1280,
    bottom: 800,
};
/// Colours of the light theme.
pub const ACCENT: u32 = 0x1d5bd6;
const BADGE: u32 = 0xd8e2f3;
const SELECTED: u32 = 0xe3ebfa;
const SUCCESS: u32 = 0x13703e;
const WARNING: u32 = 0x8f5400;
/// Behind the start page's verdict on faulty markup.
const NOT_VALID: u32 = 0xfce8e6;
/// A colour that only the tests' pages use, to mark what to click.
const MARK: u32 = 0xff00ff;

/// A point on the button whose top edge starts at `corner`.
fn inside(corner: (usize, usize)) -> (usize, usize) {
    (corner.0 + 20, corner.1 + 8)
}

#[track_caller]
pub fn click_on(screen: &Screen, rgb: u32, area: Area, run: usize) {
    screen.click(inside(screen.expect_color(rgb, area, run)), 1);
}

pub fn go(screen: &Screen, url: &str) {
    screen.type_text(url);
    screen.keys("Return");
}

fn audit(home: &Path) -> String {
    run(command(home).args(["audit", "--json"])).stdout
}

#[test]
fn the_sidebar_runs_the_start_pages_tool() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let browser = screen.start(home.path(), &[]);
    screen.expect_title("Trimtab");
    // The badge in the address bar, the tool's row, its one field, and Run.
    let badge = screen.expect_color(BADGE, SIDEBAR.rows(50..70), 40);
    screen.click(badge, 1);
    screen.click((1100, 164), 1);
    screen.keys("Tab Tab Tab");
    screen.type_text(r#"{"@context": "https://schema.org", "@type": "Event"}"#);
    let below_form = SIDEBAR.rows(400..800);
    assert_eq!(screen.find(SUCCESS, below_form, 1), None);
    assert_eq!(screen.find(NOT_VALID, PAGE, 200), None);
    click_on(&screen, ACCENT, below_form, 50);
    screen.expect_color(SUCCESS, below_form, 1);
    screen.expect_color(NOT_VALID, PAGE, 200);
    screen.keys("ctrl+q");
    browser.finish().exits(0);
    let log = audit(home.path());
    assert!(
        log.contains("validate_schema") && log.contains("completed"),
        "{log}"
    );
}

fn shop() -> Site {
    let sign_in = "<title>Sign in</title><form method=post action=/sign-in><input name=user autofocus></form>";
    let order = r#"<form toolname=order tooldescription="Orders a thing" method=post action=/order>
        <input name=item><button style="background: #f0f; border: 0; width: 90px; height: 40px"></button></form>"#;
    let account = move |headers: HeaderMap| async move {
        Html(match headers.get(COOKIE) {
            Some(cookie) => format!(
                "<title>Account of {}</title>{order}",
                cookie.to_str().unwrap()
            ),
            None => sign_in.into(),
        })
    };
    let signed_in = |body: String| async move {
        (
            [(SET_COOKIE, format!("{body}; Max-Age=3600; HttpOnly"))],
            Redirect::to("/"),
        )
    };
    let ordered = |body: String| async move { Html(format!("<title>Ordered {body}</title>")) };
    Site::new(
        Router::new()
            .route("/", get(account))
            .route("/sign-in", post(signed_in))
            .route("/order", post(ordered))
            .route("/other", html("<title>Other</title>")),
    )
}

#[test]
fn a_sign_in_and_the_tabs_outlive_a_kill() {
    let (screen, home, site) = (Screen::default(), tempdir().unwrap(), shop());
    let model = ScriptedModel::new([Say::call("order", json!({"item": "kettle"}))]);
    let browser = screen.start(
        home.path(),
        &[
            "--model",
            "openai:scripted",
            "--base-url",
            &model.base_url(),
            &site.url("/"),
        ],
    );
    screen.expect_title("Sign in");
    go(&screen, "ada");
    screen.expect_title("Account of user=ada");

    screen.keys("ctrl+e");
    go(&screen, "Order a kettle");
    screen.expect_color(WARNING, SIDEBAR, 200);

    let allow = screen.expect_color(ACCENT, SIDEBAR.rows(300..670), 280);
    assert_eq!(model.requests().len(), 1, "the call waits for the person");
    screen.click(inside(allow), 1);
    eventually("the model hears of the form", || {
        model
            .requests()
            .iter()
            .any(|asked| asked.mentions("awaiting_user"))
    });
    click_on(&screen, MARK, PAGE, 40);
    screen.expect_title("Ordered item=kettle");

    screen.keys("alt+Left");
    screen.expect_title("Account of user=ada");
    screen.keys("ctrl+t");
    go(&screen, &site.url("/other"));
    screen.expect_title("Other");
    drop(browser);

    let _browser = screen.start(home.path(), &[]);
    screen.expect_title("Other");
    screen.keys("ctrl+1");
    screen.expect_title("Account of user=ada");

    // In the settings: "Clear data", its first box, and "Clear now".
    screen.keys("ctrl+comma");
    screen.expect_color(SELECTED, PAGE.rows(160..190), 150);
    for place in [(340, 378), (470, 195), (505, 424)] {
        screen.click(place, 1);
    }
    screen.expect_color(SUCCESS, PAGE, 1);
    screen.keys("Escape F5");
    screen.expect_title("Sign in");
}

#[test]
fn a_second_start_opens_its_address_in_the_first() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let site = Site::pages([
        ("/", "<title>First</title>"),
        ("/2", "<title>Second</title>"),
    ]);
    let _browser = screen.start(home.path(), &[&site.url("/")]);
    screen.expect_title("First");
    run(screen.command(home.path()).arg(site.url("/2"))).exits(0);
    screen.expect_title("Second");
    screen.keys("ctrl+w");
    screen.expect_title("First");
    screen.keys("ctrl+shift+t");
    screen.expect_title("Second");
}

const ECHO: &str =
    "<title>Ready</title><script>onkeydown = event => document.title = `Key ${event.key}`</script>";

#[test]
fn an_endless_loop_leaves_the_chrome_and_other_sites_alone() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let stuck = "<title>Calm</title><script>onkeydown = () => { document.title = 'Stuck'; for (;;); }</script>";
    let site = Site::pages([("/", stuck), ("/echo", ECHO)]);
    let browser = screen.start(home.path(), &[&site.url("/")]);
    screen.expect_title("Calm");
    screen.keys("x");
    screen.expect_title("Stuck");
    screen.keys("ctrl+t");
    go(&screen, &site.cross_site_url("/echo"));
    screen.expect_title("Ready");
    screen.keys("k");
    screen.expect_title("Key k");

    screen.keys("ctrl+1");
    screen.expect_color(WARNING, PAGE, 1);
    screen.click((260, 103), 1);
    click_on(&screen, ACCENT, PAGE, 100);
    screen.expect_title("Calm");
    screen.keys("ctrl+q");
    browser.finish().exits(0);
}

#[test]
fn a_killed_content_process_leaves_a_page_that_reloads() {
    let (screen, home, site) = (Screen::default(), tempdir().unwrap(), Site::page(ECHO));
    let browser = screen.start(home.path(), &[&site.url("/")]);
    screen.expect_title("Ready");
    screen.keys("a");
    screen.expect_title("Key a");
    processes::kill_pages(browser.0.id());
    click_on(&screen, ACCENT, PAGE, 100);
    screen.expect_title("Ready");
    screen.keys("b");
    screen.expect_title("Key b");
}

#[test]
fn a_page_gets_the_wheel_its_dialogs_and_its_select() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let site = Site::page(
        r#"<title>Ready</title><body style="height: 5000px; background: #888">
        <select style="width: 99px; height: 40px; background: #f0f" onchange="document.title = this.value"><option>Tea<option>Water</select>
        <script>
          onscroll = () => document.title = 'Scrolled';
          onkeyup = event => { if (event.key == 'p') document.title = `Name ${prompt('Name?')}`; };
        </script>"#,
    );
    let _browser = screen.start(home.path(), &[&site.url("/")]);
    click_on(&screen, MARK, PAGE, 40);
    screen.expect_color(0xffffff, PAGE, 200);
    screen.keys("End Return");
    screen.expect_title("Water");
    screen.keys("p");
    screen.expect_color(ACCENT, PAGE, 300);
    go(&screen, "Ada");
    screen.expect_title("Name Ada");
    screen.click((400, 400), 5);
    screen.expect_title("Scrolled");
}

#[test]
fn a_page_reads_the_clipboard_only_when_the_person_pastes() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let site = Site::page(
        "<title>Ready</title><input value=secret><script>
          oncopy = () => document.title = 'Copied';
          onpaste = event => document.title = `Pasted ${event.clipboardData.getData('text/plain')}`;
          onkeydown = async ({key}) => {
            if (key == 'r') document.title = `Read [${await navigator.clipboard.readText().catch(() => '')}]`;
          };
        </script>",
    );
    let _browser = screen.start(home.path(), &[&site.url("/")]);
    screen.expect_title("Ready");
    screen.keys("Tab ctrl+a ctrl+c");
    screen.expect_title("Copied");
    screen.keys("r");
    screen.expect_title("Read []");
    screen.keys("ctrl+v");
    screen.expect_title("Pasted secret");
}

#[test]
fn with_no_display_the_window_says_so() {
    let output = trimtab_tests::trimtab([] as [&str; 0]).exits(6);
    assert!(output.stderr.contains("DISPLAY"), "{output:?}");
}

#[test]
fn pages_get_what_real_applications_assume() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let site = Site::page(
        "<svg data-icon-name=a></svg><p contenteditable>text</p><input id=first autofocus><script>
          const svg = document.querySelector('svg');
          svg.dataset.otherName = svg.dataset.iconName + 'b';
          onload = () => document.title = [
            new DragEvent('drop') instanceof MouseEvent,
            svg.getAttribute('data-other-name'),
            document.querySelector('p').matches(':read-write'),
            document.body.matches(':read-write'),
            document.body.matches(':has(> svg)'),
            document.activeElement.id,
          ];
        </script>",
    );
    let _browser = screen.start(home.path(), &[&site.url("/")]);
    screen.expect_title("true,ab,true,false,true,first");
}

#[test]
fn a_keypress_carries_its_character() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let site = Site::page(
        "<title>Ready</title><script>
          onkeypress = event => document.title += ` ${event.charCode}/${event.which}`;
        </script>",
    );
    let _browser = screen.start(home.path(), &[&site.url("/")]);
    screen.expect_title("Ready");
    screen.keys("a space Return");
    screen.expect_title("Ready 97/97 32/32 13/13");
}
