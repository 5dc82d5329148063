//! A run of slots with the ids of their tasks. A cancelled task leaves a hole.

use alloc::vec::Vec;

use super::TaskId;
use super::slots::Slots;

const FEWEST_SLOTS: usize = 4;
const MOST_SLOTS: usize = 256;

// In this order for the sake of `Slots`.
#[repr(C)]
pub(super) struct Chunk<T> {
    /// The last one is never a hole.
    slots: Slots<Option<T>>,
    /// The ids of the first slots. The others have their number plus `shift`, so ids that follow
    /// each other cost no memory.
    ids: Vec<TaskId>,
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
            ids: Vec::new(),
            shift: 0,
        }
    }

    /// The chunk to follow this one. Sizes double, so a short queue stays small.
    pub(super) fn successor(&self) -> Self {
        Self::with_slots((2 * self.slots.capacity()).clamp(FEWEST_SLOTS, MOST_SLOTS))
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.slots.filled().is_empty()
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.slots.filled().end >= self.slots.capacity()
    }

    /// Starts an empty chunk again from its first slot.
    #[inline]
    pub(super) fn rewind(&mut self) {
        self.slots.rewind();
        self.ids.clear();
    }

    /// Gives the task's slot. The chunk must not be full.
    #[inline(always)]
    pub(super) fn push(&mut self, id: TaskId, task: T) -> u16 {
        let slot = self.slots.push(Some(task));
        let shift = id.0.wrapping_sub(slot as u64);
        if shift != self.shift {
            self.start_run(slot, shift);
        }
        slot as u16
    }

    #[cold]
    fn start_run(&mut self, first: usize, shift: u64) {
        for slot in self.ids.len()..first {
            self.ids.push(self.id_at(slot));
        }
        self.shift = shift;
    }

    #[inline]
    fn id_at(&self, slot: usize) -> TaskId {
        let in_run = TaskId(self.shift.wrapping_add(slot as u64));
        self.ids.get(slot).copied().unwrap_or(in_run)
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<(TaskId, T)> {
        loop {
            if let (slot, Some(task)) = self.slots.pop_front()? {
                return Some((self.id_at(slot), task));
            }
        }
    }

    /// Where among the filled slots the task is, if it is there.
    fn find(&self, slot: u16, id: TaskId) -> Option<usize> {
        let index = usize::from(slot).checked_sub(self.slots.filled().start)?;
        let taken = self.slots.values().get(index)?.is_some();
        (taken && self.id_at(slot.into()) == id).then_some(index)
    }

    pub(super) fn holds(&self, slot: u16, id: TaskId) -> bool {
        self.find(slot, id).is_some()
    }

    pub(super) fn remove(&mut self, slot: u16, id: TaskId) -> Option<T> {
        let index = self.find(slot, id)?;
        let task = self.slots.values_mut()[index].take();
        // Each hole goes once, so this takes constant time, amortised.
        while let [.., None] = self.slots.values() {
            self.slots.pop_back();
        }
        while let [None, ..] = self.slots.values() {
            self.slots.pop_front();
        }
        self.ids.truncate(self.slots.filled().end);
        task
    }

    /// The slot and id of each task, oldest first.
    pub(super) fn tasks(&self) -> impl Iterator<Item = (u16, TaskId)> {
        let slots = self.slots.filled().zip(self.slots.values());
        slots.filter_map(|(slot, task)| task.as_ref().map(|_| (slot as u16, self.id_at(slot))))
    }
}
