//! Turning a step that the gate has allowed into real input.

use trimtab_protocol::page::{Answer, Point, Query};

use super::keys::Key;
use super::{Step, Target, refused};
use crate::browser;
use crate::engine::Input;
use crate::session::definitions::Direction;
use crate::session::{Error, Result, Session};
use crate::text::shorten;

/// Where the wheel turns when no control is named, and how far.
const SCROLL_AT: Point = Point { x: 400.0, y: 300.0 };

const SCROLL_BY: f32 = 600.0;

impl Session {
    pub(super) async fn send(&self, target: &Target, step: Step) -> Result<()> {
        let input = match step {
            Step::Click => Input::Click(self.locate(target).await?),
            Step::Choose(options) => {
                return delivered(self.query(target, |r| Query::Choose(r, options)).await);
            }
            Step::Type(text) if is_rich_text(target) && !text.is_empty() => {
                return self.type_by_keys(target, &text).await;
            }
            Step::Type(text) => {
                self.focus(target).await?;
                match text.is_empty() {
                    true => Key::backspace().into(),
                    false => Input::Type(text),
                }
            }
            Step::Press(key) => {
                if target.control.is_some() && !self.has_focus(target).await? {
                    self.focus(target).await?;
                }
                key.into()
            }
            Step::Scroll(direction) => {
                let (x, y) = match direction {
                    Direction::Down => (0.0, SCROLL_BY),
                    Direction::Up => (0.0, -SCROLL_BY),
                    Direction::Left => (-SCROLL_BY, 0.0),
                    Direction::Right => (SCROLL_BY, 0.0),
                };
                let at = match target.control {
                    Some(_) => self.locate(target).await?,
                    None => SCROLL_AT,
                };
                Input::Scroll { at, x, y }
            }
        };
        let (tab, scrolls) = (target.document.tab, matches!(input, Input::Scroll { .. }));
        delivered(self.browser().input(tab, input).await.map_err(Error::from))?;
        if scrolls {
            // A page hears of scrolling with its next frame, and a picture waits for that.
            let _ = self.browser().screenshot(tab).await;
        }
        Ok(())
    }

    /// The engine's rich text editing takes keys, and not an input method's text.
    async fn type_by_keys(&self, target: &Target, text: &str) -> Result<()> {
        if text.contains(char::is_control) {
            return Err(refused(
                "Type one line at a time here, and press Enter between.",
            ));
        }
        self.focus(target).await?;
        for key in text.chars().map(String::from) {
            // Anywhere else, a key could be a command.
            if !self.has_focus(target).await? {
                return Err(refused(
                    "The control lost the focus part of the way through.",
                ));
            }
            let input = Input::Press { key, shift: false };
            self.browser().input(target.document.tab, input).await?;
        }
        Ok(())
    }

    async fn focus(&self, target: &Target) -> Result<()> {
        self.query(target, Query::Focus).await?;
        match self.has_focus(target).await? {
            true => Ok(()),
            false => Err(refused("The control did not keep the focus.")),
        }
    }

    async fn has_focus(&self, target: &Target) -> Result<bool> {
        let wanted = target.control.as_ref().map(|control| control.reference);
        let answer = self
            .browser()
            .ask(target.document.id, Query::Focused)
            .await?;
        Ok(matches!(answer, Answer::Control(control) if Some(control.reference) == wanted))
    }

    /// A point of the top viewport at which a click reaches the control and nothing else.
    async fn locate(&self, target: &Target) -> Result<Point> {
        let mut answer = self.query(target, Query::Locate).await?;
        let mut document = target.document.clone();
        loop {
            let Answer::Point(point) = answer else {
                return Err(refused("Something covers the control's frame."));
            };
            let Some(parent) = document.parent else {
                return Ok(point);
            };
            let query = Query::LocateInFrame(document.frame, point);
            answer = self.browser().ask(parent, query).await?;
            document = self
                .browser()
                .document(parent)
                .ok_or(browser::Error::DocumentGone)?;
        }
    }

    async fn query(
        &self,
        target: &Target,
        query: impl FnOnce(trimtab_protocol::page::Reference) -> Query,
    ) -> Result<Answer> {
        let control = target
            .control
            .as_ref()
            .ok_or_else(|| refused("No control is named."))?;
        match self
            .browser()
            .ask(target.document.id, query(control.reference))
            .await?
        {
            Answer::Unavailable(why) => {
                Err(refused(&format!("Not done: {}", shorten(&why, 1_000))))
            }
            answer => Ok(answer),
        }
    }
}

fn is_rich_text(target: &Target) -> bool {
    (target.control.as_ref())
        .is_some_and(|control| control.role == "textbox" && control.value.is_none())
}

/// Input that makes the page open a dialog has arrived.
fn delivered<T>(result: Result<T>) -> Result<()> {
    match result {
        Ok(_) | Err(Error::Browser(browser::Error::Dialog(_))) => Ok(()),
        Err(error) => Err(error),
    }
}
