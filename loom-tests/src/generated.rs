//! What the families of generated models share: the search of one program, and loom's few threads.
//!
//! Shares go by a program's name and by counts of executions, so every machine runs the same.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{Builder, Event, FOREVER, Model, PoolHandle, What, effort, locks_held, timeline};

/// Runs just the programs whose names contain this. A whole name runs it, sampled or not.
const FILTER: &str = "MODEL_FILTER";
const HIGHEST_BOUND: u8 = 5;

/// Loom allows this many threads besides the first, counting those that have ended.
pub const MOST_THREADS: usize = if cfg!(loom) { 4 } else { usize::MAX };

/// A program's share of the work. `MODEL_EFFORT` multiplies each part.
#[derive(Clone, Copy)]
pub struct Search {
    /// Loom searches one in this many of the programs like it.
    pub rarity: u64,
    /// That search gains a preemption for as long as it has taken at most this many executions.
    pub small: u64,
    /// Shuttle's executions.
    pub schedules: u64,
}

/// What has been explored of one scene.
#[derive(Default)]
pub struct Tally {
    programs: usize,
    /// How many were searched to one preemption, to two, and to more.
    by_bound: [usize; 3],
    executions: u64,
}

/// FNV-1a. A new program changes no other's number.
fn number(name: &str) -> u64 {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    name.bytes().fold(0xcbf2_9ce4_8422_2325, mix) >> 16
}

impl Tally {
    /// Checks `program`, if it is wanted.
    pub fn check(
        &mut self,
        program: impl Display,
        search: Search,
        model: impl Fn() -> Model,
        body: impl Fn() + Copy + Send + Sync + 'static,
    ) {
        self.programs += 1;
        let (name, filter) = (
            program.to_string(),
            std::env::var(FILTER).unwrap_or_default(),
        );
        let is_sampled = !cfg!(loom) || number(&name) % search.rarity < effort();
        if !(is_sampled && name.contains(filter.trim()) || name == filter.trim()) {
            return;
        }
        // The model's own failure has been printed by the time that this names the program.
        let check = |model: Model| {
            let checked = catch_unwind(AssertUnwindSafe(|| model.check(body)));
            checked.unwrap_or_else(|_| panic!("this program failed: {FILTER}={name}"))
        };
        if !cfg!(loom) {
            let schedules = (search.schedules * effort()) as usize;
            self.executions += check(model().seed(number(&name)).schedules(schedules)).executions;
            return;
        }
        // The last search includes all that the earlier ones tried.
        for bound in 1..=HIGHEST_BOUND {
            let executions = check(model().preemptions(Some(bound))).executions;
            if executions > search.small * effort() || bound == HIGHEST_BOUND {
                self.by_bound[usize::from(bound.min(3)) - 1] += 1;
                self.executions += executions;
                return;
            }
        }
    }

    /// Prints a row for `loom-tests/table`.
    pub fn print(&self) {
        let (all, [one, two, more]) = (self.programs, self.by_bound);
        println!("generated|{all}|{one}|{two}|{more}|{}", self.executions);
    }
}

/// Counts a model's threads, and refuses the pool one for which loom has no room.
pub struct Threads(Arc<AtomicUsize>);

impl Threads {
    /// For a model that starts this many of its own.
    pub fn with_clients(clients: usize) -> Self {
        Self(Arc::new(clients.into()))
    }

    pub fn watch(&self, builder: Builder) -> Builder {
        let (count, terminated) = (self.0.clone(), Arc::new(AtomicBool::new(false)));
        let hook = terminated.clone();
        let builder = builder.on_terminated(move || hook.store(true, Relaxed));
        builder.before_spawn(move || {
            assert_eq!(locks_held(), 0, "G9: a spawn happens under a lock");
            assert!(!terminated.load(Relaxed), "G5: a spawn follows termination");
            let one_more = |count| (count < MOST_THREADS).then_some(count + 1);
            let room = count.try_update(Relaxed, Relaxed, one_more);
            room.map(drop).map_err(|_| "no more threads".into())
        })
    }

    /// Waits for termination, once the clients have been joined.
    pub fn await_all(&self, pool: &PoolHandle) {
        pool.await_termination(FOREVER).unwrap();
        let timeline = timeline();
        let count = |is_it: fn(&What) -> bool| {
            let events = timeline.events().iter();
            events.filter(|event: &&Event| is_it(&event.what)).count()
        };
        let ended = count(|it| matches!(it, What::Ended));
        let refused = count(|it| matches!(it, What::Fault(crate::Fault::RefusedSpawn)));
        assert_eq!(
            ended + refused,
            self.0.load(Relaxed),
            "G5: every thread is joined"
        );
    }
}
