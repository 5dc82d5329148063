//! A map's task that finds the pool full.

use core::task::{Poll, Waker};
use core::time::Duration;

use super::{Input, Map};
use crate::core::{Cause, Refusal, WaiterKind};
use crate::platform::Platform;
use crate::pool::{Admission, PendingTask, TaskError};
use crate::sync::Deadline;
use crate::task::TaskRef;

impl<I, F, T, P: Platform> Map<I, F, T, P> {
    /// Follows an attempt to submit the newest task.
    pub(super) fn record(&mut self, cell: TaskRef<P>, admission: Admission<P>) {
        let limit = || {
            self.options
                .wait
                .map_or(Deadline::NEVER, Deadline::after::<P>)
        };
        self.room_deadline = admission
            .is_err()
            .then(|| self.room_deadline.unwrap_or_else(limit));
        let may_wait = self.room_deadline.is_some_and(|it| !it.has_passed::<P>());
        match admission {
            Ok(_) => self.tasks.pool.admitted(&cell, self.options.timing),
            // It has expired while it waited for room, which is its result.
            Err(_) if cell.header.state().is_expired() => self.room_deadline = None,
            Err(Refusal {
                cause: Cause::Full,
                task,
            }) if may_wait => self.stalled = Some((cell, task)),
            Err(refusal) => {
                self.tasks.disown(&cell);
                self.next_place -= 1;
                let items = self.results.forget();
                let error =
                    TaskError::Rejected(self.tasks.pool.reject(refusal, self.options.priority()));
                if items.end == self.taken && matches!(self.input, Input::Open(_)) {
                    self.input = Input::Cut(error);
                } else {
                    self.results.put(items.start, Err(error));
                }
            }
        }
    }

    /// Waits for a result or for room, so that neither holds up the other.
    pub(super) fn wait(&mut self) {
        if self.tasks.help() {
            return;
        }
        let inspection = self.results.next_inspection();
        let Some((cell, task)) = self.stalled.take() else {
            return self.tasks.wait(inspection, |_| false);
        };
        let (tasks, pool, priority) = (&self.tasks, &self.tasks.pool, self.options.priority());
        let runner = tasks.inline_runner();
        if runner.is_some() || pool.holds_permit() {
            let deadline = self.room_deadline.unwrap_or(Deadline::NEVER);
            let admission = match runner {
                Some(runner) => runner.run(|| pool.run_inline(task, priority, deadline)),
                None => pool.try_admit(task, priority),
            };
            // Only a view queues the task or refuses it. A refusal stands if no result is to come.
            match admission {
                Ok(_) => cell.requeued(),
                Err(_) if tasks.len() > 1 => tasks.wait(inspection.min(deadline), |_| false),
                Err(_) => self.room_deadline = Some(Deadline::after::<P>(Duration::ZERO)),
            }
            return self.record(cell, admission);
        }
        let mut pending = PendingTask::new(pool, task, priority, WaiterKind::Thread);
        let mut admission = Poll::Pending;
        tasks.wait(
            inspection.min(self.room_deadline.unwrap_or(inspection)),
            |parker| {
                admission = pending.poll(parker);
                admission.is_ready()
            },
        );
        // G8: it takes a promised place before it leaves the line, or two maps could pass one to
        // each other for ever.
        if admission.is_pending() && tasks.due_cutoff().is_none() {
            admission = pending.poll(Waker::noop());
        }
        let admission = pending.or_full(admission);
        self.record(cell, admission);
    }
}
