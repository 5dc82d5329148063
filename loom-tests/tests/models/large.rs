//! Pools too large for loom, under shuttle's PCT and random schedulers.

use std::sync::{Arc, Mutex};

use shuttle::rand::{Rng, thread_rng};
use threadwell_loom_tests::*;

const WORKERS: usize = 8;

fn large(schedules: usize) -> Model {
    bounded()
        .schedules(schedules)
        .faults(Fault::KeepAliveExpiry, 8)
        .faults(Fault::SpuriousWakeup, 4)
}

/// Runs `client` on several threads at once.
fn crowd(pool: &PoolHandle, size: usize, client: impl Fn(&PoolHandle) + Clone + Send + 'static) {
    let start = |_| {
        let (pool, client) = (pool.handle(), client.clone());
        spawn(move || client(&pool))
    };
    let threads: Vec<_> = (0..size).map(start).collect();
    threads.into_iter().for_each(Thread::join);
}

fn any<T: Copy>(options: &[T]) -> T {
    options[thread_rng().gen_range(0..options.len())]
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Refused,
    Accepted,
    Cancelled,
}

/// Every task that was offered to the pool, with what its submitter was told.
#[derive(Clone, Default)]
struct Ledger(Arc<Mutex<Vec<(Probe, Fate)>>>);

impl Ledger {
    fn enter(&self, probe: Probe, fate: Fate) {
        self.0.lock().unwrap().push((probe, fate));
    }

    fn execute(&self, pool: &PoolHandle, body: impl FnOnce() + Send + 'static) {
        let (probe, own) = (Probe::new("executed"), pool.handle());
        let task = probe.doing(move || {
            assert!(!interrupted() || own.state() >= RunState::Stop, "G6");
            body();
        });
        let fate = pool
            .execute(task)
            .map_or(Fate::Refused, |()| Fate::Accepted);
        self.enter(probe, fate);
    }

    fn submit_and_join(&self, pool: &PoolHandle) {
        let (probe, panics) = (Probe::new("submitted"), any(&[false, false, true]));
        let Ok(handle) = pool.submit(probe.doing(move || panics.then(blow_up))) else {
            return self.enter(probe, Fate::Refused);
        };
        let cancelled = any(&[false, true]) && handle.cancel();
        match handle.join() {
            Err(error) if error.is_cancelled() => assert!(!probe.has_begun(), "G7"),
            result => assert_eq!((probe.has_begun(), result.is_err()), (true, panics), "G7"),
        }
        self.enter(
            probe,
            if cancelled {
                Fate::Cancelled
            } else {
                Fate::Accepted
            },
        );
    }

    /// G1 and G12, for a pool at rest.
    fn balance(&self, pool: &PoolHandle) {
        let entries = self.0.lock().unwrap().clone();
        for (probe, fate) in &entries {
            probe.assert_ran_if(*fate == Fate::Accepted && probe.has_begun());
        }
        let unrun = |wanted| {
            let is_unrun = |(probe, fate): &&(Probe, Fate)| *fate == wanted && !probe.has_begun();
            entries.iter().filter(is_unrun).count() as u64
        };
        let stats = pool.stats();
        assert_eq!(stats.rejected, unrun(Fate::Refused));
        // Cancelling a task that was discarded succeeds too.
        let lost = unrun(Fate::Accepted);
        assert!((lost..=lost + unrun(Fate::Cancelled)).contains(&stats.discarded));
        assert_eq!((stats.active, stats.queued), (0, 0));
        assert!(stats.largest <= WORKERS);
    }
}

const CAPACITIES: [Option<usize>; 4] = [None, Some(0), Some(1), Some(3)];

fn random_operation(pool: &PoolHandle, policy: WhenFull, ledger: &Ledger) {
    match thread_rng().gen_range(0..80) {
        0..24 => ledger.execute(pool, || ()),
        24..48 => ledger.submit_and_join(pool),
        48..56 => {
            let (own, inner) = (pool.handle(), ledger.clone());
            ledger.execute(pool, move || inner.submit_and_join(&own));
        }
        // Under that policy the panic could reach the submitter.
        56..62 if policy != WhenFull::CallerRuns => ledger.execute(pool, blow_up),
        56..64 => drop(pool.prestart()),
        64..70 => {
            let max = any(&[1, 2, 4, WORKERS]);
            pool.resize(any(&[0, 1, max]), max).unwrap();
        }
        70..72 => pool.set_queue_capacity(any(&CAPACITIES)),
        72..74 => pool.set_allow_core_timeout(any(&[false, true])),
        74..76 => pool.set_keep_alive(any(&[Duration::ZERO, Duration::from_secs(1), FOREVER])),
        76..78 => pool.wait_idle(FOREVER).unwrap(),
        78 => pool.shutdown(),
        _ => pool.shutdown_now().into_iter().for_each(|job| {
            // A task from `execute` may panic here, on purpose.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| job.run()));
        }),
    }
}

#[test]
fn random_operations_lose_no_task_and_keep_the_counts() {
    use WhenFull::*;
    large(8000)
        .faults(Fault::RefusedSpawn, 3)
        .reaches("a large pool", steps![Step::Reserved(7..)])
        .reaches("an eviction", steps![Step::Evicted(_)])
        .reaches("a replacement", steps![Step::Replaced(_)])
        .covers(&[G1, G2, G3, G5, G6, G7, G10, G12], || {
            let policy = any(&[Reject, Block, CallerRuns, Discard, DiscardOldest]);
            let pool = sized(any(&[0, 1, 2, WORKERS]), WORKERS)
                .growth(any(&[Growth::QueueFirst, Growth::ThreadsFirst]))
                .when_full(policy)
                .after_task(|outcome| note(outcome.panicked()))
                .build()
                .unwrap();
            pool.set_queue_capacity(any(&CAPACITIES));
            let ledger = Ledger::default();
            let shared = ledger.clone();
            let client = move |pool: &PoolHandle| {
                (0..6).for_each(|_| random_operation(pool, policy, &shared));
            };
            race(|| crowd(&pool, 4, client));
            ledger.balance(&pool);
            let (stats, timeline) = (pool.stats(), timeline());
            assert_eq!(stats.completed as usize, timeline.notes::<bool>().count());
            let panicked = timeline.notes::<bool>().filter(|&&panicked| panicked);
            assert_eq!(stats.panicked as usize, panicked.count());
        });
}

#[test]
fn eight_tasks_that_keep_their_workers_all_start() {
    large(2000).covers(&[G2, G4, G8], || {
        let pool = sized(0, WORKERS).growth(Growth::ThreadsFirst);
        let pool = warm(pool.queue_capacity(any(&[0, 8])), any(&[0, 1, 3, 6]));
        let gates = Arc::new(Mutex::new(Vec::new()));
        let shared = gates.clone();
        let client = move |pool: &PoolHandle| {
            for gate in [Gate::default(), Gate::default()] {
                pool.execute(gate.task()).unwrap();
                shared.lock().unwrap().push(gate);
            }
        };
        race(|| crowd(&pool, WORKERS / 2, client));
        let stats = pool.stats();
        assert_eq!((stats.active, stats.largest), (WORKERS, WORKERS));
        gates.lock().unwrap().iter().for_each(Gate::open);
    });
}

#[test]
fn crowd_of_blocked_submitters_gets_through() {
    large(2000)
        .faults(Fault::RefusedSpawn, 2)
        .reaches("a wait", steps![Step::Full])
        .covers(&[G1, G3, G4], || {
            let pool = sized(0, any(&[1, 2])).queue_capacity(any(&[0, 1]));
            let pool = pool.when_full(WhenFull::Block).build().unwrap();
            let ledger = Ledger::default();
            let shared = ledger.clone();
            let client = move |pool: &PoolHandle| (0..3).for_each(|_| shared.execute(pool, || ()));
            race(|| crowd(&pool, 6, client));
            ledger.balance(&pool);
            assert!(pool.stats().rejected <= 2);
        });
}

#[test]
fn eight_workers_terminate_for_every_waiter() {
    large(1200).covers(&[G1, G5], || {
        let pool = warm(sized(2, WORKERS), WORKERS);
        let ledger = Ledger::default();
        let shared = ledger.clone();
        let client = move |pool: &PoolHandle| {
            shared.execute(pool, any(&[|| (), blow_up]));
            pool.shutdown();
            pool.await_termination(FOREVER).unwrap();
            assert_workers_ended();
        };
        race(|| crowd(&pool, 4, client));
        ledger.balance(&pool);
    });
}
