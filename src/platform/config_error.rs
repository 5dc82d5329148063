//! Settings that are refused. [`Platform::check`](super::Platform::check) can refuse some.

use alloc::string::String;
use core::{error::Error, fmt};

/// The largest worker count that a pool can hold.
pub(crate) const MAX_WORKERS: u32 = (1 << 29) - 1;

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
