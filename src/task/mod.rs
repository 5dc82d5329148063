//! Tasks. One has either of two shapes: a bare closure, or a cell with a header.
//!
//! Handles, jobs, scopes and groups all hold the cell. Its state word decides who runs or cancels
//! it, and its location says where it waits, so each operation works wherever the task is.

mod antecedents;
mod arena;
mod bare;
mod cancel;
mod cancel_handle;
mod cell;
mod fail_fast;
mod handle;
mod header;
mod interrupt;
mod job;
mod join;
mod named;
mod repeat;
mod runnable;
mod set;
mod state;
mod time_limit;
mod turn;

use crate::platform::Platform;

pub(crate) use antecedents::help_antecedents;
pub(crate) use arena::Arena;
pub(crate) use bare::{Bare, BareTask};
pub use cancel_handle::{CancelHandle, CancelOnDrop};
pub(crate) use cell::{Label, Output, TaskRef};
pub(crate) use fail_fast::FailureTest;
pub use handle::JoinHandle;
pub(crate) use header::{InlineRun, Location};
pub(crate) use interrupt::{Context, Listener, StopSignal};
pub use interrupt::{interrupted, on_interrupt, sleep};
pub use job::Job;
pub(crate) use named::{Named, TaskName};
pub(crate) use repeat::{LastRun, Recurrence, Rescheduled, Schedule};
pub(crate) use runnable::Runnable;
pub(crate) use set::{Placed, SetKind, TaskSet};
pub(crate) use state::JobOrigin;
pub(crate) use time_limit::{ExpiredCount, IfRunning, TimeLimit};
pub(crate) use turn::{Turn, ViewId};

/// A task as a queue holds it, in four words.
pub(crate) enum Task<P: Platform> {
    Bare(Bare<P>),
    Cell(Runnable<P>),
}

impl<P: Platform> Task<P> {
    pub(crate) fn into_cell(self) -> Runnable<P> {
        match self {
            Self::Bare(bare) => bare.into_cell(),
            Self::Cell(runnable) => runnable,
        }
    }

    pub(crate) fn name(&self) -> Option<&str> {
        match self {
            Self::Bare(bare) => Some(&bare.name()?.text),
            Self::Cell(runnable) => runnable.label()?.name.as_deref(),
        }
    }

    /// G1: nothing would tell a scope's owner that this task had not run.
    pub(crate) fn must_run(&self) -> bool {
        match self {
            Self::Bare(bare) => bare.is_scoped(),
            Self::Cell(runnable) => runnable.header.must_run(),
        }
    }

    /// Whether it belongs to a scope, a group or a map.
    pub(crate) fn is_in_set(&self) -> bool {
        self.must_run() || matches!(self, Self::Cell(runnable) if runnable.header.set.is_some())
    }
}
