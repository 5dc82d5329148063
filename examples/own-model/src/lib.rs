//! Two things that people build on a pool, each with one bug that can be switched on.

mod serial;
mod single_flight;

pub use serial::Serial;
pub use single_flight::Cache;

/// The one import that is swapped.
pub mod platform {
    #[cfg(loom)]
    pub use threadwell::loom::*;
    #[cfg(all(feature = "shuttle", not(loom)))]
    pub use threadwell::shuttle::*;
    #[cfg(not(any(loom, feature = "shuttle")))]
    pub use {std::sync, threadwell::*};
}

/// Whether a type has its bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Racy,
    Fixed,
}
