//! Tasks as users see them: jobs, handles and interrupts.

mod cell;
mod handle;
mod interrupt;
mod job;
mod plain;

pub use handle::JoinHandle;
pub(crate) use handle::observed;
pub use interrupt::{interrupted, sleep};
pub use job::Job;
pub(crate) use plain::{Labelled, Plain};
