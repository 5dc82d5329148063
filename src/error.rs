//! The errors. Each is `Error + Send + Sync + 'static`.

use alloc::{boxed::Box, string::String};
use core::{convert::Infallible, error::Error, fmt};

use sync_wrapper::SyncWrapper;

use crate::core::{Cause, MAX_WORKERS};
use crate::platform::Panic;
use crate::task::Job;

/// A setting that no pool can have.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConfigError {
    /// `max_threads` is 0.
    ZeroMax,
    /// `core_threads` is above `max_threads`.
    CoreAboveMax {
        /// The core size asked for.
        core: usize,
        /// The max asked for.
        max: usize,
    },
    /// A size is past what the worker count can hold.
    TooManyThreads {
        /// `core_threads` or `max_threads`.
        setting: &'static str,
        /// The size asked for.
        value: usize,
    },
    /// `thread_name` holds a NUL.
    NulInThreadName(String),
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ZeroMax => f.write_str("max_threads is 0, but must be at least 1"),
            Self::CoreAboveMax { core, max } => {
                write!(
                    f,
                    "core_threads is {core}, but must not be above max_threads, which is {max}"
                )
            }
            Self::TooManyThreads { setting, value } => {
                write!(f, "{setting} is {value}, but must be at most {MAX_WORKERS}")
            }
            Self::NulInThreadName(name) => {
                write!(f, "thread_name is {name:?}, but must not hold a NUL")
            }
        }
    }
}

impl Error for ConfigError {}

/// Why a task was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RejectReason {
    /// The queue has no room, and no worker can be added.
    Full,
    /// The pool is shut down.
    ShutDown,
    /// The pool has no worker and cannot start one.
    NoThread,
}

/// A refused submission. The task has not run, and is in here.
///
/// The task can be run, resubmitted or dropped, but not taken apart. Share what you need after a
/// refusal, such as a client's socket, through an `Arc`.
pub struct Rejected(Box<(Cause, Job)>);

impl Rejected {
    pub(crate) fn new(cause: Cause, job: Job) -> Self {
        Self(Box::new((cause, job)))
    }

    /// Why the task was refused.
    pub fn reason(&self) -> RejectReason {
        match self.0.0 {
            Cause::Full => RejectReason::Full,
            Cause::ShutDown => RejectReason::ShutDown,
            Cause::NoThread(_) => RejectReason::NoThread,
        }
    }

    /// Takes the task back.
    pub fn into_job(self) -> Job {
        self.0.1
    }
}

impl fmt::Debug for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Rejected");
        fields
            .field("reason", &self.reason())
            .field("source", &self.source());
        fields.field("job", &self.0.1).finish()
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.reason() {
            RejectReason::Full => "task refused: the pool is full",
            RejectReason::ShutDown => "task refused: the pool is shut down",
            RejectReason::NoThread => "task refused: no worker thread could be started",
        })
    }
}

impl Error for Rejected {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.0.0 {
            Cause::NoThread(error) => Some(&**error),
            Cause::Full | Cause::ShutDown => None,
        }
    }
}

/// Why a task gave no value: it panicked, or it never ran.
pub struct JoinError(Option<Box<Panicked>>);

struct Panicked {
    message: Option<String>,
    payload: SyncWrapper<Panic>,
}

/// The text of a panic that was raised with one.
pub(crate) fn panic_message(panic: &Panic) -> Option<&str> {
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str))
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

/// Why a group or a map has no value to give. `E` is the tasks' own error, where a call looks at it.
#[derive(Debug)]
pub enum TaskError<E = Infallible> {
    /// The task returned this error.
    Failed(E),
    /// The task panicked or never ran.
    Join(JoinError),
    /// The deadline came first.
    TimedOut,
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

/// Why a wait for the whole pool gave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
