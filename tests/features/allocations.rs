//! What a task costs its submitter in allocations.

use std::hint::black_box;

use threadwell::{Priority, ThreadPool};

use crate::support::*;

const TASKS: u64 = 10_000;

/// Counts on this thread, and allows a tenth of an allocation for each task for queues that grow.
#[track_caller]
fn assert_allocations_per_task(expected: u64, submit_all: impl FnOnce()) {
    let total = allocation_counter::measure(submit_all).count_total;
    let allowed = expected * TASKS..expected * TASKS + TASKS / 10;
    assert!(allowed.contains(&total), "{total} for {TASKS} tasks");
}

#[test]
fn scoped_execute_of_two_words_allocates_nothing() {
    let (pool, words) = (ThreadPool::new(1), (&1, &2));
    assert_allocations_per_task(0, || {
        pool.scope(|s| {
            (0..TASKS).for_each(|_| s.execute(move || _ = black_box(words)).unwrap());
        });
    });
}

#[test]
fn larger_scoped_tasks_and_those_with_a_fixed_name_share_an_allocation() {
    let (pool, words) = (ThreadPool::new(1), [0_u64; 8]);
    assert_allocations_per_task(0, || {
        pool.scope(|s| {
            (0..TASKS).for_each(|_| s.execute(move || _ = black_box(words)).unwrap());
        });
    });
    assert_allocations_per_task(0, || {
        (0..TASKS).for_each(|_| pool.task().name("task").execute(|| {}).unwrap());
    });
}

#[test]
fn scoped_submit_allocates_once_whatever_it_captures() {
    let (pool, words) = (ThreadPool::new(1), [0_u64; 20]);
    assert_allocations_per_task(1, || {
        pool.scope(|s| (0..TASKS).for_each(|_| drop(s.submit(move || words).unwrap())));
    });
}

#[test]
fn task_of_a_group_or_a_map_allocates_once() {
    let pool = ThreadPool::new(1);
    assert_allocations_per_task(1, || {
        let mut group = pool.group();
        (0..TASKS).for_each(|n| _ = group.submit(move || n).unwrap());
        assert_eq!(group.join_all().len() as u64, TASKS);
    });
    assert_allocations_per_task(1, || {
        let map = pool
            .task()
            .name("single")
            .map(0..TASKS, |n| n)
            .window(TASKS as usize);
        assert_eq!(map.count() as u64, TASKS);
    });
}

#[test]
fn priority_and_wait_cost_no_allocation() {
    let (pool, gate) = stalled();
    assert_allocations_per_task(0, || {
        for _ in 0..TASKS {
            let task = pool.task().priority(Priority::HIGH).no_wait();
            task.execute(|| {}).unwrap();
        }
    });
    gate.open();
}
