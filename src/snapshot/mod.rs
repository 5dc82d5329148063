//! A look inside a pool.

mod table;
mod take;

use alloc::{string::String, vec::Vec};
use core::time::Duration;

use crate::core::Growth;
use crate::platform::{PoolId, RunState, TaskId, Wait};
use crate::pool::{Stats, WhenFull};

/// What a pool was doing, from [`snapshot`](crate::generic::PoolHandle::snapshot). `Display` prints
/// it as a table.
///
/// The pool runs on while it is taken, so a task that moves just then may be in no list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    pool: PoolId,
    /// Where the pool is in its life.
    pub state: RunState,
    /// The settings in force.
    pub settings: Settings,
    /// The counters, which also count the tasks that the lists leave out.
    pub stats: Stats,
    /// How many threads and futures wait for room.
    pub waiting_submitters: usize,
    /// Every running task, by worker. One that runs inline comes after the task around it.
    pub running: Vec<TaskSnapshot>,
    /// The first 100 tasks that wait: those in the queue in the order in which they will run, and
    /// then those of the views.
    pub waiting: Vec<TaskSnapshot>,
    /// Up to 100 tasks that wait for a time, earliest first, and the oldest 100 that wait for
    /// another task.
    pub scheduled: Vec<TaskSnapshot>,
    /// The first 100 views, those with the most tasks first. The keys of one `keyed` count as one.
    pub views: Vec<ViewSnapshot>,
}

/// One view in a [`Snapshot`], or all the keys of one `keyed`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ViewSnapshot {
    /// Its limit, or that of each key.
    pub limit: usize,
    /// Whether it is paused.
    pub paused: bool,
    /// How many keys are in use.
    pub keys: usize,
    /// How many tasks run under this limit.
    pub running: usize,
    /// How many tasks have yet to start. That leaves out those behind the limit of a view within.
    pub backlog: usize,
    /// Up to 100 of those that were submitted to it.
    pub waiting: Vec<TaskId>,
}

/// A pool's settings, as the [`Builder`](crate::generic::Builder) names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The core size.
    pub core_threads: usize,
    /// The most workers.
    pub max_threads: usize,
    /// How long a worker may be idle.
    pub keep_alive: Duration,
    /// Whether keep-alive applies to core workers too.
    pub allow_core_timeout: bool,
    /// How many tasks may wait; `None` is no bound.
    pub queue_capacity: Option<usize>,
    /// Whether it queues or grows first.
    pub growth: Growth,
    /// The policy for a full pool; `None` if an `on_full` handler takes its place.
    pub when_full: Option<WhenFull>,
    /// Whether the pool is paused.
    pub paused: bool,
}

/// One task in a [`Snapshot`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskSnapshot {
    /// The id that its handle has too.
    pub id: TaskId,
    /// The name that it was submitted with.
    pub name: Option<String>,
    /// How long it has run or, if it has not started, how long ago it was submitted. Only a named
    /// task has one, unless the pool times its tasks.
    pub age: Option<Duration>,
    /// The name of the worker's thread, if it is running.
    pub thread: Option<String>,
    /// How long until it is due, if it waits for a time. `Duration::MAX` is never.
    pub due_in: Option<Duration>,
    /// What it is parked for, if it is running and in one of this crate's waits.
    pub blocked_on: Option<Wait>,
    /// The tasks, of any pool, that it cannot go on without: one that it joins, runs inline or
    /// continues, or the first 100 of its group or scope. Those from `Scope::execute` are left out.
    pub waits_for: Vec<TaskId>,
}
