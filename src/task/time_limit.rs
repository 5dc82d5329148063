//! A task's deadline: it expires if it has not started by then, and may be interrupted if it has.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::task::Waker;

use super::cell::{Body, RawTask};
use super::{TaskSet, state::State};
use crate::platform::{Lock, Platform};
use crate::sync::{Deadline, WaiterKey};

/// How many of a pool's tasks have expired. No other lock is taken under this one.
pub(crate) type ExpiredCount<P> = Arc<<P as Platform>::Lock<u64>>;

/// What a deadline does to a task that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IfRunning {
    Leave,
    Interrupt,
}

/// A task keeps this until its run ends. It is dropped with no lock held.
pub(crate) struct TimeLimit<P: Platform> {
    pub(crate) at: Deadline,
    pub(crate) expired: ExpiredCount<P>,
    /// Dropping it takes the deadline off the timer.
    pub(crate) _entry: Box<dyn Send>,
}

impl<P: Platform> RawTask<P, dyn Body<P>> {
    /// Gives a waiting task a deadline. The result is the one that it had, or else this one if the
    /// task waits no more.
    #[must_use]
    pub(crate) fn set_limit(&self, limit: TimeLimit<P>) -> Option<TimeLimit<P>> {
        let mut links = self.header.links.lock();
        match self.header.update(self.header.fresh(), State::limited) {
            Ok(_) => links.watchers().limit.replace(limit),
            Err(_) => Some(limit),
        }
    }

    /// Takes the task off the timer: its deadline, and any further runs.
    #[cold]
    pub(super) fn clear_timing(&self) {
        let mut links = self.header.links.lock();
        let watchers = links.watchers();
        let _timing = (watchers.limit.take(), watchers.schedule.take());
        drop(links);
    }

    /// G14: whether a waiting task must not start. The clock decides, since the timer may be late.
    #[cold]
    pub(super) fn is_overdue(&self) -> bool {
        let mut links = self.header.links.lock();
        let passed = |limit: &&TimeLimit<P>| limit.at.has_passed::<P>();
        let limit = links.watchers().limit.as_ref().filter(passed);
        let count = limit.map(|limit| limit.expired.clone());
        drop(links);
        if let Some(count) = count {
            // Held across the change, so that whoever sees the task expired sees it counted.
            let mut count = count.lock();
            let marked = self.header.update(self.header.state(), State::expired);
            *count += u64::from(marked.is_ok());
        }
        self.header.state().is_expired()
    }

    /// Acts on a deadline that has passed.
    pub(crate) fn time_out(&self, if_running: IfRunning) {
        // First: once a periodic task has expired, it may be back on the timer at any moment.
        let location = self.header.location();
        let expired = self.is_overdue();
        if expired && self.is_periodic() {
            // Whoever drops it has it skip this run.
            location.inspect(|(location, ticket)| _ = location.remove(*ticket));
        } else if expired {
            self.withdraw();
        } else if if_running == IfRunning::Interrupt {
            let mut sets = Vec::new();
            self.interrupt_by(State::timed_out, &mut sets);
            TaskSet::interrupt_all(sets);
        }
    }

    /// For a submitter that waits for room: whether the task has expired meanwhile. If not, `waker`
    /// is woken when it does.
    pub(crate) fn poll_expiry(&self, key: &mut Option<WaiterKey>, waker: Option<&Waker>) -> bool {
        let waker = waker.cloned();
        let (state, _old) = (self.header).watch(|links| links.watchers().wakers.set(key, waker));
        state.is_expired()
    }
}
