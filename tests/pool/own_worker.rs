//! A worker never waits for itself (G10).

use std::sync::{Arc, Mutex};
use std::time::Duration;

use threadwell::{PoolHandle, RejectReason, ThreadPool, WaitError, WhenFull, interrupted};

use crate::support::*;

const OWN_WORKER: [Result<(), WaitError>; 2] = [Err(WaitError::OwnWorker); 2];

fn wait_for_pool(pool: &PoolHandle) -> [Result<(), WaitError>; 2] {
    [pool.wait_idle(PATIENCE), pool.await_termination(PATIENCE)]
}

#[test]
fn task_joins_its_own_subtasks_on_a_pool_of_one() {
    fn fibonacci(pool: &PoolHandle, n: u32) -> u32 {
        if n < 2 {
            return n;
        }
        let halves = [n - 1, n - 2].map(|n| {
            let own = pool.clone();
            pool.submit(move || fibonacci(&own, n)).unwrap()
        });
        halves.into_iter().map(|half| half.join().unwrap()).sum()
    }
    for threads in [1, 3] {
        let pool = ThreadPool::new(threads);
        assert_eq!(on_worker(&pool, |pool| fibonacci(pool, 12)), 144);
        settle(&pool);
        assert_eq!(pool.stats().completed, 465);
    }
}

#[test]
fn join_runs_only_the_awaited_task_and_hooks_it() {
    let log = Log::new();
    let pool = with_hooks(sized(1, 1), log.recorder()).build().unwrap();
    let [older, awaited, outer] = ["older", "awaited", "outer"].map(|name| log.task(name));
    on_worker(&pool, move |pool| {
        pool.execute(older).unwrap();
        pool.submit(awaited).unwrap().join().unwrap();
        outer();
    });
    settle(&pool);
    let expected = "start before before awaited after outer after before older after";
    assert_eq!(log.entries().join(" "), expected);
}

#[test]
fn timed_wait_and_await_never_run_a_task() {
    let pool = ThreadPool::new(1);
    let subtask = on_worker(&pool, |pool| {
        let mut subtask = pool.submit(|| 7).unwrap();
        assert!(!subtask.wait_timeout(MOMENT));
        assert!(poll_with(&mut subtask, || ()).is_pending());
        subtask
    });
    assert_eq!(outcome(subtask).unwrap(), 7);
}

#[test]
fn worker_of_another_pool_is_an_ordinary_waiter() {
    let ((pool, gate), other) = (stalled(), ThreadPool::new(1));
    let (task, handle) = (pool.submit(here).unwrap(), pool.handle());
    let waiter = other.submit(move || {
        let ran_on = task.join().unwrap();
        handle.shutdown();
        (ran_on == here(), wait_for_pool(&handle))
    });
    let waiter = waiter.unwrap();
    assert!(!waiter.wait_timeout(MOMENT));
    gate.open();
    assert_eq!(outcome(waiter).unwrap(), (false, [Ok(()); 2]));
}

#[test]
fn join_on_a_stopped_worker_gives_cancelled_and_leaves_the_job_to_its_holder() {
    let pool = ThreadPool::new(1);
    let (own, (sender, jobs)) = (pool.handle(), std::sync::mpsc::channel());
    let ledger = Ledger::default();
    let subtask = ledger.task();
    let outer = pool.submit(move || {
        let subtask = own.submit(subtask).unwrap();
        sender.send(own.shutdown_now()).unwrap();
        subtask.join()
    });
    let (outer, mut jobs) = (outer.unwrap(), jobs.recv_timeout(PATIENCE).unwrap());
    assert!(outcome(outer).unwrap().unwrap_err().is_cancelled());
    assert_eq!(ledger.runs_and_drops(), (0, 0));
    jobs.pop().unwrap().run();
    assert_eq!(ledger.runs_and_drops(), (1, 1));
}

#[test]
fn submission_from_a_worker_to_a_full_pool_runs_inline_as_a_pool_task() {
    for policy in [WhenFull::Block, WhenFull::CallerRuns] {
        let log = Log::new();
        let pool = with_hooks(single(0, policy), log.recorder())
            .build()
            .unwrap();
        let (inner, outer) = (log.task("inner"), log.task("outer"));
        on_worker(&pool, move |pool| {
            pool.execute(inner).unwrap();
            outer();
        });
        let expected = "start before before inner after outer after";
        assert_eq!(log.entries().join(" "), expected);
        assert_eq!(pool.stats().completed, 2);
    }
}

#[test]
fn inline_panic_ends_neither_the_outer_task_nor_the_worker() {
    for policy in [WhenFull::Block, WhenFull::CallerRuns] {
        let pool = single(0, policy).build().unwrap();
        let worker = on_worker(&pool, |pool| {
            pool.execute(fail).unwrap();
            assert!(pool.submit(fail).unwrap().join().unwrap_err().is_panic());
            pool.set_queue_capacity(None);
            assert!(pool.submit(fail).unwrap().join().unwrap_err().is_panic());
            here()
        });
        assert_eq!(run(&pool, here), worker);
        let stats = pool.stats();
        assert_eq!((stats.completed, stats.panicked), (5, 3));
    }
}

#[test]
fn inline_submissions_nest_32_deep_and_then_give_full() {
    fn descend(pool: &PoolHandle, depth: usize, log: Log<(usize, RejectReason)>) {
        let (own, inner) = (pool.clone(), log.clone());
        if let Some(reason) = refusal(pool.execute(move || descend(&own, depth + 1, inner))) {
            log.push((depth, reason));
        }
    }
    for policy in [WhenFull::Block, WhenFull::CallerRuns] {
        let (pool, log) = (single(0, policy).build().unwrap(), Log::new());
        for log in [log.clone(), log.clone()] {
            on_worker(&pool, |pool| descend(pool, 0, log));
        }
        assert_eq!(log.entries(), [(32, RejectReason::Full); 2]);
        assert_eq!(pool.stats().rejected, 2);
    }
}

#[test]
fn inline_task_does_not_see_the_outer_tasks_cancellation() {
    let (pool, gate) = (single(1, WhenFull::Block).build().unwrap(), Gate::default());
    let (own, log) = (pool.handle(), Log::new());
    let record = log.recorder();
    let look = move || record(interrupted());
    let outer = pool.submit(gate.then(move || {
        let queued = own.submit(look.clone()).unwrap();
        own.execute(look.clone()).unwrap();
        queued.join().unwrap();
        look();
    }));
    let outer = outer.unwrap();
    gate.await_arrivals(1);
    assert!(!outer.cancel());
    gate.open();
    outcome(outer).unwrap();
    assert_eq!(log.entries(), [false, false, true]);
}

#[test]
fn inline_task_sees_shutdown_now() {
    let pool = ThreadPool::new(1);
    let seen = on_worker(&pool, |pool| {
        let own = pool.clone();
        let inner = pool.submit(move || own.shutdown_now().is_empty() && interrupted());
        [inner.unwrap().join().unwrap(), interrupted()]
    });
    assert_eq!(seen, [true; 2]);
}

#[test]
fn task_cannot_wait_for_its_own_pool() {
    let pool = ThreadPool::new(1);
    assert_eq!(on_worker(&pool, wait_for_pool), OWN_WORKER);
    let at_once = on_worker(&pool, |pool| pool.wait_idle(Duration::ZERO));
    assert_eq!(at_once, Err(WaitError::OwnWorker));
}

#[test]
fn no_hook_can_wait_for_its_own_pool() {
    // With no worker, the terminated hook runs on the thread that shuts the pool down.
    for (workers, hooks) in [(1, 5), (0, 1)] {
        let (late, log) = (Late::default(), Log::new());
        let record = log.recorder();
        let wait = late.hook(move |pool| record(wait_for_pool(pool)));
        let pool = late.build(with_hooks(sized(1, 1), move |_| wait()));
        for _ in 0..workers {
            run(&pool, || ());
        }
        terminate(&pool);
        assert_eq!(log.entries(), vec![OWN_WORKER; hooks]);
    }
}

#[test]
fn worker_is_still_known_inside_a_hook_of_another_pool() {
    let (pool, log) = (ThreadPool::new(1), Log::new());
    let record = log.recorder();
    let after = on_worker(&pool, |pool| {
        let outer = pool.clone();
        let inner = sized(1, 1).on_terminated(move || record(wait_for_pool(&outer)));
        drop(inner.build().unwrap());
        wait_for_pool(pool)
    });
    assert_eq!((log.entries(), after), (vec![OWN_WORKER], OWN_WORKER));
}

#[test]
fn pool_dropped_by_its_own_task_finishes_its_queue() {
    let (pool, gate) = stalled();
    let handle = pool.handle();
    let dropper = handle.submit(|| drop(pool)).unwrap();
    let queued = handle.submit(|| 7).unwrap();
    gate.open();
    outcome(dropper).unwrap();
    assert_eq!(outcome(queued).unwrap(), 7);
    assert_eq!(handle.await_termination(PATIENCE), Ok(()));
}

#[test]
fn pool_may_be_dropped_by_any_of_its_hooks() {
    for dropper in ["start", "before", "after", "stop", "terminated"] {
        let (slot, gate) = (Arc::new(Mutex::new(None)), Gate::default());
        let (owner, pass) = (slot.clone(), gate.task());
        let builder = with_hooks(sized(1, 1), move |name| {
            pass();
            if name == dropper {
                drop(owner.lock().unwrap().take());
            }
        });
        let pool = builder.build().unwrap();
        let (task, handle) = (pool.submit(|| 7).unwrap(), pool.handle());
        *slot.lock().unwrap() = Some(pool);
        gate.open();
        assert_eq!(outcome(task).unwrap(), 7);
        background(&handle, terminate).finish();
        assert!(slot.lock().unwrap().is_none());
    }
}
