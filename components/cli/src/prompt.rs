//! The gate's questions, in a terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use async_trait::async_trait;
use rustix::termios::{QueueSelector, tcflush};
use tokio::sync::{Mutex, mpsc};
use trimtab_agent::gate::{Choice, Offer, Prompter, Question};

/// Typed lines. One thread reads them all, because a read cannot be cancelled; the lock keeps
/// questions from overlapping.
static LINES: LazyLock<Mutex<mpsc::UnboundedReceiver<String>>> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut lines = io::stdin().lines().map_while(Result::ok);
        lines.try_for_each(|line| sender.send(line))
    });
    Mutex::new(receiver)
});

/// Asks on standard error and reads standard input, if both are a terminal.
pub struct Terminal;

#[async_trait]
impl Prompter for Terminal {
    async fn ask(&self, question: &Question) -> Option<Choice> {
        let mut menu = format!("\n{question}\n");
        // Long arguments can push the question off the screen.
        if menu.len() > 1_000 || question.details.len() > 10 {
            menu += &format!("{}\n", question.title);
        }
        for Offer { choice, label } in &question.offers {
            menu += &format!("  [{}] {label}\n", key(*choice));
        }
        let mut prompt = menu + "Your choice [n]: ";
        loop {
            let typed = read_line(&prompt).await?;
            if let Some(choice) = chosen(&typed, &question.offers) {
                return Some(choice);
            }
            prompt = "Type one of the letters in brackets [n]: ".into();
        }
    }
}

pub fn has_person() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Shows a display-safe prompt and reads the answer; `None` if there is nobody to type one.
pub async fn read_line(prompt: &str) -> Option<String> {
    if !has_person() {
        return None;
    }
    // What was typed before the question appeared is no answer to it.
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
    let mut lines = LINES.lock().await;
    while lines.try_recv().is_ok() {}
    io::stderr().write_all(prompt.as_bytes()).ok()?;
    lines.recv().await
}

fn key(choice: Choice) -> &'static str {
    match choice {
        Choice::Once => "y",
        Choice::Turn => "t",
        Choice::Conversation => "c",
        Choice::Always => "a",
        Choice::Deny => "n",
    }
}

fn chosen(typed: &str, offers: &[Offer]) -> Option<Choice> {
    let mut choices = offers.iter().map(|offer| offer.choice);
    match typed.trim().to_lowercase().as_str() {
        "" | "no" => Some(Choice::Deny),
        "y" | "yes" => choices.next(),
        typed => choices.find(|&choice| typed == key(choice) || typed == choice.as_str()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_offered_answer_counts() {
        let offers = [Choice::Once, Choice::Turn, Choice::Deny].map(|choice| Offer {
            choice,
            label: String::new(),
        });
        for (typed, expected) in [
            (" Yes\r", Some(Choice::Once)),
            ("T", Some(Choice::Turn)),
            ("", Some(Choice::Deny)),
            ("a", None),
            ("yy", None),
        ] {
            assert_eq!(chosen(typed, &offers), expected, "{typed}");
        }
    }
}
