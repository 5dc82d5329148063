//! What every kind of handle is made of: the owner's end of a task's cell.

use alloc::sync::Arc;
use core::{task::Waker, time::Duration};

use super::cell::{Shared, Stage};
use crate::core::{Core, Ticket, block_on};
use crate::error::JoinError;
use crate::platform::Platform;

pub(crate) struct Stub<'a, T, L> {
    cell: Arc<dyn Shared<T, L> + 'a>,
    /// Set once the pool has taken the task.
    pub(crate) ticket: Ticket,
}

impl<'a, T, L> Stub<'a, T, L> {
    pub(super) fn new(cell: Arc<dyn Shared<T, L> + 'a>) -> Self {
        let ticket = Ticket::default();
        Self { cell, ticket }
    }

    pub(crate) fn with_ticket(self, ticket: Ticket) -> Self {
        Self { ticket, ..self }
    }

    pub(crate) fn listener(&self) -> &L {
        self.cell.listener()
    }

    /// Tells this task from every other that is alive.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.cell).addr()
    }

    /// Takes the result if it is there, and otherwise leaves `waker`, if any, to be woken for it.
    pub(crate) fn poll(&self, waker: Option<&Waker>) -> Option<Result<T, JoinError>> {
        self.cell.poll(waker)
    }

    /// Takes the result if that needs no wait. G10: a worker of `core` runs a queued task for it.
    pub(crate) fn claim<P: Platform>(&self, core: &Core<P>) -> Option<Result<T, JoinError>> {
        self.poll(None).or_else(|| {
            let ran = core.run_inline_if_waiting(self.ticket);
            ran.then(|| self.poll(None))?
        })
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.cell.stage() == Stage::Waiting
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.cell.stage().is_resolved()
    }

    pub(crate) fn wait_timeout<P: Platform>(&self, timeout: Duration) -> bool {
        let mut key = None;
        let finished = block_on::<P, _>(timeout, |waker| {
            self.cell.subscribe(&mut key, waker);
            self.is_finished().then_some(())
        });
        if let Some(key) = key {
            self.cell.unsubscribe(key);
        }
        finished.is_some()
    }

    /// True if the task will never run.
    pub(crate) fn cancel<P: Platform>(&self, core: &Core<P>) -> bool {
        // A task that is not in the queue now is either committed to a worker or outside the pool.
        if self.is_waiting() {
            drop(core.withdraw(self.ticket));
        }
        self.cell.cancel()
    }
}
