//! The sizes and times that steer the pool, and changing them while it runs.

use alloc::sync::Arc;
use core::time::Duration;

use super::add_worker::Need;
use super::{Core, Host};
use crate::platform::{Platform, Step};

/// What a pool at its core size does with a task that no idle worker can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Growth {
    /// Queue it, and add a worker only when the queue is full.
    QueueFirst,
    /// Add a worker, and queue it only when the pool is at max.
    ThreadsFirst,
}

/// Always has `core <= max` and `1 <= max <= MAX_WORKERS`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) core: u32,
    pub(crate) max: u32,
    pub(crate) keep_alive: Duration,
    pub(crate) allow_core_timeout: bool,
    pub(crate) capacity: Option<usize>,
    pub(crate) growth: Option<Growth>,
    /// Workers take no task. Only while the pool is running.
    pub(crate) paused: bool,
}

impl Settings {
    /// How far the pool grows for a task that would otherwise wait, though the queue has room.
    #[inline]
    pub(super) fn eager_limit(&self) -> u32 {
        match self.growth() {
            Growth::ThreadsFirst => self.max,
            Growth::QueueFirst => self.core,
        }
    }

    #[inline]
    pub(crate) fn growth(&self) -> Growth {
        self.growth.unwrap_or(match self.capacity {
            None => Growth::ThreadsFirst,
            Some(_) => Growth::QueueFirst,
        })
    }

    /// How far keep-alive may shrink the pool.
    pub(super) fn floor(&self) -> u32 {
        if self.allow_core_timeout {
            0
        } else {
            self.core
        }
    }
}

impl<P: Platform, H: Host<P>> Core<P, H> {
    /// Changes the settings, and has everyone who acted on the old ones look again.
    pub(crate) fn configure(self: &Arc<Self>, change: impl FnOnce(&mut Settings)) {
        let mut queue = self.lock_queue();
        change(&mut queue.back.settings);
        P::record(Step::Configured(
            queue.back.settings.core,
            queue.back.settings.max,
        ));
        queue.recall_batch_from_surplus();
        queue.notify_line();
        drop(queue);
        self.interrupt_idle_workers();
        self.add_spare_workers(Need::Backlog);
    }
}
