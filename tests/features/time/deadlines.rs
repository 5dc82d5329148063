use std::time::{Duration, Instant};

use threadwell::{TaskError, ThreadPool, WhenFull, on_interrupt};

use super::*;
use crate::{FOREVER, brief, promptly, stuck, support::*};

/// For a task that must start in time, and may not on a slow machine.
fn longer_limits() -> impl Iterator<Item = Duration> {
    (0..).map(|n| MOMENT * 2_u32.pow(n))
}

#[test]
fn task_that_expires_in_the_queue_frees_its_place_while_every_worker_is_busy() {
    let (pool, gate) = busy(2, WhenFull::Reject);
    let ledger = Ledger::default();
    pool.task().timeout(MS).execute(ledger.task()).unwrap();
    assert_expires(pool.task().expires_after(MS).submit(|| {}).unwrap());
    eventually("the queue is empty", || pool.stats().queued == 0);
    eventually("it is dropped", || ledger.runs_and_drops() == (0, 1));
    assert_eq!(pool.stats().expired, 2);
    (0..2).for_each(|_| pool.execute(|| {}).unwrap());
    gate.open();
}

#[test]
fn timeout_interrupts_a_running_task_and_its_handle_tells() {
    let pool = ThreadPool::new(1);
    pool.prestart();
    let mut runs = longer_limits().map(|limit| {
        let task = pool.task().timeout(limit).submit(stuck).unwrap();
        (task.cancel_handle(), outcome(task))
    });
    let (handle, value) = runs.find(|(_, value)| value.is_ok()).unwrap();
    assert!(value.unwrap() && handle.was_interrupted());

    let quick = pool.task().timeout(HOUR).submit(|| {}).unwrap();
    assert!(quick.wait_timeout(PATIENCE) && !quick.was_interrupted());
    let gate = Gate::default();
    let stopped = pool.submit(gate.then(stuck)).unwrap();
    gate.await_arrivals(1);
    drop(pool.shutdown_now());
    gate.open();
    assert!(stopped.wait_timeout(PATIENCE) && stopped.was_interrupted());
}

#[test]
fn callback_that_blocks_holds_up_no_other_timer() {
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    longer_limits().find(|&limit| {
        let (block, starts, body) = (gate.task(), Counter::default(), Gate::default());
        let (start, until_called) = (starts.task(), body.task());
        let task = move || {
            (
                start(),
                on_interrupt(|| (body.open(), block()).1, until_called),
            )
        };
        let task = pool.task().timeout(limit).submit(task).unwrap();
        eventually("it starts or expires", || {
            starts.get() > 0 || task.is_finished()
        });
        starts.get() > 0
    });
    gate.await_arrivals(1);
    assert_expires(pool.task().expires_after(MS).submit(|| {}).unwrap());
    gate.open();
}

#[test]
fn task_does_not_start_after_its_deadline_though_the_timer_is_late() {
    let (pool, worker) = stalled();
    let timer = Gate::default();
    let blocks = on_drop(timer.task());
    let first = pool.task().expires_after(MOMENT);
    first.execute(move || drop(blocks)).unwrap();
    timer.await_arrivals(1);
    let late = pool.task().expires_after(MS).submit(|| {}).unwrap();
    std::thread::sleep(2 * MS);
    worker.open();
    assert_expires(late);
    timer.open();
}

#[test]
fn deadline_ends_a_wait_for_room() {
    let (pool, gate) = busy(0, WhenFull::Block);
    promptly(&pool, |pool| {
        assert_expires(pool.task().expires_after(MS).submit(|| {}).unwrap());
        let submission = pool.task().timeout(MS).submit_async(|| {});
        assert_expires(futures::executor::block_on(submission).unwrap());
        let mut group = pool.group();
        group.task().timeout(MS).submit(|| {}).unwrap();
        let mapped = pool.task().timeout(MS).map(0..3, drop);
        let timed_out = |it: &_| matches!(it, Err(TaskError::Join(e)) if e.is_timed_out());
        assert_eq!(group.chain(mapped).filter(timed_out).count(), 4);
    });
    assert_eq!((pool.stats().expired, pool.stats().rejected), (6, 0));
    gate.open();
}

#[test]
fn deadline_follows_a_task_to_its_caller_and_to_another_pool() {
    let (pool, gate) = busy(0, WhenFull::CallerRuns);
    let on_caller = |limit| {
        pool.task()
            .timeout(limit)
            .submit(stuck)
            .unwrap()
            .join()
            .ok()
    };
    assert_eq!(longer_limits().find_map(on_caller), Some(true));
    gate.open();

    let (spare, spare_gate) = stalled();
    let target = spare.handle();
    let pool = sized(1, 1).queue_capacity(0);
    let pool = pool.on_full(move |job| target.resubmit(job));
    let pool = pool.build().unwrap();
    let gate = occupy(&pool, 1);
    assert_expires(pool.task().expires_after(MOMENT).submit(|| {}).unwrap());
    assert_eq!(spare.stats().queued, 0);
    gate.open();
    spare_gate.open();
}

#[test]
fn distant_deadline_holds_up_no_shutdown() {
    let (pool, gate) = busy(1, WhenFull::Reject);
    let limited = |limit| pool.task().timeout(limit).expires_after(limit / 2);
    let task = limited(FOREVER).submit(|| {}).unwrap();
    let refused = limited(HOUR).execute(|| {}).unwrap_err();
    gate.open();
    terminate(&pool);
    task.join().unwrap();
    drop(refused);
}

#[test]
fn timed_map_inside_a_map_does_not_stall() {
    let pool = ThreadPool::new(2);
    let own = pool.handle();
    let inner = move |_| own.map(0..4, |n| n).timeout(HOUR).flatten().sum::<u32>();
    let sums = promptly(&pool, |pool| {
        Vec::from_iter(pool.map(0..4, inner).flatten())
    });
    assert_eq!(sums, [6; 4]);
}

#[test]
fn group_deadline_interrupts_the_task_that_its_worker_runs() {
    let (pool, start) = (ThreadPool::new(1), Instant::now());
    let results = on_worker(&pool, |pool| {
        let mut group = pool.group().timeout(MOMENT);
        (0..2).for_each(|_| _ = group.submit(stuck).unwrap());
        let results = Vec::from_iter(group.map(brief));
        (results, threadwell::interrupted())
    });
    assert_eq!(results, (vec![Err("timed out"); 2], false));
    assert!(start.elapsed() < PATIENCE);
}
