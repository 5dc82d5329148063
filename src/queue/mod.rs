//! The waiting tasks, by priority and then by age. It is plain storage, which the core locks.
//!
//! Each priority has a [`Lane`]. Workers take the whole of the first one to their own lock, as their
//! batch, and the [`Backlog`] holds the rest. No task is moved to make room for another.

#![deny(unsafe_code)]

mod chain;
mod chunk;
mod lane;
mod slots;
mod ticket;

use alloc::collections::BTreeMap;
use core::{cmp::Reverse, iter, mem, ops::RangeInclusive};

pub(crate) use lane::Lane;
pub(crate) use ticket::Ticket;
pub use ticket::{Priority, TaskId};

/// A priority has at most two lanes in the backlog, which run in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// It was the workers' batch until it was taken back.
    Recalled,
    Filling,
}

/// Lesser ranks run first.
type Rank = (Reverse<Priority>, Stage);

const USUAL: Rank = (Reverse(Priority::NORMAL), Stage::Filling);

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
    /// Adds a task whose id is greater than all before it.
    #[inline(always)]
    pub(crate) fn push(&mut self, priority: Priority, id: TaskId, task: T) -> Ticket {
        let lane = match priority {
            Priority::NORMAL => &mut self.usual,
            _ => self.other_lane(priority),
        };
        lane.push(priority, id, task)
    }

    #[inline(never)]
    fn other_lane(&mut self, priority: Priority) -> &mut Lane<T> {
        let rank = (Reverse(priority), Stage::Filling);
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
            let rank = (Reverse(priority), Stage::Recalled);
            self.others.insert(rank, mem::take(batch));
        }
    }

    /// Takes the task that is next, through `batch`, which is refilled if it has run dry.
    pub(crate) fn pop(&mut self, batch: &mut Lane<T>) -> Option<(TaskId, T)> {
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
        let mut lanes = self.others.range(ranks(ticket.level));
        self.usual.holds(ticket) || lanes.any(|(_, lane)| lane.holds(ticket))
    }

    /// The oldest task of the lowest priority, sparing the `spared` that run first.
    pub(crate) fn victim(&self, spared: usize) -> Option<Ticket> {
        let usual = (!self.usual.is_empty()).then_some(&USUAL);
        let &(lowest, _) = usual.max(self.others.keys().next_back())?;
        let highest = Reverse(Priority(i8::MAX));
        let first_exposed = self.tickets_from(highest).nth(spared)?;
        self.tickets_from(lowest).next().max(Some(first_exposed))
    }

    /// The tickets from this level on, in the order in which they would run.
    fn tickets_from(&self, level: Reverse<Priority>) -> impl Iterator<Item = Ticket> {
        let first = (level, Stage::Recalled);
        let before = self.others.range(first.min(USUAL)..USUAL);
        let usual = iter::once((&USUAL, &self.usual)).filter(move |_| first <= USUAL);
        let lanes = before
            .chain(usual)
            .chain(self.others.range(first.max(USUAL)..));
        lanes.flat_map(|(&(level, _), lane)| lane.tickets(level))
    }
}

fn ranks(level: Reverse<Priority>) -> RangeInclusive<Rank> {
    (level, Stage::Recalled)..=(level, Stage::Filling)
}
