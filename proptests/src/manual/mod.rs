//! A platform on which nothing happens unless the test says so. Its threads are coroutines of the
//! test's own thread, and its clock is a number, so keep-alive is exact and nothing sleeps.

pub(crate) mod world;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{task::Wake, time::Duration};

use threadwell::platform::{Local, Lock, Panic, Parker, Platform, SpawnError, Std, ThreadMain};
use world::{Rank, ThreadId};

pub(crate) enum Manual {}

// SAFETY: the word, the lock and the catching of panics are std's, and each coroutine has its own
// `Local`.
unsafe impl Platform for Manual {
    type Word = AtomicU32;
    type Lock<T: Send> = ManualLock<T>;
    type Parker = ManualParker;
    type Thread = ThreadId;
    type Spawner = ();

    fn spawn((): &(), main: ThreadMain) -> Result<ThreadId, SpawnError> {
        if world::refuses_threads() {
            return Err("the test refuses threads".into());
        }
        Ok(world::spawn(Rank::Worker, main))
    }

    fn join(thread: ThreadId) {
        world::wait_for(|| world::has_exited(thread).then_some(()));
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

pub(crate) struct ManualLock<T>(Mutex<T>);

impl<T: Send> Lock<T> for ManualLock<T> {
    type Guard<'a>
        = MutexGuard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        let attempt = || self.0.try_lock().ok();
        attempt().unwrap_or_else(|| world::wait_for(attempt))
    }

    fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().expect("nothing panics under a lock")
    }
}

#[derive(Default)]
pub(crate) struct ManualParker {
    token: AtomicBool,
}

impl Parker for ManualParker {
    fn park(&self, timeout: Option<Duration>) {
        let deadline = timeout.and_then(|timeout| world::now().checked_add(timeout));
        let jolts = world::jolts();
        world::wait_for(|| {
            let expired = deadline.is_some_and(|deadline| world::now() >= deadline);
            (self.token.swap(false, SeqCst) || expired || world::jolts() != jolts).then_some(())
        });
    }
}

impl Wake for ManualParker {
    fn wake(self: Arc<Self>) {
        self.token.store(true, SeqCst);
    }
}
