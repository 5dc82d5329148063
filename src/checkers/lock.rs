//! The pool's locks on a checker, with a record of who holds which.

use alloc::{format, vec::Vec};
use core::ops::{Deref, DerefMut};
use core::{any::type_name, fmt};

use super::backend::Backend;
use super::{failure, run, thread::column};
use crate::platform;

/// A lock's number within its execution, and the type that it guards.
type Name = (usize, &'static str);

/// What one execution has done with its locks.
#[derive(Default)]
pub(super) struct Locks {
    made: usize,
    /// With the column of the thread that holds it.
    held: Vec<(usize, Name)>,
    /// Each lock that was held, with one that was taken meanwhile.
    order: Vec<(usize, usize)>,
}

impl Locks {
    #[inline]
    pub(super) fn held_by(&self, thread: usize) -> impl Iterator<Item = Name> {
        let own = self.held.iter().filter(move |held| held.0 == thread);
        own.map(|held| held.1)
    }

    fn precedes(&self, first: usize, last: usize) -> bool {
        let mut next = self.order.iter().filter(|pair| pair.0 == first);
        first == last || next.any(|pair| self.precedes(pair.1, last))
    }

    /// Notes that `thread` wants `lock`, unless it holds one that should have come later.
    #[inline]
    fn add_order(&mut self, thread: usize, lock: usize) -> Result<(), Name> {
        for &(holder, outer) in &self.held {
            if holder == thread && !self.order.contains(&(outer.0, lock)) {
                if self.precedes(lock, outer.0) {
                    return Err(outer);
                }
                self.order.push((outer.0, lock));
            }
        }
        Ok(())
    }
}

/// The checkers' lock. Taking two in both orders fails the model, whether or not this schedule
/// deadlocks on them: with fused locks none would.
pub struct Lock<T: Send, B: Backend> {
    number: usize,
    lock: B::Lock<T>,
}

/// Holds a [`Lock`].
pub struct Guard<'a, T: Send + 'a, B: Backend> {
    number: usize,
    guard: <B::Lock<T> as platform::Lock<T>>::Guard<'a>,
}

impl<T: Send, B: Backend> platform::Lock<T> for Lock<T, B> {
    type Guard<'a>
        = Guard<'a, T, B>
    where
        T: 'a;

    fn new(value: T) -> Self {
        let number = run::with(|run| {
            run.locks.made += 1;
            run.locks.made
        });
        Self {
            number: number.unwrap_or(0),
            lock: platform::Lock::new(value),
        }
    }

    fn lock(&self) -> Guard<'_, T, B> {
        let (thread, number, name) = (column::<B>(), self.number, type_name::<T>());
        if let Some(Err((_, outer))) = run::with(|run| run.locks.add_order(thread, number)) {
            failure::abandon(&format!(
                "lock order: the lock around {name} is taken both before and after that around {outer}"
            ));
        }
        let guard = self.lock.lock();
        run::with(|run| run.locks.held.push((thread, (number, name))));
        Guard { number, guard }
    }

    fn get_mut(&mut self) -> &mut T {
        self.lock.get_mut()
    }
}

impl<T: Send, B: Backend> Deref for Guard<'_, T, B> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T: Send, B: Backend> DerefMut for Guard<'_, T, B> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

impl<T: Send, B: Backend> Drop for Guard<'_, T, B> {
    fn drop(&mut self) {
        run::with(|run| run.locks.held.retain(|(_, name)| name.0 != self.number));
    }
}

impl<T: Send, B: Backend> fmt::Debug for Lock<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lock").finish_non_exhaustive()
    }
}

impl<T: Send, B: Backend> fmt::Debug for Guard<'_, T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").finish_non_exhaustive()
    }
}
