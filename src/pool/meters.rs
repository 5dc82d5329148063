//! Reporting to the `metrics` facade.

use alloc::{string::String, sync::Arc};

use metrics::{counter, gauge, histogram};

use super::{Builder, PoolHandle};
use crate::platform::{Foreign, Platform, contain};
use crate::task::{Baggage, Meters, Waiting};

impl<P: Platform> PoolHandle<P> {
    #[inline]
    pub(super) fn meter(&self, mut baggage: Baggage<P>) -> Baggage<P> {
        if let Some(meters) = &self.policy().meters {
            contain::<P>(|| baggage.waiting = Some(Foreign::new(Waiting::new(meters))));
        }
        baggage
    }
}

impl<P: Platform> Builder<P> {
    /// Reports to the [`metrics`] recorder that is installed now, with `name` as the label `pool`.
    /// It turns on [`time_tasks`](Self::time_tasks). Needs the feature `metrics`.
    ///
    /// | Series | Kind | Counts |
    /// |---|---|---|
    /// | `threadwell_threads` | gauge | workers' threads |
    /// | `threadwell_tasks_waiting` | gauge | tasks that have neither begun nor been dropped |
    /// | `threadwell_tasks_running` | gauge | tasks that the pool is running |
    /// | `threadwell_tasks_completed_total` | counter | tasks that the pool has run |
    /// | `threadwell_tasks_panicked_total` | counter | those of them that panicked |
    /// | `threadwell_tasks_rejected_total` | counter | submissions that gave an error |
    /// | `threadwell_tasks_dropped_total` | counter | tasks dropped unrun, for any reason |
    /// | `threadwell_queue_wait_seconds` | histogram | time from submission to start |
    /// | `threadwell_run_time_seconds` | histogram | time in a task's body |
    pub fn metrics(mut self, name: impl Into<String>) -> Self {
        let labels = [("pool", name.into())];
        self.policy.meters = Some(Arc::new(Meters {
            rejected: counter!("threadwell_tasks_rejected_total", &labels),
            dropped: counter!("threadwell_tasks_dropped_total", &labels),
            waiting: gauge!("threadwell_tasks_waiting", &labels),
        }));
        let threads = gauge!("threadwell_threads", &labels);
        let running = gauge!("threadwell_tasks_running", &labels);
        let completed = counter!("threadwell_tasks_completed_total", &labels);
        let panicked = counter!("threadwell_tasks_panicked_total", &labels);
        let queue_wait = histogram!("threadwell_queue_wait_seconds", &labels);
        let run_time = histogram!("threadwell_run_time_seconds", &labels);
        let (started, begun) = (threads.clone(), running.clone());
        self.time_tasks(true)
            .on_thread_start(move || started.increment(1))
            .on_thread_stop(move || threads.decrement(1))
            .before_task(move |task| {
                begun.increment(1);
                if let Some(time) = task.queue_wait() {
                    queue_wait.record(time);
                }
            })
            .after_task(move |outcome| {
                running.decrement(1);
                completed.increment(1);
                if outcome.panicked() {
                    panicked.increment(1);
                }
                if let Some(time) = outcome.run_time() {
                    run_time.record(time);
                }
            })
    }
}
