//! Reads a case file, and refuses one that is malformed or does not hang together.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::observation::Observation;
use crate::step::{Action, Call, Step, WrittenStep};

const VERSION: u64 = 1;

pub struct Case {
    pub pool: Settings,
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub core: usize,
    pub max: usize,
    pub queue_capacity: Option<usize>,
    pub keep_alive_ms: Option<u32>,
    pub core_timeout: Option<bool>,
    pub growth: Option<Growth>,
    pub when_full: Option<WhenFull>,
    pub panicking_hook: Option<Hook>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Growth {
    QueueFirst,
    ThreadsFirst,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenFull {
    Reject,
    Block,
    CallerRuns,
    Discard,
    DiscardOldest,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Hook {
    Before,
    After,
    Terminated,
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCase {
    #[serde(rename = "version")]
    _version: u64,
    about: String,
    #[serde(default)]
    guarantees: Vec<String>,
    difference: Option<Difference>,
    pool: Settings,
    steps: Vec<WrittenStep>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Difference {
    guarantee: String,
    java: String,
}

impl Case {
    /// An error reads `file: field: cause`.
    pub fn read(file: &Path) -> Result<Self, String> {
        fs::read_to_string(file)
            .map_err(|error| error.to_string())
            .and_then(|text| Self::parse(text.trim_start_matches('\u{feff}')))
            .map_err(|fault| format!("{}: {fault}", file.display()))
    }

    fn parse(text: &str) -> Result<Self, String> {
        // First, so that a later format is refused for its version and not for its new fields.
        let Versioned { version } = from_json(text)?;
        ensure(
            version == VERSION,
            format!("version: found {version}, but this runner reads {VERSION}"),
        )?;
        let case: WrittenCase = from_json(text)?;
        case.check_header()?;
        check_no_null("", &from_json(text)?)?;

        let mut names = Names::default();
        let mut steps = Vec::new();
        for (index, written) in case.steps.into_iter().enumerate() {
            let checked = written.parse().and_then(|step| {
                names.check(&step)?;
                check_java(&step, case.difference.as_ref())?;
                Ok(step)
            });
            steps.push(checked.map_err(|fault| format!("steps[{index}].{fault}"))?);
        }
        ensure(
            steps.iter().any(|step| step.expect.is_some()),
            "steps: none has an `expect`",
        )?;
        ensure(
            case.difference.is_none() || steps.iter().any(|step| step.java.is_some()),
            "difference: no step has a `java` result",
        )?;
        Ok(Self {
            pool: case.pool,
            steps,
        })
    }
}

impl WrittenCase {
    fn check_header(&self) -> Result<(), String> {
        ensure(!self.about.is_empty(), "about: is empty")?;
        for (index, guarantee) in self.guarantees.iter().enumerate() {
            check_guarantee(&format!("guarantees[{index}]"), guarantee)?;
        }
        if let Some(difference) = &self.difference {
            check_guarantee("difference.guarantee", &difference.guarantee)?;
            ensure(!difference.java.is_empty(), "difference.java: is empty")?;
        }
        ensure(self.pool.max > 0, "pool.max: must be at least 1")?;
        ensure(self.pool.core <= self.pool.max, "pool.core: is above max")
    }
}

/// The tasks that the steps so far have introduced.
#[derive(Default)]
struct Names {
    tasks: BTreeSet<String>,
    /// Those with a handle that no `join` has used up.
    handles: BTreeSet<String>,
}

impl Names {
    fn check(&mut self, step: &Step) -> Result<(), String> {
        if let Some(by) = &step.by {
            self.known("by", by)?;
        }
        match &step.action {
            Action::Call(Call::Execute(task)) => self.introduce(task)?,
            Action::Call(Call::Submit(task)) => {
                self.introduce(task)?;
                self.handles.insert(task.clone());
            }
            Action::Call(
                Call::Cancel(task) | Call::RunReturned(task) | Call::DropReturned(task),
            ) => self.has_handle(task)?,
            Action::Call(Call::Join(task)) => {
                self.has_handle(task)?;
                self.handles.remove(task);
            }
            Action::Release(task) | Action::Panic(task) => self.known("task", task)?,
            _ => {}
        }
        for (part, observation) in [("expect", &step.expect), ("java", &step.java)] {
            let Some(observation) = observation else {
                continue;
            };
            ensure(
                !observation.fields().is_empty(),
                format!("{part}: states nothing"),
            )?;
            for (field, task) in observation.named_tasks() {
                self.known(&format!("{part}.{field}"), task)?;
            }
        }
        Ok(())
    }

    fn introduce(&mut self, task: &str) -> Result<(), String> {
        let plain = |c| matches!(c, 'a'..='z' | '0'..='9' | '_');
        ensure(
            !task.is_empty() && task.chars().all(plain),
            format!("task: `{task}` is not made of a-z, 0-9 and _"),
        )?;
        ensure(
            self.tasks.insert(task.into()),
            format!("task: `{task}` is in use already"),
        )
    }

    fn known(&self, field: &str, task: &str) -> Result<(), String> {
        ensure(
            self.tasks.contains(task),
            format!("{field}: no step so far has introduced `{task}`"),
        )
    }

    fn has_handle(&self, task: &str) -> Result<(), String> {
        ensure(
            self.handles.contains(task),
            format!("task: `{task}` has no handle, which `submit` gives and `join` uses up"),
        )
    }
}

/// A Java result stands beside a different one of ours, with a guarantee behind it.
fn check_java(step: &Step, difference: Option<&Difference>) -> Result<(), String> {
    let Some(java) = &step.java else {
        return Ok(());
    };
    ensure(
        difference.is_some(),
        "java: the case has no `difference` to explain it",
    )?;
    let ours = step
        .expect
        .as_ref()
        .map(Observation::fields)
        .unwrap_or_default();
    java.fields().iter().try_for_each(|(field, value)| {
        ensure(
            ours.get(field).is_some_and(|ours| ours != value),
            format!("java.{field}: `expect` must state another value for it"),
        )
    })
}

/// serde reads null as an absent field, which would switch an expectation off without a word.
fn check_no_null(path: &str, json: &Value) -> Result<(), String> {
    match json {
        Value::Null => ensure(
            path.ends_with(".capacity"),
            format!("{}: is null", path.trim_start_matches('.')),
        ),
        Value::Array(items) => (items.iter().enumerate())
            .try_for_each(|(index, item)| check_no_null(&format!("{path}[{index}]"), item)),
        Value::Object(fields) => fields
            .iter()
            .try_for_each(|(name, field)| check_no_null(&format!("{path}.{name}"), field)),
        _ => Ok(()),
    }
}

fn check_guarantee(field: &str, name: &str) -> Result<(), String> {
    ensure(
        (1..=12).any(|number| name == format!("G{number}")),
        format!("{field}: `{name}` is not one of G1 to G12"),
    )
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| error.to_string())?;
    json.end().map_err(|error| error.to_string())?;
    Ok(value)
}

fn ensure(holds: bool, fault: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}
