//! What becomes of the timer's entries when its pool shuts down or stops (G15).

use alloc::vec::Vec;

use super::entries::Entry;
use super::{Destination, Timer};
use crate::core::Deferral;
use crate::platform::{Lock, Platform, TaskId};
use crate::sync::wake_all;
use crate::task::{Runnable, TaskRef};

impl<P: Platform, D: Destination<P>> Timer<P, D> {
    /// Ends all that a pool which drains does not wait for.
    pub(crate) fn drain(&self) {
        let mut state = self.state.lock();
        let periodic = state.series.values().filter(|task| task.is_periodic());
        let periodic: Vec<TaskRef<P>> = periodic.cloned().collect();
        let ended = state.entries.take_if(|entry| match entry {
            Entry::Delayed(delayed) => delayed.deferral == Deferral::Background,
            // Its holder may keep a job for ever. It still does not start after its deadline.
            Entry::Limit(task, _) => task.header.state().is_job(),
            Entry::Wake(_) => true,
            Entry::Bare(_) | Entry::Interrupt(_) => false,
        });
        state.unpark_thread();
        drop(state);
        periodic.iter().for_each(|task| _ = task.withdraw());
        for entry in ended {
            match entry {
                Entry::Delayed(delayed) => self.core.forget_deferred(delayed.deferral),
                Entry::Wake(waker) => wake_all::<P>([waker]),
                _ => {}
            }
        }
    }

    /// Empties the timer, and gives its tasks in the order in which they would have fallen due.
    pub(crate) fn take_tasks(&self) -> Vec<(TaskId, Runnable<P>)> {
        self.drain();
        let mut state = self.state.lock();
        let mut entries = state.entries.take_all();
        state.unpark_thread();
        drop(state);
        entries.sort_unstable_by_key(|(key, _)| *key);
        let tasks = entries.into_iter().filter_map(|(key, entry)| {
            let task = match entry {
                Entry::Bare(task) => task.into_cell(),
                Entry::Delayed(delayed) => delayed.task,
                _ => return None,
            };
            let id = self.core.id.task(key.number);
            Some((task.header.keep_id(id, task.header.priority()), task))
        });
        tasks.collect()
    }
}
