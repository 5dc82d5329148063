//! Priorities.

use std::cmp::Reverse;

use threadwell::{Priority, WhenFull};

use crate::support::*;

#[test]
fn higher_levels_run_first_and_each_in_order_of_submission_around_cancellations() {
    let ((pool, gate), log) = (stalled(), Log::new());
    let mut random = fastrand::Rng::with_seed(1);
    let mut submit = |n| {
        let level = Priority([i8::MIN, -1, 0, 0, 1, i8::MAX][random.usize(..6)]);
        let task = pool.task().priority(level).submit(log.task(n));
        (Reverse(level), n, task.unwrap())
    };
    let mut tasks: Vec<_> = (0..2000).map(&mut submit).collect();
    tasks.retain(|(_, n, task)| n % 7 != 0 || !task.cancel());
    tasks.sort_by_key(|&(level, n, _)| (level, n));
    gate.open();
    settle(&pool);
    assert!(tasks.iter().map(|task| task.1).eq(log.entries()));
}

#[test]
fn urgent_task_overtakes_a_backlog_that_a_worker_has_begun() {
    let ((pool, gate), log, second) = (stalled(), Log::new(), Gate::default());
    pool.execute(second.task()).unwrap();
    pool.execute(log.task("normal")).unwrap();
    gate.open();
    second.await_arrivals(1);
    let urgent = pool.task().priority(Priority::HIGH);
    urgent.execute(log.task("high")).unwrap();
    second.open();
    settle(&pool);
    assert_eq!(log.entries(), ["high", "normal"]);
}

#[test]
fn every_way_to_submit_takes_a_name_and_a_priority() {
    let (pool, gate) = stalled();
    let task = |name, level| pool.task().name(name).priority(Priority(level));
    task("execute", 1).execute(|| {}).unwrap();
    assert!(poll_with(&mut task("async", 2).submit_async(|| {}), || {}).is_ready());
    let map = task("map", 3).map(0..1, |_| {});
    let map = background(&pool, |_| map.count());
    eventually("the map has submitted", || pool.stats().queued == 3);
    let mut group = pool.group();
    let member = group.task().name("group").priority(Priority(4));
    member.submit(|| {}).unwrap();
    let jobs = pool.scope(|s| {
        let scoped = s.task().name("scope").priority(Priority(5));
        scoped.submit(|| {}).unwrap();
        pool.shutdown_now()
    });
    let names = jobs.iter().map(|job| job.name().unwrap());
    assert!(names.eq(["scope", "group", "map", "async", "execute"]));
    map.finish();
    gate.open();
}

#[test]
fn discard_oldest_evicts_from_the_lowest_level() {
    let (pool, gate) = busy(2, WhenFull::DiscardOldest);
    let older = pool.submit(|| {}).unwrap();
    let low = pool.task().priority(Priority::LOW).submit(|| {}).unwrap();
    pool.execute(|| {}).unwrap();
    assert_cancelled(low);
    gate.open();
    outcome(older).unwrap();
}

#[test]
fn discard_oldest_drops_the_newcomer_rather_than_a_higher_priority() {
    let (pool, gate) = busy(1, threadwell::WhenFull::DiscardOldest);
    let high = pool.task().priority(Priority::HIGH).submit(|| 1).unwrap();
    assert_cancelled(pool.task().priority(Priority::LOW).submit(|| 2).unwrap());
    gate.open();
    assert_eq!((outcome(high).unwrap(), pool.stats().discarded), (1, 1));
}
