//! Deadlines: of tasks, of groups, and of futures that wait for room.

use alloc::{boxed::Box, sync::Arc};
use core::task::Waker;

use super::entries::{Entry, Key};
use super::{Destination, Limits, Timer, TimerState};
use crate::core::Cause;
use crate::platform::{Lock, Platform, RunState, contain};
use crate::sync::Deadline;
use crate::task::{TaskRef, TaskSet, TimeLimit};

/// A deadline that is on the timer until it passes or this is dropped, with no lock held.
pub(crate) struct TimerEntry<P: Platform, D: Destination<P>> {
    timer: Arc<Timer<P, D>>,
    key: Key,
}

impl<P: Platform, D: Destination<P>> Drop for TimerEntry<P, D> {
    fn drop(&mut self) {
        let entry = self.timer.remove(self.key);
        contain::<P>(|| drop(entry));
    }
}

impl<P: Platform, D: Destination<P>> Timer<P, D> {
    /// Starts the deadlines of a task that is due now.
    pub(crate) fn limit(self: &Arc<Self>, task: &TaskRef<P>, limits: Limits) -> Result<(), Cause> {
        let due = Deadline::now::<P>();
        let mut state = self.lock_running(RunState::Stop)?;
        let _unused = self.add_limits(&mut state, task, due, limits);
        drop(state);
        Ok(())
    }

    /// The caller drops the result once it has released the lock.
    pub(super) fn add_limits(
        self: &Arc<Self>,
        state: &mut TimerState<P, D>,
        task: &TaskRef<P>,
        due: Deadline,
        limits: Limits,
    ) -> Option<TimeLimit<P>> {
        let mut entries = limits.each().map(|(after, if_running)| {
            let entry = Entry::Limit(task.clone(), if_running);
            self.add(state, due.plus(after), entry)
        });
        let (first, second) = (entries.next()?, entries.next());
        task.set_limit(TimeLimit {
            at: first.key.due,
            expired: self.expired.clone(),
            _entry: Box::new((first, second)),
        })
    }

    /// Interrupts the tasks of `set` at the deadline.
    pub(crate) fn interrupt_at(
        self: &Arc<Self>,
        at: Deadline,
        set: &Arc<TaskSet<P>>,
    ) -> Result<TimerEntry<P, D>, Cause> {
        let mut state = self.lock_running(RunState::Stop)?;
        Ok(self.add(&mut state, at, Entry::Interrupt(set.clone())))
    }

    /// Wakes `waker` at the deadline, or at a shutdown if that comes first.
    pub(crate) fn wake_at(
        self: &Arc<Self>,
        at: Deadline,
        waker: &Waker,
    ) -> Result<TimerEntry<P, D>, Cause> {
        let waker = waker.clone();
        let mut state = self.lock_running(RunState::Stop)?;
        Ok(self.add(&mut state, at, Entry::Wake(waker)))
    }

    fn add(
        self: &Arc<Self>,
        state: &mut TimerState<P, D>,
        due: Deadline,
        entry: Entry<P, D>,
    ) -> TimerEntry<P, D> {
        let (timer, key) = (self.clone(), state.entries.new_key(due));
        state.insert(key, entry);
        TimerEntry { timer, key }
    }

    pub(super) fn remove(&self, key: Key) -> Option<Entry<P, D>> {
        let mut state = self.state.lock();
        let entry = state.entries.remove(key)?;
        self.notify_if_unused(&mut state);
        Some(entry)
    }
}
