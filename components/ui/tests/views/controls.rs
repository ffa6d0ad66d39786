use egui::{Key, Rect};
use egui_kittest::kittest::Queryable;
use trimtab_agent::engine::DialogKind;
use trimtab_protocol::page::Point;
use trimtab_protocol::{Notice, TabId, ToBrowser};
use trimtab_ui::page::{Choice, Control, ControlId, Reply};
use trimtab_ui::{Action, Placement};

use crate::fixture::{Window, url};

const ID: ControlId = ControlId(7);

fn showing(control: Control) -> Window {
    let mut window = Window::at("https://a.example/");
    window.chrome().show_control(TabId(1), ID, control);
    window.settle();
    assert!(!window.chrome().page_takes_keys());
    window
}

fn select() -> Control {
    let choice = |label: &str, id, enabled| Choice {
        label: label.into(),
        id,
        enabled,
    };
    Control::Select {
        anchor: Rect::ZERO,
        choices: vec![
            choice("Tea", Some(0), true),
            choice("Cold", None, false),
            choice("Sold out", Some(1), false),
            choice("Water", Some(2), true),
        ],
        selected: vec![0],
        multiple: false,
        cursor: None,
    }
}

#[test]
fn a_prompt_names_its_site_and_returns_the_text() {
    let (kind, message, text) = (DialogKind::Prompt, "Name?".into(), String::new());
    let mut window = showing(Control::Dialog {
        kind,
        message,
        text,
        frame: None,
    });
    assert!(window.shows("a.example asks"));
    window.type_text("Ada");
    window.press(Key::Enter);
    assert_eq!(
        window.actions(),
        [Action::Reply(ID, Reply::Accept(Some("Ada".into())))]
    );
    assert!(window.chrome().page_takes_keys());
}

#[test]
fn a_frames_dialog_does_not_go_by_its_pages_name() {
    for (from, title) in [
        ("https://a.example/inner", "a.example says"),
        (
            "https://ads.example:444/",
            "A frame from ads.example:444 says",
        ),
        ("data:text/html,", "A frame in this page says"),
    ] {
        let window = showing(Control::Dialog {
            kind: DialogKind::Alert,
            message: "Hello".into(),
            text: String::new(),
            frame: Some(url(from).origin()),
        });
        assert!(window.shows(title), "{title}");
    }
}

#[test]
fn a_dialog_blocks_its_own_tab_only() {
    let (kind, message, text) = (DialogKind::Confirm, "Sure?".into(), String::new());
    let mut window = showing(Control::Dialog {
        kind,
        message,
        text,
        frame: None,
    });
    window.open(url("https://b.example/"), Placement::Foreground);
    assert!(!window.shows("Sure?") && window.chrome().page_takes_keys());
    window.click("a.example");
    window.press(Key::Escape);
    assert_eq!(window.actions(), [Action::Reply(ID, Reply::Dismiss)]);
}

#[test]
fn typing_does_not_confirm_a_dialog_that_interrupts_it() {
    let (kind, message, text) = (DialogKind::Confirm, "Delete all?".into(), String::new());
    let mut window = showing(Control::Dialog {
        kind,
        message,
        text,
        frame: None,
    });
    for _ in 0..5 {
        window.type_text("word");
        window.press(Key::Space);
    }
    assert_eq!(window.actions(), []);
    window.ui.run_steps(20);
    window.press(Key::Enter);
    assert_eq!(window.actions(), [Action::Reply(ID, Reply::Accept(None))]);
}

#[test]
fn arrow_keys_skip_what_a_select_does_not_offer() {
    let mut window = showing(select());
    window.press(Key::ArrowDown);
    window.press(Key::Enter);
    assert_eq!(
        window.actions(),
        [Action::Reply(ID, Reply::Selected(vec![2]))]
    );
}

#[test]
fn a_popup_goes_when_its_tab_does() {
    let mut window = showing(select());
    window.open(url("https://b.example/"), Placement::Foreground);
    assert_eq!(window.actions(), [Action::Reply(ID, Reply::Dismiss)]);
}

#[test]
fn a_permission_cannot_be_given_at_once_or_by_default() {
    let mut window = showing(Control::Permission {
        wish: "know where you are",
        guard: Default::default(),
    });
    window.click("Allow");
    assert_eq!(window.actions(), []);
    window.ui.run_steps(20);
    window.press(Key::Enter);
    assert_eq!(window.actions(), [Action::Reply(ID, Reply::Dismiss)]);
}

#[test]
fn signing_in_over_plain_http_warns() {
    let (username, password) = Default::default();
    let origin = "http://cdn.example".into();
    let mut window = showing(Control::SignIn {
        origin,
        encrypted: false,
        username,
        password,
    });
    assert!(window.shows("Sign in to http://cdn.example") && window.shows("not encrypted"));
    for text in ["ada", "secret"] {
        window.type_text(text);
        window.press(Key::Enter);
    }
    let (username, password) = ("ada".into(), "secret".into());
    assert_eq!(
        window.actions(),
        [Action::Reply(ID, Reply::Credentials { username, password })]
    );
}

#[test]
fn a_forms_complaint_stays_in_the_page_takes_no_input_and_goes() {
    let mut window = Window::at("https://a.example/");
    let notice = Notice::Invalid {
        message: "Say who you are".into(),
        at: Some(Point { x: 5e3, y: -70.0 }),
    };
    window.say(TabId(1), ToBrowser::Notice(notice));
    window.settle();
    let place = window.ui.get_by_label("Say who you are").rect();
    let chrome = window.chrome();
    assert!(chrome.page_rect().unwrap().contains_rect(place));
    assert!(chrome.page_takes_keys() && chrome.page_takes_pointer(place.center()));
    window.ui.run_steps(110);
    assert!(!window.shows("Say who you are"));
}
