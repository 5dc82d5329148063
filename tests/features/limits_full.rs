//! G16: tasks behind a limit use the pool's capacity, under every policy.

use threadwell::{Priority, RejectReason, ThreadPool, View, WhenFull};

use crate::limits::{Overlap, assert_runs_exactly};
use crate::support::*;

/// One of two workers holds the permit of a serial view.
fn blocked_view(capacity: usize, policy: WhenFull) -> (ThreadPool, View, Gate) {
    let builder = sized(2, 2).queue_capacity(capacity).when_full(policy);
    let pool = builder.build().unwrap();
    pool.prestart();
    let view = pool.limited(1);
    let gate = occupy(&view, 1);
    (pool, view, gate)
}

#[test]
fn what_a_view_accepted_runs_with_no_further_submission_and_through_a_drop() {
    for (policy, capacity) in POLICIES.into_iter().flat_map(|it| [(it, 0), (it, 2)]) {
        let builder = sized(1, 2).queue_capacity(capacity).when_full(policy);
        let (pool, log, overlap) = (builder.build().unwrap(), Log::new(), Overlap::default());
        let (serial, mut accepted) = (pool.limited(1), 0);
        let (mut in_view, others) = (Vec::new(), Counter::default());
        for n in 0..300 {
            let (overlap, task) = (overlap.clone(), log.task(n));
            in_view.extend(serial.submit(move || overlap.during(task)));
            accepted += usize::from(pool.execute(others.task()).is_ok());
        }
        let handle = pool.handle();
        drop((serial, pool));
        assert!(in_view.iter().all(|task| task.is_finished()), "{policy:?}");
        let (ran, discarded) = (log.entries(), handle.stats().discarded as usize);
        assert_eq!(
            ran.len() + others.get() + discarded,
            accepted + in_view.len()
        );
        assert!(ran.is_sorted() && overlap.most() <= 1, "{policy:?}");
    }
}

#[test]
fn backlog_fills_the_queue_but_a_free_worker_still_takes_other_tasks() {
    let (pool, view, gate) = blocked_view(2, WhenFull::Reject);
    (0..2).for_each(|_| view.execute(|| {}).unwrap());
    assert_eq!(refusal(view.execute(|| {})), Some(RejectReason::Full));
    let second = occupy(&pool, 1);
    assert_eq!(refusal(pool.execute(|| {})), Some(RejectReason::Full));
    gate.open();
    second.open();
}

#[test]
fn view_with_no_queue_grows_the_pool_and_refuses_nothing_after_a_join() {
    let pool = sized(0, 3).queue_capacity(0).build().unwrap();
    occupy(&pool.limited(3), 3).open();
    settle(&pool);
    let serial = pool.limited(1);
    (0..2000).for_each(|_| serial.submit(|| {}).unwrap().join().unwrap());
}

#[test]
fn submitter_that_waits_behind_a_limit_keeps_nobody_from_a_free_worker() {
    for (policy, capacity) in [
        (WhenFull::Block, 0),
        (WhenFull::Block, 1),
        (WhenFull::CallerRuns, 1),
    ] {
        let (pool, view, gate) = blocked_view(capacity, policy);
        (0..capacity).for_each(|_| view.execute(|| {}).unwrap());
        let waiters = [(); 2].map(|()| background(&view, |view| run(view, || 1)).blocked());
        for _ in 0..50 {
            assert_eq!(crate::promptly(&pool, |pool| run(pool, || 2)), 2);
        }
        gate.open();
        assert_eq!(waiters.map(Background::finish), [1, 1]);
    }
}

#[test]
fn caller_runs_a_task_that_is_next_and_holds_the_permit_meanwhile() {
    let (pool, gate) = busy(0, WhenFull::CallerRuns);
    let serial = pool.limited(1);
    assert_eq!(run(&serial, here), here());
    let own = serial.clone();
    let nested = run(&serial, move || refusal(own.execute(|| {})));
    assert_eq!(nested, Some(RejectReason::Full));
    assert!(
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| serial.execute(fail))).is_err()
    );
    assert_eq!(run(&serial, here), here());
    gate.open();
}

#[test]
fn discard_oldest_evicts_by_priority_and_age_across_views_and_the_queue() {
    let ((pool, gate), log) = (busy(4, WhenFull::DiscardOldest), Log::new());
    let serial = pool.limited(1);
    let oldest = serial.submit(log.task("oldest")).unwrap();
    pool.execute(log.task("older")).unwrap();
    serial.execute(log.task("kept")).unwrap();
    let low = serial.task().priority(Priority::LOW);
    low.execute(log.task("low")).unwrap();
    pool.execute(log.task("a")).unwrap();
    serial.execute(log.task("b")).unwrap();
    assert_cancelled(oldest);
    serial.execute(log.task("c")).unwrap();
    assert_eq!((pool.stats().discarded, pool.stats().queued), (3, 4));
    gate.open();
    settle(&pool);
    assert_eq!(log.entries(), ["a", "kept", "b", "c"]);
}

#[test]
fn handler_is_not_given_a_task_that_it_could_run_over_the_limit() {
    let pool = sized(1, 1).queue_capacity(0).on_full(|job| {
        job.run();
        Ok(())
    });
    let pool = pool.build().unwrap();
    let serial = pool.limited(1);
    let gate = occupy(&serial, 1);
    assert_eq!(refusal(serial.execute(|| {})), Some(RejectReason::Full));
    gate.open();
}

#[test]
fn only_worker_makes_room_by_running_the_views_tasks_in_order() {
    for capacity in [0, 1, 3] {
        let (pool, log) = (
            single(capacity, WhenFull::Block).build().unwrap(),
            Log::new(),
        );
        let record = log.recorder();
        on_worker(&pool, move |pool| {
            let serial = pool.limited(1);
            for n in 0..10 {
                let record = record.clone();
                serial.execute(move || record(n)).unwrap();
            }
            assert_eq!(serial.map(10..20, record).flatten().count(), 10);
        });
        assert!(log.entries().into_iter().eq(0..20), "{capacity}");
    }
}

#[test]
fn worker_waits_for_a_permit_that_another_worker_has() {
    let (pool, view, gate) = blocked_view(0, WhenFull::Block);
    let own = view.clone();
    let submitter = pool.submit(move || own.submit(|| 5).unwrap().join().unwrap());
    let submitter = submitter.unwrap();
    assert!(!submitter.wait_timeout(MOMENT));
    gate.open();
    assert_eq!(outcome(submitter).unwrap(), 5);
    pool.set_queue_capacity(None);
    assert_runs_exactly(&view, 1);
}

#[test]
fn task_of_a_view_is_refused_rather_than_wait_for_its_own_permit() {
    let (callers_run, gate) = busy(0, WhenFull::CallerRuns);
    for pool in [&single(0, WhenFull::Block).build().unwrap(), &callers_run] {
        let refusals = crate::promptly(&pool.limited(1), |serial| {
            on_worker(serial, |own| {
                let in_map: Vec<_> = own.map(0..3, |n| n).map(crate::brief).collect();
                let in_group = refusal(own.group().submit(|| {}));
                (refusal(own.execute(|| {})), in_group, in_map)
            })
        });
        let full = Some(RejectReason::Full);
        assert_eq!(refusals, (full, full, vec![Err("rejected")]));
    }
    gate.open();
}

#[test]
fn submitter_behind_a_due_task_grows_a_pool_with_no_queue() {
    let pool = sized(1, 2).queue_capacity(0).when_full(WhenFull::Block);
    let pool = pool.build().unwrap();
    let (serial, gate) = (pool.limited(1), occupy(&pool, 1));
    serial.task().delay(MOMENT).execute(|| {}).unwrap();
    eventually("the delay is over", || pool.stats().queued == 1);
    assert_eq!(crate::promptly(&serial, |serial| run(serial, || 4)), 4);
    gate.open();
}
