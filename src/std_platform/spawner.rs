//! Starting the standard platform's threads, and the builder's options for that.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::{boxed::Box, env, fmt, format, io, string::String, thread};

use super::Std;
use crate::platform::{ConfigError, ThreadMain};
use crate::pool::Builder;

type Spawned = io::Result<thread::JoinHandle<()>>;

/// One pool's options for its threads.
pub struct Spawner {
    /// Settled when the pool is built.
    name: OnceLock<String>,
    stack_size: Option<usize>,
    spawn: Box<dyn Fn(thread::Builder, ThreadMain) -> Spawned + Send + Sync>,
    next_number: AtomicUsize,
}

impl Default for Spawner {
    fn default() -> Self {
        Self {
            name: OnceLock::new(),
            stack_size: None,
            spawn: Box::new(thread::Builder::spawn),
            next_number: AtomicUsize::new(0),
        }
    }
}

impl Spawner {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        static NEXT_POOL: AtomicUsize = AtomicUsize::new(1);
        let numbered = || format!("threadwell-{}", NEXT_POOL.fetch_add(1, Ordering::Relaxed));
        let name = self.name.get_or_init(numbered);
        if name.contains('\0') {
            return Err(ConfigError::NulInThreadName(name.clone()));
        }
        Ok(())
    }

    pub(super) fn stack_size(&self) -> usize {
        /// What `std::thread` gives a thread that asks for no size.
        static DEFAULT: LazyLock<usize> = LazyLock::new(|| {
            let set = env::var("RUST_MIN_STACK").ok();
            set.and_then(|bytes| bytes.parse().ok()).unwrap_or(2 << 20)
        });
        self.stack_size.unwrap_or_else(|| *DEFAULT)
    }

    pub(super) fn spawn(&self, main: ThreadMain) -> Spawned {
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        let prefix = self.name.get().map_or("threadwell", String::as_str);
        let mut builder = thread::Builder::new().name(format!("{prefix}-{number}"));
        if let Some(bytes) = self.stack_size {
            builder = builder.stack_size(bytes);
        }
        (self.spawn)(builder, main)
    }
}

impl fmt::Debug for Spawner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawner")
            .field("name", &self.name.get())
            .finish_non_exhaustive()
    }
}

impl Builder<Std> {
    /// Names the threads `prefix-0`, `prefix-1` and so on. The default is `threadwell-1` for the
    /// first such pool of the process, `threadwell-2` for the second, and so on.
    pub fn thread_name(mut self, prefix: impl Into<String>) -> Self {
        self.spawner.name = OnceLock::from(prefix.into());
        self
    }

    /// Each thread's stack size in bytes. Unset: that of [`std::thread`].
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.spawner.stack_size = Some(bytes);
        self
    }

    /// Starts threads through `spawn`, which gets a builder with the name and stack size set, and
    /// the function that the new thread must run. An error or a panic counts as a refused thread.
    ///
    /// If code that you put before that function panics or returns on the new thread, the worker
    /// runs all the same, from a destructor. [`on_thread_start`](Self::on_thread_start) suits such
    /// code better.
    pub fn spawn_with<F>(mut self, spawn: F) -> Self
    where
        F: Fn(thread::Builder, Box<dyn FnOnce() + Send>) -> io::Result<thread::JoinHandle<()>>,
        F: Send + Sync + 'static,
    {
        self.spawner.spawn = Box::new(move |builder, main| {
            let mut main = Entrusted {
                main: Some(main),
                spawner: thread::current().id(),
            };
            spawn(builder, Box::new(move || main.run()))
        });
        self
    }
}

/// A worker's `main` in the hands of `spawn_with`, which often wraps it in set-up code.
struct Entrusted {
    main: Option<ThreadMain>,
    spawner: thread::ThreadId,
}

impl Entrusted {
    fn run(&mut self) {
        if let Some(main) = self.main.take() {
            main();
        }
    }
}

impl Drop for Entrusted {
    fn drop(&mut self) {
        // G3: if the set-up gives up on the new thread, tasks already count on that thread. As with
        // a start hook that panics, it works all the same.
        if thread::current().id() != self.spawner {
            self.run();
        }
    }
}
