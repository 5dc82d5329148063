//! `execute`: admission.
//!
//! The verdict and the push share one hold of the back lock. Shutdown and retirement take that
//! lock too, so a queued task never has to be taken back.

use alloc::{sync::Arc, task::Wake, vec::Vec};
use core::time::Duration;

use super::add_worker::{Need, NotAdded};
use super::books::{Back, Books};
use super::ctl::Snapshot;
use super::{Core, Event, Priority, RunState, Ticket, Watch, block_on};
use crate::closure::{Closure, Pack};
use crate::platform::{Foreign, Guard, Lock, Platform, SpawnError, Step};

/// What `execute` does when there is no room.
pub(crate) enum NoRoom<'w, 'a, P: Platform> {
    Refuse,
    /// Refuse, and have this watch woken when there may be room.
    Watch(&'w mut Watch<'a, P>),
    /// Drop the oldest task that must wait.
    Evict,
}

pub(crate) enum Cause {
    Full,
    ShutDown,
    NoThread(SpawnError),
}

pub(crate) struct Refusal {
    pub(crate) cause: Cause,
    pub(crate) task: Closure,
}

/// How a submission has fared at starting a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Attempt {
    NotYet,
    Refused,
    /// It comes from within a spawn, so it may neither start a thread nor wait for one.
    Barred,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
enum Verdict {
    Queue,
    AddWorker { limit: u32 },
    AwaitSpawn,
    Full,
    NoThread,
    ShutDown,
}

impl<P: Platform> Back<P> {
    /// With a stale load and `active` as 0, only `Queue` can be trusted.
    #[inline]
    fn verdict(&self, ctl: Snapshot, attempt: Attempt, active: usize) -> Verdict {
        let may_grow_to = |limit| attempt == Attempt::NotYet && ctl.count() < limit;
        let (core, eager, max) = (
            self.settings.core,
            self.settings.eager_limit(),
            self.settings.max,
        );
        if ctl.state() != RunState::Running {
            Verdict::ShutDown
        } else if may_grow_to(core) {
            Verdict::AddWorker { limit: core }
        } else if self.started == 0 {
            // G3: a reserved slot may come to nothing, so no task is queued on the strength of it.
            match attempt {
                Attempt::NotYet | Attempt::Refused if ctl.count() > 0 => Verdict::AwaitSpawn,
                Attempt::NotYet => Verdict::AddWorker { limit: 1 },
                Attempt::Refused | Attempt::Barred => Verdict::NoThread,
            }
        } else if may_grow_to(eager) && self.load >= self.started as usize {
            Verdict::AddWorker { limit: eager }
        } else if self.has_room(active) {
            Verdict::Queue
        } else if may_grow_to(max) {
            Verdict::AddWorker { limit: max }
        } else if attempt != Attempt::Barred && self.spare_spawns(ctl) > 0 {
            // G8: the worker that is being started may have room for this task.
            Verdict::AwaitSpawn
        } else {
            Verdict::Full
        }
    }
}

impl<P: Platform> Core<P> {
    #[inline(always)]
    pub(crate) fn execute(
        self: &Arc<Self>,
        task: impl Pack,
        priority: Priority,
        no_room: NoRoom<'_, '_, P>,
    ) -> Result<Ticket, Refusal> {
        let back = self.back.lock();
        if back.verdict(self.ctl.load(), Attempt::NotYet, 0) == Verdict::Queue {
            return Ok(self.enqueue(back, task, priority));
        }
        let task = task(None);
        self.execute_exactly(self.books_from(back), task, priority, no_room)
    }

    #[inline(always)]
    fn enqueue(
        &self,
        mut back: Guard<'_, P, Back<P>>,
        task: impl Pack,
        priority: Priority,
    ) -> Ticket {
        if back.backlog.overtakes_batch(priority) {
            back.backlog.recall(&mut self.front.lock().batch);
        }
        let task = task((priority == Priority::NORMAL).then_some(&mut back.arena));
        let id = back.fresh_id();
        let ticket = back.backlog.push(priority, id, task);
        back.load += 1;
        P::record(Step::Queued(id));
        let searcher = back.idle.pick_searcher();
        drop(back);
        if let Some(searcher) = searcher {
            searcher.wake_by_ref();
        }
        ticket
    }

    #[inline(never)]
    fn execute_exactly<'a>(
        self: &'a Arc<Self>,
        mut books: Books<'a, P>,
        mut task: Closure,
        priority: Priority,
        no_room: NoRoom<'_, '_, P>,
    ) -> Result<Ticket, Refusal> {
        let mut attempt = if self.is_spawning_here() {
            Attempt::Barred
        } else {
            Attempt::NotYet
        };
        let mut error = None;
        let mut evicted = Vec::new();
        let cause = loop {
            let ctl = self.ctl.load();
            match books.back.verdict(ctl, attempt, books.front.active) {
                Verdict::Queue => break None,
                Verdict::AddWorker { limit } => {
                    let id = books.back.fresh_id();
                    P::record(Step::Grow(id, limit));
                    drop(books);
                    let mut first = Some((id, task));
                    match self.add_worker(&mut first, ctl, limit, RunState::Running) {
                        Ok(()) => {
                            // G4: tasks may have queued while threads were refused.
                            self.add_spare_workers(Need::Backlog);
                            return Ok(Ticket::unqueued(priority, id));
                        }
                        Err(NotAdded::NotWanted) => {}
                        Err(NotAdded::NoThread(refusal)) => {
                            (attempt, error) = (Attempt::Refused, Some(refusal));
                        }
                    }
                    task = first
                        .expect("a worker that was not added gives its task back")
                        .1;
                }
                Verdict::AwaitSpawn => self.await_spawn(books),
                Verdict::Full => {
                    P::record(Step::Full);
                    match no_room {
                        NoRoom::Refuse => {}
                        NoRoom::Watch(watch) => watch.register(&mut books.front),
                        NoRoom::Evict if books.back.settings.capacity == Some(0) => {}
                        NoRoom::Evict => {
                            books.evict_until_room(&mut evicted);
                            break None;
                        }
                    }
                    break Some(Cause::Full);
                }
                Verdict::NoThread => {
                    P::record(Step::RefusedNoThread);
                    let barred =
                        || "the task was submitted from within the spawn of a worker".into();
                    break Some(Cause::NoThread(
                        error.take().map_or_else(barred, Foreign::into_inner),
                    ));
                }
                Verdict::ShutDown => {
                    P::record(Step::RefusedShutDown);
                    break Some(Cause::ShutDown);
                }
            }
            books = self.books();
        };
        // `evicted` and `error` are foreign, and are dropped after both locks (G9).
        let Books { front, back, .. } = books;
        drop(front);
        match cause {
            None => Ok(self.enqueue(back, |_| task, priority)),
            Some(cause) => Err(Refusal { cause, task }),
        }
    }

    /// Waits, with the locks released, for news of a spawn in flight.
    fn await_spawn(&self, books: Books<'_, P>) {
        P::record(Step::AwaitSpawn);
        let mut watch = Watch::new(self, Event::Spawn);
        let mut books = Some(books);
        block_on::<P, _>(Duration::MAX, |waker| {
            let Some(mut books) = books.take() else {
                return Some(());
            };
            watch.set_waker(waker);
            watch.register(&mut books.front);
            None
        });
    }
}

impl<P: Platform> Books<'_, P> {
    /// Spares the tasks that idle workers are about to take, since they use no capacity.
    fn evict_until_room(&mut self, evicted: &mut Vec<Closure>) {
        let (back, active) = (&mut *self.back, self.front.active);
        back.backlog.recall(&mut self.front.batch);
        while !back.has_room(active)
            && let Some(ticket) = back.backlog.victim(back.served(active) - active)
        {
            P::record(Step::Evicted(ticket.id));
            evicted.extend(back.backlog.remove(ticket));
            back.load -= 1;
            back.discarded += 1;
        }
    }
}
