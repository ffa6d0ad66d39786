use egui::Key;
use egui_kittest::kittest::Queryable;
use tokio::sync::oneshot::Receiver;
use trimtab_agent::gate::{Choice, Detail, Offer, Question};
use trimtab_ui::Command;

use crate::fixture::Window;

fn ask(window: &mut Window) -> Receiver<Choice> {
    let offer = |choice, label: &str| Offer {
        choice,
        label: label.into(),
    };
    let answer = window.chrome().approvals().put(Question {
        title: "Let the agent run buy on https://shop.example?".into(),
        origin: "https://shop.example".into(),
        description: Some("Places an order".into()),
        details: vec![Detail {
            name: "item".into(),
            value: "\"kettle\"".into(),
        }],
        reasons: vec!["The tool may change something.".into()],
        offers: vec![
            offer(Choice::Once, "Allow once"),
            offer(Choice::Deny, "Don't allow"),
        ],
    });
    window.settle();
    answer
}

#[test]
fn a_prompt_opens_the_sidebar_and_takes_a_deliberate_click() {
    let mut window = Window::at("https://shop.example/");
    window.run(Command::ToggleSidebar);
    let mut answer = ask(&mut window);
    assert!(window.shows("\"kettle\""));
    window.ui.run_steps(20);
    window.click("Allow once");
    assert_eq!(answer.try_recv(), Ok(Choice::Once));
}

#[test]
fn no_run_of_clicks_accepts_a_prompt_or_the_next() {
    let mut window = Window::at("https://shop.example/");
    let (mut first, mut second) = (ask(&mut window), ask(&mut window));
    (0..20).for_each(|_| window.click("Allow once"));
    assert!(first.try_recv().is_err());
    window.ui.run_steps(20);
    (0..20).for_each(|_| window.click("Allow once"));
    assert_eq!(first.try_recv(), Ok(Choice::Once));
    assert!(second.try_recv().is_err());
}

#[test]
fn stray_keys_accept_nothing_but_the_keyboard_can() {
    let mut window = Window::at("https://shop.example/");
    let mut answer = ask(&mut window);
    window.ui.run_steps(20);
    [Key::Enter, Key::Space, Key::Y]
        .into_iter()
        .for_each(|key| window.press(key));
    assert!(answer.try_recv().is_err());
    while !window.ui.get_by_label("Don't allow").is_focused() {
        assert!(!window.ui.get_by_label("Allow once").is_focused());
        window.press(Key::Tab);
    }
    window.press(Key::Tab);
    window.press(Key::Enter);
    assert_eq!(answer.try_recv(), Ok(Choice::Once));
}

#[test]
fn refusing_needs_no_wait_and_a_withdrawn_question_goes() {
    let mut window = Window::at("https://shop.example/");
    let mut answer = ask(&mut window);
    window.click("Don't allow");
    assert_eq!(answer.try_recv(), Ok(Choice::Deny));
    drop(ask(&mut window));
    window.settle();
    assert!(!window.shows("Allow once"));
}
