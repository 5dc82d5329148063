//! The trace file. `README.md` describes it for other ports.

use std::{fmt::Write, fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// What the recorder writes. Earlier versions are read too.
pub const VERSION: u32 = 2;

/// Callers are numbered from 1. Workers follow them, in the order in which they register.
pub type Thread = u32;
/// Any number above 0. A task has one number throughout.
pub type Task = u32;

pub const NOBODY: Thread = 0;
pub const UNBOUNDED: i32 = -1;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trace {
    pub header: Header,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    pub version: u32,
    pub settings: Settings,
    pub callers: Vec<Vec<Call>>,
    /// The calls that each worker's tasks made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<Vec<Call>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub core: u32,
    pub max: u32,
    pub capacity: i32,
    pub growth: Growth,
    pub core_timeout: bool,
    /// Whether keep-alive is finite.
    pub expires: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Growth {
    Auto,
    QueueFirst,
    ThreadsFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum WhenFull {
    Refuse,
    Block,
    /// As `Block`, but the submitter may give up.
    Wait,
    Evict,
}

/// How a task of a scope, a group or a map was submitted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Scoped {
    WithHandle,
    WithoutHandle,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Submission {
    pub task: Task,
    pub when_full: WhenFull,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scoped>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "call", deny_unknown_fields)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Call {
    Execute(Submission),
    Cancel { task: Task },
    Configure { changes: Change },
    Prestart {},
    Shutdown {},
    Drain {},
    ShutdownNow {},
}

/// What one setter changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, rename_all_fields = "camelCase")]
#[serde(expecting = "`changes` must hold core and max, or one of capacity, coreTimeout, expires")]
pub enum Change {
    Size { core: u32, max: u32 },
    Capacity { capacity: i32 },
    CoreTimeout { core_timeout: bool },
    KeepAlive { expires: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub thread: Thread,
    #[serde(flatten)]
    pub step: Step,
}

// Empty braces make serde refuse unknown fields there too.
#[rustfmt::skip]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", deny_unknown_fields)]
pub enum Step {
    Queued { task: Task, woke: Thread },
    Evicted { task: Task, victims: Vec<Task>, woke: Thread },
    Grow { task: Task, limit: u32 },
    AwaitSpawn {},
    Full {},
    RefusedShutDown {},
    RefusedNoThread {},
    Withdrawn { task: Task },
    CasFailed {},
    Reserved { count: u32 },
    NotReserved {},
    Registered { worker: Thread },
    NotRegistered {},
    Enrolled { worker: Thread },
    SpawnRefused { worker: Thread },
    RolledBack {},
    Started { worker: Thread },
    Locked {},
    Unlocked {},
    Took { task: Task, woke: Thread },
    Finished { task: Task },
    Idle {},
    Left { why: Why, woke: Thread },
    Replaced {},
    Unregistered { worker: Thread },
    TryLockWon { worker: Thread },
    TryLockLost { worker: Thread },
    Interrupted { worker: Thread },
    Configured { core: u32, max: u32 },
    Advanced { to: State },

    // What the pool's users saw.
    Answered { task: Task, answer: Answer },
    Began { task: Task },
    Saw { interrupted: bool },
    Returned { tasks: Vec<Task> },
    Counted { threads: usize, active: usize, queued: usize, completed: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Why {
    AboveMax,
    Closed,
    TimedOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    Shutdown,
    Stop,
    Tidying,
    Terminated,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Accepted,
    Full,
    NoThread,
    ShutDown,
}

fn parse_line<T: DeserializeOwned>((number, text): (usize, &str)) -> Result<T> {
    serde_json::from_str(text).with_context(|| format!("line {number}"))
}

impl Trace {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&fs::read_to_string(path)?);
        read().with_context(|| path.display().to_string())
    }

    fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let numbered = (1..).zip(text.lines());
        let mut rows = numbered.filter(|(_, row)| !row.trim().is_empty());
        let first = rows.next().context("the trace is empty")?;
        // Another version may have other fields, and its number is the better complaint.
        let Versioned { version } = parse_line(first)?;
        ensure!(
            (1..=VERSION).contains(&version),
            "the trace has version {version}, and this checker reads 1 to {VERSION}"
        );
        let header: Header = parse_line(first)?;
        header.check()?;
        let lines = rows.map(parse_line).collect::<Result<_>>()?;
        Ok(Self { header, lines })
    }

    pub fn to_text(&self) -> Result<String> {
        let mut text = serde_json::to_string(&self.header)? + "\n";
        for line in &self.lines {
            writeln!(text, "{}", serde_json::to_string(line)?)?;
        }
        Ok(text)
    }
}

impl Header {
    fn check(&self) -> Result<()> {
        let Settings { core, max, .. } = self.settings;
        ensure!(max >= core.max(1), "`max` is {max}: below 1 or `core`");
        ensure!(!self.callers.is_empty(), "`callers` is empty");
        let mut tasks = Vec::new();
        for call in self.callers.iter().chain(&self.workers).flatten() {
            if let Call::Execute(Submission { task, .. }) = *call {
                ensure!(task > 0, "tasks are numbered from 1");
                ensure!(!tasks.contains(&task), "task {task} is submitted twice");
                tasks.push(task);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = include_str!("../example.jsonl");

    fn complaint(from: &str, to: &str) -> String {
        let error = Trace::parse(&EXAMPLE.replacen(from, to, 1)).unwrap_err();
        format!("{error:#}")
    }

    #[test]
    fn crlf_and_empty_lines_read_like_a_clean_file() {
        let untidy = format!("\r\n{}", EXAMPLE.replace('\n', "\r\n\r\n"));
        assert_eq!(Trace::parse(&untidy).unwrap().to_text().unwrap(), EXAMPLE);
    }

    #[test]
    fn another_version_is_named_before_its_fields() {
        assert!(complaint("\"version\":2", "\"version\":3,\"new\":0").contains("has version 3"));
    }

    #[test]
    fn a_malformed_line_is_named_with_its_field() {
        assert!(complaint("\"limit\"", "\"limits\"").starts_with("line 2: unknown field `limits`"));
        assert!(complaint("\"Grow\"", "\"Grew\"").starts_with("line 2: unknown variant `Grew`"));
    }

    #[test]
    fn a_task_has_one_submission() {
        assert!(complaint("\"task\":2", "\"task\":1").contains("task 1 is submitted twice"));
    }
}
