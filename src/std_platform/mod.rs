//! The platform of the standard library.

mod lock;
#[cfg(any(loom, feature = "shuttle"))]
pub(crate) mod outside_models;
mod parker;
mod spawner;
mod yielding;

use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use crate::platform::{ConfigError, Local, Panic, Platform, SpawnError, ThreadMain, contain};

/// Runs the pool on the operating system's threads.
#[derive(Clone, Copy, Debug)]
pub enum Std {}

/// Fails the model that is running on this thread, if there is one.
#[inline(always)]
fn not_in_a_model() {
    #[cfg(any(loom, feature = "shuttle"))]
    outside_models::forbid_std();
}

// SAFETY: each operation is the standard library's own, or a thin layer over it.
unsafe impl Platform for Std {
    type Word = AtomicU32;
    #[cfg(not(any(loom, feature = "shuttle")))]
    type Lock<T: Send> = lock::PatientLock<T>;
    #[cfg(any(loom, feature = "shuttle"))]
    type Lock<T: Send> = outside_models::OutsideModels<lock::PatientLock<T>>;
    type Parker = parker::SpinParker;
    type Thread = thread::JoinHandle<()>;
    type Spawner = spawner::Spawner;

    fn check(spawner: &Self::Spawner) -> Result<(), ConfigError> {
        not_in_a_model();
        spawner.check()
    }

    fn spawn(spawner: &Self::Spawner, main: ThreadMain) -> Result<Self::Thread, SpawnError> {
        Ok(spawner.spawn(main)?)
    }

    fn join(thread: Self::Thread) {
        // Only code that `spawn_with` put around the worker can have panicked.
        contain::<Self>(|| drop(thread.join()));
    }

    fn inline_stack(spawner: &Self::Spawner) -> usize {
        spawner.stack_size() / 4
    }

    fn thread_name() -> Option<std::string::String> {
        thread::current().name().map(Into::into)
    }

    fn cpus() -> usize {
        thread::available_parallelism().map_or(1, usize::from)
    }

    fn now() -> Duration {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        ORIGIN.elapsed()
    }

    #[inline]
    fn catch_panic<R>(f: impl FnOnce() -> R) -> Result<R, Panic> {
        panic::catch_unwind(AssertUnwindSafe(f))
    }

    fn resume_panic(panic: Panic) -> ! {
        panic::resume_unwind(panic)
    }

    fn panicking() -> bool {
        thread::panicking()
    }

    #[inline(always)]
    fn with_local<R>(f: impl FnOnce(&Local<Self>) -> R) -> R {
        thread_local! {
            // With no destructor, it is still there for other thread-locals' destructors, wherever
            // the system has native thread-local storage.
            static LOCAL: ManuallyDrop<Local<Std>> = const { ManuallyDrop::new(Local::new()) };
        }
        not_in_a_model();
        // Outside `with`, which is not inlined around a large `f`.
        let local = LOCAL.with(ptr::from_ref);
        // SAFETY: it is this thread's own, and lasts until the thread's destructors free it.
        f(unsafe { &*local })
    }

    fn parker() -> Arc<Self::Parker> {
        thread_local! {
            static PARKER: Arc<parker::SpinParker> = Arc::default();
        }
        not_in_a_model();
        PARKER.try_with(Arc::clone).unwrap_or_default()
    }
}
