//! The standard platform, with its parker, clock and thread starts handed to the [`World`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use threadwell::platform::{Local, Panic, Platform, SpawnError, Std, ThreadMain};

use crate::world::{Bed, World};

pub enum Watched {}

#[derive(Default)]
pub struct Spawner {
    pub refusing: AtomicBool,
    pub spawned: AtomicUsize,
}

// SAFETY: each thread has its own `Local`, and all else that soundness rests on is `Std`'s.
unsafe impl Platform for Watched {
    type Word = <Std as Platform>::Word;
    type Lock<T: Send> = <Std as Platform>::Lock<T>;
    type Parker = Bed;
    type Thread = <Std as Platform>::Thread;
    type Spawner = Arc<Spawner>;

    fn spawn(spawner: &Self::Spawner, main: ThreadMain) -> Result<Self::Thread, SpawnError> {
        if spawner.refusing.load(SeqCst) {
            return Err("the case refuses threads".into());
        }
        spawner.spawned.fetch_add(1, SeqCst);
        Ok(World::current().spawn(main))
    }

    fn join(thread: Self::Thread) {
        Std::join(thread);
    }

    fn cpus() -> usize {
        Std::cpus()
    }

    fn now() -> Duration {
        World::current().now()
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
        thread_local!(static LOCAL: Local<Watched> = const { Local::new() });
        LOCAL.with(f)
    }
}
