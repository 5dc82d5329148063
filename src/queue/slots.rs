//! Where queued tasks lie: a buffer that is filled once from the left, and emptied from anywhere.
//!
//! It never wraps or grows, so each value keeps its slot. Holes are bits on the side, since an
//! `Option` would make each slot a word longer.

#![allow(unsafe_code)]

use alloc::boxed::Box;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ops::Range;

pub(super) const MOST_SLOTS: usize = 256;

// What changes comes first, to share a cache line with the lock around it.
#[repr(C)]
pub(super) struct Slots<T> {
    /// Exactly these slots hold a value, but for the holes. Neither end is a hole.
    span: Range<usize>,
    buffer: Box<[MaybeUninit<T>]>,
    /// No bit is set outside `span`.
    holes: [u64; MOST_SLOTS / 64],
}

impl<T> Slots<T> {
    pub(super) fn new(capacity: usize) -> Self {
        assert!(capacity <= MOST_SLOTS);
        let mut buffer = Box::new_uninit_slice(capacity);
        // In one sweep the cache misses overlap. Under a lock, each push would wait for its own.
        buffer.fill_with(MaybeUninit::zeroed);
        Self {
            span: 0..0,
            buffer,
            holes: Default::default(),
        }
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.buffer.len()
    }

    #[inline]
    pub(super) fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// Starts again from the first slot, if none is filled.
    #[inline]
    pub(super) fn rewind(&mut self) {
        if self.span.is_empty() {
            self.span = 0..0;
        }
    }

    /// Fills the slot after the span, which must exist.
    #[inline]
    pub(super) fn push(&mut self, value: ManuallyDrop<T>) -> &T {
        let stored = self.buffer[self.span.end].write(ManuallyDrop::into_inner(value));
        self.span.end += 1;
        stored
    }

    /// It only reads the slot, so workers that take turns do not fight over its cache line.
    #[inline]
    pub(super) fn pop_front(&mut self) -> Option<(usize, T)> {
        let slot = self.forget_front()?;
        // SAFETY: the slot was an end of the span, so it was filled, and it has left the span.
        Some((slot, unsafe { self.buffer[slot].assume_init_read() }))
    }

    /// Gives the first slot, which no longer counts as filled.
    #[inline]
    pub(super) fn forget_front(&mut self) -> Option<usize> {
        let slot = self.span.next()?;
        while self.is_hole(self.span.start) {
            self.flip(self.span.start);
            self.span.start += 1;
        }
        Some(slot)
    }

    pub(super) fn get(&self, slot: usize) -> Option<&T> {
        let filled = self.span.contains(&slot) && !self.is_hole(slot);
        // SAFETY: the slot is filled.
        filled.then(|| unsafe { self.buffer[slot].assume_init_ref() })
    }

    /// Each hole is closed once, so this takes constant time, amortised.
    pub(super) fn remove(&mut self, slot: usize) -> Option<T> {
        self.get(slot)?;
        if slot == self.span.start {
            return self.pop_front().map(|(_, value)| value);
        }
        self.flip(slot);
        while self.is_hole(self.span.end - 1) {
            self.span.end -= 1;
            self.flip(self.span.end);
        }
        // SAFETY: the slot was filled, and is now a hole or outside the span.
        Some(unsafe { self.buffer[slot].assume_init_read() })
    }

    #[inline]
    fn is_hole(&self, slot: usize) -> bool {
        let word = self.holes.get(slot / 64);
        word.is_some_and(|word| word >> (slot % 64) & 1 == 1)
    }

    fn flip(&mut self, slot: usize) {
        self.holes[slot / 64] ^= 1 << (slot % 64);
    }
}

impl<T> Drop for Slots<T> {
    fn drop(&mut self) {
        while self.pop_front().is_some() {}
    }
}
