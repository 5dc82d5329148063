//! A stand-in for `std::sync::Condvar`.

use alloc::{collections::VecDeque, sync::Arc, task::Wake};
use core::{fmt, mem, panic::Location, time::Duration};
use std::sync::{self, LockResult, PoisonError};

use super::{MutexGuard, Object, peek};
use crate::checkers::backend::Backend;
use crate::checkers::{clock, parker::Parker};
use crate::platform::Parker as _;

/// As [`std::sync::Condvar`], inside a model. `Fault::SpuriousWakeup` strikes its waits, and
/// `TimedWaits` rules those with a time-out. `notify_one` wakes the oldest waiter.
pub struct Condvar<B: Backend> {
    object: Object<B>,
    waiters: sync::Mutex<VecDeque<Arc<Parker<B>>>>,
}

/// Whether a timed wait on a [`Condvar`] ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    /// Whether it did.
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

type Timed<'a, T, B> = LockResult<(MutexGuard<'a, T, B>, WaitTimeoutResult)>;

fn map<T, U>(result: LockResult<T>, f: impl FnOnce(T) -> U) -> LockResult<U> {
    match result {
        Ok(value) => Ok(f(value)),
        Err(poisoned) => Err(PoisonError::new(f(poisoned.into_inner()))),
    }
}

impl<B: Backend> Condvar<B> {
    /// One that nobody waits on.
    pub fn new() -> Self {
        Self {
            object: Object::new("Condvar"),
            waiters: sync::Mutex::default(),
        }
    }

    /// Unlocks the mutex, waits to be notified, and locks it again.
    ///
    /// # Errors
    /// If the mutex is poisoned, as for the other waits.
    #[track_caller]
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T, B>) -> LockResult<MutexGuard<'a, T, B>> {
        map(self.wait_timeout(guard, Duration::MAX), |(guard, _)| guard)
    }

    /// Waits for as long as `condition` holds.
    #[track_caller]
    pub fn wait_while<'a, T>(
        &self,
        guard: MutexGuard<'a, T, B>,
        condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<MutexGuard<'a, T, B>> {
        let waited = self.wait_timeout_while(guard, Duration::MAX, condition);
        map(waited, |(guard, _)| guard)
    }

    /// As [`wait`](Self::wait), for at most `timeout`.
    #[track_caller]
    pub fn wait_timeout<'a, T>(
        &self,
        guard: MutexGuard<'a, T, B>,
        timeout: Duration,
    ) -> Timed<'a, T, B> {
        let (parker, line) = (Arc::<Parker<B>>::default(), Location::caller());
        self.object.reach();
        peek(&self.waiters).push_back(parker.clone());
        let mutex = guard.unlock(line);
        self.object.record_wait(None, line);
        let deadline = clock::deadline(timeout);
        parker.park((timeout != Duration::MAX).then_some(timeout));
        self.object.reach();
        let unnotified = {
            let mut waiters = peek(&self.waiters);
            let place = waiters.iter().position(|it| Arc::ptr_eq(it, &parker));
            place.and_then(|place| waiters.remove(place)).is_some()
        };
        let result = WaitTimeoutResult(unnotified && clock::now::<B>() >= deadline);
        map(mutex.lock(), |guard| (guard, result))
    }

    /// As [`wait_while`](Self::wait_while), for at most `timeout`.
    #[track_caller]
    pub fn wait_timeout_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T, B>,
        timeout: Duration,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> Timed<'a, T, B> {
        let deadline = clock::deadline(timeout);
        while condition(&mut guard) {
            let left = match deadline {
                Duration::MAX => deadline,
                _ => deadline.saturating_sub(clock::now::<B>()),
            };
            if left.is_zero() {
                return Ok((guard, WaitTimeoutResult(true)));
            }
            guard = self.wait_timeout(guard, left)?.0;
        }
        Ok((guard, WaitTimeoutResult(false)))
    }

    /// Wakes one waiter, if there is any.
    #[track_caller]
    pub fn notify_one(&self) {
        self.object.reach();
        self.object.record("notifies one on", Location::caller());
        let waiter = peek(&self.waiters).pop_front();
        waiter.into_iter().for_each(Wake::wake);
    }

    /// Wakes every waiter.
    #[track_caller]
    pub fn notify_all(&self) {
        self.object.reach();
        self.object.record("notifies all on", Location::caller());
        let waiters = mem::take(&mut *peek(&self.waiters));
        waiters.into_iter().for_each(Wake::wake);
    }
}

impl<B: Backend> Default for Condvar<B> {
    fn default() -> Self {
        Self::new()
    }
}

impl<B: Backend> fmt::Debug for Condvar<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Condvar").finish_non_exhaustive()
    }
}
