//! Builds a plan's pool, with hooks and a spawner that count, refuse and panic.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{io, panic};

use fastrand::Rng;
use threadwell::{Builder, PoolHandle, Stats, ThreadPool};

use crate::ledger::{ROLE, Role};
use crate::plan::{Full, Load, Plan, keep_alive};

/// What the pool's hooks and threads were seen to do.
#[derive(Debug, Default)]
pub struct Witness {
    threads_spawned: AtomicU64,
    threads_exited: AtomicU64,
    /// Those of the timer, which run no hooks.
    helpers_exited: AtomicU64,
    start_hooks: AtomicU64,
    stop_hooks: AtomicU64,
    before_hooks: AtomicU64,
    after_hooks: AtomicU64,
    panics: AtomicU64,
    terminated_hooks: AtomicU64,
}

impl Witness {
    pub fn build(self: &Arc<Self>, plan: Plan, rng: &mut Rng, spill: PoolHandle) -> ThreadPool {
        let (core, max) = plan.sizes(rng);
        let mut builder = ThreadPool::builder()
            .core_threads(core)
            .max_threads(max)
            .keep_alive(keep_alive(rng))
            .allow_core_timeout(rng.bool())
            .time_tasks(plan.time_tasks);
        if let Some(capacity) = plan.capacity(rng) {
            builder = builder.queue_capacity(capacity);
        }
        if let Some(growth) = plan.growth {
            builder = builder.growth(growth);
        }
        builder = match plan.full {
            Full::Policy(policy) => builder.when_full(policy),
            Full::HandlerSpills => builder.on_full(move |job| spill.resubmit(job)),
            Full::HandlerRefuses => builder.on_full(|job| Err(job.refuse())),
        };
        if plan.task_hooks {
            builder = self.watch_tasks(builder, plan);
        }
        let builder = self.watch_threads(builder, plan, rng.fork());
        builder.build().unwrap()
    }

    fn watch_tasks(self: &Arc<Self>, builder: Builder, plan: Plan) -> Builder {
        let odds = match plan.load {
            Load::Mixed => 31,
            Load::Flood => 8191,
        };
        let (before, after) = (self.clone(), self.clone());
        builder
            .before_task(move |_| count_and_panic(&before.before_hooks, odds))
            .after_task(move |outcome| {
                assert_eq!(outcome.run_time().is_some(), plan.time_tasks);
                if outcome.panicked() {
                    after.panics.fetch_add(1, Relaxed);
                }
                count_and_panic(&after.after_hooks, odds);
            })
    }

    fn watch_threads(self: &Arc<Self>, builder: Builder, plan: Plan, rng: Rng) -> Builder {
        let [start, stop, end, os] = [(); 4].map(|()| self.clone());
        let rng = Mutex::new(rng);
        builder
            .on_thread_start(move || {
                ROLE.set(Role::Worker);
                count_and_panic(&start.start_hooks, 7);
            })
            .on_thread_stop(move || count_and_panic(&stop.stop_hooks, 7))
            .on_terminated(move || _ = end.terminated_hooks.fetch_add(1, Relaxed))
            .spawn_with(move |thread, main| {
                let roll = rng.lock().unwrap().u32(..100);
                if roll < plan.refused_spawns / 10 {
                    panic::resume_unwind(Box::new("the spawner panics"));
                } else if roll < plan.refused_spawns {
                    return Err(io::ErrorKind::WouldBlock.into());
                }
                let witness = os.clone();
                let spawned = thread.spawn(move || {
                    main();
                    let is_helper = ROLE.get() != Role::Worker;
                    witness.helpers_exited.fetch_add(is_helper.into(), Relaxed);
                    witness.threads_exited.fetch_add(1, Relaxed);
                })?;
                os.threads_spawned.fetch_add(1, Relaxed);
                Ok(spawned)
            })
    }

    /// For the moment at which `await_termination` has succeeded.
    pub fn check(&self, plan: Plan, stats: Stats) {
        let seen = |counter: &AtomicU64| counter.load(Relaxed);
        let threads = seen(&self.threads_spawned);
        assert_eq!(seen(&self.threads_exited), threads, "G5: {self:?}");
        let (hooks, helpers) = ([&self.start_hooks, &self.stop_hooks], &self.helpers_exited);
        assert_eq!(
            hooks.map(seen),
            [threads - seen(helpers); 2],
            "G9: {self:?}"
        );
        assert_eq!(seen(&self.terminated_hooks), 1, "G5");
        if plan.task_hooks {
            let tasks = [&self.before_hooks, &self.after_hooks, &self.panics].map(seen);
            let counted = [stats.completed, stats.completed, stats.panicked];
            assert_eq!(tasks, counted, "G9: {self:?}");
        }
    }
}

fn count_and_panic(counter: &AtomicU64, once_in: u64) {
    if (counter.fetch_add(1, Relaxed) + 1).is_multiple_of(once_in) {
        panic::resume_unwind(Box::new("a hook panics"));
    }
}
