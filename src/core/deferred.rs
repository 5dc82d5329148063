//! Deferred tasks: accepted now, held outside the queue, and enqueued when they are due (G15).
//!
//! The core only counts them. While there is one, the last worker stays, so the pool does not
//! terminate and a due task never lacks a thread. A stop forgets them all.

use alloc::sync::Arc;
use core::mem::{self, ManuallyDrop};

use super::add_worker::{Need, NotAdded};
use super::execute::{Attempt, Verdict};
use super::queue_lock::Back;
use super::{Cause, Core, Host, WaiterKind};
use crate::platform::{Lock, Platform, RunState, Step};
use crate::queue::Priority;

/// Whether `wait_idle` waits for a deferred task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Deferral {
    Awaited,
    /// It has no end to wait for, and its holder gives it up at a shutdown.
    Background,
}

/// What is left to do for a task that was enqueued, once its holder has released its own lock.
#[must_use = "pass it to `Core::finish_release`"]
pub(crate) struct Released {
    /// Add a worker, if the count is below this.
    pub(super) limit: Option<u32>,
}

impl<P: Platform, H: Host<P>> Core<P, H> {
    /// Accepts a task that needs no room yet, and gives it a number. `is_follow_up` tells whether a
    /// pool that is shut down takes it. It may start a thread, so the caller holds no lock. A future
    /// gets `Full` where a thread would wait for a spawn in flight.
    pub(crate) fn defer(
        self: &Arc<Self>,
        deferral: Deferral,
        caller: WaiterKind,
        is_follow_up: impl FnOnce() -> bool,
    ) -> Result<u64, Cause> {
        let mut back = self.back.lock();
        match self.state() {
            RunState::Running => {}
            RunState::Shutdown if is_follow_up() => back.follow_up = true,
            _ => {
                P::record(Step::RefusedShutDown);
                return Err(Cause::ShutDown);
            }
        }
        // First, or the worker that is started for it could leave again.
        back.counts.task_deferred(deferral);
        let number = back.next_number();
        P::record(Step::Deferred(self.id.task(number)));
        let has_worker = back.counts.started() > 0;
        drop(back);
        if !has_worker {
            self.ensure_worker(caller)
                .inspect_err(|_| self.forget_deferred(deferral))?;
        }
        Ok(number)
    }

    #[cold]
    fn ensure_worker(self: &Arc<Self>, caller: WaiterKind) -> Result<(), Cause> {
        let (mut attempt, mut error) = (self.first_attempt(), None);
        loop {
            let (queue, ctl) = (self.lock_queue(), self.ctl.load());
            if ctl.state() >= RunState::Stop {
                P::record(Step::RefusedShutDown);
                return Err(Cause::ShutDown);
            } else if queue.back.counts.started() > 0 {
                return Ok(());
            }
            match Verdict::with_no_worker(ctl, attempt) {
                Verdict::AddWorker { limit } => {
                    drop(queue);
                    let added = self.add_worker(&mut None, ctl, limit, RunState::Shutdown);
                    if let Err(NotAdded::NoThread(refusal)) = added {
                        (attempt, error) = (Attempt::Refused, Some(refusal));
                    }
                }
                Verdict::AwaitSpawn => {
                    P::record(Step::AwaitSpawn);
                    if caller == WaiterKind::Future {
                        return Err(Cause::Full);
                    }
                    self.await_spawn(queue);
                }
                _ => {
                    P::record(Step::RefusedNoThread);
                    drop(queue);
                    return Err(Cause::no_thread(error));
                }
            }
        }
    }

    /// Enqueues a deferred task under a new number, whatever the capacity. It fails only from Stop
    /// on. It runs no foreign code, so a holder calls it under its own lock, and a stop finds the
    /// task in one place or the other.
    pub(crate) fn release_deferred(
        self: &Arc<Self>,
        deferral: Deferral,
        task: H::Task,
        priority: Priority,
    ) -> Result<Released, H::Task> {
        let (mut back, ctl) = (self.back.lock(), self.ctl.load());
        if ctl.state() >= RunState::Stop {
            return Err(task);
        }
        back.follow_up |= ctl.state() == RunState::Shutdown;
        if back.verdict(ctl, Attempt::NotYet, 0) != Verdict::Queue {
            // Any other verdict needs exact counts.
            back = self.lock_front_too(back).back;
        }
        let limit = match back.verdict(ctl, Attempt::NotYet, 0) {
            Verdict::AddWorker { limit } if !back.settings.paused => Some(limit),
            _ => None,
        };
        P::record(Step::Released);
        back.undefer(deferral);
        self.enqueue(back, ManuallyDrop::new(task), priority);
        Ok(Released { limit })
    }

    /// Grows the pool as a submission would have. A refused thread is no harm: a worker is there.
    pub(crate) fn finish_release(self: &Arc<Self>, released: Released) {
        if let Some(limit) = released.limit.filter(|_| !self.is_spawning_here()) {
            _ = self.add_worker(&mut None, self.ctl.load(), limit, RunState::Shutdown);
            // G4: other releases may have chosen the same slot.
            self.add_spare_workers(Need::Backlog);
        }
    }

    /// A deferred task will never be enqueued. It may wake wakers, so the caller holds no lock.
    pub(crate) fn forget_deferred(&self, deferral: Deferral) {
        let mut back = self.back.lock();
        // A stop has forgotten it already.
        if back.counts.has_deferred(deferral) {
            P::record(Step::Forgot);
            back.undefer(deferral);
            if deferral == Deferral::Awaited && back.counts.awaited() == 0 {
                self.lock_front_too(back).notify_if_idle();
            }
        }
    }
}

impl<P: Platform, T> Back<P, T> {
    pub(super) fn undefer(&mut self, deferral: Deferral) {
        self.counts.task_undeferred(deferral);
        if self.counts.outside() == 0 {
            self.dismiss_last_worker();
        }
    }

    /// Unparks the worker that stayed only for deferred tasks, if one did, to look again.
    pub(super) fn dismiss_last_worker(&mut self) {
        if mem::take(&mut self.last_worker_stays) {
            self.idle.unpark_all();
        }
    }
}
