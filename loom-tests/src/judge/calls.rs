//! What each call has promised by the time that it returns.

use std::ops::Range;

use threadwell::platform::Wait;

use super::Progress;
use super::ledger::{Admission, Runner};
use super::{Call, Judge, Kind, Life, Offer, Outcome, Patience, Reply, Task, Verdict};
use crate::{RejectReason, RunState, Step, WaitError, WhenFull};

/// A call in progress.
pub(super) struct Frame {
    pub(super) call: Call,
    /// When it last found the pool full, by [`Judge::arrivals`].
    pub(super) found_full: Option<u32>,
    /// When it joined the line for room, if it is known to have.
    pub(super) turn: Option<u32>,
    pub(super) awaits_room: bool,
    /// When it found the pool full, evicting could have made room.
    could_evict: bool,
    pub(super) refused_a_thread: bool,
    pub(super) awaits_spawn: bool,
    /// The pool has had no load at some moment of it.
    saw_no_load: bool,
    /// Which of the pool's returned tasks its stop took from the queue.
    emptied: Range<usize>,
    /// Its task had been interrupted before it began.
    interrupted: bool,
    /// The tasks that were made within it.
    pub(super) tasks: Vec<Task>,
}

impl Judge {
    pub(super) fn frame(&self, thread: usize) -> Option<&Frame> {
        self.threads[thread].calls.last()
    }

    pub(super) fn offer(&self, thread: usize) -> Option<Offer> {
        match self.frame(thread)?.call {
            Call::Submit(offer) => Some(offer),
            _ => None,
        }
    }

    /// G6: a call that interrupts it has returned.
    fn is_interrupted(&self, task: Task) -> bool {
        let entry = &self.ledger[task];
        let stopped = match entry.runner {
            Some(Runner::Pool) => self.stop_returned,
            _ => {
                entry.kind == Kind::Scoped
                    && entry.id.is_some_and(|id| self.pool.returned.contains(&id))
            }
        };
        stopped || self.is_cancelled(task)
    }

    /// Its cancellation has returned, or that of a task in whose scope it is.
    fn is_cancelled(&self, task: Task) -> bool {
        let entry = &self.ledger[task];
        let scoped = matches!(entry.kind, Kind::Scoped | Kind::ScopedWithHandle);
        entry.stopped.is_some() && entry.cancelling == 0
            || scoped && entry.parent.is_some_and(|owner| self.is_cancelled(owner))
    }

    /// The task that `thread` is in has seen an interrupt.
    pub(super) fn was_interrupted(&self, thread: usize) -> Verdict {
        let asked = self.threads[thread].tasks.last().is_some_and(|task| {
            self.pool.state() >= RunState::Stop || self.ledger.may_be_cancelled(*task)
        });
        rule!(asked, "G6: only a stop or a cancellation interrupts a task");
        Ok(())
    }

    pub(super) fn call(&mut self, thread: usize, call: Call) {
        let interrupted = matches!(call, Call::Interrupted(task) if self.is_interrupted(task));
        let calls = &mut self.threads[thread].calls;
        match call {
            Call::Cancel(task) => {
                self.ledger[task].cancel_called = true;
                self.ledger[task].cancelling += 1;
            }
            Call::Shutdown => self.shutdown = self.shutdown.max(Progress::Called),
            Call::ShutdownWithin => self.may_have_given_up = true,

            _ => {}
        }
        calls.push(Frame {
            call,
            found_full: None,
            turn: None,
            awaits_room: false,
            could_evict: false,
            refused_a_thread: false,
            awaits_spawn: false,
            saw_no_load: self.pool.load() == 0,
            emptied: 0..0,
            interrupted,
            tasks: Vec::new(),
        });
    }

    /// Notes what `step`, which has been replayed, means for the calls in progress.
    pub(super) fn attribute(&mut self, thread: usize, step: Step) {
        if self.pool.load() == 0 {
            let calls = self.threads.iter_mut().flat_map(|it| &mut it.calls);
            calls.for_each(|it| it.saw_no_load = true);
        }
        if let Step::Idle(id) = step {
            self.pool.worker(id).lingers = self.others_in_line(thread) > 0;
        }
        let could_evict = step == Step::Full
            && self.pool.settings.is_some_and(|settings| {
                let limit = settings.capacity.unwrap_or(0) + self.pool.served(&settings);
                self.victims(thread, &settings).len() > self.pool.load().saturating_sub(limit)
            });
        let Some(frame) = self.threads[thread].calls.last_mut() else {
            return;
        };
        frame.awaits_room = step == Step::Waits(Wait::Room);
        match (step, frame.call) {
            (Step::Deferred(_), Call::Submit(offer)) => {
                (self.ledger[offer.task].deferred, frame.awaits_spawn) = (true, false);
            }
            (Step::Queued(id), _) if self.pool.released.contains(&id) => {}
            (Step::Full, _) => {
                self.arrivals += 1;
                frame.found_full = Some(self.arrivals);
                (frame.could_evict, frame.awaits_spawn) = (could_evict, false);
            }
            (Step::Waits(Wait::Room), _) => frame.turn = frame.turn.or(frame.found_full),
            (Step::Advanced(RunState::Shutdown), Call::Shutdown) => {
                self.shutdown = Progress::TookEffect
            }
            (Step::Advanced(RunState::Stop), _) => frame.emptied = self.pool.last_returned.clone(),
            (Step::AwaitSpawn, _) => frame.awaits_spawn = true,
            (Step::SpawnRefused(_), _) => frame.refused_a_thread = true,
            // A map submits by itself, and tells of a refusal only after its other results.
            (Step::RefusedShutDown | Step::RefusedNoThread, Call::Gather) => {
                self.ledger.rejected += 1
            }
            (Step::Queued(id) | Step::Grow(id, _), call) => {
                self.pool.short_of_threads |= frame.refused_a_thread && step == Step::Queued(id);
                frame.awaits_spawn = false;
                if let Call::Submit(offer) = call {
                    self.ledger[offer.task].id = Some(id);
                }
            }
            (Step::Configured(..), Call::Set(change)) => {
                let settings = self.pool.settings.expect("the pool was built");
                self.pool.configure(settings.with(change));
                self.pool.short_of_threads = false;
            }
            _ => {}
        }
    }

    pub(super) fn reply(&mut self, thread: usize, reply: Reply) -> Verdict {
        let frame = self.threads[thread].calls.pop().expect("a call was made");
        let on_worker = self.is_worker(thread);
        let state = self.pool.state();
        match (frame.call, reply) {
            (Call::Submit(offer), _) => return self.submitted(thread, &frame, offer, reply),
            (Call::Cancel(task), Reply::Answer(stopped)) => return self.cancelled(task, stopped),
            (Call::Await(task), Reply::Done) => {
                let outcome = self.ledger[task].outcome.unwrap_or(Outcome::Cancelled);
                return self.resolved(thread, task, outcome);
            }
            (Call::Gather, _) => return self.gathered(&frame),
            (Call::Interrupted(_), Reply::Answer(true)) | (Call::Sleep(_), _) => {
                return self.was_interrupted(thread);
            }
            (Call::Interrupted(_), _) => rule!(!frame.interrupted, "G6: an interrupt is seen"),
            (_, Reply::Failed(WaitError::OwnWorker)) => {
                rule!(
                    on_worker,
                    "G10: only a worker is refused a wait for the pool"
                );
            }
            (Call::WaitIdle | Call::AwaitTermination, _) if on_worker => {
                return Err("G10: a wait for the pool fails on its own worker".into());
            }
            (Call::WaitIdle, Reply::Done) => {
                rule!(
                    frame.saw_no_load,
                    "G12: a wait for idleness outlasts every task"
                );
            }
            (Call::Terminated, _) => {
                rule!(
                    state == RunState::Terminated,
                    "G5: the future waits for termination"
                );
            }
            (Call::Drop, _) if on_worker || self.may_have_given_up => {
                rule!(state >= RunState::Shutdown, "G5: a drop closes the pool");
            }
            (Call::AwaitTermination | Call::Drop, Reply::Done) => return self.terminated(),
            (Call::ShutdownWithin, Reply::Jobs(jobs)) => {
                self.terminated()?;
                return self.gave_back(&frame, jobs);
            }
            (Call::Shutdown | Call::ShutdownWithin, _) => {
                rule!(
                    state >= RunState::Shutdown,
                    "G5: a shutdown closes the pool"
                );
            }
            (Call::ShutdownNow, Reply::Jobs(jobs)) => {
                rule!(state >= RunState::Stop, "G5: a stop stops the pool");
                self.stop_returned = true;
                return self.gave_back(&frame, jobs);
            }
            _ => {}
        }
        Ok(())
    }

    fn terminated(&self) -> Verdict {
        rule!(
            self.pool.state() == RunState::Terminated,
            "G5: the wait ends with termination"
        );
        let ended = self
            .threads
            .iter()
            .all(|it| matches!(it.life, Life::NoWorker | Life::Ended));
        rule!(
            ended,
            "G5: every thread has ended when a wait for termination succeeds"
        );
        Ok(())
    }

    fn gave_back(&self, frame: &Frame, jobs: usize) -> Verdict {
        let emptied = &self.pool.returned[frame.emptied.clone()];
        let entries = || emptied.iter().map(|id| self.ledger.by_id(*id));
        let most = entries().filter(|it| it.is_none_or(|it| it.kind != Kind::Scoped));
        let least = entries()
            .flatten()
            .filter(|it| it.kind == Kind::Free && !it.cancel_called);
        let right = (least.count()..=most.count() + self.pool.forgotten).contains(&jobs);
        rule!(
            right,
            "G1: a stop gives back the tasks that waited, but for a scope's own"
        );
        Ok(())
    }

    fn submitted(&mut self, thread: usize, frame: &Frame, offer: Offer, reply: Reply) -> Verdict {
        use WhenFull::*;
        let entry = &self.ledger[offer.task];
        let policy = match (offer.patience, self.pool.settings.map(|it| it.when_full)) {
            (Patience::Policy, Some(Discard | DiscardOldest)) if entry.kind == Kind::Scoped => {
                CallerRuns
            }
            (Patience::Policy, policy) => policy.expect("the pool was built"),
            (Patience::Limited | Patience::Endless, _) => Block,
        };
        let placed = entry.id.is_some_and(|id| self.pool.accepted.contains(&id));
        let (ran, full) = (entry.runner.is_some(), frame.found_full.is_some());
        if let Reply::Refused(_) | Reply::Abandoned = reply {
            rule!(!placed && !ran, "G1: a refused task was never accepted");
        }
        self.ledger[offer.task].admission = match reply {
            Reply::Abandoned => Admission::Unknown,
            Reply::Refused(RejectReason::Full) => {
                let gives_up =
                    offer.patience == Patience::Limited || matches!(policy, Reject | DiscardOldest);
                rule!(full && gives_up, "G8: only a full pool refuses as full");
                Admission::Refused
            }
            Reply::Refused(RejectReason::Interrupted) => {
                self.was_interrupted(thread)?;
                Admission::Refused
            }
            Reply::Refused(_) => Admission::Refused,
            _ if entry.handed => {
                let queued = entry.id.is_some_and(|id| self.pool.is_queued(id));
                rule!(
                    !queued || entry.stopped != Some(true),
                    "G8: a cancelled job takes no place"
                );
                Admission::Accepted
            }
            _ if placed || entry.deferred => Admission::Accepted,
            _ if ran => {
                let allowed = policy == CallerRuns || policy == Block && self.is_worker(thread);
                rule!(
                    full && allowed,
                    "G10: a submitter runs its task only if the pool is full"
                );
                Admission::Accepted
            }
            // The interrupt that its group passed down came before it could run inline.
            _ if entry.kind == Kind::Grouped && self.ledger.may_be_cancelled(offer.task) => {
                Admission::Accepted
            }
            _ => {
                let discards = policy == Discard || policy == DiscardOldest && !frame.could_evict;
                rule!(
                    full && discards,
                    "G1: a submission that succeeds has placed its task"
                );
                Admission::Discarded
            }
        };
        self.ledger.rejected += u64::from(matches!(reply, Reply::Refused(_)));
        Ok(())
    }

    fn cancelled(&mut self, task: Task, stopped: bool) -> Verdict {
        let mut calls = self.threads.iter().flat_map(|it| &it.calls);
        // Whichever of a cancel and a resubmission ends last takes the task out again.
        let moving = calls.any(|it| matches!(it.call, Call::Submit(offer) if offer.task == task));
        let entry = &mut self.ledger[task];
        entry.cancelling -= 1;
        let earlier = entry.stopped.replace(stopped);
        rule!(
            earlier.is_none_or(|it| it == stopped),
            "G7: each cancel gives the same answer"
        );
        if stopped {
            rule!(
                entry.runner.is_none(),
                "G7: a task that has begun is not stopped"
            );
            let taken = |id| !entry.handed && self.pool.active.contains(&id);
            let held = |id| !moving && self.pool.is_queued(id) || taken(id);
            rule!(
                !entry.id.is_some_and(held),
                "G8: a cancelled task has freed its place"
            );
        }
        Ok(())
    }

    fn gathered(&self, frame: &Frame) -> Verdict {
        for &task in &frame.tasks {
            let entry = &self.ledger[task];
            if matches!(entry.kind, Kind::Scoped | Kind::ScopedWithHandle) {
                rule!(
                    entry.dropped,
                    "G1: {task:?} and its value are gone when its scope ends"
                );
                let due = entry.kind == Kind::Scoped && entry.admission == Admission::Accepted;
                rule!(
                    !due || entry.outcome.is_some(),
                    "G1: {task:?} has run when its scope ends"
                );
                self.is_counted(task)?;
            }
        }
        Ok(())
    }
}
