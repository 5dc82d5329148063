//! One sample of each workload, written once for all Rust pools. `Workloads.java` is its twin.

use std::hint::black_box;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Barrier, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::pools::{Pool, Task};
use crate::request::{Request, Shape};
use crate::tally::{self, Tally};
use crate::{latency, system, work};

/// Answers each request on standard input with a sample on the pool that `build` makes.
pub fn serve<P: Pool>(workers: usize, build: impl Fn(usize) -> Result<P>) -> Result<()> {
    // Tasks can then reach the pool without a shared reference count.
    let pool = Box::leak(Box::new(build(workers)?));
    for line in io::stdin().lines() {
        let request: Request = line?.parse()?;
        let figures = match request.shape {
            Shape::Teardown => vec![teardown(request.tasks as usize, &build)?],
            _ => sample(pool, workers, request),
        };
        let words: Vec<_> = figures.iter().map(f64::to_string).collect();
        println!("{}", words.join(" "));
    }
    Ok(())
}

fn sample(pool: &'static impl Pool, workers: usize, request: Request) -> Vec<f64> {
    let Request { shape, tasks } = request;
    let tally = Tally::start();
    let mut start = Instant::now();
    match shape {
        Shape::Flood { submitters, steps } => {
            start = match steps {
                0 => flood(pool, tasks, submitters, tiny),
                _ => flood(pool, tasks, submitters, |id| busy(id, steps)),
            };
        }
        Shape::LargeClosures => start = flood(pool, tasks, 1, large),
        Shape::Tree => branch(pool, 0, tasks),
        Shape::RoundTrip => (0..tasks).for_each(|id| join(id, pool.submit(echo(id)))),
        Shape::Handles => {
            let handles: Vec<_> = (0..tasks).map(|id| pool.submit(echo(id))).collect();
            (0..).zip(handles).for_each(|(id, handle)| join(id, handle));
        }
        Shape::Bursts {
            size,
            steps,
            yield_micros,
        } => {
            let yield_for = Duration::from_micros(yield_micros);
            for first in (0..tasks).step_by(size as usize) {
                let end = tasks.min(first + size);
                submit_and_wait(pool, first..end, yield_for, |id| busy(id, steps));
                tally.wait_for(end);
            }
        }
        Shape::Paced { pause_micros } => {
            return latency::paced(pool, tasks, Duration::from_micros(pause_micros), &tally);
        }
        Shape::Backlog => return vec![latency::longest_submission(pool, tasks, workers, &tally)],
        Shape::TimedRoundTrips => return latency::round_trips(pool, tasks, &tally),
        Shape::TimedBursts { size, steps } => {
            return latency::bursts(pool, tasks, size, steps, &tally);
        }
        Shape::BesideNiceFlood => return latency::calls_beside_nice_flood(pool, tasks, &tally),
        Shape::Teardown => unreachable!("it builds a pool of its own"),
    }
    tally.wait_for(tasks);
    vec![start.elapsed().as_nanos() as f64 / tasks as f64]
}

/// Captures one word. A closure that captures nothing is boxed for free, which real ones are not.
pub fn tiny(id: u64) -> impl Task {
    move || tally::record(id)
}

fn large(id: u64) -> impl Task {
    let words = [id; 13];
    move || tally::record(black_box(&words)[12])
}

pub fn busy(id: u64, steps: u64) -> impl Task {
    move || {
        work::spin(steps);
        tally::record(id);
    }
}

pub fn echo(id: u64) -> impl Task<u64> {
    move || {
        tally::record(id);
        id
    }
}

pub fn join(id: u64, handle: impl FnOnce() -> u64) {
    assert_eq!(handle(), id, "a handle gave another task's value");
}

/// Submits a task for each id, and leaves the cores to the workers until the last one has run.
fn submit_and_wait<T: Task>(
    pool: &impl Pool,
    mut ids: Range<u64>,
    yield_for: Duration,
    task: impl Fn(u64) -> T,
) {
    let Some(last) = ids.next_back().map(&task) else {
        return;
    };
    ids.for_each(|id| pool.execute(task(id)));
    let done = Arc::new(OnceLock::new());
    let signal = Arc::clone(&done);
    pool.execute(move || {
        last();
        signal.get_or_init(|| ());
    });
    let since = Instant::now();
    while done.get().is_none() && since.elapsed() < yield_for {
        thread::yield_now();
    }
    done.wait();
}

/// Returns when the first submitter began, which leaves the starting of threads out of the sample.
fn flood<T: Task>(
    pool: &impl Pool,
    tasks: u64,
    submitters: u64,
    task: impl Fn(u64) -> T + Sync,
) -> Instant {
    let ready = Barrier::new(submitters as usize);
    let start = OnceLock::new();
    let submit_share = |n: u64| {
        ready.wait();
        start.get_or_init(Instant::now);
        let ids = tasks * n / submitters..tasks * (n + 1) / submitters;
        submit_and_wait(pool, ids, Duration::ZERO, &task);
    };
    thread::scope(|scope| {
        for n in 0..submitters {
            scope.spawn(move || submit_share(n));
        }
    });
    *start.wait()
}

/// Submits node `id` of a binary tree, numbered as in a heap.
fn branch<P: Pool>(pool: &'static P, id: u64, tasks: u64) {
    if id < tasks {
        pool.execute(move || {
            branch(pool, 2 * id + 1, tasks);
            branch(pool, 2 * id + 2, tasks);
            tally::record(id);
        });
    }
}

/// Gives the nanoseconds from the drop of a pool of idle workers until their threads are gone.
fn teardown<P: Pool>(workers: usize, build: impl Fn(usize) -> Result<P>) -> Result<f64> {
    const UNTIL_ASLEEP: Duration = Duration::from_millis(100);
    let threads_before = system::thread_count();
    let pool = build(workers)?;
    // Some pools start a worker only when all the others are taken.
    let started = Arc::new(Barrier::new(workers + 1));
    for _ in 0..workers {
        let started = Arc::clone(&started);
        pool.execute(move || _ = started.wait());
    }
    started.wait();
    thread::sleep(UNTIL_ASLEEP);

    let start = Instant::now();
    drop(pool);
    // Not every pool joins its threads.
    while system::thread_count() > threads_before {
        thread::sleep(Duration::from_millis(1));
    }
    Ok(start.elapsed().as_nanos() as f64)
}
