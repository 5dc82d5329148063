//! Runs a workload on the real pool under shuttle, and notes what its users do and see.

use std::sync::{Arc, mpsc};
use std::{panic, time::Duration};

use anyhow::Result;
use threadwell::shuttle::{self as sim, Fault, JoinHandle, Model, PoolHandle, ThreadPool, note};
use threadwell::{RejectReason, Rejected};

use crate::format::{Answer, Call, Change, Growth, Step, Task, Thread, Trace, WhenFull};
use crate::translate::{Mark, translate};
use crate::workload::{Body, Caller, Deed, MAIN, Workload};

const SCHEDULES: usize = 48;

/// Executions of the workload that `seed` names.
pub fn record(seed: u64) -> Result<Vec<Trace>> {
    let workload = Arc::new(Workload::new(seed));
    let (sender, timelines) = mpsc::channel();
    let played = workload.clone();
    Model::new()
        .seed(seed)
        .schedules(SCHEDULES)
        .faults(Fault::KeepAliveExpiry, 3)
        .faults(Fault::RefusedSpawn, 2)
        .faults(Fault::SpuriousWakeup, 1)
        .inspect(move |timeline| sender.send(timeline.clone()).expect("the recorder waits"))
        .check(move || play(&played));
    let traces = timelines.try_iter().map(|it| translate(&workload, &it));
    traces.collect()
}

fn keep_alive(expires: bool) -> Duration {
    if expires {
        Duration::from_secs(1)
    } else {
        Duration::MAX
    }
}

fn build(workload: &Workload) -> ThreadPool {
    let settings = workload.settings;
    let mut builder = ThreadPool::builder()
        .core_threads(settings.core as usize)
        .max_threads(settings.max as usize)
        .allow_core_timeout(settings.core_timeout)
        .keep_alive(keep_alive(settings.expires))
        .when_full(match workload.when_full {
            WhenFull::Refuse => threadwell::WhenFull::Reject,
            WhenFull::Block => threadwell::WhenFull::Block,
            WhenFull::Evict => threadwell::WhenFull::DiscardOldest,
        });
    if let Ok(capacity) = settings.capacity.try_into() {
        builder = builder.queue_capacity(capacity);
    }
    builder = match settings.growth {
        Growth::Auto => builder,
        Growth::QueueFirst => builder.growth(threadwell::Growth::QueueFirst),
        Growth::ThreadsFirst => builder.growth(threadwell::Growth::ThreadsFirst),
    };
    builder.build().expect("a workload's settings are valid")
}

fn play(workload: &Workload) {
    let pool = build(workload);
    let main = User {
        pool: pool.handle(),
        when_full: workload.when_full,
        thread: MAIN,
    };
    for round in &workload.rounds {
        let spawn = |Caller { thread, deeds }| {
            let user = main.other(thread);
            sim::spawn(move || deeds.into_iter().for_each(|deed| user.act(deed)))
        };
        let threads: Vec<_> = round.iter().cloned().map(spawn).collect();
        threads.into_iter().for_each(sim::Thread::join);
        main.count_at_rest();
    }
    main.call(Call::Shutdown {}, || drop(pool));
    main.count_at_rest();
}

/// One caller's way to the pool.
struct User {
    pool: PoolHandle,
    when_full: WhenFull,
    thread: Thread,
}

impl User {
    fn other(&self, thread: Thread) -> Self {
        Self {
            pool: self.pool.clone(),
            thread,
            ..*self
        }
    }

    fn call<R>(&self, call: Call, make: impl FnOnce() -> R) -> R {
        note(Mark::Calls(self.thread, call));
        let result = make();
        note(Mark::Returns);
        result
    }

    fn count_at_rest(&self) {
        sim::settle();
        let stats = self.pool.stats();
        let counted = Step::Counted {
            threads: stats.threads,
            active: stats.active,
            queued: stats.queued,
            completed: stats.completed,
        };
        note(Mark::Sees(Some(self.thread), counted));
    }

    fn offer<T>(&self, task: Task, offer: impl FnOnce() -> Result<T, Rejected>) -> Option<T> {
        let when_full = self.when_full;
        let result = self.call(Call::Execute { task, when_full }, offer);
        let answer = match result.as_ref().map_err(Rejected::reason) {
            Ok(_) => Answer::Accepted,
            Err(RejectReason::Full) => Answer::Full,
            Err(RejectReason::NoThread) => Answer::NoThread,
            Err(RejectReason::ShutDown) => Answer::ShutDown,
            Err(reason) => unreachable!("no caller here is a task that waits: {reason:?}"),
        };
        let answered = Step::Answered { task, answer };
        note(Mark::Sees(Some(self.thread), answered));
        result.ok()
    }

    fn submit(&self, task: Task) -> Option<JoinHandle<()>> {
        self.offer(task, || self.pool.submit(move || begin(task)))
    }

    fn act(&self, deed: Deed) {
        match deed {
            Deed::Execute(task, body) => {
                let user = self.other(self.thread);
                self.offer(task, || self.pool.execute(move || user.run(task, body)));
            }
            Deed::SubmitAndCancel(task) => {
                if let Some(handle) = self.submit(task) {
                    self.call(Call::Cancel { task }, || handle.cancel());
                }
            }
            Deed::Steer(call) => self.call(call, || self.steer(call)),
        }
    }

    fn run(&self, task: Task, body: Body) {
        begin(task);
        let interrupted = sim::interrupted();
        note(Mark::Sees(None, Step::Saw { interrupted }));
        match body {
            Body::Returns => {}
            Body::Panics => panic::resume_unwind(Box::new(task)),
            Body::Joins(subtask, caller) => {
                // The subtask may have been evicted or returned, which is as good an end.
                let _ = self.other(caller).submit(subtask).map(JoinHandle::join);
            }
        }
    }

    fn steer(&self, call: Call) {
        let pool = &self.pool;
        match call {
            Call::Prestart {} => drop(pool.prestart()),
            Call::Shutdown {} => pool.shutdown(),
            Call::ShutdownNow {} => {
                let ids = pool.shutdown_now().iter().map(|job| job.id()).collect();
                note(Mark::GetsBack(ids));
            }
            Call::Configure { changes } => match changes {
                Change::Size { core, max } => pool
                    .resize(core as usize, max as usize)
                    .expect("a workload's sizes are valid"),
                Change::Capacity { capacity } => pool.set_queue_capacity(capacity.try_into().ok()),
                Change::CoreTimeout { core_timeout } => pool.set_allow_core_timeout(core_timeout),
                Change::KeepAlive { expires } => pool.set_keep_alive(keep_alive(expires)),
            },
            Call::Execute { .. } | Call::Cancel { .. } => {
                unreachable!("these are deeds of their own")
            }
        }
    }
}

fn begin(task: Task) {
    note(Mark::Sees(None, Step::Began { task }));
}
