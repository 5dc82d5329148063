//! The tasks of a group or a map, and their results in the order in which they end.

use alloc::{collections::VecDeque, sync::Arc};
use core::{task::Waker, time::Duration};

use crate::platform::{CallbackThread, Platform, TaskId, with_value};
use crate::pool::{Name, PoolHandle, TaskError, TimerEntry};
use crate::sync::Deadline;
use crate::task::interrupted;
use crate::task::{Context, Listener, Output, Placed, Runnable, SetKind, Task, TaskRef, TaskSet};

/// Why the results of unfinished tasks are no longer awaited.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cutoff {
    TimedOut,
    Interrupted,
}

impl From<Cutoff> for TaskError {
    fn from(cutoff: Cutoff) -> Self {
        match cutoff {
            Cutoff::TimedOut => Self::TimedOut,
            Cutoff::Interrupted => Self::Interrupted,
        }
    }
}

pub(super) struct Completion<T, P: Platform> {
    /// Counts the tasks from 0, in the order of submission.
    pub(super) place: u64,
    pub(super) output: Output<T, P>,
    cutoff: Option<Cutoff>,
}

impl<T, P: Platform> Completion<T, P> {
    pub(super) fn id(&self) -> TaskId {
        self.output.task.header.id().unwrap_or_default()
    }

    pub(super) fn into_result(mut self) -> Result<T, TaskError> {
        match self.cutoff {
            Some(cutoff) => Err(cutoff.into()),
            None => self.output.take().map_err(TaskError::Join),
        }
    }
}

/// Leave to run a set's tasks on this worker.
pub(super) struct InlineRunner<'a, P: Platform> {
    set: &'a Arc<TaskSet<P>>,
    _deadline: Option<TimerEntry<P>>,
}

impl<P: Platform> InlineRunner<'_, P> {
    /// Runs `f` so that this task's interrupt, and the deadline, reach the tasks that it runs (G6).
    pub(super) fn run<R>(self, f: impl FnOnce() -> R) -> R {
        Context::with(|context| context.passing_down(self.set, f))
    }
}

pub(super) struct CompletionQueue<T, P: Platform> {
    pub(super) pool: PoolHandle<P>,
    /// Each of its tasks returns a `T`, and has no claim on its output until it is taken out.
    pub(super) set: Arc<TaskSet<P>>,
    /// The buffer that the set's finished tasks are swapped into.
    finished: VecDeque<Placed<P>>,
    pub(super) ready: VecDeque<Completion<T, P>>,
    unfinished: usize,
    pub(super) deadline: Deadline,
    pub(super) cutoff: Option<Cutoff>,
}

impl<T, P: Platform> CompletionQueue<T, P> {
    pub(super) fn new(pool: &PoolHandle<P>) -> Self {
        let (pool, set, deadline) = (pool.handle(), TaskSet::new(SetKind::Group), Deadline::NEVER);
        let (finished, ready, unfinished, cutoff) = Default::default();
        Self {
            pool,
            set,
            finished,
            ready,
            unfinished,
            deadline,
            cutoff,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.unfinished + self.ready.len()
    }

    /// Adds a task, which the caller then submits or takes out again with [`disown`](Self::disown).
    pub(super) fn add(
        &mut self,
        body: impl FnOnce() -> T + Send + 'static,
        name: Name,
    ) -> (TaskRef<P>, Task<P>)
    where
        T: Send + 'static,
    {
        // SAFETY: the task borrows nothing.
        let task = unsafe { Runnable::in_set(&self.set, true, body, self.pool.label(name)) };
        self.added(task)
    }

    /// The same for a task that is in the set already, and returns a `T`.
    pub(super) fn added(&mut self, task: Runnable<P>) -> (TaskRef<P>, Task<P>) {
        self.unfinished += 1;
        (task.clone(), Task::Cell(task))
    }

    pub(super) fn disown(&mut self, newest: &TaskRef<P>) {
        self.set.disown(newest);
        self.unfinished -= 1;
    }

    /// Whether the deadline has passed or the calling task is interrupted.
    pub(super) fn due_cutoff(&self) -> Option<Cutoff> {
        let timed_out = || self.deadline.has_passed::<P>().then_some(Cutoff::TimedOut);
        let interrupted = || interrupted::<P>().then_some(Cutoff::Interrupted);
        self.cutoff.or_else(timed_out).or_else(interrupted)
    }

    /// Makes the tasks that have ended `ready`, and at a cut-off all the others too.
    pub(super) fn collect(&mut self) {
        if let Some(cutoff) = self.due_cutoff() {
            // A callback that blocks must not make the deadline late.
            let cut_off = || self.cut_off(cutoff);
            P::with_local(|local| with_value(&local.callback_thread, CallbackThread::New, cut_off));
        } else if self.ready.is_empty() && self.unfinished > 0 {
            self.set.take_finished(&mut self.finished);
            while let Some(task) = self.finished.pop_front() {
                self.push(task, None);
            }
        }
    }

    fn cut_off(&mut self, cutoff: Cutoff) {
        self.cutoff = Some(cutoff);
        if self.unfinished > 0 {
            let (finished, late) = self.set.take_all();
            TaskSet::cancel_all(late.iter().map(|(_, task)| task));
            for task in finished {
                // The stop that interrupts this task may have cancelled those already.
                let stopped = cutoff == Cutoff::Interrupted && task.1.header.state().is_cancelled();
                self.push(task, stopped.then_some(cutoff));
            }
            late.into_iter()
                .for_each(|task| self.push(task, Some(cutoff)));
        }
    }

    fn push(&mut self, (place, task): Placed<P>, cutoff: Option<Cutoff>) {
        // SAFETY: the task has just been taken out of the set.
        let output = unsafe { Output::claim(task) };
        self.ready.push_back(Completion {
            place,
            output,
            cutoff,
        });
        self.unfinished -= 1;
    }

    pub(super) fn set_timeout(&mut self, timeout: Duration) {
        // The timer may have cut the tasks off already.
        if self.deadline.has_passed::<P>() {
            self.collect();
        }
        self.deadline = Deadline::after::<P>(timeout);
    }

    /// G10: a worker runs tasks rather than wait. It cannot watch the deadline meanwhile, so it
    /// needs the timer for that.
    pub(super) fn inline_runner(&self) -> Option<InlineRunner<'_, P>> {
        if !self.pool.core().is_worker_here() {
            return None;
        }
        let (set, deadline) = (&self.set, self.deadline);
        let interrupt = || self.pool.timer().interrupt_at(deadline, set);
        let _deadline = (deadline != Deadline::NEVER)
            .then(interrupt)
            .transpose()
            .ok()?;
        Some(InlineRunner { set, _deadline })
    }

    /// Tries to run a task inline. False if there is none to try.
    pub(super) fn help(&self) -> bool {
        let help = |runner: InlineRunner<'_, P>| runner.run(|| self.set.help());
        // A submitter that runs a view's task helps nobody, but must learn if it waits for itself.
        let check =
            || self.deadline == Deadline::NEVER && self.pool.holds_permit() && self.set.help();
        self.inline_runner().map_or_else(check, help)
    }

    /// Parks until it is worth calling `collect`, until `ready`, or until `deadline`.
    pub(super) fn wait(&self, deadline: Deadline, ready: impl FnOnce(&Waker) -> bool) {
        // Whoever called `shutdown_now` may keep the jobs for ever.
        _ = self.set.reclaim_jobs();
        Listener::<P>::with(|listener| {
            self.set.park(deadline.min(self.deadline), |parker| {
                ready(parker) || self.set.poll(parker) || listener.poll(parker)
            });
        });
    }
}

impl<T, P: Platform> Drop for CompletionQueue<T, P> {
    fn drop(&mut self) {
        self.cut_off(Cutoff::Interrupted);
    }
}
