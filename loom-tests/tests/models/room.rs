//! Futures that wait for room, and are dropped or kept.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use threadwell_loom_tests::*;

use crate::{busy, noted};

fn poll<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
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
