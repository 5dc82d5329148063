//! Delays, deadlines, periodic tasks and retries (G14, G15).

mod deadlines;
mod delays;
mod exact;
mod periodic;
mod retries;

use std::time::Duration;

use threadwell::JoinHandle;

use crate::support::outcome;

const HOUR: Duration = Duration::from_hours(1);
const MS: Duration = Duration::from_millis(1);

#[track_caller]
fn assert_expires<T: Send + 'static>(task: JoinHandle<T>) {
    let error = outcome(task).err().expect("the task ran");
    assert!(error.is_timed_out() && error.is_cancelled(), "{error}");
}

#[track_caller]
fn assert_ends_cancelled<T: Send + 'static>(task: JoinHandle<T>) {
    let error = outcome(task).err().expect("the task gave a value");
    assert!(error.is_cancelled() && !error.is_timed_out(), "{error}");
}
