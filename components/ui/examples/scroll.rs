//! Times frames while the sidebar's long lists scroll, and prints the medians as JSON. A frame is
//! layout and tessellation: all that the list's length could slow down.

use std::time::Instant;

use egui::{Context, Event, MouseWheelUnit, RawInput, Rect, TouchPhase, Ui, pos2, vec2};
use serde_json::json;
use trimtab_protocol::{Definition, Origin};
use trimtab_ui::sidebar::{Message, Messages, ToolList};
use trimtab_webmcp::Tool;

const FRAMES: usize = 300;

fn median_frame_ms(mut show: impl FnMut(&mut Ui), wheel: f32) -> f64 {
    let ctx = Context::default();
    trimtab_ui::theme::install(&ctx);
    let frame = |number: usize| {
        let scroll = Event::MouseWheel {
            unit: MouseWheelUnit::Point,
            delta: vec2(0.0, wheel),
            phase: TouchPhase::Move,
            modifiers: egui::Modifiers::NONE,
            source: egui::MouseWheelSource::Trackpad,
        };
        let input = RawInput {
            screen_rect: Some(Rect::from_min_size(pos2(0.0, 0.0), vec2(380.0, 720.0))),
            time: Some(number as f64 / 60.0),
            events: vec![Event::PointerMoved(pos2(190.0, 360.0)), scroll],
            ..RawInput::default()
        };
        let started = Instant::now();
        let mut output = ctx.run_ui(input, &mut show);
        output.textures_delta.clear();
        assert!(!ctx.tessellate(output.shapes, 1.0).is_empty());
        started.elapsed().as_secs_f64() * 1000.0
    };
    let mut times: Vec<f64> = (0..FRAMES).map(frame).collect();
    times.sort_by(f64::total_cmp);
    times[FRAMES / 2]
}

fn main() {
    let mut messages = Messages::default();
    for number in 0..500 {
        messages.push(Message::User(format!(
            "Question {number}: what is in my cart?"
        )));
        messages.follow(trimtab_chat::Event::Text(format!(
            "Cart **{number}** holds two things, both of which can be sent today:\n\n\
             - a `kettle` in brushed steel\n- six cups\n\nSee [the cart](https://shop.example/{number})."
        )));
    }
    let tool = |number| {
        let definition = Definition {
            name: format!("tool_{number}"),
            description: format!("Looks up the orders of region {number} and totals them by month"),
            ..Definition::default()
        };
        Tool::standalone(Origin::Tuple("https://shop.example".into()), definition)
    };
    let mut tools = ToolList::default();
    tools.set((0..10_000).map(tool).collect());
    let figures = json!({
        "messages_1000_ms": median_frame_ms(|ui| drop(messages.show(ui)), 120.0),
        "tools_10000_ms": median_frame_ms(|ui| drop(tools.show(ui)), -120.0),
    });
    println!("{figures}");
}
