//! Surplus workers leave, on time and without stranding a task (G2, G3, G11).

use std::thread;
use std::time::{Duration, Instant};

use threadwell::{Growth, WhenFull};

use crate::support::*;

#[test]
fn surplus_workers_expire_down_to_core_and_no_further() {
    for keep_alive in [Duration::ZERO, Duration::from_millis(2)] {
        let os = Os::default();
        let pool = os.build(sized(2, 8).keep_alive(keep_alive));
        occupy(&pool, 8).open();
        eventually("six threads have exited", || os.exited.get() >= 6);
        thread::sleep(MOMENT);
        assert_eq!(pool.stats().threads, 2);
        assert_eq!((os.started.get(), os.exited.get()), (8, 6));
    }
}

#[test]
fn core_time_out_empties_the_pool_and_the_next_task_refills_it() {
    let builder = sized(2, 2).allow_core_timeout(true);
    let pool = builder
        .keep_alive(Duration::from_millis(1))
        .build()
        .unwrap();
    for _ in 0..3 {
        occupy(&pool, 2).open();
        await_threads(&pool, 0);
    }
    assert_eq!(pool.stats().completed, 6);
}

#[test]
fn keep_alive_runs_from_the_end_of_the_last_task() {
    let (keep_alive, stops) = (4 * MOMENT, Log::new());
    let record = stops.recorder();
    let builder = sized(0, 1).keep_alive(keep_alive);
    let builder = builder.on_thread_stop(move || record((here(), Instant::now())));
    let pool = builder.build().unwrap();
    run(&pool, || ());
    let (worker, ended) = run(&pool, || {
        thread::sleep(2 * MOMENT);
        (here(), Instant::now())
    });
    let stopped = || stops.entries().into_iter().find(|stop| stop.0 == worker);
    eventually("the worker stops", || stopped().is_some());
    assert!(stopped().unwrap().1 - ended >= keep_alive);
}

#[test]
fn wake_ups_neither_shorten_nor_restart_the_keep_alive() {
    let keep_alive = 4 * MOMENT;
    let pool = sized(0, 1).keep_alive(keep_alive).build().unwrap();
    let (worker, ended) = run(&pool, || (thread::current(), Instant::now()));
    eventually("the worker expires", || {
        worker.unpark();
        pool.set_keep_alive(keep_alive);
        pool.stats().threads == 0
    });
    assert!(ended.elapsed() >= keep_alive);
}

#[test]
fn pool_shrinks_to_core_under_a_trickle() {
    // Taking turns, each of the 32 would get a task every 160 ms and never expire.
    let builder = sized(2, 32).keep_alive(Duration::from_millis(400));
    let pool = builder.build().unwrap();
    occupy(&pool, 32).open();
    eventually("the pool is back at core size", || {
        run(&pool, || ());
        thread::sleep(Duration::from_millis(5));
        pool.stats().threads == 2
    });
    assert_eq!(pool.stats().largest, 32);
}

#[test]
fn most_recently_idle_worker_takes_the_next_task() {
    let pool = sized(4, 4).build().unwrap();
    pool.prestart();
    let next_worker = || {
        thread::sleep(Duration::from_millis(1));
        run(&pool, here)
    };
    // A worker that is slow to go idle is passed over, so one unbroken run is all we can ask.
    eventually("one worker takes eight tasks in a row", || {
        let first = next_worker();
        (1..8).all(|_| next_worker() == first)
    });
}

#[test]
fn submissions_aimed_at_the_moment_of_expiry_all_run() {
    for keep_alive in [Duration::ZERO, Duration::from_micros(20)] {
        for builder in [
            sized(0, 1),
            sized(0, 1).queue_capacity(0),
            sized(0, 1).queue_capacity(0).when_full(WhenFull::Block),
            sized(0, 2).growth(Growth::QueueFirst),
            sized(1, 1).allow_core_timeout(true),
        ] {
            let os = Os::default();
            let pool = os.build(builder.keep_alive(keep_alive));
            for round in 0..150 {
                assert_eq!(run(&pool, move || round), round);
                // Sweeps the next submission across the worker's way out.
                let aim = Instant::now() + Duration::from_micros(round);
                while Instant::now() < aim {}
            }
            await_threads(&pool, 0);
            terminate(&pool);
            assert_eq!(os.exited.get(), os.started.get());
        }
    }
}

#[test]
fn worker_that_went_idle_within_core_size_expires_once_it_is_surplus() {
    let (spawn, long) = (Gate::default(), Gate::default());
    let builder = sized(1, 2).keep_alive(Duration::from_millis(1));
    let pool = Os::default().build_scripted(builder, hold(1, &spawn, || Ok(())));
    let (short, task) = (occupy(&pool, 1), long.task());
    let submitter = background(&pool, |pool| pool.execute(task));
    spawn.await_arrivals(1);
    short.open();
    settle(&pool);
    spawn.open();
    submitter.finish().unwrap();
    await_threads(&pool, 1);
    assert_eq!(pool.stats().active, 1);
    long.open();
}
