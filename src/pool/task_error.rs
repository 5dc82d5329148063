//! The error of one task among many.

use core::{error::Error, fmt};

use super::Rejected;
use crate::error::JoinError;

/// Why a group or a map has no value to give. `E` is the tasks' own error, where a call looks at it.
#[derive(Debug)]
#[non_exhaustive]
pub enum TaskError<E = !> {
    /// The task returned this error.
    Failed(E),
    /// The task panicked or never ran.
    Join(JoinError),
    /// The deadline came first.
    TimedOut,
    /// The task that owns the group or the map was interrupted first.
    Interrupted,
    /// The pool refused a map's task, so the map has ended.
    Rejected(Rejected),
    /// [`first_ok`](crate::generic::Group::first_ok) was called on an empty group.
    NoTasks,
}

impl<E> TaskError<E> {
    pub(crate) fn flatten<T>(result: Result<Result<T, E>, TaskError>) -> Result<T, Self> {
        match result {
            Ok(returned) => returned.map_err(Self::Failed),
            Err(TaskError::Join(error)) => Err(Self::Join(error)),
            Err(TaskError::TimedOut) => Err(Self::TimedOut),
            Err(TaskError::Interrupted) => Err(Self::Interrupted),
            Err(TaskError::Rejected(error)) => Err(Self::Rejected(error)),
            Err(TaskError::NoTasks) => Err(Self::NoTasks),
        }
    }
}

impl<E: fmt::Display> fmt::Display for TaskError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(error) => write!(f, "task failed: {error}"),
            Self::Join(error) => error.fmt(f),
            Self::TimedOut => f.write_str("the deadline passed before the task ended"),
            Self::Interrupted => f.write_str("the owner was interrupted before the task ended"),
            Self::Rejected(error) => error.fmt(f),
            Self::NoTasks => f.write_str("the group has no task that could succeed"),
        }
    }
}

// `E` need not be an `Error`, which `Box<dyn Error>` is not.
impl<E: fmt::Debug + fmt::Display> Error for TaskError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Rejected(error) => error.source(),
            _ => None,
        }
    }
}
