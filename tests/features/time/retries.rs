use std::iter;

use backon::{BackoffBuilder, ExponentialBuilder};
use threadwell::{ShutdownOutcome, ThreadPool};

use super::*;
use crate::{FOREVER, stuck, support::*};

/// Gives the attempt's number from 0, as an error until `succeeds_at`.
fn flaky(succeeds_at: usize) -> impl FnMut() -> Result<usize, usize> + Send {
    let attempts = Counter::default();
    move || match attempts.bump() {
        attempt if attempt < succeeds_at => Err(attempt),
        attempt => Ok(attempt),
    }
}

fn await_pause(pool: &ThreadPool) {
    eventually("the retry waits for its second attempt", || {
        let stats = pool.stats();
        (stats.completed, stats.scheduled) == (1, 1)
    });
    // It counts as scheduled a moment before its worker has given it to the timer.
    run(pool, || {});
}

#[test]
fn retry_gives_the_first_success_or_the_last_error() {
    let pool = ThreadPool::new(1);
    let backoff = ExponentialBuilder::new().with_min_delay(MS);
    let retry = |n| outcome(pool.task().retry(backoff.build(), flaky(n)).unwrap()).unwrap();
    assert_eq!([0, 3, 4].map(retry), [Ok(0), Ok(3), Err(3)]);
}

#[test]
fn retry_holds_no_worker_between_attempts_and_a_cancel_ends_it_there() {
    let (pool, drops) = (ThreadPool::new(1), Counter::default());
    let captured = on_drop(drops.task());
    let attempt = move || Err::<(), _>(size_of_val(&captured));
    let task = pool.task().retry([HOUR], attempt).unwrap();
    await_pause(&pool);
    assert!(task.cancel());
    assert_eq!((drops.get(), pool.stats().scheduled), (1, 0));
    assert_cancelled(task);
}

#[test]
fn closure_goes_when_the_retry_ends_though_its_handle_is_kept() {
    let (pool, drops) = (ThreadPool::new(1), Counter::default());
    let captured = on_drop(drops.task());
    let attempt = move || Ok::<_, ()>(size_of_val(&captured));
    let task = pool.task().retry([], attempt).unwrap();
    assert!(task.wait_timeout(PATIENCE));
    assert_eq!(drops.get(), 1);
}

#[test]
fn cancel_or_stop_during_an_attempt_makes_it_the_last() {
    for stop in [false, true] {
        let (pool, gate) = (ThreadPool::new(1), Gate::default());
        let pass = gate.task();
        let attempt = move || Err::<(), _>((pass(), stuck()).1);
        let task = pool.task().retry(iter::repeat(MS), attempt).unwrap();
        gate.await_arrivals(1);
        gate.open();
        match stop {
            true => assert!(pool.shutdown_now().is_empty()),
            false => assert!(!task.cancel()),
        }
        assert_eq!(outcome(task).unwrap(), Err(true));
    }
}

#[test]
fn panic_ends_a_retry() {
    let pool = ThreadPool::new(1);
    let attempt = || -> Result<(), ()> { throw("expected") };
    let task = pool.task().retry(iter::repeat(MS), attempt).unwrap();
    assert!(outcome(task).unwrap_err().is_panic());
}

#[test]
fn graceful_shutdown_waits_for_every_attempt() {
    let pool = ThreadPool::new(1);
    let task = pool.task().retry([MS; 9], flaky(5)).unwrap();
    let never = pool.task().retry([FOREVER], flaky(1)).unwrap();
    pool.shutdown();
    let report = pool.shutdown_within(PATIENCE, PATIENCE).unwrap();
    assert_eq!(report.outcome, ShutdownOutcome::Drained);
    assert_eq!(task.join().unwrap(), Ok(5));
    assert_cancelled(never);
}

#[test]
fn retry_that_a_stop_returned_goes_on_in_another_pool() {
    let (pool, other) = (ThreadPool::new(1), ThreadPool::new(1));
    let task = pool.task().retry([HOUR, MS, MS], flaky(3)).unwrap();
    await_pause(&pool);
    let job = pool.shutdown_now().pop().unwrap();
    assert_eq!(job.id(), task.id());
    assert_eq!(pool.await_termination(PATIENCE), Ok(()));
    other.resubmit(job).unwrap();
    assert_eq!(outcome(task).unwrap(), Ok(3));
}

#[test]
fn only_worker_can_wait_for_retries_alone_or_in_a_group() {
    let values = on_worker(&ThreadPool::new(1), |pool| {
        let alone = pool.task().retry([MS; 3], flaky(3)).unwrap().join();
        let mut group = pool.group().fail_fast();
        (1..3).for_each(|n| _ = group.task().retry([MS; 3], flaky(n)).unwrap());
        (alone.unwrap(), group.try_join_all().unwrap())
    });
    assert_eq!(values, (Ok(3), vec![1, 2]));
}
