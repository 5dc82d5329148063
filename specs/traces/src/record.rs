//! Runs a workload on the real pool under shuttle, and notes what its users do and see.

use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Waker};
use std::{panic, pin::pin, time::Duration};

use anyhow::Result;
use threadwell::shuttle::{self as sim, Fault, JoinHandle, Model, PoolHandle, ThreadPool, note};
use threadwell::{Priority, RejectReason, Rejected, TaskBuilder};

use crate::format::{
    Answer, Call, Change, Growth, Scoped, Step, Submission, Task, Thread, Trace, WhenFull,
};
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
            WhenFull::Block | WhenFull::Wait => threadwell::WhenFull::Block,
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
        caller: Some(MAIN),
    };
    for round in &workload.rounds {
        let spawn = |Caller { thread, deeds }| {
            let user = main.other(Some(thread));
            sim::spawn(move || deeds.into_iter().for_each(|deed| user.act(deed)))
        };
        let threads: Vec<_> = round.iter().cloned().map(spawn).collect();
        threads.into_iter().for_each(sim::Thread::join);
        main.count_at_rest();
    }
    main.call(Call::Drain {}, || drop(pool));
    main.count_at_rest();
}

/// One caller's way to the pool.
struct User {
    pool: PoolHandle,
    /// None within a task.
    caller: Option<Thread>,
}

impl User {
    fn other(&self, caller: Option<Thread>) -> Self {
        Self {
            pool: self.pool.clone(),
            caller,
        }
    }

    fn call<R>(&self, call: Call, make: impl FnOnce() -> R) -> R {
        note(Mark::Calls(self.caller, call));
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
        note(Mark::Sees(self.caller, counted));
    }

    fn offer<T>(&self, it: Submission, offer: impl FnOnce() -> Result<T, Rejected>) -> Option<T> {
        let result = self.call(Call::Execute(it), offer);
        let answer = match result.as_ref().map_err(Rejected::reason) {
            // A task that the policy discarded is reported in the same way.
            Ok(_) if it.when_full == WhenFull::Evict => return result.ok(),
            Ok(_) => Answer::Accepted,
            Err(RejectReason::NoThread) => Answer::NoThread,
            Err(RejectReason::ShutDown) => Answer::ShutDown,
            Err(_) => Answer::Full,
        };
        let task = it.task;
        note(Mark::Sees(self.caller, Step::Answered { task, answer }));
        result.ok()
    }

    fn execute(&self, it: Submission, body: Body) {
        let (builder, user) = (with_options(self.pool.task(), it), self.other(None));
        self.offer(it, || builder.execute(move || user.run(it.task, body)));
    }

    fn submit(&self, it: Submission) -> Option<JoinHandle<()>> {
        let builder = with_options(self.pool.task(), it);
        self.offer(it, || builder.submit(move || begin(it.task)))
    }

    fn act(&self, deed: Deed) {
        match deed {
            Deed::Execute(it, body) => self.execute(it, body),
            Deed::SubmitAndCancel(it) => {
                if let Some(handle) = self.submit(it) {
                    self.call(Call::Cancel { task: it.task }, || handle.cancel());
                }
            }
            Deed::PollOnce(it) => self.call(Call::Execute(it), || {
                let builder = with_options(self.pool.task(), it);
                let submission = pin!(builder.submit_async(move || begin(it.task)));
                let _: Poll<_> = submission.poll(&mut Context::from_waker(Waker::noop()));
            }),
            Deed::Steer(call) => self.call(call, || self.steer(call)),
        }
    }

    fn run(&self, task: Task, body: Body) {
        begin(task);
        match body {
            Body::Returns => {}
            Body::Panics => panic::resume_unwind(Box::new(task)),
            Body::Submits(subtask) => self.execute(subtask, Body::Returns),
            Body::Joins(subtask) => self.join(subtask),
        }
    }

    /// The task may be refused, evicted or handed back, which is as good an end.
    fn join(&self, it: Submission) {
        let Some(scoped) = it.scope else {
            return drop(self.submit(it).map(JoinHandle::join));
        };
        self.pool.scope(|scope| {
            let (builder, body) = (with_options(scope.task(), it), move || begin(it.task));
            self.offer(it, || match scoped {
                Scoped::WithHandle => builder.submit(body).map(drop),
                Scoped::WithoutHandle => builder.execute(body),
            });
        });
    }

    fn steer(&self, call: Call) {
        let pool = &self.pool;
        match call {
            Call::Prestart {} => drop(pool.prestart()),
            Call::Shutdown {} => pool.shutdown(),
            Call::Drain {} => {
                let report = pool.shutdown_within(Duration::MAX, Duration::MAX);
                drop(report.expect("no task drains its own pool"));
            }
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
            Call::Execute(_) | Call::Cancel { .. } => {
                unreachable!("these are deeds of their own")
            }
        }
    }
}

fn begin(task: Task) {
    note(Mark::Sees(None, Step::Began { task }));
    let interrupted = sim::interrupted();
    note(Mark::Sees(None, Step::Saw { interrupted }));
}

fn with_options<On>(builder: TaskBuilder<On>, submission: Submission) -> TaskBuilder<On> {
    let builder = builder.priority(Priority(submission.priority.unwrap_or(0)));
    match submission.when_full {
        WhenFull::Refuse => builder.no_wait(),
        WhenFull::Block | WhenFull::Wait | WhenFull::Evict => builder,
    }
}
