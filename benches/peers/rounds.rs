//! Measuring one workload: warm up, then take a sample from each pool in turn.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::catalog::{Meter, Workload};
use crate::contestant::{Contestant, Entrant};
use crate::pools::Setup;
use crate::request::{Request, Shape};
use crate::results::{Row, figure};
use crate::system::BusyCores;

const JIT_WARM_UP: Duration = Duration::from_millis(700);
/// Lets one pool's workers stop spinning before the next pool is timed.
const SETTLE: Duration = Duration::from_millis(2);
const IDLE_AFTER: Duration = Duration::from_millis(100);
const IDLE_FOR: Duration = Duration::from_secs(1);

pub struct Plan {
    pub entrants: Vec<Entrant>,
    pub rounds: usize,
    pub scale: f64,
    pub workers: usize,
    pub cores: usize,
}

/// For each pool, the figures of each round.
type Samples = BTreeMap<Entrant, Vec<Vec<f64>>>;

pub fn measure(workload: &Workload, plan: &Plan) -> Result<Vec<Row>> {
    let setup = Setup {
        workers: workload.workers.unwrap_or(plan.workers),
        capacity: workload.capacity,
    };
    let request = Request {
        shape: workload.shape,
        tasks: (workload.tasks as f64 * plan.scale).ceil() as u64,
    };
    let mut entrants = plan.entrants.clone();
    entrants.retain(|&entrant| workload.admits(entrant));
    if workload.needs_baseline() && !entrants.contains(&Entrant::NoPool) {
        entrants.push(Entrant::NoPool);
    }

    let _busy = workload.busy_cores.map(BusyCores::occupy).transpose()?;
    let mut contestants = Vec::new();
    for entrant in entrants {
        let mut contestant = Contestant::start(entrant, setup)?;
        warm_up(&mut contestant, request)?;
        contestants.push(contestant);
    }
    let samples = match workload.meter {
        Meter::IdleCpu => idle_cpu(&contestants)?,
        meter => interleave(&mut contestants, request, meter, plan.rounds)?,
    };

    let row = |suffix: &str, column: usize, quantile: f64| {
        let title = format!("{}{suffix}", workload.title);
        eprintln!("{}: {title} (least, median, most)", workload.name);
        let figures = summarise(&samples, column, quantile);
        Row::new(title, figures, workload, setup.workers.min(plan.cores))
    };
    Ok(match workload.meter {
        Meter::Latency => vec![
            row(": p50", 0, 0.5),
            row(": p99", 1, 0.5),
            row(": worst", 2, 1.0),
        ],
        Meter::MeanAndTail => vec![
            row("", 3, 0.5),
            row(": p99", 1, 0.5).without_goal(),
            row(": worst", 2, 1.0).without_goal(),
        ],
        _ => vec![row("", 0, 0.5)],
    })
}

fn warm_up(contestant: &mut Contestant, request: Request) -> Result<()> {
    // At its real pace, a paced workload calls too little for the JIT compiler to notice.
    let shape = match request.shape {
        Shape::Paced { .. } => Shape::Paced { pause_micros: 1 },
        shape => shape,
    };
    if contestant.entrant.is_jdk() {
        // The first reply also waits for the JVM to start.
        contestant.sample(Request { shape, ..request })?;
        let start = Instant::now();
        while start.elapsed() < JIT_WARM_UP {
            contestant.sample(Request { shape, ..request })?;
        }
    }
    contestant.sample(request).map(drop)
}

fn interleave(
    contestants: &mut [Contestant],
    request: Request,
    meter: Meter,
    rounds: usize,
) -> Result<Samples> {
    let mut samples = Samples::new();
    for _ in 0..rounds {
        // No pool always follows the same other one.
        fastrand::shuffle(contestants);
        let mut round = BTreeMap::new();
        for contestant in contestants.iter_mut() {
            thread::sleep(SETTLE);
            let figures = match meter {
                Meter::CpuPerTask => vec![cpu_per_task(contestant, request)?],
                _ => contestant.sample(request)?,
            };
            round.insert(contestant.entrant, figures);
        }
        if meter == Meter::CpuPerTask {
            let pacing = round[&Entrant::NoPool][0];
            let pools = round.iter_mut().filter(|(e, _)| **e != Entrant::NoPool);
            pools.for_each(|(_, figures)| figures[0] -= pacing);
        }
        for (entrant, figures) in round {
            samples.entry(entrant).or_default().push(figures);
        }
    }
    Ok(samples)
}

fn cpu_per_task(contestant: &mut Contestant, request: Request) -> Result<f64> {
    let before = contestant.cpu_nanos()?;
    contestant.sample(request)?;
    // A thread's time is exact only once it is off the core.
    thread::sleep(SETTLE);
    Ok((contestant.cpu_nanos()? - before) / request.tasks as f64)
}

/// Idle pools do not compete, so all are watched over the same second.
fn idle_cpu(contestants: &[Contestant]) -> Result<Samples> {
    thread::sleep(IDLE_AFTER);
    let before = contestants.iter().map(Contestant::cpu_nanos);
    let before: Vec<_> = before.collect::<Result<_>>()?;
    thread::sleep(IDLE_FOR);
    let mut samples = Samples::new();
    for (contestant, before) in contestants.iter().zip(before) {
        let per_second = (contestant.cpu_nanos()? - before) / IDLE_FOR.as_secs_f64();
        samples.insert(contestant.entrant, vec![vec![per_second]]);
    }
    Ok(samples)
}

/// Takes a quantile over each pool's rounds, and shows their spread on standard error.
fn summarise(samples: &Samples, column: usize, quantile: f64) -> BTreeMap<Entrant, f64> {
    let mut summary = BTreeMap::new();
    for (entrant, rounds) in samples {
        let mut values: Vec<_> = rounds.iter().map(|figures| figures[column]).collect();
        values.sort_by(f64::total_cmp);
        let at = |quantile: f64| {
            let rank = quantile * (values.len() - 1) as f64;
            values[rank.floor() as usize].midpoint(values[rank.ceil() as usize])
        };
        let [least, median, most] = [0.0, 0.5, 1.0].map(at).map(figure);
        eprintln!("  {entrant:<22} {least:>11} {median:>11} {most:>11}");
        let best = summary.entry(entrant.column()).or_insert(f64::INFINITY);
        *best = best.min(at(quantile));
    }
    summary
}
