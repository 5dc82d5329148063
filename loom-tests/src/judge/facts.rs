//! What a generated model tells the judge, by `note`.

use std::{fmt, time::Duration};

use threadwell::{Priority, Stats, TaskId};

use crate::{Growth, RejectReason, RunState, WaitError, WhenFull};

/// A task, by who made it and how many they had made before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Task(pub &'static str, pub u32);

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, self.1)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fact {
    Built(Settings),
    /// This thread is about to make a call.
    Calls(Call),
    /// Its innermost call has returned.
    Returns(Reply),
    Made(Task, Kind),
    /// Its group may cancel it from now on.
    MayBeCancelled(Task),
    Began(Task),
    Ended(Task, Outcome),
    /// What it owned is gone: with the closure, or with the value that it returned.
    Dropped(Task),
    /// Its handle or group gave this.
    Resolved(Task, Outcome),
    /// A group or a map of this thread says that an interrupt cut it short.
    CutShort,
    /// The `on_full` handler keeps the job of the task that this thread submits.
    Handed,
    /// This thread is about to delay a task that has neither a handle nor a name, and so no lasting id.
    Anonymous,
    Hook(Hook),
    /// The pool is about to start a thread of any kind.
    Spawns,
    /// Every other thread sleeps or has ended, and the pool says this of itself.
    AtRest(Stats, RunState),
    /// The pool has dropped its hooks.
    Freed,
}

/// Who waits for a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The holder of its handle, if anybody.
    Free,
    /// A scope alone, so it must run.
    Scoped,
    ScopedWithHandle,
    /// A group or a map.
    Grouped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Value,
    Panic,
    Cancelled,
}

#[derive(Clone, Copy, Debug)]
pub enum Hook {
    ThreadStart,
    ThreadStop,
    Before(TaskId),
    After(TaskId, Outcome),
    Terminated,
}

/// A call, as far as the judge needs to know what it may wait for and what it promises.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Submit(Offer),
    Cancel(Task),
    /// Waits for a task, and may run it inline.
    Join(Task),
    /// Waits for a task, and never runs it.
    Await(Task),
    /// A scope, a group or a map, from its first task to its last result.
    Gather,
    /// `interrupted`, in this task.
    Interrupted(Task),
    /// Waits for an interrupt, in this task.
    Sleep(Task),
    /// Waits for the model to let it go on.
    Hold,
    Set(Change),
    WaitIdle,
    AwaitTermination,
    /// The future for that, which joins no thread.
    Terminated,
    Shutdown,
    ShutdownNow,
    ShutdownWithin,
    Drop,
    /// Any call that waits for nothing.
    Other(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Offer {
    pub task: Task,
    pub priority: Priority,
    pub patience: Patience,
}

/// What a submission does on a full pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// What the pool's policy says.
    Policy,
    /// It gives up, at once or after a while.
    Limited,
    Endless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    Done,
    /// From `cancel` and `interrupted`.
    Answer(bool),
    Refused(RejectReason),
    /// A future was dropped while it waited for room.
    Abandoned,
    Failed(WaitError),
    /// How many jobs a stop gave back.
    Jobs(usize),
    /// A task's panic reached the caller.
    Panicked,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Sizes(usize, usize),
    Capacity(Option<usize>),
    KeepAlive(Duration),
    CoreTimeout(bool),
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub core: usize,
    pub max: usize,
    pub capacity: Option<usize>,
    pub growth: Option<Growth>,
    pub keep_alive: Duration,
    pub core_timeout: bool,
    pub when_full: WhenFull,
}

impl Settings {
    /// The pool's defaults, with these sizes.
    pub const fn sized(core: usize, max: usize) -> Self {
        Self {
            core,
            max,
            capacity: None,
            growth: None,
            keep_alive: Duration::from_secs(60),
            core_timeout: false,
            when_full: WhenFull::Reject,
        }
    }

    pub const fn with(mut self, change: Change) -> Self {
        match change {
            Change::Sizes(core, max) => (self.core, self.max) = (core, max),
            Change::Capacity(capacity) => self.capacity = capacity,
            Change::KeepAlive(keep_alive) => self.keep_alive = keep_alive,
            Change::CoreTimeout(allow) => self.core_timeout = allow,
        }
        self
    }

    pub const fn bounded(mut self, capacity: usize, when_full: WhenFull) -> Self {
        self.when_full = when_full;
        self.with(Change::Capacity(Some(capacity)))
    }

    pub(super) fn eager_limit(&self) -> usize {
        match (self.growth, self.capacity) {
            (Some(Growth::ThreadsFirst), _) | (None, None) => self.max,
            _ => self.core,
        }
    }

    pub(super) fn floor(&self) -> usize {
        if self.core_timeout { 0 } else { self.core }
    }
}
