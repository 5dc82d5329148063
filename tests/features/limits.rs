//! G16: a view's limit and order, and its tasks in the pool's stats, snapshots and stops.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use threadwell::{Priority, RejectReason, ThreadPool, View, WhenFull};

use crate::support::*;
use crate::{promptly, stuck};

/// Counts the tasks that run at once.
#[derive(Clone, Default)]
pub struct Overlap(Arc<[AtomicUsize; 2]>);

impl Overlap {
    pub fn during<T>(&self, body: impl FnOnce() -> T) -> T {
        let [now, most] = &*self.0;
        most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::yield_now();
        let value = body();
        now.fetch_sub(1, SeqCst);
        value
    }

    pub fn most(&self) -> usize {
        self.0[1].load(SeqCst)
    }
}

/// The pool must be able to have more than `limit` workers.
#[track_caller]
pub fn assert_runs_exactly(view: &View, limit: usize) {
    let gate = occupy(view, limit);
    let late = view.submit(|| {}).unwrap();
    assert!(!late.wait_timeout(MOMENT), "it ran over the limit");
    gate.open();
    outcome(late).unwrap();
}

#[test]
fn serial_view_runs_each_task_after_the_one_before() {
    let (pool, log, overlap) = (ThreadPool::new(4), Log::new(), Overlap::default());
    let serial = pool.limited(1);
    for n in 0..2000 {
        let (task, overlap) = (log.task(n), overlap.clone());
        match n % 3 {
            0 => serial.execute(move || overlap.during(task)).unwrap(),
            1 => drop(serial.submit(move || overlap.during(task)).unwrap()),
            _ => (serial
                .task()
                .name("named")
                .execute(move || overlap.during(task)))
            .unwrap(),
        }
    }
    settle(&pool);
    assert!(log.entries().into_iter().eq(0..2000));
    assert_eq!((overlap.most(), pool.stats().completed), (1, 2000));
}

#[test]
fn view_submits_in_every_way_that_a_pool_does() {
    let (pool, overlap) = (ThreadPool::new(3), Overlap::default());
    let (serial, count) = (pool.limited(1), Counter::default());
    let task = || {
        let (overlap, task) = (overlap.clone(), count.task());
        move || overlap.during(&task)
    };
    let closed = ThreadPool::new(1);
    closed.shutdown();
    let job = closed.execute(task()).unwrap_err().into_job();
    serial.resubmit(job).unwrap();
    futures::executor::block_on(serial.submit_async(task())).unwrap();
    let (head, next) = (pool.submit(|| {}).unwrap(), task());
    head.then(&serial, move |_| next()).unwrap();
    let mut group = serial.group();
    (0..10).for_each(|_| _ = group.submit(task()).unwrap());
    serial.scope(|s| (0..10).for_each(|_| s.execute(task()).unwrap()));
    let each = task();
    assert_eq!(serial.map(0..10, move |_| each()).flatten().count(), 10);
    assert_eq!(group.flatten().count(), 10);
    settle(&pool);
    assert_eq!((count.get(), overlap.most()), (33, 1));
}

#[test]
fn tasks_start_by_priority_even_past_one_that_has_the_permit() {
    let ((pool, gate), log) = (stalled(), Log::new());
    let serial = pool.limited(1);
    for (level, name) in [(-1, "low"), (0, "first"), (0, "second"), (1, "high")] {
        let task = serial.task().priority(Priority(level));
        task.execute(log.task(name)).unwrap();
    }
    pool.execute(log.task("pool's")).unwrap();
    gate.open();
    settle(&pool);
    assert_eq!(log.entries(), ["high", "pool's", "first", "second", "low"]);
}

#[test]
fn submission_to_a_long_line_tries_again_for_a_thread_that_was_refused() {
    let os = Os::default();
    let pool = os.build(sized(2, 2));
    let (serial, gate) = (pool.limited(1), occupy(&pool, 1));
    os.refuse();
    (0..3).for_each(|_| serial.execute(|| {}).unwrap());
    os.allow();
    assert_eq!(run(&serial, || 4), 4);
    gate.open();
}

#[test]
fn limit_is_exact_after_refusals_failed_spawns_panics_and_cancels() {
    let (os, mut random) = (Os::default(), fastrand::Rng::with_seed(15));
    let builder = sized(0, 5).queue_capacity(4).keep_alive(Duration::ZERO);
    let pool = os.build(builder.growth(threadwell::Growth::ThreadsFirst));
    let (view, overlap) = (pool.limited(3), Overlap::default());
    let mut refusals = Vec::new();
    for _ in 0..40 {
        for _ in 0..30 {
            let overlap = overlap.clone();
            let task = move || overlap.during(|| {});
            match random.u8(..6) {
                0 => os.refuse(),
                1 => os.allow(),
                2 => refusals.extend(refusal(view.execute(fail))),
                3 => refusals.extend(refusal(view.submit(fail))),
                4 => refusals.extend(refusal(view.submit(task).map(|it| it.cancel()))),
                _ => refusals.extend(refusal(view.execute(task))),
            }
        }
        settle(&pool);
        await_threads(&pool, 0);
    }
    assert!(refusals.contains(&RejectReason::NoThread));
    assert!(overlap.most() <= 3);
    os.allow();
    assert_runs_exactly(&view, 3);
}

#[test]
fn serial_view_that_refills_itself_lets_others_in() {
    fn refill(view: View, stop: Counter) {
        if stop.get() < 2 {
            view.clone().execute(move || refill(view, stop)).unwrap();
        }
    }
    let (pool, stop) = (ThreadPool::new(1), Counter::default());
    refill(pool.limited(1), stop.clone());
    run(&pool, stop.task());
    run(&pool.limited(1), stop.task());
    settle(&pool);
}

#[test]
fn thousand_tasks_behind_a_limit_leave_the_second_worker_free() {
    let (pool, count) = (ThreadPool::new(2), Counter::default());
    let serial = pool.limited(1);
    let gate = occupy(&serial, 1);
    (0..1000).for_each(|_| serial.execute(count.task()).unwrap());
    assert_eq!(run(&pool, || 7), 7);
    let stats = pool.stats();
    assert_eq!((stats.active, stats.queued, count.get()), (1, 1000, 0));
    assert!(pool.wait_idle(MOMENT).is_err());
    gate.open();
    settle(&pool);
    assert_eq!(count.get(), 1000);
}

#[test]
fn cancel_never_interrupts_the_successor() {
    let pool = ThreadPool::new(2);
    let serial = pool.limited(1);
    for _ in 0..1000 {
        let first = serial.submit(|| {}).unwrap();
        let second = serial.submit(threadwell::interrupted).unwrap();
        first.cancel();
        assert!(!outcome(second).unwrap());
    }
    let gate = Gate::default();
    let first = serial.submit(gate.then(stuck)).unwrap();
    let second = serial.submit(threadwell::interrupted).unwrap();
    gate.await_arrivals(1);
    assert!(!first.cancel());
    gate.open();
    assert!(outcome(first).unwrap() && !outcome(second).unwrap());
}

#[test]
fn cancel_frees_the_place_and_passes_the_permit_on() {
    let ((pool, gate), ledger) = (busy(3, WhenFull::Reject), Ledger::default());
    let serial = pool.limited(1);
    let [first, second, third] = [(); 3].map(|()| serial.submit(ledger.task()).unwrap());
    assert!(second.cancel() && first.cancel());
    assert_eq!((pool.stats().queued, ledger.runs_and_drops()), (1, (0, 2)));
    gate.open();
    outcome(third).unwrap();
}

#[test]
fn set_limit_starts_more_tasks_or_lets_the_running_ones_finish() {
    let (pool, gate) = (sized(1, 4).build().unwrap(), Gate::default());
    let view = pool.limited(1);
    (0..3).for_each(|_| view.execute(gate.task()).unwrap());
    view.set_limit(3);
    gate.await_arrivals(3);
    view.set_limit(2);
    gate.open();
    settle(&pool);
    assert_eq!(view.limit(), 2);
    assert_runs_exactly(&view, 2);
}

#[test]
fn view_of_a_view_is_under_both_limits() {
    let (pool, all) = (ThreadPool::new(4), Overlap::default());
    let tenant = pool.limited(2);
    let customers = [(); 3].map(|()| (tenant.limited(1), Log::new()));
    for n in 0..300 {
        for (view, log) in &customers {
            let (all, task) = (all.clone(), log.task(n));
            let handle = view.submit(move || all.during(task)).unwrap();
            if n % 7 == 0 && handle.cancel() {
                view.execute(log.task(n)).unwrap();
            }
        }
    }
    settle(&pool);
    assert!(
        customers
            .iter()
            .all(|it| it.1.entries().into_iter().eq(0..300))
    );
    assert!(all.most() <= 2);
    assert_runs_exactly(&tenant.limited(3), 2);
}

#[test]
fn stop_returns_the_tasks_behind_a_limit_with_their_names_and_handles() {
    let (pool, gate) = stalled();
    let (serial, other) = (pool.limited(1), ThreadPool::new(1));
    let handle = serial.task().name("a").submit(|| 1).unwrap();
    pool.task().name("b").execute(|| {}).unwrap();
    serial.limited(1).task().name("c").execute(|| {}).unwrap();
    serial.execute(|| {}).unwrap();
    let jobs = pool.shutdown_now();
    let names: Vec<_> = jobs.iter().map(|job| job.name()).collect();
    assert_eq!(names, [Some("a"), Some("b"), Some("c"), None]);
    assert_eq!((jobs[0].id(), pool.stats().queued), (handle.id(), 0));
    assert_eq!(refusal(serial.execute(|| {})), Some(RejectReason::ShutDown));
    gate.open();
    terminate(&pool);
    jobs.into_iter()
        .for_each(|job| other.resubmit(job).unwrap());
    assert_eq!(outcome(handle).unwrap(), 1);
}

#[test]
fn drop_of_the_pool_runs_the_backlog_and_its_follow_ups() {
    let (pool, count) = (ThreadPool::new(2), Counter::default());
    let serial = pool.limited(1);
    let gate = occupy(&serial, 1);
    for _ in 0..100 {
        let (own, task) = (serial.clone(), count.task());
        serial.execute(move || own.execute(task).unwrap()).unwrap();
    }
    let handle = pool.handle();
    pool.detach();
    gate.open();
    assert_eq!(
        promptly(&handle, |it| it.await_termination(PATIENCE)),
        Ok(())
    );
    assert_eq!(count.get(), 100);
}

#[test]
fn hooks_see_the_id_of_the_handle() {
    let log = Log::new();
    let record = log.recorder();
    let pool = sized(1, 1).before_task(move |task| record(task.id()));
    let pool = pool.build().unwrap();
    let handle = pool.limited(1).submit(|| {}).unwrap();
    settle(&pool);
    assert_eq!(log.entries(), [handle.id()]);
}

#[test]
fn snapshot_shows_views_and_their_backlogs() {
    let pool = ThreadPool::new(2);
    let (serial, keys) = (pool.limited(1), pool.keyed::<u8>(2));
    let gate = occupy(&serial, 1);
    let first = serial.task().name("next").submit(|| {}).unwrap();
    (0..200).for_each(|_| serial.execute(|| {}).unwrap());
    keys.pause();
    (0..3).for_each(|key| keys.key(key).execute(|| {}).unwrap());
    let snapshot = pool.snapshot();
    gate.open();
    assert_eq!(snapshot.views[0].waiting[0], first.id());
    assert_eq!(snapshot.waiting[0].name.as_deref(), Some("next"));
    let text = snapshot.to_string();
    for part in [
        "view 0: limit 1, running 1, backlog 201\n",
        "view 1: limit 2 for each key, keys 3, running 0, backlog 3, paused\n",
        "its turn in view 0",
        "and 104 more waiting",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
#[should_panic = "limit is 0, but must be at least 1"]
fn limit_of_zero_panics() {
    ThreadPool::new(1).limited(0);
}

#[test]
fn timed_tasks_of_a_view_wait_for_its_limit_and_expire_behind_it() {
    let (pool, attempts) = (ThreadPool::new(2), Counter::default());
    let serial = pool.limited(1);
    let gate = occupy(&serial, 1);
    let (runs, bare) = (Counter::default(), Counter::default());
    serial.task().delay(MOMENT).execute(bare.task()).unwrap();
    let periodic = serial.task().at_fixed_rate(MOMENT, runs.task()).unwrap();
    let attempt = move || (attempts.bump() == 2).then_some("third").ok_or(());
    let retried = serial.task().retry([MOMENT; 5], attempt).unwrap();
    let expired = serial.task().expires_after(3 * MOMENT).submit(|| {});
    assert!(outcome(expired.unwrap()).unwrap_err().is_timed_out());
    eventually("the others are due", || pool.stats().queued == 3);
    assert_eq!((runs.get(), bare.get()), (0, 0));
    gate.open();
    assert_eq!(outcome(retried).unwrap(), Ok("third"));
    eventually("it has run again", || runs.get() > 1);
    periodic.cancel();
    assert_eq!(bare.get(), 1);
    assert_runs_exactly(&serial, 1);
}

#[test]
fn map_on_a_serial_view_runs_its_items_in_order_though_one_is_slow() {
    let (pool, log) = (ThreadPool::new(2), Log::new());
    let record = log.recorder();
    let items = pool.limited(1).map(0..20_000, move |item| {
        if item % 5000 == 4999 {
            std::thread::sleep(MOMENT);
        }
        record(item);
    });
    items.for_each(Result::unwrap);
    assert!(log.entries().into_iter().eq(0..20_000));
}
