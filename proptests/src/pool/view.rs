//! All that a user can see of a pool. The model predicts it, and the real pool is read into it.

use threadwell::{Interrupted, RejectReason, RunState, Stats, WaitError};

use super::ops::{Op, TaskNo};

#[derive(Clone, Debug, Default)]
pub(super) struct View {
    pub(super) pool: PoolView,
    pub(super) tasks: Vec<TaskView>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct PoolView {
    pub(super) reply: Reply,
    pub(super) state: RunState,
    pub(super) stats: Stats,
    pub(super) hooks: HookCalls,
    /// The platform's count of threads that have not exited.
    pub(super) live_threads: usize,
    /// What each watcher's wait gave, once it has returned.
    pub(super) waits: Vec<Option<Result<(), WaitError>>>,
}

impl Default for PoolView {
    fn default() -> Self {
        Self {
            reply: Reply::Nothing,
            state: RunState::Running,
            stats: Stats::default(),
            hooks: HookCalls::default(),
            live_threads: 0,
            waits: Vec::new(),
        }
    }
}

/// What the last operation returned.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reply {
    Nothing,
    Cancelled(bool),
    Prestarted(usize),
    Resized(bool),
    Returned(Vec<TaskNo>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct HookCalls {
    pub(super) thread_start: usize,
    pub(super) thread_stop: usize,
    pub(super) before: u64,
    pub(super) after: u64,
    pub(super) after_panic: u64,
    pub(super) terminated: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct TaskView {
    /// What the submission returned, unless it is still blocked.
    pub(super) admission: Option<Result<(), RejectReason>>,
    pub(super) life: Life,
    /// What `interrupted()` last gave within the task.
    pub(super) interrupted: bool,
    /// What its last `sleep` gave, once that has returned.
    pub(super) slept: Option<Result<(), Interrupted>>,
    /// What its handle gave, if it has one that has resolved, or the panic that its scope raised.
    pub(super) joined: Option<Joined>,
    /// Whether it had a scope, which has returned or unwound.
    pub(super) scope_ended: bool,
}

/// What has become of a task's closure.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Life {
    #[default]
    Waiting,
    Running,
    Ran,
    Dropped,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Joined {
    /// A task's value, like its panic's payload, is its own number.
    Value(TaskNo),
    Panic(TaskNo),
    Cancelled,
}

impl View {
    pub(super) fn assert_is(&self, model: &Self, op: Op) {
        const SIDES: &str = "the pool is on the left and the model on the right";
        assert_eq!(self.tasks.len(), model.tasks.len(), "after {op:?}; {SIDES}");
        for (task, (real, model)) in self.tasks.iter().zip(&model.tasks).enumerate() {
            assert_eq!(real, model, "task {task} after {op:?}; {SIDES}");
        }
        assert_eq!(self.pool, model.pool, "after {op:?}; {SIDES}");
    }
}
