//! What users do to a pool. Each operation races each other one, in each scene.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use threadwell::{Job, Priority, ShutdownOutcome, TaskError};
use threadwell_loom_tests::judge::{Call, Change, Fact, Kind, Offer, Patience, Reply, Task};
use threadwell_loom_tests::*;

use crate::actor::{Actor, Handle, Token, Work, bare};
use Trait::*;

pub struct Operation {
    pub name: &'static str,
    pub traits: &'static [Trait],
    pub run: fn(&Actor),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trait {
    /// One of the few that the protocol is about. They get the most of the search.
    Basic,
    /// It leaves the other operation to race the scene alone.
    Absent,
    /// It may wait for another thread.
    Waits,
    /// It may wait if the pool's policy is to block, or to have the caller run the task.
    Submits,
    /// It closes the pool, or waits for that. Large programs do so seldom.
    Closes,
    /// In a task it could wait for itself, by the user's own fault.
    Outside,
    /// It waits for an interrupt, so only a task performs it.
    Inside,
    /// It is of interest only in a scene that has this.
    NeedsRunning,
    NeedsQueued,
    NeedsJob,
    NeedsBound,
    NeedsEnded,
}

impl Operation {
    pub fn is(&self, it: Trait) -> bool {
        self.traits.contains(&it)
    }
}

macro_rules! operations {
    ($($name:ident $traits:tt $run:expr;)*) => {
        pub const OPERATIONS: &[Operation] =
            &[$(Operation { name: stringify!($name), traits: &$traits, run: $run }),*];
    };
}

operations! {
    nothing [Absent] |_| ();

    execute [Basic, Submits] |it| it.execute(Work::Brief);
    execute_long [Basic, Submits] |it| it.execute(Work::Long);
    execute_panicking [Submits] |it| it.execute(Work::Panic);
    execute_urgent [Submits, NeedsQueued] |it| with_priority(it, Priority::HIGH);
    execute_lowly [Submits, NeedsQueued] |it| with_priority(it, Priority::LOW);
    submit_and_join [Basic, Waits] |it| it.join(it.submit(Work::Brief));
    submit_and_cancel [Waits] submit_and_cancel;
    submit_and_forget [Submits] |it| drop(it.submit(Work::Brief));
    wait_for_room [Basic, Waits, NeedsBound] |it| wait_for_room(it, Patience::Endless, FOREVER);
    wait_briefly_for_room [NeedsBound] |it| wait_for_room(it, Patience::Limited, FINITE);
    submit_async [Waits, Outside, NeedsBound] submit_async;
    abandon_submission [NeedsBound] abandon_submission;
    neglect_submission [Waits, Outside, NeedsBound] neglect_submission;

    then_and_join [Waits] |it| it.join(it.then(it.submit(Work::Brief)));
    then_and_cancel [Submits] |it| it.then(it.submit(Work::Brief)).iter().for_each(|next| it.cancel(next));
    then_and_forget [Submits] |it| drop(it.then(it.submit(Work::Brief)));
    then_long [NeedsEnded] then_long;

    delay_and_forget [] delay_and_forget;
    delay_and_join [Waits] |it| it.join(delay(it));
    delay_and_cancel [] |it| delay(it).iter().for_each(|task| it.cancel(task));
    delay_async [Waits, Outside] delay_async;

    cancel_running [NeedsRunning] |it| it.cancel(&it.running());
    cancel_queued [Basic, NeedsQueued] |it| it.queued().iter().for_each(|task| it.cancel(task));
    await_running [Waits, Outside, NeedsRunning] |it| it.wait_for(&it.running(), FOREVER);
    await_queued [Waits, Outside, NeedsQueued] |it| it.queued().iter().for_each(|task| it.wait_for(task, FOREVER));
    join_queued [Waits, NeedsQueued] join_queued;
    join_two_deep [Waits] join_two_deep;
    resubmit_job [NeedsJob, NeedsQueued] resubmit_job;
    run_job [NeedsJob, NeedsQueued] |it| _ = it.world.system.take_job().map(|job| run(it, job));

    scope [Waits] scope;
    scope_with_subtask [Waits] |it| scope_with_subtask(it, Kind::Scoped, |_| ());
    scope_with_subtask_of_a_handle [Waits] |it| scope_with_subtask(it, Kind::ScopedWithHandle, |_| ());
    scope_with_long_parent [Waits] |it| scope_with_subtask(it, Kind::Scoped, Actor::hold);
    group [Waits] |it| group(it, Work::Brief);
    first_ok [Waits] first_ok;
    fail_fast [Waits] fail_fast;
    map [Waits] map;

    sleep [Inside] |it| _ = it.call(Call::Sleep(it.running().0), || _ = sleep(FOREVER));
    read_socket [Inside] |it| _ = it.call(Call::Sleep(it.running().0), || it.read_socket());
    scope_with_sleeper [Inside] scope_with_sleeper;
    group_with_sleeper [Inside] |it| group(it, Work::Sleep);

    prestart [Basic] |it| _ = it.call(Call::Other("prestart"), || _ = it.pool().prestart());
    grow [Basic] |it| it.set(Change::Sizes(2, 3));
    shrink [Basic] |it| it.set(Change::Sizes(0, 1));
    unbound_queue [NeedsBound] |it| it.set(Change::Capacity(None));
    close_queue [] |it| it.set(Change::Capacity(Some(0)));
    end_keep_alive [] |it| it.set(Change::KeepAlive(Duration::ZERO));
    keep_alive_for_ever [] |it| it.set(Change::KeepAlive(FOREVER));
    time_out_core [] |it| it.set(Change::CoreTimeout(true));

    wait_idle [Waits] wait_idle;
    await_idle [Waits, Outside] |it| _ = it.call(Call::WaitIdle, || block_on(it.pool().idle()));
    await_terminated [Closes, Waits, Outside] |it| _ = it.call(Call::Terminated, || block_on(it.pool().terminated()));
    snapshot [] |it| _ = it.call(Call::Other("snapshot"), || drop(it.pool().snapshot()));
    await_termination [Closes, Waits] |it| _ = it.call(Call::AwaitTermination, || it.pool().await_termination(FOREVER));
    shutdown [Basic, Closes] |it| _ = it.call(Call::Shutdown, || it.pool().shutdown());
    stop [Basic, Closes] |it| drop(it.stop());
    stop_and_run_jobs [Closes, Waits, Outside, NeedsQueued] |it| it.stop().into_iter().for_each(|job| run(it, job));
    stop_and_keep_jobs [Closes] stop_and_keep_jobs;
    shutdown_within [Closes] shutdown_within;
    drop_pool [ Closes, Waits] drop_pool;
}

/// Finds the operation that a scene names.
pub fn named(name: &str) -> &'static Operation {
    let found = OPERATIONS.iter().find(|it| it.name == name);
    found.unwrap_or_else(|| panic!("there is no operation {name}"))
}

fn with_priority(it: &Actor, priority: Priority) {
    let builder = it.pool().task().name("named").priority(priority);
    it.offer(it.task(Work::Brief).priority(priority), |body| {
        builder.execute(bare(body))
    });
}

/// The task ends only if it is stopped or interrupted.
fn submit_and_cancel(it: &Actor) {
    let draft = it.task(Work::Sleep).patience(Patience::Limited);
    let handle = it.submit_by(draft, |body| {
        it.pool().task().name("named").no_wait().submit(body)
    });
    handle.iter().for_each(|handle| it.cancel(handle));
    it.join(handle);
}

/// The continuation is due at once, on this thread.
fn then_long(it: &Actor) {
    let ended = it.world.shared().ended.pop();
    it.then_do(ended, Work::Long);
}

fn delay_and_forget(it: &Actor) {
    note(Fact::Anonymous);
    it.offer(it.task(Work::Brief), |body| {
        it.delayed().execute(bare(body))
    });
}

fn delay(it: &Actor) -> Option<Handle> {
    it.submit_by(it.task(Work::Brief), |body| it.delayed().submit(body))
}

fn delay_async(it: &Actor) {
    it.submit_by(it.task(Work::Brief), |body| {
        block_on(it.delayed().submit_async(body))
    });
}

/// A join takes the handle, so of two operations that need it, one may come too late.
fn join_queued(it: &Actor) {
    let handle = it.world.shared().queued.take();
    it.join(handle.and_then(Arc::into_inner));
}

fn join_two_deep(it: &Actor) {
    let inner = it.clone();
    it.join(it.submit(Work::Calls(Box::new(move || {
        inner.join(inner.submit(Work::Brief))
    }))));
}

fn resubmit_job(it: &Actor) {
    let task = it.world.shared().last_queued.expect("the scene has a job");
    let (priority, patience) = (Priority::NORMAL, Patience::Policy);
    if let Some(job) = it.world.system.take_job() {
        it.call(
            Call::Submit(Offer {
                task,
                priority,
                patience,
            }),
            || it.pool().resubmit(job),
        );
    }
}

fn run(it: &Actor, job: Job) {
    it.call(Call::Other("run"), || job.run());
}

fn wait_for_room(it: &Actor, patience: Patience, timeout: Duration) {
    let builder = it.pool().task().wait_for_room(timeout);
    it.offer(it.task(Work::Brief).patience(patience), |body| {
        builder.execute(bare(body))
    });
}

fn submit_async(it: &Actor) {
    let draft = it.task(Work::Brief).patience(Patience::Endless);
    let handle = it.submit_by(draft, |body| block_on(it.pool().task().submit_async(body)));
    if let Some(Handle(task, handle)) = handle {
        it.resolve(Call::Await(task), task, || block_on(handle));
    }
}

/// Polls once, and drops the future.
fn abandon_submission(it: &Actor) {
    let draft = it.task(Work::Brief).patience(Patience::Endless);
    it.call(Call::Submit(draft.offer), || {
        let submission = pin!(it.pool().task().submit_async(draft.body));
        match submission.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Some(result),
            Poll::Pending => None,
        }
    });
}

/// Polls once, and not again until the race is over.
fn neglect_submission(it: &Actor) {
    let draft = it.task(Work::Brief).patience(Patience::Endless);
    it.offer(draft, |body| {
        let mut submission = pin!(it.pool().task().submit_async(body));
        match submission
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(result) => result,
            Poll::Pending => (it.hold(), block_on(submission)).1,
        }
    });
}

/// One task without a handle, and one that is joined.
fn scope(it: &Actor) {
    it.call(Call::Gather, || {
        it.pool().scope(|scope| {
            it.offer(it.draft(Kind::Scoped, Work::Brief), |body| {
                scope.execute(bare(body))
            });
            let draft = it.draft(Kind::ScopedWithHandle, Work::Brief);
            let task = draft.offer.task;
            if let Some(handle) = it.offer(draft, |body| scope.submit(body)) {
                it.resolve(Call::Join(task), task, || handle.join());
            }
        });
    });
}

/// The subtask enters the scope on another thread, while the scope's own may be waiting.
fn scope_with_subtask(it: &Actor, parent: Kind, then: fn(&Actor)) {
    it.call(Call::Gather, || {
        it.pool().scope(|scope| {
            // A long one is still there when a parent with a handle has left the scope.
            let work = if parent == Kind::Scoped {
                Work::Brief
            } else {
                Work::Long
            };
            let subtask = it.draft(Kind::Scoped, work);
            let submit = move || {
                it.offer(subtask, |body| scope.execute(bare(body)));
                then(it);
            };
            it.offer(
                it.draft(parent, Work::Calls(Box::new(submit))),
                |body| match parent {
                    Kind::Scoped => scope.execute(bare(body)),
                    _ => scope.submit(body).map(drop),
                },
            );
        });
    });
}

fn scope_with_sleeper(it: &Actor) {
    it.call(Call::Gather, || {
        it.pool().scope(|scope| {
            it.offer(it.draft(Kind::Scoped, Work::Sleep), |body| {
                scope.execute(bare(body))
            });
        });
    });
}

fn group(it: &Actor, second: Work<'static>) {
    it.call(Call::Gather, || {
        let mut group = it.pool().group();
        let submit = |work| {
            let draft = it.draft(Kind::Grouped, work).patience(Patience::Endless);
            let task = draft.offer.task;
            it.offer(draft, |body| group.submit(body)).map(|_| task)
        };
        let tasks: Vec<_> = [Work::Brief, second]
            .into_iter()
            .filter_map(submit)
            .collect();
        let results = group.join_all();
        assert_eq!(
            results.len(),
            tasks.len(),
            "G7: a group gives each result once"
        );
        for (task, result) in tasks.into_iter().zip(&results) {
            gave(it, task, result);
        }
    });
}

/// The first value cancels the other task.
fn first_ok(it: &Actor) {
    it.call(Call::Gather, || {
        let mut group = it.pool().group();
        for _ in 0..2 {
            let draft = it
                .draft(Kind::Grouped, Work::Brief)
                .patience(Patience::Endless);
            note(Fact::MayBeCancelled(draft.offer.task));
            it.offer(draft, |body| group.submit(|| Ok::<_, ()>(body())));
        }
        drop(group.first_ok());
    });
}

/// The first error cancels the other task, which may be waiting for room.
fn fail_fast(it: &Actor) {
    it.call(Call::Gather, || {
        let mut group = it.pool().group().fail_fast();
        for _ in 0..2 {
            let draft = it.draft(Kind::Grouped, Work::Brief);
            let draft = draft.patience(Patience::Endless);
            note(Fact::MayBeCancelled(draft.offer.task));
            it.offer(draft, |body| group.submit(|| Err::<(), _>(body())));
        }
        let tasks = group.len();
        assert_eq!(group.count(), tasks, "G7: a group gives each result once");
    });
}

fn map(it: &Actor) {
    it.call(Call::Gather, || {
        let drafts = [(); 2].map(|()| it.draft(Kind::Grouped, Work::Brief));
        let mut tasks = drafts.each_ref().map(|draft| draft.offer.task).into_iter();
        for result in it.pool().map(drafts, |draft| (draft.body)()) {
            match &result {
                Err(TaskError::Rejected(refused)) => return Reply::Refused(refused.reason()),
                Err(TaskError::Interrupted) => return (note(Fact::CutShort), Reply::Done).1,
                result => gave(
                    it,
                    tasks.next().expect("G7: a map gives each result once"),
                    result,
                ),
            }
        }
        assert_eq!(tasks.next(), None, "G7: a map that ends early says why");
        Reply::Done
    });
}

fn gave(it: &Actor, task: Task, result: &Result<Token, TaskError>) {
    match result {
        Ok(_) => it.resolved(task, None),
        Err(TaskError::Join(error)) => it.resolved(task, Some(error)),
        Err(TaskError::Interrupted) => note(Fact::CutShort),
        Err(other) => panic!("G7: nothing accounts for {other:?}"),
    }
}

fn wait_idle(it: &Actor) {
    let running = it.world.shared().running.clone();
    if it.call(Call::WaitIdle, || it.pool().wait_idle(FOREVER)) == Some(Ok(())) {
        let resolved = running.is_none_or(|handle| handle.1.is_finished());
        assert!(resolved, "G12: an idle pool has resolved its handles");
    }
}

fn stop_and_keep_jobs(it: &Actor) {
    let mut jobs = it.stop();
    let mut shared = it.world.shared();
    // Once the long tasks have been let go, nobody would come to drop them.
    if shared.holds.is_some() {
        shared.jobs.append(&mut jobs);
    }
}

fn shutdown_within(it: &Actor) {
    it.call(Call::ShutdownWithin, || {
        match it.pool().shutdown_within(FINITE, FINITE) {
            Ok(report) if report.outcome == ShutdownOutcome::TimedOut => {
                Reply::Failed(WaitError::TimedOut)
            }
            Ok(report) => Reply::Jobs(report.never_started.len()),
            Err(error) => Reply::Failed(error),
        }
    });
}

/// Whoever comes second has no pool to drop.
pub fn drop_pool(it: &Actor) {
    let owner = it.world.shared().owner.take();
    owner.and_then(|owner| it.call(Call::Drop, || drop(owner)));
}
