//! Waiting for room as a future.

use std::task::Poll;

use threadwell::{RejectReason, WhenFull};

use crate::support::*;

#[track_caller]
fn await_wake(wakes: &Counter) {
    eventually("the future is woken", || wakes.get() > 0);
}

#[test]
fn future_waits_without_blocking_and_gets_in_under_every_policy() {
    for policy in POLICIES {
        let (pool, gate) = busy(0, policy);
        let (mut submission, wakes) = (pool.task().submit_async(|| 7), Counter::default());
        assert!(poll_with(&mut submission, wakes.task()).is_pending());
        gate.open();
        await_wake(&wakes);
        let Poll::Ready(accepted) = poll_with(&mut submission, || {}) else {
            panic!("the room that woke it was not there");
        };
        assert_eq!(outcome(accepted.unwrap()).unwrap(), 7);
        assert!(submission.into_job().is_none());
    }
}

#[test]
fn nothing_is_submitted_before_the_first_poll() {
    let (pool, ledger) = (sized(1, 1).build().unwrap(), Ledger::default());
    drop(pool.task().submit_async(ledger.task()));
    assert_eq!((ledger.runs_and_drops(), pool.stats().threads), ((0, 1), 0));
}

#[test]
fn only_the_latest_waker_is_woken() {
    let (pool, gate) = busy(0, WhenFull::Reject);
    let (old, new) = (Counter::default(), Counter::default());
    let mut submission = pool.task().submit_async(|| {});
    assert!(poll_with(&mut submission, old.task()).is_pending());
    assert!(poll_with(&mut submission, new.task()).is_pending());
    gate.open();
    await_wake(&new);
    assert_eq!(old.get(), 0);
}

#[test]
fn future_that_was_woken_and_gives_up_passes_the_wake_up_on() {
    let ways: [fn(threadwell::Submission<'_, ()>); 2] =
        [|first| drop(first), |first| drop(first.into_job())];
    for give_up in ways {
        let (pool, gate) = busy(0, WhenFull::Reject);
        let wakes = [Counter::default(), Counter::default()];
        let [mut first, mut second] = [(); 2].map(|()| pool.task().submit_async(|| {}));
        assert!(poll_with(&mut first, wakes[0].task()).is_pending());
        assert!(poll_with(&mut second, wakes[1].task()).is_pending());
        gate.open();
        await_wake(&wakes[0]);
        give_up(first);
        await_wake(&wakes[1]);
        assert!(poll_with(&mut second, || {}).is_ready());
    }
}

#[test]
fn finished_future_that_is_kept_holds_no_turn() {
    let (pool, gate) = busy(0, WhenFull::Reject);
    let (held, wakes) = (Gate::default(), Counter::default());
    let mut ahead = pool.task().submit_async(|| {});
    let mut kept = pool.task().submit_async(held.task());
    let mut last = pool.task().submit_async(|| {});
    let woken = Counter::default();
    assert!(poll_with(&mut ahead, woken.task()).is_pending());
    assert!(poll_with(&mut kept, || {}).is_pending());
    gate.open();
    await_wake(&woken);
    // It takes the place out of turn, so its own waker is still in line.
    assert!(poll_with(&mut kept, || {}).is_ready());
    drop(ahead);
    assert!(poll_with(&mut last, wakes.task()).is_pending());
    held.open();
    await_wake(&wakes);
}

#[test]
fn shutdown_wakes_the_future_with_the_task_in_the_error() {
    for shut_down in SHUTDOWNS {
        let (pool, gate) = busy(0, WhenFull::Reject);
        let (ledger, wakes) = (Ledger::default(), Counter::default());
        let mut submission = pool.task().submit_async(ledger.task());
        assert!(poll_with(&mut submission, wakes.task()).is_pending());
        shut_down(&pool);
        assert_eq!(wakes.get(), 1);
        let Poll::Ready(Err(error)) = poll_with(&mut submission, || {}) else {
            panic!("it was not refused");
        };
        assert_eq!(error.reason(), RejectReason::ShutDown);
        error.into_job().run();
        assert_eq!(ledger.runs_and_drops(), (1, 1));
        gate.open();
    }
}

#[test]
fn limited_wait_ends_with_the_task_in_the_error() {
    for limit in [std::time::Duration::ZERO, MOMENT] {
        let ((pool, gate), ledger) = (busy(0, WhenFull::Block), Ledger::default());
        let (began, task) = (std::time::Instant::now(), ledger.task());
        let error = crate::promptly(&pool, move |pool| {
            futures::executor::block_on(pool.task().wait_for_room(limit).submit_async(task))
        });
        let error = error.unwrap_err();
        assert!(began.elapsed() >= limit && error.reason() == RejectReason::Full);
        error.into_job().run();
        assert_eq!(ledger.runs_and_drops(), (1, 1));
        gate.open();
    }
}
