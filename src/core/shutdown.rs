//! `shutdown`, `shutdown_now`, `try_terminate`, and waiting for the whole pool.

use alloc::vec::Vec;
use core::{iter, mem, time::Duration};

use super::books::Books;
use super::ctl::Snapshot;
use super::local::Visit;
use super::roster::Roster;
use super::{Core, Entry, Event, RunState, Watch, block_on};
use crate::error::WaitError;
use crate::platform::{Guard, Lock, Platform, Step, contain};

impl<P: Platform> Core<P> {
    pub(crate) fn shutdown(&self) {
        drop(self.close(RunState::Shutdown));
        self.interrupt_idle_workers();
        self.try_terminate(self.main.lock());
    }

    /// Gives the queued tasks in the order in which they would have run.
    pub(crate) fn shutdown_now(&self) -> impl Iterator<Item = Entry> + use<P> {
        let mut books = self.close(RunState::Stop);
        let mut backlog = mem::take(&mut books.back.backlog);
        let mut batch = mem::take(&mut books.front.batch);
        books.back.load = books.front.active;
        books.announce_if_idle();
        drop(books);

        let roster = self.main.lock();
        for worker in roster.workers() {
            worker.interrupt_if_busy();
            worker.interrupt_if_idle();
        }
        self.try_terminate(roster);
        self.books().wake_all(Event::Stop);
        iter::from_fn(move || backlog.pop(&mut batch))
    }

    /// The state moves under the back lock, so no task is queued after it has.
    fn close(&self, state: RunState) -> Books<'_, P> {
        let mut books = self.books();
        self.ctl.advance(state);
        books.wake_all(Event::Room);
        books.wake_all(Event::Spawn);
        books
    }

    /// Makes each idle worker look again. The others will by themselves.
    pub(super) fn interrupt_idle_workers(&self) {
        for worker in self.main.lock().workers() {
            worker.interrupt_if_idle();
        }
    }

    /// Terminates the pool if it is shut down and its last worker has gone. Follows each step
    /// that may have brought that about (G5).
    pub(super) fn try_terminate(&self, mut roster: Guard<'_, P, Roster<P>>) {
        if !roster.is_empty() || self.ctl.update(self.ctl.load(), Snapshot::tidied).is_none() {
            return;
        }
        P::record(Step::Advanced(RunState::Tidying));
        let hooks: Vec<_> = mem::take(&mut roster.on_terminated);
        drop(roster);
        self.visit(Visit::Hook, || hooks.into_iter().for_each(contain::<P>));
        self.ctl.advance(RunState::Terminated);
        self.books().wake_all(Event::Terminated);
    }

    pub(crate) fn await_termination(&self, timeout: Duration) -> Result<(), WaitError> {
        self.wait_until(Event::Terminated, timeout, |_| {
            self.state() == RunState::Terminated
        })?;
        // G5: the lock is held through the joins, so that a second waiter waits for them too.
        self.unjoined.lock().drain(..).for_each(P::join);
        Ok(())
    }

    pub(crate) fn wait_idle(&self, timeout: Duration) -> Result<(), WaitError> {
        self.wait_until(Event::Idle, timeout, Books::is_idle)
    }

    fn wait_until<'a>(
        &'a self,
        event: Event,
        timeout: Duration,
        reached: impl Fn(&Books<'a, P>) -> bool,
    ) -> Result<(), WaitError> {
        if self.is_inside_here() {
            return Err(WaitError::OwnWorker);
        }
        let mut watch = Watch::new(self, event);
        let poll = |waker: &_| {
            watch.set_waker(waker);
            let mut books = self.books();
            if reached(&books) {
                return Some(());
            }
            watch.register(&mut books.front);
            None
        };
        block_on::<P, _>(timeout, poll).ok_or(WaitError::TimedOut)
    }
}
