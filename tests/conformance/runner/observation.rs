//! What can be seen of a pool at rest. A case states some of the fields; a run fills in all.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::case::ensure;

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Observation {
    pub result: Option<Reply>,
    pub state: Option<State>,
    pub threads: Option<usize>,
    pub active: Option<usize>,
    pub largest: Option<usize>,
    pub queued: Option<usize>,
    pub completed: Option<u64>,
    pub panicked: Option<u64>,
    pub rejected: Option<u64>,
    pub discarded: Option<u64>,
    pub spawned: Option<usize>,
    pub before_hooks: Option<usize>,
    pub after_hooks: Option<usize>,
    pub terminated_hooks: Option<usize>,
    pub interrupted: Option<Vec<String>>,
    #[serde(default)]
    pub tasks: BTreeMap<String, Status>,
    #[serde(default)]
    pub handles: BTreeMap<String, Resolution>,
    /// What each call that `as` has named gave, or that it is blocked.
    #[serde(default)]
    pub calls: BTreeMap<String, Reply>,
}

/// What a step's call gave.
#[derive(Clone, Debug, Deserialize, Serialize, PartialEq)]
#[serde(
    untagged,
    expecting = "expected a known result word, a boolean, a count or a list of tasks"
)]
pub enum Reply {
    Word(Word),
    NeverRuns(bool),
    Started(usize),
    Returned(Vec<String>),
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Word {
    Ok,
    Blocked,
    Full,
    ShutDown,
    NoThread,
    Invalid,
    TimedOut,
    OwnWorker,
    Interrupted,
    Value,
    Panicked,
    Cancelled,
    NotHeld,
    Unsupported,
}

impl From<Word> for Reply {
    fn from(word: Word) -> Self {
        Self::Word(word)
    }
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Shutdown,
    Stop,
    Terminated,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Blocked,
    Refused,
    Waiting,
    Running,
    RunningOnCaller,
    Finished,
    Panicked,
    Dropped,
    Returned,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    Pending,
    Value,
    Panicked,
    Cancelled,
}

impl Observation {
    /// The stated fields by path, such as `threads` or `tasks.a`.
    pub fn fields(&self) -> BTreeMap<String, Value> {
        let Ok(Value::Object(all)) = serde_json::to_value(self) else {
            unreachable!("a struct is a JSON object");
        };
        let mut fields = BTreeMap::new();
        for (field, value) in all {
            match value {
                Value::Null => {}
                Value::Object(by_task) => fields.extend(
                    by_task
                        .into_iter()
                        .map(|(task, value)| (format!("{field}.{task}"), value)),
                ),
                value => fields.extend([(field, value)]),
            }
        }
        fields
    }

    /// Says where `seen` differs from the fields that are stated here.
    pub fn compare(&self, seen: &Self) -> Result<(), String> {
        let seen = seen.fields();
        let wrong = |(field, value): (String, Value)| {
            let found = seen.get(&field).unwrap_or(&Value::Null);
            (*found != value).then(|| format!("{field}: expected {value}, found {found}"))
        };
        let faults: Vec<_> = self.fields().into_iter().filter_map(wrong).collect();
        ensure(faults.is_empty(), faults.join("; "))
    }

    /// Each task that is named, with the field that names it.
    pub fn named_tasks(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let returned = match &self.result {
            Some(Reply::Returned(tasks)) => tasks.as_slice(),
            _ => &[],
        };
        (returned.iter().map(|task| ("result", task)))
            .chain(
                self.interrupted
                    .iter()
                    .flatten()
                    .map(|task| ("interrupted", task)),
            )
            .chain(self.tasks.keys().map(|task| ("tasks", task)))
            .chain(self.handles.keys().map(|task| ("handles", task)))
    }
}
