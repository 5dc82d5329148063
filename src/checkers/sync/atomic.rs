//! A stand-in for the atomic integers and `AtomicBool`.

use alloc::format;
use core::ops::{BitAnd, BitOr, BitXor};
use core::{any::type_name, fmt, num::Wrapping, panic::Location, sync::atomic::Ordering};
use std::sync;

use super::{Object, peek};
use crate::checkers::{backend::Backend, run, timeline::What};

/// As the types of [`std::sync::atomic`], inside a model. Every ordering counts as `SeqCst`: to
/// check a weaker one, use loom's own atomics.
pub struct Atomic<T, B: Backend> {
    object: Object<B>,
    value: sync::Mutex<T>,
}

/// Declares methods that combine the value with an operand, and give the value before.
macro_rules! fetch {
    ($($name:ident where ($($bounds:tt)*) = $combine:expr;)*) => {$(
        #[doc = concat!("As std's `", stringify!($name), "`.")]
        #[track_caller]
        pub fn $name(&self, operand: T, _: Ordering) -> T where $($bounds)* {
            let combine: fn(T, T) -> T = $combine;
            self.step(|old| Some(combine(old, operand))).unwrap_or_else(|old| old)
        }
    )*};
}

impl<T: Copy + Ord + fmt::Debug, B: Backend> Atomic<T, B> {
    /// One that holds `value`.
    pub fn new(value: T) -> Self {
        Self {
            object: Object::new(&format!("Atomic<{}>", type_name::<T>())),
            value: sync::Mutex::new(value),
        }
    }

    #[track_caller]
    fn step(&self, change: impl FnOnce(T) -> Option<T>) -> Result<T, T> {
        self.object.reach();
        let old = *peek(&self.value);
        let new = change(old);
        *peek(&self.value) = new.unwrap_or(old);
        let name = &self.object.name;
        let text = match new {
            Some(new) => format!("{name}: {old:?} -> {new:?}"),
            None => format!("{name} is {old:?}"),
        };
        run::record_at::<B>(What::Synced(text), Location::caller());
        new.map(|_| old).ok_or(old)
    }

    /// Reads the value.
    #[track_caller]
    pub fn load(&self, _: Ordering) -> T {
        self.step(|_| None).unwrap_or_else(|old| old)
    }

    /// Writes `value`.
    #[track_caller]
    pub fn store(&self, value: T, ordering: Ordering) {
        self.swap(value, ordering);
    }

    /// Writes `new` if the value is `current`, and gives the value before.
    ///
    /// # Errors
    /// The value that it held instead.
    #[track_caller]
    pub fn compare_exchange(&self, current: T, new: T, _: Ordering, _: Ordering) -> Result<T, T> {
        self.step(|old| (old == current).then_some(new))
    }

    /// As [`compare_exchange`](Self::compare_exchange). It never fails spuriously.
    #[track_caller]
    pub fn compare_exchange_weak(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        self.compare_exchange(current, new, success, failure)
    }

    /// Writes what `change` makes of the value, and gives the value before.
    ///
    /// # Errors
    /// The value for which `change` gave `None`.
    #[track_caller]
    pub fn try_update(
        &self,
        set: Ordering,
        fetch: Ordering,
        mut change: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        let mut old = self.load(fetch);
        loop {
            match self.compare_exchange(old, change(old).ok_or(old)?, set, fetch) {
                Ok(old) => return Ok(old),
                Err(now) => old = now,
            }
        }
    }

    /// As [`try_update`](Self::try_update), for a `change` that always gives a value.
    #[track_caller]
    pub fn update(&self, set: Ordering, fetch: Ordering, mut change: impl FnMut(T) -> T) -> T {
        let (Ok(old) | Err(old)) = self.try_update(set, fetch, |old| Some(change(old)));
        old
    }

    /// The value.
    pub fn into_inner(self) -> T {
        *peek(&self.value)
    }

    fetch! {
        swap where () = |_, new| new;
        fetch_max where () = T::max;
        fetch_min where () = T::min;
        fetch_and where (T: BitAnd<Output = T>) = T::bitand;
        fetch_or where (T: BitOr<Output = T>) = T::bitor;
        fetch_xor where (T: BitXor<Output = T>) = T::bitxor;
        fetch_add where (Wrapping<T>: core::ops::Add<Output = Wrapping<T>>) =
            |old, more| (Wrapping(old) + Wrapping(more)).0;
        fetch_sub where (Wrapping<T>: core::ops::Sub<Output = Wrapping<T>>) =
            |old, less| (Wrapping(old) - Wrapping(less)).0;
    }
}

impl<T: Copy + Ord + fmt::Debug + Default, B: Backend> Default for Atomic<T, B> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: fmt::Debug, B: Backend> fmt::Debug for Atomic<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        peek(&self.value).fmt(f)
    }
}
