//! Where queued tasks lie: a buffer that is filled once from the left, and emptied from both ends.
//!
//! It is a `VecDeque` that never wraps or grows, so each value keeps its number. On tasks of 100 ns
//! or less, that makes the whole pool about a tenth faster.

#![allow(unsafe_code)]

use alloc::boxed::Box;
use core::{mem::MaybeUninit, ops::Range};

// What changes comes first, to share a cache line with the lock around it.
#[repr(C)]
pub(super) struct Slots<T> {
    /// Exactly these slots hold a value.
    filled: Range<usize>,
    buffer: Box<[MaybeUninit<T>]>,
}

impl<T> Slots<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            filled: 0..0,
            // In one sweep the cache misses overlap. Under a lock, each push would wait for its own.
            buffer: Box::new_zeroed_slice(capacity),
        }
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.buffer.len()
    }

    #[inline]
    pub(super) fn filled(&self) -> Range<usize> {
        self.filled.clone()
    }

    /// Starts again from the first slot, if none is filled.
    #[inline]
    pub(super) fn rewind(&mut self) {
        if self.filled.is_empty() {
            self.filled = 0..0;
        }
    }

    /// Gives the value's slot. The last slot must be free.
    #[inline]
    pub(super) fn push(&mut self, value: T) -> usize {
        let slot = self.filled.end;
        self.buffer[slot].write(value);
        self.filled.end = slot + 1;
        slot
    }

    /// It only reads the slot, so workers that take turns do not fight over its cache line.
    #[inline]
    pub(super) fn pop_front(&mut self) -> Option<(usize, T)> {
        let slot = self.filled.next()?;
        // SAFETY: the slot was filled, and no longer counts as that.
        Some((slot, unsafe { self.buffer[slot].assume_init_read() }))
    }

    pub(super) fn pop_back(&mut self) -> Option<T> {
        let slot = self.filled.next_back()?;
        // SAFETY: the slot was filled, and no longer counts as that.
        Some(unsafe { self.buffer[slot].assume_init_read() })
    }

    /// The values of the filled slots.
    pub(super) fn values(&self) -> &[T] {
        // SAFETY: these slots are filled.
        unsafe { self.buffer[self.filled()].assume_init_ref() }
    }

    pub(super) fn values_mut(&mut self) -> &mut [T] {
        let filled = self.filled();
        // SAFETY: these slots are filled.
        unsafe { self.buffer[filled].assume_init_mut() }
    }
}

impl<T> Drop for Slots<T> {
    fn drop(&mut self) {
        while self.pop_front().is_some() {}
    }
}
