//! Ties the core to tasks and hooks, neither of which it knows.

use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::{mem::ManuallyDrop, task::Waker};

use super::continuations::Continuations;
use super::limits::{Queue, Views};
use super::permit::Permit;
use super::{deferred::Holder, hooks::Hooks, timing::TimerSlot};
use crate::core::{Core, Event, Host, RunMode, RunOutcome, TaskRun, Worker};
use crate::platform::{Lock, Panic, Platform, RunState, TaskId, Word, WorkerId, contain};
use crate::queue::{Priority, Ticket};
use crate::sync::{Activity, Frame, WaiterKey};
use crate::task::{Bare, Context, Label, Runnable, StopSignal, Task, TaskSet, Turn};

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
            Task::Bare(task) if task.is_turn() || core.host.hooks.of_tasks().is_some() => {
                return task.out_of_line(move |task| match task.as_turn() {
                    Some(turn) => run_turns(core, turn, run, worker),
                    None => run_any(core, Task::Bare(task), run, None),
                });
            }
            Task::Bare(task) => run_bare(core, None, task, run, None),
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

/// Runs a turn's task, and those that the worker takes as it frees each permit.
#[inline(never)]
fn run_turns<P: Platform>(
    core: &PoolCore<P>,
    turn: Turn,
    mut run: TaskRun,
    worker: Option<WorkerId>,
) -> TaskRun {
    // A worker that holds a window goes back to it, and lets go of it there.
    let worker = worker.filter(|_| run.mode == RunMode::OwnWorker);
    let mut next = core.start_turn(turn).map(|started| (run.number, started));
    while let Some((number, (task, permit))) = next.take() {
        permit
            .iter()
            .for_each(|it| core.leave_view(&task, it.turn().rank));
        run = run_any(core, task, TaskRun::new(number, run.mode), permit.as_ref());
        if let Some(permit) = permit.filter(|_| run.outcome == RunOutcome::Returned) {
            next = permit.release_for(Some(run), worker);
            run.outcome = RunOutcome::Counted;
        }
    }
    run
}

#[inline(always)]
fn run_any<P: Platform>(
    core: &PoolCore<P>,
    task: Task<P>,
    run: TaskRun,
    permit: Option<&Permit<'_, P>>,
) -> TaskRun {
    let outcome = match task {
        Task::Bare(task) => run_bare(core, core.host.hooks.of_tasks(), task, run, permit),
        Task::Cell(task) => run_cell(core, task, run.number, run.mode, permit),
    };
    TaskRun { outcome, ..run }
}

/// G8: a task's worker and its permit are free before anyone hears of its end.
#[inline(always)]
fn finish<P: Platform>(
    core: &PoolCore<P>,
    run: TaskRun,
    permit: Option<&Permit<'_, P>>,
) -> RunOutcome {
    match permit {
        Some(permit) => permit.release(Some(run)),
        None => _ = core.finish(run),
    }
    RunOutcome::Counted
}

#[inline(always)]
fn run_bare<P: Platform>(
    core: &PoolCore<P>,
    hooks: Option<&Hooks<P>>,
    task: Bare<P>,
    run: TaskRun,
    permit: Option<&Permit<'_, P>>,
) -> RunOutcome {
    let number = permit.map_or(run.number, |it| it.turn().rank.number);
    let (mut scope, task) = (None, ManuallyDrop::new(task));
    let body = || P::catch_panic(|| ManuallyDrop::into_inner(task).run(&mut scope)).err();
    let body = || Context::<P>::with(|context| context.in_body().enter(body));
    let plain = (run.mode != RunMode::Inline).then_some(number);
    let panic = observed(hooks, plain, move || core.id.task(number), None, body);
    let outcome = outcome_of(&panic);
    if let Some(scope) = scope {
        return finish_scoped(core, run.number, run.mode, &scope, panic, permit);
    } else if let Some(panic) = panic {
        contain::<P>(|| drop(panic));
    }
    outcome
}

#[inline(never)]
fn finish_scoped<P: Platform>(
    core: &PoolCore<P>,
    number: u64,
    mode: RunMode,
    scope: &TaskSet<P>,
    panic: Option<Panic>,
    permit: Option<&Permit<'_, P>>,
) -> RunOutcome {
    let outcome = outcome_of(&panic);
    #[rustfmt::skip]
    let outcome = finish(core, TaskRun { number, mode, outcome }, permit);
    panic.into_iter().for_each(|panic| scope.report(panic));
    scope.count(-1);
    outcome
}

// Here and above, a `TaskRun` goes field by field, which keeps the caller's in registers.
#[inline(never)]
fn run_cell<P: Platform>(
    core: &PoolCore<P>,
    task: Runnable<P>,
    number: u64,
    mode: RunMode,
    permit: Option<&Permit<'_, P>>,
) -> RunOutcome {
    let mut run = TaskRun::new(number, mode);
    let unobserved = Context::with(|context| {
        task.run(context.in_body(), |task, body| {
            let own_id = || task.header.has_own_id().then(|| task.header.id());
            let id = || own_id().flatten().unwrap_or(core.id.task(number));
            let has_age = task.label().is_some_and(|it| it.created_at.is_some());
            let is_plain = mode != RunMode::Inline && !has_age && !task.header.has_own_id();
            let hooks = core.host.hooks.of_tasks();
            let panic = observed(hooks, is_plain.then_some(number), id, task.label(), body);
            run.outcome = outcome_of(&panic);
            if task.header.is_observed() {
                run.outcome = finish(core, run, permit);
            }
            panic
        })
    });
    contain::<P>(|| drop(unobserved));
    run.outcome
}

/// Runs `body` between the hooks, and shows it to snapshots: by its number alone if it is `plain`.
#[inline(always)]
fn observed<P: Platform>(
    hooks: Option<&Hooks<P>>,
    plain: Option<u64>,
    id: impl Fn() -> TaskId,
    label: Option<&Label<P>>,
    body: impl FnOnce() -> Option<Panic>,
) -> Option<Panic> {
    match plain {
        Some(_) => Activity::<P>::set_plain(plain),
        None => Activity::<P>::push(Frame {
            id: id(),
            name: label.and_then(|label| label.name.clone()),
            started_at: label.and_then(|label| label.created_at).map(|_| P::now()),
        }),
    }
    let panic = match hooks {
        Some(hooks) => hooks.around_task(id(), label, body),
        None => body(),
    };
    match plain {
        Some(_) => Activity::<P>::set_plain(None),
        None => Activity::<P>::pop(),
    }
    panic
}

#[inline(always)]
fn outcome_of(panic: &Option<Panic>) -> RunOutcome {
    match panic {
        Some(_) => RunOutcome::Panicked,
        None => RunOutcome::Returned,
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
