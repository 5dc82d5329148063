//! The wakers of those who wait for one event.

use alloc::vec::Vec;
use core::task::Waker;

use slab::Slab;

use crate::platform::{Platform, contain};

/// A waiter's entry, from its first registration until it is removed.
pub(crate) struct WaiterKey(usize);

/// It lives under a lock. Whatever comes out is woken or dropped outside that lock (G9).
#[derive(Default)]
pub(crate) struct Waiters(Slab<Option<Waker>>);

impl Waiters {
    /// Registers `waker`, or with `None` removes the entry. Gives the waker that was there.
    #[must_use]
    pub(crate) fn set(
        &mut self,
        key: &mut Option<WaiterKey>,
        waker: Option<Waker>,
    ) -> Option<Waker> {
        let old = key.take().and_then(|key| self.0.remove(key.0));
        if waker.is_some() {
            *key = Some(WaiterKey(self.0.insert(waker)));
        } else if self.0.is_empty() {
            // Otherwise `move_to` would walk the vacant entries for ever after.
            self.0.clear();
        }
        old
    }

    #[inline]
    pub(crate) fn move_to(&mut self, wakers: &mut Vec<Waker>) {
        if !self.0.is_empty() {
            wakers.extend(self.0.iter_mut().filter_map(|(_, waker)| waker.take()));
        }
    }
}

/// G9: one waker's panic does not keep the others asleep.
#[inline]
pub(crate) fn wake_all<P: Platform>(wakers: impl IntoIterator<Item = Waker>) {
    for waker in wakers {
        contain::<P>(|| waker.wake());
    }
}
