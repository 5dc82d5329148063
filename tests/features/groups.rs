//! Task groups.

use std::assert_matches;
use std::time::{Duration, Instant};

use threadwell::{Group, PoolHandle, RejectReason, TaskError, ThreadPool, WhenFull};

use crate::support::*;
use crate::{FOREVER, brief, promptly, stuck};

type Fallible = Result<u32, &'static str>;

/// Adds a task that holds a worker until it is interrupted, and counts that.
fn add_stuck(group: &mut Group<Fallible>) -> Counter {
    let (began, interrupts) = (Gate::default(), Counter::default());
    let count = interrupts.task();
    began.open();
    let task = began.then(move || stuck().then(count).map(|()| 0).ok_or("not interrupted"));
    group.submit(task).unwrap();
    began.await_arrivals(1);
    interrupts
}

#[test]
fn results_come_in_the_order_in_which_tasks_end() {
    let pool = ThreadPool::new(4);
    let (mut group, gates) = (pool.group(), [(); 4].map(|()| Gate::default()));
    let ids = [0, 1, 2, 3].map(|n| group.submit(gates[n].then(move || n)).unwrap());
    assert!(!group.wait_timeout(MOMENT));
    gates[2].open();
    assert!(group.wait_timeout(PATIENCE));
    let (id, result) = group.next_with_id().unwrap();
    assert_eq!((id, result.unwrap(), group.len()), (ids[2], 2, 3));
    for n in [3, 0, 1] {
        gates[n].open();
        assert_eq!(group.next().unwrap().unwrap(), n);
    }
    assert!(group.is_empty() && group.next().is_none() && group.wait_timeout(FOREVER));
}

#[test]
fn results_that_pile_up_keep_their_order_and_the_group_can_be_used_again() {
    let pool = ThreadPool::new(1);
    let mut group = pool.group();
    for _ in 0..3 {
        (0..50).for_each(|n| _ = group.submit(move || n).unwrap());
        settle(&pool);
        assert!(group.by_ref().map(Result::unwrap).eq(0..50));
    }
}

#[test]
fn join_all_gives_every_result_in_the_order_of_submission() {
    let (pool, gate) = (ThreadPool::new(2), Gate::default());
    let mut group = pool.group();
    group.submit(gate.then(|| 1)).unwrap();
    group.submit(|| throw("expected")).unwrap();
    group.submit(move || (gate.open(), 3).1).unwrap();
    let results = group.join_all().into_iter().map(brief);
    assert!(results.eq([Ok(1), Err("panicked"), Ok(3)]));
}

#[test]
fn try_join_all_stops_at_the_first_error_and_cancels_the_others() {
    let failures: [(fn() -> Fallible, _); 2] = [
        (|| Err("bad"), "task failed: bad"),
        (|| throw("bad"), "task panicked: bad"),
    ];
    for (failure, message) in failures {
        let pool = ThreadPool::new(2);
        let mut group = pool.group();
        let interrupts = add_stuck(&mut group);
        group.submit(failure).unwrap();
        assert_eq!(group.try_join_all().unwrap_err().to_string(), message);
        settle(&pool);
        assert_eq!(interrupts.get(), 1);
    }
}

#[test]
fn first_ok_passes_over_failures_and_cancels_the_others() {
    let pool = ThreadPool::new(2);
    let mut group = pool.group();
    let interrupts = add_stuck(&mut group);
    group.submit(|| Err("bad")).unwrap();
    group.submit(|| throw("bad")).unwrap();
    group.submit(|| Ok(7)).unwrap();
    assert_eq!(brief(group.first_ok()), Ok(7));
    settle(&pool);
    assert_eq!(interrupts.get(), 1);
}

#[test]
fn first_ok_without_a_success_gives_the_last_error() {
    let pool = ThreadPool::new(1);
    assert_eq!(brief(pool.group::<Fallible>().first_ok()), Err("no tasks"));
    let mut group = pool.group::<Fallible>();
    group.submit(|| Err("first")).unwrap();
    group.submit(|| Err("last")).unwrap();
    assert_matches!(group.first_ok(), Err(TaskError::Failed("last")));
}

#[test]
fn dropping_a_group_starts_none_of_its_queued_tasks() {
    let (pool, ledger) = (ThreadPool::new(1), Ledger::default());
    let mut group = pool.group();
    let interrupts = add_stuck(&mut group);
    for _ in 0..200 {
        let task = ledger.task();
        group.submit(|| (task(), Ok(0)).1).unwrap();
    }
    drop(group);
    assert_eq!(ledger.runs_and_drops(), (0, 200));
    settle(&pool);
    assert_eq!(interrupts.get(), 1);
}

#[test]
fn cancel_all_leaves_the_results_to_be_taken() {
    let pool = ThreadPool::new(1);
    let mut group = pool.group();
    add_stuck(&mut group);
    group.submit(|| Ok(1)).unwrap();
    group.cancel_all();
    let results = group.join_all().into_iter().map(brief);
    assert!(results.eq([Ok(Ok(0)), Err("cancelled")]));
}

#[test]
fn deadline_keeps_what_has_ended_and_does_not_wait_for_a_task_that_ignores_it() {
    let (pool, deaf) = (ThreadPool::new(2), Gate::default());
    let mut group = pool.group();
    group.submit(|| Ok(1)).unwrap();
    settle(&pool);
    let interrupts = add_stuck(&mut group);
    group.submit(deaf.then(|| Ok(3))).unwrap();
    group.submit(|| Ok(4)).unwrap();
    let began = Instant::now();
    let results = group.timeout(MOMENT).join_all().into_iter().map(brief);
    assert!(began.elapsed() >= MOMENT);
    assert!(results.eq([
        Ok(Ok(1)),
        Err("timed out"),
        Err("timed out"),
        Err("timed out")
    ]));
    deaf.open();
    settle(&pool);
    assert_eq!(interrupts.get(), 1);
}

#[test]
fn deadline_ends_a_wait_for_room_and_later_tasks_never_run() {
    let ((pool, gate), ledger) = (busy(0, WhenFull::Block), Ledger::default());
    let mut group = pool.group().timeout(MOMENT);
    group.submit(ledger.task()).unwrap();
    gate.open();
    settle(&pool);
    group.submit(ledger.task()).unwrap();
    assert!(group.map(brief).eq([Err("timed out"); 2]));
    assert_eq!(ledger.runs_and_drops(), (0, 2));
}

#[test]
fn huge_deadline_is_none() {
    let pool = ThreadPool::new(1);
    for timeout in [FOREVER, FOREVER - Duration::from_nanos(1)] {
        let mut group = pool.group().timeout(timeout);
        group.submit(|| 1).unwrap();
        assert_eq!(group.next().map(brief), Some(Ok(1)));
    }
}

#[test]
fn group_waits_for_room_under_every_policy() {
    for policy in POLICIES {
        let pool = single(1, policy).build().unwrap();
        let mut group = pool.group();
        (0..200).for_each(|_| _ = group.submit(here).unwrap());
        assert!(group.map(Result::unwrap).all(|thread| thread != here()));
        let stats = pool.stats();
        assert_eq!(
            (stats.completed, stats.rejected, stats.discarded),
            (200, 0, 0)
        );
    }
}

#[test]
fn refused_task_is_no_part_of_the_group() {
    let ((pool, gate), ledger) = (busy(0, WhenFull::Block), Ledger::default());
    let mut group = pool.group();
    let refused = group.task().no_wait().submit(ledger.task()).unwrap_err();
    assert_eq!((refused.reason(), group.len()), (RejectReason::Full, 0));
    gate.open();
    let held = Gate::default();
    group.submit(held.task()).unwrap();
    refused.into_job().run();
    assert_eq!(ledger.runs_and_drops(), (1, 1));
    assert!(!group.wait_timeout(MOMENT));
    held.open();
    assert!(group.map(brief).eq([Ok(())]));
}

#[test]
fn task_that_another_submitter_evicts_gives_cancelled() {
    let (pool, gate) = busy(1, WhenFull::DiscardOldest);
    let mut group = pool.group();
    group.submit(|| {}).unwrap();
    pool.execute(|| {}).unwrap();
    assert!(group.map(brief).eq([Err("cancelled")]));
    gate.open();
}

#[test]
fn shutdown_now_ends_a_wait_though_its_caller_keeps_the_jobs() {
    let pool = ThreadPool::new(1);
    let mut group = pool.group();
    add_stuck(&mut group);
    group.task().name("queued").submit(|| Ok(1)).unwrap();
    let waiter = background(&pool, |_| group.join_all()).blocked();
    let jobs = pool.shutdown_now();
    let results = waiter.finish().into_iter().map(brief);
    assert!(results.eq([Ok(Ok(0)), Err("cancelled")]));
    assert_eq!(jobs[0].name(), Some("queued"));
}

fn leaves(pool: &PoolHandle, depth: u32) -> u32 {
    let mut group = pool.group();
    for _ in (0..3).filter(|_| depth > 0) {
        let pool = pool.handle();
        group.submit(move || leaves(&pool, depth - 1)).unwrap();
    }
    group.map(Result::unwrap).sum::<u32>().max(1)
}

#[test]
fn groups_nest_on_a_pool_of_any_size() {
    for (threads, capacity) in [(1, usize::MAX), (1, 0), (2, 1), (3, usize::MAX)] {
        let builder = sized(threads, threads).queue_capacity(capacity);
        let pool = builder.build().unwrap();
        assert_eq!(promptly(&pool, |pool| leaves(pool, 5)), 243);
    }
}

#[test]
fn deadline_holds_on_the_only_worker() {
    for capacity in [0, 1] {
        on_worker(
            &single(capacity, WhenFull::Block).build().unwrap(),
            |pool| {
                let mut group = pool.group().timeout(MOMENT);
                group.submit(stuck).unwrap();
                assert!(group.map(brief).eq([Err("timed out")]));
            },
        );
    }
}

#[test]
fn results_that_nobody_took_may_panic_as_they_are_dropped() {
    let (pool, drops) = (ThreadPool::new(1), Counter::default());
    let mut group = pool.group();
    for _ in 0..3 {
        let count = drops.task();
        group
            .submit(|| on_drop(move || (count(), fail()).1))
            .unwrap();
    }
    settle(&pool);
    assert!(group.wait_timeout(PATIENCE));
    drop(group);
    assert_eq!(drops.get(), 3);
}
