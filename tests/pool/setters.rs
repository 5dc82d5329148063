//! New settings take effect at once, without waiting for the next task.

use std::time::Duration;

use threadwell::{Growth, PoolHandle, RejectReason, ThreadPool, WhenFull};

use crate::support::*;

#[test]
fn raising_core_starts_workers_for_waiting_tasks_only() {
    let pool = sized(1, 8).growth(Growth::QueueFirst).build().unwrap();
    let gate = occupy(&pool, 1);
    pool.execute(gate.task()).unwrap();
    pool.execute(gate.task()).unwrap();
    pool.resize(6, 8).unwrap();
    gate.await_arrivals(3);
    assert_eq!(pool.stats().threads, 3);
    gate.open();
}

#[test]
fn raising_max_starts_workers_for_a_backlog_under_threads_first_only() {
    for (growth, threads) in [(Growth::ThreadsFirst, 3), (Growth::QueueFirst, 1)] {
        let pool = sized(1, 1).growth(growth).build().unwrap();
        let gate = occupy(&pool, 1);
        for _ in 0..4 {
            pool.execute(gate.task()).unwrap();
        }
        pool.resize(1, 3).unwrap();
        gate.await_arrivals(threads);
        assert_eq!(pool.stats().threads, threads);
        gate.open();
    }
}

#[test]
fn idle_workers_hear_of_each_setter_that_makes_them_surplus() {
    const BRIEF: Duration = Duration::from_millis(1);
    let cases: [(_, _, fn(&PoolHandle), _); 4] = [
        (4, Duration::MAX, |pool| pool.resize(2, 2).unwrap(), 2),
        (4, BRIEF, |pool| pool.resize(1, 4).unwrap(), 1),
        (1, Duration::MAX, |pool| pool.set_keep_alive(BRIEF), 1),
        (4, BRIEF, |pool| pool.set_allow_core_timeout(true), 0),
    ];
    for (core, keep_alive, set, threads) in cases {
        let pool = sized(core, 4).keep_alive(keep_alive).build().unwrap();
        occupy(&pool, 4).open();
        std::thread::sleep(MOMENT);
        assert_eq!(pool.stats().threads, 4);
        set(&pool);
        await_threads(&pool, threads);
    }
}

#[test]
fn lowering_max_retires_busy_workers_as_they_finish() {
    let pool = ThreadPool::new(3);
    let (first, second, third) = (occupy(&pool, 3), Gate::default(), Gate::default());
    for gate in [&second, &third] {
        for _ in 0..3 {
            pool.execute(gate.task()).unwrap();
        }
    }
    // The workers are in the middle of a backlog when the setting changes.
    first.open();
    second.await_arrivals(3);
    pool.resize(1, 1).unwrap();
    assert_eq!(pool.stats().threads, 3);
    second.open();
    await_threads(&pool, 1);
    third.open();
    settle(&pool);
    assert_eq!(pool.stats().completed, 9);
}

#[test]
fn settings_that_keep_workers_reach_busy_ones() {
    let keepers: [fn(&PoolHandle); 2] = [
        |pool| pool.set_keep_alive(Duration::MAX),
        |pool| pool.set_allow_core_timeout(false),
    ];
    for keep in keepers {
        let builder = sized(1, 1).allow_core_timeout(true);
        let pool = builder.keep_alive(Duration::ZERO).build().unwrap();
        let gate = occupy(&pool, 1);
        keep(&pool);
        gate.open();
        std::thread::sleep(MOMENT);
        assert_eq!(pool.stats().threads, 1);
    }
}

#[test]
fn blocked_submitters_hear_of_each_setter_that_makes_room() {
    let setters: [fn(&PoolHandle); 4] = [
        |pool| pool.resize(3, 3).unwrap(),
        |pool| pool.resize(1, 3).unwrap(),
        |pool| pool.set_queue_capacity(Some(2)),
        |pool| pool.set_queue_capacity(None),
    ];
    for make_room in setters {
        let (pool, gate) = busy(0, WhenFull::Block);
        let submitters = [gate.task(), gate.task()]
            .map(|task| background(&pool, |pool| refusal(pool.execute(task))))
            .map(Background::blocked);
        make_room(&pool);
        assert_eq!(submitters.map(Background::finish), [None; 2]);
        gate.open();
    }
}

#[test]
fn lowering_the_capacity_drops_nothing() {
    let ((pool, gate), ran) = (stalled(), Counter::default());
    for _ in 0..5 {
        pool.execute(ran.task()).unwrap();
    }
    pool.set_queue_capacity(Some(1));
    assert_eq!(refusal(pool.execute(ran.task())), Some(RejectReason::Full));
    assert_eq!(pool.stats().queued, 5);
    gate.open();
    settle(&pool);
    assert_eq!(ran.get(), 5);
}

#[test]
fn invalid_resize_changes_nothing() {
    let pool = sized(1, 2).queue_capacity(0).build().unwrap();
    for (core, max) in [(0, 0), (4, 3), (3, 1 << 29), (usize::MAX, usize::MAX)] {
        assert!(pool.resize(core, max).is_err());
    }
    assert_eq!(pool.prestart(), 1);
    let gate = occupy(&pool, 2);
    assert_eq!(refusal(pool.execute(|| ())), Some(RejectReason::Full));
    gate.open();
}

#[test]
fn setters_do_not_revive_a_terminated_pool() {
    let os = Os::default();
    let pool = os.build(sized(1, 1));
    terminate(&pool);
    pool.resize(4, 8).unwrap();
    pool.set_keep_alive(Duration::ZERO);
    pool.set_allow_core_timeout(true);
    pool.set_queue_capacity(None);
    assert_eq!(refusal(pool.execute(|| ())), Some(RejectReason::ShutDown));
    assert_eq!(os.attempts.get(), 0);
}
