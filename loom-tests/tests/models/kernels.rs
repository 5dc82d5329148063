//! The three races at the heart of the protocol, between two threads and with no bound.

use std::assert_matches;

use threadwell_loom_tests::*;

/// Two submitters race `add_worker` on an empty pool of this size.
fn two_submitters(size: usize) {
    let pool = sized(size, size).build().unwrap();
    let (a, b) = (Probe::new("a"), Probe::new("b"));
    let (first, second) = (a.task(), b.task());
    race(|| {
        against(
            &pool,
            |pool| pool.execute(first).unwrap(),
            |pool| pool.execute(second).unwrap(),
        )
    });
    a.assert_ran();
    b.assert_ran();
    let stats = pool.stats();
    assert_eq!((stats.threads, stats.largest), (size, size));
}

#[test]
fn loser_of_the_last_slot_queues_its_task() {
    kernel()
        .reaches("a lost CAS", steps![Step::CasFailed, Step::NotReserved])
        .reaches("a wait for the spawn", steps![Step::AwaitSpawn])
        .covers(&[G1, G2, G3], || two_submitters(1));
}

#[test]
fn loser_of_a_slot_retries_for_the_next() {
    kernel()
        .reaches("a retry", steps![Step::CasFailed, Step::Reserved(2)])
        .covers(&[G1, G2], || two_submitters(2));
}

fn add_worker_against(model: Model, close: fn(&PoolHandle)) {
    model
        .reaches("a lost CAS", steps![Step::CasFailed, Step::NotReserved])
        .reaches("a late start", steps![Step::Advanced(_), Step::Started(_)])
        .covers(&[G1, G5], move || {
            let pool = ThreadPool::new(1);
            let task = Probe::new("task");
            let (outcome, ()) = race(|| against(&pool, |pool| pool.execute(task.task()), close));
            let outcome = outcome.map_err(|refused| refused.reason());
            assert_matches!(outcome, Ok(()) | Err(RejectReason::ShutDown));
            task.assert_ran_if(outcome.is_ok());
            assert_eq!(pool.state(), RunState::Terminated);
        });
}

#[test]
fn add_worker_racing_shutdown_starts_or_is_refused() {
    let late = steps![Step::Advanced(_), Step::Registered(_)];
    let model = kernel().reaches("a slot that was won just in time", late);
    add_worker_against(model, PoolHandle::shutdown);
}

#[test]
fn add_worker_racing_shutdown_now_starts_or_rolls_back() {
    let model = kernel().reaches("a rollback", steps![Step::NotRegistered, Step::RolledBack]);
    add_worker_against(model, |pool| assert!(pool.shutdown_now().is_empty()));
}

#[test]
fn submit_racing_last_retirement_still_runs() {
    kernel()
        .faults(Fault::KeepAliveExpiry, 1)
        .reaches(
            "a retirement first",
            steps![Step::Left(_, Leave::TimedOut), Step::Grow(..)],
        )
        .reaches("a worker that timed out and stayed", |timeline| {
            let expiry = |event: &Event| matches!(event.what, What::Fault(_));
            let mut later = timeline.events().iter().skip_while(|event| !expiry(event));
            later.any(|event| matches!(event.what, What::Step(Step::Took(WorkerId(0), _))))
        })
        .covers(&[G1, G3], || {
            let pool = warm(sized(0, 1), 1);
            let task = Probe::new("task");
            race(|| pool.execute(task.task()).unwrap());
            task.assert_ran();
            assert_eq!(pool.stats().largest, 1);
        });
}

/// Two idle workers may both time out, in a pool of this core size.
fn two_expiries(core: usize) {
    let pool = warm(sized(core, 2), 2);
    race(|| ());
    let expired = faults(&timeline(), Fault::KeepAliveExpiry);
    assert_eq!(pool.stats().threads, core.max(2 - expired));
}

#[test]
fn workers_timing_out_together_stop_at_core_size() {
    kernel()
        .faults(Fault::KeepAliveExpiry, 2)
        .reaches("two time-outs", |timeline| {
            faults(timeline, Fault::KeepAliveExpiry) == 2
        })
        .covers(&[G2], || two_expiries(1));
}

#[test]
fn workers_timing_out_together_both_leave_the_count() {
    kernel()
        .faults(Fault::KeepAliveExpiry, 2)
        .reaches(
            "two decrements",
            steps![
                Step::Left(_, Leave::TimedOut),
                Step::Left(_, Leave::TimedOut)
            ],
        )
        .covers(&[G2, G12], || two_expiries(0));
}

/// `interrupt_idle_workers` comes while an idle worker wakes for a task.
fn try_lock_against_a_starting_task(interrupt: fn(&PoolHandle)) {
    kernel()
        .reaches(
            "try_lock won from a worker that has its task",
            steps![
                Step::Queued(_),
                Step::Took(..),
                Step::TryLockWon(_),
                Step::Locked(_)
            ],
        )
        .reaches("try_lock lost", steps![Step::TryLockLost(_)])
        .covers(&[G1, G6], move || {
            let pool = warm(sized(1, 1), 1);
            let task = Probe::new("task");
            race(|| {
                pool.execute(task.doing(|| assert!(!interrupted())))
                    .unwrap();
                interrupt(&pool);
            });
            task.assert_ran();
        });
}

#[test]
fn shutdown_never_interrupts_a_starting_task() {
    try_lock_against_a_starting_task(PoolHandle::shutdown);
}

#[test]
fn setter_never_interrupts_a_starting_task() {
    try_lock_against_a_starting_task(|pool| pool.set_queue_capacity(Some(1)));
}

#[test]
fn shutdown_now_returns_or_interrupts_a_starting_task() {
    kernel()
        .reaches("an interrupt", steps![Step::Interrupted(_)])
        .reaches(
            "an interrupt that the worker clears and restores",
            steps![Step::TryLockWon(_), Step::Locked(_)],
        )
        .covers(&[G1, G6], || {
            let pool = warm(sized(1, 1), 1);
            let task = Probe::new("task");
            let returned = race(|| {
                let until_interrupted = || assert!(sleep(FOREVER).is_err());
                pool.execute(task.doing(until_interrupted)).unwrap();
                pool.shutdown_now().len()
            });
            task.assert_ran_if(returned == 0);
            assert_eq!(pool.state(), RunState::Terminated);
        });
}

#[test]
fn shutdown_reaches_a_worker_that_is_going_idle() {
    kernel()
        .reaches("try_lock won", steps![Step::TryLockWon(_)])
        .reaches("try_lock lost", steps![Step::TryLockLost(_)])
        .covers(&[G5], || {
            let pool = ThreadPool::new(1);
            let gate = occupy(&pool);
            race(|| {
                gate.open();
                pool.shutdown();
            });
            assert_eq!(pool.state(), RunState::Terminated);
        });
}

#[test]
fn time_out_decrement_retries_when_it_loses_to_add_worker() {
    kernel()
        .faults(Fault::KeepAliveExpiry, 1)
        .reaches("a decrement that lost its CAS", |timeline| {
            let by = |event: &Event| event.thread;
            let steps = || timeline.events().iter();
            let left = steps().find(|it| matches!(it.what, What::Step(Step::Left(..))));
            let lost = steps().find(|it| matches!(it.what, What::Step(Step::CasFailed)));
            lost.is_some() && lost.map(by) == left.map(by)
        })
        .covers(&[G2, G3], || {
            let pool = sized(2, 2).allow_core_timeout(true).build().unwrap();
            pool.execute(|| {}).unwrap();
            settle();
            let task = Probe::new("task");
            race(|| pool.execute(task.task()).unwrap());
            task.assert_ran();
        });
}
