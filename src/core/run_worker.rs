//! `run_worker`: a worker's life, and the running of one task.

use alloc::sync::Arc;

use super::add_worker::Phase;
use super::books::Front;
use super::roster::Exit;
use super::task::Host;
use super::worker::Worker;
use super::{Core, Entry, Event, Label, Local, RunState, Runner, TaskId, Ticket};
use crate::closure::Closure;
use crate::platform::{Lock, Panic, Platform, Step, WorkerId, contain};

/// Whether a task holds a worker, as admission sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
enum Footing {
    OwnWorker,
    Inline,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
enum Ending {
    /// It was cancelled while no pool had it.
    Skipped,
    Returned,
    Panicked,
    /// It has a handle, so it was counted before that resolved (G8).
    Counted,
}

/// A task that has ended and is still in hand. Counting a task without a handle is left to
/// `get_task`, which needs the front lock anyway. With no padding, it stays in registers.
#[derive(Clone, Copy)]
pub(super) struct Ended {
    id: TaskId,
    ending: Ending,
    footing: Footing,
}

impl Front {
    /// Puts a task into a worker's hands.
    #[inline(always)]
    pub(super) fn hand_over<P: Platform>(&mut self, worker: WorkerId, mut entry: Entry) -> Entry {
        P::record(Step::Took(worker, entry.0));
        entry.1.commit();
        self.in_hand += 1;
        entry
    }

    /// Counts a task and frees its worker. Gives the blocked submitter to wake for that.
    #[inline]
    #[must_use]
    pub(super) fn settle<P: Platform>(&mut self, ended: Ended) -> Option<core::task::Waker> {
        if ended.ending == Ending::Counted {
            return None;
        }
        P::record(Step::Finished(ended.id));
        self.completed += u64::from(ended.ending != Ending::Skipped);
        if ended.ending == Ending::Panicked {
            self.panicked += 1;
        }
        if ended.footing == Footing::Inline {
            return None;
        }
        self.active -= 1;
        self.released += 1;
        self.waiters[Event::Room as usize].pop()
    }
}

/// Hosts one task.
struct Run<'a, P: Platform> {
    core: &'a Core<P>,
    local: &'a Local<P>,
    ended: Ended,
}

impl<P: Platform> Run<'_, P> {
    #[inline(always)]
    fn attend(&mut self, label: &Label, body: impl FnOnce()) -> Option<Panic> {
        let body = || self.local.as_task(|| P::catch_panic(body).err());
        let panic = self.core.hooks.around_task(self.ended.id, label, body);
        self.ended.ending = if panic.is_some() {
            Ending::Panicked
        } else {
            Ending::Returned
        };
        panic
    }

    #[inline(always)]
    fn attend_unobserved(&mut self, label: &Label, body: impl FnOnce()) {
        if let Some(panic) = self.attend(label, body) {
            contain::<P>(|| drop(panic));
        }
    }
}

impl<P: Platform> Host for Run<'_, P> {
    fn run_unobserved(&mut self, label: &Label, body: &mut dyn FnMut()) {
        self.attend_unobserved(label, body);
    }

    fn run_observed(&mut self, label: &Label, body: &mut dyn FnMut()) -> Option<Panic> {
        let panic = self.attend(label, body);
        self.core.settle(self.ended);
        self.ended.ending = Ending::Counted;
        panic
    }
}

impl<P: Platform> Core<P> {
    pub(super) fn thread_main(self: Arc<Self>, worker: &Arc<Worker<P>>) {
        if self.books().mark_started(worker.id) {
            let exit = P::with_local(|local| {
                local.as_worker(&self, worker, || self.run_worker(worker, local))
            });
            self.process_worker_exit(worker.id, exit);
        }
    }

    fn run_worker(self: &Arc<Self>, worker: &Arc<Worker<P>>, local: &Local<P>) -> Exit {
        worker.lock(&self.ctl);
        self.hooks.thread_started();
        let first = self.books().collect_first(worker.id);
        let mut last = first.map(|entry| self.run_task(local, entry, Footing::OwnWorker));
        loop {
            if let Some(done) = last.take_if(|done| done.ending == Ending::Panicked) {
                self.put_down(done);
                if self.hand_over_slot(worker.id) {
                    return Exit::Replaced;
                }
            }
            let Some(entry) = self.get_task(worker, last) else {
                return Exit::Left;
            };
            last = Some(self.run_task(local, entry, Footing::OwnWorker));
        }
    }

    /// Replaces a worker whose task panicked. The slot passes straight to the new thread, so the
    /// count never dips, and a worker that cannot be replaced simply stays (G3). One that is not
    /// needed goes on to `get_task`, which sends it away.
    fn hand_over_slot(self: &Arc<Self>, id: WorkerId) -> bool {
        let books = self.books();
        let has_future = self.state() == RunState::Running || books.queued() > 0;
        let needed = has_future && !books.back.has_surplus();
        drop(books);
        let replaced = needed && self.start_worker(&mut None, Phase::Inheriting).is_ok();
        if replaced {
            P::record(Step::Replaced(id));
        }
        replaced
    }

    #[inline(always)]
    fn run_task(&self, local: &Local<P>, (id, task): Entry, footing: Footing) -> Ended {
        let ended = Ended {
            id,
            ending: Ending::Skipped,
            footing,
        };
        let host = || Run {
            core: self,
            local,
            ended,
        };
        if task.is_bare() {
            // The same as below, with one indirect call instead of three and no host in memory.
            let mut run = host();
            run.attend_unobserved(&Label::NONE, || task.run(Runner::Caller));
            run.ended
        } else {
            let mut run = host();
            task.run(Runner::Pool(&mut run));
            run.ended
        }
    }

    fn settle(&self, ended: Ended) {
        let blocked = self.front.lock().settle::<P>(ended);
        if let Some(waker) = blocked {
            contain::<P>(|| waker.wake());
        }
    }

    /// Is done with a task, for a worker that does not go straight on to `get_task`.
    fn put_down(&self, ended: Ended) {
        if ended.ending != Ending::Counted {
            self.settle(ended);
        }
        let mut books = self.books();
        books.front.in_hand -= 1;
        books.announce_if_idle();
    }

    /// G10: runs a task that found no room here, on one of this pool's workers.
    pub(crate) fn run_inline(&self, id: TaskId, task: Closure) {
        self.front.lock().in_hand += 1;
        self.run_in_hand((id, task));
    }

    /// G10: on one of this pool's workers, runs an accepted task if it still waits. True if it did.
    pub(crate) fn run_inline_if_waiting(&self, ticket: Ticket) -> bool {
        if !self.is_worker_here() {
            return false;
        }
        let mut books = self.books();
        let Some(entry) = books.withdraw(ticket) else {
            return false;
        };
        books.front.in_hand += 1;
        drop(books);
        self.run_in_hand(entry);
        true
    }

    fn run_in_hand(&self, entry: Entry) {
        P::record(Step::Inline(entry.0));
        let run = |local: &Local<P>| local.apart(|| self.run_task(local, entry, Footing::Inline));
        self.put_down(P::with_local(run));
    }
}
