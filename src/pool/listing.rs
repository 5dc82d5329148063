//! What the queue and the holders tell a snapshot.
//!
//! They do so under their locks, so it only takes references and names here, and a bounded number.

use alloc::vec::Vec;

use crate::platform::{Platform, TaskId};
use crate::sync::Deadline;
use crate::task::{Task, TaskName, TaskRef};

/// A task that has not started.
pub(crate) enum Listed<P: Platform> {
    Bare(TaskId, Option<TaskName>),
    /// With the id that it has unless it keeps another.
    Cell(TaskRef<P>, TaskId),
}

impl<P: Platform> Listed<P> {
    pub(crate) fn new(task: &Task<P>, id: TaskId) -> Self {
        match task {
            Task::Bare(task) => Self::Bare(id, task.name().cloned()),
            Task::Cell(task) => Self::Cell(TaskRef::clone(task), id),
        }
    }
}

/// What a scheduled task waits for.
pub(crate) enum Trigger<P: Platform> {
    End(TaskRef<P>),
    Time(Deadline),
}

pub(crate) struct Listing<P: Platform> {
    pub(crate) scheduled: Vec<(Listed<P>, Trigger<P>)>,
}

impl<P: Platform> Listing<P> {
    /// The most that any one list holds.
    pub(crate) const LIMIT: usize = 100;

    pub(crate) fn new() -> Self {
        let scheduled = Vec::new();
        Self { scheduled }
    }

    pub(super) fn continuation(&mut self, task: &TaskRef<P>, antecedent: &TaskRef<P>) {
        let task = Listed::Cell(task.clone(), TaskId::default());
        self.scheduled
            .push((task, Trigger::End(antecedent.clone())));
    }
}
