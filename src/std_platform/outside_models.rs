//! Catching the std pool inside a model, where the checker would see nothing of it.

use core::cell::Cell;

use crate::platform::Lock;

/// Fails the running model with this cause.
type Fail = fn(&str);

thread_local! {
    /// How many model threads on this thread of the system have met the pool. Under a checker's
    /// own entry point, nothing else shows that a model is running.
    static MODEL: Cell<(usize, Fail)> = const { Cell::new((0, |_| ())) };
}

/// Marks this thread of the system as a model's, until it is dropped.
pub(crate) struct InModel(());

impl InModel {
    pub(crate) fn new(fail: Fail) -> Self {
        MODEL.set((MODEL.get().0 + 1, fail));
        Self(())
    }
}

impl Drop for InModel {
    fn drop(&mut self) {
        let (threads, fail) = MODEL.get();
        MODEL.set((threads - 1, fail));
    }
}

#[inline]
pub(super) fn forbid_std() {
    if let (1.., fail) = MODEL.get() {
        fail(
            "the std pool is used inside a model, where the checker cannot see it: import \
             `ThreadPool`, `interrupted`, `sleep` and `on_interrupt` from `threadwell::loom` or \
             `threadwell::shuttle`, and not from `threadwell`",
        );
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
