//! Time per task from divan, and the pools and floods that the rows share.
//!
//! divan divides a sample's time by its iterations. So a sample here has one iteration for each
//! task, of which the first runs the whole batch and the rest do nothing.

use std::hint::black_box;
use std::time::Duration;

use divan::Bencher;
use threadwell::{Builder, PoolHandle, Rejected, ThreadPool};

pub const WORKERS: usize = 2;

/// Declares a module with one row for each batch size. The body gets a [`Row`].
macro_rules! rows {
    ($name:ident, [$($tasks:literal),+], $body:expr) => {
        mod $name {
            use super::*;

            const BODY: fn($crate::harness::Row) = $body;

            $(const _: () = {
                #[divan::bench(
                    name = stringify!($tasks),
                    sample_size = $tasks as u32,
                    max_time = 0.5,
                )]
                fn row(bencher: divan::Bencher) {
                    BODY($crate::harness::Row { bencher, tasks: $tasks as u64 });
                }
            };)+
        }
    };
}

pub struct Row<'a, 'b> {
    pub bencher: Bencher<'a, 'b>,
    pub tasks: u64,
}

impl Row<'_, '_> {
    /// Times `batch`, which gets the number of tasks, after a short one to warm up.
    pub fn time(self, mut batch: impl FnMut(u64)) {
        let Self { bencher, tasks } = self;
        batch(tasks.min(1000));
        let mut is_first = first_of_each(tasks);
        bencher.bench_local(|| {
            if is_first() {
                batch(tasks);
            }
        });
    }

    /// Times `batch` without `prepare`, and without the drop of what that made.
    pub fn time_after<T>(self, mut prepare: impl FnMut(u64) -> T, mut batch: impl FnMut(&mut T)) {
        let Self { bencher, tasks } = self;
        let mut is_first = first_of_each(tasks);
        bencher
            .with_inputs(|| is_first().then(|| Box::new(prepare(tasks))))
            .bench_local_refs(|input| _ = input.as_deref_mut().map(&mut batch));
    }

    /// Times a batch whose tasks each give their own number, and which adds those up.
    pub fn time_sum(self, mut batch: impl FnMut(u64) -> u64) {
        self.time(|tasks| assert_eq!(batch(tasks), tasks * (tasks - 1) / 2));
    }

    /// Times one call of `submit` for each task, and the wait until `pool` has run them all.
    pub fn flood(
        self,
        pool: &PoolHandle,
        mut submit: impl FnMut(&PoolHandle, u64) -> Result<(), Rejected>,
    ) {
        self.time(|tasks| {
            let before = pool.stats().completed;
            (0..tasks).for_each(|number| submit(pool, number).unwrap());
            pool.wait_idle(Duration::MAX).unwrap();
            assert_eq!(pool.stats().completed - before, tasks);
        });
    }

    /// A flood of plain `execute`.
    pub fn execute_on(self, builder: Builder) {
        let pool = builder.build().unwrap();
        pool.prestart();
        self.flood(&pool, |pool, number| pool.execute(empty(number)));
    }
}

fn first_of_each(calls: u64) -> impl FnMut() -> bool {
    let mut left = 0;
    move || {
        let is_first = left == 0;
        left = if is_first { calls } else { left } - 1;
        is_first
    }
}

pub fn empty(number: u64) -> impl FnOnce() + Send {
    move || _ = black_box(number)
}

pub fn fixed(workers: usize) -> Builder {
    ThreadPool::builder().core_threads(workers)
}

pub fn pool() -> ThreadPool {
    ThreadPool::new(WORKERS)
}

pub fn bounded(capacity: usize) -> Builder {
    fixed(WORKERS).queue_capacity(capacity)
}

pub fn rayon_pool() -> rayon::ThreadPool {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(WORKERS);
    builder.build().unwrap()
}

pub fn tokio_runtime() -> tokio::runtime::Runtime {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.max_blocking_threads(WORKERS).build().unwrap()
}
