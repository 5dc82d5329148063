//! `execute`: admission.
//!
//! The verdict and the push share one hold of the back lock. Shutdown and retirement take that
//! lock too, so a queued task never has to be taken back.

use alloc::{sync::Arc, task::Wake, vec::Vec};
use core::mem::ManuallyDrop;

use super::add_worker::{Need, NotAdded};
use super::ctl::Snapshot;
use super::queue_lock::{Back, QueueGuard};
use super::{Core, Event, Gate, Host, LockedQueue, RoomWaiter, Start};
use crate::platform::{Foreign, Guard, Lock, Platform, RunState, SpawnError, Step, Wait};
use crate::queue::{Priority, Ticket};
use crate::sync::Deadline;

/// What `execute` does when there is no room.
pub(crate) enum NoRoom<'w, 'a, P: Platform, H: Host<P>> {
    Refuse,
    /// Refuse, and have this waiter woken when there may be room.
    Wait(&'w mut RoomWaiter<'a, P, H>),
    /// Move waiting tasks here until there is room.
    Evict(&'w mut Vec<H::Task>),
}

pub(crate) enum Cause {
    Full,
    /// Tasks wait, but too few of them may be evicted for this one.
    NoVictim,
    ShutDown,
    NoThread(SpawnError),
}

impl Cause {
    /// With no `error`, no spawn was tried.
    pub(super) fn no_thread<P: Platform>(error: Option<Foreign<P, SpawnError>>) -> Self {
        let barred = || "the task was submitted from within the spawn of a worker".into();
        Self::NoThread(error.map_or_else(barred, Foreign::into_inner))
    }
}

pub(crate) struct Refusal<T> {
    pub(crate) cause: Cause,
    pub(crate) task: T,
}

/// How a submission has fared at starting a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempt {
    NotYet,
    Refused,
    /// It comes from within a spawn, so it may neither start a thread nor wait for one.
    Barred,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
pub(super) enum Verdict {
    Queue,
    AddWorker { limit: u32 },
    AwaitSpawn,
    Full,
    NoThread,
}

impl Verdict {
    /// G3: a reserved slot may come to nothing, so no task is accepted on the strength of it.
    #[inline]
    pub(super) fn with_no_worker(ctl: Snapshot, attempt: Attempt) -> Self {
        match attempt {
            Attempt::NotYet | Attempt::Refused if ctl.count() > 0 => Self::AwaitSpawn,
            Attempt::NotYet => Self::AddWorker { limit: 1 },
            Attempt::Refused | Attempt::Barred => Self::NoThread,
        }
    }
}

impl<P: Platform, T> Back<P, T> {
    /// For a pool that is open to the submitter, with `promised` places that are not for it. While
    /// the counts lag, only `Queue` can be trusted.
    #[inline]
    pub(super) fn verdict(&self, ctl: Snapshot, attempt: Attempt, promised: usize) -> Verdict {
        let may_grow_to = |limit| attempt == Attempt::NotYet && ctl.count() < limit;
        let (counts, settings) = (&self.counts, &self.settings);
        let (core, eager, max) = (settings.core, settings.eager_limit(), settings.max);
        if may_grow_to(core) {
            Verdict::AddWorker { limit: core }
        } else if counts.started() == 0 {
            Verdict::with_no_worker(ctl, attempt)
        } else if may_grow_to(eager) && counts.load() >= counts.started() as usize {
            Verdict::AddWorker { limit: eager }
        } else if settings.capacity.is_none() || counts.free_places(settings) > promised {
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

impl<P: Platform, H: Host<P>> Core<P, H> {
    /// Gives the accepted task's number.
    #[inline(always)]
    pub(crate) fn execute(
        self: &Arc<Self>,
        task: H::Task,
        priority: Priority,
        no_room: NoRoom<'_, '_, P, H>,
    ) -> Result<u64, Refusal<H::Task>> {
        // With no destructor to call on unwinding, the task stays in registers.
        let task = ManuallyDrop::new(task);
        let (back, ctl) = (self.back.lock(), self.ctl.load());
        if ctl.state() == RunState::Running
            && back.verdict(ctl, Attempt::NotYet, back.in_line) == Verdict::Queue
        {
            return Ok(self.enqueue(back, task, priority));
        }
        let queue = self.lock_front_too(back);
        self.execute_exactly(
            queue,
            ManuallyDrop::into_inner(task),
            priority,
            no_room,
            None,
        )
    }

    /// The same admission, but `gate` takes the task.
    pub(crate) fn execute_gated(
        self: &Arc<Self>,
        task: H::Task,
        priority: Priority,
        no_room: NoRoom<'_, '_, P, H>,
        gate: &mut dyn Gate<P, H>,
    ) -> Result<u64, Refusal<H::Task>> {
        self.execute_exactly(self.lock_queue(), task, priority, no_room, Some(gate))
    }

    #[inline(always)]
    pub(super) fn enqueue(
        self: &Arc<Self>,
        mut back: Guard<'_, P, Back<P, H::Task>>,
        task: ManuallyDrop<H::Task>,
        priority: Priority,
    ) -> u64 {
        if back.backlog.overtakes_batch(priority) {
            back.backlog.recall(self.front.lock().batch.lane());
        }
        let number = back.next_number();
        let (ticket, task) = back.backlog.push(priority, number, task);
        H::placed(self, task, ticket);
        back.counts.task_queued();
        P::record(Step::Queued(self.id.task(number)));
        let searcher = back.idle.pick_searcher();
        drop(back);
        searcher.iter().for_each(Wake::wake_by_ref);
        number
    }

    #[inline(never)]
    fn execute_exactly<'a>(
        self: &'a Arc<Self>,
        mut queue: QueueGuard<'a, P, H::Task>,
        mut task: H::Task,
        priority: Priority,
        mut no_room: NoRoom<'_, '_, P, H>,
        gate: Option<&mut dyn Gate<P, H>>,
    ) -> Result<u64, Refusal<H::Task>> {
        let (mut attempt, mut error) = (self.first_attempt(), None);
        let cause = loop {
            let follow_up = H::is_follow_up(self, &task);
            let ctl = self.ctl.load();
            match ctl.state() {
                RunState::Running => {}
                RunState::Shutdown if follow_up => queue.back.follow_up = true,
                _ => {
                    P::record(Step::RefusedShutDown);
                    break Some(Cause::ShutDown);
                }
            }
            let promised = queue.promises_ahead(match &mut no_room {
                NoRoom::Wait(waiter) => Some(&mut **waiter),
                NoRoom::Refuse | NoRoom::Evict(_) => None,
            });
            let start = gate.as_ref().map(|gate| gate.start());
            let start = start.or(queue.back.settings.paused.then_some(Start::Now));
            let verdict = match start {
                None => queue.back.verdict(ctl, attempt, promised),
                Some(start) => queue.back.gated_verdict(ctl, attempt, promised, start),
            };
            match verdict {
                Verdict::Queue => break None,
                Verdict::AddWorker { limit } if start.is_some() => {
                    queue.back.growing += 1;
                    drop(queue);
                    let added = self.add_worker(&mut None, ctl, limit, ctl.state());
                    if let Err(NotAdded::NoThread(refusal)) = added {
                        (attempt, error) = (Attempt::Refused, Some(refusal));
                    }
                    queue = self.lock_queue();
                    queue.back.growing -= 1;
                    continue;
                }
                Verdict::AddWorker { limit } => {
                    let number = queue.back.next_number();
                    P::record(Step::Grow(self.id.task(number), limit));
                    H::placed(self, &task, Ticket::unqueued(priority, number));
                    drop(queue);
                    let mut first = Some((number, task));
                    match self.add_worker(&mut first, ctl, limit, ctl.state()) {
                        Ok(()) => {
                            // G4: tasks may have queued while threads were refused.
                            self.add_spare_workers(Need::Backlog);
                            return Ok(number);
                        }
                        Err(NotAdded::NotWanted) => {}
                        Err(NotAdded::NoThread(refusal)) => {
                            (attempt, error) = (Attempt::Refused, Some(refusal));
                        }
                    }
                    (_, task) = first.expect("a worker that was not added gives its task back");
                }
                Verdict::AwaitSpawn => {
                    P::record(Step::AwaitSpawn);
                    if let NoRoom::Wait(waiter) = &mut no_room
                        && waiter.subscribe_to_spawn(&mut queue)
                    {
                        break Some(Cause::Full);
                    }
                    self.await_spawn(queue);
                }
                Verdict::Full => {
                    P::record(Step::Full);
                    match no_room {
                        NoRoom::Wait(waiter) => {
                            waiter.join_line(&mut queue, priority, start.unwrap_or(Start::Now))
                        }
                        NoRoom::Evict(evicted) if queue.back.settings.capacity != Some(0) => {
                            self.evict(&mut queue, priority, evicted);
                            break evicted.is_empty().then_some(Cause::NoVictim);
                        }
                        NoRoom::Refuse | NoRoom::Evict(_) => {}
                    }
                    break Some(Cause::Full);
                }
                Verdict::NoThread => {
                    P::record(Step::RefusedNoThread);
                    break Some(Cause::no_thread(error.take()));
                }
            }
            queue = self.lock_queue();
        };
        if let (None, Some(gate)) = (&cause, gate) {
            let (core, queue) = (&**self, &mut { queue });
            return Ok(gate.accept(&mut LockedQueue { core, queue }, task));
        }
        // `error` and the wakers are foreign, and are dropped after both locks (G9).
        let QueueGuard {
            front,
            back,
            wakeups: _wakeups,
        } = queue;
        drop(front);
        match cause {
            None => Ok(self.enqueue(back, ManuallyDrop::new(task), priority)),
            Some(cause) => {
                drop(back);
                Err(Refusal { cause, task })
            }
        }
    }

    pub(super) fn first_attempt(&self) -> Attempt {
        match self.is_spawning_here() {
            true => Attempt::Barred,
            false => Attempt::NotYet,
        }
    }

    pub(super) fn await_spawn(&self, queue: QueueGuard<'_, P, H::Task>) {
        let spawn = (Event::Spawn, Wait::Spawn);
        self.wait(queue, spawn, Deadline::NEVER, |_| false);
    }

    /// Evicts enough tasks to make room, or none. It spares those that free workers are about to
    /// take, since they use no capacity.
    fn evict(
        &self,
        queue: &mut QueueGuard<'_, P, H::Task>,
        newcomer: Priority,
        evicted: &mut Vec<H::Task>,
    ) {
        let back = &mut *queue.back;
        back.backlog.recall(queue.front.batch.lane());
        // Places that are free already are promised to others.
        let capacity = back.settings.capacity.unwrap_or(usize::MAX);
        let needed = 1 + back.counts.waiting(&back.settings).saturating_sub(capacity);
        let victims = back
            .backlog
            .victims(newcomer, back.counts.free_workers(&back.settings));
        let victims = victims
            .filter(|(_, task)| H::is_evictable(task))
            .take(needed);
        let victims: Vec<_> = victims.map(|(ticket, _)| ticket).collect();
        if self.host.has_gates() {
            let queue = &mut LockedQueue { core: self, queue };
            H::evict(queue, (newcomer, needed), victims, evicted);
        } else if victims.len() == needed {
            for ticket in victims {
                P::record(Step::Evicted(self.id.task(ticket.number)));
                evicted.extend(back.backlog.remove(ticket));
            }
            back.counts.tasks_removed(needed);
        }
    }
}
