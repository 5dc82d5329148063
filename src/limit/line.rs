//! Items in the order of their ranks: by priority, and then by submission.

use alloc::collections::{BTreeMap, VecDeque};
use core::iter;

use crate::queue::{Priority, Ticket};

/// An emptied line keeps the memory for this many items.
const KEPT: usize = 1024;

/// An ordered map with a short cut for the usual case, in which items come and go at its ends.
pub(super) struct Line<T> {
    /// Sorted. Each item moves to `tree` at most once.
    run: VecDeque<(Ticket, T)>,
    tree: BTreeMap<Ticket, T>,
}

impl<T> Default for Line<T> {
    fn default() -> Self {
        let (run, tree) = Default::default();
        Self { run, tree }
    }
}

impl<T> Line<T> {
    pub(super) fn len(&self) -> usize {
        self.run.len() + self.tree.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub(super) fn insert(&mut self, rank: Ticket, item: T) {
        if self.run.back().is_none_or(|last| last.0 < rank) {
            self.run.push_back((rank, item));
        } else {
            self.tree.insert(rank, item);
        }
    }

    #[inline]
    pub(super) fn first(&self) -> Option<Ticket> {
        let in_run = self.run.front().map(|it| it.0);
        match self.tree.first_key_value() {
            Some((&rank, _)) if in_run.is_none_or(|it| rank < it) => Some(rank),
            _ => in_run,
        }
    }

    #[inline]
    pub(super) fn last(&self) -> Option<Ticket> {
        let in_tree = self.tree.last_key_value().map(|it| *it.0);
        self.run.back().map(|it| it.0).max(in_tree)
    }

    #[inline]
    pub(super) fn pop_first(&mut self) -> Option<(Ticket, T)> {
        if self.tree.is_empty() {
            return self.pop_run();
        }
        let rank = self.first()?;
        Some((rank, self.remove(rank)?))
    }

    pub(super) fn get(&self, rank: Ticket) -> Option<&T> {
        match self.run.binary_search_by_key(&rank, |it| it.0) {
            Ok(index) => Some(&self.run[index].1),
            Err(_) => self.tree.get(&rank),
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, rank: Ticket) -> Option<T> {
        if self.run.front().is_none_or(|first| first.0 != rank) {
            return self.remove_inner(rank);
        }
        self.pop_run().map(|(_, item)| item)
    }

    #[inline(always)]
    fn pop_run(&mut self) -> Option<(Ticket, T)> {
        let first = self.run.pop_front()?;
        if self.run.is_empty() && self.run.capacity() > KEPT {
            self.run.shrink_to(KEPT);
        }
        Some(first)
    }

    fn remove_inner(&mut self, rank: Ticket) -> Option<T> {
        if self.run.binary_search_by_key(&rank, |it| it.0).is_ok() {
            self.spill();
        }
        self.tree.remove(&rank)
    }

    fn spill(&mut self) {
        self.tree.extend(self.run.drain(..));
        self.run.shrink_to(KEPT);
    }

    /// Those of priority `highest` or lower: lowest first, and then oldest first.
    pub(super) fn victims(&mut self, highest: Priority) -> impl Iterator<Item = (Ticket, &T)> {
        self.spill();
        let tree = &self.tree;
        let start = |rank: &Ticket| Ticket::unqueued(rank.priority(), 0);
        let lowest = tree.keys().next_back().map(start);
        iter::successors(lowest, move |&level| {
            tree.range(..level).next_back().map(|it| start(it.0))
        })
        .take_while(move |level| level.priority() <= highest)
        .flat_map(|level| tree.range(level..=Ticket::unqueued(level.priority(), u64::MAX)))
        .map(|(&rank, item)| (rank, item))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Ticket, &T)> {
        let mut run = self.run.iter().map(|(rank, item)| (*rank, item)).peekable();
        let mut tree = self
            .tree
            .iter()
            .map(|(rank, item)| (*rank, item))
            .peekable();
        iter::from_fn(move || {
            let is_first = |it: &(Ticket, _)| tree.peek().is_none_or(|other| it.0 < other.0);
            run.next_if(is_first).or_else(|| tree.next())
        })
    }

    /// In no order.
    pub(super) fn into_items(self) -> impl Iterator<Item = (Ticket, T)> {
        self.run.into_iter().chain(self.tree)
    }
}
