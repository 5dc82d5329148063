//! The real pool on the manual platform: doing an operation to it, and reading its view.

use std::cell::RefCell;
use std::task::{Context, Poll, Waker};
use std::{mem, pin::Pin, time::Duration};

use threadwell::generic::{PoolHandle, ThreadPool};
use threadwell::{Job, WhenFull};
use threadwell_manual::Manual;
use threadwell_manual::world::{self, Lease, Rank};

use super::ops::{Goal, Op, Returned, Settings, TaskNo};
use super::task::{self, CONSUMED, Record, TASKS};
use super::view::{HookCalls, PoolView, Reply, View};

thread_local! {
    /// Where hooks and watchers report.
    static SEEN: RefCell<PoolView> = RefCell::default();
}

fn count(call: impl FnOnce(&mut HookCalls)) {
    SEEN.with_borrow_mut(|seen| call(&mut seen.hooks));
}

pub(crate) struct System {
    // Dropped in this order.
    owner: Option<ThreadPool<Manual>>,
    pool: PoolHandle<Manual>,
    _world: Lease,
    when_full: WhenFull,
}

impl System {
    pub(super) fn new(settings: Settings) -> Self {
        SEEN.take();
        let mut builder = ThreadPool::builder()
            .core_threads(settings.core)
            .max_threads(settings.max)
            .keep_alive(settings.keep_alive)
            .allow_core_timeout(settings.core_timeout)
            .when_full(settings.when_full)
            .on_thread_start(|| count(|calls| calls.thread_start += 1))
            .on_thread_stop(|| count(|calls| calls.thread_stop += 1))
            .before_task(|_| count(|calls| calls.before += 1))
            .after_task(|_| count(|calls| calls.after += 1))
            .after_task(|task| count(|calls| calls.after_panic += u64::from(task.panicked())))
            .on_terminated(|| count(|calls| calls.terminated += 1));
        if let Some(capacity) = settings.capacity {
            builder = builder.queue_capacity(capacity);
        }
        if let Some(growth) = settings.growth {
            builder = builder.growth(growth);
        }
        let owner = builder.build().expect("the settings are valid");
        Self {
            pool: owner.handle(),
            owner: Some(owner),
            _world: Lease,
            when_full: settings.when_full,
        }
    }

    pub(super) fn step(&mut self, op: Op) {
        if !op.can_rush_in(self.when_full) {
            world::settle();
        }
        let reply = self.perform(op);
        SEEN.with_borrow_mut(|seen| seen.reply = reply);
        if !op.rushes_on(self.when_full) {
            world::settle();
        }
    }

    fn perform(&mut self, op: Op) -> Reply {
        let pool = self.pool.handle();
        match op {
            Op::Submit(request, _) if request.may_wait(self.when_full) => {
                world::spawn(Rank::Submitter, move || task::submit(&pool, request));
            }
            Op::Submit(request, _) => task::submit(&pool, request),
            Op::Cancel(task, _) => return Reply::Cancelled(cancel(task)),
            Op::Tell(task, order) => task::with(task, |record| record.order = Some(order)),
            Op::Advance(by) => world::jump(by),
            Op::Prestart => return Reply::Prestarted(pool.prestart()),
            Op::Resize(core, max, _) => return Reply::Resized(pool.resize(core, max).is_ok()),
            Op::SetKeepAlive(time) => pool.set_keep_alive(time),
            Op::SetCoreTimeout(allow) => pool.set_allow_core_timeout(allow),
            Op::SetCapacity(bound) => pool.set_queue_capacity(bound),
            Op::RefuseThreads(refuse) => world::refuse_threads(refuse),
            Op::WakeSpuriously => world::jolt(),
            Op::Watch(goal, timeout) => self.watch(goal, timeout),
            Op::Detach => self.owner.take().into_iter().for_each(ThreadPool::detach),
            Op::Shutdown => pool.shutdown(),
            Op::ShutdownNow(returned) => {
                let jobs = pool.shutdown_now().into_iter();
                CONSUMED.take();
                match returned {
                    Returned::Run => jobs.for_each(Job::run),
                    Returned::Drop => jobs.for_each(drop),
                }
                return Reply::Returned(CONSUMED.take());
            }
        }
        Reply::Nothing
    }

    fn watch(&self, goal: Goal, timeout: Duration) {
        let pool = self.pool.handle();
        let watcher = SEEN.with_borrow_mut(|seen| {
            seen.waits.push(None);
            seen.waits.len() - 1
        });
        world::spawn(Rank::Watcher, move || {
            let result = match goal {
                Goal::Idle => pool.wait_idle(timeout),
                Goal::Terminated => pool.await_termination(timeout),
            };
            SEEN.with_borrow_mut(|seen| seen.waits[watcher] = Some(result));
        });
    }

    pub(super) fn view(&self) -> View {
        let pool = PoolView {
            state: self.pool.state(),
            stats: self.pool.stats(),
            live_threads: world::alive(Rank::Worker),
            ..SEEN.with_borrow(Clone::clone)
        };
        let tasks = TASKS.with_borrow_mut(|tasks| {
            tasks.iter_mut().for_each(poll_handle);
            tasks.iter().map(|record| record.view).collect()
        });
        View { pool, tasks }
    }
}

impl Drop for System {
    fn drop(&mut self) {
        // After a failure the pool still holds tasks, which must not report to the next case.
        if std::thread::panicking() {
            mem::forget(self.pool.handle());
        }
        TASKS.take();
        CONSUMED.take();
    }
}

fn cancel(task: TaskNo) -> bool {
    let handle = task::with(task, |record| record.handle.take());
    let cancelled = handle.as_ref().expect("the task has a handle").cancel();
    task::with(task, |record| record.handle = handle);
    cancelled
}

fn poll_handle(record: &mut Record) {
    if let (Some(handle), None) = (&mut record.handle, record.view.joined) {
        let finished = handle.is_finished();
        let poll = Pin::new(handle).poll(&mut Context::from_waker(Waker::noop()));
        assert_eq!(finished, poll.is_ready());
        if let Poll::Ready(result) = poll {
            record.view.joined = Some(task::joined(result));
        }
    }
}
