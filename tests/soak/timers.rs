//! A lifecycle of its own for timed tasks, which may run any number of times.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use threadwell::{JoinHandle, PoolHandle, Priority, ThreadPool, WhenFull};

use crate::plan::{Plan, keep_alive, moment};

const ATTEMPTS: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Once,
    Retry,
    FixedRate,
    FixedDelay,
}

#[derive(Default)]
struct Account {
    runs: AtomicU32,
    running: AtomicBool,
    written_off: AtomicBool,
}

enum Handle {
    Unit(JoinHandle<()>),
    Retry(JoinHandle<Result<(), ()>>),
}

struct Timed {
    kind: Kind,
    handle: Handle,
    /// The closure has the other reference.
    account: Arc<Account>,
    cancelled: bool,
}

fn submit(pool: &PoolHandle, rng: &mut Rng) -> Option<Timed> {
    let kinds = [Kind::Once, Kind::Retry, Kind::FixedRate, Kind::FixedDelay];
    let kind = kinds[rng.usize(..32).saturating_sub(28).max(rng.usize(..2))];
    let (delay, nap, start) = (moment(rng), moment(rng) / 8, Instant::now());
    let pause = moment(rng) + Duration::from_micros(500);
    let account = Arc::<Account>::default();
    let own = account.clone();
    let run = move || {
        assert!(!own.running.swap(true, Relaxed), "G14: runs overlap");
        assert!(!own.written_off.load(Relaxed), "G7: cancelled, yet run");
        let due = delay + pause * own.runs.fetch_add(1, Relaxed);
        assert!(start.elapsed() >= due, "G14: a run is early");
        _ = threadwell::sleep(nap);
        own.running.store(false, Relaxed);
    };
    let task = pool.task().delay(delay);
    let task = match rng.u8(..8) {
        0 => task.expires_after(moment(rng)),
        1 => task.timeout(moment(rng)),
        2 => task.timeout(Duration::from_hours(1)),
        3 => task.priority(Priority::HIGH).name("named"),
        _ => task,
    };
    let handle = match kind {
        Kind::Once => task.submit(run).map(Handle::Unit),
        Kind::FixedRate => task.at_fixed_rate(pause, run).map(Handle::Unit),
        Kind::FixedDelay => task.with_fixed_delay(pause, run).map(Handle::Unit),
        Kind::Retry => {
            let attempt = move || {
                run();
                Err(())
            };
            (task.retry([pause; ATTEMPTS as usize - 1], attempt)).map(Handle::Retry)
        }
    };
    Some(Timed {
        kind,
        handle: handle.ok()?,
        account,
        cancelled: false,
    })
}

impl Timed {
    fn cancel(&mut self) {
        self.cancelled = true;
        let never_runs = match &self.handle {
            Handle::Unit(handle) => handle.cancel(),
            Handle::Retry(handle) => handle.cancel(),
        };
        self.account.written_off.fetch_or(never_runs, Relaxed);
    }

    /// Gives its runs, and whether only a stop can account for its end.
    fn settle(self, stopped: bool) -> (u32, bool) {
        assert_eq!(
            Arc::strong_count(&self.account),
            1,
            "G14: a closure is kept"
        );
        let runs = self.account.runs.load(Relaxed);
        let result = match self.handle {
            Handle::Unit(handle) => handle.join(),
            Handle::Retry(handle) => handle.join().map(drop),
        };
        let taken = match (self.kind, result) {
            (Kind::Once, Ok(())) => runs != 1,
            (Kind::Retry, Ok(())) => runs != ATTEMPTS && !self.cancelled && !stopped,
            (Kind::Once | Kind::Retry, Err(error)) => !error.is_timed_out() && !self.cancelled,
            (Kind::FixedRate | Kind::FixedDelay, result) => result.is_ok(),
        };
        (runs, taken)
    }
}

/// Gives the number of runs.
pub fn run(plan: Plan) -> u64 {
    let mut rng = Rng::with_seed(plan.seed);
    let (core, max) = plan.sizes(&mut rng);
    let policy = [WhenFull::Reject, WhenFull::Discard, WhenFull::DiscardOldest][rng.usize(..3)];
    let pool = ThreadPool::builder().core_threads(core).max_threads(max);
    let pool = pool.keep_alive(keep_alive(&mut rng)).when_full(policy);
    let pool = pool.queue_capacity(rng.usize(..3)).build().unwrap();
    let stopped = rng.bool();
    let client = |mut rng: Rng| {
        let mut tasks = Vec::new();
        for _ in 0..rng.u8(..64) {
            tasks.extend(submit(&pool, &mut rng));
            match rng.u8(..8) {
                0 | 1 if !tasks.is_empty() => rng.choice(&mut tasks).unwrap().cancel(),
                2 => thread::sleep(moment(&mut rng)),
                _ => {}
            }
        }
        tasks
    };
    let (tasks, jobs) = thread::scope(|threads| {
        let clients = [rng.fork(), rng.fork()].map(|rng| threads.spawn(move || client(rng)));
        thread::sleep(moment(&mut rng) * 16);
        let jobs = if stopped {
            pool.shutdown_now().len()
        } else {
            0
        };
        pool.shutdown();
        (clients.map(|client| client.join().unwrap()), jobs)
    });
    pool.await_termination(Duration::MAX).unwrap();

    let settled = Vec::from_iter(tasks.into_iter().flatten().map(|it| it.settle(stopped)));
    let runs = settled.iter().map(|(runs, _)| u64::from(*runs)).sum();
    let taken = settled.iter().filter(|(_, taken)| *taken).count();
    assert!(
        taken <= jobs,
        "G15: {taken} tasks are lost, and {jobs} were returned"
    );
    let stats = pool.stats();
    let left = (stats.scheduled, stats.queued, stats.discarded);
    assert_eq!((stats.completed, left), (runs, (0, 0, 0)), "G12");
    runs
}
