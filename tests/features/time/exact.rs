//! On the manual clock, where times are exact.

use threadwell::Priority;
use threadwell::generic::{ThreadPool, sleep};
use threadwell_manual::Manual;
use threadwell_manual::world::{self, Lease, Rank, advance};

use super::*;
use crate::support::{Counter, Log};

type Pool = ThreadPool<Manual>;

/// Runs `test` on a pool of one worker, and gives the times in milliseconds that it logged.
fn times(test: impl FnOnce(&Pool, &dyn Fn() -> Box<dyn Fn() + Send>)) -> Vec<u128> {
    let (_lease, log) = (Lease, Log::new());
    let pool = Pool::new(1);
    test(&pool, &|| {
        let log = log.clone();
        Box::new(move || log.push(world::now().as_millis()))
    });
    drop(pool);
    assert_eq!(world::alive(Rank::Worker), 0);
    log.entries()
}

/// A run that is logged and then takes `durations` in turn, in milliseconds.
fn taking(note: impl Fn() + Send, durations: &'static [u32]) -> impl FnMut() + Send {
    let mut durations = durations.iter().cycle();
    move || {
        note();
        _ = sleep::<Manual>(MS * *durations.next().unwrap());
    }
}

#[test]
fn timers_enter_the_queue_in_the_order_in_which_they_fall_due() {
    let log = Log::new();
    times(|pool, _| {
        for (n, delay) in [3, 1, 2, 1, 3, 1].into_iter().enumerate() {
            let task = pool.task().delay(MS * delay);
            match n % 2 {
                0 => task.execute(log.task(n)).unwrap(),
                _ => drop(task.submit(log.task(n)).unwrap()),
            }
        }
        world::jump(HOUR / 2);
    });
    assert_eq!(log.entries(), [1, 3, 5, 2, 0, 4]);
}

#[test]
fn fixed_rate_does_not_drift_however_late_each_wake_up_is() {
    let runs = times(|pool, note| {
        let task = pool.task().delay(10 * MS);
        task.at_fixed_rate(10 * MS, note()).unwrap();
        for late in [3, 9, 0, 5, 0] {
            let due = (world::now().as_millis() as u32 / 10 + 1) * 10;
            world::jump(MS * (due + late) - world::now());
            world::settle();
        }
    });
    assert_eq!(runs, [13, 29, 30, 45, 50]);
}

#[test]
fn stall_of_a_hundred_periods_is_followed_by_no_burst() {
    let of_the_clock = times(|pool, note| {
        pool.task().at_fixed_rate(10 * MS, note()).unwrap();
        world::settle();
        world::jump(1005 * MS);
        advance(20 * MS);
    });
    let of_a_run = times(|pool, note| {
        let run = taking(note(), &[1005, 0, 0, 0]);
        pool.task().at_fixed_rate(10 * MS, run).unwrap();
        advance(1025 * MS);
    });
    assert_eq!([of_the_clock, of_a_run], [[0, 1005, 1010, 1020]; 2]);
}

#[test]
fn fixed_delay_runs_from_the_end_of_a_run() {
    let runs = times(|pool, note| {
        let run = taking(note(), &[3, 25, 0]);
        pool.task().with_fixed_delay(10 * MS, run).unwrap();
        advance(50 * MS);
    });
    assert_eq!(runs, [0, 13, 48]);
}

#[test]
fn each_run_and_each_attempt_has_the_timeout_afresh() {
    let interrupts = times(|pool, note| {
        let (note, limited) = (note(), pool.task().timeout(4 * MS));
        let run = move || _ = sleep::<Manual>(HOUR).inspect_err(|_| note());
        limited.at_fixed_rate(10 * MS, run).unwrap();
        advance(29 * MS);
    });
    assert_eq!(interrupts, [4, 14, 24]);
    let interrupts = times(|pool, note| {
        let (note, limited) = (note(), pool.task().delay(MS).timeout(4 * MS));
        let attempt = move || sleep::<Manual>(HOUR).inspect_err(|_| note());
        limited.retry([10 * MS, 20 * MS], attempt).unwrap();
        advance(HOUR);
    });
    assert_eq!(interrupts, [5, 19, 43]);
}

#[test]
fn periodic_run_that_expires_is_skipped() {
    let runs = times(|pool, note| {
        pool.execute(|| _ = sleep::<Manual>(25 * MS)).unwrap();
        let task = pool.task().expires_after(2 * MS);
        task.at_fixed_rate(10 * MS, note()).unwrap();
        advance(40 * MS);
        assert_eq!(pool.stats().expired, 3);
    });
    assert_eq!(runs, [30, 40]);
}

#[test]
fn expiry_leaves_a_running_task_to_its_timeout() {
    let ends = times(|pool, note| {
        let (note, task) = (note(), pool.task().delay(5 * MS).expires_after(MS));
        let run = move || _ = (sleep::<Manual>(HOUR), note());
        task.timeout(7 * MS).execute(run).unwrap();
        advance(HOUR);
    });
    assert_eq!(ends, [12]);
}

#[test]
fn delay_is_no_part_of_the_wait_in_the_queue() {
    let (_lease, waits) = (Lease, Log::new());
    let record = waits.recorder();
    let pool = Pool::builder().time_tasks(true);
    let pool = pool.before_task(move |it| record(it.queue_wait()));
    let pool = pool.build().unwrap();
    pool.task().delay(HOUR).at_fixed_rate(HOUR, || {}).unwrap();
    advance(2 * HOUR);
    assert_eq!(waits.entries(), [Some(Duration::ZERO); 2]);
}

#[test]
fn timers_that_come_and_go_share_a_thread_which_then_leaves() {
    times(|pool, _| {
        for _ in 0..100 {
            pool.task().delay(HOUR).submit(|| {}).unwrap().cancel();
            advance(10 * MS);
        }
        assert_eq!(world::spawned(Rank::Worker), 2);
        advance(100 * MS);
        assert_eq!(world::alive(Rank::Worker), 1);
    });
}

#[test]
fn timers_of_many_delays_enter_the_queue_in_order() {
    let (log, delay) = (Log::new(), |n: u32| n * 37 % 101);
    times(|pool, _| {
        for n in 0..1000 {
            let task = pool.task().delay(MS + MS * delay(n));
            task.execute(log.task((delay(n), n))).unwrap();
        }
        world::jump(HOUR / 2);
    });
    assert!(log.entries().is_sorted() && log.entries().len() == 1000);
}

/// The other worker counts as free, but is still in its start hook.
#[test]
fn wake_ups_for_no_reason_do_not_prolong_a_joiners_wait_for_a_free_worker() {
    let (_lease, log, starts) = (Lease, Log::new(), Counter::default());
    let hook = move || _ = sleep::<Manual>(HOUR * starts.bump() as u32);
    let pool = Pool::builder().core_threads(2).on_thread_start(hook);
    let pool = pool.build().unwrap();
    pool.prestart();
    world::settle();
    let (own, record) = (pool.handle(), log.recorder());
    let child = move || record(world::now().as_millis());
    let parent = move || own.submit(child).unwrap().join().unwrap();
    pool.execute(parent).unwrap();
    for _ in 0..10 {
        advance(MS * 30);
        world::jolt();
    }
    advance(HOUR);
    assert_eq!(log.entries(), [100]);
}

/// One worker leaves its start hook and takes the urgent task. The third stays in its hook.
#[test]
fn first_ok_runs_nothing_inline_once_a_task_has_started_during_its_wait() {
    let (_lease, log, starts) = (Lease, Log::new(), Counter::default());
    let naps = [Duration::ZERO, MS * 10, HOUR];
    let hook = move || _ = sleep::<Manual>(naps[starts.bump()]);
    let pool = Pool::builder().core_threads(3).on_thread_start(hook);
    let pool = pool.build().unwrap();
    pool.prestart();
    world::settle();
    let (own, record) = (pool.handle(), log.recorder());
    let parent = move || {
        let mut group = own.group();
        for (priority, nap) in [(Priority::LOW, HOUR), (Priority::HIGH, MS * 200)] {
            let task = group.task().priority(priority);
            task.submit(move || sleep::<Manual>(nap)).unwrap();
        }
        group.first_ok().unwrap();
        record(world::now().as_millis());
    };
    pool.execute(parent).unwrap();
    advance(2 * HOUR);
    assert_eq!(log.entries(), [210]);
}
