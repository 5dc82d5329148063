//! Ties a pool's limits to its core, and takes back the tasks of views.

use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::host::{PoolCore, TaskHost};
use super::{Listed, Listing};
use crate::core::{Host, LockedQueue, Start};
use crate::limit::{Limits, Origin, PoolQueue, Summary};
use crate::platform::{Guard, Lock, Platform, RunState};
use crate::queue::{Priority, Ticket};
use crate::task::{Location, Task, Turn, ViewId};

pub(super) type Queue<'q, 'a, P> = LockedQueue<'q, 'a, P, TaskHost<P>>;

pub(crate) struct Views<P: Platform> {
    /// Whether there has ever been one. It is set under the queue locks, and matters only to threads
    /// that have held them since, so the checkers need not see it.
    in_use: AtomicBool,
    /// This lock comes after the queue's.
    limits: P::Lock<Limits<P>>,
    core: P::Lock<Weak<PoolCore<P>>>,
}

impl<P: Platform> Views<P> {
    pub(super) fn new() -> Self {
        Self {
            in_use: AtomicBool::new(false),
            limits: Lock::new(Limits::new()),
            core: Lock::new(Weak::new()),
        }
    }

    pub(super) fn in_use(&self) -> bool {
        self.in_use.load(Relaxed)
    }

    pub(super) fn lock(&self) -> Guard<'_, P, Limits<P>> {
        self.limits.lock()
    }
}

/// From Stop on the queue takes no turn and has none: a stop finds each task with its view.
impl<P: Platform> PoolQueue for Queue<'_, '_, P> {
    #[inline]
    fn push(&mut self, turn: Turn) -> Ticket {
        match self.is_stopped() {
            true => turn.rank,
            false => Self::push(self, turn.into(), turn.rank.priority()),
        }
    }

    fn withdraw(&mut self, ticket: Ticket) -> bool {
        self.is_stopped() || self.remove(ticket).is_some()
    }

    fn holds(&mut self, ticket: Ticket) -> bool {
        Self::holds(self, ticket)
    }
}

/// What is left of a change until the locks are released, for `finish_change`.
pub(super) struct Aftermath<P: Platform> {
    idle_views: Vec<Arc<dyn Location<P>>>,
    lacks_workers: bool,
}

impl<P: Platform> Queue<'_, '_, P> {
    pub(super) fn is_stopped(&self) -> bool {
        self.core.state() >= RunState::Stop
    }

    /// Brings the core up to date with a change of the limits.
    #[inline(always)]
    #[must_use]
    pub(super) fn settle(&mut self, limits: &mut Limits<P>) -> Option<Aftermath<P>> {
        let aftermath = self.settle_counts(limits);
        self.notify_worker();
        aftermath
    }

    /// The same, but it wakes no worker for the turns that are in the queue now.
    #[inline(always)]
    #[must_use]
    pub(super) fn settle_counts(&mut self, limits: &mut Limits<P>) -> Option<Aftermath<P>> {
        let effects = limits.effects();
        self.wake(effects.wakers);
        if !self.is_stopped() {
            self.set_blocked(limits.blocked());
        }
        self.notify_submitters(match effects.opened {
            true => Start::Now,
            false => Start::Later,
        });
        let (idle_views, lacks_workers) = (effects.idle_views, self.lacks_workers());
        (lacks_workers || !idle_views.is_empty()).then_some(Aftermath {
            idle_views,
            lacks_workers,
        })
    }

    /// Evicts the `needed` best of the tasks in `queued` and those of the views, or none.
    pub(super) fn evict(
        &mut self,
        (newcomer, needed): (Priority, usize),
        queued: Vec<Ticket>,
        evicted: &mut Vec<Task<P>>,
    ) {
        let (mut limits, waits) = (self.core.host.views.lock(), self.has_waiting());
        let turns = limits.victims(self, (newcomer, needed), waits, TaskHost::is_evictable);
        let mut victims: Vec<_> = queued.into_iter().map(|ticket| (ticket, None)).collect();
        victims.extend(turns.into_iter().map(|turn| (turn.rank, Some(turn))));
        victims.sort_unstable_by_key(|(rank, _)| (rank.priority(), rank.number));
        for &(ticket, turn) in victims.get(..needed).unwrap_or_default() {
            evicted.extend(match turn {
                Some(turn) => limits.remove(self, turn),
                None => self.remove(ticket),
            });
        }
        // The place is the newcomer's. The rest is settled when the evicted tasks are counted.
        self.set_blocked(limits.blocked());
        self.notify_worker();
    }
}

impl<P: Platform> PoolCore<P> {
    pub(super) fn add_view(self: &Arc<Self>, origin: Origin) -> ViewId {
        let views = &self.host.views;
        if let Origin::Limit { .. } = origin {
            *views.core.lock() = Arc::downgrade(self);
            self.with_queue(|queue| {
                // A shutdown that found no view has told the limits nothing.
                if !views.in_use.swap(true, Relaxed) && self.state() != RunState::Running {
                    views.lock().drain(queue);
                }
            });
        }
        views.lock().add_view(origin)
    }

    /// Changes the limits, and does all that follows from it. The caller holds no lock.
    #[inline]
    pub(super) fn change_limits<R>(
        &self,
        change: impl FnOnce(&mut Limits<P>, &mut Queue<'_, '_, P>) -> R,
    ) -> R {
        let (result, aftermath) = self.with_queue(|queue| {
            let mut limits = self.host.views.lock();
            (change(&mut limits, queue), queue.settle(&mut limits))
        });
        self.finish_change(aftermath);
        result
    }

    #[inline(always)]
    pub(super) fn finish_change(&self, aftermath: Option<Aftermath<P>>) {
        let Some(aftermath) = aftermath else { return };
        if aftermath.lacks_workers {
            let core = self.host.views.core.lock().upgrade();
            core.inspect(|core| core.serve_backlog());
        }
        drop(aftermath.idle_views);
    }

    /// A handle that is kept must not keep an idle key.
    pub(super) fn leave_view(&self, task: &Task<P>, rank: Ticket) {
        if let Task::Cell(task) = task {
            let id = self.id.task(rank.number);
            task.header.keep_id(id, rank.priority());
        }
    }

    pub(super) fn remove_from_view(&self, turn: Turn) -> Option<Task<P>> {
        let task = self.change_limits(|limits, queue| limits.remove(queue, turn));
        task.inspect(|task| self.leave_view(task, turn.rank))
    }

    /// Follows an eviction.
    pub(super) fn settle_evictions(&self, evicted: &[Task<P>]) {
        if self.host.views.in_use() {
            for task in evicted {
                if let Task::Cell(task) = task
                    && let Some(id) = task.header.id()
                {
                    task.header.keep_id(id, task.header.priority());
                }
            }
            self.change_limits(|_, _| {});
        }
    }

    pub(crate) fn list_views(&self) -> Vec<Summary<Listed<P>>> {
        let list = |rank: Ticket, task: &_| Listed::new(task, self.id.task(rank.number));
        self.host.views.lock().summaries(Listing::<P>::LIMIT, list)
    }

    /// Follows the shutdown.
    pub(super) fn resume_views(&self) {
        if self.host.views.in_use() {
            self.change_limits(|limits, queue| limits.drain(queue));
        }
    }

    /// Follows the stop, and puts the views' tasks in the place of their turns in `queued`.
    pub(super) fn stop_views(&self, queued: &mut Vec<(Ticket, Task<P>)>) {
        if self.host.views.in_use() {
            queued.retain(|(_, task)| task.as_turn().is_none());
            queued.extend(self.change_limits(|limits, _| limits.stop()));
            queued.sort_unstable_by_key(|(ticket, _)| *ticket);
        }
    }
}
