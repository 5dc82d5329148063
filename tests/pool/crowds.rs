//! Many workers on a long queue, which makes them take tasks with no lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::thread;

use threadwell::{Priority, ThreadPool};

use crate::support::{occupy, settle, terminate};

const WORKERS: usize = 12;
const TASKS: usize = if cfg!(miri) { 60 } else { 6_000 };

/// Counts each task's runs. Its count of owners shows a task that is leaked or dropped twice.
type Runs = Arc<Vec<AtomicU8>>;

fn runs() -> Runs {
    Arc::new((0..TASKS).map(|_| AtomicU8::new(0)).collect())
}

/// It yields, so that the workers take turns however few cores there are.
fn task(runs: &Runs, index: usize) -> impl FnOnce() + Send + use<> {
    let (runs, index) = (runs.clone(), Box::new(index));
    move || {
        runs[*index].fetch_add(1, Relaxed);
        thread::yield_now();
    }
}

#[track_caller]
fn assert_ran(runs: Runs, expected: impl Fn(usize) -> bool) {
    let runs = Arc::into_inner(runs).expect("every task is gone");
    for (index, count) in runs.into_iter().enumerate() {
        assert_eq!(count.into_inner(), expected(index).into(), "task {index}");
    }
}

#[test]
fn crowd_runs_each_task_once_unless_its_cancel_succeeds() {
    let (pool, runs) = (ThreadPool::new(WORKERS), runs());
    let gate = occupy(&pool, WORKERS);
    let handles = Vec::from_iter((0..TASKS).map(|n| pool.submit(task(&runs, n)).unwrap()));
    gate.open();
    let mut cancelled = vec![false; TASKS];
    // Each cancel aims just ahead of the workers.
    for first in (0..TASKS).step_by(2 * WORKERS) {
        while !handles[first].is_finished() {
            thread::yield_now();
        }
        let target = (first + WORKERS - 1).min(TASKS - 1);
        cancelled[target] = handles[target].cancel();
        let stats = pool.stats();
        let gone = cancelled.iter().filter(|&&it| it).count();
        let known = stats.queued + stats.active + stats.completed as usize;
        assert_eq!(known + gone, WORKERS + TASKS);
    }
    settle(&pool);
    assert_ran(runs, |n| !cancelled[n]);
}

#[test]
fn crowd_leaves_shutdown_now_the_newest_tasks() {
    let (pool, runs) = (ThreadPool::new(WORKERS), runs());
    let gate = occupy(&pool, WORKERS);
    (0..TASKS).for_each(|n| pool.execute(task(&runs, n)).unwrap());
    gate.open();
    while runs[TASKS / 2].load(Relaxed) == 0 {
        thread::yield_now();
    }
    let returned = pool.shutdown_now().len();
    terminate(&pool);
    assert_ran(runs, |n| n + returned < TASKS);
}

#[test]
fn crowd_loses_no_task_to_urgent_ones() {
    let (pool, runs) = (ThreadPool::new(WORKERS), runs());
    let gate = occupy(&pool, WORKERS);
    for n in (0..TASKS).filter(|n| n % 20 != 0) {
        let (handle, task) = (pool.handle(), task(&runs, n));
        let urgent = (n % 20 == 1).then(|| self::task(&runs, n - 1));
        let submit_urgent = move |task| handle.task().priority(Priority::HIGH).execute(task);
        pool.execute(move || {
            urgent.map(submit_urgent).transpose().unwrap();
            task();
        })
        .unwrap();
    }
    gate.open();
    settle(&pool);
    assert_ran(runs, |_| true);
}
