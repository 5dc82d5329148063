//! What the two queue locks guard: the queue's two ends, and the counts that admission needs.

use alloc::{sync::Arc, task::Wake, vec::Vec};
use core::{mem, task::Waker};

use super::add_worker::Start;
use super::idle::IdleStack;
use super::wait::{Event, Waiters};
use super::{Core, Entry, Priority, Settings, TaskId, Ticket};
use crate::closure::{Arena, Closure};
use crate::platform::{Guard, Lock, Platform, Step, contain};
use crate::queue::{Backlog, Lane};
use crate::stats::Stats;

pub(super) struct Back<P: Platform> {
    pub(super) settings: Settings,
    pub(super) backlog: Backlog<Closure>,
    pub(super) arena: Arena,
    pub(super) idle: IdleStack<P>,
    /// Accepted tasks that wait or hold a worker, plus [`Front::released`]. Erring high is safe
    /// for admitting, so a submitter needs the front lock only before it grows or refuses.
    pub(super) load: usize,
    /// Workers whose thread exists (G3). `ctl` counts these and the spawns in flight.
    pub(super) started: u32,
    /// Workers that have yet to collect their first task.
    pub(super) starting: Vec<Start>,
    pub(super) largest: u32,
    pub(super) discarded: u64,
    rejected: u64,
    next_id: u64,
    /// For tasks that were not accepted. They would leave holes in the queue's ids.
    next_outside_id: u64,
}

impl<P: Platform> Back<P> {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            settings,
            backlog: Backlog::default(),
            arena: Arena::default(),
            idle: IdleStack::new(),
            load: 0,
            started: 0,
            starting: Vec::new(),
            largest: 0,
            discarded: 0,
            rejected: 0,
            next_id: 0,
            next_outside_id: 10_u64.pow(18),
        }
    }

    #[inline]
    pub(super) fn fresh_id(&mut self) -> TaskId {
        self.next_id += 1;
        TaskId(self.next_id - 1)
    }

    /// How much of the load need not wait. Workers above max take no further task, so they count
    /// only while they are among the `active`.
    #[inline]
    pub(super) fn served(&self, active: usize) -> usize {
        active.max(self.started.min(self.settings.max) as usize)
    }

    /// G2 and G8: capacity counts exactly the tasks that must wait.
    #[inline]
    pub(super) fn has_room(&self, active: usize) -> bool {
        let fits = |capacity: usize| self.load < capacity.saturating_add(self.served(active));
        self.settings.capacity.is_none_or(fits)
    }

    pub(super) fn has_surplus(&self) -> bool {
        self.started > self.settings.max
    }
}

#[derive(Default)]
// What changes with each task comes first, to share a cache line with the lock.
#[repr(C)]
pub(super) struct Front {
    /// Tasks that have ended and are still in [`Back::load`].
    pub(super) released: usize,
    /// Tasks that hold a worker, as admission sees it.
    pub(super) active: usize,
    /// Tasks that a worker has taken and is not done with. That includes inline runs and
    /// resolving a handle, which `wait_idle` waits for and admission does not.
    pub(super) in_hand: usize,
    pub(super) completed: u64,
    /// The head of the queue.
    pub(super) batch: Lane<Closure>,
    pub(super) panicked: u64,
    pub(super) waiters: [Waiters; Event::COUNT],
}

/// Both queue locks, under which the load is exact. Wake-ups wait until they are released (G9).
pub(super) struct Books<'a, P: Platform> {
    // Dropped in this order.
    pub(super) front: Guard<'a, P, Front>,
    pub(super) back: Guard<'a, P, Back<P>>,
    pub(super) due: Wakeups<P>,
}

pub(super) struct Wakeups<P: Platform> {
    pub(super) searcher: Option<Arc<P::Parker>>,
    wakers: Vec<Waker>,
}

impl<P: Platform> Drop for Wakeups<P> {
    #[inline]
    fn drop(&mut self) {
        if let Some(searcher) = &self.searcher {
            searcher.wake_by_ref();
        }
        for waker in mem::take(&mut self.wakers) {
            contain::<P>(|| waker.wake());
        }
    }
}

impl<P: Platform> Books<'_, P> {
    pub(super) fn queued(&self) -> usize {
        self.back.load - self.front.active
    }

    pub(super) fn is_idle(&self) -> bool {
        self.back.load == 0 && self.front.in_hand == 0
    }

    pub(super) fn wake_all(&mut self, event: Event) {
        self.due
            .wakers
            .extend(self.front.waiters[event as usize].drain());
    }

    pub(super) fn offer_room(&mut self) {
        if self.back.has_room(self.front.active) {
            self.due
                .wakers
                .extend(self.front.waiters[Event::Room as usize].pop());
        }
    }

    pub(super) fn announce_if_idle(&mut self) {
        if self.is_idle() {
            self.wake_all(Event::Idle);
        }
    }

    /// Workers take from the batch without a look at the settings, so it stays empty for as long
    /// as one of them ought to leave.
    pub(super) fn recall_batch_from_surplus(&mut self) {
        if self.back.has_surplus() {
            self.back.backlog.recall(&mut self.front.batch);
        }
    }

    /// Takes back an accepted task that no worker has in hand.
    pub(super) fn withdraw(&mut self, ticket: Ticket) -> Option<Entry> {
        let queued = self
            .front
            .batch
            .remove(ticket)
            .or_else(|| self.back.backlog.remove(ticket));
        let entry = queued.map(|task| (ticket.id, task)).or_else(|| {
            let mut starts = self.back.starting.iter_mut();
            let first =
                starts.find_map(|start| start.first.take_if(|first| first.0 == ticket.id))?;
            self.front.active -= 1;
            Some(first)
        })?;
        P::record(Step::Withdrawn(ticket.id));
        self.back.load -= 1;
        self.offer_room();
        Some(entry)
    }
}

/// What became of a task that the pool did not accept.
#[derive(Clone, Copy)]
pub(crate) enum Tally {
    Rejected,
    Discarded,
    /// Its submitter, or a handler, sees to it.
    Diverted,
}

impl<P: Platform> Core<P> {
    pub(super) fn books(&self) -> Books<'_, P> {
        self.books_from(self.back.lock())
    }

    pub(super) fn books_from<'a>(&'a self, mut back: Guard<'a, P, Back<P>>) -> Books<'a, P> {
        let mut front = self.front.lock();
        back.load -= mem::take(&mut front.released);
        Books {
            front,
            back,
            due: Wakeups {
                searcher: None,
                wakers: Vec::new(),
            },
        }
    }

    /// Takes a waiting task back for good. Its place is free when this returns (G8).
    pub(crate) fn withdraw(&self, ticket: Ticket) -> Option<Closure> {
        let mut books = self.books();
        let (_, task) = books.withdraw(ticket)?;
        books.announce_if_idle();
        Some(task)
    }

    pub(crate) fn is_queued(&self, ticket: Ticket) -> bool {
        let books = self.books();
        books.front.batch.holds(ticket) || books.back.backlog.holds(ticket)
    }

    pub(crate) fn max_threads(&self) -> u32 {
        self.back.lock().settings.max
    }

    /// Counts a task that the pool did not accept, and gives it an id.
    pub(crate) fn tally(&self, tally: Tally) -> Ticket {
        let mut back = self.back.lock();
        match tally {
            Tally::Rejected => back.rejected += 1,
            Tally::Discarded => back.discarded += 1,
            Tally::Diverted => {}
        }
        back.next_outside_id += 1;
        Ticket::unqueued(Priority::NORMAL, TaskId(back.next_outside_id))
    }

    pub(crate) fn stats(&self) -> Stats {
        let books = self.books();
        Stats {
            threads: books.back.started as usize,
            active: books.front.active,
            largest: books.back.largest as usize,
            queued: books.queued(),
            completed: books.front.completed,
            panicked: books.front.panicked,
            rejected: books.back.rejected,
            discarded: books.back.discarded,
        }
    }
}
