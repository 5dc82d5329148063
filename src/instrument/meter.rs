//! The series that no hook can keep.

use alloc::sync::Arc;
use core::mem;

use metrics::{Counter, Gauge};

use crate::platform::{Lock, Platform, contain};

pub(crate) struct Meters {
    pub(crate) rejected: Counter,
    pub(crate) dropped: Counter,
    pub(crate) waiting: Gauge,
}

/// Counts a task as waiting from its acceptance until it begins or is dropped. Either may happen
/// before its submitter gets to note the acceptance.
pub(crate) struct TaskMeter<P: Platform>(P::Lock<Metered>);

enum Metered {
    NotYet,
    Waiting(Arc<Meters>),
    Begun,
    Dropped,
}

impl<P: Platform> TaskMeter<P> {
    pub(super) fn new() -> Self {
        Self(Lock::new(Metered::NotYet))
    }

    pub(crate) fn accepted(&self, meters: &Arc<Meters>) {
        // First, so that the gauge is never negative.
        contain::<P>(|| meters.waiting.increment(1));
        let mut state = self.0.lock();
        let left = match *state {
            Metered::NotYet => mem::replace(&mut *state, Metered::Waiting(meters.clone())),
            // A task that moves goes on waiting in the pool that accepted it first.
            Metered::Waiting(_) | Metered::Begun | Metered::Dropped => {
                Metered::Waiting(meters.clone())
            }
        };
        let dropped = matches!(*state, Metered::Dropped);
        drop(state);
        Self::leave(left, dropped.into());
    }

    pub(super) fn begun(&self) {
        let left = mem::replace(&mut *self.0.lock(), Metered::Begun);
        Self::leave(left, 0);
    }

    pub(super) fn dropped(&self) {
        let left = mem::replace(&mut *self.0.lock(), Metered::Dropped);
        Self::leave(left, 1);
    }

    fn leave(state: Metered, dropped: u64) {
        if let Metered::Waiting(meters) = state {
            contain::<P>(move || {
                meters.waiting.decrement(1);
                meters.dropped.increment(dropped);
            });
        }
    }
}
