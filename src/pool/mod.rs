//! The pool as users hold it.

mod builder;
mod continuations;
mod deferred;
mod handle;
mod hooks;
mod host;
mod info;
mod inline;
#[cfg(feature = "std")]
mod keyed;
mod limits;
mod listing;
#[cfg(feature = "metrics")]
mod meters;
mod owner;
mod permit;
mod policy;
mod rejected;
mod room;
mod run;
mod schedule;
mod shutdown;
mod stats;
mod submission;
mod submit;
mod task_builder;
mod task_error;
mod then;
mod timing;
mod view;
mod view_inline;
mod view_submit;
mod wait;

pub use builder::Builder;
pub use handle::PoolHandle;
pub use info::{Outcome, TaskInfo};
#[cfg(feature = "std")]
pub use keyed::Keyed;
pub(crate) use listing::{Listed, Listing, Trigger};
pub use owner::ThreadPool;
pub use policy::WhenFull;
pub use rejected::{RejectReason, Rejected};
pub(crate) use room::{Admission, PendingTask};
pub(crate) use schedule::{TakesTimes, attempts};
pub use shutdown::{ShutdownOutcome, ShutdownReport};
pub(crate) use stats::NotAccepted;
pub use stats::Stats;
pub(crate) use submission::AsyncAdmission;
pub use submission::Submission;
pub use task_builder::TaskBuilder;
pub(crate) use task_builder::{Name, Options};
pub use task_error::TaskError;
pub use then::ThenError;
pub(crate) use timing::{TimerEntry, Timing};
pub use view::View;
pub use wait::PoolWait;
