//! Groups as streams.

use std::task::Poll;
use std::time::Instant;

use futures::{StreamExt, executor::block_on};

use crate::support::*;
use crate::{brief, promptly};

#[test]
fn results_come_as_tasks_end_and_wake_only_the_latest_waker() {
    let (pool, gate) = (sized(2, 2).build().unwrap(), Gate::default());
    let mut stream = pool.group().into_stream();
    assert!(block_on(stream.next()).is_none());
    stream.get_mut().submit(gate.then(|| 1)).unwrap();
    stream.get_mut().submit(|| throw(())).unwrap();
    assert_eq!(block_on(stream.next()).map(brief), Some(Err("panicked")));

    let (old, new) = (Counter::default(), Counter::default());
    assert!(poll_with(&mut stream.next(), old.task()).is_pending());
    assert!(poll_with(&mut stream.next(), new.task()).is_pending());
    gate.open();
    eventually("the stream is woken", || new.get() > 0);
    assert_eq!(old.get(), 0);
    assert_eq!(block_on(stream.map(brief).collect::<Vec<_>>()), [Ok(1)]);
}

#[test]
fn poll_on_the_only_worker_runs_no_task_and_the_drop_cancels_it() {
    let (pool, ledger) = (sized(1, 1).build().unwrap(), Ledger::default());
    let task = ledger.task();
    on_worker(&pool, |own| {
        let mut stream = own.group().into_stream();
        stream.get_mut().submit(task).unwrap();
        assert!(poll_with(&mut stream.next(), || {}).is_pending());
    });
    assert_eq!(ledger.runs_and_drops(), (0, 1));
}

#[test]
fn deadline_wakes_the_stream_also_on_a_stopped_pool() {
    for stopped in [false, true] {
        let (pool, gate) = (sized(1, 1).build().unwrap(), Gate::default());
        let (mut group, began) = (pool.group(), Instant::now());
        group.submit(gate.task()).unwrap();
        gate.await_arrivals(1);
        if stopped {
            drop(pool.shutdown_now());
        }
        let mut stream = group.timeout(MOMENT).into_stream();
        let result = promptly(&pool, move |_| block_on(stream.next()));
        assert_eq!(result.map(brief), Some(Err("timed out")));
        assert!(began.elapsed() >= MOMENT);
        gate.open();
    }
}

#[test]
fn stop_ends_the_stream_though_the_jobs_are_kept() {
    let ((pool, gate), wakes) = (stalled(), Counter::default());
    let mut stream = pool.group().into_stream();
    stream.get_mut().submit(|| {}).unwrap();
    assert!(poll_with(&mut stream.next(), wakes.task()).is_pending());
    let _jobs = pool.shutdown_now();
    assert_eq!(wakes.get(), 1);
    let polled = poll_with(&mut stream.next(), || {}).map(|result| result.map(brief));
    assert_eq!(polled, Poll::Ready(Some(Err("cancelled"))));
    gate.open();
}
