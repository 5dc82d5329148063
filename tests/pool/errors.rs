//! Errors travel through `?` and name their cause; public types have the traits that users need.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;

use threadwell::{
    ConfigError, Growth, Interrupted, Job, JoinError, JoinHandle, PoolHandle, RejectReason,
    Rejected, RunState, ThreadPool, WaitError, WhenFull,
};

use crate::support::*;

// Checked by the compiler.
const _: () = {
    const fn error<E: Error + Send + Sync + 'static>() {}
    error::<ConfigError>();
    error::<Interrupted>();
    error::<JoinError>();
    error::<Rejected>();
    error::<WaitError>();

    const fn plain<T: Copy + Eq + Debug>() {}
    plain::<Growth>();
    plain::<RejectReason>();
    plain::<RunState>();
    plain::<WaitError>();
    plain::<WhenFull>();

    const fn shared<T: Debug + Send + Sync + 'static>() {}
    shared::<ThreadPool>();
    shared::<PoolHandle>();
    shared::<JoinHandle<u8>>();

    const fn sent<T: Debug + Send + 'static>() {}
    sent::<Job>();
    sent::<JoinHandle<Cell<u8>>>();
};

#[track_caller]
fn assert_says(error: impl Error + Send + Sync + 'static, cause: &str) {
    let message = format!("{:#}", anyhow::Error::from(error));
    assert!(message.contains(cause), "{message:?} lacks {cause:?}");
}

#[test]
fn rejections_name_their_cause() {
    let (pool, gate) = busy(0, WhenFull::Reject);
    assert_says(pool.execute(|| ()).unwrap_err(), "full");
    pool.shutdown();
    assert_says(pool.execute(|| ()).unwrap_err(), "shut down");
    gate.open();

    let pool = Os::default().build_scripted(sized(1, 1), |_| out_of_threads());
    assert_says(pool.execute(|| ()).unwrap_err(), "out of threads");
}

#[test]
fn join_errors_name_their_cause_and_quote_the_panic() {
    let (pool, gate) = stalled();
    let bodies = [fail, fail, || throw(String::from("owned")), || throw(7)];
    let tasks = bodies.map(|body| pool.submit(body).unwrap());
    tasks[0].cancel();
    gate.open();
    for (task, cause) in tasks
        .into_iter()
        .zip(["cancelled", "expected", "owned", "panicked"])
    {
        assert_says(outcome(task).unwrap_err(), cause);
    }
}

#[test]
fn wait_errors_and_interrupts_name_their_cause() {
    assert_says(WaitError::TimedOut, "timed out");
    assert_says(WaitError::OwnWorker, "own");
    let slept = on_worker(&ThreadPool::new(1), |pool| {
        drop(pool.shutdown_now());
        threadwell::sleep(PATIENCE)
    });
    assert_says(slept.unwrap_err(), "interrupted");
}
