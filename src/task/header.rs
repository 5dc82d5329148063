//! What every cell begins with: the state, where the task is, and who waits for it.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use core::task::Waker;

use super::{Schedule, TaskRef, TaskSet, TimeLimit, state::State};
use crate::platform::{Lock, Platform, TaskId, Word};
use crate::queue::{Priority, Ticket};
use crate::sync::{Waiters, wake_all};

/// A place where tasks wait, such as a pool's queue. A ticket may be out of date.
pub(crate) trait Location<P: Platform>: Send + Sync {
    /// The id of a task that came here first.
    fn id(&self, ticket: Ticket) -> TaskId;

    /// Takes the task out and drops it, which cancels it. False if it is not there, unless a worker
    /// has taken it from there and is about to start it: then it holds a worker, and must run (G8).
    fn remove(&self, ticket: Ticket) -> bool;

    /// G10: runs the task on this thread, if waiting for it here could be a deadlock. If another
    /// worker is about to take it, this parks instead, unless `ready`.
    fn run_inline(
        self: Arc<Self>,
        ticket: Ticket,
        ready: &mut dyn FnMut(&Waker) -> bool,
    ) -> InlineRun;

    /// The task that this one is held for, if it is a continuation. `on_break` is woken if this one
    /// then leaves by a cancellation or a stop.
    fn antecedent(&self, _on_break: &Waker) -> Option<TaskRef<P>> {
        None
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InlineRun {
    /// The task has run, or it is not for this thread to run until it moves.
    Done,
    TryAgain,
    /// G16: it cannot start for as long as this thread waits.
    Deadlock,
}

pub(crate) struct Header<P: Platform> {
    state: P::Word,
    /// Its key in `set`. That set's lock orders every access, so the checkers need not see it.
    pub(super) key: AtomicU32,
    /// Whether it was made with a handle.
    pub(super) joinable: bool,
    /// Whether `links` has its id. That is settled before the task enters a queue, whose lock
    /// orders it.
    has_own_id: AtomicBool,
    /// Whether it is a periodic task or a retry.
    pub(super) repeats: bool,
    /// The scope or group that hears of its end.
    pub(super) set: Option<Arc<TaskSet<P>>>,
    /// This lock comes after all others, and no foreign code runs under it either.
    pub(super) links: P::Lock<Links<P>>,
}

pub(super) struct Links<P: Platform> {
    /// Unless the location gives it.
    id: Option<TaskId>,
    /// Where the task was last placed.
    pub(super) location: Option<Arc<dyn Location<P>>>,
    pub(super) ticket: Ticket,
    /// G15: it was accepted before it entered its queue, so no policy evicts it.
    pinned: bool,
    /// Whoever joins or awaits the handle.
    pub(super) joiner: Option<Waker>,
    /// The joiner is a continuation, to be woken by nothing but the task's end.
    pub(super) continued: bool,
    pub(super) watchers: Option<Box<Watchers<P>>>,
}

/// Rare, and so out of line.
pub(super) struct Watchers<P: Platform> {
    /// Woken when the task moves, is interrupted or resolves.
    pub(super) wakers: Waiters,
    /// The scopes and groups to which the running task passes its interrupt (G6).
    pub(super) sets: Vec<Arc<TaskSet<P>>>,
    pub(super) limit: Option<TimeLimit<P>>,
    pub(super) schedule: Option<Arc<dyn Schedule<P>>>,
}

impl<P: Platform> Links<P> {
    pub(super) fn watchers(&mut self) -> &mut Watchers<P> {
        let (wakers, sets, limit, schedule) = Default::default();
        self.watchers.get_or_insert_with(|| {
            Box::new(Watchers {
                wakers,
                sets,
                limit,
                schedule,
            })
        })
    }

    /// Differs after each move.
    pub(super) fn place(&self) -> (Option<usize>, Ticket) {
        (
            self.location.as_ref().map(|it| Arc::as_ptr(it).addr()),
            self.ticket,
        )
    }
}

impl<P: Platform> Header<P> {
    #[inline]
    pub(super) fn new(joinable: bool, set: Option<Arc<TaskSet<P>>>) -> Self {
        let (id, location, ticket, joiner, watchers) = Default::default();
        let links = Lock::new(Links {
            id,
            location,
            ticket,
            pinned: false,
            joiner,
            continued: false,
            watchers,
        });
        let (state, key) = (Word::new(State::new(joinable).0), AtomicU32::new(0));
        Self {
            state,
            key,
            joinable,
            has_own_id: AtomicBool::new(false),
            repeats: false,
            set,
            links,
        }
    }

    #[inline]
    pub(crate) fn state(&self) -> State {
        State(self.state.load())
    }

    /// Applies `transition`, and gives the state before it, or the one that it declined. `guess`
    /// saves a load; it must be a true reading or one that the transition accepts.
    #[inline]
    pub(super) fn update(
        &self,
        mut guess: State,
        transition: impl Fn(State) -> Option<State>,
    ) -> Result<State, State> {
        loop {
            let next = transition(guess).ok_or(guess)?;
            match self.state.compare_exchange(guess.0, next.0) {
                Ok(()) => return Ok(guess),
                Err(actual) => guess = State(actual),
            }
        }
    }

    /// The state in which it was made, which is the best guess for a waiting task.
    #[inline]
    pub(super) fn fresh(&self) -> State {
        State::new(self.joinable)
    }

    pub(crate) fn must_run(&self) -> bool {
        self.set.is_some() && !self.joinable
    }

    /// Whether anyone will hear of its end, and so of its panic.
    pub(crate) fn is_observed(&self) -> bool {
        self.set.is_some() || self.joinable
    }

    /// Whether anyone may cancel or interrupt it.
    #[inline]
    pub(crate) fn is_tracked(&self) -> bool {
        self.is_observed() || self.state().is_limited()
    }

    #[inline]
    pub(crate) fn place(&self, location: Arc<dyn Location<P>>, ticket: Ticket) {
        let mut links = self.links.lock();
        (links.location, links.ticket) = (Some(location), ticket);
    }

    /// For a task that is in no queue. Gives the id that it keeps from now on: `id`, unless it has
    /// one already.
    pub(crate) fn keep_id(&self, id: TaskId, priority: Priority) -> TaskId {
        let mut links = self.links.lock();
        let (id, _left) = (*links.id.get_or_insert(id), links.location.take());
        (links.ticket, links.pinned) = (Ticket::unqueued(priority, 0), false);
        drop(links);
        self.has_own_id.store(true, Relaxed);
        id
    }

    /// For a new task that waits at `location`, outside any queue.
    pub(crate) fn hold(&self, id: TaskId, priority: Priority, location: Arc<dyn Location<P>>) {
        let mut links = self.links.lock();
        (links.id, links.location) = (Some(id), Some(location));
        links.ticket = Ticket::unqueued(priority, 0);
        self.has_own_id.store(true, Relaxed);
    }

    /// Whether its id is another than its queue gives it.
    #[inline]
    pub(crate) fn has_own_id(&self) -> bool {
        self.has_own_id.load(Relaxed)
    }

    /// Has a continuation woken by the task's end. Gives whether that has come already, the task's
    /// priority, and the waker that this displaces.
    pub(crate) fn wake_at_end(&self, waker: Waker) -> (bool, Priority, Option<Waker>) {
        let (state, (priority, old)) = self.watch(|links| {
            links.continued = true;
            (links.ticket.priority(), links.joiner.replace(waker))
        });
        (state.is_resolved(), priority, old)
    }

    /// Exempts the task from eviction for as long as it waits, and gives its priority.
    pub(crate) fn pin(&self) -> Priority {
        let mut links = self.links.lock();
        links.pinned = true;
        links.ticket.priority()
    }

    pub(crate) fn is_pinned(&self) -> bool {
        self.links.lock().pinned
    }

    pub(crate) fn id(&self) -> Option<TaskId> {
        let links = self.links.lock();
        links
            .id
            .or_else(|| Some(links.location.as_ref()?.id(links.ticket)))
    }

    pub(crate) fn priority(&self) -> Priority {
        self.links.lock().ticket.priority()
    }

    pub(super) fn location(&self) -> Option<(Arc<dyn Location<P>>, Ticket)> {
        let links = self.links.lock();
        Some((links.location.clone()?, links.ticket))
    }

    /// Registers through `register`, and gives a state that no later change can follow unnoticed.
    pub(super) fn watch<R>(&self, register: impl FnOnce(&mut Links<P>) -> R) -> (State, R) {
        let mut links = self.links.lock();
        let state = self.update(self.fresh(), State::watched);
        (state.unwrap_or_else(|state| state), register(&mut links))
    }

    /// Follows a change from the state `before`.
    #[inline]
    pub(super) fn notify(&self, before: State) {
        if before.is_watched() {
            let (mut links, now) = (self.links.lock(), self.state());
            // G6: late news of a move would reach the task's own interrupt callbacks.
            if now.is_running() && !now.is_interrupted() {
                return;
            }
            let mut others = Vec::new();
            if let Some(watchers) = &mut links.watchers {
                watchers.wakers.move_to(&mut others);
            }
            let is_due = !links.continued || now.is_resolved();
            let joiner = links.joiner.take_if(|_| is_due);
            drop(links);
            wake_all::<P>(joiner.into_iter().chain(others));
        }
    }
}
