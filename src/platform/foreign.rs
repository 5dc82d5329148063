//! Keeping the panics of foreign code from harming the pool (G9).

use alloc::string::String;
use core::mem::{self, DropGuard};
use core::ops::{Deref, DerefMut};
use core::{any::Any, marker::PhantomData};

use super::{Panic, Platform};

/// Runs foreign code whose panic has nowhere to go.
pub(crate) fn contain<P: Platform>(f: impl FnOnce()) {
    // A payload's destructor may panic with another such payload, without end.
    const PAYLOADS: usize = 16;
    let mut result = P::catch_panic(f);
    for _ in 0..PAYLOADS {
        let Err(payload) = result else { return };
        result = P::catch_panic(|| drop(payload));
    }
    mem::forget(result);
}

/// Runs `f`, and aborts the process if it unwinds. For code during which other threads borrow from
/// this stack, so `f` must catch the panics of foreign code itself.
pub(crate) fn abort_on_unwind<R>(f: impl FnOnce() -> R) -> R {
    // A panic in a destructor during unwinding is `core`'s only way to abort.
    let abort = DropGuard::new((), |()| {
        panic!("the platform unwound while another thread borrows from this one")
    });
    let result = f();
    DropGuard::dismiss(abort);
    result
}

/// The text of a panic that was raised with one.
pub(crate) fn panic_message(panic: &Panic) -> Option<&str> {
    payload_message(&**panic)
}

/// The same, for a payload outside its box.
pub(crate) fn payload_message(payload: &(dyn Any + Send)) -> Option<&str> {
    let literal = payload.downcast_ref::<&str>().copied();
    literal.or_else(|| payload.downcast_ref::<String>().map(String::as_str))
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

impl<P: Platform, T> DerefMut for Foreign<P, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0
            .as_mut()
            .expect("the value is there until it is dropped")
    }
}
