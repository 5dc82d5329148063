//! The unfinished tasks of one scope, group or map. One thread at a time owns a set and waits on it.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::{boxed::Box, sync::Arc, task::Wake, vec, vec::Vec};
use core::{mem, ops::ControlFlow, sync::atomic::Ordering::Relaxed, task::Waker};

use super::fail_fast::OnFailure;
use super::{InlineRun, JobOrigin, TaskRef, header::Header};
use crate::platform::{Foreign, Guard, Local, Lock, Panic, Platform, TaskId, Wait, Word};
use crate::queue::Chain;
use crate::sync::{Activity, Awaited, Deadline, park_once, wake_all};

const DEADLOCK: &str = "a scope waits for a task that is behind a limit which its own task fills";

/// The key of a task that is in no set.
const REMOVED: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SetKind {
    /// Its body runs on the thread with this key.
    Scope(usize),
    /// It keeps finished tasks for their results, and an interrupt cancels its tasks.
    Group,
}

/// A task, after its place in the order of submission.
pub(crate) type Placed<P> = (u64, TaskRef<P>);

// The count comes first, to share a cache line with the `Arc`'s own.
#[repr(C)]
pub(crate) struct TaskSet<P: Platform> {
    /// A scope's unfinished bare tasks, and its body for as long as that may add one. A group's
    /// stays 1, so that it takes no job back from a handler.
    bare: P::Word,
    pub(crate) kind: SetKind,
    /// No other lock is taken under this one, and no foreign code runs under it (G9).
    pub(super) members: P::Lock<Members<P>>,
}

pub(super) struct Members<P: Platform> {
    unfinished: Chain<Placed<P>>,
    /// The first of them that the owner has not tried to run inline.
    untried: Option<u32>,
    /// Those that someone holds as a job, and when they are taken back.
    jobs: BTreeMap<u32, Reclaim>,
    pub(super) finished: VecDeque<Placed<P>>,
    next_place: u64,
    panic: Option<Panic>,
    pub(super) on_failure: OnFailure,
    interrupted: bool,
    body_returned: bool,
    /// Something has happened since the owner last looked.
    changed: bool,
    pub(super) owner: Option<Waker>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reclaim {
    /// As soon as the owner waits, since running tasks may wait for something that the task owns.
    AtOnce,
    /// When no other task is left, since the task that submitted it may be about to deal with it.
    Last,
}

impl<P: Platform> Members<P> {
    pub(super) fn remove(&mut self, task: &Header<P>) -> Option<Placed<P>> {
        let key = Some(task.key.load(Relaxed)).filter(|&key| key != REMOVED)?;
        task.key.store(REMOVED, Relaxed);
        self.pass(key);
        self.jobs.remove(&key);
        Some(self.unfinished.remove(key))
    }

    fn pass(&mut self, key: u32) {
        if self.untried == Some(key) {
            self.untried = self.unfinished.after(key);
        }
    }

    pub(super) fn tasks(&self) -> impl Iterator<Item = &TaskRef<P>> {
        self.unfinished.keys().map(|key| &self.unfinished[key].1)
    }
}

impl<P: Platform> TaskSet<P> {
    pub(crate) fn new(kind: SetKind) -> Arc<Self> {
        Self::with_count(kind, 1)
    }

    /// For a scope that will have no bare task, and so need not count its body out.
    pub(crate) fn of_cells(thread: usize) -> Arc<Self> {
        Self::with_count(SetKind::Scope(thread), 0)
    }

    fn with_count(kind: SetKind, bare: u32) -> Arc<Self> {
        let (unfinished, untried, jobs, finished, next_place, panic, owner) = Default::default();
        let (on_failure, interrupted, body_returned, changed) = Default::default();
        #[rustfmt::skip]
        let members = Lock::new(Members {
            unfinished, untried, jobs, finished, next_place, panic, on_failure, interrupted, body_returned, changed, owner,
        });
        Arc::new(Self {
            bare: Word::new(bare),
            kind,
            members,
        })
    }

    pub(super) fn insert(&self, task: TaskRef<P>) {
        let mut members = self.members.lock();
        if members.interrupted {
            task.interrupt(&mut Vec::new());
        }
        members.next_place += 1;
        let place = members.next_place - 1;
        let key = members.unfinished.push((place, task));
        members.unfinished[key].1.header.key.store(key, Relaxed);
        members.untried.get_or_insert(key);
    }

    /// Takes the newest task out again, with its place. Its output goes to nobody.
    pub(crate) fn disown(&self, task: &TaskRef<P>) {
        let mut members = self.members.lock();
        if members.remove(&task.header).is_none() {
            // It has expired.
            members.finished.retain(|it| !Arc::ptr_eq(&it.1, task));
        }
        members.next_place -= 1;
        drop(members);
        task.drop_handle();
    }

    pub(super) fn finished(&self, task: &Header<P>) {
        let mut members = self.members.lock();
        // What ends after an interrupt may have been cut short, so a group gives no result for it.
        if self.kind != SetKind::Group || !members.interrupted {
            let finished = members.remove(task).filter(|_| self.kind == SetKind::Group);
            if let (OnFailure::Stop(test), Some((_, task))) = (members.on_failure, &finished)
                // SAFETY: nobody can claim the output before it is in `finished`.
                && unsafe { test.has_failed(task) }
            {
                members.finished.extend(finished);
                return Self::stop(members);
            }
            members.finished.extend(finished);
        }
        if self.kind == SetKind::Group || members.unfinished.len() == members.jobs.len() {
            Self::notify(members);
        }
    }

    /// Counts a bare task in or out, or a scope's body out.
    #[inline]
    pub(crate) fn count(&self, change: i32) {
        let next = |count: u32| {
            count
                .checked_add_signed(change)
                .expect("fewer than 2^32 tasks wait")
        };
        let mut count = self.bare.load();
        while let Err(actual) = self.bare.compare_exchange(count, next(count)) {
            count = actual;
        }
        if next(count) == 0 {
            Self::notify(self.members.lock());
        }
    }

    /// A scope keeps the first panic that nobody joined.
    pub(crate) fn report(&self, panic: Panic) {
        let mut panic = Foreign::<P, _>::new(Some(panic));
        let mut members = self.members.lock();
        if self.kind != SetKind::Group && members.panic.is_none() {
            members.panic = panic.take();
        }
    }

    pub(super) fn moved(&self, task: &Header<P>, job: Option<JobOrigin>) {
        let mut members = self.members.lock();
        let from_body =
            self.kind == SetKind::Scope(Local::<P>::thread_key()) && !members.body_returned;
        match (task.key.load(Relaxed), job) {
            (REMOVED, _) => None,
            (key, None) => members.jobs.remove(&key),
            (key, Some(job)) if from_body || job == JobOrigin::Stop => {
                members.jobs.insert(key, Reclaim::AtOnce)
            }
            (key, Some(_)) => members.jobs.insert(key, Reclaim::Last),
        };
        Self::notify(members);
    }

    /// The task has entered a queue, where the owner may not have found it before.
    pub(super) fn retry(&self, task: &Header<P>) {
        let mut members = self.members.lock();
        if let Some(key) = Some(task.key.load(Relaxed)).filter(|&key| key != REMOVED) {
            members.pass(key);
            members.unfinished.move_to_end(key);
            members.untried.get_or_insert(key);
            Self::notify(members);
        }
    }

    pub(super) fn notify(mut members: Guard<'_, P, Members<P>>) {
        members.changed = true;
        let owner = members.owner.take();
        drop(members);
        wake_all::<P>(owner);
    }

    /// Whether it is worth another look. If not, the next change wakes `parker`.
    pub(crate) fn poll(&self, parker: &Waker) -> bool {
        // A stream's waker is foreign, so it is cloned and dropped outside the lock.
        let mut owner = Some(parker.clone());
        let mut members = self.members.lock();
        if !members.changed {
            mem::swap(&mut members.owner, &mut owner);
        }
        mem::take(&mut members.changed)
    }

    /// Parks the owner once, unless `ready`.
    pub(crate) fn park(self: &Arc<Self>, deadline: Deadline, ready: impl FnOnce(&Waker) -> bool) {
        Activity::<P>::awaiting(self, || park_once::<P>(Wait::Tasks, deadline, ready));
    }

    /// Takes back the jobs that are due, since their holders may keep them for ever. Breaks, with
    /// a scope's panic, once no task is left.
    pub(crate) fn reclaim_jobs(&self) -> ControlFlow<Option<Panic>> {
        let mut members = self.members.lock();
        members.body_returned = true;
        let quiet = members.unfinished.len() == members.jobs.len() && self.bare.load() == 0;
        if members.jobs.is_empty() {
            return match quiet {
                true => ControlFlow::Break(members.panic.take()),
                false => ControlFlow::Continue(()),
            };
        }
        let due = members
            .jobs
            .iter()
            .filter(|job| quiet || *job.1 == Reclaim::AtOnce);
        let due: BTreeMap<_, _> = due
            .map(|(&key, _)| members.unfinished[key].clone())
            .collect();
        drop(members);
        due.values().for_each(|task| task.reclaim());
        ControlFlow::Continue(())
    }

    /// G10: tries to run the next task inline. False if there is none to try.
    pub(crate) fn help(&self) -> bool {
        let mut members = self.members.lock();
        let Some(key) = members.untried else {
            return false;
        };
        let task = members.unfinished[key].1.clone();
        members.pass(key);
        drop(members);
        match task.run_inline(&mut |parker| self.poll(parker)) {
            InlineRun::Done => {}
            InlineRun::TryAgain => {
                let mut members = self.members.lock();
                members.untried = members.unfinished.first();
            }
            // G1: a scope does not return normally without this task.
            InlineRun::Deadlock => {
                if task.fail_wait() && task.withdraw() && task.header.must_run() {
                    self.report(Box::new(DEADLOCK));
                }
            }
        }
        true
    }

    /// Whether a task is running. With `in_order`, none has started before an older one.
    pub(crate) fn any_running(&self, in_order: bool) -> bool {
        let members = self.members.lock();
        let states = members.tasks().map(|task| task.header.state());
        states
            .take_while(|it| !(in_order && it.is_waiting()))
            .any(|it| it.is_running())
    }

    /// Moves the finished tasks to the empty `into`, in the order in which they ended.
    pub(crate) fn take_finished(&self, into: &mut VecDeque<Placed<P>>) {
        mem::swap(&mut self.members.lock().finished, into);
    }

    /// Takes every task out, and gives the finished ones and the others.
    pub(crate) fn take_all(&self) -> (VecDeque<Placed<P>>, Vec<Placed<P>>) {
        let mut members = self.members.lock();
        let tasks: Vec<_> = members.tasks().cloned().collect();
        let unfinished = tasks
            .iter()
            .filter_map(|task| members.remove(&task.header))
            .collect();
        (mem::take(&mut members.finished), unfinished)
    }

    pub(crate) fn unfinished(&self) -> Vec<TaskRef<P>> {
        self.members.lock().tasks().cloned().collect()
    }

    pub(super) fn interrupt_all(mut sets: Vec<Arc<Self>>) {
        while let Some(set) = sets.pop() {
            let mut members = set.members.lock();
            members.interrupted = true;
            let tasks: Vec<_> = members.tasks().cloned().collect();
            Self::notify(members);
            if set.kind == SetKind::Group {
                tasks.iter().for_each(|task| _ = task.withdraw());
            }
            tasks.iter().for_each(|task| task.interrupt(&mut sets));
        }
    }

    /// The waiting tasks go first, or the workers that the interrupts free would start them.
    pub(crate) fn cancel_all<'a>(tasks: impl Iterator<Item = &'a TaskRef<P>>) {
        let started: Vec<_> = tasks.filter(|task| !task.withdraw()).collect();
        started.into_iter().for_each(|task| _ = task.cancel());
    }
}

/// Waking a set interrupts its tasks, and those of their scopes and groups (G6).
impl<P: Platform> Wake for TaskSet<P> {
    fn wake(self: Arc<Self>) {
        Self::interrupt_all(vec![self]);
    }
}

impl<P: Platform> Awaited for TaskSet<P> {
    fn ids(&self, limit: usize) -> Vec<TaskId> {
        let tasks: Vec<_> = self.members.lock().tasks().take(limit).cloned().collect();
        tasks.iter().filter_map(|task| task.header.id()).collect()
    }
}
