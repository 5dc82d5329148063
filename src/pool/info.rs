//! What the hooks are told about a task.

use core::{any::Any, time::Duration};

use crate::platform::TaskId;

/// A task that the pool is running.
#[derive(Clone, Copy, Debug)]
pub struct TaskInfo<'a> {
    pub(super) id: TaskId,
    pub(super) name: Option<&'a str>,
    pub(super) queue_wait: Option<Duration>,
}

impl<'a> TaskInfo<'a> {
    /// The id that the task's handle has too.
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// The name that the task was submitted with.
    pub fn name(&self) -> Option<&'a str> {
        self.name
    }

    /// The time from submission to start, if the pool times its tasks.
    pub fn queue_wait(&self) -> Option<Duration> {
        self.queue_wait
    }
}

/// How a task ended.
#[derive(Clone, Copy, Debug)]
pub struct Outcome<'a> {
    pub(super) task: TaskInfo<'a>,
    pub(super) panic: Option<&'a (dyn Any + Send)>,
    pub(super) run_time: Option<Duration>,
}

impl<'a> Outcome<'a> {
    /// Which task it was.
    pub fn task(&self) -> &TaskInfo<'a> {
        &self.task
    }

    /// Whether it panicked.
    pub fn panicked(&self) -> bool {
        self.panic.is_some()
    }

    /// The payload of its panic.
    pub fn panic(&self) -> Option<&'a (dyn Any + Send)> {
        self.panic
    }

    /// How long its body ran, if the pool times its tasks.
    pub fn run_time(&self) -> Option<Duration> {
        self.run_time
    }
}
