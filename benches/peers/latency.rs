//! The workloads that time each call by itself, to show the slowest.

use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::pools::Pool;
use crate::system;
use crate::tally::{self, Tally};
use crate::workloads::{busy, echo, join, tiny};

/// A summary of many times, in nanoseconds. `Meter::Latency` reads it.
fn summary(mut times: Vec<u64>) -> Vec<f64> {
    times.sort_unstable();
    let percentile = |p: usize| times[(times.len() * p).div_ceil(100) - 1] as f64;
    let mean = times.iter().sum::<u64>() as f64 / times.len() as f64;
    vec![percentile(50), percentile(99), percentile(100), mean]
}

fn time(call: impl FnOnce()) -> u64 {
    let start = Instant::now();
    call();
    start.elapsed().as_nanos() as u64
}

pub fn paced(pool: &impl Pool, tasks: u64, pause: Duration, tally: &Tally) -> Vec<f64> {
    static EPOCH: OnceLock<Instant> = OnceLock::new();
    let now = || EPOCH.get_or_init(Instant::now).elapsed().as_nanos() as u64;

    let slots: &[AtomicU64] = Vec::leak((0..tasks).map(|_| AtomicU64::new(0)).collect());
    for (id, slot) in (0..).zip(slots) {
        let submitted = now();
        pool.execute(move || {
            slot.store(now() - submitted, Relaxed);
            tally::record(id);
        });
        thread::sleep(pause);
    }
    tally.wait_for(tasks);
    summary(slots.iter().map(|slot| slot.load(Relaxed)).collect())
}

pub fn round_trips(pool: &impl Pool, tasks: u64, tally: &Tally) -> Vec<f64> {
    let times = (0..tasks).map(|id| time(|| join(id, pool.submit(echo(id)))));
    let times = times.collect();
    tally.wait_for(tasks);
    summary(times)
}

/// The waiter sleeps until a burst's last task ends. On a busy core, a yield would cost it more
/// than any pool does.
pub fn bursts(pool: &impl Pool, tasks: u64, size: u64, steps: u64, tally: &Tally) -> Vec<f64> {
    let burst = |first: u64| {
        let end = tasks.min(first + size);
        let latch = Arc::new((AtomicU64::new(end - first), OnceLock::new()));
        for id in first..end {
            let latch = Arc::clone(&latch);
            pool.execute(move || {
                busy(id, steps)();
                if latch.0.fetch_sub(1, AcqRel) == 1 {
                    latch.1.get_or_init(|| ());
                }
            });
        }
        latch.1.wait();
    };
    let firsts = (0..tasks).step_by(size as usize);
    let times = firsts.map(|first| time(|| burst(first))).collect();
    tally.wait_for(tasks);
    summary(times)
}

/// A thread of low priority that loses its core inside the pool may hold up the others for long.
pub fn calls_beside_nice_flood(pool: &impl Pool, calls: u64, tally: &Tally) -> Vec<f64> {
    const PAUSE: Duration = Duration::from_micros(500);
    let stop = AtomicBool::new(false);
    let (times, tasks) = thread::scope(|scope| {
        let flood = scope.spawn(|| {
            system::lower_own_priority().expect("any thread may lower its priority");
            let ids = (calls..).take_while(|_| !stop.load(Relaxed));
            ids.map(|id| pool.execute(tiny(id))).count() as u64
        });
        let times = Vec::from_iter((0..calls).map(|id| {
            thread::sleep(PAUSE);
            time(|| {
                pool.execute(tiny(id));
                pool.read_stats();
            })
        }));
        stop.store(true, Relaxed);
        (times, calls + flood.join().unwrap())
    });
    tally.wait_for(tasks);
    summary(times)
}

pub fn longest_submission(pool: &impl Pool, tasks: u64, workers: usize, tally: &Tally) -> f64 {
    let release = Arc::new(OnceLock::new());
    for _ in 0..workers {
        let release = Arc::clone(&release);
        pool.execute(move || *release.wait());
    }
    let longest = (0..tasks).map(|id| time(|| pool.execute(tiny(id)))).max();
    release.get_or_init(|| ());
    tally.wait_for(tasks);
    longest.unwrap_or_default() as f64
}
