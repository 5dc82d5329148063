//! A snapshot as text.

use alloc::string::{String, ToString};
use alloc::{format, vec::Vec};
use core::{array, fmt, iter, time::Duration};

use super::{Settings, Snapshot, TaskSnapshot, ViewSnapshot};
use crate::platform::{TaskId, Wait};

const HEADINGS: [&str; 6] = ["STATE", "ID", "NAME", "AGE", "THREAD", "WAITS FOR"];
/// How many of the tasks that one waits for are named.
const MOST_AWAITED: usize = 5;

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stats = &self.stats;
        writeln!(f, "{:?} pool: {}", self.state, self.settings)?;
        write!(
            f,
            "threads {}, active {}, queued {}, scheduled {}, completed {}, waiting submitters {}",
            stats.threads,
            stats.active,
            stats.queued,
            stats.scheduled,
            stats.completed,
            self.waiting_submitters
        )?;
        for (index, view) in self.views.iter().enumerate() {
            write!(f, "\nview {index}: {view}")?;
        }
        let lists = [
            ("running", &self.running),
            ("waiting", &self.waiting),
            ("scheduled", &self.scheduled),
        ];
        let rows = lists
            .iter()
            .flat_map(|(state, tasks)| tasks.iter().map(|task| self.row(state, task)));
        write_table(f, rows.collect())?;
        for (state, all, listed) in [
            ("waiting", stats.queued, self.waiting.len()),
            ("scheduled", stats.scheduled, self.scheduled.len()),
        ] {
            if all > listed {
                write!(f, "\nand {} more {state}", all - listed)?;
            }
        }
        Ok(())
    }
}

impl Snapshot {
    fn row(&self, state: &str, task: &TaskSnapshot) -> [String; HEADINGS.len()] {
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
        [
            state.into(),
            task.id.to_string(),
            or_dash(task.name.as_deref().map(one_line)),
            or_dash(task.age.map(|age| format!("{age:.1?}"))),
            or_dash(task.thread.as_deref().map(one_line)),
            or_dash(self.waits_for(task)),
        ]
    }

    fn waits_for(&self, task: &TaskSnapshot) -> Option<String> {
        if !task.waits_for.is_empty() {
            let named = task.waits_for.iter().take(MOST_AWAITED);
            let more = (task.waits_for.len() > MOST_AWAITED).then(|| "and more".into());
            let parts: Vec<_> = named.map(|&id| self.refer_to(id)).chain(more).collect();
            return Some(parts.join(", "));
        }
        let time = task.due_in.map(|left| match left {
            Duration::MAX => "never due".into(),
            _ => format!("due in {left:.1?}"),
        });
        let view = self
            .views
            .iter()
            .position(|it| it.waiting.contains(&task.id));
        let view = view.filter(|_| task.thread.is_none());
        let time = time.or(view.map(|index| format!("its turn in view {index}")));
        time.or_else(|| task.blocked_on.map(|wait| describe(wait).into()))
    }

    /// Each pool numbers its tasks from 0, so a number alone could mislead.
    fn refer_to(&self, id: TaskId) -> String {
        match id.pool() == self.pool {
            true => format!("task {id}"),
            false => format!("task {id} of another pool"),
        }
    }
}

fn describe(wait: Wait) -> &'static str {
    match wait {
        Wait::Task(_) | Wait::Tasks => "its subtasks",
        Wait::FreeWorker => "a free worker",
        Wait::Room => "room in a queue",
        Wait::Spawn | Wait::Replacement => "a new thread",
        Wait::Idle => "a pool to be idle",
        Wait::Termination => "a pool to terminate",
        Wait::Sleep => "the end of a sleep",
        Wait::Callback => "an interrupt callback",
        Wait::Timer => "a timer",
    }
}

fn span(time: Duration) -> String {
    match time {
        Duration::MAX => "for ever".into(),
        _ => format!("{time:.1?}"),
    }
}

/// A name may come from anywhere, and must not break the table or steer a terminal.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

fn write_table(f: &mut fmt::Formatter<'_>, rows: Vec<[String; HEADINGS.len()]>) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    let headings = HEADINGS.map(String::from);
    let rows = || iter::once(&headings).chain(&rows);
    let width = |column: usize| rows().map(|row| row[column].chars().count()).max();
    let widths: [_; HEADINGS.len() - 1] = array::from_fn(|column| width(column).unwrap_or(0));
    for [cells @ .., last] in rows() {
        f.write_str("\n")?;
        for (cell, width) in cells.iter().zip(widths) {
            let padding = " ".repeat(width + 2 - cell.chars().count());
            write!(f, "{cell}{padding}")?;
        }
        f.write_str(last)?;
    }
    Ok(())
}

impl fmt::Display for ViewSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "limit {}", self.limit)?;
        if self.keys > 0 {
            write!(f, " for each key, keys {}", self.keys)?;
        }
        write!(f, ", running {}, backlog {}", self.running, self.backlog)?;
        f.write_str(if self.paused { ", paused" } else { "" })
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (core, max, growth) = (self.core_threads, self.max_threads, self.growth);
        let keep_alive = span(self.keep_alive);
        write!(
            f,
            "core {core}, max {max}, {growth:?}, keep-alive {keep_alive}"
        )?;
        if self.allow_core_timeout {
            f.write_str(" (core too)")?;
        }
        if self.paused {
            f.write_str(", paused")?;
        }
        match (self.queue_capacity, self.when_full) {
            (None, _) => f.write_str(", unbounded queue"),
            (Some(capacity), Some(policy)) => write!(f, ", capacity {capacity}, then {policy:?}"),
            (Some(capacity), None) => write!(f, ", capacity {capacity}, then on_full"),
        }
    }
}
