//! Tasks of one priority, oldest first. Submitters fill a lane, and then workers drain it.

use alloc::collections::BTreeMap;
use core::cmp::Reverse;
use core::mem::{self, ManuallyDrop};

use super::chunk::Chunk;
use super::{Priority, Ticket};

// In this order for the sake of `Slots`.
#[repr(C)]
pub(crate) struct Lane<T> {
    /// The chunk at work: the last while the lane fills, and the first while it drains.
    open: Chunk<T>,
    /// The other chunks, none empty, each under a number that is above those of the chunks before
    /// it and not above its own. A tree grows by a node at a time, so no push copies the lane.
    others: BTreeMap<u64, Chunk<T>>,
}

impl<T> Default for Lane<T> {
    fn default() -> Self {
        Self {
            open: Chunk::default(),
            others: BTreeMap::new(),
        }
    }
}

impl<T> Lane<T> {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty() && self.others.is_empty()
    }

    #[inline(always)]
    pub(super) fn push(
        &mut self,
        priority: Priority,
        number: u64,
        task: ManuallyDrop<T>,
    ) -> (Ticket, &T) {
        if self.open.is_full() {
            self.turn_to(self.open.successor());
        }
        let level = Reverse(priority);
        let (slot, task) = self.open.push(number, task);
        (
            Ticket {
                level,
                number,
                slot,
            },
            task,
        )
    }

    /// Ends the filling, if it has not ended yet, and opens the chunk of the oldest task.
    pub(super) fn seal(&mut self) {
        if let Some(first) = self.others.first_entry()
            && self
                .open
                .first_number()
                .is_none_or(|open| *first.key() < open)
        {
            let first = first.remove();
            self.turn_to(first);
        }
    }

    /// Takes the oldest task of a sealed lane.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<(u64, T)> {
        self.first_chunk().pop()
    }

    /// Takes the oldest tasks out of a sealed lane, and neither reads nor drops them.
    pub(super) fn forget(&mut self, count: usize) {
        (0..count).for_each(|_| self.first_chunk().forget_first());
    }

    #[inline(always)]
    fn first_chunk(&mut self) -> &mut Chunk<T> {
        if self.open.is_empty() {
            self.seal();
        }
        &mut self.open
    }

    /// Readies a drained lane to be filled again, in the memory that it has.
    pub(super) fn reopen(&mut self) {
        self.open.rewind();
    }

    /// Opens `next`, and keeps the chunk that was open if it has tasks.
    #[cold]
    fn turn_to(&mut self, next: Chunk<T>) {
        let left = mem::replace(&mut self.open, next);
        if let Some(first) = left.first_number() {
            self.others.insert(first, left);
        }
    }

    pub(crate) fn holds(&self, Ticket { number, slot, .. }: Ticket) -> bool {
        let holds = |(_, chunk): (_, &Chunk<T>)| chunk.holds(slot, number);
        self.open.holds(slot, number) || self.others.range(..=number).next_back().is_some_and(holds)
    }

    pub(crate) fn remove(&mut self, Ticket { number, slot, .. }: Ticket) -> Option<T> {
        self.open.remove(slot, number).or_else(|| {
            let (&key, chunk) = self.others.range_mut(..=number).next_back()?;
            let task = chunk.remove(slot, number)?;
            if chunk.is_empty() {
                self.others.remove(&key);
            }
            Some(task)
        })
    }

    /// Oldest first.
    fn chunks(&self) -> impl Iterator<Item = &Chunk<T>> {
        let open = self.open.first_number().unwrap_or(0);
        let before = self.others.range(..open).map(|(_, chunk)| chunk);
        let after = self.others.range(open..).map(|(_, chunk)| chunk);
        before.chain([&self.open]).chain(after)
    }

    /// Each task with its number, oldest first.
    pub(super) fn values(&self) -> impl Iterator<Item = (u64, &T)> {
        let tasks = self.chunks().flat_map(Chunk::tasks);
        tasks.map(|(_, number, task)| (number, task))
    }

    /// Each task with its ticket, oldest first.
    pub(super) fn tasks(&self, level: Reverse<Priority>) -> impl Iterator<Item = (Ticket, &T)> {
        let tasks = self.chunks().flat_map(Chunk::tasks);
        tasks.map(move |(slot, number, task)| {
            (
                Ticket {
                    level,
                    number,
                    slot,
                },
                task,
            )
        })
    }
}
