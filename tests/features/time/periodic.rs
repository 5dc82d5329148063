use std::sync::mpsc;

use threadwell::{RejectReason, ThreadPool, WhenFull};

use super::*;
use crate::{FOREVER, stuck, support::*};

#[test]
fn panic_is_hooked_and_counted_and_the_schedule_goes_on() {
    let hooked = Counter::default();
    let hook = hooked.clone();
    let pool = sized(1, 1).after_task(move |it| _ = it.panic().inspect(|_| _ = hook.bump()));
    let pool = pool.build().unwrap();
    let task = pool.task().at_fixed_rate(MS, fail).unwrap();
    eventually("it has panicked thrice", || pool.stats().panicked >= 3);
    task.cancel();
    assert_ends_cancelled(task);
    assert_eq!(hooked.get() as u64, pool.stats().panicked);
}

#[test]
fn runs_never_overlap_even_past_their_timeout() {
    let (pool, gate, runs) = (ThreadPool::new(4), Gate::default(), Counter::default());
    let (pass, count) = (gate.task(), runs.task());
    let task = pool.task().timeout(MOMENT);
    let task = task.at_fixed_rate(MS, move || (count(), pass()).1).unwrap();
    gate.await_arrivals(1);
    eventually("the run is interrupted", || task.was_interrupted());
    std::thread::sleep(MOMENT);
    assert_eq!(runs.get(), 1);
    gate.open();
    gate.await_arrivals(3);
}

#[test]
fn cancel_during_a_run_interrupts_it_and_no_other_starts() {
    let (pool, (began, begins)) = (ThreadPool::new(2), mpsc::channel());
    let run = move || _ = (began.send(()), stuck());
    let task = pool.task().with_fixed_delay(MS, run).unwrap();
    begins.recv().unwrap();
    assert!(!task.cancel());
    assert_ends_cancelled(task);
    // The closure is gone, and its sender with it.
    assert!(begins.recv().is_err());
    assert_eq!(pool.stats().scheduled, 0);
}

#[test]
fn any_shutdown_ends_a_periodic_task_wherever_it_is() {
    for shut_down in SHUTDOWNS {
        let (pool, gate, runs) = (ThreadPool::new(1), Gate::default(), Counter::default());
        let running = pool.task().at_fixed_rate(FOREVER, gate.task()).unwrap();
        gate.await_arrivals(1);
        let queued = pool.task().at_fixed_rate(MS, runs.task()).unwrap();
        let waiting = pool.task().delay(HOUR).with_fixed_delay(MS, runs.task());
        eventually("it is queued", || pool.stats().queued == 1);
        shut_down(&pool);
        assert_ends_cancelled(queued);
        assert_cancelled(waiting.unwrap());
        gate.open();
        assert_ends_cancelled(running);
        terminate(&pool);
        assert_eq!(runs.get(), 0);
    }
}

#[test]
fn stop_returns_no_periodic_task() {
    let (pool, gate) = stalled();
    let task = pool.task().at_fixed_rate(MS, || {}).unwrap();
    eventually("it is queued", || pool.stats().queued == 1);
    assert!(pool.shutdown_now().is_empty());
    assert_cancelled(task);
    gate.open();
}

#[test]
fn periodic_task_keeps_neither_a_wait_for_idleness_nor_a_drop_waiting() {
    let (pool, gate) = busy(0, WhenFull::Discard);
    let runs = Counter::default();
    drop(pool.task().at_fixed_rate(HOUR, runs.task()).unwrap());
    gate.open();
    eventually("it has run", || runs.get() == 1);
    settle(&pool);
    assert_eq!(pool.stats().scheduled, 1);
    drop(pool);
}

#[test]
fn refused_periodic_task_can_be_resubmitted() {
    let (closed, pool, runs) = (ThreadPool::new(1), ThreadPool::new(1), Counter::default());
    closed.shutdown();
    let refused = closed.task().at_fixed_rate(MS, runs.task()).unwrap_err();
    assert_eq!(refused.reason(), RejectReason::ShutDown);
    pool.resubmit(refused.into_job()).unwrap();
    eventually("it has run thrice", || runs.get() >= 3);
}

#[test]
#[should_panic = "period is zero"]
fn period_of_zero_panics_at_the_call() {
    _ = (ThreadPool::new(1).task()).at_fixed_rate(Duration::ZERO, || {});
}

#[test]
#[should_panic = "pause is zero"]
fn pause_of_zero_panics_at_the_call() {
    _ = (ThreadPool::new(1).task()).with_fixed_delay(Duration::ZERO, || {});
}
