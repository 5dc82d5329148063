//! The waiting tasks, by priority and then by age. It is plain storage, which the core locks.
//!
//! Each priority has a [`Lane`]. Workers take the whole of the first one to their own lock, as their
//! [`Batch`], and the [`Backlog`] holds the rest. No task is moved to make room for another.

#![deny(unsafe_code)]

mod batch;
mod chain;
mod chunk;
mod counter;
mod lane;
mod slots;
mod ticket;

use alloc::collections::BTreeMap;
use core::mem::{self, ManuallyDrop};
use core::{cmp::Reverse, iter, ops::RangeInclusive};

pub(crate) use batch::{Batch, HeldWindow};
pub(crate) use chain::Chain;
pub(crate) use counter::Counter;
pub(crate) use lane::Lane;
pub use ticket::Priority;
pub(crate) use ticket::Ticket;

/// A priority has at most two lanes in the backlog, which run in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LaneKind {
    /// It was the workers' batch until it was taken back.
    Recalled,
    Filling,
}

/// Lesser ranks run first.
type Rank = (Reverse<Priority>, LaneKind);

const USUAL: Rank = (Reverse(Priority::NORMAL), LaneKind::Filling);

/// The waiting tasks that are not in the workers' batch.
pub(crate) struct Backlog<T> {
    /// The lane of rank [`USUAL`], so that a pool without priorities never looks in the map.
    usual: Lane<T>,
    /// None is empty.
    others: BTreeMap<Rank, Lane<T>>,
    /// The priority of the batch that workers were last given, unless it came back.
    lent: Option<Priority>,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self {
            usual: Lane::default(),
            others: BTreeMap::new(),
            lent: None,
        }
    }
}

impl<T> Backlog<T> {
    /// Adds a task whose number is greater than all before it. With no destructor to call on
    /// unwinding, the task stays in registers on its way.
    #[inline(always)]
    pub(crate) fn push(
        &mut self,
        priority: Priority,
        number: u64,
        task: ManuallyDrop<T>,
    ) -> (Ticket, &T) {
        let lane = match priority {
            Priority::NORMAL => &mut self.usual,
            _ => self.other_lane(priority),
        };
        lane.push(priority, number, task)
    }

    #[inline(never)]
    fn other_lane(&mut self, priority: Priority) -> &mut Lane<T> {
        let rank = (Reverse(priority), LaneKind::Filling);
        self.others.entry(rank).or_default()
    }

    /// Whether a task of this priority must run before the workers' batch.
    #[inline]
    pub(crate) fn overtakes_batch(&self, priority: Priority) -> bool {
        self.lent.is_some_and(|lent| priority > lent)
    }

    /// Takes back what is left of the workers' batch.
    pub(crate) fn recall(&mut self, batch: &mut Lane<T>) {
        if let Some(priority) = self.lent.take().filter(|_| !batch.is_empty()) {
            let rank = (Reverse(priority), LaneKind::Recalled);
            self.others.insert(rank, mem::take(batch));
        }
    }

    /// Takes the task that is next, through `batch`, which is refilled if it has run dry.
    pub(crate) fn pop(&mut self, batch: &mut Lane<T>) -> Option<(u64, T)> {
        if batch.is_empty() {
            self.refill(batch);
        }
        batch.pop()
    }

    fn refill(&mut self, batch: &mut Lane<T>) {
        batch.reopen();
        match self.others.first_entry() {
            Some(first) if *first.key() < USUAL || self.usual.is_empty() => {
                let (Reverse(priority), _) = *first.key();
                (*batch, self.lent) = (first.remove(), Some(priority));
            }
            _ if self.usual.is_empty() => return,
            _ => {
                mem::swap(batch, &mut self.usual);
                self.lent = Some(Priority::NORMAL);
            }
        }
        batch.seal();
    }

    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<T> {
        self.usual.remove(ticket).or_else(|| {
            let mut lanes = self.others.range_mut(ranks(ticket.level));
            let (rank, task, emptied) = lanes
                .find_map(|(&rank, lane)| Some((rank, lane.remove(ticket)?, lane.is_empty())))?;
            if emptied {
                self.others.remove(&rank);
            }
            Some(task)
        })
    }

    pub(crate) fn holds(&self, ticket: Ticket) -> bool {
        self.lanes_of(ticket.level).any(|lane| lane.holds(ticket))
    }

    /// Takes every task, in the order in which they would have run.
    pub(crate) fn drain(
        &mut self,
        batch: &mut Lane<T>,
    ) -> impl Iterator<Item = (Ticket, T)> + use<T> {
        let (mut backlog, mut batch) = (mem::take(self), mem::take(batch));
        iter::from_fn(move || {
            let (number, task) = backlog.pop(&mut batch)?;
            Some((Ticket::unqueued(backlog.lent?, number), task))
        })
    }

    /// Every task and its number, in the order in which they run.
    pub(crate) fn tasks<'a>(&'a self, batch: &'a Lane<T>) -> impl Iterator<Item = (u64, &'a T)> {
        let lanes = iter::once(batch).chain(self.lanes().map(|(_, lane)| lane));
        let tasks = lanes.flat_map(|lane| lane.tasks(USUAL.0));
        tasks.map(|(ticket, task)| (ticket.number, task))
    }

    /// The tasks of priority `highest` or lower, lowest first and then oldest first, without the
    /// `spared` that run first. The batch must have been recalled.
    pub(crate) fn victims(
        &self,
        highest: Priority,
        spared: usize,
    ) -> impl Iterator<Item = (Ticket, &T)> {
        let in_run_order = self
            .lanes()
            .flat_map(|(&(level, _), lane)| lane.tasks(level));
        let last_spared = in_run_order.take(spared).last().map(|(ticket, _)| ticket);
        let levels = self.lanes().rev().map(|(&(level, _), _)| level);
        let mut previous = None;
        levels
            .filter(move |&level| previous.replace(level) != Some(level))
            .take_while(move |level| level.0 <= highest)
            .flat_map(|level| self.lanes_of(level).flat_map(move |lane| lane.tasks(level)))
            .filter(move |(ticket, _)| Some(*ticket) > last_spared)
    }

    /// In the order in which they run.
    fn lanes(&self) -> impl DoubleEndedIterator<Item = (&Rank, &Lane<T>)> {
        let before = self.others.range(..USUAL);
        before
            .chain([(&USUAL, &self.usual)])
            .chain(self.others.range(USUAL..))
    }

    fn lanes_of(&self, level: Reverse<Priority>) -> impl Iterator<Item = &Lane<T>> {
        let others = self.others.range(ranks(level)).map(|(_, lane)| lane);
        others.chain((level == USUAL.0).then_some(&self.usual))
    }
}

fn ranks(level: Reverse<Priority>) -> RangeInclusive<Rank> {
    (level, LaneKind::Recalled)..=(level, LaneKind::Filling)
}

#[cfg(all(test, not(loom)))]
mod tests {
    use alloc::{collections::BTreeSet, vec::Vec};

    use super::*;

    /// A window is copied in the order of `values` and forgotten in that of `pop`, so memory safety
    /// rests on their agreeing.
    #[test]
    fn lanes_list_and_give_their_tasks_in_run_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut backlog, mut batch) = (Backlog::default(), Lane::default());
        let (mut waiting, mut number) = (BTreeSet::<Ticket>::new(), 0);
        for _ in 0..if cfg!(miri) { 20 } else { 2_000 } {
            let (step, priority) = (random.u8(..5), Priority(random.i8(-1..=1)));
            for _ in 0..random.usize(..40) {
                match step {
                    0 | 1 => {
                        if backlog.overtakes_batch(priority) {
                            backlog.recall(&mut batch);
                        }
                        number += 1;
                        waiting.insert(backlog.push(priority, number, ManuallyDrop::new(number)).0);
                    }
                    2 | 3 => {
                        let next = waiting.pop_first().map(|it| (it.number, it.number));
                        assert_eq!(backlog.pop(&mut batch), next);
                    }
                    _ => {
                        let Some(&ticket) = random.choice(&waiting) else {
                            break;
                        };
                        assert!(batch.holds(ticket) || backlog.holds(ticket));
                        let removed = batch.remove(ticket).or_else(|| backlog.remove(ticket));
                        assert_eq!(removed, waiting.take(&ticket).map(|it| it.number));
                        assert!(!batch.holds(ticket) && !backlog.holds(ticket));
                    }
                }
            }
            let listed = Vec::from_iter(batch.values().map(|(number, _)| number));
            let first = waiting.iter().take(listed.len()).map(|it| it.number);
            assert_eq!(listed, Vec::from_iter(first));
        }
    }
}
