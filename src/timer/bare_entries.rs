//! Delayed tasks that nobody can take back, in as little memory as they need.

use alloc::collections::{BinaryHeap, VecDeque};
use core::{cmp::Ordering, mem};

use super::entries::Key;
use crate::platform::Platform;
use crate::task::Bare;

/// The capacity that is always kept.
const SMALL: usize = 64;

/// Ordered so that the first to fall due is the greatest.
struct BareEntry<P: Platform>(Key, Bare<P>);

pub(super) struct BareEntries<P: Platform> {
    /// Each is sorted. Tasks with one delay fall due in the order of their arrival, so a program
    /// with a few delays needs no heap.
    runs: [VecDeque<BareEntry<P>>; 3],
    heap: BinaryHeap<BareEntry<P>>,
}

/// How many places to add. Doubling would leave up to half of the memory unused.
fn growth(length: usize, capacity: usize) -> usize {
    if length == capacity {
        (length + SMALL) / 8
    } else {
        0
    }
}

fn needed(length: usize, capacity: usize) -> Option<usize> {
    (capacity > SMALL.max(4 * length)).then_some(2 * length)
}

impl<P: Platform> BareEntries<P> {
    pub(super) fn new() -> Self {
        let (runs, heap) = Default::default();
        Self { runs, heap }
    }

    #[inline]
    pub(super) fn first(&self) -> Option<Key> {
        let firsts = self.runs.iter().filter_map(VecDeque::front);
        firsts.chain(self.heap.peek()).map(|entry| entry.0).min()
    }

    #[inline]
    pub(super) fn push(&mut self, key: Key, task: Bare<P>) {
        let Self { runs, heap } = self;
        let fits = |run: &&mut VecDeque<BareEntry<P>>| run.back().is_none_or(|last| last.0 < key);
        if let Some(run) = runs.iter_mut().find(fits) {
            run.reserve_exact(growth(run.len(), run.capacity()));
            run.push_back(BareEntry(key, task));
        } else {
            heap.reserve_exact(growth(heap.len(), heap.capacity()));
            heap.push(BareEntry(key, task));
        }
    }

    /// It finds the task that is first, and need not find any other.
    #[inline]
    pub(super) fn remove(&mut self, key: Key) -> Option<Bare<P>> {
        let Self { runs, heap } = self;
        let is_it = |entry: Option<&BareEntry<P>>| entry.is_some_and(|entry| entry.0 == key);
        let entry = if let Some(run) = runs.iter_mut().find(|run| is_it(run.front())) {
            needed(run.len(), run.capacity()).inspect(|&it| run.shrink_to(it));
            run.pop_front()
        } else if is_it(heap.peek()) {
            needed(heap.len(), heap.capacity()).inspect(|&it| heap.shrink_to(it));
            heap.pop()
        } else {
            None
        };
        Some(entry?.1)
    }

    /// Up to `limit` from the start of each run, and from the top of the heap.
    pub(super) fn keys(&self, limit: usize) -> impl Iterator<Item = Key> {
        let runs = self.runs.iter().flat_map(move |run| run.iter().take(limit));
        runs.chain(self.heap.iter().take(limit)).map(|it| it.0)
    }

    /// In no order.
    pub(super) fn take_all(&mut self) -> impl Iterator<Item = (Key, Bare<P>)> + use<P> {
        let Self { runs, heap } = mem::replace(self, Self::new());
        let entries = runs.into_iter().flatten().chain(heap);
        entries.map(|BareEntry(key, task)| (key, task))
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
