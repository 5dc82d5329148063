//! One pool from `build` to termination. Clients submit while this thread steers it and ends it.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, Thread};
use std::time::Duration;

use fastrand::Rng;
use futures::FutureExt;
use threadwell::{Job, PoolHandle, Priority, Rejected, RunState, Snapshot, Stats, ThreadPool};

use crate::client::Client;
use crate::ledger::{self, Id, Mark, ROLE, Role, Totals};
use crate::plan::{Ending, Load, Plan, keep_alive, moment};
use crate::task::{Body, Task, survive};
use crate::witness::Witness;

static STOPPING: AtomicBool = AtomicBool::new(false);

/// Whether `shutdown_now` may have been called.
pub fn is_stopping() -> bool {
    STOPPING.load(Relaxed)
}

/// What the clients of one pool share.
pub struct World {
    pub plan: Plan,
    pub pool: PoolHandle,
    owner: Thread,
    pub refusals: AtomicU64,
    /// Each may have met a refusal that it did not get to report.
    pub maps_cut_short: AtomicU64,
}

impl World {
    pub fn note_progress(&self) {
        if self.is_due() {
            self.owner.unpark();
        }
    }

    fn is_due(&self) -> bool {
        ledger::opened() >= self.plan.tasks
    }

    pub fn take_back(&self, id: Id, refusal: Rejected) -> Job {
        assert!(!ledger::has_fate(id), "G1: refused task {id} is not whole");
        self.refusals.fetch_add(1, Relaxed);
        refusal.into_job()
    }

    pub fn drop_refused(&self, id: Id, refusal: Rejected) {
        drop(self.take_back(id, refusal));
        ledger::mark(id, Mark::Refused);
    }
}

pub fn run(plan: Plan) -> (Totals, Stats) {
    STOPPING.store(false, Relaxed);
    let mut rng = Rng::with_seed(plan.seed);
    let (witness, spill) = (Arc::<Witness>::default(), ThreadPool::new(1));
    let pool = witness.build(plan, &mut rng, spill.handle());
    let world = &Arc::new(World {
        plan,
        pool: pool.handle(),
        owner: thread::current(),
        refusals: AtomicU64::new(0),
        maps_cut_short: AtomicU64::new(0),
    });

    let jobs = thread::scope(|threads| {
        for _ in 0..plan.clients {
            let mut client = Client::new(world, rng.u64(..));
            threads.spawn(move || {
                while ledger::opened() < plan.tasks + plan.late_tasks {
                    client.take_turn();
                }
                world.note_progress();
            });
        }
        steer(world, &mut rng);
        let jobs = end(world, pool, &mut rng);
        world.pool.await_termination(Duration::MAX).unwrap();
        assert_eq!(world.pool.state(), RunState::Terminated);
        assert_eq!(world.pool.terminated().now_or_never(), Some(()));
        witness.check(plan, world.pool.stats());
        jobs
    });
    drop(spill);

    let (totals, stats) = (ledger::close(), world.pool.stats());
    balance(world, totals, stats, jobs);
    (totals, stats)
}

/// Changes the settings and reads the counters until it is time for the ending.
fn steer(world: &World, rng: &mut Rng) {
    let World { plan, pool, .. } = world;
    let mut completed = 0;
    while !world.is_due() {
        match rng.u8(..9) {
            0 | 1 => {
                let (core, max) = plan.sizes(rng);
                pool.resize(core, max).unwrap();
            }
            2 => pool.set_keep_alive(keep_alive(rng)),
            3 => pool.set_allow_core_timeout(rng.bool()),
            4 => pool.set_queue_capacity(plan.capacity(rng)),
            5 => assert!(pool.prestart() <= plan.max),
            6 if rng.bool() => _ = pool.idle().now_or_never(),
            6 => _ = pool.wait_idle(moment(rng)),
            7 => check_snapshot(&pool.snapshot()),
            _ => {
                pool.pause();
                thread::park_timeout(moment(rng));
                pool.resume();
            }
        }
        let stats = pool.stats();
        assert!(stats.completed >= completed, "G12: {completed}, {stats:?}");
        assert!(stats.threads <= stats.largest, "G12: {stats:?}");
        completed = stats.completed;
        thread::park_timeout(match plan.load {
            Load::Mixed => moment(rng),
            Load::Flood => moment(rng) * 100,
        });
    }
}

fn check_snapshot(snapshot: &Snapshot) {
    let lists = [&snapshot.running, &snapshot.waiting, &snapshot.scheduled];
    let mut seen = HashSet::new();
    let once = lists.into_iter().flatten().all(|task| seen.insert(task.id));
    assert!(once, "a task is listed twice\n{snapshot}");
    assert!(snapshot.waiting.len() <= 100, "{snapshot}");
}

/// Ends the pool, and tells how many jobs it returned.
fn end(world: &World, pool: ThreadPool, rng: &mut Rng) -> u64 {
    let mut jobs = Vec::new();
    match world.plan.ending {
        Ending::Drop => drop(pool),
        Ending::DropInOwnTask => {
            let task = Task::new(Body::Empty);
            let (id, builder) = (task.id(), world.pool.task().wait_for_room(Duration::MAX));
            // Evicted, it would wait in its destructor for the task that was evicted with it.
            let builder = builder.priority(Priority(i8::MAX));
            if let Err(refusal) = builder.execute(|| drop((task.run(), pool))) {
                world.drop_refused(id, refusal);
            }
        }
        Ending::Detach => pool.detach(),
        Ending::Shutdown => pool.shutdown(),
        Ending::ShutdownNow => {
            STOPPING.store(true, Relaxed);
            jobs = pool.shutdown_now();
            pool.detach();
        }
        Ending::ShutdownWithin => {
            STOPPING.store(true, Relaxed);
            let report = pool.shutdown_within(moment(rng), moment(rng));
            jobs = report.unwrap().never_started;
            pool.detach();
        }
    }

    let returned = jobs.len() as u64;
    ROLE.set(Role::Heir);
    for job in jobs {
        ledger::JOB_IN_HAND.set(true);
        if rng.bool() {
            survive(|| job.run());
        }
    }
    ROLE.set(Role::Outsider);
    returned
}

/// Holds the ledger against the pool's own books (G1, G2, G12).
fn balance(world: &World, totals: Totals, stats: Stats, jobs: u64) {
    let check = |holds: bool, fault: &str| {
        assert!(
            holds,
            "{fault}\n{totals:?}\n{stats:?}\n{jobs} jobs returned"
        );
    };
    check(
        stats.threads + stats.active + stats.queued == 0,
        "not at rest",
    );
    check(stats.largest <= world.plan.max, "more workers than max");
    let counted = |ran: u64| ran.saturating_sub(totals.maybe_reclaimed)..=ran;
    check(
        counted(totals.ran_on_pool).contains(&stats.completed),
        "completed is wrong",
    );
    check(
        counted(totals.panicked_on_pool).contains(&stats.panicked),
        "panicked is wrong",
    );

    let refusals = world.refusals.load(Relaxed);
    let possible = refusals..=refusals + world.maps_cut_short.load(Relaxed);
    check(possible.contains(&stats.rejected), "rejected is wrong");

    // A job comes back empty if its scope or its group has taken the task meanwhile.
    check(totals.returned <= jobs, "more tasks than jobs");
    let allowed = stats.discarded + (jobs - totals.returned);
    check(totals.otherwise_dropped <= allowed, "tasks were lost");
    // A task can be both unwanted and discarded, or both unwanted and returned.
    let dropped = totals.otherwise_dropped + totals.cancelled;
    check(
        allowed <= dropped,
        "tasks were discarded or returned, yet not dropped",
    );
}
