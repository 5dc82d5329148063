//! Waiting for room, with a time-out and as a future.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use threadwell_loom_tests::*;

use crate::{FINITE, busy, noted};

fn poll<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

fn block_on<F: Future + Unpin>(mut future: F) -> F::Output {
    struct Opener(Gate);
    impl Wake for Opener {
        fn wake(self: Arc<Self>) {
            self.0.open();
        }
    }
    loop {
        let woken = Gate::default();
        match poll(&mut future, &Arc::new(Opener(woken.clone())).into()) {
            Poll::Ready(output) => return output,
            Poll::Pending => woken.wait(),
        }
    }
}

#[test]
fn dropped_future_passes_its_wake_up_on() {
    exhaustive().covers(&[G1, G8], || {
        let (pool, gate) = busy(0);
        let (dropped, patient) = (Probe::new("dropped"), Probe::new("patient"));
        let mut first = pool.task().submit_async(dropped.task());
        assert!(poll(&mut first, Waker::noop()).is_pending());
        let (other, task) = (pool.handle(), patient.task());
        let second = spawn(move || block_on(other.task().submit_async(task)).is_ok());
        race(|| {
            gate.open();
            drop(first);
        });
        assert!(second.join());
        dropped.assert_ran_if(false);
        patient.assert_ran();
    });
}

#[test]
fn finished_future_takes_no_wake_up_from_a_waiter() {
    bounded()
        .reaches("a place out of turn", noted("out of turn"))
        .covers(&[G1, G8], || {
            let (pool, gate) = busy(0);
            let mut ahead = pool.task().submit_async(|| {});
            let running = Gate::default();
            let mut kept = pool.task().submit_async(running.task());
            assert!(poll(&mut ahead, Waker::noop()).is_pending());
            assert!(poll(&mut kept, Waker::noop()).is_pending());
            race(|| {
                gate.open();
                if poll(&mut kept, Waker::noop()).is_ready() {
                    note("out of turn");
                    drop(ahead);
                    let other = pool.handle();
                    let last = spawn(move || block_on(other.task().submit_async(|| {})).is_ok());
                    running.open();
                    assert!(last.join());
                }
            });
        });
}

#[test]
fn future_racing_shutdown_is_accepted_or_gets_its_task_back() {
    bounded()
        .reaches("a wait", steps![Step::Full, Step::RefusedShutDown])
        .reaches("a place in time", steps![Step::Full, Step::Queued(_)])
        .covers(&[G1, G5], || {
            let ((pool, gate), task) = (busy(0), Probe::new("task"));
            let submit = |pool: &PoolHandle| block_on(pool.task().submit_async(task.task()));
            let close = move |pool: &PoolHandle| {
                gate.open();
                pool.shutdown();
            };
            let (outcome, ()) = race(|| against(&pool, submit, close));
            let outcome = outcome.map(drop).map_err(|refused| refused.reason());
            assert!(matches!(outcome, Ok(()) | Err(RejectReason::ShutDown)));
            task.assert_ran_if(outcome.is_ok());
        });
}

#[test]
fn wait_that_runs_out_loses_neither_its_task_nor_anothers_place() {
    bounded()
        .reaches("a refusal", noted("ran out"))
        .reaches("a place in time", noted("got in"))
        .covers(&[G1, G8], || {
            let (pool, gate) = busy(0);
            let (hasty, patient) = (Probe::new("hasty"), Probe::new("patient"));
            let (other, task) = (pool.handle(), patient.task());
            // Either may be first in line, and so be woken for the only place.
            let (accepted, waiter) = race(|| {
                let waiter = spawn(move || {
                    gate.open();
                    other.task().wait_for_room(FOREVER).execute(task).is_ok()
                });
                let timed = pool.task().wait_for_room(FINITE);
                (timed.execute(hasty.task()).is_ok(), waiter)
            });
            note(if accepted { "got in" } else { "ran out" });
            assert!(waiter.join());
            hasty.assert_ran_if(accepted);
            patient.assert_ran();
        });
}
