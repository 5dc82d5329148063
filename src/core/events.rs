//! Waiting for something to happen in the pool.

use core::{mem, task::Waker};

use super::queue_lock::QueueGuard;
use super::{Core, Host};
use crate::platform::{Lock, Platform, Wait, contain};
use crate::sync::{Deadline, WaiterKey, park_once};

/// Something to wait for. A wake-up only says that it is worth looking again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    /// A spawn in flight has got further.
    Spawn,
    /// A worker that had no task has looked at the queue.
    Look,
    /// A replaced worker has run its stop hook.
    Replaced,
    Idle,
    /// `shutdown_now` has interrupted the workers.
    Stop,
    Terminated,
}

impl Event {
    pub(super) const COUNT: usize = Self::Terminated as usize + 1;
}

impl<P: Platform, T: Send> QueueGuard<'_, P, T> {
    #[inline]
    pub(super) fn notify_all(&mut self, event: Event) {
        self.front.waiters[event as usize].move_to(&mut self.wakeups.wakers);
    }
}

impl<P: Platform, H: Host<P>> Core<P, H> {
    /// Has `waker` woken by the next `event`. With `None` it unsubscribes, as every waiter must.
    /// True if the last waker was still waiting for the event.
    pub(crate) fn subscribe(
        &self,
        event: Event,
        key: &mut Option<WaiterKey>,
        waker: Option<&Waker>,
    ) -> bool {
        let waker = waker.cloned();
        let old = self.front.lock().waiters[event as usize].set(key, waker);
        old.map(|old| contain::<P>(|| drop(old))).is_some()
    }

    pub(crate) fn notify_all(&self, event: Event) {
        self.lock_queue().notify_all(event);
    }

    /// Releases `queue`, and parks until `event` or the deadline, unless `ready` says otherwise.
    /// Tells whether the event came.
    pub(super) fn wait(
        &self,
        mut queue: QueueGuard<'_, P, H::Task>,
        (event, wait): (Event, Wait),
        deadline: Deadline,
        ready: impl FnOnce(&Waker) -> bool,
    ) -> bool {
        let mut key = None;
        park_once::<P>(wait, deadline, |parker| {
            drop(queue.front.waiters[event as usize].set(&mut key, Some(parker.clone())));
            drop(queue);
            ready(parker)
        });
        !self.subscribe(event, &mut key, None)
    }

    /// False if the deadline comes first.
    pub(super) fn wait_until(
        &self,
        awaited: (Event, Wait),
        deadline: Deadline,
        mut reached: impl FnMut(&mut QueueGuard<'_, P, H::Task>) -> bool,
    ) -> bool {
        loop {
            let mut queue = self.lock_queue();
            if reached(&mut queue) {
                return true;
            } else if deadline.has_passed::<P>() {
                return false;
            }
            self.wait(queue, awaited, deadline, |_| false);
        }
    }

    /// Takes an event's one permit, for what is too slow to do under a lock. False at the deadline.
    pub(super) fn acquire(&self, (event, wait): (Event, Wait), deadline: Deadline) -> bool {
        self.wait_until((event, wait), deadline, |queue| {
            !mem::replace(&mut queue.front.permits[event as usize], true)
        })
    }

    pub(super) fn release(&self, event: Event) {
        let mut queue = self.lock_queue();
        queue.front.permits[event as usize] = false;
        queue.notify_all(event);
    }
}
