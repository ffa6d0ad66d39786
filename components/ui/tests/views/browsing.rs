use egui::Key;
use egui_kittest::kittest::Queryable;
use trimtab_profile::{Profile, Theme};
use trimtab_protocol::TabId;
use trimtab_ui::page::FindStep;
use trimtab_ui::tabs::Trouble;
use trimtab_ui::{Action, Command, Placement};

use crate::fixture::{Window, url};

const FIRST: TabId = TabId(1);

#[test]
fn typing_replaces_the_address_and_hands_the_keyboard_back() {
    let mut window = Window::at("https://a.example/");
    assert!(window.chrome().page_takes_keys());
    window.click("Address");
    assert!(!window.chrome().page_takes_keys());
    window.type_text("localhost:3000");
    window.press(Key::Enter);
    assert_eq!(
        window.actions(),
        [Action::Load(FIRST, url("http://localhost:3000/"))]
    );
    assert!(window.chrome().page_takes_keys());
}

#[test]
fn an_address_that_has_not_loaded_gets_no_lock() {
    let mut window = Window::at("https://a.example/");
    assert!(window.shows("The connection is encrypted"));
    window.run(Command::FocusAddress);
    window.type_text("bank.example");
    window.press(Key::Enter);
    assert!(!window.shows("The connection is encrypted"));
}

#[test]
fn a_focused_address_bar_follows_the_page_until_it_is_typed_in() {
    let mut window = Window::at("https://a.example/");
    window.run(Command::FocusAddress);
    let arrive = |window: &mut Window, address| {
        window
            .chrome()
            .tabs
            .active_mut()
            .unwrap()
            .arrive(url(address));
        window.settle();
        window.ui.get_by_label("Address").value().unwrap()
    };
    assert_eq!(
        arrive(&mut window, "https://b.example/"),
        "https://b.example/"
    );
    window.type_text("half");
    assert_eq!(arrive(&mut window, "https://c.example/"), "half");
}

#[test]
fn a_bookmark_is_suggested_and_chosen_by_key_or_click() {
    let mut window = Window::at("https://kettles.example/sale");
    window.click("Bookmark this page");
    window.chrome().finish();
    let load = [Action::Load(FIRST, url("https://kettles.example/sale"))];
    window.run(Command::FocusAddress);
    window.type_text("kett");
    window.press(Key::ArrowDown);
    window.press(Key::Enter);
    assert_eq!(window.actions(), load);
    window.run(Command::FocusAddress);
    window.type_text("kett");
    window.click("kettles.example kettles.example/sale");
    assert_eq!(window.actions(), load);
}

#[test]
fn tabs_come_back_in_their_order_with_the_same_one_shown() {
    let profile = Profile::throwaway();
    let mut window = Window::new(&profile);
    for address in [
        "https://a.example/",
        "https://b.example/",
        "https://c.example/",
    ] {
        window.open(url(address), Placement::Foreground);
    }
    window.click("a.example");
    window.run(Command::MoveTab(1));
    window.chrome().finish();

    let mut next = Window::new(&profile);
    next.chrome().finish();
    next.chrome().restore(Vec::new());
    let open = |address, shown| {
        Action::Open(
            url(address),
            Placement::Restored {
                shown,
                conversation: None,
            },
        )
    };
    assert_eq!(
        next.actions(),
        [
            open("https://b.example/", false),
            open("https://a.example/", true),
            open("https://c.example/", false)
        ]
    );
}

#[test]
fn the_find_bar_searches_as_you_type_and_counts() {
    let mut window = Window::at("https://a.example/");
    window.run(Command::Find);
    window.type_text("tea");
    window.press(Key::Enter);
    let find = |step| Action::Find(FIRST, "tea".into(), step);
    assert_eq!(
        window.actions(),
        [find(FindStep::First), find(FindStep::Next)]
    );
    window.chrome().found(FIRST, 2, 5);
    window.settle();
    assert!(window.shows("2 of 5"));
    window.press(Key::Escape);
    assert!(!window.shows("2 of 5"));
}

#[test]
fn a_hung_page_can_be_ended_and_a_crashed_one_reloaded() {
    let mut window = Window::at("https://a.example/");
    for (trouble, button, action) in [
        (Trouble::Hung, "End page", Action::Kill(FIRST)),
        (
            Trouble::Crashed("killed".into()),
            "Reload this page",
            Action::Reload(FIRST),
        ),
    ] {
        window.chrome().tabs.active_mut().unwrap().trouble = Some(trouble);
        window.settle();
        window.click(button);
        assert_eq!(window.actions(), [action]);
    }
}

#[test]
fn a_fullscreen_page_is_named_and_gives_way_to_the_chrome() {
    let mut window = Window::at("https://evil.example/");
    window.chrome().tabs.active_mut().unwrap().fullscreen = true;
    window.settle();
    assert!(window.shows("evil.example is in full screen.") && !window.shows("Address"));
    window.run(Command::FocusAddress);
    assert_eq!(window.actions(), [Action::ExitFullscreen(FIRST)]);
    assert!(window.shows("Address"));
}

#[test]
fn settings_are_saved_approvals_revoked_and_data_cleared() {
    let profile = Profile::throwaway();
    profile.approve("https://a.example", "buy", "1").unwrap();
    let mut window = Window::new(&profile);
    window.open(url("https://a.example/"), Placement::Foreground);
    window.run(Command::Settings);
    for label in [
        "Dark",
        "Let sites offer tools",
        "Approvals",
        "Revoke buy",
        "Clear data",
        "Browsing history",
        "Clear now",
    ] {
        window.click(label);
    }
    window.chrome().finish();
    let settings = profile.settings().unwrap();
    assert_eq!((settings.theme, settings.webmcp), (Theme::Dark, false));
    assert_eq!(profile.approvals().unwrap(), []);
    assert_eq!(profile.history(1).unwrap(), []);
    assert_eq!(window.actions(), [], "cookies were not ticked");
}

#[test]
fn an_idle_window_asks_for_no_frames() {
    let mut window = Window::at("https://a.example/");
    window.chrome().tabs.active_mut().unwrap().load = trimtab_ui::tabs::Load::HeadParsed;
    window.run(Command::FocusAddress);
    window.ui.run_steps(20);
    let viewport = &window.ui.output().viewport_output[&egui::ViewportId::ROOT];
    assert_eq!(viewport.repaint_delay, std::time::Duration::MAX);
}
