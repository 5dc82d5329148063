//! The traits that a platform implements.

use alloc::{boxed::Box, string::String, sync::Arc, task::Wake};
use core::{any::Any, error::Error, ops::DerefMut, time::Duration};

use super::{ConfigError, Local, Step, TaskId};

/// The payload of a caught panic.
pub type Panic = Box<dyn Any + Send>;

/// Why a thread could not be started.
pub type SpawnError = Box<dyn Error + Send + Sync>;

/// The whole life of a worker's thread.
pub type ThreadMain = Box<dyn FnOnce() + Send>;

/// A system that the pool can run on. [`contract`](super::contract) tests an implementation.
///
/// Nothing here is called from an interrupt handler, unless you call the pool from one.
///
/// # Safety
/// Memory safety rests on three things: a [`Word`] is atomic and sequentially consistent, a [`Lock`]
/// excludes and orders its holders, and [`with_local`](Self::with_local) never lends one value to
/// two threads. A fault in any other operation can lose tasks or hang, and no worse. If one unwinds
/// while another thread borrows from the caller, as in a scope, the process aborts.
pub unsafe trait Platform: Sized + Send + Sync + 'static {
    /// An atomic 32-bit word.
    type Word: Word;
    /// A mutual-exclusion lock.
    type Lock<T: Send>: Lock<T>;
    /// What a thread sleeps on.
    type Parker: Parker;
    /// A started thread that can be joined. Dropping it lets the thread run on.
    type Thread: Send;
    /// One pool's options for its threads, such as their names.
    type Spawner: Default + Send + Sync;

    /// For model checkers: makes the pool's thresholds so small that a few tasks and two workers
    /// pass them. It changes how fast the pool is, and nothing that it guarantees.
    const SMALL_THRESHOLDS: bool = false;

    /// Checks a pool's options as the pool is built.
    ///
    /// # Errors
    /// If no thread could ever be started with them.
    fn check(_spawner: &Self::Spawner) -> Result<(), ConfigError> {
        Ok(())
    }

    /// Runs `main` on a new thread, which sees all that happened before this call.
    ///
    /// Called with no lock held, from any thread, workers included, and from several at once. It
    /// does not wait for `main` to end.
    ///
    /// # Errors
    /// If there is no thread to be had. `main` is then dropped unrun.
    fn spawn(spawner: &Self::Spawner, main: ThreadMain) -> Result<Self::Thread, SpawnError>;

    /// Waits until `thread` has exited and dropped its thread-locals. Any other thread may call
    /// this, also long after.
    fn join(thread: Self::Thread);

    /// How many bytes of a thread's stack nested inline tasks may fill, before the next one moves to
    /// a new thread that the worker waits for (G10). A quarter of the stack suits.
    fn inline_stack(_spawner: &Self::Spawner) -> usize {
        32 << 10
    }

    /// The name of the calling thread, a new worker, for snapshots.
    fn thread_name() -> Option<String> {
        None
    }

    /// How many threads can run at once, at least 1. It is the default core size.
    fn cpus() -> usize;

    /// The time since some fixed moment. It keeps pace with real time, and never goes back, not
    /// from one thread to another either.
    fn now() -> Duration;

    /// Runs `f`. A platform that cannot unwind returns `Ok(f())`.
    ///
    /// # Errors
    /// The payload, if `f` panicked.
    fn catch_panic<R>(f: impl FnOnce() -> R) -> Result<R, Panic>;

    /// Goes on with a panic that [`catch_panic`](Self::catch_panic) caught.
    fn resume_panic(panic: Panic) -> !;

    /// Whether this thread is unwinding. Always false on a platform that cannot unwind.
    fn panicking() -> bool;

    /// Lends out this thread's own [`Local`], which starts as [`Local::new`]: for each spawned
    /// thread, even if it reuses a core or a task, and for every other thread that calls the pool.
    ///
    /// Calls nest, and must work during the thread's last destructors. Outside the pool's calls
    /// the value owns nothing, so it need not be dropped.
    fn with_local<R>(f: impl FnOnce(&Local<Self>) -> R) -> R;

    /// A parker that no other thread parks on. Keeping one for each thread saves an allocation.
    fn parker() -> Arc<Self::Parker> {
        Arc::default()
    }

    /// Hears of each protocol step as it happens, on the thread that takes it and under the locks
    /// that guard it. It must not block or call the pool.
    #[inline(always)]
    fn record(_step: Step) {}

    /// Hears the name, if any, of the task that steps know as `task`. The rules of
    /// [`record`](Self::record) apply.
    #[inline(always)]
    fn record_name<'a>(_task: TaskId, _name: impl FnOnce() -> Option<&'a str>) {}
}

/// An atomic 32-bit word. Every operation is sequentially consistent.
pub trait Word: Send + Sync {
    /// A word that holds `value`.
    fn new(value: u32) -> Self;

    /// Reads the word.
    fn load(&self) -> u32;

    /// Writes the word.
    fn store(&self, value: u32);

    /// Writes `new` if the word holds `current`. It never fails spuriously.
    ///
    /// # Errors
    /// The value that the word held instead.
    fn compare_exchange(&self, current: u32, new: u32) -> Result<(), u32>;

    /// Adds `value`, wrapping around, and gives what the word held before. Many workers do this to
    /// one word at once, so use the processor's own instruction if it has one.
    fn fetch_add(&self, value: u32) -> u32 {
        let mut before = self.load();
        while let Err(actual) = self.compare_exchange(before, before.wrapping_add(value)) {
            before = actual;
        }
        before
    }
}

/// A lock that is not reentrant and need not be fair. Nothing panics under it.
///
/// A thread may hold several different locks, and allocate under them, so one global critical
/// section will not do. Holds are brief.
pub trait Lock<T>: Send + Sync {
    /// Holds the lock until it is dropped.
    type Guard<'a>: DerefMut<Target = T>
    where
        Self: 'a;

    /// An unlocked lock around `value`.
    fn new(value: T) -> Self;

    /// Waits for the lock, then sees all that earlier holders did. It leaves every parker alone.
    fn lock(&self) -> Self::Guard<'_>;

    /// The value, for an owner that shares the lock with nobody.
    fn get_mut(&mut self) -> &mut T;
}

/// Puts one thread to sleep until another wakes it.
///
/// [`Wake::wake_by_ref`] leaves a token, without blocking for long, and a parker holds at most one.
/// Whoever takes the token sees all that happened before it was left. Any thread may leave one,
/// also under a lock, and also after the thread that parks has exited.
///
/// A parker may be made on another thread than the one that parks on it, and one thread uses
/// several, each with a token of its own.
pub trait Parker: Wake + Default + Send + Sync + 'static {
    /// Takes the token, waiting for it for at most `timeout`, which may be zero or huge; `None`
    /// is for ever. It may also return for no reason.
    fn park(&self, timeout: Option<Duration>);
}

/// The guard of a platform's lock.
pub(crate) type Guard<'a, P, T> = <<P as Platform>::Lock<T> as Lock<T>>::Guard<'a>;
