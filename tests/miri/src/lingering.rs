//! The std platform, but a thread that wakes another then stands still until that one is done.
//!
//! So whatever the waker still holds on its stack is there when the other frees it. Miri's random
//! switches would hardly ever leave a thread behind for that long.

use std::sync::Arc;
use std::task::Wake;
use std::{thread, time::Duration};

use threadwell::platform::{Local, Panic, Parker, Platform, SpawnError, Std, ThreadMain};

pub type ThreadPool = threadwell::generic::ThreadPool<Lingering>;

/// Lets the other threads run until they block. Miri's clock then jumps, so it takes no time.
pub fn linger() {
    thread::sleep(Duration::from_millis(if cfg!(miri) { 1000 } else { 1 }));
}

pub enum Lingering {}

// SAFETY: it is `Std`, with a slower parker.
unsafe impl Platform for Lingering {
    type Word = <Std as Platform>::Word;
    type Lock<T: Send> = <Std as Platform>::Lock<T>;
    type Parker = SlowWaker;
    type Thread = <Std as Platform>::Thread;
    type Spawner = <Std as Platform>::Spawner;

    fn spawn(spawner: &Self::Spawner, main: ThreadMain) -> Result<Self::Thread, SpawnError> {
        Std::spawn(spawner, main)
    }

    fn join(thread: Self::Thread) {
        Std::join(thread);
    }

    fn cpus() -> usize {
        Std::cpus()
    }

    fn now() -> Duration {
        Std::now()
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
        thread_local!(static LOCAL: Local<Lingering> = const { Local::new() });
        LOCAL.with(f)
    }
}

#[derive(Default)]
pub struct SlowWaker(Arc<<Std as Platform>::Parker>);

impl Parker for SlowWaker {
    fn park(&self, timeout: Option<Duration>) {
        self.0.park(timeout);
    }
}

impl Wake for SlowWaker {
    fn wake(self: Arc<Self>) {
        self.0.wake_by_ref();
        linger();
    }
}
