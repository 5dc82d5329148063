//! A run of slots with the numbers of their tasks. A cancelled task leaves a hole.

use alloc::vec::Vec;
use core::mem::ManuallyDrop;

use super::slots::{MOST_SLOTS, Slots};

const FEWEST_SLOTS: usize = 4;

// In this order for the sake of `Slots`.
#[repr(C)]
pub(super) struct Chunk<T> {
    slots: Slots<T>,
    /// The numbers of the first slots. The others have their slot plus `shift`, so numbers that follow
    /// each other cost no memory.
    numbers: Vec<u64>,
    shift: u64,
}

impl<T> Default for Chunk<T> {
    fn default() -> Self {
        Self::with_slots(0)
    }
}

impl<T> Chunk<T> {
    fn with_slots(count: usize) -> Self {
        Self {
            slots: Slots::new(count),
            numbers: Vec::new(),
            shift: 0,
        }
    }

    /// The chunk to follow this one. Sizes double, so a short queue stays small.
    pub(super) fn successor(&self) -> Self {
        Self::with_slots((2 * self.slots.capacity()).clamp(FEWEST_SLOTS, MOST_SLOTS))
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.slots.span().is_empty()
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.slots.span().end >= self.slots.capacity()
    }

    /// Starts an empty chunk again from its first slot.
    #[inline]
    pub(super) fn rewind(&mut self) {
        self.slots.rewind();
        self.numbers.clear();
    }

    /// Gives the task's slot. The chunk must not be full.
    #[inline(always)]
    pub(super) fn push(&mut self, number: u64, task: ManuallyDrop<T>) -> (u16, &T) {
        let slot = self.slots.span().end;
        let shift = number.wrapping_sub(slot as u64);
        if shift != self.shift {
            self.start_run(slot, shift);
        }
        (slot as u16, self.slots.push(task))
    }

    #[cold]
    fn start_run(&mut self, first: usize, shift: u64) {
        for slot in self.numbers.len()..first {
            self.numbers.push(self.number_at(slot));
        }
        self.shift = shift;
    }

    #[inline]
    fn number_at(&self, slot: usize) -> u64 {
        let in_run = self.shift.wrapping_add(slot as u64);
        self.numbers.get(slot).copied().unwrap_or(in_run)
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<(u64, T)> {
        let (slot, task) = self.slots.pop_front()?;
        Some((self.number_at(slot), task))
    }

    #[inline]
    pub(super) fn forget_first(&mut self) {
        self.slots.forget_front();
    }

    pub(super) fn first_number(&self) -> Option<u64> {
        self.slots.span().next().map(|slot| self.number_at(slot))
    }

    pub(super) fn holds(&self, slot: u16, number: u64) -> bool {
        self.slots.get(slot.into()).is_some() && self.number_at(slot.into()) == number
    }

    pub(super) fn remove(&mut self, slot: u16, number: u64) -> Option<T> {
        if !self.holds(slot, number) {
            return None;
        }
        let task = self.slots.remove(slot.into());
        self.numbers.truncate(self.slots.span().end);
        task
    }

    /// Each task with its slot and number, oldest first.
    pub(super) fn tasks(&self) -> impl Iterator<Item = (u16, u64, &T)> {
        let task = |slot| Some((slot as u16, self.number_at(slot), self.slots.get(slot)?));
        self.slots.span().filter_map(task)
    }
}
