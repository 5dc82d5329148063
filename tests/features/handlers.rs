//! `on_full`, and passing jobs between pools.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;

use threadwell::{Job, PoolHandle, Priority, RejectReason, Rejected, ThreadPool, WhenFull};

use crate::stuck;
use crate::support::*;

/// A pool that is full until the gate opens.
pub fn full_with(
    handler: impl Fn(Job) -> Result<(), Rejected> + Send + Sync + 'static,
) -> (ThreadPool, Gate) {
    let builder = single(0, WhenFull::Block).on_full(handler);
    let pool = builder.build().unwrap();
    let gate = occupy(&pool, 1);
    (pool, gate)
}

pub fn spilling_to(other: &PoolHandle) -> (ThreadPool, Gate) {
    let other = other.handle();
    full_with(move |job| other.resubmit(job))
}

#[test]
fn spilled_task_keeps_its_handle_and_name_and_is_the_second_pools_own() {
    let seen = Log::new();
    let record = seen.recorder();
    let other = sized(1, 1)
        .after_task(move |end| record((end.task().name().map(String::from), end.panicked())));
    let other = other.build().unwrap();
    let (pool, gate) = spilling_to(&other);
    let worker = outcome(pool.task().name("spilled").submit(here).unwrap());
    assert!(outcome(pool.submit(fail).unwrap()).unwrap_err().is_panic());
    let expected = [(Some("spilled".into()), false), (None, true)];
    assert_eq!(seen.entries(), expected);
    assert_eq!(worker.unwrap(), run(&other, here));
    assert_eq!((pool.stats().completed, pool.stats().rejected), (0, 0));
    gate.open();
}

#[test]
fn spilled_task_can_be_cancelled_and_interrupted() {
    let other = ThreadPool::new(1);
    let (pool, gate) = spilling_to(&other);
    let (began, ledger) = (Gate::default(), Ledger::default());
    began.open();
    let running = pool.submit(began.then(stuck)).unwrap();
    let queued = pool.submit(ledger.task()).unwrap();
    began.await_arrivals(1);
    assert!(queued.cancel() && !running.cancel());
    assert!(outcome(running).unwrap());
    settle(&other);
    assert_eq!(ledger.runs_and_drops(), (0, 1));
    assert_eq!(other.stats().completed, 1);
    gate.open();
}

#[test]
fn handlers_error_is_the_submissions_and_holds_the_task() {
    let closed = ThreadPool::new(1);
    closed.shutdown();
    let cases = [
        (full_with(|job| Err(job.refuse())), RejectReason::Full),
        (spilling_to(&closed), RejectReason::ShutDown),
    ];
    for ((pool, gate), reason) in cases {
        let ledger = Ledger::default();
        let error = pool.task().name("mine").execute(ledger.task()).unwrap_err();
        assert_eq!((error.reason(), pool.stats().rejected), (reason, 1));
        let job = error.into_job();
        assert_eq!(job.name(), Some("mine"));
        job.run();
        assert_eq!(ledger.runs_and_drops(), (1, 1));
        gate.open();
    }
}

#[test]
fn job_that_the_handler_drops_resolves_its_handle() {
    let (pool, gate) = full_with(|_| Ok(()));
    assert_cancelled(pool.submit(|| {}).unwrap());
    gate.open();
}

#[test]
fn handler_hears_only_of_a_full_pool_and_not_of_calls_with_their_own_wait() {
    let calls = Counter::default();
    let count = calls.task();
    let (pool, gate) = full_with(move |job| {
        count();
        Err(job.refuse())
    });
    assert!(pool.task().no_wait().execute(|| {}).is_err());
    pool.shutdown();
    assert_eq!(refusal(pool.execute(|| {})), Some(RejectReason::ShutDown));
    assert_eq!(calls.get(), 0);
    gate.open();
}

#[test]
fn later_when_full_replaces_the_handler() {
    let builder = single(0, WhenFull::Block).on_full(|_| Ok(()));
    let pool = builder.when_full(WhenFull::Reject).build().unwrap();
    let gate = occupy(&pool, 1);
    assert_eq!(refusal(pool.execute(|| {})), Some(RejectReason::Full));
    gate.open();
}

#[test]
fn handlers_panic_reaches_the_submitter_and_harms_nothing() {
    let (pool, gate) = full_with(|_| throw("handler"));
    // More often than handlers may nest, in case the depth were left raised.
    for _ in 0..40 {
        let ledger = Ledger::default();
        assert!(catch_unwind(AssertUnwindSafe(|| pool.execute(ledger.task()))).is_err());
        assert_eq!(ledger.runs_and_drops(), (0, 1));
    }
    gate.open();
    settle(&pool);
    assert_eq!(run(&pool, || 1), 1);
}

#[test]
fn pools_that_spill_to_each_other_end_in_full() {
    let back = Arc::new(OnceLock::<PoolHandle>::new());
    let first = Arc::downgrade(&back);
    let (b, b_gate) = full_with(move |job| first.upgrade().unwrap().wait().resubmit(job));
    let (a, a_gate) = spilling_to(&b);
    back.set(a.handle()).unwrap();
    assert_eq!(refusal(a.execute(|| {})), Some(RejectReason::Full));
    a_gate.open();
    b_gate.open();
}

#[test]
fn jobs_from_shutdown_now_finish_on_another_pool() {
    let (pool, gate) = stalled();
    let task = pool.submit(|| 7).unwrap();
    let other = ThreadPool::new(1);
    for job in pool.shutdown_now() {
        other.resubmit(job).unwrap();
    }
    assert_eq!(outcome(task).unwrap(), 7);
    gate.open();
}

#[test]
fn spilled_task_keeps_its_id_and_priority_and_its_cancel_frees_its_place() {
    let ids = Log::new();
    let record = ids.recorder();
    let other = sized(1, 1).before_task(move |task| record(task.id()));
    let other = other.build().unwrap();
    let (held, (pool, gate)) = (occupy(&other, 1), spilling_to(&other));
    let native = other.submit(|| {}).unwrap();
    let spill = |level| pool.task().priority(level).submit(|| {}).unwrap();
    let [low, doomed, high] = [Priority::LOW, Priority::NORMAL, Priority::HIGH].map(spill);
    assert!(doomed.cancel());
    assert_eq!(other.stats().queued, 3);
    held.open();
    settle(&other);
    assert_eq!(ids.entries()[1..], [high.id(), native.id(), low.id()]);
    gate.open();
}

#[test]
fn returned_job_keeps_its_priority_unless_it_is_given_another() {
    let ((first, gate), (second, held), log) = (stalled(), stalled(), Log::new());
    for (n, level) in [(1, Priority::HIGH), (3, Priority::LOW), (0, Priority::LOW)] {
        first.task().priority(level).execute(log.task(n)).unwrap();
    }
    second.execute(log.task(2)).unwrap();
    let mut jobs = first.shutdown_now();
    second
        .task()
        .priority(Priority(5))
        .resubmit(jobs.remove(2))
        .unwrap();
    jobs.into_iter()
        .for_each(|job| second.resubmit(job).unwrap());
    held.open();
    settle(&second);
    assert_eq!(log.entries(), [0, 1, 2, 3]);
    gate.open();
}

#[test]
fn group_leaves_a_job_to_the_handler_that_keeps_it() {
    let (keep, kept) = mpsc::channel();
    let (pool, gate) = full_with(move |job| keep.send(job).map_err(|_| unreachable!()));
    let (first, held) = stalled();
    let mut group = first.group();
    group.submit(here).unwrap();
    pool.resubmit(first.shutdown_now().remove(0)).unwrap();
    held.open();
    assert!(!group.wait_timeout(MOMENT));
    let holder = thread::spawn(move || (kept.recv().unwrap().run(), here()).1);
    assert_eq!(group.next().unwrap().unwrap(), holder.join().unwrap());
    gate.open();
}
