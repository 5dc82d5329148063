//! When workers are added, and that no task waits beside an idle one (G2, G4).

use std::time::Duration;

use threadwell::{Growth, PoolHandle, RejectReason, ThreadPool};

use crate::support::*;

/// Submits `tasks` tasks that wait at `gate`, and returns the pool's size after each.
fn sizes_while_filling(pool: &PoolHandle, gate: &Gate, tasks: usize) -> Vec<usize> {
    let submit = |_| {
        pool.execute(gate.task()).unwrap();
        pool.stats().threads
    };
    (0..tasks).map(submit).collect()
}

#[test]
fn core_workers_start_one_a_submission_even_beside_an_idle_one() {
    let pool = ThreadPool::new(3);
    for threads in [1, 2, 3, 3] {
        run(&pool, || ());
        assert_eq!(pool.stats().threads, threads);
    }
}

#[test]
fn growth_decides_whether_the_queue_or_the_pool_fills_first() {
    let bounded = || sized(1, 3).queue_capacity(2);
    for (builder, sizes) in [
        (bounded().growth(Growth::QueueFirst), [1, 1, 1, 2, 3]),
        (bounded().growth(Growth::ThreadsFirst), [1, 2, 3, 3, 3]),
        (bounded(), [1, 1, 1, 2, 3]),
    ] {
        let (pool, gate) = (builder.build().unwrap(), Gate::default());
        assert_eq!(sizes_while_filling(&pool, &gate, 5), sizes);
        assert_eq!(refusal(pool.execute(|| ())), Some(RejectReason::Full));
        gate.open();
    }
}

#[test]
fn unbounded_queue_grows_the_pool_unless_told_to_queue_first() {
    for (builder, sizes) in [
        (sized(1, 3), [1, 2, 3, 3]),
        (sized(1, 3).growth(Growth::QueueFirst), [1, 1, 1, 1]),
        (sized(0, 3).growth(Growth::QueueFirst), [1, 1, 1, 1]),
    ] {
        let (pool, gate) = (builder.build().unwrap(), Gate::default());
        assert_eq!(sizes_while_filling(&pool, &gate, 4), sizes);
        gate.open();
    }
}

#[test]
fn unset_growth_follows_the_bound_as_it_is_now() {
    let (pool, gate) = (sized(1, 3).build().unwrap(), Gate::default());
    pool.set_queue_capacity(Some(2));
    assert_eq!(sizes_while_filling(&pool, &gate, 3), [1, 1, 1]);
    pool.set_queue_capacity(None);
    gate.await_arrivals(3);
    gate.open();
}

#[test]
fn threads_first_uses_an_idle_worker_rather_than_a_new_one() {
    let pool = sized(0, 8).growth(Growth::ThreadsFirst).build().unwrap();
    for _ in 0..200 {
        run(&pool, || ());
    }
    assert_eq!(pool.stats().largest, 1);
}

#[test]
fn four_tasks_that_wait_for_each_other_all_run_beside_one_idle_worker() {
    for _ in 0..20 {
        for builder in [sized(0, 4), sized(1, 4), sized(1, 4).queue_capacity(0)] {
            let pool = builder.build().unwrap();
            run(&pool, || ());
            occupy(&pool, 4).open();
            assert_eq!(pool.stats().largest, 4);
        }
    }
}

#[test]
fn burst_wakes_every_idle_worker() {
    let pool = ThreadPool::new(4);
    pool.prestart();
    for _ in 0..200 {
        occupy(&pool, 4).open();
        settle(&pool);
    }
    assert_eq!(pool.stats().completed, 800);
}

#[test]
fn task_behind_cancelled_ones_still_wakes_an_idle_worker() {
    let pool = ThreadPool::new(2);
    pool.prestart();
    for _ in 0..200 {
        let gate = Gate::default();
        for _ in 0..2 {
            pool.submit(|| ()).unwrap().cancel();
            pool.execute(gate.task()).unwrap();
        }
        gate.await_arrivals(2);
        gate.open();
        settle(&pool);
    }
}

#[test]
fn prestart_reports_the_core_workers_that_it_started() {
    let pool = sized(3, 8).build().unwrap();
    run(&pool, || ());
    assert_eq!([pool.prestart(), pool.prestart()], [2, 0]);
    assert_eq!(pool.stats().threads, 3);
}

#[test]
fn prestart_starts_nothing_without_core_workers_or_after_shutdown() {
    assert_eq!(sized(0, 2).build().unwrap().prestart(), 0);
    let pool = ThreadPool::new(2);
    pool.shutdown();
    assert_eq!(pool.prestart(), 0);
}

#[test]
fn prestart_does_not_chase_workers_that_expire_as_they_start() {
    let os = Os::default();
    let exited = os.exited.clone();
    let builder = sized(3, 3).allow_core_timeout(true);
    let pool = os.build_scripted(builder.keep_alive(Duration::ZERO), move |attempt| {
        eventually("the earlier workers expire", || exited.get() == attempt);
        if attempt < 50 {
            Ok(())
        } else {
            out_of_threads()
        }
    });
    assert_eq!(pool.prestart(), 3);
}
