use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{io, sync::Arc, thread, time::Instant};

use threadwell::{Priority, RejectReason, ShutdownOutcome, ThreadPool, WaitError, WhenFull};

use super::*;
use crate::{FOREVER, promptly, support::*};

#[test]
fn nothing_fires_early() {
    let pool = ThreadPool::new(2);
    let tasks = (0..200).map(|n| {
        let (delay, start) = (MS * (n * 7 % 20) / 2, Instant::now());
        let task = move || start.elapsed() >= delay;
        pool.task().delay(delay).submit(task).unwrap()
    });
    for task in tasks.collect::<Vec<_>>() {
        assert!(outcome(task).unwrap());
    }
}

#[test]
fn new_earliest_timer_wakes_the_sleeper_and_a_later_one_postpones_nothing() {
    let pool = ThreadPool::new(1);
    let distant = [HOUR, FOREVER].map(|it| pool.task().delay(it).submit(|| {}).unwrap());
    thread::sleep(MOMENT);
    let soon = pool.task().delay(5 * MS).submit(|| {}).unwrap();
    pool.task().delay(2 * HOUR).execute(|| {}).unwrap();
    outcome(soon).unwrap();
    assert!(distant.iter().all(|task| !task.is_finished()));
    assert_eq!(pool.stats().scheduled, 3);
    drop(pool.shutdown_now());
}

#[test]
fn due_task_runs_on_a_full_pool_under_every_policy() {
    for (policy, capacity) in POLICIES.into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
        let (pool, gate) = busy(capacity, policy);
        (0..capacity).for_each(|_| pool.execute(|| {}).unwrap());
        let runs = Counter::default();
        pool.task().delay(MS).execute(runs.task()).unwrap();
        let due = pool.task().delay(MS).no_wait().submit(here).unwrap();
        eventually("both are queued", || pool.stats().queued == capacity + 2);
        if policy == WhenFull::DiscardOldest {
            (0..4).for_each(|_| _ = pool.execute(|| {}));
        }
        gate.open();
        assert_ne!(outcome(due).unwrap(), here());
        assert_eq!(runs.get(), 1, "{policy:?}");
    }
}

#[test]
fn task_that_is_not_due_uses_no_capacity_and_goes_at_once_when_cancelled() {
    let (pool, gate) = busy(1, WhenFull::Reject);
    let ledger = Ledger::default();
    let later = pool.task().delay(HOUR).submit(ledger.task()).unwrap();
    pool.execute(|| {}).unwrap();
    assert_eq!((pool.stats().scheduled, pool.stats().queued), (1, 1));
    gate.open();
    assert_eq!(pool.wait_idle(MOMENT), Err(WaitError::TimedOut));
    let idle = background(&pool, |pool| pool.wait_idle(FOREVER)).blocked();
    assert!(later.cancel());
    assert_eq!(ledger.runs_and_drops(), (0, 1));
    assert_eq!((pool.stats().scheduled, idle.finish()), (0, Ok(())));
}

#[test]
fn due_tasks_grow_the_pool_as_submissions_would() {
    let pool = sized(0, 3).queue_capacity(0).build().unwrap();
    let gate = Gate::default();
    (0..3).for_each(|_| pool.task().delay(MS).execute(gate.task()).unwrap());
    gate.await_arrivals(3);
    gate.open();
}

#[test]
fn delayed_task_keeps_its_id_name_and_priority() {
    let log = Log::new();
    let record = log.recorder();
    let pool = sized(1, 1).before_task(move |it| record((it.id(), it.name().map(String::from))));
    let pool = pool.build().unwrap();
    let gate = occupy(&pool, 1);
    pool.execute(|| {}).unwrap();
    let urgent = pool.task().name("urgent").priority(Priority::HIGH);
    let id = urgent.delay(MS).submit(|| {}).unwrap().id();
    eventually("it is queued", || pool.stats().queued == 2);
    gate.open();
    settle(&pool);
    assert_eq!(log.entries()[1], (id, Some("urgent".into())));
}

#[test]
fn graceful_shutdown_waits_for_a_delayed_task_but_not_for_one_that_is_never_due() {
    let pool = sized(0, 2).keep_alive(Duration::ZERO).build().unwrap();
    let runs = Counter::default();
    pool.task().delay(MOMENT).execute(runs.task()).unwrap();
    pool.task().delay(FOREVER).execute(runs.task()).unwrap();
    let never = pool.task().delay(FOREVER).submit(runs.task()).unwrap();
    terminate(&pool);
    assert_eq!(runs.get(), 1);
    assert_cancelled(never);
    let late = pool.task().delay(MS).execute(|| {});
    assert_eq!(refusal(late), Some(RejectReason::ShutDown));
}

#[test]
fn cancelling_the_last_delayed_task_lets_a_shutdown_finish() {
    let pool = ThreadPool::new(1);
    let later = pool.task().delay(HOUR).submit(|| {}).unwrap();
    pool.shutdown();
    let end = background(&pool, |pool| pool.await_termination(FOREVER)).blocked();
    assert!(later.cancel());
    assert_eq!(end.finish(), Ok(()));
}

#[test]
fn draining_pool_takes_delayed_tasks_from_its_own() {
    let (pool, runs) = (ThreadPool::new(1), Counter::default());
    let (own, last) = (pool.handle(), runs.task());
    let first = move || own.task().delay(MS).execute(last).unwrap();
    pool.task().delay(MOMENT).execute(first).unwrap();
    drop(pool);
    assert_eq!(runs.get(), 1);
}

#[test]
fn stop_returns_delayed_tasks_as_jobs_in_the_order_in_which_they_are_due() {
    let (pool, log) = (ThreadPool::new(1), Log::new());
    let second = pool.task().delay(2 * HOUR).submit(log.task(2)).unwrap();
    pool.task().delay(3 * HOUR).execute(log.task(3)).unwrap();
    pool.task().delay(HOUR).execute(log.task(1)).unwrap();
    let report = pool.shutdown_within(MS, PATIENCE).unwrap();
    assert_eq!(report.outcome, ShutdownOutcome::Interrupted);
    assert_eq!(report.never_started[1].id(), second.id());
    let other = ThreadPool::new(1);
    for job in report.never_started {
        other.task().delay(MS).resubmit(job).unwrap();
    }
    settle(&other);
    assert_eq!(log.entries(), [1, 2, 3]);
    second.join().unwrap();
}

#[test]
fn only_worker_can_wait_for_a_delayed_task() {
    let pool = ThreadPool::new(1);
    let (joined, grouped, mapped) = on_worker(&pool, |pool| {
        let start = Instant::now();
        let on_time = move || start.elapsed() >= MOMENT;
        let joined = pool.task().delay(MOMENT).submit(on_time).unwrap().join();
        let mut group = pool.group();
        group.task().delay(MOMENT).submit(|| 1).unwrap();
        group.submit(|| 2).unwrap();
        let mapped = pool.task().delay(MS).map(0..3, |n| n).flatten();
        let grouped: Vec<_> = group.flatten().collect();
        (joined.unwrap(), grouped.len(), mapped.collect::<Vec<_>>())
    });
    assert_eq!((joined, grouped, mapped), (true, 2, vec![0, 1, 2]));
}

#[test]
fn dropping_a_group_takes_its_tasks_off_the_timer() {
    let pool = ThreadPool::new(1);
    let mut group = pool.group();
    group.task().delay(HOUR).submit(|| {}).unwrap();
    drop(group);
    assert_eq!(pool.stats().scheduled, 0);
}

#[test]
fn delayed_async_submission_needs_no_room() {
    let (pool, gate) = busy(0, WhenFull::Reject);
    let task = promptly(&pool, |pool| {
        futures::executor::block_on(pool.task().delay(MS).submit_async(|| 7)).unwrap()
    });
    gate.open();
    assert_eq!(outcome(task).unwrap(), 7);
}

#[test]
fn timer_thread_is_no_worker_and_is_joined_and_may_be_refused() {
    let (refusing, exits) = (Arc::new(AtomicBool::new(false)), Counter::default());
    let (refuses, exited) = (refusing.clone(), exits.clone());
    let pool = sized(1, 1).spawn_with(move |thread, main| {
        let exit = exited.task();
        match refuses.load(SeqCst) {
            true => Err(io::Error::other("no thread")),
            false => thread.spawn(move || (at_thread_exit(exit), main()).1),
        }
    });
    let pool = pool.build().unwrap();
    for workers in [0, 1] {
        refusing.store(true, SeqCst);
        let timed = [pool.task().delay(MS), pool.task().timeout(HOUR)];
        for refused in timed.map(|task| refusal(task.execute(|| {}))) {
            assert_eq!(refused, Some(RejectReason::NoThread));
        }
        assert_eq!((pool.stats().threads, pool.stats().scheduled), (workers, 0));
        refusing.store(false, SeqCst);
        pool.prestart();
    }
    pool.task().delay(HOUR).submit(|| {}).unwrap().cancel();
    eventually("the timer's thread has left", || exits.get() == 1);
    pool.task().delay(MS).execute(|| {}).unwrap();
    terminate(&pool);
    assert_eq!((exits.get(), pool.stats().largest), (3, 1));
}
