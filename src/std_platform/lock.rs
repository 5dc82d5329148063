//! A mutex that backs off before it blocks.

use std::hint::spin_loop;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::platform::Lock;

/// Staying away from a busy lock lets its holder take it again while the cache line is still its
/// own, so work is done in batches.
#[derive(Debug)]
pub struct PatientLock<T>(Mutex<T>);

impl<T: Send> Lock<T> for PatientLock<T> {
    type Guard<'a>
        = MutexGuard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, T> {
        self.0
            .try_lock()
            .ok()
            .unwrap_or_else(|| self.lock_contended())
    }

    fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> PatientLock<T> {
    #[cold]
    fn lock_contended(&self) -> MutexGuard<'_, T> {
        for round in 0..8 {
            if round < 3 {
                (0..8 << round).for_each(|_| spin_loop());
            } else {
                thread::yield_now();
            }
            if let Ok(guard) = self.0.try_lock() {
                return guard;
            }
        }
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
