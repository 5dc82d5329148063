//! A checker as a platform.

use alloc::sync::Arc;
use core::{fmt, marker::PhantomData, time::Duration};
use std::panic::{self, AssertUnwindSafe};

use super::backend::Backend;
use super::lock::Lock;
use super::parker::Parker;
use super::spawner::Spawner;
use super::thread::{self, Thread};
use super::{clock, failure, run, timeline::What};
use crate::platform::{ConfigError, Local, Panic, Platform, SpawnError, Step, TaskId, ThreadMain};

/// Runs the pool on a model checker's threads.
pub struct Checked<B>(!, PhantomData<B>);

// SAFETY: both checkers have sequentially consistent words and exclusive locks, and
// `catch_panic` is `catch_unwind`. The clock never goes back, and no borrow relies on its pace.
unsafe impl<B: Backend> Platform for Checked<B> {
    type Word = B::Word;
    type Lock<T: Send> = Lock<T, B>;
    type Parker = Parker<B>;
    type Thread = Thread<(), B>;
    type Spawner = Spawner;

    const SMALL_THRESHOLDS: bool = true;

    fn check(spawner: &Spawner) -> Result<(), ConfigError> {
        spawner.check()
    }

    fn spawn(spawner: &Spawner, main: ThreadMain) -> Result<Self::Thread, SpawnError> {
        spawner.spawn(main)
    }

    fn join(thread: Self::Thread) {
        thread.join();
    }

    fn inline_stack(spawner: &Spawner) -> usize {
        spawner.inline_stack()
    }

    /// The least that lets two tasks race.
    fn cpus() -> usize {
        2
    }

    fn now() -> Duration {
        clock::now::<B>()
    }

    fn catch_panic<R>(f: impl FnOnce() -> R) -> Result<R, Panic> {
        panic::catch_unwind(AssertUnwindSafe(f)).inspect_err(failure::caught::<B>)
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

    /// One for each thread, as on std, so that a late wake-up reaches that thread's next wait.
    fn parker() -> Arc<Self::Parker> {
        thread::with_context(|context| context.parker.get_or_init(Arc::default).clone())
    }

    fn record(step: Step) {
        match step {
            Step::Idle(_) => thread::with_context::<B, _>(|context| context.idle.set(true)),
            Step::Waits(_) => thread::with_context::<B, _>(|context| context.waits.set(true)),
            _ => {}
        }
        run::record::<B>(What::Step(step));
    }

    fn record_name<'a>(task: TaskId, name: impl FnOnce() -> Option<&'a str>) {
        if let Some(name) = name() {
            run::with(|run| run.timeline.task_names.insert(task, name.into()));
        }
    }
}

impl<B> fmt::Debug for Checked<B> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {}
    }
}
