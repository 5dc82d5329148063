//! A platform on which nothing happens unless the test says so. Its threads are coroutines of the
//! test's own thread, and its clock is a number, so keep-alive is exact and nothing sleeps.

#![cfg(not(loom))]

mod schedule;
pub mod timetable;
pub mod world;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::{task::Wake, time::Duration};

use threadwell::platform::{
    Local, Lock, Panic, Parker, Platform, SpawnError, Std, ThreadMain, Word,
};
use world::{Rank, ThreadId};

pub enum Manual {}

// SAFETY: the word, the lock and the catching of panics are std's, and each coroutine has its own
// `Local`.
unsafe impl Platform for Manual {
    type Word = ManualWord;
    type Lock<T: Send> = ManualLock<T>;
    type Parker = ManualParker;
    type Thread = ThreadId;
    type Spawner = ();

    fn spawn((): &(), main: ThreadMain) -> Result<ThreadId, SpawnError> {
        world::preempt();
        if world::refuses_threads() {
            return Err("the test refuses threads".into());
        }
        let thread = world::spawn(Rank::Worker, || {
            main();
            // A thread outlives its last use of the pool.
            world::preempt();
        });
        world::preempt();
        Ok(thread)
    }

    fn join(thread: ThreadId) {
        world::wait_for(|| world::has_exited(thread).then_some(()));
    }

    /// It is large, since a thread that stood in for a worker would show in the counts.
    fn inline_stack((): &()) -> usize {
        world::STACK_SIZE / 4
    }

    fn cpus() -> usize {
        2
    }

    fn now() -> Duration {
        world::now()
    }

    fn catch_panic<R>(f: impl FnOnce() -> R) -> Result<R, Panic> {
        Std::catch_panic(f)
    }

    fn resume_panic(panic: Panic) -> ! {
        Std::resume_panic(panic)
    }

    fn panicking() -> bool {
        Std::panicking()
    }

    fn with_local<R>(f: impl FnOnce(&Local<Self>) -> R) -> R {
        f(&world::current().local)
    }
}

pub struct ManualWord(AtomicU32);

impl Word for ManualWord {
    fn new(value: u32) -> Self {
        Self(value.into())
    }

    fn load(&self) -> u32 {
        world::preempt();
        Word::load(&self.0)
    }

    fn store(&self, value: u32) {
        world::preempt();
        Word::store(&self.0, value);
    }

    fn compare_exchange(&self, current: u32, new: u32) -> Result<(), u32> {
        world::preempt();
        Word::compare_exchange(&self.0, current, new)
    }
}

/// Poison means nothing here, since std cannot tell which coroutine is unwinding.
pub struct ManualLock<T>(Mutex<T>);

impl<T: Send> Lock<T> for ManualLock<T> {
    type Guard<'a>
        = MutexGuard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        world::preempt();
        let attempt = || match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        };
        attempt().unwrap_or_else(|| world::wait_for(attempt))
    }

    fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct ManualParker {
    token: AtomicBool,
}

impl Parker for ManualParker {
    fn park(&self, timeout: Option<Duration>) {
        let deadline = timeout.and_then(|timeout| world::now().checked_add(timeout));
        let jolts = world::jolts();
        world::wait_until(deadline, || {
            self.token.swap(false, SeqCst) || world::jolts() != jolts
        });
    }
}

impl Wake for ManualParker {
    fn wake(self: Arc<Self>) {
        world::preempt();
        self.token.store(true, SeqCst);
    }
}
