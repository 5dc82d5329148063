//! What a task takes along to keep the `metrics` gauges right.

use alloc::sync::Arc;

use metrics::{Counter, Gauge};

/// The series that no hook can keep.
pub(crate) struct Meters {
    pub(crate) rejected: Counter,
    pub(crate) dropped: Counter,
    pub(crate) waiting: Gauge,
}

/// Counts one task as waiting until it begins or is dropped.
pub(crate) struct Waiting(Option<Arc<Meters>>);

impl Waiting {
    pub(crate) fn new(meters: &Arc<Meters>) -> Self {
        meters.waiting.increment(1);
        Self(Some(meters.clone()))
    }

    pub(super) fn begin(mut self) {
        if let Some(meters) = self.0.take() {
            meters.waiting.decrement(1);
        }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if let Some(meters) = &self.0 {
            meters.waiting.decrement(1);
            meters.dropped.increment(1);
        }
    }
}
