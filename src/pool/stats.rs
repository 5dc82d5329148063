//! A pool's counters.

use super::PoolHandle;
use crate::platform::{Lock, Platform, TaskId};

/// Tasks that were never queued are numbered from here, so as to leave no gaps among the others.
const FIRST_OUTSIDE_NUMBER: u64 = 10_u64.pow(18);

/// A pool's counters at one moment (G12).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Started workers.
    pub threads: usize,
    /// Workers that have a task.
    pub active: usize,
    /// The most workers that there have been at once.
    pub largest: usize,
    /// Accepted tasks that no worker has taken yet, those behind a limit included.
    pub queued: usize,
    /// Accepted tasks that are not due yet. They use no capacity.
    pub scheduled: usize,
    /// Tasks that the pool has run, panicked ones included.
    pub completed: u64,
    /// Tasks that the pool ran and that panicked. Hooks do not count.
    pub panicked: u64,
    /// Submissions that gave an error.
    pub rejected: u64,
    /// Tasks that a discard policy dropped.
    pub discarded: u64,
    /// Tasks, and runs of periodic ones, that had not started by their deadline.
    pub expired: u64,
}

/// What the core does not count.
#[derive(Default)]
pub(super) struct PolicyCounts {
    rejected: u64,
    discarded: u64,
    not_accepted: u64,
}

/// What became of a task that the core did not accept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NotAccepted {
    Rejected,
    Discarded,
    /// Its submitter, or a handler, sees to it.
    Diverted,
}

impl<P: Platform> PoolHandle<P> {
    /// The pool's counters, all from one moment.
    pub fn stats(&self) -> Stats {
        let policy = self.policy_counts().lock();
        let (counts, completed, panicked) = self.core().counts();
        Stats {
            threads: counts.started() as usize,
            active: counts.active(),
            largest: counts.largest() as usize,
            queued: counts.queued() + counts.blocked(),
            scheduled: counts.deferred(),
            completed,
            panicked,
            rejected: policy.rejected,
            discarded: policy.discarded,
            expired: self.expired(),
        }
    }

    /// Gives an id for the task too.
    pub(super) fn count(&self, why: NotAccepted) -> TaskId {
        #[cfg(feature = "metrics")]
        if let (NotAccepted::Rejected, Some(meters)) = (why, &self.policy().meters) {
            crate::platform::contain::<P>(|| meters.rejected.increment(1));
        }
        self.arena().note_refusal();
        let mut counts = self.policy_counts().lock();
        counts.rejected += u64::from(why == NotAccepted::Rejected);
        counts.discarded += u64::from(why == NotAccepted::Discarded);
        counts.not_accepted += 1;
        self.core()
            .id
            .task(FIRST_OUTSIDE_NUMBER + counts.not_accepted)
    }

    pub(super) fn count_evictions(&self, tasks: usize) {
        self.arena().note_refusal();
        self.policy_counts().lock().discarded += tasks as u64;
    }
}
