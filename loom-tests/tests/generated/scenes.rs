//! The states from which operations race. Each scene is one test.

use threadwell_loom_tests::WhenFull::*;
use threadwell_loom_tests::judge::{Change, Settings};
use threadwell_loom_tests::*;

use Part::*;

pub struct Scene {
    pub name: &'static str,
    pub settings: Settings,
    pub parts: &'static [Part],
}

/// One step in setting a scene.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// This many workers, all idle.
    Idle(usize),
    /// A running task with a handle, which outlasts the race.
    Busy,
    /// A running task without a handle, which ends as the race begins.
    Ending,
    /// The same, and it panics.
    Panicking,
    /// A running task with a handle, which ends as the race begins.
    Resolving,
    /// A running task with a handle, which waits for an interrupt.
    Sleeping,
    /// A running task with a handle, which itself performs the first operation.
    Acting,
    /// A task that has ended, whose handle is kept.
    Ended,
    /// A queued task with a handle.
    Queued,
    /// The same, and once it runs it outlasts the race.
    QueuedLong,
    /// A task with a handle, whose job the pool's `on_full` handler keeps. Operations take it for queued.
    Handed,
    /// Every thread is refused from here until the race begins.
    ThreadsRefused,
    /// This setter has been called.
    Set(Change),
    /// This operation has been performed.
    After(&'static str),
    /// Another thread waits in this operation.
    Blocked(&'static str),
    /// Another thread is in this operation, whose spawn is in flight until the race begins.
    Spawning(&'static str),
    /// An inline run within another moves to a new thread.
    NoInlineStack,
    /// The scene leaves loom a thread, or the time, for only one operation.
    Crowded,
    /// Two long operations can take loom a minute here, so it samples such pairs more thinly.
    Costly,
    /// Loom also switches threads just after a lock is taken.
    Unfused,
    /// Everything is explored, from `build` to a drop that races the operations.
    Unstaged,
}

impl Scene {
    pub fn has(&self, part: Part) -> bool {
        self.parts.contains(&part)
    }
}

macro_rules! scenes {
    ($($name:ident: $settings:expr, $parts:expr;)*) => {$(
        #[test]
        fn $name() {
            let (name, settings) = (stringify!($name), const { $settings });
            crate::search::check(Box::leak(Box::new(Scene { name, settings, parts: &$parts })));
        }
    )*};
}

const fn sized(core: usize, max: usize) -> Settings {
    Settings::sized(core, max)
}

const NO_KEEP_ALIVE: Change = Change::KeepAlive(Duration::ZERO);

scenes! {
    empty: sized(1, 1), [];
    empty_and_elastic: sized(0, 2).bounded(0, Reject), [Costly];
    idle: sized(0, 1).bounded(1, Reject), [Idle(1)];
    two_idle: sized(1, 2), [Costly, Idle(2)];
    busy: sized(1, 2).bounded(1, Reject), [Busy];
    going_idle: sized(1, 2).with(NO_KEEP_ALIVE), [Ending];
    resolving: sized(1, 1).bounded(0, Block), [Resolving];
    sleeping: sized(1, 1), [Sleeping, Queued];
    backlog: sized(1, 1), [Ending, After("execute"), Queued];
    full: sized(1, 1).bounded(1, Reject), [Ending, Queued];
    full_and_evicting: sized(1, 1).bounded(1, DiscardOldest), [Ending, Queued];
    full_and_discarding: sized(1, 1).bounded(1, Discard), [Busy, Queued];
    full_and_caller_runs: sized(1, 1).bounded(0, CallerRuns), [Ending];
    submitter_blocked: sized(0, 1).bounded(0, Block), [Costly, Ending, Blocked("execute")];
    submitter_blocked_by_queue: sized(1, 1).bounded(1, Block), [Busy, Queued, Blocked("execute_long")];
    continuing: sized(0, 1).bounded(1, DiscardOldest), [Ending, After("then_and_forget")];
    antecedents_ended: sized(1, 1), [Ended, Ended, Busy, Set(Change::Sizes(2, 3))];
    timer_pending: sized(0, 1).bounded(0, DiscardOldest), [Costly, Ending, After("delay_and_forget")];
    timer_pending_with_a_spawn_in_flight: sized(2, 2), [Crowded, After("delay_and_forget"), Spawning("prestart")];
    future_neglected: sized(1, 1).bounded(0, Reject), [Ending, Blocked("neglect_submission")];
    two_ending: sized(2, 2), [Costly, Ending, Ending, Queued];
    panicking: sized(1, 1), [Panicking, After("execute_panicking")];
    job_kept: sized(1, 1), [Busy, Handed];
    job_kept_below_core: sized(1, 1), [Busy, Handed, Set(Change::Sizes(2, 2))];
    starting_above_max: sized(3, 3), [Crowded, Idle(2), Spawning("execute_long"), Set(Change::Sizes(1, 2))];
    short_of_threads: sized(2, 2).bounded(1, Block), [Busy, ThreadsRefused, After("execute_long"), Blocked("execute")];
    scope_waiting: sized(1, 1), [Busy, Blocked("scope")];
    above_max: sized(2, 2).bounded(1, Reject), [Busy, Ending, Queued, After("shrink")];
    first_spawn_in_flight: sized(1, 1).bounded(1, Reject), [Spawning("execute")];
    spare_spawn_in_flight: sized(2, 2).bounded(0, Reject), [Busy, Spawning("prestart")];
    dropped_with_a_spawn_in_flight: sized(1, 1), [Spawning("execute"), Blocked("drop_pool")];
    draining: sized(1, 2).bounded(1, Reject), [Ending, Queued, After("shutdown")];
    stopping: sized(1, 1), [Resolving, After("stop")];
    in_a_task: sized(1, 1), [NoInlineStack, Acting, Queued];
    in_a_task_with_a_job_kept: sized(1, 1), [Acting, Handed];
    in_a_task_of_a_full_pool: sized(1, 1).bounded(0, Block), [Acting];
    in_a_task_with_a_submitter_blocked: sized(1, 1).bounded(1, Block), [Crowded, Acting, QueuedLong, Blocked("execute")];
    in_a_task_beside_an_idle_worker: sized(2, 2), [Idle(2), Acting];
    in_a_task_while_draining: sized(1, 2), [Acting, Blocked("drop_pool")];
    in_a_task_after_shutdown: sized(1, 2).bounded(0, Discard), [Acting, After("shutdown")];
    unfused: sized(0, 1).bounded(0, Block), [Costly, Unfused, Ending];
    unstaged: sized(1, 2), [Unstaged];
}
