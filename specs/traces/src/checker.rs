//! Has Lean replay a trace through the protocol's `step`. No rule of the protocol is here.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::format::{Line, Trace};

const SPECS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[derive(Deserialize)]
pub enum Verdict {
    /// The actions that explain it.
    Accepted(BTreeSet<String>),
    /// No run has more than this many of its lines.
    Refused { explained: usize },
}

pub struct Checker {
    program: PathBuf,
}

/// The name of each action, from its arm in `step`.
pub fn actions() -> impl Iterator<Item = &'static str> {
    let rows = include_str!("../../proof/Pool/Protocol/Step.lean").lines();
    rows.filter_map(|row| row.strip_prefix("  | .")?.split(' ').next())
}

/// Whether traces of this version can take an action.
pub fn can_take(version: u32, action: &str) -> bool {
    match action {
        "joinFirst" => version == 1,
        "join" | "leaveLine" => version > 1,
        _ => true,
    }
}

impl Checker {
    /// Without a `program`, it builds the one in `specs/proof`.
    pub fn new(program: Option<PathBuf>) -> Result<Self> {
        let program = program.map_or_else(build_replay, Ok)?;
        Ok(Self { program })
    }

    pub fn judge(&self, trace: &Trace) -> Result<Verdict> {
        let mut replay = Command::new(&self.program)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {}", self.program.display()))?;
        let input = replay.stdin.as_mut().expect("it is piped");
        input.write_all(&serde_json::to_vec(trace)?)?;
        let output = replay.wait_with_output()?;
        serde_json::from_slice(&output.stdout)
            .with_context(|| format!("the replay gave no verdict ({})", output.status))
    }
}

fn build_replay() -> Result<PathBuf> {
    let lake = format!("{SPECS}/proof/lake");
    let output = Command::new(&lake)
        .args(["--quiet", "query", "replay"])
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {lake}"))?;
    ensure!(output.status.success(), "cannot build the replay");
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

/// Says where a trace that is refused after `explained` lines goes wrong.
pub fn objection(lines: &[Line], explained: usize) -> Result<String> {
    let Some(line) = lines.get(explained) else {
        return Ok("it ends while a step is owed, or a task is unaccounted for".into());
    };
    let line = serde_json::to_string(line)?;
    Ok(format!("step {} cannot happen: {line}", explained + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The prose's name for an action. It has none for what only begins or ends a call.
    fn in_prose(action: &str) -> Option<String> {
        Some(match action {
            "submit" | "prestart" | "join" | "limitFollowUps" | "endSweep" => return None,
            "withdrawFirst" => "Withdraw".into(),
            "joinFirst" => "JoinInline".into(),
            "startReplacement" => "Start".into(),
            "unregisterRefused" | "unregisterDone" => "Unregister".into(),
            _ => action[..1].to_uppercase() + &action[1..],
        })
    }

    #[test]
    fn the_prose_has_a_step_and_a_rust_name_for_every_action() {
        let prose = include_str!("../../protocol.md");
        assert!(actions().any(|action| action == "enqueue"));
        for heading in ["## Steps", "## Names"] {
            let (_, rest) = prose.split_once(heading).unwrap();
            let section = rest.split("\n## ").next().unwrap();
            for name in actions().filter_map(in_prose) {
                let named = section.contains(&format!("`{name}`"));
                assert!(named, "{name} is missing under {heading}");
            }
        }
    }

    #[test]
    fn every_flawed_rule_of_the_model_contradicts_a_theorem() {
        let flaws = include_str!("../../proof/Pool/Flaws.lean");
        let folder = PathBuf::from(format!("{SPECS}/tla/flawed"));
        for path in crate::files_in(&folder, "cfg").unwrap() {
            let name = path.file_stem().unwrap().to_str().unwrap();
            // The proof has no deferred tasks.
            if name.starts_with("deferred-") {
                continue;
            }
            // The same rule may be there a second time, to break liveness.
            let name = name.trim_end_matches("-never-ends").replace('-', "_");
            assert!(flaws.contains(&format!("theorem {name} :")), "{name}");
        }
    }
}
