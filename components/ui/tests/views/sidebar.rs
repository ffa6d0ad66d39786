use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use trimtab_chat::Event;
use trimtab_protocol::{Definition, RegistrationId, TabId, ToBrowser};
use trimtab_ui::sidebar::{Message, Messages};
use trimtab_ui::{Placement, theme};

use crate::fixture::{Window, url};

fn tool(number: u64) -> Definition {
    Definition {
        name: format!("tool_{number:04}"),
        description: "Does a thing".into(),
        ..Definition::default()
    }
}

#[test]
fn the_tools_follow_the_page_and_the_active_tab() {
    let mut window = Window::at("https://a.example/");
    (0..1000).for_each(|number| window.register(TabId(1), number, tool(number)));
    window.settle();
    window.click("1000 tools");
    assert!(
        window.shows("tool_0000") && !window.shows("tool_0100"),
        "only rows in view are drawn"
    );
    window.say(TabId(1), ToBrowser::Unregister(RegistrationId(0)));
    window.settle();
    assert!(window.shows("999 tools") && !window.shows("tool_0000"));
    window.click("Filter tools");
    window.type_text("L_0100");
    assert!(window.shows("tool_0100") && !window.shows("tool_0001"));
    window.open(url("https://b.example/"), Placement::Foreground);
    assert!(window.shows("This page offers no tools"));
}

#[test]
fn the_first_run_asks_for_a_model_and_checks_the_form() {
    let mut window = Window::at("https://a.example/");
    assert!(window.shows("Choose a model") && !window.shows("Message"));
    window.click("Use this model");
    while !window.shows("name the model too") {
        window.settle();
    }
}

#[test]
fn a_long_conversation_shows_its_end_and_a_retry_voids_its_words() {
    let mut messages = Messages::default();
    (0..1000).for_each(|number| messages.push(Message::User(format!("question {number}"))));
    let (reason, wait) = ("busy".into(), Default::default());
    let text = |text: &str| Event::Text(text.into());
    for event in [
        text("wrong"),
        Event::Retrying { reason, wait },
        text("It is **ri"),
        text("ght**"),
    ] {
        messages.follow(event);
    }
    let harness = Harness::builder()
        .with_size([380.0, 600.0])
        .with_context_setup(theme::install);
    let mut ui = harness.build_ui(|ui| drop(messages.show(ui)));
    ui.run_steps(8);
    assert!(ui.get_by_label("It is right").rect().bottom() <= 600.0);
    assert!(ui.query_by_label("wrong").is_none());
    assert!(ui.query_all_by_label_contains("question").count() < 30);
}
