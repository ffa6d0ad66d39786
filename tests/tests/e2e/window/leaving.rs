//! Leaving a page, and loads that never arrive.

use std::sync::mpsc::{Receiver, channel};

use axum::Router;
use axum::routing::get;
use tempfile::tempdir;
use trimtab_tests::{Screen, Site, eventually, html};

use super::{ACCENT, MARK, PAGE, click_on, go};

const STOP_BUTTON: (usize, usize) = (86, 59);

#[test]
fn unsaved_work_is_not_left_without_asking() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    // Modifiers are left out, since their events may arrive after what their shortcut does.
    let editor = "<title>Ready</title><script>
          onbeforeunload = event => event.preventDefault();
          onpopstate = () => document.title = 'Popped';
          onkeydown = ({key}) => {
            if (key == 'p') history.pushState(1, '', '?next');
            if (key.length == 1) document.title = `Key ${key}`;
          };
        </script>";
    let site = Site::pages([("/", "<title>First</title>"), ("/editor", editor)]);
    let browser = screen.start(home.path(), &[&site.url("/")]);
    screen.expect_title("First");
    screen.keys("ctrl+l");
    go(&screen, &site.url("/editor"));
    screen.expect_title("Ready");
    // A step within the page loses nothing.
    screen.keys("p");
    screen.expect_title("Key p");
    screen.keys("alt+Left");
    screen.expect_title("Popped");
    for (leave, key) in [("ctrl+w", "a"), ("alt+Left", "b"), ("ctrl+q", "c")] {
        screen.keys(leave);
        screen.expect_color(ACCENT, PAGE, 40);
        screen.keys(&format!("Escape {key}"));
        screen.expect_title(&format!("Key {key}"));
    }
    // Quitting asks the tabs that are out of sight too.
    screen.keys("ctrl+t");
    go(&screen, &site.url("/"));
    screen.expect_title("First");
    screen.keys("ctrl+q");
    screen.expect_title("Key c");
    click_on(&screen, ACCENT, PAGE, 40);
    browser.finish().exits(0);
}

#[test]
fn going_forward_asks_too() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    // It has nothing to lose until a key is typed.
    let editor = "<title>Ready</title><script>
          onkeydown = ({key}) => {
            if (key.length > 1) return;
            onbeforeunload = event => event.preventDefault();
            document.title = `Key ${key}`;
          };
        </script>";
    let site = Site::pages([("/", editor), ("/next", "<title>Next</title>")]);
    let _browser = screen.start(home.path(), &[&site.url("/")]);
    screen.expect_title("Ready");
    screen.keys("ctrl+l");
    go(&screen, &site.url("/next"));
    screen.expect_title("Next");
    screen.keys("alt+Left");
    screen.expect_title("Ready");
    screen.keys("a");
    screen.expect_title("Key a");
    screen.keys("alt+Right");
    click_on(&screen, ACCENT, PAGE, 40);
    screen.expect_title("Next");
}

/// A site that tells when its `/silent` is asked for, and never answers.
fn with_silence(pages: Router) -> (Site, Receiver<()>) {
    let (asked, requests) = channel();
    let silent = move || {
        asked.send(()).unwrap();
        std::future::pending::<()>()
    };
    (Site::new(pages.route("/silent", get(silent))), requests)
}

#[track_caller]
fn expect_request(requests: &Receiver<()>) {
    eventually("the tab asks", || requests.try_recv().is_ok());
}

#[test]
fn another_address_replaces_one_that_never_answers() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let pages = Router::new().route("/1", html("<title>One</title>"));
    let (site, requests) = with_silence(pages.route("/2", html("<title>Two</title>")));
    // First in a tab that has no page yet, then in one that has.
    let _browser = screen.start(home.path(), &[&site.url("/silent")]);
    expect_request(&requests);
    screen.keys("ctrl+l");
    go(&screen, &site.url("/1"));
    screen.expect_title("One");
    screen.keys("ctrl+l");
    go(&screen, &site.url("/silent?again"));
    expect_request(&requests);
    screen.keys("ctrl+l");
    go(&screen, &site.url("/2"));
    screen.expect_title("Two");
}

#[test]
fn stop_or_another_link_ends_the_wait_for_a_page() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let links = "<style>a { display: block; height: 50px; background: #f0f }</style>
        <title>Links</title><a href=/silent?link></a><a href=/other></a>";
    let pages = Router::new().route("/", html(links));
    let (site, requests) = with_silence(pages.route("/other", html("<title>Other</title>")));
    let _browser = screen.start(home.path(), &[&site.url("/")]);
    let (x, y) = screen.expect_color(MARK, PAGE, 40);
    let progress = PAGE.rows(79..82);
    let expect_wait = || {
        expect_request(&requests);
        screen.expect_color(ACCENT, progress, 100);
    };
    screen.keys("ctrl+l");
    go(&screen, &site.url("/silent?typed"));
    expect_wait();
    screen.click(STOP_BUTTON, 1);
    eventually("the wait ends", || {
        screen.find(ACCENT, progress, 100).is_none()
    });
    // No page can replace a load that the person began, so this link shows that it has ended.
    screen.click((x + 20, y + 20), 1);
    expect_wait();
    screen.click((x + 20, y + 70), 1);
    screen.expect_title("Other");
}
