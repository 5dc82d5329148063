//! What a full pool does with one more task.

use std::panic::{AssertUnwindSafe, catch_unwind};

use threadwell::{RejectReason, WhenFull};

use crate::support::*;

#[test]
fn full_pool_rejects_by_default() {
    let pool = sized(1, 1).queue_capacity(0).build().unwrap();
    let gate = occupy(&pool, 1);
    assert_eq!(refusal(pool.execute(|| ())), Some(RejectReason::Full));
    assert_eq!(refusal(pool.submit(|| ())), Some(RejectReason::Full));
    let stats = pool.stats();
    assert_eq!((stats.rejected, stats.discarded), (2, 0));
    gate.open();
}

#[test]
fn block_waits_for_room() {
    let (pool, gate) = busy(0, WhenFull::Block);
    let submitters = [1, 2, 3].map(|id| background(&pool, move |pool| run(pool, move || id)));
    let submitters = submitters.map(Background::blocked);
    gate.open();
    assert_eq!(submitters.map(Background::finish), [1, 2, 3]);
    assert_eq!(pool.stats().rejected, 0);
}

#[test]
fn block_takes_the_place_of_a_cancelled_task() {
    let (pool, gate) = busy(1, WhenFull::Block);
    let queued = pool.submit(|| ()).unwrap();
    let submitter = background(&pool, |pool| pool.submit(|| 7)).blocked();
    assert!(queued.cancel());
    let task = submitter.finish().unwrap();
    gate.open();
    assert_eq!(outcome(task).unwrap(), 7);
}

#[test]
fn block_is_released_by_a_task_that_ends_its_worker() {
    let (pool, gate) = (single(0, WhenFull::Block).build().unwrap(), Gate::default());
    pool.execute(gate.then(fail)).unwrap();
    let submitter = background(&pool, |pool| run(pool, || 7)).blocked();
    gate.open();
    assert_eq!(submitter.finish(), 7);
}

#[test]
fn either_shutdown_refuses_every_blocked_submitter() {
    for shut_down in SHUTDOWNS {
        let ((pool, gate), ledger) = (busy(0, WhenFull::Block), Ledger::default());
        let submitters = [ledger.task(), ledger.task()]
            .map(|task| background(&pool, |pool| refusal(pool.execute(task))))
            .map(Background::blocked);
        shut_down(&pool);
        for submitter in submitters {
            assert_eq!(submitter.finish(), Some(RejectReason::ShutDown));
        }
        assert_eq!(ledger.runs_and_drops(), (0, 2));
        gate.open();
    }
}

#[test]
fn caller_runs_is_the_callers_own_code() {
    let (hooks, log) = (Log::new(), Log::new());
    let builder = with_hooks(single(0, WhenFull::CallerRuns), hooks.recorder());
    let pool = builder.build().unwrap();
    let gate = occupy(&pool, 1);

    let record = log.recorder();
    pool.execute(move || record(here())).unwrap();
    assert_eq!(log.entries(), [here()]);
    let task = pool.submit(here).unwrap();
    assert!(task.is_finished());
    assert_eq!(task.join().unwrap(), here());

    assert_eq!(hooks.entries(), ["start", "before"]);
    gate.open();
    settle(&pool);
    let stats = pool.stats();
    assert_eq!((stats.completed, stats.rejected), (1, 0));
}

#[test]
fn caller_runs_gives_a_panic_to_the_caller_or_to_the_handle() {
    let (pool, gate) = busy(0, WhenFull::CallerRuns);
    let payload = catch_unwind(AssertUnwindSafe(|| pool.execute(fail))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"expected"));
    assert!(pool.submit(fail).unwrap().join().unwrap_err().is_panic());
    gate.open();
    settle(&pool);
    assert_eq!(pool.stats().panicked, 0);
}

#[test]
fn discard_drops_the_new_task_and_cancels_its_handle() {
    let ((pool, gate), ledger) = (busy(1, WhenFull::Discard), Ledger::default());
    let kept = pool.submit(|| 7).unwrap();
    pool.execute(ledger.task()).unwrap();
    let discarded = pool.submit(ledger.task()).unwrap();
    assert_eq!(ledger.runs_and_drops(), (0, 2));
    assert_cancelled(discarded);

    gate.open();
    assert_eq!(outcome(kept).unwrap(), 7);
    let stats = pool.stats();
    assert_eq!((stats.discarded, stats.rejected), (2, 0));
}

#[test]
fn discard_oldest_keeps_the_newest_tasks() {
    let ((pool, gate), log) = (busy(2, WhenFull::DiscardOldest), Log::new());
    for id in 0..5 {
        pool.execute(log.task(id)).unwrap();
    }
    gate.open();
    settle(&pool);
    assert_eq!(log.entries(), [3, 4]);
    let stats = pool.stats();
    assert_eq!((stats.discarded, stats.rejected), (3, 0));
}

#[test]
fn discard_oldest_wakes_whoever_waits_for_the_evicted_task() {
    let ((pool, gate), ledger) = (busy(1, WhenFull::DiscardOldest), Ledger::default());
    let evicted = pool.submit(ledger.task()).unwrap();
    let waiter = background(&pool, |_| evicted.join()).blocked();
    pool.execute(|| ()).unwrap();
    assert!(waiter.finish().unwrap_err().is_cancelled());
    assert_eq!(ledger.runs_and_drops(), (0, 1));
    gate.open();
}

#[test]
fn discard_oldest_does_not_mistake_a_cancelled_task_for_the_oldest() {
    let ((pool, gate), log) = (busy(4, WhenFull::DiscardOldest), Log::new());
    let tasks = [0, 1, 2, 3].map(|id| pool.submit(log.task(id)).unwrap());
    assert!(tasks[0].cancel());
    pool.execute(log.task(4)).unwrap();
    pool.execute(log.task(5)).unwrap();
    gate.open();
    settle(&pool);
    assert_eq!(log.entries(), [2, 3, 4, 5]);
    assert_eq!(pool.stats().discarded, 1);
}

#[test]
fn discard_oldest_spares_a_task_that_an_idle_worker_will_take() {
    let (starting, log) = (Gate::default(), Log::new());
    let builder = single(1, WhenFull::DiscardOldest).on_thread_start(starting.task());
    let pool = builder.build().unwrap();
    pool.prestart();
    for id in 0..3 {
        pool.execute(log.task(id)).unwrap();
    }
    starting.open();
    settle(&pool);
    assert_eq!(log.entries(), [0, 2]);
}

#[test]
fn discard_oldest_with_nothing_to_evict_refuses() {
    let (pool, gate) = busy(0, WhenFull::DiscardOldest);
    assert_eq!(refusal(pool.execute(|| ())), Some(RejectReason::Full));
    let stats = pool.stats();
    assert_eq!((stats.discarded, stats.rejected), (0, 1));
    gate.open();
}

#[test]
fn after_shutdown_every_policy_refuses() {
    for policy in POLICIES {
        let ((pool, gate), ledger) = (busy(1, policy), Ledger::default());
        let queued = pool.submit(|| 7).unwrap();
        pool.shutdown();
        let executed = refusal(pool.execute(ledger.task()));
        let submitted = refusal(pool.submit(ledger.task()));
        assert_eq!([executed, submitted], [Some(RejectReason::ShutDown); 2]);
        gate.open();
        assert_eq!(outcome(queued).unwrap(), 7);
        assert_eq!(ledger.runs_and_drops(), (0, 2));
        let stats = pool.stats();
        assert_eq!((stats.discarded, stats.rejected), (0, 2), "{policy:?}");
    }
}
