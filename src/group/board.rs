//! Where a group's tasks say that they have ended: a stack of slot numbers, without a lock.
//!
//! Each task holds its own link. The one reader takes the whole stack at once and a slot is reused
//! only after that, so a push that succeeds has always linked to the true top.

use alloc::sync::Arc;
use core::task::Waker;

use crate::platform::{Lock, Platform, Word};
use crate::task::Listener;

const EMPTY: u32 = u32::MAX;
/// Empty, and the reader wants to be woken.
const WATCHED: u32 = u32::MAX - 1;
/// In a link: the task is not in the group after all, and must post nothing.
const DISOWNED: u32 = u32::MAX - 2;

fn slot(word: u32) -> Option<usize> {
    (word < DISOWNED).then_some(word as usize)
}

pub(super) struct Board<P: Platform> {
    top: P::Word,
    /// A parker, so no foreign code.
    reader: P::Lock<Option<Waker>>,
}

impl<P: Platform> Board<P> {
    pub(super) fn new() -> Self {
        Self {
            top: Word::new(EMPTY),
            reader: Lock::new(None),
        }
    }

    /// Takes the stack, and gives the slot of the task that ended last.
    pub(super) fn take(&self) -> Option<usize> {
        let mut top = self.top.load();
        while slot(top).is_some()
            && let Err(actual) = self.top.compare_exchange(top, EMPTY)
        {
            top = actual;
        }
        slot(top)
    }

    /// Whether there is something to take. If not, the next post wakes `waker`.
    pub(super) fn poll(&self, waker: &Waker) -> bool {
        *self.reader.lock() = Some(waker.clone());
        let watched = self.top.compare_exchange(EMPTY, WATCHED);
        watched.is_err_and(|top| top != WATCHED)
    }
}

/// One task's notice, which it posts as it ends.
pub(super) struct Notice<P: Platform> {
    board: Arc<Board<P>>,
    slot: u32,
    link: P::Word,
}

impl<P: Platform> Notice<P> {
    pub(super) fn new(board: &Arc<Board<P>>, slot: usize) -> Self {
        let slot = u32::try_from(slot).ok().filter(|&slot| slot < DISOWNED);
        Self {
            board: board.clone(),
            slot: slot.expect("a group holds fewer than 2^32 - 3 tasks at once"),
            link: Word::new(EMPTY),
        }
    }

    pub(super) fn slot(&self) -> usize {
        self.slot as usize
    }

    /// The slot of the task that ended just before this one, in the stack that was taken.
    pub(super) fn earlier(&self) -> Option<usize> {
        slot(self.link.load())
    }

    /// For a task that the pool has not accepted, and that nobody else has yet.
    pub(super) fn disown(&self) {
        self.link.store(DISOWNED);
    }
}

impl<P: Platform> Listener for Notice<P> {
    fn resolved(&self) {
        if self.link.load() == DISOWNED {
            return;
        }
        let mut top = self.board.top.load();
        loop {
            self.link.store(top);
            match self.board.top.compare_exchange(top, self.slot) {
                Ok(()) => break,
                Err(actual) => top = actual,
            }
        }
        if top == WATCHED {
            let reader = self.board.reader.lock().take();
            reader.into_iter().for_each(Waker::wake);
        }
    }
}
