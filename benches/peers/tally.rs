//! Knowing that every task has run, at next to no cost to the tasks.
//!
//! Each thread counts on a cache line of its own, with plain stores. Only the waiter adds them up.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

/// Long enough for the tasks that were running beside the last one to end.
const YIELD_FOR: Duration = Duration::from_micros(50);
const NAP: Duration = Duration::from_micros(200);

#[derive(Default)]
struct Counter {
    tasks: AtomicU64,
    /// Shows up a task that ran twice in place of one that was lost.
    id_sum: AtomicU64,
}

static COUNTERS: Mutex<Vec<&'static Counter>> = Mutex::new(Vec::new());

thread_local! {
    static OWN: &'static Counter = {
        let counter: &CachePadded<Counter> = Box::leak(Box::default());
        COUNTERS.lock().unwrap().push(counter);
        counter
    };
}

/// Notes that the task numbered `id` has run.
#[inline]
pub fn record(id: u64) {
    OWN.with(|Counter { tasks, id_sum }| {
        id_sum.store(id_sum.load(Relaxed).wrapping_add(id), Relaxed);
        tasks.store(tasks.load(Relaxed) + 1, Release);
    });
}

fn total(field: fn(&Counter) -> &AtomicU64) -> u64 {
    let counters = COUNTERS.lock().unwrap();
    let values = counters.iter().map(|counter| field(counter).load(Acquire));
    values.fold(0, u64::wrapping_add)
}

/// The tasks of one sample, which are numbered from 0.
pub struct Tally {
    tasks_before: u64,
    id_sum_before: u64,
}

impl Tally {
    pub fn start() -> Self {
        Self {
            tasks_before: total(|counter| &counter.tasks),
            id_sum_before: total(|counter| &counter.id_sum),
        }
    }

    fn ran(&self) -> u64 {
        total(|counter| &counter.tasks) - self.tasks_before
    }

    /// Waits until `tasks` tasks have run, and panics unless their numbers add up.
    pub fn wait_for(&self, tasks: u64) {
        let since = Instant::now();
        while self.ran() < tasks {
            if since.elapsed() < YIELD_FOR {
                thread::yield_now();
            } else {
                thread::sleep(NAP);
            }
        }
        let id_sum = total(|counter| &counter.id_sum).wrapping_sub(self.id_sum_before);
        assert_eq!(
            (self.ran(), id_sum),
            (tasks, tasks * (tasks - 1) / 2),
            "some task did not run exactly once"
        );
    }
}
