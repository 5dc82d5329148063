//! The one allocation that a task shares with its handle: the closure, then the result.
//!
//! The cell's lock comes after all of the pool's, and no foreign code runs under it either.

use alloc::{boxed::Box, vec::Vec};
use core::{mem, task::Waker};

use crate::core::{CancelBit, Key, Waiters};
use crate::error::JoinError;
use crate::platform::{Guard, Lock, Panic, Platform, contain};

/// A scope or a group, which hears of a task's end without waiting on its handle.
pub(crate) trait Listener: Send + Sync {
    /// The task has a result now. Called once.
    fn resolved(&self) {}

    /// The task panicked, and its handle was dropped without asking.
    fn unclaimed(&self, _panic: Panic) {}
}

impl Listener for () {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// It can still be cancelled.
    Waiting,
    /// A worker has it, and it will run.
    Committed,
    /// It was cancelled too late to keep it from running.
    Interrupted,
    /// It has run.
    Ran,
    /// It will never run.
    Cancelled,
}

impl Stage {
    pub(super) fn is_resolved(self) -> bool {
        matches!(self, Self::Ran | Self::Cancelled)
    }
}

struct State<F, T> {
    stage: Stage,
    body: Option<F>,
    result: Option<Result<T, JoinError>>,
    /// Whoever joins or awaits the handle.
    owner: Option<Waker>,
    /// Everyone else, woken by an interrupt and by resolution. Rare, so out of line.
    watchers: Option<Box<Waiters>>,
}

pub(super) struct Cell<P: Platform, F: Send, T: Send, L: Listener> {
    state: P::Lock<State<F, T>>,
    listener: L,
}

/// A cell as its handle sees it, with the closure's type forgotten.
pub(super) trait Shared<T, L>: CancelBit {
    fn listener(&self) -> &L;

    fn stage(&self) -> Stage;

    /// Takes the result if it is there, and otherwise leaves `waker`, if any, to be woken for it.
    fn poll(&self, waker: Option<&Waker>) -> Option<Result<T, JoinError>>;

    /// Cancels a waiting task or interrupts a committed one. True if it will never run.
    fn cancel(&self) -> bool;
}

impl<P: Platform, F: Send, T: Send, L: Listener> Cell<P, F, T, L> {
    pub(super) fn new(body: F, listener: L) -> Self {
        let state = Lock::new(State {
            stage: Stage::Waiting,
            body: Some(body),
            result: None,
            owner: None,
            watchers: None,
        });
        Self { state, listener }
    }

    pub(super) fn commit(&self) {
        self.state.lock().commit();
    }

    /// Takes the body in order to run it, unless the task was cancelled.
    pub(super) fn begin(&self) -> Option<F> {
        let mut state = self.state.lock();
        state.commit();
        state.body.take()
    }

    pub(super) fn end(&self, result: Result<T, JoinError>) {
        let mut state = self.state.lock();
        state.result = Some(result);
        self.announce(state, Stage::Ran);
    }

    /// G7: a task that is dropped unrun resolves as cancelled.
    pub(super) fn abandon(&self) {
        let state = self.state.lock();
        if state.stage != Stage::Cancelled {
            self.announce(state, Stage::Cancelled);
        }
    }

    /// Moves on to `stage`, and tells those who wait once the lock is released.
    fn announce(&self, mut state: Guard<'_, P, State<F, T>>, stage: Stage) {
        state.stage = stage;
        let owner = state.owner.take_if(|_| stage.is_resolved());
        let watchers: Option<Vec<_>> = state.watchers.as_mut().map(|all| all.drain().collect());
        let unrun = state.body.take_if(|_| stage == Stage::Cancelled);
        drop(state);
        contain::<P>(|| drop(unrun));
        if stage.is_resolved() {
            self.listener.resolved();
        }
        if let Some(owner) = owner {
            contain::<P>(|| owner.wake());
        }
        for watcher in watchers.into_iter().flatten() {
            contain::<P>(|| watcher.wake());
        }
    }
}

impl<P: Platform, F: Send, T: Send, L: Listener> Shared<T, L> for Cell<P, F, T, L> {
    fn listener(&self) -> &L {
        &self.listener
    }

    fn stage(&self) -> Stage {
        self.state.lock().stage
    }

    fn poll(&self, waker: Option<&Waker>) -> Option<Result<T, JoinError>> {
        let mut waker = waker.cloned();
        let mut state = self.state.lock();
        match state.stage {
            Stage::Cancelled => Some(Err(JoinError::CANCELLED)),
            Stage::Ran => {
                let result = state.result.take();
                drop(state);
                Some(result.expect("a JoinHandle was polled after it gave its result"))
            }
            Stage::Waiting | Stage::Committed | Stage::Interrupted => {
                mem::swap(&mut state.owner, &mut waker);
                None
            }
        }
    }

    fn cancel(&self) -> bool {
        let state = self.state.lock();
        let stage = state.stage;
        match stage {
            Stage::Waiting => self.announce(state, Stage::Cancelled),
            Stage::Committed => self.announce(state, Stage::Interrupted),
            Stage::Interrupted | Stage::Ran | Stage::Cancelled => {}
        }
        matches!(stage, Stage::Waiting | Stage::Cancelled)
    }
}

impl<P: Platform, F: Send, T: Send, L: Listener> CancelBit for Cell<P, F, T, L> {
    fn is_set(&self) -> bool {
        self.stage() == Stage::Interrupted
    }

    fn subscribe(&self, key: &mut Option<Key>, waker: &Waker) {
        let waker = waker.clone();
        let replaced = self
            .state
            .lock()
            .watchers
            .get_or_insert_default()
            .insert(key, waker);
        drop(replaced);
    }

    fn unsubscribe(&self, key: Key) {
        let removed = self
            .state
            .lock()
            .watchers
            .as_mut()
            .and_then(|all| all.remove(key));
        drop(removed);
    }
}

impl<F, T> State<F, T> {
    fn commit(&mut self) {
        if self.stage == Stage::Waiting {
            self.stage = Stage::Committed;
        }
    }
}

impl<P: Platform, F: Send, T: Send, L: Listener> Drop for Cell<P, F, T, L> {
    fn drop(&mut self) {
        // G9: a result that nobody wanted may panic as it is dropped.
        let unwanted = self.state.get_mut().result.take();
        contain::<P>(|| match unwanted {
            Some(Err(panicked)) => self.listener.unclaimed(panicked.into_panic()),
            value => drop(value),
        });
    }
}
