//! A counter that threads raise without a lock, until a lock's holder closes it to read it.

use crossbeam_utils::CachePadded;

use crate::platform::{Platform, Word};

const CLOSED: u32 = 1 << 31;

/// Its users see to it that there are fewer than 2^31 increments, refused ones included, from one
/// opening to the next.
pub(crate) struct Counter<P: Platform>(CachePadded<P::Word>);

impl<P: Platform> Counter<P> {
    pub(crate) fn open() -> Self {
        Self(CachePadded::new(Word::new(0)))
    }

    pub(crate) fn closed() -> Self {
        Self(CachePadded::new(Word::new(CLOSED)))
    }

    /// Gives the count before, or `None` if the counter is closed.
    #[inline]
    pub(crate) fn increment(&self) -> Option<usize> {
        let before = self.0.fetch_add(1);
        (before < CLOSED).then_some(before as usize)
    }

    /// Closes an open counter, and gives its count.
    pub(crate) fn close(&self) -> usize {
        self.0.fetch_add(CLOSED) as usize
    }

    /// Starts again from zero.
    pub(crate) fn reopen(&self) {
        self.0.store(0);
    }
}
