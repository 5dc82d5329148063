//! What is on the timer, in the order in which it falls due.

use alloc::collections::{BTreeMap, BinaryHeap};
use alloc::{sync::Arc, vec::Vec};
use core::{cmp::Ordering, mem, task::Waker};

use super::Limits;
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

/// The greatest is the one that is due first.
struct BareEntry<P: Platform>(Key, Bare<P>);

pub(super) struct Entries<P: Platform, D> {
    /// Nobody can cancel these, so they need neither a header nor a place in the map.
    bare: BinaryHeap<BareEntry<P>>,
    removable: BTreeMap<Key, Entry<P, D>>,
    next_number: u64,
}

/// The heap is not shrunk below this many entries.
const SMALL: usize = 64;

impl<P: Platform, D> Entries<P, D> {
    pub(super) fn new() -> Self {
        Self {
            bare: BinaryHeap::new(),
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
        self.bare.is_empty() && self.removable.is_empty()
    }

    pub(super) fn first(&self) -> Option<Key> {
        let bare = self.bare.peek().map(|entry| entry.0);
        let removable = self.removable.first_key_value().map(|(key, _)| *key);
        bare.into_iter().chain(removable).min()
    }

    pub(super) fn insert(&mut self, key: Key, entry: Entry<P, D>) {
        match entry {
            Entry::Bare(task) => {
                if self.bare.len() == self.bare.capacity() {
                    // Doubling would leave up to half of the memory unused.
                    self.bare.reserve_exact(self.bare.len() / 8 + SMALL / 8);
                }
                self.bare.push(BareEntry(key, task));
            }
            entry => drop(self.removable.insert(key, entry)),
        }
    }

    /// Of the bare tasks, only the first can be removed.
    pub(super) fn remove(&mut self, key: Key) -> Option<Entry<P, D>> {
        if self.bare.peek().is_none_or(|entry| entry.0 != key) {
            return self.removable.remove(&key);
        }
        if self.bare.capacity() > SMALL.max(4 * self.bare.len()) {
            self.bare.shrink_to(2 * self.bare.len());
        }
        self.bare.pop().map(|entry| Entry::Bare(entry.1))
    }

    /// Takes out the entries that `pick` accepts. It is not asked about bare tasks.
    pub(super) fn take_if(&mut self, pick: impl Fn(&Entry<P, D>) -> bool) -> Vec<Entry<P, D>> {
        let picked = self.removable.iter().filter(|(_, entry)| pick(entry));
        let keys: Vec<Key> = picked.map(|(key, _)| *key).collect();
        keys.into_iter().flat_map(|key| self.remove(key)).collect()
    }

    /// Up to `limit` bare tasks from the top of the heap and as many others, in no order. Deadlines
    /// are among the others, so it looks at a bounded number of those.
    pub(super) fn tasks(&self, limit: usize) -> impl Iterator<Item = (Key, Option<&TaskRef<P>>)> {
        let others = self.removable.iter().take(64 * limit);
        let delayed = others.filter_map(|(key, entry)| match entry {
            Entry::Delayed(delayed) => Some((*key, Some(&*delayed.task))),
            _ => None,
        });
        let bare = self.bare.iter().map(|entry| (entry.0, None));
        bare.take(limit).chain(delayed.take(limit))
    }

    /// In no order.
    pub(super) fn take_all(&mut self) -> Vec<(Key, Entry<P, D>)> {
        let bare = mem::take(&mut self.bare).into_iter();
        let bare = bare.map(|BareEntry(key, task)| (key, Entry::Bare(task)));
        bare.chain(mem::take(&mut self.removable)).collect()
    }
}

impl<P: Platform> Ord for BareEntry<P> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

impl<P: Platform> PartialOrd for BareEntry<P> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<P: Platform> PartialEq for BareEntry<P> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<P: Platform> Eq for BareEntry<P> {}
