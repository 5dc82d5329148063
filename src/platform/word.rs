//! The processor's own atomic as a [`Word`]. `loom-tests` compiles this file against the checkers.

use core::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::Word;

impl Word for AtomicU32 {
    fn new(value: u32) -> Self {
        Self::new(value)
    }

    #[inline]
    fn load(&self) -> u32 {
        self.load(SeqCst)
    }

    #[inline]
    fn store(&self, value: u32) {
        self.store(value, SeqCst);
    }

    #[inline]
    fn compare_exchange(&self, current: u32, new: u32) -> Result<(), u32> {
        self.compare_exchange(current, new, SeqCst, SeqCst)
            .map(drop)
    }

    #[inline]
    fn fetch_add(&self, value: u32) -> u32 {
        self.fetch_add(value, SeqCst)
    }
}
