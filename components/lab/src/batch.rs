//! Spreading work over tabs and over machines.

use std::num::NonZeroUsize;
use std::str::FromStr;

use futures::{StreamExt, stream};

/// One of N shares of a run, numbered from 1.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Shard {
    index: usize,
    of: usize,
}

impl Shard {
    /// Every Nth item, so that slow neighbours are spread out. The N shares hold each item once.
    pub fn take<T>(self, items: Vec<T>) -> Vec<T> {
        items
            .into_iter()
            .skip(self.index - 1)
            .step_by(self.of)
            .collect()
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<usize>().ok();
        match typed
            .split_once('/')
            .map(|(index, of)| (number(index), number(of)))
        {
            Some((Some(index), Some(of))) if (1..=of).contains(&index) => Ok(Self { index, of }),
            _ => Err("expected I/N with I from 1 to N, such as 2/4"),
        }
    }
}

/// Runs `jobs` tasks at a time, and returns their results in the tasks' order. A slow task holds up
/// no other.
pub async fn in_parallel<T>(jobs: NonZeroUsize, tasks: Vec<impl Future<Output = T>>) -> Vec<T> {
    let mut numbered = Vec::with_capacity(tasks.len());
    for (number, task) in tasks.into_iter().enumerate() {
        numbered.push(async move { (number, task.await) });
    }
    let mut results: Vec<_> = stream::iter(numbered)
        .buffer_unordered(jobs.get())
        .collect()
        .await;
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_hold_each_item_once() {
        let share = |typed: &str| typed.parse::<Shard>().unwrap().take((0..5).collect());
        assert_eq!(
            [share("1/3"), share("2/3"), share(" 3 / 3")],
            [vec![0, 3], vec![1, 4], vec![2]]
        );
        assert!(share("6/6").is_empty());
        for typed in ["0/3", "4/3", "1/0", "1", "a/b", "-1/2"] {
            assert!(typed.parse::<Shard>().is_err(), "{typed}");
        }
    }

    #[tokio::test]
    async fn results_keep_their_order_when_tasks_do_not() {
        let last_ran = tokio::sync::Notify::new();
        let task = async |number| {
            match number {
                0 => last_ran.notified().await,
                3 => last_ran.notify_one(),
                _ => {}
            }
            number
        };
        let jobs = NonZeroUsize::new(2).unwrap();
        assert_eq!(
            in_parallel(jobs, (0..4).map(task).collect()).await,
            [0, 1, 2, 3]
        );
    }
}
