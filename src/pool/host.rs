//! Ties the core to tasks and hooks, neither of which it knows.

use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::task::Waker;

use super::continuations::Continuations;
use super::limits::{Queue, Views};
use super::run::{run_any, run_bare, run_cell, run_turns};
use super::{deferred::Holder, hooks::Hooks, timing::TimerSlot};
use crate::core::{Core, Event, Host, TaskRun, Worker};
use crate::platform::{Lock, Platform, RunState, Word, WorkerId};
use crate::queue::{Priority, Ticket};
use crate::sync::WaiterKey;
use crate::task::{Context, StopSignal, Task};

pub(crate) type PoolCore<P> = Core<P, TaskHost<P>>;

/// Which tasks a pool's workers may still submit once it is shut down (G13).
#[derive(Clone, Copy)]
pub(super) enum FollowUps {
    All,
    /// Those of scopes, groups and maps.
    Structured,
}

pub(crate) struct TaskHost<P: Platform> {
    pub(super) hooks: Hooks<P>,
    follow_ups: P::Word,
    pub(super) views: Views<P>,
    pub(super) holders: P::Lock<Vec<Weak<dyn Holder<P>>>>,
    pub(super) continuations: Arc<Continuations<P>>,
    pub(super) timer: P::Lock<TimerSlot<P>>,
}

impl<P: Platform> TaskHost<P> {
    pub(super) fn new(hooks: Hooks<P>) -> Self {
        let follow_ups = Word::new(FollowUps::All as u32);
        let holders = Lock::new(Vec::new());
        Self {
            hooks,
            follow_ups,
            holders,
            continuations: Continuations::new(),
            timer: Lock::new(TimerSlot::default()),
            views: Views::new(),
        }
    }

    pub(super) fn limit_follow_ups(&self) {
        self.follow_ups.store(FollowUps::Structured as u32);
    }
}

impl<P: Platform> PoolCore<P> {
    /// Whether this thread may submit any task though the pool is shut down (G13).
    pub(super) fn takes_follow_ups_here(&self) -> bool {
        self.is_worker_here() && self.host.follow_ups.load() == FollowUps::All as u32
    }
}

impl<P: Platform> Host<P> for TaskHost<P> {
    type Task = Task<P>;

    fn is_follow_up(core: &PoolCore<P>, task: &Task<P>) -> bool {
        (task.is_in_set() && core.is_worker_here()) || core.takes_follow_ups_here()
    }

    fn is_evictable(task: &Task<P>) -> bool {
        let is_pinned = matches!(task, Task::Cell(task) if task.header.is_pinned());
        !task.must_run() && !is_pinned && task.as_turn().is_none()
    }

    fn has_gates(&self) -> bool {
        self.views.in_use()
    }

    fn evict(
        queue: &mut Queue<'_, '_, P>,
        need: (Priority, usize),
        queued: Vec<Ticket>,
        evicted: &mut Vec<Task<P>>,
    ) {
        queue.evict(need, queued, evicted);
    }

    #[inline(always)]
    fn placed(core: &Arc<PoolCore<P>>, task: &Task<P>, ticket: Ticket) {
        P::record_name(core.id.task(ticket.number), || task.name());
        // Nobody looks for a task that nobody tracks.
        if let Task::Cell(task) = task
            && task.header.is_tracked()
        {
            task.header.place(core.clone(), ticket);
        }
    }

    #[inline(always)]
    fn commit(task: &mut Task<P>) {
        if let Task::Cell(task) = task {
            task.start();
        }
    }

    #[inline(always)]
    fn run(core: &PoolCore<P>, task: Task<P>, run: TaskRun, worker: Option<WorkerId>) -> TaskRun {
        let TaskRun { number, mode, .. } = run;
        let outcome = match task {
            Task::Cell(task) => run_cell(core, task.moved(), number, mode, None),
            Task::Bare(task) if !task.is_plain() || core.host.hooks.of_tasks().is_some() => {
                return task.out_of_line(move |task| match task.as_turn() {
                    Some(turn) => run_turns(core, turn, run, worker),
                    None => run_any(core, Task::Bare(task), run, None),
                });
            }
            Task::Bare(task) => run_bare(core, (None, None), task, run, None),
        };
        TaskRun { outcome, ..run }
    }

    fn as_worker<R>(core: &PoolCore<P>, worker: &Worker<P>, work: impl FnOnce() -> R) -> R {
        Context::<P>::new(Some(&WorkerStop(core, worker))).enter(|| {
            worker.activity.as_own(|| {
                core.host.hooks.thread_started();
                work()
            })
        })
    }

    fn thread_stopping(&self) {
        self.hooks.thread_stopping();
    }

    fn terminated(&self) {
        self.hooks.terminated();
    }
}

struct WorkerStop<'a, P: Platform>(&'a PoolCore<P>, &'a Worker<P>);

impl<P: Platform> StopSignal for WorkerStop<'_, P> {
    fn is_set(&self) -> bool {
        self.1.is_interrupted()
    }

    fn pool_is_stopped(&self) -> bool {
        self.0.state() >= RunState::Stop
    }

    fn subscribe(&self, key: &mut Option<WaiterKey>, waker: Option<&Waker>) {
        self.0.subscribe(Event::Stop, key, waker);
    }
}
