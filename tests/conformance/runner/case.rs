//! Reads a case file, and refuses one that is malformed or does not hang together.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::names::Names;
use super::observation::Observation;
use super::step::{Action, Step, WrittenStep};

/// Each version only adds to the one before it.
const LATEST_VERSION: u64 = 2;
const LAST_GUARANTEE: u32 = 16;

pub struct Case {
    pub pool: Settings,
    pub steps: Vec<Step>,
    pub tasks: BTreeSet<String>,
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

/// What a port may leave out.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    Scopes,
    Groups,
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
    /// This pool has every optional part.
    #[serde(default, rename = "needs")]
    _needs: Vec<Part>,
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
            (1..=LATEST_VERSION).contains(&version),
            format!("version: found {version}, but this runner reads 1 to {LATEST_VERSION}"),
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
            steps
                .iter()
                .any(|step| step.expect.is_some() || is_race(step)),
            "steps: none has an `expect`",
        )?;
        ensure(
            case.difference.is_none() || steps.iter().any(|step| step.java.is_some()),
            "difference: no step has a `java` result",
        )?;
        Ok(Self {
            pool: case.pool,
            steps,
            tasks: names.into_tasks(),
        })
    }

    pub fn has_race(&self) -> bool {
        self.steps.iter().any(is_race)
    }
}

fn is_race(step: &Step) -> bool {
    matches!(step.action, Action::Race(_))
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
        (1..=LAST_GUARANTEE).any(|number| name == format!("G{number}")),
        format!("{field}: `{name}` is not one of G1 to G{LAST_GUARANTEE}"),
    )
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| error.to_string())?;
    json.end().map_err(|error| error.to_string())?;
    Ok(value)
}

pub fn ensure(holds: bool, fault: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}
