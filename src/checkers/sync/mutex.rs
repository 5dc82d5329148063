//! A stand-in for `std::sync::Mutex`.

use alloc::{format, sync::Arc, vec::Vec};
use core::ops::{Deref, DerefMut};
use core::{any::type_name, fmt, mem, panic::Location};
use std::sync::{self, LockResult, PoisonError, TryLockError, TryLockResult};

use super::{Object, peek};
use crate::checkers::backend::{Backend, Bed};
use crate::checkers::{stage, thread::column};

/// As [`std::sync::Mutex`], inside a model.
pub struct Mutex<T: ?Sized, B: Backend> {
    object: Object<B>,
    state: sync::Mutex<State<B>>,
    /// Never contended, since only the holder takes it.
    value: sync::Mutex<T>,
}

struct State<B: Backend> {
    holder: Option<usize>,
    waiters: Vec<(usize, Arc<B::Bed>)>,
}

/// Holds a [`Mutex`].
#[must_use]
pub struct MutexGuard<'a, T: ?Sized, B: Backend> {
    // Dropped first, so that the value is free by the time that another thread holds the mutex.
    value: sync::MutexGuard<'a, T>,
    hold: Hold<'a, T, B>,
}

struct Hold<'a, T: ?Sized, B: Backend> {
    mutex: &'a Mutex<T, B>,
    line: &'static Location<'static>,
}

/// `VecDeque` for `alloc::collections::VecDeque<u8>`, and `_` for a type that has no name.
fn short_name<T>() -> &'static str {
    let path = type_name::<T>().split('<').next();
    let path = path.filter(|path| path.starts_with(char::is_alphabetic));
    path.and_then(|path| path.rsplit("::").next())
        .unwrap_or("_")
}

impl<T, B: Backend> Mutex<T, B> {
    /// An unlocked mutex around `value`.
    pub fn new(value: T) -> Self {
        let (holder, waiters) = (None, Vec::new());
        Self {
            object: Object::new(&format!("Mutex<{}>", short_name::<T>())),
            state: sync::Mutex::new(State { holder, waiters }),
            value: sync::Mutex::new(value),
        }
    }

    /// The value.
    ///
    /// # Errors
    /// If the mutex is poisoned.
    pub fn into_inner(self) -> LockResult<T> {
        self.value.into_inner()
    }
}

impl<T: ?Sized, B: Backend> Mutex<T, B> {
    /// Waits for the mutex.
    ///
    /// # Errors
    /// If it is poisoned.
    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T, B>> {
        let (thread, line) = (column::<B>(), Location::caller());
        while let Err(holder) = self.claim(thread) {
            let bed = Arc::new(B::Bed::default());
            peek(&self.state).waiters.push((thread, bed.clone()));
            self.object.record_wait(Some(holder), line);
            stage::sleeps(thread);
            bed.sleep();
        }
        self.guard(line)
    }

    /// Takes the mutex if it is free.
    ///
    /// # Errors
    /// If it is held or poisoned.
    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T, B>> {
        if self.claim(column::<B>()).is_err() {
            self.object.record("fails to lock", Location::caller());
            return Err(TryLockError::WouldBlock);
        }
        Ok(self.guard(Location::caller())?)
    }

    /// The value, for an owner that shares the mutex with nobody.
    ///
    /// # Errors
    /// If it is poisoned.
    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        self.value.get_mut()
    }

    /// Makes `thread` the holder, or gives the one that is.
    fn claim(&self, thread: usize) -> Result<(), usize> {
        self.object.reach();
        let mut state = peek(&self.state);
        state.holder.map_or(Ok(()), Err)?;
        state.holder = Some(thread);
        Ok(())
    }

    fn guard(&self, line: &'static Location<'static>) -> LockResult<MutexGuard<'_, T, B>> {
        self.object.record("locks", line);
        let hold = Hold { mutex: self, line };
        match self.value.lock() {
            Ok(value) => Ok(MutexGuard { value, hold }),
            Err(poisoned) => {
                let value = poisoned.into_inner();
                Err(PoisonError::new(MutexGuard { value, hold }))
            }
        }
    }
}

impl<'a, T: ?Sized, B: Backend> MutexGuard<'a, T, B> {
    /// Unlocks the mutex at `line`, and gives it.
    pub(super) fn unlock(mut self, line: &'static Location<'static>) -> &'a Mutex<T, B> {
        self.hold.line = line;
        self.hold.mutex
    }
}

impl<T: ?Sized, B: Backend> Drop for Hold<'_, T, B> {
    fn drop(&mut self) {
        let Mutex { object, state, .. } = self.mutex;
        // This point lets `try_lock` fail. But to a thread that ran now, std would say that it is
        // the one which panics.
        if !std::thread::panicking() {
            object.reach();
        }
        object.record("unlocks", self.line);
        peek(state).holder = None;
        let waiters = mem::take(&mut peek(state).waiters);
        for (thread, bed) in waiters {
            stage::woke(thread);
            bed.rouse();
        }
    }
}

impl<T: ?Sized, B: Backend> Deref for MutexGuard<'_, T, B> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: ?Sized, B: Backend> DerefMut for MutexGuard<'_, T, B> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: Default, B: Backend> Default for Mutex<T, B> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T, B: Backend> From<T> for Mutex<T, B> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug, B: Backend> fmt::Debug for Mutex<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: ?Sized + fmt::Debug, B: Backend> fmt::Debug for MutexGuard<'_, T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}
