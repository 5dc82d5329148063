//! A pool that is shut down, and the tasks that its own tasks submit (G13, G5).

use std::time::Duration;

use threadwell::{PoolHandle, RejectReason, RunState, ShutdownOutcome, ThreadPool};

use crate::support::*;
use crate::{FOREVER, stuck};

const DRAINS: [fn(ThreadPool); 3] = [drop, ThreadPool::detach, |pool| {
    let report = pool.shutdown_within(PATIENCE, FOREVER).unwrap();
    assert_eq!(report.outcome, ShutdownOutcome::Drained);
}];

fn await_shutdown(pool: &PoolHandle) {
    eventually("the pool is shut down", || {
        pool.state() == RunState::Shutdown
    });
}

fn tree(pool: &PoolHandle, depth: u32, leaves: &Counter) {
    for _ in (0..2).filter(|_| depth > 0) {
        let (own, leaves) = (pool.handle(), leaves.clone());
        pool.execute(move || tree(&own, depth - 1, &leaves))
            .unwrap();
    }
    if depth == 0 {
        leaves.bump();
    }
}

#[test]
fn trees_and_maps_run_whole_while_the_pool_drains() {
    for drain in DRAINS {
        let (pool, leaves) = (ThreadPool::new(3), Counter::default());
        let handle = pool.handle();
        for _ in 0..10 {
            let (own, leaves) = (pool.handle(), leaves.clone());
            let parent = move || {
                await_shutdown(&own);
                assert_eq!(
                    own.map(1..=100, |n| n).map(Result::unwrap).sum::<u32>(),
                    5050
                );
                tree(&own, 4, &leaves);
            };
            pool.execute(parent).unwrap();
        }
        drain(pool);
        assert_eq!(handle.await_termination(PATIENCE), Ok(()));
        assert_eq!((leaves.get(), handle.stats().panicked), (160, 0));
    }
}

#[test]
fn draining_pool_refuses_outsiders_and_other_pools_workers() {
    let ((pool, gate), other) = (stalled(), ThreadPool::new(1));
    let handle = pool.handle();
    pool.detach();
    assert_eq!(refusal(handle.execute(|| {})), Some(RejectReason::ShutDown));
    let from_other = run(&other, move || refusal(handle.scope(|s| s.execute(|| {}))));
    assert_eq!(from_other, Some(RejectReason::ShutDown));
    gate.open();
}

#[test]
fn follow_ups_do_not_each_cost_a_thread() {
    let starts = Counter::default();
    let pool = sized(4, 4).on_thread_start(starts.task()).build().unwrap();
    let own = pool.handle();
    let parent = pool.submit(move || {
        await_shutdown(&own);
        (0..500).for_each(|_| own.submit(|| {}).unwrap().join().unwrap());
    });
    drop(pool);
    parent.unwrap().join().unwrap();
    assert!(starts.get() <= 4, "{} threads", starts.get());
}

#[test]
fn shutdown_refuses_plain_follow_ups_but_not_scopes_groups_or_maps() {
    let pool = ThreadPool::new(2);
    let own = pool.handle();
    let parent = pool.submit(move || {
        await_shutdown(&own);
        let mut group = own.group();
        group.submit(|| 1).unwrap();
        let scoped = own.scope(|s| s.submit(|| 2).unwrap().join().unwrap());
        let results = group.chain(own.map([3], |n| n)).map(Result::unwrap);
        (refusal(own.execute(|| {})), results.sum::<u32>() + scoped)
    });
    pool.shutdown();
    drop(pool);
    assert_eq!(
        parent.unwrap().join().unwrap(),
        (Some(RejectReason::ShutDown), 6)
    );
}

#[test]
fn shutdown_within_keeps_its_time_though_a_callback_blocks_and_the_drop_does_not_wait() {
    let (pool, callback) = (ThreadPool::new(2), Gate::default());
    let (blocks, handle) = (callback.task(), pool.handle());
    pool.execute(|| _ = threadwell::on_interrupt(blocks, stuck))
        .unwrap();
    let sleeper = pool.submit(stuck).unwrap();
    crate::await_sleepers(&pool, 2);
    let outcome_of = crate::promptly(&handle, |_| {
        let pool = pool;
        pool.shutdown_within(MOMENT, MOMENT).unwrap().outcome
    });
    assert_eq!(outcome_of, ShutdownOutcome::TimedOut);
    assert!(outcome(sleeper).unwrap());
    callback.open();
    assert_eq!(handle.await_termination(PATIENCE), Ok(()));
}

#[test]
fn drop_returns_though_a_running_task_joins_a_job_that_is_held() {
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    let (own, pause) = (pool.handle(), gate.task());
    let parent = pool.submit(move || {
        let child = own.task().name("child").submit(|| 7).unwrap();
        pause();
        assert!(child.wait_timeout(Duration::MAX));
        child.join()
    });
    gate.await_arrivals(1);
    gate.open();
    let jobs = pool.shutdown_now();
    crate::promptly(&pool.handle(), |_| drop(pool));
    assert!(parent.unwrap().join().unwrap().unwrap_err().is_cancelled());
    assert_eq!(jobs[0].name(), Some("child"));
}
