//! What the pool is asked to do. Each scenario panics if a result is wrong.

use alloc::{sync::Arc, vec::Vec};
use core::sync::atomic::{AtomicU32, Ordering::SeqCst};
use core::time::Duration;

use threadwell::generic::{self, sleep};
use threadwell::{Interrupted, RejectReason, RunState, WhenFull};

use crate::port::BareMetal;
use crate::{PATIENCE, board};

type ThreadPool = generic::ThreadPool<BareMetal>;
type JoinHandle<T> = generic::JoinHandle<T, BareMetal>;

pub const ALL: &[(&str, fn())] = &[
    ("tasks run on three harts at once", three_at_once),
    ("a flood of tasks loses none", flood),
    ("a task can join its subtasks", subtasks),
    ("keep-alive frees harts, never early", keep_alive),
    ("with no hart free, a task comes back", no_hart),
    ("a periodic task keeps its rate, never early", periodic),
    ("shutdown finishes the queue", shutdown),
    ("shutdown_now interrupts, and returns the queue", stop),
];

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let began = board::now();
    while !holds() {
        assert!(board::now() - began < PATIENCE, "timed out: {what}");
        board::sleep(Duration::from_millis(1));
    }
}

/// Takes up `workers` workers with tasks that sleep until they are interrupted, and then give
/// their hart.
fn occupy(pool: &ThreadPool, workers: u32) -> Vec<JoinHandle<usize>> {
    let running = Arc::new(AtomicU32::new(0));
    let tasks = Vec::from_iter((0..workers).map(|_| {
        let running = running.clone();
        let task = move || {
            running.fetch_add(1, SeqCst);
            assert_eq!(sleep::<BareMetal>(Duration::MAX), Err(Interrupted));
            board::hart()
        };
        pool.submit(task).unwrap()
    }));
    eventually("the tasks start", || running.load(SeqCst) == workers);
    tasks
}

/// Ends the tasks of [`occupy`], and gives their harts in order.
fn release(tasks: Vec<JoinHandle<usize>>) -> Vec<usize> {
    let mut harts = Vec::from_iter(tasks.into_iter().map(|task| {
        assert!(!task.cancel(), "it is running");
        task.join().unwrap()
    }));
    harts.sort_unstable();
    harts
}

fn add_each(pool: &ThreadPool, numbers: impl Iterator<Item = u32>) -> Arc<AtomicU32> {
    let sum = Arc::new(AtomicU32::new(0));
    for n in numbers {
        let sum = sum.clone();
        pool.execute(move || _ = sum.fetch_add(n, SeqCst)).unwrap();
    }
    sum
}

fn three_at_once() {
    let pool = ThreadPool::builder().build().unwrap();
    assert_eq!(release(occupy(&pool, 3)), [1, 2, 3]);
}

fn flood() {
    let builder = ThreadPool::builder().queue_capacity(256);
    let pool = builder.when_full(WhenFull::Block).build().unwrap();
    let sum = add_each(&pool, 1..=10_000);
    pool.wait_idle(PATIENCE).unwrap();
    assert_eq!(sum.load(SeqCst), 50_005_000);
    assert_eq!(pool.stats().completed, 10_000);
}

fn subtasks() {
    fn fibonacci(pool: &generic::PoolHandle<BareMetal>, n: u32) -> u32 {
        if n < 2 {
            return n;
        }
        let inner = pool.clone();
        let subtask = pool.submit(move || fibonacci(&inner, n - 1)).unwrap();
        fibonacci(pool, n - 2) + subtask.join().unwrap()
    }
    assert_eq!(fibonacci(&ThreadPool::new(3), 12), 144);
}

fn keep_alive() {
    const KEEP_ALIVE: Duration = Duration::from_millis(200);
    let builder = ThreadPool::builder().core_threads(1).max_threads(3);
    let pool = builder.keep_alive(KEEP_ALIVE).build().unwrap();
    let tasks = occupy(&pool, 3);
    let busy_until = board::now();
    release(tasks);
    eventually("a worker expires", || pool.stats().threads < 3);
    assert!(board::now() - busy_until >= KEEP_ALIVE);
    eventually("the pool shrinks", || pool.stats().threads == 1);
    board::sleep(2 * KEEP_ALIVE);
    assert_eq!(pool.stats().threads, 1, "the core worker stays");

    // A hart is free a little after its worker has left the count.
    pool.resize(3, 3).unwrap();
    eventually("the pool grows again", || {
        pool.prestart();
        pool.stats().threads == 3
    });
    assert_eq!(release(occupy(&pool, 3)), [1, 2, 3]);
}

fn no_hart() {
    let (first, second) = (ThreadPool::new(3), ThreadPool::new(1));
    assert_eq!(first.prestart(), 3);
    let refused = second.submit(|| 1).unwrap_err();
    assert_eq!(refused.reason(), RejectReason::NoThread);
    drop(first);
    assert_eq!(second.submit(|| 2).unwrap().join().unwrap(), 2);
}

fn periodic() {
    const PERIOD: Duration = Duration::from_millis(5);
    // The timer takes a hart too.
    let pool = ThreadPool::new(2);
    let (runs, start) = (Arc::new(AtomicU32::new(0)), board::now());
    let count = runs.clone();
    let run = move || assert!(board::now() - start >= PERIOD * count.fetch_add(1, SeqCst));
    let task = pool.task().at_fixed_rate(PERIOD, run).unwrap();
    eventually("it has run ten times", || runs.load(SeqCst) >= 10);
    pool.shutdown();
    assert!(task.join().unwrap_err().is_cancelled());
}

fn shutdown() {
    let pool = ThreadPool::new(3);
    let tasks = occupy(&pool, 3);
    let sum = add_each(&pool, 1..=100);
    pool.shutdown();
    let refused = pool.execute(|| {}).unwrap_err();
    assert_eq!(refused.reason(), RejectReason::ShutDown);
    assert_eq!((pool.state(), sum.load(SeqCst)), (RunState::Shutdown, 0));
    release(tasks);
    pool.await_termination(PATIENCE).unwrap();
    assert_eq!(sum.load(SeqCst), 5050);
}

fn stop() {
    let pool = ThreadPool::new(3);
    let tasks = occupy(&pool, 3);
    let sum = add_each(&pool, 1..=100);
    let jobs = pool.shutdown_now();
    pool.await_termination(PATIENCE).unwrap();
    assert!(tasks.into_iter().all(|task| task.join().is_ok()));
    assert_eq!((jobs.len(), sum.load(SeqCst)), (100, 0));
    jobs.into_iter().for_each(|job| job.run());
    assert_eq!(sum.load(SeqCst), 5050);
}
