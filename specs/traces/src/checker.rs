//! Asks `tla` whether a trace is a behaviour of the specification. No rule of the protocol is here.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs, path::Path, path::PathBuf, process::Command};

use anyhow::{Context, Result, bail};
use serde_json::{Value, to_value};

use crate::format::{Line, Trace};

const CONFIG: &str = "\
INIT TraceInit
NEXT TraceNext
VIEW TraceView
CONSTANTS Scenario <- RecordedScenario Lines <- RecordedLines Tracing = TRUE
INVARIANTS Safe Unexplained
CHECK_DEADLOCK FALSE
";

/// Far beyond any trace that fits in memory. A search that reaches it is an error.
const MAX_DEPTH: &str = "1000000";

pub enum Verdict {
    /// The specification's actions that explain it.
    Accepted(BTreeSet<String>),
    /// No behaviour has more than this many of its lines.
    Refused { explained: usize },
}

pub struct Checker {
    program: PathBuf,
    /// The specification's files, by name.
    modules: BTreeMap<PathBuf, String>,
}

impl Checker {
    pub fn new(program: PathBuf, specification: &Path) -> Result<Self> {
        let modules = crate::files_in(specification, "tla")?
            .into_iter()
            .map(|path| {
                let name = path.strip_prefix(specification)?.into();
                Ok((name, fs::read_to_string(&path)?))
            });
        let modules = modules.collect::<Result<_>>()?;
        Ok(Self { program, modules })
    }

    /// Every action names itself once, in its `Log` or `Silent`.
    pub fn actions(&self) -> BTreeSet<&str> {
        let named = |opening| {
            let modules = self.modules.values();
            modules.flat_map(move |text| text.split(opening).skip(1))
        };
        let rests = named("Log(t, \"").chain(named("Silent(t, \""));
        rests.filter_map(|rest| rest.split('"').next()).collect()
    }

    pub fn judge(&self, trace: &Trace) -> Result<Verdict> {
        let folder = tempfile::tempdir()?;
        for (name, text) in &self.modules {
            fs::write(folder.path().join(name), text)?;
        }
        let module = folder.path().join("Recorded.tla");
        fs::write(&module, recorded(trace)?)?;
        fs::write(module.with_extension("cfg"), CONFIG)?;
        let output = Command::new(&self.program)
            .arg(module)
            .args(["--json", "--max-depth", MAX_DEPTH])
            .output()
            .with_context(|| format!("cannot run {}", self.program.display()))?;

        let printed = String::from_utf8_lossy(&output.stderr);
        let report: Value = serde_json::from_slice(&output.stdout)
            .with_context(|| format!("the checker gave no report:\n{printed}"))?;
        match (report["status"].as_str(), report["invariant_name"].as_str()) {
            (Some("invariant_violation"), Some("Unexplained")) => {
                let states = report["trace"].as_array().context("no behaviour")?;
                let action = |state: &Value| {
                    let name = state["state"]["last"]["action"].as_str();
                    name.map(String::from).context("a state with no action")
                };
                let actions = states.iter().map(action).collect::<Result<_>>()?;
                Ok(Verdict::Accepted(actions))
            }
            (Some("invariant_violation"), _) => bail!("the specification itself breaks `Safe`"),
            (Some("ok"), _) => {
                let reached = printed.lines().filter_map(|row| {
                    let (_, rest) = row.split_once("\"explained\", ")?;
                    rest.trim_end_matches('>').parse().ok()
                });
                let explained = reached.max().unwrap_or(0);
                Ok(Verdict::Refused { explained })
            }
            _ => bail!("the checker gave {}: {}", report["status"], report["error"]),
        }
    }
}

/// Says where a trace that is refused after `explained` lines goes wrong.
pub fn objection(lines: &[Line], explained: usize) -> Result<String> {
    let Some(line) = lines.get(explained) else {
        return Ok("it ends while a step is owed, or a task is unaccounted for".into());
    };
    let line = serde_json::to_string(line)?;
    Ok(format!("step {} cannot happen: {line}", explained + 1))
}

/// The trace as a module. The system may have refused any spawn, and any task may have panicked.
fn recorded(trace: &Trace) -> Result<String> {
    let callers = literal(&to_value(&trace.header.callers)?);
    let settings = literal(&to_value(trace.header.settings)?);
    let lines = literal(&to_value(&trace.lines)?);
    let refusals = trace.lines.len();
    Ok(format!(
        "---- MODULE Recorded ----
EXTENDS Trace
RecordedCallers == {callers}
RecordedScenario ==
    [settings |-> {settings}, callers |-> RecordedCallers, refusals |-> {refusals},
     panics |-> TasksOf(RecordedCallers), joins |-> TasksOf(RecordedCallers)]
RecordedLines == {lines}
====
"
    ))
}

/// JSON as TLA+: arrays are sequences and objects are records.
fn literal(value: &Value) -> String {
    let listed = |items: Vec<String>| items.join(", ");
    match value {
        Value::Array(items) => format!("<<{}>>", listed(items.iter().map(literal).collect())),
        Value::Object(fields) => {
            let field = |(name, value)| format!("{name} |-> {}", literal(value));
            format!("[{}]", listed(fields.iter().map(field).collect()))
        }
        Value::Bool(truth) => truth.to_string().to_uppercase(),
        plain => plain.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prose_has_a_step_and_a_rust_name_for_every_action() {
        let specs = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let prose = fs::read_to_string(specs.join("protocol.md")).unwrap();
        let checker = Checker::new("tla".into(), &specs.join("tla")).unwrap();
        assert!(checker.actions().contains("Enqueue"));
        for heading in ["## Steps", "## Names"] {
            let (_, rest) = prose.split_once(heading).unwrap();
            let (section, _) = rest.split_once("\n## ").unwrap();
            for action in checker.actions() {
                let named = section.contains(&format!("`{action}`"));
                assert!(named, "{action} is missing under {heading}");
            }
        }
    }
}
