//! Who is interrupted, and what an interrupt wakes (G6).

use std::thread;
use std::time::{Duration, Instant};

use threadwell::{ThreadPool, interrupted, sleep};

use crate::support::*;

#[test]
fn outside_a_task_nothing_is_interrupted_and_sleep_runs_its_course() {
    assert!(!interrupted());
    let start = Instant::now();
    thread::current().unpark();
    assert!(sleep(MOMENT).is_ok());
    assert!(start.elapsed() >= MOMENT);
    assert!(sleep(Duration::ZERO).is_ok());
}

#[test]
fn shutdown_now_interrupts_every_running_task_for_good() {
    let (pool, gate) = (ThreadPool::new(3), Gate::default());
    let look = || [interrupted(), sleep(PATIENCE).is_err(), interrupted()];
    let tasks = [(); 3].map(|()| pool.submit(gate.then(look)).unwrap());
    gate.await_arrivals(3);
    drop(pool.shutdown_now());
    gate.open();
    assert_eq!(tasks.map(|task| outcome(task).unwrap()), [[true; 3]; 3]);
}

#[test]
fn cancel_and_shutdown_now_each_wake_a_sleeping_task() {
    let pool = ThreadPool::new(2);
    let sleepers = [(); 2].map(|()| pool.submit(|| sleep(Duration::MAX).is_err()).unwrap());
    eventually("both run", || pool.stats().active == 2);
    let [cancelled, stopped] = sleepers;
    assert!(!cancelled.wait_timeout(MOMENT));
    let never_ran = cancelled.cancel();
    assert_eq!(outcome(cancelled).ok(), (!never_ran).then_some(true));

    assert!(!stopped.wait_timeout(MOMENT));
    drop(pool.shutdown_now());
    assert!(outcome(stopped).unwrap());
}

#[test]
fn first_task_of_a_worker_that_starts_after_shutdown_now_is_interrupted() {
    let gate = Gate::default();
    let pass = gate.clone();
    let builder = sized(1, 1).spawn_with(move |thread, main| thread.spawn(pass.then(main)));
    let pool = builder.build().unwrap();
    let task = pool.submit(interrupted).unwrap();
    assert!(pool.shutdown_now().is_empty());
    gate.open();
    assert!(outcome(task).unwrap());
}

#[test]
fn shutdown_setters_and_other_cancellations_do_not_disturb_a_sleeping_task() {
    let (pool, gate) = (ThreadPool::new(2), Gate::default());
    let nap = || {
        let start = Instant::now();
        sleep(2 * MOMENT).is_ok() && start.elapsed() >= 2 * MOMENT && !interrupted()
    };
    let sleeper = pool.submit(gate.then(nap)).unwrap();
    let other = pool.submit(gate.task()).unwrap();
    gate.await_arrivals(2);
    gate.open();
    eventually("the sleeper is done", || {
        other.cancel();
        pool.resize(0, 1).unwrap();
        pool.set_keep_alive(Duration::ZERO);
        pool.set_allow_core_timeout(true);
        pool.set_queue_capacity(Some(1));
        pool.shutdown();
        sleeper.is_finished()
    });
    assert!(sleeper.join().unwrap());
}

#[test]
fn wake_up_meant_for_an_idle_worker_never_reaches_its_next_task() {
    let pool = ThreadPool::new(1);
    for round in 0..500 {
        pool.set_keep_alive(Duration::from_secs(1_000 - round));
        let task = pool.submit(interrupted).unwrap();
        pool.set_allow_core_timeout(round % 2 == 0);
        assert!(!outcome(task).unwrap());
    }
}

#[test]
fn cancelled_running_task_gives_its_value_and_the_next_starts_clean() {
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    let task = pool.submit(gate.then(interrupted)).unwrap();
    let next = pool.submit(|| interrupted() || sleep(MOMENT).is_err());
    gate.await_arrivals(1);
    assert!(!task.cancel());
    assert!(!task.wait_timeout(MOMENT), "G7: the body still runs");
    gate.open();
    assert!(outcome(task).unwrap());
    assert!(!outcome(next.unwrap()).unwrap());
}

#[test]
fn late_cancel_never_hits_the_workers_next_task() {
    let pool = ThreadPool::new(1);
    for _ in 0..500 {
        let (task, next) = (pool.submit(|| ()), pool.submit(interrupted));
        task.unwrap().cancel();
        assert!(!outcome(next.unwrap()).unwrap());
    }
}

#[test]
fn interrupt_does_not_end_a_join() {
    let (other, release) = stalled();
    let awaited = other.submit(|| 7).unwrap();
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    let task = pool.submit(gate.then(|| awaited.join().unwrap())).unwrap();
    gate.await_arrivals(1);
    gate.open();
    drop(pool.shutdown_now());
    assert!(!task.cancel() && !task.wait_timeout(MOMENT));
    release.open();
    assert_eq!(outcome(task).unwrap(), 7);
}

#[test]
fn task_may_park_its_thread_and_leave_a_token_behind() {
    let (pool, woken) = (ThreadPool::new(1), Counter::default());
    let worker = run(&pool, thread::current);
    for round in 1..=200 {
        let seen = woken.clone();
        let task = pool.submit(move || {
            while seen.get() < round {
                thread::park();
            }
            thread::current().unpark();
            interrupted()
        });
        woken.bump();
        worker.unpark();
        assert!(!outcome(task.unwrap()).unwrap());
    }
}

#[test]
fn task_that_takes_its_threads_park_token_still_sees_its_interrupt() {
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    let task = pool.submit(gate.then(|| {
        thread::park_timeout(Duration::ZERO);
        sleep(PATIENCE).is_err()
    }));
    gate.await_arrivals(1);
    drop(pool.shutdown_now());
    gate.open();
    assert!(outcome(task.unwrap()).unwrap());
}

#[test]
fn hooks_are_outside_the_task_and_see_no_interrupt() {
    let (log, gate) = (Log::new(), Gate::default());
    let record = log.recorder();
    let pool = with_hooks(sized(1, 1), move |name| record((name, interrupted())));
    let pool = pool.build().unwrap();
    let task = pool.submit(gate.task()).unwrap();
    gate.await_arrivals(1);
    task.cancel();
    drop(pool.shutdown_now());
    gate.open();
    terminate(&pool);
    let hooks = ["start", "before", "after", "stop", "terminated"];
    assert_eq!(log.entries(), hooks.map(|name| (name, false)));
}

#[test]
fn hooks_of_an_inline_task_see_no_interrupt() {
    let log = Log::new();
    let record = log.recorder();
    let builder = sized(1, 1).after_task(move |_| record(interrupted()));
    let pool = builder.build().unwrap();
    let (outer, inner) = (pool.handle(), pool.handle());
    let subtask = move || inner.shutdown_now().is_empty() && interrupted();
    let task = pool.submit(move || outer.submit(subtask).unwrap().join().unwrap() && interrupted());
    assert!(outcome(task.unwrap()).unwrap());
    assert_eq!(log.entries(), [false, false]);
}
