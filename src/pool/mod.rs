//! The pool as users hold it.

mod builder;
mod handle;
#[cfg(feature = "metrics")]
mod meters;
mod owner;
mod policy;
mod submission;
mod submit;
mod task_builder;
mod wind_down;

pub use builder::Builder;
pub use handle::PoolHandle;
pub use owner::ThreadPool;
pub use policy::WhenFull;
pub use submission::Submission;
pub use task_builder::TaskBuilder;
pub(crate) use task_builder::{Leaves, Name, Options};
pub use wind_down::{ShutdownOutcome, ShutdownReport};
