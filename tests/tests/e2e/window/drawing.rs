//! What is drawn for a page, and over it.

use tempfile::tempdir;
use trimtab_profile::{Profile, Settings, Theme};
use trimtab_tests::{Area, Process, Screen, Site, eventually};

use super::{MARK, PAGE, click_on, go};

/// A scroll bar's thumb, on white.
const THUMB: u32 = 0xa5a7ad;

#[test]
fn both_renderers_draw_every_blend_mode() {
    let site = Site::page(
        "<body style='background: #ff0'><script>
          const modes = 'multiply screen overlay darken lighten color-dodge color-burn hard-light soft-light ' +
            'difference exclusion hue saturation color luminosity plus-lighter';
          for (const mode of modes.split(' '))
            document.write(`<div style='background: #ff0'><div style='height: 20px; background: #0ff; mix-blend-mode: ${mode}'></div></div>`);
        </script>",
    );
    for opengl in ["0", "1"] {
        let (screen, home) = (Screen::default(), tempdir().unwrap());
        let mut command = screen.command(home.path());
        let _browser = Process::spawn(command.env("TRIMTAB_OPENGL", opengl).arg(site.url("/")));
        // Yellow times cyan, and their difference.
        screen.expect_color(0x00ff00, PAGE.rows(92..108), 400);
        screen.expect_color(MARK, PAGE.rows(272..288), 400);
    }
}

#[test]
fn a_scroll_bar_shows_the_place_and_drags_the_page_or_a_box() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let site = Site::page(
        "<body style='margin: 0; height: 5000px'>
        <div style='width: 400px; height: 200px; overflow: auto'><div style='height: 900px'></div></div>
        <script>
          document.title = 'Ready';
          addEventListener('scroll', ({target}) => {
            const {nodeName, scrollTop, scrollHeight, clientHeight} = target.scrollingElement ?? target;
            if (scrollTop + clientHeight == scrollHeight) document.title = `End of ${nodeName}`;
          }, true);
        </script>",
    );
    let _browser = screen.start(home.path(), &[&site.url("/")]);
    screen.expect_title("Ready");
    let edge = |right: usize| Area {
        left: right - 12,
        right,
        ..PAGE
    };
    // A box has its bar while the pointer is in it.
    assert_eq!(screen.find(THUMB, edge(400), 2), None);
    screen.click((200, 150), 1);
    for (right, end) in [(400, "End of DIV"), (900, "End of HTML")] {
        let (x, y) = screen.expect_color(THUMB, edge(right).rows(84..120), 2);
        screen.drag((x, y + 10), (x - 100, 799));
        screen.expect_title(end);
    }
    screen.expect_color(THUMB, edge(900).rows(760..800), 2);
    assert_eq!(screen.find(THUMB, edge(900).rows(84..600), 2), None);
}

#[test]
fn a_select_opens_at_its_place_in_a_zoomed_frame() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let site = Site::pages([
        (
            "/",
            "<title>Ready</title><body style='background: #888'>
             <iframe src=/frame style='margin: 100px; border: 0'></iframe>",
        ),
        (
            "/frame",
            "<select style='margin: 20px; width: 50px; height: 30px; border: 0; background: #f0f'><option></select>",
        ),
    ]);
    let _browser = screen.start(home.path(), &[&site.url("/")]);
    screen.expect_color(MARK, PAGE, 20);
    screen.keys("ctrl+plus ctrl+plus ctrl+plus ctrl+plus ctrl+plus");
    let (left, top) = screen.expect_color(MARK, PAGE.rows(350..800), 90);
    click_on(&screen, MARK, PAGE, 90);
    let (x, y) = screen.expect_color(0xffffff, PAGE, 150);
    assert!(
        x.abs_diff(left) < 16 && y.abs_diff(top + 60) < 16,
        "{x}, {y}"
    );
}

#[test]
fn a_form_that_is_not_sent_says_why_until_the_next_key() {
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let site = Site::page(
        "<body style='background: #888'><form><input required style='background: #f0f'></form>",
    );
    let _browser = screen.start(home.path(), &[&site.url("/")]);
    click_on(&screen, MARK, PAGE, 40);
    screen.keys("Return");
    let under_field = PAGE.rows(110..160);
    screen.expect_color(0xffffff, under_field, 100);
    screen.keys("a");
    eventually("it goes", || {
        screen.find(0xffffff, under_field, 100).is_none()
    });
}

#[test]
fn the_dark_theme_reaches_only_pages_that_can_be_dark() {
    const CANVAS: [u32; 2] = [0xffffff, 0x1e1e1e];
    const TEXT: [u32; 2] = [0x000000, 0xe8e8e8];
    let (screen, home) = (Screen::default(), tempdir().unwrap());
    let text = "<div style='height: 20px; background: currentcolor'></div>";
    let heads = [
        ("/plain", "", 0),
        ("/meta", "<meta name=color-scheme content='light dark'>", 1),
        ("/light", "<style>html { color-scheme: light }</style>", 0),
        (
            "/css",
            "<style>html { color-scheme: light dark }</style>",
            1,
        ),
    ];
    let pages = heads.map(|(path, head, _)| (path, format!("<title>{path}</title>{head}{text}")));
    let site = Site::pages(pages.iter().map(|(path, page)| (*path, page.as_str())));
    let folder = home.path().join("profile");
    let settings = Settings {
        theme: Theme::Dark,
        ..Settings::default()
    };
    Profile::open(&folder)
        .unwrap()
        .set_settings(&settings)
        .unwrap();
    let _browser = screen.start(home.path(), &["--profile", folder.to_str().unwrap()]);
    screen.expect_title("Trimtab");
    for (path, _, dark) in heads {
        screen.keys("ctrl+l");
        go(&screen, &site.url(path));
        screen.expect_title(path);
        screen.expect_color(TEXT[dark], PAGE.rows(92..108), 800);
        screen.expect_color(CANVAS[dark], PAGE.rows(400..420), 800);
    }
}
