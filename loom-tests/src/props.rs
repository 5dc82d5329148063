//! Tasks, gates and pools to set scenes with.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::task::Wake;
use std::time::Duration;

use threadwell::platform::{Parker, Platform};

use crate::{Builder, Checker, PoolHandle, ThreadPool, either, note, race, settle, spawn};

pub const FOREVER: Duration = Duration::MAX;

pub fn sized(core: usize, max: usize) -> Builder {
    ThreadPool::builder().core_threads(core).max_threads(max)
}

/// Builds a pool with this many idle workers. Worker 0 has been idle the longest.
pub fn warm(builder: Builder, workers: usize) -> ThreadPool {
    let pool = builder.build().unwrap();
    let gates: Vec<_> = (0..workers).map(|_| occupy(&pool)).collect();
    for gate in gates {
        gate.open();
        settle();
    }
    assert_eq!(
        pool.stats().threads,
        workers,
        "the scene is as it was meant"
    );
    pool
}

/// Keeps a worker busy until the gate is opened. It is for setting the scene.
pub fn occupy(pool: &PoolHandle) -> Gate {
    let gate = Gate::default();
    pool.execute(gate.task()).unwrap();
    settle();
    gate
}

/// As [`occupy`], and the task then takes its worker down.
pub fn occupy_then_blow_up(pool: &PoolHandle) -> Gate {
    let gate = Gate::default();
    let wait = gate.task();
    let doomed = || {
        wait();
        blow_up();
    };
    pool.execute(doomed).unwrap();
    gate
}

/// A pool of this size, with one worker so far, gets a task just as that worker is freed.
pub fn submit_as_a_worker_is_freed(size: usize) {
    let pool = ThreadPool::new(size);
    let busy = occupy(&pool);
    let task = Probe::new("task");
    race(|| {
        busy.open();
        pool.execute(task.task()).unwrap();
    });
    task.assert_ran();
}

/// Tries both shutdowns, on a pool with nothing queued.
pub fn either_shutdown(pool: &PoolHandle) {
    if either("it is shutdown_now") {
        assert!(pool.shutdown_now().is_empty());
    } else {
        pool.shutdown();
    }
}

/// Runs `here` on this thread and `there` on a new one.
pub fn against<A, B: Send + 'static>(
    pool: &PoolHandle,
    here: impl FnOnce(&PoolHandle) -> A,
    there: impl FnOnce(&PoolHandle) -> B + Send + 'static,
) -> (A, B) {
    let handle = pool.handle();
    let other = spawn(move || there(&handle));
    (here(pool), other.join())
}

/// Panics on purpose, without a message. A panic with one would fail the model.
pub fn blow_up() {
    std::panic::resume_unwind(Box::new(()));
}

/// Stops one thread until it is opened. That thread counts as at rest.
#[derive(Clone, Default)]
pub struct Gate {
    open: Arc<AtomicBool>,
    parker: Arc<<Checker as Platform>::Parker>,
}

impl Gate {
    pub fn open(&self) {
        self.open.store(true, Relaxed);
        self.parker.wake_by_ref();
    }

    pub fn wait(&self) {
        // The checker sees the parker and not the flag, so the parker comes first.
        self.parker.park(None);
        while !self.open.load(Relaxed) {
            self.parker.park(None);
        }
    }

    /// A task that waits here.
    pub fn task(&self) -> impl FnOnce() + Send + use<> {
        let gate = self.clone();
        move || gate.wait()
    }
}

/// Calls a function as it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// What a probe notes on the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Began(&'static str),
    Ended(&'static str),
}

/// Counts a task's runs and drops, out of the checker's sight.
#[derive(Clone)]
pub struct Probe {
    name: &'static str,
    runs: Arc<AtomicU32>,
    drops: Arc<AtomicU32>,
}

impl Probe {
    pub fn new(name: &'static str) -> Self {
        let (runs, drops) = Default::default();
        Self { name, runs, drops }
    }

    /// A task that does nothing else.
    pub fn task(&self) -> impl FnOnce() + Send + use<> {
        self.doing(|| ())
    }

    pub fn doing<T, F>(&self, body: F) -> impl FnOnce() -> T + Send + use<T, F>
    where
        F: FnOnce() -> T + Send,
    {
        let Self { name, runs, drops } = self.clone();
        let counted = OnDrop(move || {
            drops.fetch_add(1, Relaxed);
        });
        move || {
            let _counted = counted;
            runs.fetch_add(1, Relaxed);
            note(Mark::Began(name));
            let value = body();
            note(Mark::Ended(name));
            value
        }
    }

    pub fn has_begun(&self) -> bool {
        self.runs.load(Relaxed) > 0
    }

    /// It has run once, to its end.
    #[track_caller]
    pub fn assert_ran(&self) {
        self.assert_ran_if(true);
    }

    /// It is gone, and ran once or never.
    #[track_caller]
    pub fn assert_ran_if(&self, ran: bool) {
        let counts = (self.runs.load(Relaxed), self.drops.load(Relaxed));
        let name = self.name;
        assert_eq!(counts, (ran.into(), 1), "runs and drops of task {name}");
    }
}
