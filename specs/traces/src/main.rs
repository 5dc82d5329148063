//! Records the pool's executions, and checks traces against the protocol in Lean.

mod checker;
mod corrupt;
mod format;
mod record;
mod sample;
mod translate;
mod workload;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};
use clap::{Parser, Subcommand};
use rayon::prelude::*;

use checker::{Checker, Verdict, objection};
use format::Trace;

/// To how many traces each corruption is applied.
const SAMPLES: usize = 3;

/// Exits with 0 if all is well, 1 if a trace is refused, and 2 on any other failure.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The program that replays a trace [default: built from specs/proof]
    #[arg(long, global = true, env = "REPLAY")]
    replay: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Write up to four traces of this pool for each of a number of random workloads
    Record {
        folder: PathBuf,
        #[arg(long, default_value_t = 100)]
        workloads: u64,
        /// The first workload's seed
        #[arg(long, default_value_t = 0)]
        seed: u64,
    },
    /// Check traces, up to the first that is refused
    Check {
        /// Traces, or folders of them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// Also require that together they take every action that their version allows
        #[arg(long)]
        cover: bool,
    },
    /// Falsify true traces in several ways, and require that each is then refused
    Corrupt { folder: PathBuf },
}

#[derive(Debug)]
struct Refused;

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("refused")
    }
}

fn main() -> ExitCode {
    let Err(error) = run(Arguments::parse()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("{error:#}");
    ExitCode::from(if error.is::<Refused>() { 1 } else { 2 })
}

fn run(arguments: Arguments) -> Result<()> {
    let checker = || Checker::new(arguments.replay);
    match arguments.command {
        Command::Record {
            folder,
            workloads,
            seed,
        } => write_traces(&folder, (seed..).take(workloads as usize)),
        Command::Check { paths, cover } => {
            let takers = check(&checker()?, &paths)?;
            if cover { report_cover(&takers) } else { Ok(()) }
        }
        Command::Corrupt { folder } => check_corruptions(&checker()?, &folder),
    }
}

fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|it| it == extension));
    paths.sort();
    let folder = folder.display();
    ensure!(!paths.is_empty(), "{folder} has no .{extension} file");
    Ok(paths)
}

fn write_traces(folder: &Path, seeds: impl Iterator<Item = u64>) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    let mut sampler = sample::Sampler::default();
    for seed in seeds {
        let traces = record::record(seed).with_context(|| format!("workload {seed}"))?;
        for (number, trace) in sampler.choose(traces).iter().enumerate() {
            let path = folder.join(format!("{seed:04}-{number}.jsonl"));
            fs::write(path, trace.to_text()?)?;
        }
    }
    Ok(())
}

/// Gives, for each action that they could take, how many of the traces take it.
fn check(checker: &Checker, paths: &[PathBuf]) -> Result<BTreeMap<String, usize>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(files_in(path, "jsonl")?);
        } else {
            files.push(path.clone());
        }
    }
    let accept = |path: &PathBuf| {
        let trace = Trace::read(path)?;
        let actions = checker.judge(&trace).and_then(|verdict| match verdict {
            Verdict::Accepted(actions) => Ok(actions),
            Verdict::Refused { explained } => {
                Err(anyhow::Error::msg(objection(&trace.lines, explained)?).context(Refused))
            }
        });
        let actions = actions.with_context(|| path.display().to_string())?;
        Ok((trace, actions))
    };
    let accepted: Vec<_> = files.par_iter().map(accept).collect::<Result<_>>()?;

    let steps: usize = accepted.iter().map(|(trace, _)| trace.lines.len()).sum();
    println!("accepted: {} traces, {steps} steps", accepted.len());
    let count = |action: &str| {
        let takers = accepted.iter().filter(|(_, taken)| taken.contains(action));
        (action.to_owned(), takers.count())
    };
    let possible = |action: &&str| {
        let mut versions = accepted.iter().map(|(trace, _)| trace.header.version);
        versions.any(|version| checker::can_take(version, action))
    };
    Ok(checker::actions().filter(possible).map(count).collect())
}

fn report_cover(takers: &BTreeMap<String, usize>) -> Result<()> {
    let mut ranked: Vec<_> = takers.iter().map(|(name, count)| (*count, name)).collect();
    ranked.sort();
    let missed: Vec<_> = ranked.iter().filter(|(count, _)| *count == 0).collect();
    let missed: Vec<_> = missed.iter().map(|(_, name)| name).collect();
    ensure!(missed.is_empty(), "no trace takes {missed:?}");
    let rarest = ranked.iter().take(5);
    let rarest: Vec<_> = rarest.map(|(n, name)| format!("{name} in {n}")).collect();
    let rarest = rarest.join(", ");
    println!(
        "all {} actions are taken; the rarest: {rarest}",
        ranked.len()
    );
    Ok(())
}

fn check_corruptions(checker: &Checker, folder: &Path) -> Result<()> {
    let files = files_in(folder, "jsonl")?;
    let traces = files.iter().map(|path| Ok((path, Trace::read(path)?)));
    let traces = traces.collect::<Result<Vec<_>>>()?;
    corrupt::CORRUPTIONS
        .par_iter()
        .try_for_each(|(lie, corrupt)| {
            let falsified = traces.iter().filter_map(|(path, trace)| {
                let mut trace = trace.clone();
                corrupt(&mut trace.lines).map(|()| (path, trace))
            });
            let mut objections = Vec::new();
            for (path, trace) in falsified.take(SAMPLES) {
                let Verdict::Refused { explained } = checker.judge(&trace)? else {
                    bail!("{} is still accepted when {lie}", path.display());
                };
                objections.push(objection(&trace.lines, explained)?);
            }
            let first = objections.first();
            let first = first.with_context(|| format!("in no trace can it be that {lie}"))?;
            println!("refused when {lie}: {first}");
            Ok(())
        })
}
