//! A closure of any size and alignment arrives intact, and is dropped once whatever its fate.

use std::cell::Cell;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use threadwell::{Job, PoolHandle, WhenFull};

use crate::support::*;

// Static, since a zero-sized closure cannot carry a counter.
static RUNS: AtomicUsize = AtomicUsize::new(0);
static DROPS: AtomicUsize = AtomicUsize::new(0);
static DAMAGED: AtomicUsize = AtomicUsize::new(0);
static TURN: Mutex<()> = Mutex::new(());

#[repr(align(16))]
struct Align16;

#[repr(align(256))]
struct Align256;

/// `BYTES` known bytes, aligned like `A`.
struct Cargo<A, const BYTES: usize>([A; 0], [u8; BYTES]);

impl<A, const BYTES: usize> Cargo<A, BYTES> {
    fn new() -> Self {
        Self([], std::array::from_fn(|index| !(index as u8)))
    }

    fn count_in(&self, counter: &AtomicUsize) {
        let aligned = black_box(&raw const *self).is_aligned();
        let intact = (0..BYTES).all(|index| self.1[index] == !(index as u8));
        if aligned && intact { counter } else { &DAMAGED }.fetch_add(1, SeqCst);
    }
}

impl<A, const BYTES: usize> Drop for Cargo<A, BYTES> {
    fn drop(&mut self) {
        self.count_in(&DROPS);
    }
}

fn take_counts() -> [usize; 3] {
    [&RUNS, &DROPS, &DAMAGED].map(|counter| counter.swap(0, SeqCst))
}

/// Sends closures from `make` down every path, by `execute` and by `submit`.
fn meets_every_fate<F: FnOnce() + Send + 'static>(make: impl Fn() -> F) {
    let offer = |pool: &PoolHandle| [pool.execute(make()), pool.submit(make()).map(drop)];
    let accept = |pool: &PoolHandle| assert!(offer(pool).iter().all(Result::is_ok));
    let run_job = |job: Job| _ = catch_unwind(AssertUnwindSafe(|| job.run()));

    let pool = sized(2, 2).build().unwrap();
    (0..20).for_each(|_| accept(&pool));
    terminate(&pool);
    assert_eq!(take_counts(), [40, 40, 0], "run by a worker");

    let jobs = offer(&pool).map(|refused| refused.unwrap_err().into_job());
    assert_eq!(take_counts(), [0, 0, 0], "refused");
    jobs.into_iter().for_each(run_job);
    assert_eq!(take_counts(), [2, 2, 0], "refused and run");
    drop(offer(&pool));
    assert_eq!(take_counts(), [0, 2, 0], "refused and dropped");

    let (pool, gate) = busy(4, WhenFull::DiscardOldest);
    assert!(pool.submit(make()).unwrap().cancel());
    assert_eq!(take_counts(), [0, 1, 0], "cancelled");
    (0..3).for_each(|_| accept(&pool));
    assert_eq!(take_counts(), [0, 2, 0], "evicted");

    let mut jobs = pool.shutdown_now();
    jobs.drain(..2).for_each(run_job);
    assert_eq!(take_counts(), [2, 2, 0], "returned and run");
    drop(jobs);
    assert_eq!(take_counts(), [0, 2, 0], "returned and dropped");
    gate.open();
}

fn is_stored_safely<A: Send + 'static, const BYTES: usize>() {
    let _turn = TURN.lock();
    take_counts();
    meets_every_fate(|| {
        let cargo = Cargo::<A, BYTES>::new();
        move || cargo.count_in(&RUNS)
    });
    meets_every_fate(|| {
        let cargo = Cargo::<A, BYTES>::new();
        move || {
            cargo.count_in(&RUNS);
            fail();
        }
    });
}

const THREE_WORDS: usize = 3 * size_of::<usize>();

#[test]
fn zero_sized_closures_are_stored_safely() {
    is_stored_safely::<u8, 0>();
    is_stored_safely::<Align256, 0>();
}

#[test]
fn closures_around_the_inline_limit_are_stored_safely() {
    is_stored_safely::<u8, 1>();
    is_stored_safely::<usize, THREE_WORDS>();
    is_stored_safely::<u8, { THREE_WORDS + 1 }>();
}

#[test]
fn over_aligned_closures_are_stored_safely() {
    is_stored_safely::<Align16, 16>();
    is_stored_safely::<Align256, 8>();
}

#[test]
fn large_closures_are_stored_safely() {
    is_stored_safely::<u8, 4096>();
}

#[test]
fn closures_around_the_limit_for_sharing_memory_are_stored_safely() {
    is_stored_safely::<u8, 1024>();
    is_stored_safely::<u8, 1025>();
    is_stored_safely::<Align256, 768>();
}

#[test]
fn closures_of_mixed_layouts_from_several_threads_do_not_overlap() {
    fn submit<A: Send + 'static, const BYTES: usize>(pool: &PoolHandle) {
        let cargo = Cargo::<A, BYTES>::new();
        pool.execute(move || cargo.count_in(&RUNS)).unwrap();
    }
    let kinds = [
        submit::<u8, 25>,
        submit::<Align16, 16>,
        submit::<u64, 104>,
        submit::<Align256, 0>,
        submit::<u8, 999>,
    ];
    let _turn = TURN.lock();
    take_counts();
    let pool = sized(2, 2).build().unwrap();
    std::thread::scope(|threads| {
        for seed in 0..3 {
            let (mut random, pool) = (fastrand::Rng::with_seed(seed), &pool);
            threads.spawn(move || (0..5_000).for_each(|_| random.choice(kinds).unwrap()(pool)));
        }
    });
    terminate(&pool);
    assert_eq!(take_counts(), [15_000, 15_000, 0]);
}

#[test]
fn job_outlives_the_pool_that_stored_it() {
    let ((pool, gate), words) = (busy(4, WhenFull::Reject), [7_u64; 13]);
    let (sender, receiver) = std::sync::mpsc::channel();
    pool.execute(move || sender.send(words).unwrap()).unwrap();
    let jobs = pool.shutdown_now();
    gate.open();
    drop(pool);
    jobs.into_iter().for_each(Job::run);
    assert_eq!(receiver.try_recv(), Ok(words));
}

#[test]
fn closures_and_results_need_only_be_send() {
    let cell = Cell::new(6);
    let returned = run(&sized(1, 1).build().unwrap(), move || {
        cell.set(cell.get() + 1);
        cell
    });
    assert_eq!(returned.get(), 7);
}
