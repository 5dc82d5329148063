//! `get_task`: find the next task, wait for one, or leave.

use core::time::Duration;

use super::books::Books;
use super::ctl::Snapshot;
use super::idle::Listing;
use super::run_worker::Ended;
use super::wait::park_for;
use super::worker::Worker;
use super::{Core, Entry, Event, RunState};
use crate::platform::{Leave, Lock, Platform, Step, contain};

#[must_use]
enum Next {
    Run(Entry),
    /// For at most this long.
    Wait(Duration),
    Leave(Leave),
}

impl<P: Platform> Core<P> {
    /// Counts the task that has `ended`, and gives the next one with the worker's lock held. With
    /// `None`, the worker has left the count.
    #[inline(always)]
    pub(super) fn get_task(&self, worker: &Worker<P>, ended: Option<Ended>) -> Option<Entry> {
        let mut front = self.front.lock();
        if let Some(ended) = ended {
            front.in_hand -= 1;
            if let Some(blocked) = front.settle::<P>(ended) {
                // G9: a waker runs with no lock held and no task in hand.
                drop(front);
                contain::<P>(|| blocked.wake());
                front = self.front.lock();
            }
        }
        if let Some(entry) = front.batch.pop() {
            front.active += 1;
            return Some(front.hand_over::<P>(worker.id, entry));
        }
        drop(front);
        self.wait_for_task(worker)
    }

    #[inline(never)]
    fn wait_for_task(&self, worker: &Worker<P>) -> Option<Entry> {
        // G5: a shutdown that comes after the look at `ctl` finds the worker idle, and wakes it.
        // No worker waits once it has seen a shutdown, so nobody has to pass the signal on.
        worker.unlock();
        let mut listing = Listing::Off;
        let (mut idle_since, mut idle_for) = (None, Duration::ZERO);
        loop {
            let mut books = self.books();
            let ctl = self.ctl.load();
            books.announce_if_idle();
            books.back.idle.end_search(worker.id, &mut listing);
            let entry = match books.next(ctl, idle_for) {
                Next::Wait(timeout) => {
                    books.back.idle.enter(worker, &mut listing);
                    P::record(Step::Idle(worker.id));
                    drop(books);
                    let since = *idle_since.get_or_insert_with(P::now);
                    park_for::<P>(&worker.parker, timeout);
                    idle_for = P::now().saturating_sub(since);
                    continue;
                }
                Next::Run(entry) => {
                    books.front.active += 1;
                    Some(books.front.hand_over::<P>(worker.id, entry))
                }
                Next::Leave(why) => {
                    // G3: under the back lock, so no task is queued for a worker that has gone.
                    self.ctl.update(ctl, Snapshot::released);
                    books.back.started -= 1;
                    P::record(Step::Left(worker.id, why));
                    // Blocked submitters may add a worker now, and no task may end to tell them.
                    books.wake_all(Event::Room);
                    None
                }
            };
            books.back.idle.leave(worker.id, listing);
            if books.queued() > 0 {
                books.due.searcher = books.back.idle.pick_searcher();
            }
            drop(books);
            return entry.inspect(|_| worker.lock(&self.ctl));
        }
    }
}

impl<P: Platform> Books<'_, P> {
    /// Judges by started workers, since a reserved slot may come to nothing (G2, G3).
    fn next(&mut self, ctl: Snapshot, idle_for: Duration) -> Next {
        let (back, batch) = (&mut *self.back, &mut self.front.batch);
        let keep_alive = back.settings.keep_alive;
        if back.has_surplus() {
            Next::Leave(Leave::AboveMax)
        } else if let Some(entry) = back.backlog.pop(batch) {
            Next::Run(entry)
        } else if ctl.state() != RunState::Running {
            // Stop empties the queue as it begins, so it needs no case of its own.
            Next::Leave(Leave::Closed)
        } else if back.started <= back.settings.floor() || keep_alive == Duration::MAX {
            Next::Wait(Duration::MAX)
        } else if idle_for < keep_alive {
            Next::Wait(keep_alive - idle_for)
        } else {
            Next::Leave(Leave::TimedOut)
        }
    }
}
