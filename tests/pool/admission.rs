//! Which tasks get in, and that each of them runs once (G1, G2, G8).

use std::sync::Barrier;
use std::thread;

use futures::executor::block_on;
use threadwell::{Growth, RejectReason, ThreadPool, WhenFull};

use crate::support::*;

#[test]
fn tasks_from_many_submitters_each_run_once() {
    const EACH: usize = 2_000;
    let elastic = |growth| sized(1, 4).queue_capacity(8).growth(growth);
    for builder in [
        sized(3, 3),
        sized(0, 4).queue_capacity(0).when_full(WhenFull::Block),
        elastic(Growth::QueueFirst).when_full(WhenFull::Block),
        elastic(Growth::ThreadsFirst).when_full(WhenFull::CallerRuns),
    ] {
        let (pool, log) = (builder.build().unwrap(), Log::new());
        thread::scope(|scope| {
            for submitter in 0..3 {
                let (pool, log) = (&pool, &log);
                scope.spawn(move || {
                    for id in submitter * EACH..(submitter + 1) * EACH {
                        pool.execute(log.task(id)).unwrap();
                    }
                });
            }
        });
        settle(&pool);
        let mut ran = log.entries();
        ran.sort_unstable();
        assert!(ran.into_iter().eq(0..3 * EACH));
    }
}

#[test]
fn queued_tasks_run_oldest_first() {
    let (pool, log) = (ThreadPool::new(1), Log::new());
    for id in 0..5_000 {
        match id % 3 {
            0 => drop(pool.submit(log.task(id)).unwrap()),
            _ => pool.execute(log.task(id)).unwrap(),
        }
    }
    settle(&pool);
    assert!(log.entries().into_iter().eq(0..5_000));
}

#[test]
fn racing_submitters_get_exactly_max_plus_capacity_tasks_in() {
    const MAX: usize = 3;
    for growth in [Growth::QueueFirst, Growth::ThreadsFirst] {
        for (core, capacity) in [(0, 0), (0, 2), (1, 2), (MAX, 0), (MAX, 2)].repeat(4) {
            let os = Os::default();
            let pool = os.build(sized(core, MAX).queue_capacity(capacity).growth(growth));
            let (gate, accepted, start) = (Gate::default(), Counter::default(), Barrier::new(6));
            thread::scope(|scope| {
                for _ in 0..6 {
                    scope.spawn(|| {
                        start.wait();
                        match refusal(pool.execute(gate.task())) {
                            None => _ = accepted.bump(),
                            Some(reason) => assert_eq!(reason, RejectReason::Full),
                        }
                    });
                }
            });
            let case = format!("{growth:?}, core {core}, capacity {capacity}");
            assert_eq!(accepted.get(), MAX + capacity, "{case}");
            assert_eq!(os.started.get(), MAX, "{case}");
            gate.open();
        }
    }
}

#[test]
fn refused_task_comes_back_whole_and_unrun() {
    let (pool, ledger) = (
        single(0, WhenFull::Reject).build().unwrap(),
        Ledger::default(),
    );
    let gate = occupy(&pool, 1);
    let executed = pool.execute(ledger.task()).unwrap_err();
    let submitted = pool.submit(ledger.task()).unwrap_err();
    gate.open();
    terminate(&pool);
    assert_eq!(ledger.runs_and_drops(), (0, 0));

    executed.into_job().run();
    submitted.into_job().run();
    assert_eq!(ledger.runs_and_drops(), (2, 2));
}

#[test]
fn hand_off_to_one_worker_never_refuses_after_a_join() {
    let pool = single(0, WhenFull::Reject).build().unwrap();
    for round in 0..10_000 {
        assert_eq!(pool.submit(move || round).unwrap().join().unwrap(), round);
    }
    assert_eq!(pool.stats().rejected, 0);
}

#[test]
fn hand_off_never_refuses_however_the_last_task_was_seen_to_end() {
    let pool = sized(0, 1).queue_capacity(0).build().unwrap();
    for _ in 0..200 {
        block_on(pool.submit(|| ()).unwrap()).unwrap();
        assert!(pool.submit(|| ()).unwrap().wait_timeout(PATIENCE));
        assert!(pool.submit(fail).unwrap().join().is_err());
        pool.execute(|| ()).unwrap();
        settle(&pool);
    }
    assert_eq!(pool.stats().completed, 800);
}

#[test]
fn hand_off_never_refuses_while_a_panicked_worker_is_replaced() {
    let pool = single(0, WhenFull::Reject).build().unwrap();
    for _ in 0..100 {
        pool.execute(fail).unwrap();
        settle(&pool);
    }
    assert_eq!(pool.stats().panicked, 100);
}

#[test]
fn prestarted_workers_count_as_idle_before_they_reach_the_queue() {
    let (starting, ran) = (Gate::default(), Counter::default());
    let builder = sized(3, 3).queue_capacity(0);
    let pool = builder.on_thread_start(starting.task()).build().unwrap();
    assert_eq!(pool.prestart(), 3);
    for _ in 0..3 {
        pool.execute(ran.task()).unwrap();
    }
    assert_eq!(refusal(pool.execute(ran.task())), Some(RejectReason::Full));
    starting.open();
    settle(&pool);
    assert_eq!(ran.get(), 3);
}

#[test]
fn cancelled_task_gives_its_place_back() {
    let (pool, log) = (single(2, WhenFull::Reject).build().unwrap(), Log::new());
    let gate = occupy(&pool, 1);
    pool.execute(log.task("first")).unwrap();
    for _ in 0..100 {
        let task = pool.submit(log.task("cancelled")).unwrap();
        assert_eq!(refusal(pool.execute(|| ())), Some(RejectReason::Full));
        assert!(task.cancel());
    }
    pool.execute(log.task("last")).unwrap();
    gate.open();
    settle(&pool);
    assert_eq!(log.entries(), ["first", "last"]);
}

#[test]
fn worker_is_not_free_nor_the_handle_resolved_until_the_after_hook_ends() {
    let gate = Gate::default();
    let pass = gate.task();
    let builder = single(0, WhenFull::Reject).after_task(move |_| pass());
    let pool = builder.build().unwrap();
    let task = pool.submit(|| 7).unwrap();
    gate.await_arrivals(1);
    assert!(!task.is_finished());
    assert_eq!(pool.stats().completed, 0);
    assert_eq!(refusal(pool.execute(|| ())), Some(RejectReason::Full));

    gate.open();
    assert_eq!(outcome(task).unwrap(), 7);
    assert_eq!(pool.stats().completed, 1);
}

#[test]
fn hand_off_waits_for_a_worker_that_is_being_prestarted() {
    let spawn = Gate::default();
    let builder = sized(2, 2).queue_capacity(0);
    let pool = Os::default().build_scripted(builder, hold(1, &spawn, || Ok(())));
    let gate = occupy(&pool, 1);
    let prestarting = background(&pool, |pool| pool.prestart());
    spawn.await_arrivals(1);
    let submitter = background(&pool, |pool| run(pool, || 7)).blocked();
    spawn.open();
    assert_eq!((prestarting.finish(), submitter.finish()), (1, 7));
    gate.open();
}
