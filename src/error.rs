//! The errors of waits. Each is `Error + Send + Sync + 'static`.

use alloc::{boxed::Box, string::String};
use core::{error::Error, fmt};

use sync_wrapper::SyncWrapper;

use crate::platform::{Panic, panic_message};

/// Why a task gave no value: it panicked, it never ran, or a wait for it could not end.
pub struct JoinError(Reason);

enum Reason {
    Cancelled,
    Expired,
    Deadlock,
    Panicked(Box<Panicked>),
}

struct Panicked {
    message: Option<String>,
    payload: SyncWrapper<Panic>,
}

impl JoinError {
    pub(crate) const CANCELLED: Self = Self(Reason::Cancelled);
    pub(crate) const EXPIRED: Self = Self(Reason::Expired);
    pub(crate) const DEADLOCK: Self = Self(Reason::Deadlock);

    pub(crate) fn panicked(payload: Panic) -> Self {
        let message = panic_message(&payload).map(String::from);
        Self(Reason::Panicked(Box::new(Panicked {
            message,
            payload: SyncWrapper::new(payload),
        })))
    }

    /// Whether the task never ran: it was cancelled, discarded or dropped, or it expired. A periodic
    /// task always ends this way, and so does a retry that is cancelled between attempts.
    pub fn is_cancelled(&self) -> bool {
        !self.is_panic() && !self.is_deadlock()
    }

    /// Whether the task had not started by its deadline. It [is cancelled](Self::is_cancelled) too.
    pub fn is_timed_out(&self) -> bool {
        matches!(self.0, Reason::Expired)
    }

    /// Whether the wait could never have ended. Either the task is behind the limit of a
    /// [`View`](crate::generic::View) whose permits are all with tasks that wait in this way, or its
    /// worker is running the waiter inline.
    pub fn is_deadlock(&self) -> bool {
        matches!(self.0, Reason::Deadlock)
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        matches!(self.0, Reason::Panicked(_))
    }

    /// The payload of the task's panic.
    ///
    /// # Panics
    /// If the task was cancelled.
    #[track_caller]
    pub fn into_panic(self) -> Panic {
        let Reason::Panicked(panic) = self.0 else {
            panic!("the task was cancelled and did not panic");
        };
        panic.payload.into_inner()
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({self})")
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Reason::Cancelled => f.write_str("task was cancelled before it ran"),
            Reason::Expired => f.write_str("task expired before it ran"),
            Reason::Deadlock => f.write_str(
                "task cannot end: those that wait for it fill its view's limit, or run on its stack",
            ),
            Reason::Panicked(panic) => match &panic.message {
                None => f.write_str("task panicked"),
                Some(message) => write!(f, "task panicked: {message}"),
            },
        }
    }
}

impl Error for JoinError {}

/// Why a wait for the whole pool gave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitError {
    /// The time ran out.
    TimedOut,
    /// The caller is one of the pool's own threads or hooks, and would wait for itself.
    OwnWorker,
}

impl fmt::Display for WaitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TimedOut => "timed out waiting for the pool",
            Self::OwnWorker => "cannot wait for the pool from its own worker or hook",
        })
    }
}

impl Error for WaitError {}

/// The task was cancelled, or its pool was stopped by `shutdown_now`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("task was interrupted")
    }
}

impl Error for Interrupted {}
