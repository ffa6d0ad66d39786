//! A form for a tool's arguments, made from its input schema and checked as it is typed.

mod draw;
mod field;

use std::collections::HashMap;

use egui::Ui;
use serde_json::{Value, json};
use trimtab_chat::portable_schema;
use trimtab_webmcp::{Tool, parse_json};

use self::field::Field;
use crate::theme::palette;
use crate::widgets::{self, caption, code_field, segmented};

#[derive(Clone, Copy, PartialEq)]
enum View {
    Form,
    Json,
}

pub struct ArgumentsForm {
    tool: Tool,
    view: View,
    root: Field,
    json: String,
    /// The form has no place for some values, so the text is kept until the form is edited.
    json_is_newer: bool,
    /// What the current view holds, or why its text is not JSON.
    value: Result<Value, String>,
    /// Why the browser would refuse the value.
    refusal: Option<String>,
    /// What is wrong at each JSON Pointer.
    problems: HashMap<String, String>,
}

impl ArgumentsForm {
    pub fn new(tool: &Tool) -> Self {
        let mut form = Self {
            tool: tool.clone(),
            view: View::Form,
            root: Field::new(&portable_schema(
                tool.input_schema().unwrap_or(&Value::Null),
            )),
            json: String::new(),
            json_is_newer: false,
            value: Ok(json!({})),
            refusal: None,
            problems: HashMap::new(),
        };
        form.validate();
        form
    }

    /// What has been typed, valid or not. `None` while the JSON view's text does not parse.
    pub fn typed(&self) -> Option<&Value> {
        self.value.as_ref().ok()
    }

    /// The arguments, if the tool's schema accepts them.
    pub fn valid(&self) -> Option<&Value> {
        self.typed().filter(|_| self.refusal.is_none())
    }

    /// Why the browser would refuse what has been typed.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    /// Shows `value` in the form or, if the form has no place for some of it, as JSON.
    pub fn set(&mut self, value: Value) {
        self.root.set(Some(&value));
        self.view = if self.root.value_or_empty() == value {
            View::Form
        } else {
            View::Json
        };
        (self.json, self.json_is_newer) = (format!("{value:#}"), true);
        self.value = Ok(value);
        self.validate();
    }

    /// Returns the arguments, if they are valid.
    pub fn show(&mut self, ui: &mut Ui) -> Option<Value> {
        self.show_switch(ui);
        let changed = match self.view {
            View::Form => self.show_form(ui),
            View::Json => {
                let field = ui.add(code_field(&mut self.json).desired_rows(4));
                field.accessible_name("Arguments as JSON").changed()
            }
        };
        if changed {
            self.value = match self.view {
                View::Form => Ok(self.root.value_or_empty()),
                View::Json => parse(&self.json),
            };
            self.json_is_newer = self.view == View::Json;
            self.validate();
            ui.request_repaint();
        }
        match &self.refusal {
            Some(refusal) if self.view == View::Json => {
                drop(ui.colored_label(palette(ui).danger, refusal))
            }
            Some(_) => self
                .problems
                .get("")
                .into_iter()
                .for_each(|problem| drop(ui.label(caption(problem)))),
            None => {}
        }
        self.valid().cloned()
    }

    fn show_switch(&mut self, ui: &mut Ui) {
        let mut view = self.view;
        widgets::row(ui, |ui| {
            ui.label(widgets::strong("Arguments"));
            widgets::row_from_right(ui, |ui| {
                segmented(ui, &mut view, &[(View::Form, "Form"), (View::Json, "JSON")])
            });
        });
        if view == self.view {
            return;
        }
        match (view, &self.value) {
            (View::Json, _) if self.json_is_newer => self.value = parse(&self.json),
            (View::Json, Ok(value)) => self.json = format!("{value:#}"),
            (View::Json, Err(_)) => {}
            (View::Form, typed) => {
                typed.iter().for_each(|value| self.root.set(Some(value)));
                self.value = Ok(self.root.value_or_empty());
            }
        }
        self.view = view;
        self.validate();
    }

    fn show_form(&mut self, ui: &mut Ui) -> bool {
        if matches!(&self.root, Field::Object(members) if members.is_empty()) {
            ui.label(caption("This tool has no parameters."));
        }
        draw::field(ui, &mut self.root, "", "", &self.problems)
    }

    fn validate(&mut self) {
        self.problems.clear();
        self.refusal = self
            .value
            .clone()
            .and_then(|value| self.tool.check_arguments(value))
            .err();
        if let (Some(_), Ok(value), Some(schema)) = (&self.refusal, &self.value, &self.tool.input) {
            for problem in schema.problems(value) {
                self.problems
                    .entry(problem.pointer)
                    .or_insert(problem.message);
            }
        }
    }
}

fn parse(json: &str) -> Result<Value, String> {
    match json.trim() {
        "" => Ok(json!({})),
        _ => parse_json(json).map_err(|error| format!("Not JSON: {error}")),
    }
}
