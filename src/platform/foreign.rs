//! Keeping the panics of foreign code from harming the pool (G9).

use core::{marker::PhantomData, ops::Deref};

use super::Platform;

/// Runs foreign code whose panic has nowhere to go.
pub(crate) fn contain<P: Platform>(f: impl FnOnce()) {
    // A payload's destructor may panic with another such payload, without end.
    const PAYLOADS: usize = 16;
    let mut result = P::catch_panic(f);
    for _ in 0..PAYLOADS {
        let Err(payload) = result else { return };
        result = P::catch_panic(|| drop(payload));
    }
    core::mem::forget(result);
}

/// A value whose destructor is foreign code.
pub(crate) struct Foreign<P: Platform, T>(Option<T>, PhantomData<P>);

impl<P: Platform, T> Foreign<P, T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value), PhantomData)
    }

    pub(crate) fn into_inner(mut self) -> T {
        self.0
            .take()
            .expect("the value is there until it is dropped")
    }
}

impl<P: Platform, T> Deref for Foreign<P, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
            .as_ref()
            .expect("the value is there until it is dropped")
    }
}

impl<P: Platform, T> Drop for Foreign<P, T> {
    fn drop(&mut self) {
        contain::<P>(|| drop(self.0.take()));
    }
}
