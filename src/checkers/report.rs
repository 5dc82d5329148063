//! What a check says: what it explored, or how it failed.

use alloc::{format, string::String, vec::Vec};
use core::fmt::{self, Write};

use super::run::Run;
use super::search::{REPLAY, STEPS, Spot};
use super::source::{Source, is_users};
use super::stage::Activity;
use super::table::View;
use super::timeline::Timeline;

/// What a check explored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How often the model ran.
    pub executions: u64,
    /// How many combinations of faults and choices loom searched at its last bound. 0 under
    /// shuttle.
    pub scripts: u64,
    /// The bound to which loom's search is complete. `None` if it had none, and under shuttle.
    pub preemptions: Option<usize>,
    /// Whether loom took a lock and the step after it as one.
    pub fused_locks: bool,
    /// Whether the threads of workers that the race added ran only after it.
    pub new_workers_held: bool,
}

pub(super) enum Cause {
    Message(String),
    Deadlock {
        /// By column.
        threads: Vec<Option<Activity>>,
        /// Where loom says that threads are blocked on its own types.
        lines: Vec<String>,
        has_deadline: bool,
    },
}

impl Cause {
    pub(super) fn deadlock(run: &Run, message: &str) -> Self {
        let columns = 0..run.timeline.names.len();
        let line = |text: &str| {
            let (file, rest) = text.split_once("\", line: ")?;
            let line = rest.split_once(',')?.0;
            // This crate's own files are named from its workspace, if that is being built.
            let is_own = file.contains("src/checkers/");
            (is_users(file) && !is_own).then(|| format!("{file}:{line}"))
        };
        Self::Deadlock {
            threads: columns.map(|thread| run.stage.activity(thread)).collect(),
            lines: message.split("file: \"").filter_map(line).collect(),
            has_deadline: run.stage.has_deadline(),
        }
    }
}

/// An execution that failed.
pub(super) struct Failure {
    pub(super) cause: Cause,
    pub(super) source: Option<Source>,
    pub(super) timeline: Timeline,
    pub(super) spot: Spot,
}

fn at(line: Option<String>) -> String {
    line.map(|line| format!(", at {line}")).unwrap_or_default()
}

impl Failure {
    fn wait(&self, thread: usize, activity: Option<Activity>) -> Option<String> {
        let timeline = &self.timeline;
        let last = timeline.events.iter().rposition(|it| it.thread == thread);
        let wait = last.and_then(|last| {
            let wait = timeline.wait(&timeline.events[last].what)?;
            Some(wait + &at(timeline.line(last)))
        });
        match activity {
            Some(Activity::Returned) => None,
            Some(Activity::Awake) => Some("is blocked on one of the checker's own types".into()),
            Some(Activity::Asleep) => wait.or_else(|| Some("is parked".into())),
            None => wait,
        }
    }

    fn write_cause(&self, out: &mut String) -> fmt::Result {
        let (threads, lines, has_deadline) = match &self.cause {
            Cause::Deadlock {
                threads,
                lines,
                has_deadline,
            } => (threads, lines, has_deadline),
            Cause::Message(message) => {
                let line = self.source.as_ref().and_then(Source::line);
                writeln!(out, "{message}")?;
                return line.map_or(Ok(()), |line| writeln!(out, "at {line}"));
            }
        };
        writeln!(out, "deadlock:")?;
        for (thread, activity) in threads.iter().enumerate() {
            if let Some(wait) = self.wait(thread, *activity) {
                writeln!(out, "  {} {wait}", self.timeline.title(thread))?;
            }
        }
        if !lines.is_empty() {
            writeln!(
                out,
                "The checker's own types block at {}.",
                lines.join(", ")
            )?;
        }
        if *has_deadline {
            out.push_str(
                "A timed wait would run out at rest, but only a thread that waits on the pool or \
                 on threadwell's `sync` types counts as at rest.\n",
            );
        }
        Ok(())
    }

    pub(super) fn write(&self, out: &mut String, view: View) -> fmt::Result {
        let Self { timeline, spot, .. } = self;
        self.write_cause(out)?;
        writeln!(
            out,
            "\nExecution {} failed ({}):\n",
            spot.execution, spot.about
        )?;
        match view {
            View::Pool => writeln!(out, "{timeline:#}")?,
            View::User => writeln!(out, "{timeline}\n{STEPS}=1 shows the pool's own steps.")?,
        }
        write!(
            out,
            "To replay this execution, run this test with {REPLAY}='{spot}'"
        )
    }
}
