//! What is on the timer, in the order in which it falls due.

use alloc::{collections::BTreeMap, sync::Arc, vec::Vec};
use core::{mem, task::Waker};

use super::{Limits, bare_entries::BareEntries};
use crate::core::Deferral;
use crate::platform::{Foreign, Platform};
use crate::sync::Deadline;
use crate::task::{Bare, IfRunning, Runnable, TaskRef, TaskSet};

/// No two are equal. A task has the number under which it was deferred, and the other entries have
/// greater ones, so a task that is due at its deadline is enqueued before it expires.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) due: Deadline,
    pub(super) number: u64,
}

/// A task that is not due yet.
pub(super) struct Delayed<P: Platform, D> {
    pub(super) task: Runnable<P>,
    pub(super) deferral: Deferral,
    pub(super) destination: Foreign<P, D>,
    pub(super) limits: Limits,
}

pub(super) enum Entry<P: Platform, D> {
    Bare(Bare<P>),
    Delayed(Delayed<P, D>),
    /// A task's deadline.
    Limit(TaskRef<P>, IfRunning),
    /// A group's deadline, while its owner runs a task.
    Interrupt(Arc<TaskSet<P>>),
    /// The end of a future's wait for room.
    Wake(Waker),
}

pub(super) struct Entries<P: Platform, D> {
    /// Nobody can cancel these, so they need neither a header nor a place in the map.
    bare: BareEntries<P>,
    removable: BTreeMap<Key, Entry<P, D>>,
    next_number: u64,
}

impl<P: Platform, D> Entries<P, D> {
    pub(super) fn new() -> Self {
        Self {
            bare: BareEntries::new(),
            removable: BTreeMap::new(),
            next_number: 1 << 63,
        }
    }

    /// For an entry that is no task.
    pub(super) fn new_key(&mut self, due: Deadline) -> Key {
        self.next_number += 1;
        let number = self.next_number;
        Key { due, number }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.removable.is_empty() && self.bare.first().is_none()
    }

    pub(super) fn first(&self) -> Option<Key> {
        let bare = self.bare.first();
        let removable = self.removable.first_key_value().map(|(key, _)| *key);
        bare.into_iter().chain(removable).min()
    }

    pub(super) fn insert(&mut self, key: Key, entry: Entry<P, D>) {
        match entry {
            Entry::Bare(task) => self.bare.push(key, task),
            entry => drop(self.removable.insert(key, entry)),
        }
    }

    /// Of the bare tasks, only the first can be removed.
    pub(super) fn remove(&mut self, key: Key) -> Option<Entry<P, D>> {
        let bare = self.bare.remove(key).map(Entry::Bare);
        bare.or_else(|| self.removable.remove(&key))
    }

    /// Takes out the entries that `pick` accepts. It is not asked about bare tasks.
    pub(super) fn take_if(&mut self, pick: impl Fn(&Entry<P, D>) -> bool) -> Vec<Entry<P, D>> {
        let picked = self.removable.extract_if(.., |_, entry| pick(entry));
        picked.map(|(_, entry)| entry).collect()
    }

    /// Some of the first bare tasks and up to `limit` others, in no order. Deadlines are among the
    /// others, so it looks at a bounded number of those.
    pub(super) fn tasks(&self, limit: usize) -> impl Iterator<Item = (Key, Option<&TaskRef<P>>)> {
        let others = self.removable.iter().take(64 * limit);
        let delayed = others.filter_map(|(key, entry)| match entry {
            Entry::Delayed(delayed) => Some((*key, Some(&*delayed.task))),
            _ => None,
        });
        let bare = self.bare.keys(limit).map(|key| (key, None));
        bare.chain(delayed.take(limit))
    }

    /// In no order.
    pub(super) fn take_all(&mut self) -> Vec<(Key, Entry<P, D>)> {
        let bare = self.bare.take_all().map(|it| (it.0, Entry::Bare(it.1)));
        bare.chain(mem::take(&mut self.removable)).collect()
    }
}
