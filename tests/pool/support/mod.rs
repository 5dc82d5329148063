//! What the tests share. Every wait here fails rather than hangs.

mod gate;
mod os;
mod probes;

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use threadwell::{
    Builder, JoinError, JoinHandle, PoolHandle, RejectReason, Rejected, ThreadPool, WhenFull,
};

pub use gate::*;
pub use os::*;
pub use probes::*;

/// How long to wait for something that must happen.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// How long to watch for something that must not happen.
pub const MOMENT: Duration = Duration::from_millis(15);

pub const POLICIES: [WhenFull; 5] = [
    WhenFull::Reject,
    WhenFull::Block,
    WhenFull::CallerRuns,
    WhenFull::Discard,
    WhenFull::DiscardOldest,
];

pub const SHUTDOWNS: [fn(&PoolHandle); 2] =
    [|pool| pool.shutdown(), |pool| _ = pool.shutdown_now()];

pub fn sized(core: usize, max: usize) -> Builder {
    ThreadPool::builder().core_threads(core).max_threads(max)
}

/// A pool with one worker at most.
pub fn single(capacity: usize, policy: WhenFull) -> Builder {
    sized(1, 1).queue_capacity(capacity).when_full(policy)
}

/// For states that the pool reaches on its own and does not announce.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_micros(200));
    }
}

#[track_caller]
pub fn await_threads(pool: &PoolHandle, threads: usize) {
    eventually(&format!("the pool has {threads} threads"), || {
        pool.stats().threads == threads
    });
}

#[track_caller]
pub fn settle(pool: &PoolHandle) {
    assert_eq!(pool.wait_idle(PATIENCE), Ok(()));
}

#[track_caller]
pub fn terminate(pool: &PoolHandle) {
    pool.shutdown();
    assert_eq!(pool.await_termination(PATIENCE), Ok(()));
}

#[track_caller]
pub fn outcome<T: Send + 'static>(task: JoinHandle<T>) -> Result<T, JoinError> {
    assert!(task.wait_timeout(PATIENCE), "the handle never resolved");
    task.join()
}

/// Submits `body` and returns its value.
#[track_caller]
pub fn run<T: Send + 'static>(pool: &PoolHandle, body: impl FnOnce() -> T + Send + 'static) -> T {
    outcome(pool.submit(body).unwrap()).unwrap()
}

/// Like [`run`], for a task that calls its own pool.
#[track_caller]
pub fn on_worker<T: Send + 'static>(
    pool: &PoolHandle,
    body: impl FnOnce(&PoolHandle) -> T + Send + 'static,
) -> T {
    let own = pool.clone();
    run(pool, move || body(&own))
}

#[track_caller]
pub fn assert_cancelled<T: Send + 'static>(task: JoinHandle<T>) {
    assert!(task.is_finished(), "the handle is not resolved yet");
    assert!(task.join().is_err_and(|error| error.is_cancelled()));
}

/// Polls once, with a waker that calls `wake`.
pub fn poll_with<F: Future + Unpin>(
    future: &mut F,
    wake: impl Fn() + Send + Sync + 'static,
) -> Poll<F::Output> {
    struct Call<W>(W);
    impl<W: Fn()> Wake for Call<W> {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }
    let waker = Waker::from(Arc::new(Call(wake)));
    Pin::new(future).poll(&mut Context::from_waker(&waker))
}

pub fn refusal<T>(result: Result<T, Rejected>) -> Option<RejectReason> {
    result.err().map(|rejected| rejected.reason())
}

pub fn here() -> thread::ThreadId {
    thread::current().id()
}

/// Keeps `workers` workers busy until the gate opens.
#[track_caller]
pub fn occupy(pool: &PoolHandle, workers: usize) -> Gate {
    let gate = Gate::default();
    for _ in 0..workers {
        pool.execute(gate.task()).unwrap();
    }
    gate.await_arrivals(workers);
    gate
}

/// A pool whose only worker waits at the gate.
pub fn busy(capacity: usize, policy: WhenFull) -> (ThreadPool, Gate) {
    let pool = single(capacity, policy).build().unwrap();
    let gate = occupy(&pool, 1);
    (pool, gate)
}

/// The same, with room for any number of tasks.
pub fn stalled() -> (ThreadPool, Gate) {
    busy(usize::MAX, WhenFull::Reject)
}

/// Lets a hook reach the pool that it is built into, without a reference cycle.
#[derive(Default)]
pub struct Late(Arc<OnceLock<PoolHandle>>);

impl Late {
    pub fn hook<F>(&self, call: F) -> impl Fn() + Clone + Send + Sync + use<F>
    where
        F: Fn(&PoolHandle) + Clone + Send + Sync,
    {
        let pool = Arc::downgrade(&self.0);
        move || call(pool.upgrade().unwrap().get().unwrap())
    }

    pub fn build(&self, builder: Builder) -> ThreadPool {
        let pool = builder.build().unwrap();
        self.0.get_or_init(|| pool.handle());
        pool
    }
}

/// Sets all five hooks. Each passes its name to `hook`.
pub fn with_hooks(
    builder: Builder,
    hook: impl Fn(&'static str) + Send + Sync + 'static,
) -> Builder {
    let hook = Arc::new(hook);
    let named = |name| {
        let hook = hook.clone();
        move || hook(name)
    };
    let (before, after) = (named("before"), named("after"));
    builder
        .on_thread_start(named("start"))
        .before_task(move |_| before())
        .after_task(move |_| after())
        .on_thread_stop(named("stop"))
        .on_terminated(named("terminated"))
}
