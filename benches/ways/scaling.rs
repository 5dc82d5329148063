//! The cost of a task should not depend on how many tasks, workers or cancellations there are,
//! and little on its size.

use std::hint::black_box;
use std::sync::{Arc, Barrier};

use threadwell::{Growth, JoinHandle, ThreadPool};

use crate::harness::{Row, WORKERS, empty, fixed, tokio_runtime};

rows!(flood, [1e3, 1e4, 1e5, 1e6, 1e7], |row| {
    row.execute_on(fixed(WORKERS));
});

rows!(closure_0040_bytes, [1e3, 5e5], capturing::<5>);
rows!(closure_0400_bytes, [1e3, 2e5], capturing::<50>);
rows!(closure_4000_bytes, [1e3, 5e4], capturing::<500>);

rows!(workers_008, [1e3, 1e6], |row| {
    row.execute_on(fixed(8));
});

rows!(workers_064, [1e3, 1e6], |row| {
    row.execute_on(fixed(64));
});

rows!(workers_512, [1e3, 1e6], |row| {
    row.execute_on(fixed(512));
});

// The queue is bounded and never full, so the pool stays at its core size, below max.
rows!(elastic_queue_first, [1e3, 1e6], |row| {
    row.execute_on(fixed(WORKERS).max_threads(64).queue_capacity(1 << 20));
});

rows!(elastic_threads_first, [1e3, 1e6], |row| {
    row.execute_on(fixed(0).max_threads(64).growth(Growth::ThreadsFirst));
});

// Java's cached pool: no queue, and a max that it never reaches.
rows!(elastic_cached, [1e3, 1e5], |row| {
    let builder = fixed(0).max_threads(4096).queue_capacity(0);
    row.execute_on(builder.when_full(threadwell::WhenFull::Block));
});

rows!(cancel_oldest_first, [1e3, 1e4, 1e5, 1e6], |row| {
    cancel(row, |_| {});
});

rows!(cancel_newest_first, [1e3, 1e6], |row| {
    cancel(row, <[_]>::reverse);
});

rows!(cancel_shuffled, [1e3, 1e6], |row| {
    cancel(row, |handles| fastrand::Rng::with_seed(1).shuffle(handles));
});

// It only marks the task, which keeps its place in the queue until a worker comes to it.
rows!(cancel_peer_tokio_abort, [1e3, 1e6], |row| {
    let prepare = |tasks| {
        let (runtime, hold) = (tokio_runtime(), Hold::new());
        hold.occupy(|task| _ = runtime.spawn_blocking(task));
        let handles = (0..tasks).map(|number| runtime.spawn_blocking(empty(number)));
        (hold, handles.collect::<Vec<_>>(), runtime)
    };
    row.time_after(prepare, |(_, handles, _)| {
        handles.iter().for_each(|handle| handle.abort())
    });
});

rows!(shutdown_now_with_backlog, [1e3, 1e6], |row| {
    let prepare = |tasks| {
        let (hold, pool) = held_pool();
        (0..tasks).for_each(|number| pool.execute(empty(number)).unwrap());
        (hold, pool, tasks as usize)
    };
    row.time_after(prepare, |(_, pool, tasks)| {
        assert_eq!(pool.shutdown_now().len(), *tasks)
    });
});

fn capturing<const WORDS: usize>(row: Row) {
    row.flood(&ThreadPool::new(WORKERS), |pool, number| {
        let words = [number; WORDS];
        pool.execute(move || _ = black_box(&words))
    });
}

/// Times only the cancelling of a whole backlog, in the order that `arrange` gives it.
fn cancel(row: Row, arrange: fn(&mut [JoinHandle<()>])) {
    let prepare = |tasks| {
        let (hold, pool) = held_pool();
        let handles = (0..tasks).map(|number| pool.submit(empty(number)).unwrap());
        let mut handles: Vec<_> = handles.collect();
        arrange(&mut handles);
        (hold, handles, pool)
    };
    row.time_after(prepare, |(_, handles, _)| {
        assert!(handles.iter().all(JoinHandle::cancel))
    });
}

fn held_pool() -> (Hold, ThreadPool) {
    let (hold, pool) = (Hold::new(), ThreadPool::new(WORKERS));
    hold.occupy(|task| pool.execute(task).unwrap());
    (hold, pool)
}

/// Keeps every worker busy until it is dropped, which must be before the pool is.
struct Hold(Arc<Barrier>);

impl Hold {
    fn new() -> Self {
        Self(Arc::new(Barrier::new(WORKERS + 1)))
    }

    fn occupy(&self, execute: impl Fn(Box<dyn FnOnce() + Send>)) {
        for _ in 0..WORKERS {
            let barrier = self.0.clone();
            execute(Box::new(move || _ = [barrier.wait(), barrier.wait()]));
        }
        self.0.wait();
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.wait();
    }
}
