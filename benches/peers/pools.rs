//! Each Rust pool behind one trait, set up and called as its own users would.

use std::hint::black_box;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use futures::executor::block_on;

use crate::contestant::Entrant;
use crate::mutex_pool::MutexPool;
use crate::workloads;

/// Longer than any run, so that no peer pays for starting a thread twice.
const KEEP_ALIVE: Duration = Duration::from_hours(1);

pub trait Task<T = ()>: FnOnce() -> T + Send + 'static {}

impl<T, F: FnOnce() -> T + Send + 'static> Task<T> for F {}

pub trait Pool: Sync + 'static {
    fn execute(&self, task: impl Task);

    /// Returns the call that joins the task. A pool without handles sends the value by channel.
    fn submit(&self, task: impl Task<u64>) -> impl FnOnce() -> u64 {
        let (sender, receiver) = mpsc::sync_channel(1);
        self.execute(move || sender.send(task()).unwrap());
        move || receiver.recv().unwrap()
    }

    /// Looks at the pool's counts, if it has any behind a lock.
    fn read_stats(&self) {}
}

#[derive(Clone, Copy)]
pub struct Setup {
    pub workers: usize,
    /// A submitter blocks while this many tasks wait.
    pub capacity: Option<usize>,
}

/// Builds the entrant's pool and answers the driver's requests with it.
pub fn serve(entrant: Entrant, Setup { workers, capacity }: Setup) -> Result<()> {
    match entrant {
        Entrant::Threadwell => workloads::serve(workers, |workers| {
            let builder = threadwell::ThreadPool::builder().core_threads(workers);
            let builder = match capacity {
                None => builder,
                Some(capacity) => builder
                    .queue_capacity(capacity)
                    .when_full(threadwell::WhenFull::Block),
            };
            Ok(builder.build()?)
        }),
        Entrant::Threadpool => {
            workloads::serve(workers, |workers| Ok(threadpool::ThreadPool::new(workers)))
        }
        Entrant::RustyPool => workloads::serve(workers, |workers| {
            let pool = rusty_pool::ThreadPool::new(workers, workers, KEEP_ALIVE);
            pool.start_core_threads();
            Ok(pool)
        }),
        Entrant::Rayon => workloads::serve(workers, |workers| {
            Ok(rayon::ThreadPoolBuilder::new()
                .num_threads(workers)
                .build()?)
        }),
        // This runtime has no threads but the blocking pool's.
        Entrant::Tokio => workloads::serve(workers, |workers| {
            Ok(tokio::runtime::Builder::new_current_thread()
                .max_blocking_threads(workers)
                .thread_keep_alive(KEEP_ALIVE)
                .build()?)
        }),
        Entrant::Blocking => workloads::serve(workers, |workers| {
            blocking::set_max_blocking_threads(workers.try_into()?);
            Ok(Blocking)
        }),
        Entrant::Crossbeam => {
            workloads::serve(workers, |workers| Ok(Channel::new(workers, capacity)))
        }
        Entrant::Mutex => workloads::serve(workers, |workers| Ok(MutexPool::new(workers))),
        Entrant::NoPool => workloads::serve(workers, |_| Ok(NoPool)),
        Entrant::JdkExecutor | Entrant::JdkExecutorOnTransferQueue | Entrant::JdkForkJoin => {
            bail!("{entrant} runs in a JVM")
        }
    }
}

impl Pool for threadwell::ThreadPool {
    fn execute(&self, task: impl Task) {
        threadwell::PoolHandle::execute(self, task).unwrap();
    }

    fn submit(&self, task: impl Task<u64>) -> impl FnOnce() -> u64 {
        let handle = threadwell::PoolHandle::submit(self, task).unwrap();
        move || handle.join().unwrap()
    }

    fn read_stats(&self) {
        black_box(self.stats());
    }
}

impl Pool for threadpool::ThreadPool {
    fn execute(&self, task: impl Task) {
        Self::execute(self, task);
    }
}

impl Pool for rusty_pool::ThreadPool {
    fn execute(&self, task: impl Task) {
        Self::execute(self, task);
    }

    fn submit(&self, task: impl Task<u64>) -> impl FnOnce() -> u64 {
        let handle = self.evaluate(task);
        move || handle.await_complete()
    }
}

impl Pool for rayon::ThreadPool {
    fn execute(&self, task: impl Task) {
        self.spawn(task);
    }
}

impl Pool for tokio::runtime::Runtime {
    fn execute(&self, task: impl Task) {
        drop(self.spawn_blocking(task));
    }

    fn submit(&self, task: impl Task<u64>) -> impl FnOnce() -> u64 {
        let handle = self.spawn_blocking(task);
        move || block_on(handle).unwrap()
    }
}

/// The `blocking` crate's one global pool.
struct Blocking;

impl Pool for Blocking {
    fn execute(&self, task: impl Task) {
        blocking::unblock(task).detach();
    }

    fn submit(&self, task: impl Task<u64>) -> impl FnOnce() -> u64 {
        let handle = blocking::unblock(task);
        move || block_on(handle)
    }
}

/// A crossbeam channel that feeds plain threads.
struct Channel(crossbeam_channel::Sender<Box<dyn FnOnce() + Send>>);

impl Channel {
    fn new(workers: usize, capacity: Option<usize>) -> Self {
        let (sender, receiver) = match capacity {
            Some(capacity) => crossbeam_channel::bounded::<Box<dyn FnOnce() + Send>>(capacity),
            None => crossbeam_channel::unbounded(),
        };
        for _ in 0..workers {
            let receiver = receiver.clone();
            thread::spawn(move || receiver.iter().for_each(|task| task()));
        }
        Self(sender)
    }
}

impl Pool for Channel {
    fn execute(&self, task: impl Task) {
        self.0.send(Box::new(task)).unwrap();
    }

    fn submit(&self, task: impl Task<u64>) -> impl FnOnce() -> u64 {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        self.execute(move || sender.send(task()).unwrap());
        move || receiver.recv().unwrap()
    }
}

/// Runs each task on the spot, which shows what the tasks and the harness cost by themselves.
struct NoPool;

impl Pool for NoPool {
    fn execute(&self, task: impl Task) {
        task();
    }
}
