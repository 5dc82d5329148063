//! Every handle resolves, and says what became of its task (G7).

use std::assert_matches;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures::executor::block_on;
use threadwell::ThreadPool;

use crate::support::*;

#[test]
fn handle_is_pending_until_the_body_ends() {
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    let task = pool.submit(gate.then(|| String::from("value"))).unwrap();
    assert!(!task.is_finished() && !task.wait_timeout(Duration::ZERO));
    let start = Instant::now();
    assert!(!task.wait_timeout(MOMENT));
    assert!(start.elapsed() >= MOMENT);

    gate.open();
    assert!(task.wait_timeout(PATIENCE));
    assert!(task.is_finished() && task.wait_timeout(Duration::ZERO));
    assert!(!task.cancel(), "it has run");
    assert_eq!(task.join().unwrap(), "value");
}

#[test]
fn panic_goes_to_the_handle_and_spares_the_worker() {
    let pool = ThreadPool::new(1);
    let worker = run(&pool, here);
    let error = outcome(pool.submit(|| -> u8 { throw(7_i64) }).unwrap()).unwrap_err();
    assert!(error.is_panic() && !error.is_cancelled());
    assert_eq!(error.into_panic().downcast_ref(), Some(&7_i64));
    assert_eq!(run(&pool, here), worker);
}

#[test]
fn cancel_resolves_a_waiting_task_at_once_and_may_be_repeated() {
    let ((pool, gate), ledger) = (stalled(), Ledger::default());
    let task = pool.submit(ledger.task()).unwrap();
    assert!(task.cancel() && task.is_finished() && task.cancel());
    assert_eq!(ledger.runs_and_drops(), (0, 1));
    let error = task.join().unwrap_err();
    assert!(error.is_cancelled() && !error.is_panic());
    gate.open();
    terminate(&pool);
    assert_eq!(ledger.runs_and_drops(), (0, 1));
}

#[test]
fn cancel_racing_the_worker_is_true_exactly_when_the_task_never_runs() {
    let (pool, ledger) = (ThreadPool::new(2), Ledger::default());
    let mut ran = 0;
    for _ in 0..100 {
        let tasks = [(); 30].map(|()| pool.submit(ledger.task()).unwrap());
        for task in tasks {
            if task.cancel() {
                assert_cancelled(task);
            } else {
                outcome(task).unwrap();
                ran += 1;
            }
        }
    }
    terminate(&pool);
    assert_eq!(ledger.runs_and_drops(), (ran, 3_000));
    assert_eq!(pool.stats().completed, ran as u64);
}

#[test]
fn cancel_reaches_a_first_task_whose_worker_is_still_starting() {
    let (starting, ledger) = (Gate::default(), Ledger::default());
    let builder = sized(1, 1).queue_capacity(0);
    let pool = builder.on_thread_start(starting.task()).build().unwrap();
    let task = pool.submit(ledger.task()).unwrap();
    assert!(task.cancel());
    assert_cancelled(task);
    let next = pool.submit(|| 7).unwrap();
    starting.open();
    assert_eq!(outcome(next).unwrap(), 7);
    assert_eq!(ledger.runs_and_drops(), (0, 1));
}

#[test]
fn every_thread_that_waits_on_a_shared_handle_wakes() {
    let (pool, gate) = stalled();
    let task = Arc::new(pool.submit(|| ()).unwrap());
    let waiters = [task.clone(), task.clone()]
        .map(|task| background(&pool, move |_| task.wait_timeout(Duration::MAX)))
        .map(Background::blocked);
    assert!(task.cancel());
    assert_eq!(waiters.map(Background::finish), [true; 2]);
    gate.open();
}

#[test]
fn dropping_a_handle_detaches_the_task_and_drops_its_value() {
    let ((pool, gate), dropped) = (stalled(), Counter::default());
    let submit = || {
        let count = dropped.task();
        pool.submit(|| on_drop(count)).unwrap()
    };
    drop(submit());
    let kept = submit();
    gate.open();
    terminate(&pool);
    assert_eq!(dropped.get(), 1);
    drop(kept);
    assert_eq!(dropped.get(), 2);
}

#[test]
fn handle_outlives_its_pool() {
    let task = ThreadPool::new(1).submit(|| 7).unwrap();
    assert!(task.is_finished() && !task.cancel());
    assert_eq!(task.join().unwrap(), 7);
}

#[test]
fn waiter_on_a_returned_job_wakes_when_the_job_is_run_or_dropped() {
    let (pool, gate) = stalled();
    let [run, dropped, panicked] = [here, here, || throw("expected")]
        .map(|body| pool.submit(body).unwrap())
        .map(|task| background(&pool, |_| task.join()));
    let mut jobs = pool.shutdown_now().into_iter();
    gate.open();
    terminate(&pool);
    let [run, dropped, panicked] = [run, dropped, panicked].map(Background::blocked);

    jobs.next().unwrap().run();
    assert_eq!(run.finish().unwrap(), here());
    drop(jobs.next());
    assert!(dropped.finish().unwrap_err().is_cancelled());
    jobs.next().unwrap().run();
    assert!(panicked.finish().unwrap_err().is_panic());
}

#[test]
fn returned_job_can_still_be_cancelled() {
    let ((pool, gate), ledger) = (stalled(), Ledger::default());
    let task = pool.submit(ledger.task()).unwrap();
    let job = pool.shutdown_now().pop().unwrap();
    assert!(task.cancel());
    assert_cancelled(task);
    job.run();
    assert_eq!(ledger.runs_and_drops(), (0, 1));
    gate.open();
    settle(&pool);
    terminate(&pool);
}

#[test]
fn returned_job_can_be_given_to_another_pool() {
    let (pool, gate) = stalled();
    let task = pool.submit(|| 7).unwrap();
    let job = pool.shutdown_now().pop().unwrap();
    let other = ThreadPool::new(1);
    run(&other, || job.run());
    assert_eq!(outcome(task).unwrap(), 7);
    assert_eq!(other.stats().completed, 1);
    gate.open();
}

#[test]
fn await_gives_a_value_a_panic_or_cancelled() {
    let (pool, gate) = stalled();
    let [value, panicked, cancelled] = [|| (), fail, fail].map(|body| pool.submit(body).unwrap());
    cancelled.cancel();
    let all = futures::future::join3(value, panicked, cancelled);
    let waiter = background(&pool, |_| block_on(all)).blocked();
    gate.open();
    let (value, panicked, cancelled) = waiter.finish();
    assert!(value.is_ok());
    assert!(panicked.unwrap_err().is_panic());
    assert!(cancelled.unwrap_err().is_cancelled());
}

#[test]
fn only_the_waker_of_the_latest_poll_is_woken() {
    let ((pool, gate), log) = (stalled(), Log::new());
    let mut task = pool.submit(|| 7).unwrap();
    for name in ["stale", "latest"] {
        assert!(poll_with(&mut task, log.task(name)).is_pending());
    }
    gate.open();
    terminate(&pool);
    assert_eq!(log.entries(), ["latest"]);
    assert_matches!(poll_with(&mut task, || ()), Poll::Ready(Ok(7)));
}

#[test]
fn timed_wait_does_not_displace_a_waker() {
    let ((pool, gate), woken) = (stalled(), Counter::default());
    let mut task = pool.submit(|| ()).unwrap();
    assert!(poll_with(&mut task, woken.task()).is_pending());
    assert!(!task.wait_timeout(Duration::from_millis(1)));
    gate.open();
    terminate(&pool);
    assert_eq!(woken.get(), 1);
}
