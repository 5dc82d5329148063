//! Waiting. Threads and futures both wait through wakers, so each wait is written once.

use alloc::collections::BTreeMap;
use core::{mem, task::Waker, time::Duration};

use super::{Core, books::Front};
use crate::platform::{Lock, Parker, Platform, contain};

/// Something to wait for. A wake-up only says that it is worth looking again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    /// Each freed place wakes one waiter.
    Room,
    /// A spawn in flight has got further.
    Spawn,
    Idle,
    /// `shutdown_now` has interrupted the workers.
    Stop,
    Terminated,
}

impl Event {
    pub(super) const COUNT: usize = Self::Terminated as usize + 1;
}

/// A waiter's place in line. It keeps that place when it has to wait again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(u64);

/// Wakers in order of arrival. Whatever comes out is woken or dropped outside the lock (G9).
#[derive(Default)]
pub(crate) struct Waiters {
    wakers: BTreeMap<Key, Waker>,
    next: u64,
}

impl Waiters {
    /// Gives back the waker that this one replaces.
    #[must_use]
    pub(crate) fn insert(&mut self, key: &mut Option<Key>, waker: Waker) -> Option<Waker> {
        self.next += 1;
        self.wakers
            .insert(*key.get_or_insert(Key(self.next)), waker)
    }

    #[must_use]
    pub(crate) fn remove(&mut self, key: Key) -> Option<Waker> {
        self.wakers.remove(&key)
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<Waker> {
        if self.wakers.is_empty() {
            return None;
        }
        self.wakers.pop_first().map(|(_, waker)| waker)
    }

    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Waker> {
        core::iter::from_fn(|| self.pop())
    }
}

/// One waiter's interest in an event, until it is dropped.
pub(crate) struct Watch<'a, P: Platform> {
    core: &'a Core<P>,
    event: Event,
    key: Option<Key>,
    /// The waker to register next, or the one that it replaced.
    spare: Option<Waker>,
}

impl<'a, P: Platform> Watch<'a, P> {
    pub(crate) fn new(core: &'a Core<P>, event: Event) -> Self {
        Self {
            core,
            event,
            key: None,
            spare: None,
        }
    }

    /// Comes before each registration, since cloning a waker is foreign code (G9).
    pub(crate) fn set_waker(&mut self, waker: &Waker) {
        self.spare = Some(waker.clone());
    }

    pub(super) fn register(&mut self, front: &mut Front) {
        let waker = self.spare.take().expect("a waker was set");
        self.spare = front.waiters[self.event as usize].insert(&mut self.key, waker);
    }

    /// Has `waker` woken by the next event.
    pub(crate) fn subscribe(&mut self, waker: &Waker) {
        self.set_waker(waker);
        self.register(&mut self.core.front.lock());
    }
}

impl<P: Platform> Drop for Watch<'_, P> {
    fn drop(&mut self) {
        let Some(key) = self.key else { return };
        let mut books = self.core.books();
        let waker = books.front.waiters[self.event as usize].remove(key);
        if self.event == Event::Room {
            // This waiter may have been woken for a place that it did not take.
            books.offer_room();
        }
        drop(books);
        contain::<P>(|| drop((waker, mem::take(&mut self.spare))));
    }
}

/// Calls `poll` until it gives a value, sleeping in between until its waker is woken. Gives
/// `None` if the value is not there after `timeout`.
pub(crate) fn block_on<P: Platform, T>(
    timeout: Duration,
    mut poll: impl FnMut(&Waker) -> Option<T>,
) -> Option<T> {
    let parker = P::parker();
    let waker = Waker::from(parker.clone());
    let time_left = countdown::<P>(timeout);
    loop {
        if let Some(value) = poll(&waker) {
            return Some(value);
        }
        park_for::<P>(&parker, time_left()?);
    }
}

/// Gives a function for what is left of `timeout` from now, if anything. `Duration::MAX` stays that.
pub(crate) fn countdown<P: Platform>(timeout: Duration) -> impl Fn() -> Option<Duration> {
    let began = (timeout != Duration::MAX).then(P::now);
    move || {
        let waited = began.map_or(Duration::ZERO, |began| P::now().saturating_sub(began));
        (waited < timeout).then(|| timeout - waited)
    }
}

/// `Duration::MAX` is for ever.
pub(super) fn park_for<P: Platform>(parker: &P::Parker, timeout: Duration) {
    parker.park((timeout != Duration::MAX).then_some(timeout));
}
