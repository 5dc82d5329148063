//! G14: timed tasks that meet another deadline, a cancel, a pause or a stop on their way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use threadwell_loom_tests::*;

const HOUR: Duration = Duration::from_hours(1);

/// The judge knows no deadlines.
fn model() -> Model {
    unjudged().schedules(2000 * effort() as usize)
}

/// An idle worker, and a timer's thread that is asleep.
fn timed() -> (ThreadPool, JoinHandle<()>) {
    let pool = warm(sized(1, 1), 1);
    let never = pool.task().delay(FOREVER).submit(|| {}).unwrap();
    settle();
    (pool, never)
}

/// An entry that stayed on the timer would keep its thread from leaving.
fn assert_timer_is_empty(pool: &PoolHandle, never: JoinHandle<()>) {
    assert!(never.cancel());
    settle();
    sleep(HOUR).unwrap();
    settle();
    let has_left = |it: &Event| matches!(it.what, What::Returned);
    assert!(timeline().events().iter().any(has_left));
    assert_eq!(pool.stats().scheduled, 0);
}

#[test]
fn cancel_racing_the_start_of_a_delayed_task_s_deadline_leaves_nothing() {
    model().covers(&[G1, G14], || {
        let ((pool, never), task) = (timed(), Probe::new("task"));
        let result = race(|| {
            let builder = pool.task().delay(FINITE).timeout(FINITE);
            let handle = builder.submit(task.task()).unwrap();
            handle.cancel();
            handle.join()
        });
        assert_timer_is_empty(&pool, never);
        task.assert_ran_if(result.is_ok());
    });
}

#[test]
fn timed_task_that_is_added_as_its_group_fails_leaves_nothing() {
    model().covers(&[G7, G14], || {
        let ((pool, never), gate) = (timed(), Gate::default());
        let (mut group, wait) = (pool.group().fail_fast(), gate.task());
        group.submit(|| (wait(), Err::<(), _>(7)).1).unwrap();
        let retries = either("a retry, and not a time-out");
        race(|| {
            gate.open();
            let added = match retries {
                true => group.task().retry([FOREVER], || Err(8)),
                false => group.task().timeout(FINITE).submit(|| Err(8)),
            };
            added.unwrap();
        });
        assert_eq!(group.count(), 2);
        assert_timer_is_empty(&pool, never);
    });
}

#[test]
fn schedule_outlasts_a_skipped_run_though_no_thread_is_to_be_had() {
    let model = model().faults(Fault::KeepAliveExpiry, 1);
    let model = model.reaches("a skipped run", steps![Step::Withdrawn(_)]);
    model.covers(&[G15], || {
        let refuses = Arc::new(AtomicBool::new(false));
        let flag = refuses.clone();
        let builder = sized(0, 1).before_spawn(move || match flag.load(Relaxed) {
            true => Err("no more threads".into()),
            false => Ok(()),
        });
        let pool = builder.build().unwrap();
        let (busy, never) = (occupy(&pool), pool.task().delay(FOREVER).submit(|| {}));
        settle();
        refuses.store(true, Relaxed);
        let builder = pool.task().expires_after(FINITE);
        let periodic = builder.at_fixed_rate(FOREVER, || {}).unwrap();
        assert!(never.unwrap().cancel());
        race(|| busy.open());
        assert!(!periodic.is_finished());
    });
}

#[test]
fn time_out_racing_a_timed_shutdown_runs_the_callback_once() {
    model().covers(&[G6, G14], || {
        let ((pool, _never), callback) = (timed(), Probe::new("callback"));
        let (socket, probe) = (Gate::default(), callback.clone());
        let read = move || on_interrupt(probe.doing(|| socket.open()), || socket.wait());
        let result = race(|| {
            let task = pool.task().timeout(FINITE).submit(read).unwrap();
            drop(pool.shutdown_within(FINITE, FOREVER));
            task.join()
        });
        assert_eq!(callback.has_begun(), result.is_ok());
    });
}

#[test]
fn time_out_and_stop_at_one_moment_start_one_thread_for_the_callback() {
    model().covers(&[G6, G14], || {
        let (pool, callback) = (ThreadPool::new(1), Probe::new("callback"));
        let (socket, probe) = (Gate::default(), callback.clone());
        let read = move || on_interrupt(probe.doing(|| socket.open()), || socket.wait());
        let task = pool.task().timeout(HOUR).submit(read).unwrap();
        settle();
        race(|| {
            sleep(HOUR).unwrap();
            drop(pool.shutdown_within(Duration::ZERO, FOREVER));
        });
        task.join().unwrap();
        callback.assert_ran();
        settle();
        // The timer's, the worker and the callback's.
        let returned = |it: &&Event| matches!(it.what, What::Returned);
        assert_eq!(timeline().events().iter().filter(returned).count(), 3);
    });
}

#[test]
fn stop_refuses_a_delayed_future_that_waits_for_the_first_spawn() {
    model().covers(&[G3, G15], || {
        let gate = Gate::default();
        let held = gate.clone();
        let builder = sized(1, 1).before_spawn(move || (held.wait(), Ok(())).1);
        let pool = builder.build().unwrap();
        let own = pool.handle();
        let starter = spawn(move || own.prestart());
        settle();
        let delay = |pool: &PoolHandle| block_on(pool.task().delay(HOUR).submit_async(|| {}));
        let (verdict, _) = race(|| against(&pool, delay, PoolHandle::shutdown_now));
        assert_eq!(verdict.unwrap_err().reason(), RejectReason::ShutDown);
        gate.open();
        starter.join();
    });
}

#[test]
fn task_that_falls_due_in_a_pause_adds_no_worker() {
    model().covers(&[G15, G16], || {
        let (pool, task) = (warm(sized(2, 2), 1), Probe::new("task"));
        pool.pause();
        race(|| pool.task().delay(FINITE).execute(task.task()).unwrap());
        sleep(HOUR).unwrap();
        settle();
        let stats = pool.stats();
        assert_eq!((stats.queued, stats.largest), (1, 1));
        drop(pool);
        task.assert_ran();
    });
}

#[test]
fn cancel_of_the_last_delayed_task_ends_wait_idle_beside_one_that_is_never_due() {
    model().covers(&[G15], || {
        let (pool, never) = timed();
        let task = pool.task().delay(HOUR).submit(|| {}).unwrap();
        let wait = |pool: &PoolHandle| pool.wait_idle(FOREVER).unwrap();
        race(|| against(&pool, wait, move |_| _ = task.cancel()));
        assert!(never.cancel());
    });
}
