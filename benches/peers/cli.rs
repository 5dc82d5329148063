//! The command line, for the driver and for the processes that it starts.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use crate::catalog::{self, Workload};
use crate::contestant::{self, Entrant};
use crate::pools::{self, Setup};
use crate::rounds::{self, Plan};
use crate::table::{self, Layout};
use crate::{chart, work};

/// `cargo test --all-targets` runs an unoptimised build, which need only show that it works.
const DEFAULT_ROUNDS: &str = if cfg!(debug_assertions) { "1" } else { "9" };
const DEFAULT_SCALE: &str = if cfg!(debug_assertions) { "0.01" } else { "1" };

/// Times threadwell beside other thread pools and prints a Markdown table.
#[derive(Parser)]
#[command(after_help = format!("Workloads: {}", catalog::names()))]
struct Args {
    /// Run only the workloads whose names contain one of these
    filters: Vec<String>,
    /// Run only these pools (separated by commas)
    #[arg(long, value_delimiter = ',')]
    pools: Vec<Entrant>,
    /// Add the JDK's pools; needs `java` and `javac` 17 or later
    #[arg(long)]
    jdk: bool,
    /// Samples of each pool on each workload
    #[arg(long, default_value = DEFAULT_ROUNDS)]
    rounds: NonZeroUsize,
    /// Multiply the number of tasks in a sample by this
    #[arg(long, default_value = DEFAULT_SCALE, value_parser = parse_scale)]
    scale: f64,
    /// Workers in each pool, where the workload does not say
    #[arg(long, default_value = "2")]
    workers: NonZeroUsize,
    /// Which columns the table has
    #[arg(long, default_value = "full")]
    table: Layout,
    /// Also draw the ratios in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Be a contestant: run a sample on this pool for each request on standard input
    #[arg(long, hide = true)]
    serve: Option<Entrant>,
    /// A contestant's queue capacity
    #[arg(long, hide = true, requires = "serve")]
    capacity: Option<usize>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn parse_scale(text: &str) -> Result<f64> {
    let scale = text.parse()?;
    ensure!(scale > 0.0 && scale <= 1e3, "must be above 0, at most 1000");
    Ok(scale)
}

impl Args {
    fn entrants(&self) -> Vec<Entrant> {
        let wanted = |entrant: &Entrant| match entrant {
            _ if self.pools.contains(&entrant.column()) => true,
            _ if entrant.is_jdk() => self.jdk,
            _ => self.pools.is_empty(),
        };
        let all = Entrant::value_variants().iter().copied();
        all.filter(wanted).collect()
    }

    fn workloads(&self) -> Result<Vec<Workload>> {
        let mut workloads = catalog::workloads(work::steps_per_microsecond());
        for filter in &self.filters {
            ensure!(
                workloads.iter().any(|w| w.name.contains(filter)),
                "no workload's name contains `{filter}`; the names are {}",
                catalog::names()
            );
        }
        if !self.filters.is_empty() {
            workloads.retain(|w| self.filters.iter().any(|filter| w.name.contains(filter)));
        }
        Ok(workloads)
    }
}

pub fn run() -> Result<()> {
    let args = Args::parse();
    if let Some(entrant) = args.serve {
        let setup = Setup {
            workers: args.workers.get(),
            capacity: args.capacity,
        };
        return pools::serve(entrant, setup);
    }

    let workloads = args.workloads()?;
    let plan = Plan {
        entrants: args.entrants(),
        rounds: args.rounds.get(),
        scale: args.scale,
        workers: args.workers.get(),
        cores: thread::available_parallelism()?.get(),
    };
    if plan.entrants.iter().any(|entrant| entrant.is_jdk()) {
        contestant::compile_java()?;
    }
    let mut rows = Vec::new();
    for workload in &workloads {
        let measured = rounds::measure(workload, &plan);
        rows.extend(measured.with_context(|| format!("workload `{}`", workload.name))?);
    }

    print!("{}", table::markdown(&rows, &plan, args.table));
    if let Some(path) = &args.chart {
        fs::write(path, chart::svg(&rows))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
