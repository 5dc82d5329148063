//! The error of a refused submission.

use alloc::boxed::Box;
use core::{error::Error, fmt};

use crate::core::Cause;
use crate::platform::SpawnError;
use crate::task::Job;

/// Why a task was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RejectReason {
    /// The queue has no room, and no worker can be added.
    Full,
    /// The pool is shut down.
    ShutDown,
    /// The pool has no worker and cannot start one.
    NoThread,
    /// The submitter is a task that was interrupted, which ends its waits for room and its groups.
    Interrupted,
}

impl RejectReason {
    pub(super) fn of(cause: Cause) -> (Self, Option<SpawnError>) {
        match cause {
            Cause::Full | Cause::NoVictim => (Self::Full, None),
            Cause::ShutDown => (Self::ShutDown, None),
            Cause::NoThread(error) => (Self::NoThread, Some(error)),
        }
    }

    pub(super) fn message(self) -> &'static str {
        match self {
            Self::Full => "task refused: the pool is full",
            Self::ShutDown => "task refused: the pool is shut down",
            Self::NoThread => "task refused: no worker thread could be started",
            Self::Interrupted => "task refused: its submitter was interrupted",
        }
    }
}

/// A refused submission. The task has not run, and is in here.
///
/// The task can be run, resubmitted or dropped, but not taken apart. Share what you need after a
/// refusal, such as a client's socket, through an `Arc`.
pub struct Rejected(Box<Details>);

struct Details {
    reason: RejectReason,
    source: Option<SpawnError>,
    job: Job,
}

impl Rejected {
    pub(super) fn new(reason: RejectReason, job: Job) -> Self {
        Self(Box::new(Details {
            reason,
            source: None,
            job,
        }))
    }

    pub(super) fn with_source(mut self, source: Option<SpawnError>) -> Self {
        self.0.source = source;
        self
    }

    /// Why the task was refused.
    pub fn reason(&self) -> RejectReason {
        self.0.reason
    }

    /// Takes the task back.
    pub fn into_job(self) -> Job {
        self.0.job
    }
}

impl Job {
    /// The error with which an [`on_full`](crate::generic::Builder::on_full) handler gives the task
    /// back to its submitter. The reason is [`Full`](RejectReason::Full).
    pub fn refuse(self) -> Rejected {
        self.mark_refused();
        Rejected::new(RejectReason::Full, self)
    }
}

impl fmt::Debug for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rejected")
            .field("reason", &self.reason())
            .field("source", &self.source())
            .field("job", &self.0.job)
            .finish()
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason().message())
    }
}

impl Error for Rejected {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&**self.0.source.as_ref()?)
    }
}
