//! Interrupt callbacks, and shutting down in two stages.

use std::io::Read;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::panic::catch_unwind;
use std::time::Duration;

use threadwell::{JoinHandle, PoolHandle, RunState, ShutdownOutcome, ThreadPool, WaitError};
use threadwell::{interrupted, on_interrupt};

use crate::support::*;
use crate::{FOREVER, stuck};

fn interrupts<T>() -> [fn(&PoolHandle, &JoinHandle<T>); 2] {
    [
        |_, task| _ = task.cancel(),
        |pool, _| _ = pool.shutdown_now(),
    ]
}

#[test]
fn callback_unblocks_a_socket_read() {
    for interrupt in interrupts() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let _silent_peer = listener.accept().unwrap();
        let (pool, began) = (ThreadPool::new(1), Gate::default());
        began.open();
        let read = began.then(move || {
            let close = || socket.shutdown(Shutdown::Both).unwrap();
            on_interrupt(close, || (&socket).read(&mut [0; 8]).unwrap_or(0))
        });
        let task = pool.submit(read).unwrap();
        began.await_arrivals(1);
        assert!(!task.wait_timeout(MOMENT));
        interrupt(&pool, &task);
        assert_eq!(outcome(task).unwrap(), 0);
    }
}

#[test]
fn callback_runs_at_once_for_a_task_that_is_interrupted_already() {
    for interrupt in interrupts() {
        let (pool, gate, log) = (ThreadPool::new(1), Gate::default(), Log::new());
        let (callback, body) = (log.task("callback"), log.task("body"));
        let task = pool
            .submit(gate.then(|| on_interrupt(callback, body)))
            .unwrap();
        gate.await_arrivals(1);
        interrupt(&pool, &task);
        gate.open();
        outcome(task).unwrap();
        assert_eq!(log.entries(), ["callback", "body"]);
    }
}

#[test]
fn nested_callbacks_each_run_once_however_often_the_task_is_interrupted() {
    let (pool, gate, calls) = (ThreadPool::new(1), Gate::default(), Counter::default());
    let (outer, inner, body) = (calls.task(), calls.task(), gate.task());
    let task = pool
        .submit(|| on_interrupt(outer, || on_interrupt(inner, body)))
        .unwrap();
    gate.await_arrivals(1);
    pool.shutdown();
    assert_eq!(calls.get(), 0);
    for interrupt in [interrupts(), interrupts()].concat() {
        interrupt(&pool, &task);
        assert_eq!(calls.get(), 2);
    }
    gate.open();
}

#[test]
fn callback_never_runs_after_its_body_has_returned_or_panicked() {
    let (pool, gate, ledger) = (ThreadPool::new(1), Gate::default(), Ledger::default());
    let (callbacks, pause) = (ledger.clone(), gate.task());
    let task = pool.submit(move || {
        on_interrupt(callbacks.task(), || {});
        assert!(catch_unwind(|| on_interrupt(callbacks.task(), fail)).is_err());
        pause();
    });
    let task = task.unwrap();
    gate.await_arrivals(1);
    interrupts().iter().for_each(|it| it(&pool, &task));
    on_interrupt(ledger.task(), || {});
    gate.open();
    outcome(task).unwrap();
    assert_eq!(ledger.runs_and_drops(), (0, 3));
}

#[test]
fn task_waits_for_a_callback_that_is_running() {
    let (pool, body, callback) = (ThreadPool::new(1), Gate::default(), Gate::default());
    let (slow, pause) = (callback.task(), body.task());
    let task = pool.submit(|| on_interrupt(slow, pause)).unwrap();
    body.await_arrivals(1);
    let stopper = background(&pool, PoolHandle::shutdown_now);
    callback.await_arrivals(1);
    body.open();
    assert!(!task.wait_timeout(MOMENT));
    callback.open();
    stopper.finish();
    outcome(task).unwrap();
}

#[test]
fn callback_may_call_the_pool_and_its_panic_harms_nobody() {
    let (pool, gate) = (ThreadPool::new(2), Gate::default());
    let calls = Counter::default();
    for _ in 0..2 {
        let (own, count, pause) = (pool.handle(), calls.task(), gate.task());
        let callback = move || {
            drop(own.shutdown_now());
            count();
            fail();
        };
        pool.execute(|| on_interrupt(callback, pause)).unwrap();
    }
    gate.await_arrivals(2);
    drop(pool.shutdown_now());
    gate.open();
    terminate(&pool);
    assert_eq!((calls.get(), pool.stats().panicked), (2, 0));
}

#[test]
fn tasks_that_end_within_the_grace_are_not_interrupted() {
    let (pool, gate) = stalled();
    let queued = pool.submit(interrupted).unwrap();
    let report = background(&pool, |pool| pool.shutdown_within(FOREVER, FOREVER)).blocked();
    gate.open();
    let report = report.finish().unwrap();
    assert_eq!(
        (report.outcome, report.completed),
        (ShutdownOutcome::Drained, 2)
    );
    assert!(report.never_started.is_empty() && !queued.join().unwrap());
    assert_eq!(pool.state(), RunState::Terminated);
}

#[test]
fn idle_pool_is_drained_though_its_threads_outlast_the_grace() {
    let exit = Gate::default();
    let pool = sized(1, 1).on_thread_stop(exit.task()).build().unwrap();
    pool.prestart();
    let report = background(&pool, |pool| pool.shutdown_within(Duration::ZERO, FOREVER));
    eventually("the grace is over", || pool.state() == RunState::Stop);
    exit.open();
    assert_eq!(report.finish().unwrap().outcome, ShutdownOutcome::Drained);
}

#[test]
fn stuck_task_is_interrupted_and_the_report_names_what_never_started() {
    let pool = ThreadPool::new(1);
    let running = pool.submit(stuck).unwrap();
    let queued = pool.task().name("late").submit(|| {}).unwrap();
    let report = pool.shutdown_within(MOMENT, PATIENCE).unwrap();
    assert_eq!(report.outcome, ShutdownOutcome::Interrupted);
    assert_eq!((report.completed, report.still_running), (1, 0));
    let jobs = report
        .never_started
        .iter()
        .map(|job| (job.id(), job.name()));
    assert!(jobs.eq([(queued.id(), Some("late"))]));
    assert!(running.join().unwrap());
    drop(report);
    assert_cancelled(queued);
}

#[test]
fn task_that_ignores_the_interrupt_is_reported() {
    let (pool, gate) = stalled();
    let report = pool.shutdown_within(Duration::ZERO, MOMENT).unwrap();
    assert_eq!(report.outcome, ShutdownOutcome::TimedOut);
    assert_eq!((report.completed, report.still_running), (0, 1));
    gate.open();
}

#[test]
fn own_worker_shuts_down_but_cannot_wait() {
    on_worker(&ThreadPool::new(1), |pool| {
        let result = pool.shutdown_within(FOREVER, FOREVER);
        assert_eq!(result.err(), Some(WaitError::OwnWorker));
        assert_eq!((pool.state(), interrupted()), (RunState::Shutdown, false));
    });
}
