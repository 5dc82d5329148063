//! The line of submitters that wait for room (G8).
//!
//! Waking a submitter promises it a place, which nobody behind it may take. A future may never be
//! polled again, so its promise lasts only while no worker is free.

use alloc::collections::{BTreeMap, BTreeSet};
use core::{cmp::Reverse, iter, mem, task::Waker};

use super::queue_lock::QueueGuard;
use super::{Core, Event, Host, Start};
use crate::platform::{Platform, RunState, contain};
use crate::queue::Priority;
use crate::sync::WaiterKey;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WaiterKind {
    Thread,
    Future,
}

/// Priority, then arrival. Lesser turns come first.
type Turn = (Reverse<Priority>, u64, WaiterKind);

#[derive(Default)]
pub(super) struct Line {
    asleep: BTreeMap<Turn, Waker>,
    promised: BTreeSet<Turn>,
    /// Those whose task would be blocked, so that a free worker is no room for them.
    blocked: BTreeSet<Turn>,
    arrivals: u64,
}

impl Line {
    /// Promises a place to the first submitter that has none, and gives its waker.
    #[inline]
    pub(super) fn promise(&mut self) -> Option<Waker> {
        if !self.has_sleepers() {
            return None;
        }
        let (turn, waker) = self.asleep.pop_first()?;
        self.promised.insert(turn);
        Some(waker)
    }

    /// Takes out the first sleeper for whom one of the `places` is left, or of the `waiting_places`
    /// if its task would be blocked.
    fn pop_for(&mut self, places: usize, waiting_places: usize) -> Option<(Turn, Waker)> {
        let is_left = |turn: &Turn, places| {
            self.promised.len() < places
                || self.promised.range(..turn).take(places).count() < places
        };
        let sleepers = self.asleep.keys().take_while(|turn| is_left(turn, places));
        let fits = |turn: &&Turn| !self.blocked.contains(turn) || is_left(turn, waiting_places);
        let turn = *{ sleepers }.find(fits)?;
        self.asleep.remove_entry(&turn)
    }

    pub(super) fn has_sleepers(&self) -> bool {
        !self.asleep.is_empty()
    }

    pub(super) fn expects_thread(&self) -> bool {
        self.promised
            .iter()
            .any(|turn| turn.2 == WaiterKind::Thread)
    }

    fn remove(&mut self, turn: Turn) -> Option<Waker> {
        self.promised.remove(&turn);
        self.blocked.remove(&turn);
        self.asleep.remove(&turn)
    }
}

impl<P: Platform, T: Send> QueueGuard<'_, P, T> {
    /// Promises each free place to a submitter.
    #[inline]
    pub(super) fn offer_room(&mut self) {
        if self.back.in_line > 0 {
            self.offer_room_to_line();
        }
    }

    fn offer_room_to_line(&mut self) {
        let (back, line) = (&*self.back, &mut self.front.line);
        let worker_is_free = back.counts.free_workers(&back.settings) > back.counts.queued();
        let keeps_promise = |turn: &Turn| turn.2 == WaiterKind::Thread || !worker_is_free;
        if worker_is_free {
            line.promised.retain(keeps_promise);
        }
        // After `notify_line` some promises have no place, so only those ahead count.
        let places = back.counts.free_places(&back.settings);
        let waiting_places = back.counts.waiting_places(&back.settings);
        while let Some((turn, waker)) = line.pop_for(places, waiting_places) {
            line.promised.extend(Some(turn).filter(keeps_promise));
            self.wakeups.wakers.push(waker);
        }
    }

    /// Has every submitter in the line take its verdict again.
    pub(super) fn notify_line(&mut self) {
        let wakers = iter::from_fn(|| self.front.line.promise());
        self.wakeups.wakers.extend(wakers);
    }

    /// The same for those whose task would have been blocked, with no promise.
    pub(super) fn notify_blocked(&mut self) {
        let line = &mut self.front.line;
        let blocked = mem::take(&mut line.blocked).into_iter();
        let wakers = blocked.filter_map(|turn| line.asleep.remove(&turn));
        self.wakeups.wakers.extend(wakers);
    }

    /// How many places are promised to submitters ahead of this one, which now gives up its own.
    /// One without a turn is behind them all.
    pub(super) fn promises_ahead<H>(&mut self, waiter: Option<&mut RoomWaiter<'_, P, H>>) -> usize
    where
        H: Host<P>,
    {
        self.offer_room();
        let line = &mut self.front.line;
        let Some((turn, waiter)) = waiter.and_then(|waiter| Some((waiter.turn?, waiter))) else {
            return line.promised.len();
        };
        waiter.stale = waiter.stale.take().or(line.remove(turn));
        let places = self.back.counts.free_places(&self.back.settings);
        line.promised.range(..turn).take(places).count()
    }
}

/// A submitter that waits for room. It keeps its turn until it is dropped, and then passes its
/// promise on, so it must be dropped as soon as the wait is over.
pub(crate) struct RoomWaiter<'a, P: Platform, H: Host<P>> {
    core: &'a Core<P, H>,
    pub(crate) kind: WaiterKind,
    turn: Option<Turn>,
    /// Set if the last verdict was to wait for a spawn in flight.
    spawn: Option<WaiterKey>,
    // Cloning and dropping a waker are foreign code, so neither happens under the locks (G9).
    waker: Option<Waker>,
    stale: Option<Waker>,
}

impl<'a, P: Platform, H: Host<P>> RoomWaiter<'a, P, H> {
    pub(crate) fn new(core: &'a Core<P, H>, kind: WaiterKind) -> Self {
        let (turn, waker, stale) = (None, None, None);
        Self {
            core,
            kind,
            turn,
            spawn: None,
            waker,
            stale,
        }
    }

    /// Comes before each attempt to submit.
    pub(crate) fn set_waker(&mut self, waker: &Waker) {
        self.unsubscribe();
        (self.waker, self.stale) = (Some(waker.clone()), None);
    }

    /// Has a future woken when a spawn in flight gets further. False for a thread, which parks.
    pub(super) fn subscribe_to_spawn(&mut self, queue: &mut QueueGuard<'_, P, H::Task>) -> bool {
        if self.kind == WaiterKind::Future {
            let waiters = &mut queue.front.waiters[Event::Spawn as usize];
            self.waker = waiters.set(&mut self.spawn, self.waker.take());
        }
        self.awaits_spawn()
    }

    /// For a future whose task could not be deferred while the first worker was being spawned.
    pub(crate) fn poll_first_spawn(&mut self) {
        let (waker, core) = (self.waker.clone(), self.core);
        let mut queue = core.lock_queue();
        self.subscribe_to_spawn(&mut queue);
        let ctl = core.ctl.load();
        if queue.back.counts.started() > 0 || ctl.count() == 0 || ctl.state() >= RunState::Stop {
            queue.wakeups.wakers.extend(waker);
        }
    }

    /// Whether it has yet to learn if the pool is full.
    pub(crate) fn awaits_spawn(&self) -> bool {
        self.spawn.is_some()
    }

    fn unsubscribe(&mut self) {
        if self.awaits_spawn() {
            self.core.subscribe(Event::Spawn, &mut self.spawn, None);
        }
    }

    pub(super) fn join_line(
        &mut self,
        queue: &mut QueueGuard<'_, P, H::Task>,
        priority: Priority,
        start: Start,
    ) {
        let line = &mut queue.front.line;
        let turn = *self.turn.get_or_insert_with(|| {
            queue.back.in_line += 1;
            line.arrivals += 1;
            (Reverse(priority), line.arrivals, self.kind)
        });
        line.asleep
            .extend(self.waker.take().map(|waker| (turn, waker)));
        if start == Start::Later {
            line.blocked.insert(turn);
            // A place that it could not use goes to the next.
            queue.offer_room();
        }
    }
}

impl<P: Platform, H: Host<P>> Drop for RoomWaiter<'_, P, H> {
    fn drop(&mut self) {
        self.unsubscribe();
        let Some(turn) = self.turn else { return };
        let mut queue = self.core.lock_queue();
        let waker = queue.front.line.remove(turn);
        queue.back.in_line -= 1;
        queue.offer_room();
        drop(queue);
        for waker in [waker, self.waker.take(), self.stale.take()] {
            contain::<P>(|| drop(waker));
        }
    }
}
