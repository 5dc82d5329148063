//! Tasks of one priority, oldest first. Submitters fill a lane, and then workers drain it.

use alloc::boxed::Box;
use core::{cmp::Reverse, mem};

use super::chain::Chain;
use super::chunk::Chunk;
use super::{Priority, Ticket};

/// A drained lane that once had more chunks than this is not worth keeping.
const MOST_CHUNKS_KEPT: usize = 256;

// In this order for the sake of `Slots`.
#[repr(C)]
pub(crate) struct Lane<T> {
    /// The chunk at work: the last while the lane fills, and the first while it drains. It has left
    /// a stand-in in `chain`, so that a push or a pop follows no link.
    open: Chunk<T>,
    /// The key of that stand-in, or the one that it will get when a second chunk needs the chain.
    key: u32,
    /// No other chunk is empty. They are boxed, so that growing the chain copies little.
    chain: Chain<Box<Chunk<T>>>,
}

impl<T> Default for Lane<T> {
    fn default() -> Self {
        Self {
            open: Chunk::default(),
            key: 0,
            chain: Chain::default(),
        }
    }
}

impl<T> Lane<T> {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty() && self.chain.len() <= 1
    }

    #[inline(always)]
    pub(super) fn push(&mut self, priority: Priority, number: u64, task: T) -> (Ticket, &T) {
        if self.open.is_full() {
            self.extend();
        }
        let (level, chunk) = (Reverse(priority), self.key);
        let (slot, task) = self.open.push(number, task);
        (
            Ticket {
                level,
                number,
                chunk,
                slot,
            },
            task,
        )
    }

    #[cold]
    fn extend(&mut self) {
        let next = self.open.successor();
        if self.open.is_empty() {
            self.open = next;
            return;
        }
        if self.chain.len() == 0 {
            self.key = self.chain.push(Box::default());
        }
        let key = self.chain.push(Box::new(next));
        self.turn_to(key);
    }

    /// Ends the filling.
    pub(super) fn seal(&mut self) {
        if let Some(first) = self.chain.first().filter(|&first| first != self.key) {
            self.turn_to(first);
        }
    }

    /// Takes the oldest task of a sealed lane.
    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<(u64, T)> {
        if self.open.is_empty() {
            self.advance();
        }
        self.open.pop()
    }

    #[cold]
    fn advance(&mut self) {
        if self.chain.len() > 1
            && let Some(next) = self.chain.after(self.key)
        {
            self.turn_to(next);
        }
    }

    /// Readies a drained lane to be filled again, in the memory that it has.
    pub(super) fn reopen(&mut self) {
        self.open.rewind();
        if self.chain.capacity() > MOST_CHUNKS_KEPT {
            *self = Self::default();
        }
    }

    /// Opens the chunk at `key`, and puts the open one back or frees it.
    fn turn_to(&mut self, key: u32) {
        let next = mem::take(&mut **self.chain.get_mut(key).expect("the key is in the chain"));
        let left = mem::replace(&mut self.open, next);
        let left_key = mem::replace(&mut self.key, key);
        match self.chain.get_mut(left_key) {
            Some(stand_in) if !left.is_empty() => **stand_in = left,
            _ => drop(self.chain.remove(left_key)),
        }
    }

    fn chunk(&self, key: u32) -> Option<&Chunk<T>> {
        if key == self.key {
            Some(&self.open)
        } else {
            self.chain.get(key).map(Box::as_ref)
        }
    }

    pub(crate) fn holds(&self, ticket: Ticket) -> bool {
        self.chunk(ticket.chunk)
            .is_some_and(|chunk| chunk.holds(ticket.slot, ticket.number))
    }

    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<T> {
        if ticket.chunk == self.key {
            return self.open.remove(ticket.slot, ticket.number);
        }
        let chunk = self.chain.get_mut(ticket.chunk)?;
        let task = chunk.remove(ticket.slot, ticket.number)?;
        if chunk.is_empty() {
            self.chain.remove(ticket.chunk);
        }
        Some(task)
    }

    /// Oldest first.
    pub(super) fn tasks(&self, level: Reverse<Priority>) -> impl Iterator<Item = (Ticket, &T)> {
        let lone = (self.chain.len() == 0).then_some(self.key);
        self.chain.keys().chain(lone).flat_map(move |chunk| {
            let tasks = self.chunk(chunk).into_iter().flat_map(Chunk::tasks);
            tasks.map(move |(slot, number, task)| {
                (
                    Ticket {
                        level,
                        number,
                        chunk,
                        slot,
                    },
                    task,
                )
            })
        })
    }
}
