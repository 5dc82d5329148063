//! The `Platform` for harts with no operating system.

use alloc::{sync::Arc, task::Wake};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use core::time::Duration;

use threadwell::platform::{Local, Lock, Panic, Parker, Platform, SpawnError, ThreadMain};

use crate::{board, harts};

pub enum BareMetal {}

// SAFETY: the word and the lock are `core`'s and `spin`'s, each thread has a hart and a `Local` to
// itself, and no panic unwinds.
unsafe impl Platform for BareMetal {
    type Word = AtomicU32;
    type Lock<T: Send> = SpinLock<T>;
    type Parker = HartParker;
    type Thread = harts::Thread;
    type Spawner = ();

    fn spawn((): &(), main: ThreadMain) -> Result<Self::Thread, SpawnError> {
        harts::spawn(main).ok_or_else(|| "every hart is taken".into())
    }

    fn join(thread: Self::Thread) {
        harts::join(thread);
    }

    fn cpus() -> usize {
        board::HARTS - 1
    }

    fn now() -> Duration {
        board::now()
    }

    fn catch_panic<R>(f: impl FnOnce() -> R) -> Result<R, Panic> {
        Ok(f())
    }

    fn resume_panic(_: Panic) -> ! {
        unreachable!("no panic is ever caught")
    }

    fn panicking() -> bool {
        false
    }

    fn with_local<R>(f: impl FnOnce(&Local<Self>) -> R) -> R {
        harts::with_local(f)
    }
}

/// Spinning will do, since a hart that holds a lock is never preempted.
pub struct SpinLock<T>(spin::Mutex<T>);

impl<T: Send> Lock<T> for SpinLock<T> {
    type Guard<'a>
        = spin::MutexGuard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        Self(spin::Mutex::new(value))
    }

    fn lock(&self) -> Self::Guard<'_> {
        self.0.lock()
    }

    fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

#[derive(Default)]
pub struct HartParker {
    token: AtomicBool,
    /// Where it was last parked on. A nudge to the wrong hart does no harm.
    hart: AtomicUsize,
}

// Each side writes its own field and then reads the other's, so either the sleeper finds the token
// or the waker finds the hart.
impl Parker for HartParker {
    fn park(&self, timeout: Option<Duration>) {
        self.hart.store(board::hart(), SeqCst);
        let timeout = timeout.unwrap_or(Duration::MAX);
        board::wait_until(timeout, || self.token.swap(false, SeqCst));
    }
}

impl Wake for HartParker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.token.store(true, SeqCst);
        board::nudge(self.hart.load(SeqCst));
    }
}
