//! A checker as a platform.

use alloc::sync::Arc;
use core::{convert::Infallible, fmt, marker::PhantomData, time::Duration};
use std::panic::{self, AssertUnwindSafe};

use super::backend::Backend;
use super::parker::{Parker, Sleeper};
use super::script::{self, Fault};
use super::thread::{self, Role, Thread};
use super::{run, timeline::What};
use crate::platform::{Local, Panic, Platform, SpawnError, Step, ThreadMain};

/// Runs the pool on a model checker's threads.
pub struct Checked<B>(Infallible, PhantomData<B>);

// SAFETY: both checkers have sequentially consistent words and exclusive locks, and
// `catch_panic` is `catch_unwind`. Each thread has a clock of its own, on which no borrow relies.
unsafe impl<B: Backend> Platform for Checked<B> {
    type Word = B::Word;
    type Lock<T: Send> = B::Lock<T>;
    type Parker = Parker<B>;
    type Thread = Thread<(), B>;
    type Spawner = ();

    fn spawn((): &(), main: ThreadMain) -> Result<Self::Thread, SpawnError> {
        if script::strikes_here::<B>(Fault::RefusedSpawn) {
            run::record::<B>(What::Fault(Fault::RefusedSpawn));
            return Err("the model refused this thread".into());
        }
        Ok(Thread::spawn(Role::Worker, main))
    }

    fn join(thread: Self::Thread) {
        thread.join();
    }

    /// The least that lets two tasks race.
    fn cpus() -> usize {
        2
    }

    fn now() -> Duration {
        thread::with_context::<B, _>(|context| context.clock.get())
    }

    fn catch_panic<R>(f: impl FnOnce() -> R) -> Result<R, Panic> {
        panic::catch_unwind(AssertUnwindSafe(f)).inspect_err(run::caught::<B>)
    }

    fn resume_panic(panic: Panic) -> ! {
        panic::resume_unwind(panic)
    }

    fn panicking() -> bool {
        std::thread::panicking()
    }

    fn with_local<R>(f: impl FnOnce(&Local<Self>) -> R) -> R {
        thread::with_context(|context| f(&context.local))
    }

    fn parker() -> Arc<Self::Parker> {
        Arc::new(Parker::new(Sleeper::Caller))
    }

    fn record(step: Step) {
        run::record::<B>(What::Step(step));
    }
}

impl<B> fmt::Debug for Checked<B> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {}
    }
}
