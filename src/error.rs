//! The errors of waits. Each is `Error + Send + Sync + 'static`.

use alloc::{boxed::Box, string::String};
use core::{error::Error, fmt};

use sync_wrapper::SyncWrapper;

use crate::platform::{Panic, panic_message};

/// Why a task gave no value: it panicked, or it never ran.
pub struct JoinError(Option<Box<Panicked>>);

struct Panicked {
    message: Option<String>,
    payload: SyncWrapper<Panic>,
}

impl JoinError {
    pub(crate) const CANCELLED: Self = Self(None);

    pub(crate) fn panicked(payload: Panic) -> Self {
        let message = panic_message(&payload).map(String::from);
        Self(Some(Box::new(Panicked {
            message,
            payload: SyncWrapper::new(payload),
        })))
    }

    /// Whether the task never ran: it was cancelled, discarded or dropped.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.0.is_some()
    }

    /// The payload of the task's panic.
    ///
    /// # Panics
    /// If the task was cancelled.
    #[track_caller]
    pub fn into_panic(self) -> Panic {
        self.0
            .expect("the task was cancelled and did not panic")
            .payload
            .into_inner()
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({self})")
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_ref().map(|panic| &panic.message) {
            None => f.write_str("task was cancelled before it ran"),
            Some(None) => f.write_str("task panicked"),
            Some(Some(message)) => write!(f, "task panicked: {message}"),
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
