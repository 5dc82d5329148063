//! The pool's counts (G12), and `wait_idle`.

use std::time::{Duration, Instant};

use threadwell::{PoolHandle, RunState, ThreadPool, WaitError, WhenFull};

use crate::support::*;

/// Threads, active, largest and queued; then completed, panicked, rejected and discarded.
fn counts(pool: &PoolHandle) -> ([usize; 4], [u64; 4]) {
    let s = pool.stats();
    (
        [s.threads, s.active, s.largest, s.queued],
        [s.completed, s.panicked, s.rejected, s.discarded],
    )
}

#[test]
fn stats_are_exact_at_each_rest_in_a_pools_life() {
    let builder = sized(2, 2).queue_capacity(3).when_full(WhenFull::Discard);
    let pool = builder.build().unwrap();
    assert_eq!(counts(&pool), ([0; 4], [0; 4]));

    let gate = occupy(&pool, 2);
    let tasks = [fail, || (), || (), || ()].map(|body| pool.submit(body).unwrap());
    assert_eq!(counts(&pool), ([2, 2, 2, 3], [0, 0, 0, 1]));
    assert!(tasks[1].cancel());
    assert_eq!(counts(&pool), ([2, 2, 2, 2], [0, 0, 0, 1]));

    gate.open();
    settle(&pool);
    assert_eq!(counts(&pool), ([2, 0, 2, 0], [4, 1, 0, 1]));

    pool.execute(fail).unwrap();
    terminate(&pool);
    pool.execute(|| ()).unwrap_err();
    assert_eq!(counts(&pool), ([0, 0, 2, 0], [5, 2, 1, 1]));
}

#[test]
fn returned_tasks_are_neither_queued_nor_completed() {
    let (pool, gate) = stalled();
    pool.execute(|| ()).unwrap();
    let _task = pool.submit(|| ()).unwrap();
    let _jobs = pool.shutdown_now();
    assert_eq!(counts(&pool), ([1, 1, 1, 0], [0; 4]));
    gate.open();
    settle(&pool);
    terminate(&pool);
    assert_eq!(counts(&pool), ([0, 0, 1, 0], [1, 0, 0, 0]));
}

#[test]
fn worker_running_a_task_inline_is_active_once() {
    let pool = ThreadPool::new(1);
    let inside = on_worker(&pool, |pool| {
        let own = pool.clone();
        pool.submit(move || counts(&own)).unwrap().join().unwrap()
    });
    assert_eq!(inside, ([1, 1, 1, 0], [0; 4]));
}

#[test]
fn completed_never_falls_while_workers_come_and_go() {
    const TASKS: u64 = 600;
    let pool = sized(0, 3).keep_alive(Duration::ZERO).build().unwrap();
    let reader = background(&pool, |pool| {
        let mut last = 0;
        while pool.state() != RunState::Terminated {
            let stats = pool.stats();
            assert!((last..=TASKS).contains(&stats.completed));
            assert!(stats.threads <= 3 && stats.largest <= 3);
            last = stats.completed;
        }
    });
    for id in 0..TASKS {
        pool.execute(if id % 4 == 0 { fail } else { || () })
            .unwrap();
    }
    terminate(&pool);
    reader.finish();
    assert_eq!(counts(&pool).1, [TASKS, TASKS / 4, 0, 0]);
}

#[test]
fn wait_idle_waits_for_running_and_queued_tasks_and_leaves_the_pool_open() {
    let ((pool, gate), ran) = (stalled(), Counter::default());
    let start = Instant::now();
    assert_eq!(pool.wait_idle(MOMENT), Err(WaitError::TimedOut));
    assert!(start.elapsed() >= MOMENT);

    let (own, subtask) = (pool.handle(), ran.task());
    pool.execute(move || own.execute(subtask).unwrap()).unwrap();
    let waiters = [ran.clone(), ran]
        .map(|ran| {
            background(&pool, move |pool| {
                (pool.wait_idle(Duration::MAX), ran.get())
            })
        })
        .map(Background::blocked);
    gate.open();
    assert_eq!(waiters.map(Background::finish), [(Ok(()), 1); 2]);
    assert_eq!(run(&pool, || 7), 7);
}

#[test]
fn pool_with_no_unfinished_task_is_idle_at_once() {
    let pool = ThreadPool::new(1);
    assert_eq!(pool.wait_idle(Duration::ZERO), Ok(()));
    // Not `join`: a task is in its worker's hands until just after its handle resolves.
    pool.execute(|| ()).unwrap();
    settle(&pool);
    assert_eq!(pool.wait_idle(Duration::ZERO), Ok(()));
    terminate(&pool);
    assert_eq!(pool.wait_idle(Duration::ZERO), Ok(()));
}

#[test]
fn idle_pool_has_resolved_every_handle() {
    let pool = ThreadPool::new(2);
    for _ in 0..500 {
        let tasks = [|| (), fail].map(|body| pool.submit(body).unwrap());
        settle(&pool);
        assert!(tasks.iter().all(|task| task.is_finished()));
    }
}

#[test]
fn wait_idle_wakes_when_the_last_task_is_cancelled_or_returned() {
    let starting = Gate::default();
    let pool = sized(1, 1)
        .on_thread_start(starting.task())
        .build()
        .unwrap();
    pool.prestart();
    let waiter = || background(&pool, |pool| pool.wait_idle(Duration::MAX)).blocked();

    let task = pool.submit(|| ()).unwrap();
    let first = waiter();
    assert!(task.cancel());
    assert_eq!(first.finish(), Ok(()));

    pool.execute(|| ()).unwrap();
    let second = waiter();
    assert_eq!(pool.shutdown_now().len(), 1);
    assert_eq!(second.finish(), Ok(()));
    starting.open();
}
