//! `run_worker`: a worker's life, and the counting of its tasks.

use alloc::sync::Arc;
use core::{task::Waker, time::Duration};

use super::add_worker::Phase;
use super::queue_lock::Front;
use super::worker_set::Exit;
use super::{Core, Event, Host, RunMode, RunOutcome, TaskRun, Worker};
use crate::platform::{Lock, Platform, RunState, Step, Wait, WorkerId};
use crate::sync::{Deadline, wake_all};

/// How long a replacement waits for the one before. That one's stop hook may need this worker.
const REPLACEMENT_PATIENCE: Duration = Duration::from_secs(1);

impl<P: Platform, H: Host<P>> Core<P, H> {
    pub(super) fn thread_main(self: Arc<Self>, worker: &Worker<P>) {
        if self.lock_queue().mark_started(worker.id) {
            worker.lock(&self.ctl);
            let exit = self.as_worker(|| H::as_worker(&self, worker, || self.run_worker(worker)));
            self.process_worker_exit(worker.id, exit);
        }
    }

    fn run_worker(self: &Arc<Self>, worker: &Worker<P>) -> Exit {
        let first = self.collect_first(worker.id);
        let mut last = first.map(|task| self.run_task(task, Some(worker.id)));
        let mut window = None;
        loop {
            if let Some(run) = last.take_if(|run| run.outcome == RunOutcome::Panicked) {
                self.finish_without_next(run);
                if self.replace(worker.id) {
                    return Exit::Replaced;
                }
            }
            last = if let Some((number, task)) = self.take_from_batch(worker, last, &mut window) {
                let claimed = window.as_ref().map(|_| RunMode::Claimed);
                let run = TaskRun::new(number, claimed.unwrap_or(RunMode::OwnWorker));
                Some(H::run(self, task, run, Some(worker.id)))
            } else if let Some(task) = self.get_task(worker) {
                Some(self.run_task(task, Some(worker.id)))
            } else {
                return Exit::Left;
            };
        }
    }

    /// Out of line, so that the tasks of a batch need not pass through memory as these do. With no
    /// `worker` of its own, the task runs inline.
    #[inline(never)]
    pub(super) fn run_task(&self, task: (u64, H::Task), worker: Option<WorkerId>) -> TaskRun {
        let mode = worker.map_or(RunMode::Inline, |_| RunMode::OwnWorker);
        H::run(self, task.1, TaskRun::new(task.0, mode), worker)
    }

    /// Replaces a worker whose task panicked. The slot passes straight to the new thread, so the
    /// count never dips, and a worker that cannot be replaced simply stays (G3). One that is not
    /// needed goes on to `get_task`, which sends it away.
    fn replace(self: &Arc<Self>, id: WorkerId) -> bool {
        // G2: replaced threads leave one at a time, so they do not pile up.
        let deadline = Deadline::after::<P>(REPLACEMENT_PATIENCE);
        if !self.acquire((Event::Replaced, Wait::Replacement), deadline) {
            return false;
        }
        let queue = self.lock_queue();
        let waiting = queue.back.counts.queued() + queue.back.counts.outside();
        let has_future = self.state() == RunState::Running || waiting > 0;
        let needed = has_future && !queue.back.has_surplus();
        drop(queue);
        let replaced = needed && self.start_worker(&mut None, Phase::Inheriting).is_ok();
        if replaced {
            P::record(Step::Replaced(id));
        } else {
            self.release(Event::Replaced);
        }
        replaced
    }

    /// Counts a task and frees its worker. Gives the blocked submitter to wake for that.
    #[inline]
    #[must_use]
    pub(super) fn count(&self, front: &mut Front<P, H::Task>, run: TaskRun) -> Option<Waker> {
        if run.outcome == RunOutcome::Counted {
            return None;
        }
        P::record(Step::Finished(self.id.task(run.number)));
        front.completed += u64::from(run.outcome != RunOutcome::NotRun);
        if run.outcome == RunOutcome::Panicked {
            front.panicked += 1;
        }
        if run.mode == RunMode::Inline {
            return None;
        }
        front.finished += 1;
        front.line.promise()
    }

    /// Counts a task that came from a window and has returned, unless that counter is closed.
    #[inline]
    pub(super) fn count_without_lock(&self, mut run: TaskRun) -> TaskRun {
        if (run.mode, run.outcome) == (RunMode::Claimed, RunOutcome::Returned)
            && self.finishes.increment().is_some()
        {
            P::record(Step::Finished(self.id.task(run.number)));
            run.outcome = RunOutcome::Counted;
        }
        run
    }

    /// Counts a task now, so that its worker is free before anyone hears of its end (G8). Other
    /// tasks are left to `get_task`, which needs the front lock anyway.
    pub(crate) fn finish(&self, run: TaskRun) -> TaskRun {
        if self.count_without_lock(run).outcome != RunOutcome::Counted {
            let blocked = self.count(&mut self.front.lock(), run);
            wake_all::<P>(blocked);
        }
        let outcome = RunOutcome::Counted;
        TaskRun { outcome, ..run }
    }

    /// For a worker that does not go straight on to `get_task`.
    pub(super) fn finish_without_next(&self, run: TaskRun) {
        self.finish(run);
        let mut front = self.front.lock();
        front.unfinished -= 1;
        if front.unfinished == 0 {
            drop(front);
            self.lock_queue().notify_if_idle();
        }
    }
}
