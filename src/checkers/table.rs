//! A timeline in words, as a table with a column for each thread.

use alloc::{collections::BTreeSet, format, string::String, vec::Vec};
use core::fmt;

use super::timeline::{Event, Timeline, What};
use crate::platform::{Leave, Step, Wait};
use crate::{RunState, TaskId};

/// Whose events a table shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    User,
    Pool,
}

/// `name`, told apart from the `earlier` things that have it too.
pub(super) fn numbered(name: &str, earlier: usize) -> String {
    match earlier {
        0 => name.into(),
        _ => format!("{name} #{}", earlier + 1),
    }
}

impl Timeline {
    /// A column's heading. Two pools may each have a worker 0.
    pub(super) fn title(&self, thread: usize) -> String {
        let name = self.thread_name(thread);
        let namesakes = (0..thread).filter(|&other| self.thread_name(other) == name);
        numbered(&name, namesakes.count())
    }

    fn thread_name(&self, thread: usize) -> String {
        let mut own = self.events.iter().filter(|event| event.thread == thread);
        let worker = own.find_map(|event| match event.what {
            What::Step(Step::Locked(id) | Step::Idle(id) | Step::Took(id, _)) => Some(id.0),
            _ => None,
        });
        match (&self.names[thread], worker, thread) {
            (Some(name), ..) => name.clone(),
            (None, Some(worker), _) => format!("worker {worker}"),
            (None, None, 0) => "main".into(),
            (None, None, _) => format!("thread {thread}"),
        }
    }

    /// The source line of the event at `index`.
    pub(super) fn line(&self, index: usize) -> Option<String> {
        let at = self.sources.binary_search_by_key(&index, |it| it.0).ok()?;
        self.sources[at].1.line()
    }

    fn task(&self, id: TaskId) -> String {
        let name = |id: TaskId| match self.task_names.get(&id) {
            Some(name) => format!("task {name:?}"),
            None => format!("task {}", u64::from(id)),
        };
        let ids = self.steps().filter_map(|step| match step {
            Step::Queued(id) | Step::Took(_, id) | Step::Inline(id) => Some(id),
            _ => None,
        });
        let namesakes = ids.filter(|&other| other < id && name(other) == name(id));
        numbered(&name(id), BTreeSet::from_iter(namesakes).len())
    }

    /// What a thread waits for, if this is its last event.
    pub(super) fn wait(&self, what: &What) -> Option<String> {
        Some(match what {
            What::WaitsOn(it, None) => format!("waits on {it}"),
            What::WaitsOn(it, Some(holder)) => {
                format!("waits for {it}, held by {}", self.title(*holder))
            }
            What::Joins(thread) => format!("joins {}", self.title(*thread)),
            What::Step(Step::Idle(_)) => "is idle".into(),
            What::Step(Step::Waits(wait)) => match wait {
                Wait::Task(id) => format!("waits for {}", self.task(*id)),
                Wait::Tasks => "waits for a scope, group or map".into(),
                Wait::FreeWorker => "waits for a worker to take its task".into(),
                Wait::Room => "waits for room".into(),
                Wait::Idle => "waits for the pool to be idle".into(),
                Wait::Termination => "waits for the pool to terminate".into(),
                Wait::Sleep => "sleeps".into(),
                Wait::Timer => "waits for the next timer".into(),
                other => format!("waits for {other:?}"),
            },
            _ => return None,
        })
    }

    /// A step in a user's words, if it is one that a user can notice.
    fn effect(&self, step: Step) -> Option<String> {
        Some(match step {
            Step::Queued(id) | Step::Grow(id, _) => format!("submits {}", self.task(id)),
            Step::Took(_, id) => format!("starts {}", self.task(id)),
            Step::Inline(id) => format!("starts {} inline", self.task(id)),
            Step::Finished(id) => format!("finishes {}", self.task(id)),
            Step::Withdrawn(id) => format!("takes back {}", self.task(id)),
            Step::Evicted(id) => format!("evicts {}", self.task(id)),
            Step::Deferred(id) => format!("accepts {} for later", self.task(id)),
            Step::Released => "finds a task due".into(),
            Step::Full => "finds the pool full".into(),
            Step::RefusedShutDown => "finds the pool shut down".into(),
            Step::RefusedNoThread => "finds no thread".into(),
            Step::Left(_, Leave::TimedOut) => "retires".into(),
            Step::Configured(..) => "changes the pool's settings".into(),
            Step::Advanced(RunState::Shutdown) => "shuts the pool down".into(),
            Step::Advanced(RunState::Stop) => "stops the pool".into(),
            Step::Idle(_) => return None,
            _ => return self.wait(&What::Step(step)),
        })
    }

    fn text(&self, what: &What, view: View) -> Option<String> {
        Some(match (what, view) {
            (What::Step(step), View::Pool) => format!("{step:?}"),
            (What::Step(step), View::User) => self.effect(*step)?,
            (What::Note(note), _) => format!("* {note:?}"),
            (What::Synced(text), _) => text.clone(),
            (What::WaitsOn(..) | What::Joins(_), _) => self.wait(what)?,
            (What::Chose(name, yes), _) => format!("? {name}: {yes}"),
            (What::Fault(fault), _) => format!("! {fault:?}"),
            (What::WaitRanOut | What::PanicCaught, _) => format!("! {what:?}"),
            (What::Returned | What::Ended, View::User) => return None,
            (What::Returned, View::Pool) => "-- returns --".into(),
            (What::Ended, View::Pool) => "-- ends --".into(),
            (What::RaceBegins, _) => "-- race begins --".into(),
            (What::RaceEnds, _) => "-- race ends --".into(),
        })
    }

    /// Each row's thread, text and source line.
    fn rows(&self, view: View) -> Vec<(usize, String, Option<String>)> {
        // A submission that loses the race for a worker takes a second step.
        let mut growing = BTreeSet::new();
        let row = |(index, event): (usize, &Event)| {
            let is_repeat = match event.what {
                What::Step(Step::Grow(id, _)) => !growing.insert((event.thread, id)),
                What::Step(Step::Queued(id)) => growing.remove(&(event.thread, id)),
                _ => false,
            };
            let text = self.text(&event.what, view);
            let text = text.filter(|_| view == View::Pool || !is_repeat)?;
            Some((event.thread, text, self.line(index)))
        };
        self.events.iter().enumerate().filter_map(row).collect()
    }
}

impl fmt::Display for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let view = if f.alternate() {
            View::Pool
        } else {
            View::User
        };
        let rows = self.rows(view);
        let titles: Vec<_> = (0..self.names.len()).map(|it| self.title(it)).collect();
        let mut widths: Vec<_> = titles.iter().map(|it| it.chars().count()).collect();
        for (thread, text, _) in &rows {
            widths[*thread] = widths[*thread].max(text.chars().count());
        }
        let mut row = |text: &dyn Fn(usize) -> String, line: &Option<String>| {
            let padded = |(column, width)| format!("{:1$}", text(column), width);
            let cells = widths.iter().copied().enumerate().map(padded);
            let row: Vec<_> = cells.chain(line.clone()).collect();
            writeln!(f, "{}", row.join(" | ").trim_end())
        };
        row(&|column| titles[column].clone(), &None)?;
        row(&|column| "-".repeat(widths[column]), &None)?;
        rows.iter().try_for_each(|(thread, text, line)| {
            row(
                &|column| if column == *thread { text } else { "" }.into(),
                line,
            )
        })
    }
}
