//! Adding to a group without blocking.

use std::assert_matches;
use std::task::Poll;

use futures::executor::block_on;
use threadwell::{RejectReason, WhenFull};

use crate::support::*;
use crate::{brief, promptly};

#[test]
fn future_waits_for_room_and_leaves_no_trace_if_it_is_dropped() {
    let ((pool, gate), wakes) = (busy(0, WhenFull::Discard), Counter::default());
    let mut group = pool.group::<Result<u32, ()>>().fail_fast();
    let mut dropped = Box::pin(group.submit_async(|| unreachable!()));
    assert!(poll_with(&mut dropped, || {}).is_pending());
    drop(dropped);
    assert!(group.is_empty() && !group.has_failed());

    let mut kept: std::pin::Pin<Box<dyn Future<Output = _> + Send>> =
        Box::pin(group.submit_async(|| Ok(7)));
    assert!(poll_with(&mut kept, wakes.task()).is_pending());
    gate.open();
    eventually("the future is woken", || wakes.get() > 0);
    block_on(kept).unwrap();
    assert_eq!(group.try_join_all().unwrap(), [7]);
}

#[test]
fn shutdown_gives_the_task_back() {
    let ((pool, gate), ledger) = (busy(0, WhenFull::Reject), Ledger::default());
    let mut group = pool.group();
    let mut future = Box::pin(group.submit_async(ledger.task()));
    assert!(poll_with(&mut future, || {}).is_pending());
    pool.shutdown();
    let error = block_on(future).unwrap_err();
    assert_eq!((error.reason(), group.len()), (RejectReason::ShutDown, 0));
    error.into_job().run();
    assert_eq!(ledger.runs_and_drops(), (1, 1));
    gate.open();
}

#[test]
fn group_s_deadline_ends_the_wait() {
    let (pool, gate) = busy(0, WhenFull::Reject);
    let results = promptly(&pool, |pool| {
        let mut group = pool.group().timeout(MOMENT);
        (0..2).for_each(|_| _ = block_on(group.submit_async(|| {})).unwrap());
        Vec::from_iter(group.map(brief))
    });
    assert_eq!(results, [Err("timed out"); 2]);
    gate.open();
}

#[test]
fn failure_ends_the_wait_and_no_refusal_hides_it() {
    for shut_down in [false, true] {
        let pool = single(0, WhenFull::Reject).build().unwrap();
        let (mut group, gate) = (pool.group().fail_fast(), Gate::default());
        group.submit(gate.then(|| Err::<(), _>(7))).unwrap();
        let mut future = Box::pin(group.submit_async(|| unreachable!()));
        assert!(poll_with(&mut future, || {}).is_pending());
        gate.open();
        settle(&pool);
        if shut_down {
            pool.shutdown();
        }
        assert_matches!(poll_with(&mut future, || {}), Poll::Ready(Ok(_)));
        drop(future);
        let results = Vec::from_iter(group.map(brief));
        assert_eq!(results, [Ok(Err(7)), Err("cancelled")]);
    }
}
