//! Running a task of either shape on a worker: hooks, snapshots, counting and permits.

use core::mem::ManuallyDrop;

use super::{hooks::Hooks, host::PoolCore, permit::Permit};
use crate::core::{RunMode, RunOutcome, TaskRun};
use crate::platform::{Panic, Platform, TaskId, WorkerId, contain};
use crate::sync::{Activity, Frame};
use crate::task::{Bare, Context, Label, Runnable, Task, TaskSet, Turn};

/// Runs a turn's task, and those that the worker takes as it frees each permit.
#[inline(never)]
pub(super) fn run_turns<P: Platform>(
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
pub(super) fn run_any<P: Platform>(
    core: &PoolCore<P>,
    task: Task<P>,
    run: TaskRun,
    permit: Option<&Permit<'_, P>>,
) -> TaskRun {
    let hooks = core.host.hooks.of_tasks();
    let outcome = match task {
        Task::Bare(task) if task.is_plain() => run_bare(core, (hooks, None), task, run, permit),
        Task::Bare(task) => run_named(core, task, run, permit),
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

#[inline(never)]
fn run_named<P: Platform>(
    core: &PoolCore<P>,
    task: Bare<P>,
    run: TaskRun,
    permit: Option<&Permit<'_, P>>,
) -> RunOutcome {
    // A copy, since the hooks outlast the task.
    let (hooks, label) = (
        core.host.hooks.of_tasks(),
        task.name().cloned().map(Label::from),
    );
    run_bare(core, (hooks, label.as_ref()), task, run, permit)
}

#[inline(always)]
pub(super) fn run_bare<P: Platform>(
    core: &PoolCore<P>,
    (hooks, label): (Option<&Hooks<P>>, Option<&Label<P>>),
    task: Bare<P>,
    run: TaskRun,
    permit: Option<&Permit<'_, P>>,
) -> RunOutcome {
    let number = permit.map_or(run.number, |it| it.turn().rank.number);
    let (mut scope, task) = (None, ManuallyDrop::new(task));
    let body = || P::catch_panic(|| ManuallyDrop::into_inner(task).run(&mut scope)).err();
    let body = || Context::<P>::with(|context| context.in_body().enter(body));
    let plain = (run.mode != RunMode::Inline && label.is_none()).then_some(number);
    let panic = observed(hooks, plain, move || core.id.task(number), label, body);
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
pub(super) fn run_cell<P: Platform>(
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
