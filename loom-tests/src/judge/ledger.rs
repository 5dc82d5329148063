//! What became of each task (G1, G7).

use std::ops::{Index, IndexMut};

use threadwell::TaskId;

use super::{Judge, Kind, Outcome, Replica, Task, Verdict};
use crate::RunState;

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) entries: Vec<Entry>,
    pub(super) rejected: u64,
}

pub(super) struct Entry {
    pub(super) task: Task,
    pub(super) kind: Kind,
    /// The task in which it was made.
    pub(super) parent: Option<Task>,
    pub(super) id: Option<TaskId>,
    /// It waited outside the queue, so its id in the queue is known only once it runs (G15).
    pub(super) deferred: bool,
    /// The id that its hooks were given. A resubmitted job keeps that, and is queued under another.
    public_id: Option<TaskId>,
    /// A handler has kept its job, which may be resubmitted or dropped.
    pub(super) handed: bool,
    pub(super) admission: Admission,
    pub(super) runner: Option<Runner>,
    pub(super) outcome: Option<Outcome>,
    /// Its after hook has run.
    pub(super) hooked: bool,
    pub(super) dropped: bool,
    pub(super) cancel_called: bool,
    /// Calls of `cancel` that have yet to return.
    pub(super) cancelling: u32,
    /// What `cancel` has answered.
    pub(super) stopped: Option<bool>,
    /// Its handle has said that it will never run.
    written_off: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Admission {
    /// Its submission has not returned, was abandoned, or was made by a map.
    Unknown,
    Accepted,
    Refused,
    Discarded,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Runner {
    Pool,
    /// Its submitter, or the holder of its job.
    Caller,
}

impl Entry {
    pub(super) fn drop_once(&mut self) -> Verdict {
        rule!(!self.dropped, "G1: a task is dropped once");
        self.dropped = true;
        Ok(())
    }

    /// It has ended, or never will begin.
    pub(super) fn is_over(&self) -> bool {
        self.outcome.is_some() || self.dropped
    }
}

impl Ledger {
    pub(super) fn open(&mut self, task: Task, kind: Kind, parent: Option<Task>) {
        self.entries.push(Entry {
            task,
            kind,
            parent,
            id: None,
            deferred: false,
            public_id: None,
            handed: false,
            admission: Admission::Unknown,
            runner: None,
            outcome: None,
            hooked: false,
            dropped: false,
            cancel_called: false,
            cancelling: 0,
            stopped: None,
            written_off: false,
        });
    }

    pub(super) fn by_id(&self, id: TaskId) -> Option<&Entry> {
        self.entries.iter().find(|it| it.id == Some(id))
    }

    pub(super) fn count(&self, counts: impl Fn(&Entry) -> bool) -> u64 {
        self.entries.iter().filter(|it| counts(it)).count() as u64
    }

    pub(super) fn after_hook(&mut self, id: TaskId, outcome: Outcome) -> Verdict {
        let entry = self.entries.iter_mut().find(|it| it.public_id == Some(id));
        let entry = entry.filter(|it| it.outcome == Some(outcome) && !it.hooked);
        rule!(
            entry.is_some(),
            "G8: the after hook follows the body, once, with its outcome"
        );
        entry.into_iter().for_each(|it| it.hooked = true);
        Ok(())
    }

    /// Somebody has set out to cancel it, or a task that waits for it.
    pub(super) fn may_be_cancelled(&self, task: Task) -> bool {
        let entry = &self[task];
        let owner = entry.parent.filter(|_| entry.kind != Kind::Free);
        entry.cancel_called || owner.is_some_and(|owner| self.may_be_cancelled(owner))
    }

    /// G1 lets it go unrun.
    fn is_excused(&self, entry: &Entry, pool: &Replica) -> bool {
        let taken_out = match entry.id {
            Some(id) => pool.evicted.contains(&id) || pool.returned.contains(&id),
            None if entry.deferred => pool.state() >= RunState::Stop,
            None => !pool.evicted.is_empty() || !pool.returned.is_empty(),
        };
        // After a stop, a scope or a group takes back what has not begun.
        let recalled = entry.kind != Kind::Free && pool.state() >= RunState::Stop;
        taken_out
            || entry.handed
            || recalled
            || entry.admission == Admission::Discarded
            || self.may_be_cancelled(entry.task)
    }

    /// For the end of an execution.
    pub(super) fn balance(&self, pool: &Replica) -> Verdict {
        for entry in &self.entries {
            let (task, ran) = (entry.task, entry.runner.is_some());
            rule!(entry.dropped, "G1: {task:?} has leaked");
            if entry.admission == Admission::Accepted && !ran {
                rule!(
                    self.is_excused(entry, pool),
                    "G1: {task:?} was accepted, and is lost"
                );
            }
            rule!(
                ran || entry.stopped != Some(false),
                "G7: {task:?} was too far on to cancel"
            );
            let hooked = entry.runner == Some(Runner::Pool);
            rule!(
                entry.hooked == hooked,
                "G9: {task:?} gets both hooks or neither"
            );
        }
        Ok(())
    }
}

impl Index<Task> for Ledger {
    type Output = Entry;

    fn index(&self, task: Task) -> &Entry {
        let entry = self.entries.iter().find(|it| it.task == task);
        entry.expect("a task is made first")
    }
}

impl IndexMut<Task> for Ledger {
    fn index_mut(&mut self, task: Task) -> &mut Entry {
        let entry = self.entries.iter_mut().find(|it| it.task == task);
        entry.expect("a task is made first")
    }
}

impl Judge {
    pub(super) fn began(&mut self, thread: usize, task: Task) -> Verdict {
        let (thread, entry) = (&mut self.threads[thread], &mut self.ledger[task]);
        rule!(
            entry.runner.is_none() && !entry.dropped,
            "G1: a task runs once"
        );
        rule!(
            entry.admission != Admission::Refused,
            "G1: a refused task never runs"
        );
        let cancelled = entry.stopped == Some(true) || entry.written_off;
        rule!(!cancelled, "G7: a cancelled task never runs");
        thread.tasks.push(task);
        if let Some(id) = thread.announced.take() {
            let placed = entry.id.filter(|own| self.pool.accepted.contains(own));
            rule!(
                entry.handed || placed.is_none_or(|own| own == id),
                "G1: a task keeps its id"
            );
            (entry.id, entry.public_id) = (placed.or(Some(id)), Some(id));
            entry.runner = Some(Runner::Pool);
        } else {
            let held = entry.id.is_some_and(|id| self.pool.active.contains(&id));
            rule!(!held, "G9: a worker runs the before hook first");
            entry.runner = Some(Runner::Caller);
        }
        Ok(())
    }

    pub(super) fn resolved(&mut self, thread: usize, task: Task, outcome: Outcome) -> Verdict {
        let entry = &self.ledger[task];
        let returned = entry.id.is_some_and(|id| self.pool.returned.contains(&id))
            || entry.deferred && self.pool.state() >= RunState::Stop;
        if outcome == Outcome::Cancelled && returned && self.is_worker(thread) {
            // G5: the job stays with its holder, who may yet run it.
            return Ok(());
        }
        if outcome == Outcome::Cancelled {
            rule!(
                entry.runner.is_none(),
                "G7: a task that has begun gives its value"
            );
            let excused = self.ledger.is_excused(entry, &self.pool);
            rule!(
                excused,
                "G1: a task is cancelled only if that was asked for"
            );
            self.ledger[task].written_off = true;
            return Ok(());
        }
        rule!(
            entry.outcome == Some(outcome),
            "G7: a handle gives what its task ended with"
        );
        self.is_counted(task)
    }

    /// G8: the body, the after hook and the count come before anybody hears of a task's end.
    pub(super) fn is_counted(&self, task: Task) -> Verdict {
        let entry = &self.ledger[task];
        if entry.runner == Some(Runner::Pool) {
            let counted = entry.id.is_some_and(|id| self.pool.finished.contains(&id));
            rule!(
                entry.hooked && counted,
                "G8: {task:?} is counted before its end is known"
            );
        }
        Ok(())
    }
}
