//! The runs of a periodic task or a retry, after the first.

use alloc::sync::Arc;
use core::time::Duration;

use super::entries::{Delayed, Entry, Key};
use super::{Destination, Limits, Timer, TimerState};
use crate::core::{Deferral, WaiterKind};
use crate::platform::{Foreign, Lock, Platform};
use crate::sync::Deadline;
use crate::task::{LastRun, Recurrence, Rescheduled, Runnable, Schedule, TaskRef};

/// A task holds this until it ends, and drops it with no lock held.
struct Series<P: Platform, D: Destination<P>> {
    timer: Arc<Timer<P, D>>,
    /// Of the first run.
    first: Key,
    recurrence: Recurrence,
    limits: Limits,
    destination: Foreign<P, D>,
}

impl<P: Platform, D: Destination<P>> Timer<P, D> {
    /// Does nothing for a task that runs once. The caller drops the result once it has released
    /// the lock.
    pub(super) fn begin_series(
        self: &Arc<Self>,
        state: &mut TimerState<P, D>,
        task: &TaskRef<P>,
        first: Key,
        limits: Limits,
        destination: &D,
    ) -> Option<Arc<dyn Schedule<P>>> {
        let recurrence = task.recurrence()?;
        state.series.insert(first.number, task.clone());
        task.set_schedule(Arc::new(Series {
            timer: self.clone(),
            first,
            recurrence,
            limits,
            destination: Foreign::new(destination.clone()),
        }))
    }

    /// G15: `skip` may take a periodic task out of the queue, and only then schedule its next run. If
    /// the last worker left in between, a refused thread would end the series.
    pub(super) fn keeping_a_worker(&self, task: &TaskRef<P>, skip: impl FnOnce()) {
        let keep = || (self.core).defer(Deferral::Background, WaiterKind::Thread, || false);
        let is_kept = task.is_periodic() && task.header.state().is_waiting() && keep().is_ok();
        skip();
        if is_kept {
            self.core.forget_deferred(Deferral::Background);
        }
    }
}

impl<P: Platform, D: Destination<P>> Series<P, D> {
    fn next_due(&self, last: LastRun) -> Option<Deadline> {
        let now = Deadline::now::<P>();
        Some(match self.recurrence {
            // G14: from the first run's time, so there is no drift. The last run stands for all
            // that were due when it began, and one late run for all that fell due during it.
            Recurrence::FixedRate(period) => {
                let elapsed = last.began.saturating_sub(self.first.due.since_epoch());
                let offset = next_multiple(period, elapsed);
                self.first.due.plus(offset).max(now)
            }
            Recurrence::FixedDelay(pause) => now.plus(pause),
            Recurrence::Retry => now.plus(last.pause?),
        })
    }
}

/// The least multiple of `period` that is greater than `elapsed`, or `Duration::MAX`.
fn next_multiple(period: Duration, elapsed: Duration) -> Duration {
    const SECOND: u128 = Duration::from_secs(1).as_nanos();
    let nanos = (elapsed.as_nanos() / period.as_nanos() + 1) * period.as_nanos();
    let duration = |seconds| Duration::new(seconds, (nanos % SECOND) as u32);
    u64::try_from(nanos / SECOND).map_or(Duration::MAX, duration)
}

impl<P: Platform, D: Destination<P>> Schedule<P> for Series<P, D> {
    fn reschedule(&self, task: &TaskRef<P>, last: LastRun) -> Rescheduled {
        let Some(due) = self.next_due(last) else {
            return Rescheduled::Finished;
        };
        // G15: a retry was accepted long ago, so a graceful shutdown lets it go on.
        let mut accepted =
            match self
                .timer
                .accept(due, task.is_periodic(), WaiterKind::Thread, || true)
            {
                Ok(accepted) => accepted,
                Err(_) if due == Deadline::NEVER => return Rescheduled::Abandoned,
                Err(_) => return Rescheduled::Finished,
            };
        let (key, deferral) = (accepted.key, accepted.deferral);
        // First, so that a cancel that finds the task waiting looks for it here.
        self.timer.place(task, key, task.header.priority());
        let Some(task) = Runnable::wait_again(task) else {
            drop(accepted);
            self.timer.core.forget_deferred(deferral);
            return Rescheduled::Finished;
        };
        let delayed = Delayed {
            task,
            deferral,
            destination: Foreign::new(D::clone(&self.destination)),
            limits: self.limits,
        };
        accepted.state.insert(key, Entry::Delayed(delayed));
        Rescheduled::Yes
    }
}

impl<P: Platform, D: Destination<P>> Drop for Series<P, D> {
    fn drop(&mut self) {
        let mut state = self.timer.state.lock();
        let _task = state.series.remove(&self.first.number);
        self.timer.notify_if_unused(&mut state);
        drop(state);
    }
}
