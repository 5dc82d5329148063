//! Tasks, gates and pools to set scenes with.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use threadwell::platform::{Parker, Platform};

use crate::{
    Builder, Checker, PoolHandle, ThreadPool, locks_held, note, settle, spawn, steady_parker,
};
use crate::{Event, Step, What, timeline};

pub const FOREVER: Duration = Duration::MAX;
/// Any finite wait may run out at once in a model, so its length says nothing.
pub const FINITE: Duration = Duration::from_secs(1);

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

/// G5: the thread of every worker so far has ended.
#[track_caller]
pub fn assert_workers_ended() {
    let timeline = timeline();
    let events = || timeline.events().iter();
    for started in events().filter(|it| matches!(it.what, What::Step(Step::Locked(_)))) {
        let ended = |it: &Event| it.thread == started.thread && matches!(it.what, What::Ended);
        assert!(events().any(ended), "thread {} still runs", started.thread);
    }
}

/// Panics on purpose, without a message. A panic with one would fail the model.
pub fn blow_up() {
    std::panic::resume_unwind(Box::new(()));
}

/// Stops one thread until it is opened. That thread counts as at rest.
#[derive(Clone)]
pub struct Gate {
    open: Arc<AtomicBool>,
    parker: Arc<<Checker as Platform>::Parker>,
}

impl Default for Gate {
    fn default() -> Self {
        let (open, parker) = (Arc::default(), steady_parker());
        Self { open, parker }
    }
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

/// Polls `future` until it is ready, each time with a new waker. Only the latest will do.
pub fn block_on<F: Future>(future: F) -> F::Output {
    struct Opener(Gate);
    impl Wake for Opener {
        fn wake(self: Arc<Self>) {
            assert_eq!(
                locks_held(),
                0,
                "G9: a waker runs under one of the pool's locks"
            );
            self.0.open();
        }
    }
    let mut future = std::pin::pin!(future);
    loop {
        let woken = Gate::default();
        let waker = Waker::from(Arc::new(Opener(woken.clone())));
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => woken.wait(),
        }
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
