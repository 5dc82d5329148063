//! The soak: pool after pool on real threads, each with random settings, random use of every
//! feature, and a shutdown at a random moment. A ledger accounts for every single task.
//!
//! ```text
//! SOAK_TASKS=1_000_000_000 SOAK_LIFECYCLES=100_000 cargo test --release --test soak -- --nocapture
//! ```
//!
//! | Variable | Default | |
//! |---|---|---|
//! | `SOAK_SEED` | random | Fixes each lifecycle's plan, though not how its threads interleave |
//! | `SOAK_TASKS` | 1,000,000 | It goes on until this many tasks have run |
//! | `SOAK_LIFECYCLES` | 500 | and this many pools have terminated |
//! | `SOAK_WORKERS` | 8 | The highest `max_threads`, which a quarter of the pools have |
//! | `SOAK_FROM` | 0 | Skips the lifecycles before this one, to get back to a failure |
#![cfg(all(not(loom), feature = "std"))]

mod client;
mod ledger;
mod lifecycle;
mod plan;
mod task;
mod timers;
mod witness;

use std::alloc::System;
use std::io::{self, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{panic, process, thread};

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use ledger::Totals;
use plan::{Plan, Settings};

/// A lifecycle takes a second or two at most, so one that takes this long hangs.
const PATIENCE: Duration = Duration::from_secs(300);
/// What the test harness and the standard library may set up meanwhile, however long the run.
const HEAP_SLACK: usize = 2048;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

static UNDER_WAY: Mutex<Option<(Plan, Instant)>> = Mutex::new(None);

#[test]
fn every_task_is_accounted_for_and_nothing_is_left_behind() {
    let settings = Settings::from_env();
    exit_on_any_panic(settings);
    println!("{settings}");
    let (threads, heap, began) = (threads_now(), heap_now(), Instant::now());

    // On a thread of its own, so that its thread-locals are gone when the heap is measured.
    let soak = thread::spawn(move || soak(settings));
    while !soak.is_finished() {
        thread::sleep(Duration::from_millis(100));
        let under_way = *UNDER_WAY.lock().unwrap();
        let overdue = under_way.is_some_and(|(_, since)| since.elapsed() > PATIENCE);
        assert!(!overdue, "it hangs");
    }
    let (lifecycles, largest, totals) = soak.join().unwrap();

    // The system may list a thread for a moment after it has been joined.
    let ended = Instant::now();
    while threads_now() > threads {
        assert!(ended.elapsed() < PATIENCE, "threads are left behind");
        thread::sleep(Duration::from_millis(1));
    }
    let (threads_after, heap_after) = (threads_now(), heap_now());
    println!(
        "{lifecycles} lifecycles in {:.1?}, with up to {largest} workers\n{totals:#?}\n\
         threads: {threads} before, {threads_after} after\n\
         heap bytes: {heap} before, {heap_after} after",
        began.elapsed(),
    );
    assert!(
        heap_after <= heap + HEAP_SLACK,
        "the heap has grown from {heap} to {heap_after} bytes"
    );
}

/// Gives the number of lifecycles, the most workers in one pool, and what became of the tasks.
fn soak(settings: Settings) -> (u64, usize, Totals) {
    let (mut lifecycles, mut largest, mut totals) = (0, 0, Totals::default());
    let (mut reported, mut timed) = (Instant::now(), 0);
    for plan in settings.plans().skip(settings.from) {
        if lifecycles >= settings.lifecycles && totals.ran() >= settings.tasks {
            break;
        }
        *UNDER_WAY.lock().unwrap() = Some((plan, Instant::now()));
        let (counted, stats) = lifecycle::run(plan);
        totals += counted;
        timed += timers::run(plan);
        largest = stats.largest.max(largest);
        lifecycles += 1;
        if reported.elapsed() > Duration::from_secs(30) {
            // Past the harness, which would keep it on the heap.
            let ran = totals.ran();
            _ = writeln!(io::stderr(), "{lifecycles} lifecycles, {ran} tasks");
            reported = Instant::now();
        }
    }
    *UNDER_WAY.lock().unwrap() = None;
    _ = writeln!(io::stderr(), "{timed} runs of timed tasks");
    (lifecycles, largest, totals)
}

/// The pool contains panics (G9), so a failed check in a task or a hook would go unnoticed. The
/// panics that the soak plans do not call this hook.
fn exit_on_any_panic(settings: Settings) {
    panic::set_hook(Box::new(move |panic| {
        let plan = UNDER_WAY.lock().unwrap().map(|(plan, _)| plan);
        let from = plan.map_or(0, |plan| plan.number);
        _ = writeln!(
            io::stderr(),
            "\nthe soak {panic}\n{plan:?}\nto run that plan again: {settings} SOAK_FROM={from}"
        );
        process::exit(1);
    }));
}

/// 0 where the system does not tell.
fn threads_now() -> usize {
    num_threads::num_threads().map_or(0, usize::from)
}

fn heap_now() -> usize {
    let stats = HEAP.stats();
    stats.bytes_allocated.wrapping_sub(stats.bytes_deallocated)
}
