//! Reporting to the `metrics` facade.

use alloc::{string::String, sync::Arc};

use metrics::{Unit, counter, gauge, histogram};
use metrics::{describe_counter, describe_gauge, describe_histogram};

use super::Builder;
use crate::instrument::Meters;
use crate::platform::Platform;

impl<P: Platform> Builder<P> {
    /// Reports to the [`metrics`] recorder that is installed now, with `name` as the label `pool`.
    /// It turns on [`time_tasks`](Self::time_tasks). Needs the feature `metrics`.
    ///
    /// | Series | Kind | Counts |
    /// |---|---|---|
    /// | `threadwell_threads` | gauge | workers' threads |
    /// | `threadwell_tasks_waiting` | gauge | accepted tasks that have neither begun nor been dropped |
    /// | `threadwell_tasks_running` | gauge | tasks that the pool is running |
    /// | `threadwell_tasks_completed_total` | counter | tasks that the pool has run |
    /// | `threadwell_tasks_panicked_total` | counter | those of them that panicked |
    /// | `threadwell_tasks_rejected_total` | counter | submissions that gave an error |
    /// | `threadwell_tasks_dropped_total` | counter | tasks that were not refused, and were dropped unrun |
    /// | `threadwell_queue_wait_seconds` | histogram | time from submission to start |
    /// | `threadwell_run_time_seconds` | histogram | time in a task's body |
    pub fn metrics(mut self, name: impl Into<String>) -> Self {
        let labels = [("pool", name.into())];
        let counter = |name: &'static str, text: &'static str| {
            describe_counter!(name, Unit::Count, text);
            counter!(name, &labels)
        };
        let gauge = |name: &'static str, text: &'static str| {
            describe_gauge!(name, Unit::Count, text);
            gauge!(name, &labels)
        };
        let histogram = |name: &'static str, text: &'static str| {
            describe_histogram!(name, Unit::Seconds, text);
            histogram!(name, &labels)
        };
        self.policy.meters = Some(Arc::new(Meters {
            rejected: counter(
                "threadwell_tasks_rejected_total",
                "Submissions that gave an error",
            ),
            dropped: counter(
                "threadwell_tasks_dropped_total",
                "Accepted tasks dropped unrun",
            ),
            waiting: gauge(
                "threadwell_tasks_waiting",
                "Accepted tasks that have not begun",
            ),
        }));
        let threads = gauge("threadwell_threads", "Worker threads");
        let running = gauge("threadwell_tasks_running", "Tasks that the pool is running");
        let completed = counter(
            "threadwell_tasks_completed_total",
            "Tasks that the pool has run",
        );
        let panicked = counter("threadwell_tasks_panicked_total", "Tasks that panicked");
        let queue_wait = histogram(
            "threadwell_queue_wait_seconds",
            "Time from submission to start",
        );
        let run_time = histogram("threadwell_run_time_seconds", "Time in a task's body");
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
