//! The one allocation that a task shares with its handle: the closure, then the result.
//!
//! The cell's lock comes after all of the pool's, and no foreign code runs under it either.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::{mem, task::Waker};

use crate::core::{CancelBit, Key, Label, Runner, Task, Waiters};
use crate::error::JoinError;
use crate::platform::{Guard, Lock, Platform, contain};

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

pub(super) struct Cell<P: Platform, F: Send, T: Send>(P::Lock<State<F, T>>);

/// A cell as its handle sees it, with the closure's type forgotten.
pub(super) trait Shared<T>: CancelBit {
    fn stage(&self) -> Stage;

    /// Takes the result if it is there, and otherwise leaves `waker`, if any, to be woken for it.
    fn poll(&self, waker: Option<&Waker>) -> Option<Result<T, JoinError>>;

    /// Cancels a waiting task or interrupts a committed one. True if it will never run.
    fn cancel(&self) -> bool;
}

impl<P: Platform, F: Send, T: Send> Cell<P, F, T> {
    pub(super) fn new(body: F) -> Self {
        let (stage, body) = (Stage::Waiting, Some(body));
        Self(Lock::new(State {
            stage,
            body,
            result: None,
            owner: None,
            watchers: None,
        }))
    }

    /// Moves on to `stage`, and tells those who wait once the lock is released.
    fn announce(mut state: Guard<'_, P, State<F, T>>, stage: Stage) {
        state.stage = stage;
        let owner = state.owner.take_if(|_| stage.is_resolved());
        let watchers: Option<Vec<_>> = state.watchers.as_mut().map(|all| all.drain().collect());
        let unrun = state.body.take_if(|_| stage == Stage::Cancelled);
        drop(state);
        contain::<P>(|| drop(unrun));
        if let Some(owner) = owner {
            contain::<P>(|| owner.wake());
        }
        for watcher in watchers.into_iter().flatten() {
            contain::<P>(|| watcher.wake());
        }
    }
}

impl<P: Platform, F: Send, T: Send> Shared<T> for Cell<P, F, T> {
    fn stage(&self) -> Stage {
        self.0.lock().stage
    }

    fn poll(&self, waker: Option<&Waker>) -> Option<Result<T, JoinError>> {
        let mut waker = waker.cloned();
        let mut state = self.0.lock();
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
        let state = self.0.lock();
        let stage = state.stage;
        match stage {
            Stage::Waiting => Self::announce(state, Stage::Cancelled),
            Stage::Committed => Self::announce(state, Stage::Interrupted),
            Stage::Interrupted | Stage::Ran | Stage::Cancelled => {}
        }
        matches!(stage, Stage::Waiting | Stage::Cancelled)
    }
}

impl<P: Platform, F: Send, T: Send> CancelBit for Cell<P, F, T> {
    fn is_set(&self) -> bool {
        self.stage() == Stage::Interrupted
    }

    fn subscribe(&self, key: &mut Option<Key>, waker: &Waker) {
        let waker = waker.clone();
        let replaced = self
            .0
            .lock()
            .watchers
            .get_or_insert_default()
            .insert(key, waker);
        drop(replaced);
    }

    fn unsubscribe(&self, key: Key) {
        let removed = self
            .0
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

impl<P: Platform, F: Send, T: Send> Drop for Cell<P, F, T> {
    fn drop(&mut self) {
        // G9: a result that nobody wanted may panic as it is dropped.
        let unwanted = self.0.get_mut().result.take();
        contain::<P>(|| drop(unwanted));
    }
}

/// A cell as the pool holds it. `None` once it has run.
pub(super) struct Observed<P: Platform, F: Send, T: Send>(pub(super) Option<Arc<Cell<P, F, T>>>);

impl<P, F, T> Task for Observed<P, F, T>
where
    P: Platform,
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    const CANCELLABLE: bool = true;

    fn commit(&self) {
        if let Some(cell) = &self.0 {
            cell.0.lock().commit();
        }
    }

    fn run(mut self, label: &Label, runner: Runner<'_>) {
        let Some(cell) = self.0.take() else { return };
        let mut state = cell.0.lock();
        state.commit();
        let mut body = state.body.take();
        drop(state);
        if body.is_none() {
            return;
        }
        let mut value = None;
        let mut call = || value = body.take().map(|body| body());
        let panic = P::with_local(|local| {
            local.with_cancel_bit(Some(cell.clone()), || match runner {
                Runner::Caller => P::catch_panic(call).err(),
                Runner::Pool(host) => host.run_observed(label, &mut call),
            })
        });
        let result = panic.map(JoinError::panicked).map(Err).or(value.map(Ok));
        let mut state = cell.0.lock();
        state.result = result;
        Cell::<P, F, T>::announce(state, Stage::Ran);
    }
}

impl<P: Platform, F: Send, T: Send> Drop for Observed<P, F, T> {
    fn drop(&mut self) {
        // G7: a task that is dropped unrun resolves as cancelled.
        if let Some(cell) = &self.0 {
            Cell::<P, F, T>::announce(cell.0.lock(), Stage::Cancelled);
        }
    }
}
