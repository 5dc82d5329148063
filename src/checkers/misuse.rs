//! Catching the std pool inside a model, where the checker would see nothing of it.

use core::cell::Cell;

use super::{failure, run};
use crate::platform::Lock;

thread_local! {
    /// How many model threads on this thread of the system have met the pool. Under a checker's
    /// own entry point, nothing else shows that a model is running.
    static MODEL_THREADS: Cell<usize> = const { Cell::new(0) };
}

/// Marks this thread of the system as a model's, until it is dropped.
pub(super) struct InModel(());

impl InModel {
    pub(super) fn new() -> Self {
        MODEL_THREADS.set(MODEL_THREADS.get() + 1);
        Self(())
    }
}

impl Drop for InModel {
    fn drop(&mut self) {
        MODEL_THREADS.set(MODEL_THREADS.get() - 1);
    }
}

/// Fails the model that is running on this thread, if there is one.
pub(crate) fn forbid_std() {
    let cause = "the std pool is used inside a model, where the checker cannot see it: import \
                 `ThreadPool`, `interrupted`, `sleep` and `on_interrupt` from `threadwell::loom` \
                 or `threadwell::shuttle`, and not from `threadwell`";
    if MODEL_THREADS.get() > 0 {
        if run::with(|_| ()).is_some() {
            failure::abandon(cause);
        }
        assert!(std::thread::panicking(), "{cause}");
    }
}

/// The std pool's lock, which a model must not take. That catches a pool that was built outside it.
#[derive(Debug)]
pub struct OutsideModels<L>(L);

impl<T, L: Lock<T>> Lock<T> for OutsideModels<L> {
    type Guard<'a>
        = L::Guard<'a>
    where
        L: 'a;

    fn new(value: T) -> Self {
        Self(L::new(value))
    }

    #[inline]
    fn lock(&self) -> L::Guard<'_> {
        forbid_std();
        self.0.lock()
    }

    fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}
