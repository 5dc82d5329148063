//! Words, locks and beds on loom.

use core::cell::Cell;
use core::ops::{Deref, DerefMut};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use loom::sync::{Mutex, MutexGuard};
use loom::thread;

use crate::checkers::backend::Bed;
use crate::checkers::failure::or_fail;
use crate::platform::{Lock, Word};

thread_local! {
    /// Whether loom tries other schedules at this point of the execution.
    pub(super) static EXPLORING: Cell<bool> = const { Cell::new(false) };
    /// Whether loom is exploring, in a model that asked for `Model::fuse_locks`.
    pub(super) static FUSING: Cell<bool> = const { Cell::new(false) };
    /// Whether the last thing that the running thread did was to take a lock.
    static JUST_LOCKED: Cell<bool> = const { Cell::new(false) };
}

/// Runs a scheduling point that may block.
pub(super) fn blocking<R>(point: impl FnOnce() -> R) -> R {
    JUST_LOCKED.set(false);
    or_fail(point)
}

#[derive(Debug)]
pub struct LoomLock<T> {
    mutex: Mutex<T>,
    held: AtomicBool,
}

impl<T> LoomLock<T> {
    /// While a thread holds a lock and has done nothing else, no other can tell that from its not
    /// having come yet, except by waiting. So a switch just after taking it shows nothing that a
    /// switch just before does not, and loom moves a switch that it may not make to that point.
    #[inline]
    fn acquire(&self) -> MutexGuard<'_, T> {
        let fused = JUST_LOCKED.take() && FUSING.get() && !self.held.load(Relaxed);
        or_fail(|| {
            fused.then(loom::stop_exploring);
            let guard = self.mutex.lock().expect("loom reports no poison");
            fused.then(loom::explore);
            guard
        })
    }
}

#[derive(Debug)]
pub struct LoomGuard<'a, T> {
    guard: MutexGuard<'a, T>,
    held: &'a AtomicBool,
}

impl<T: Send> Lock<T> for LoomLock<T> {
    type Guard<'a>
        = LoomGuard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        let (mutex, held) = (Mutex::new(value), AtomicBool::new(false));
        Self { mutex, held }
    }

    fn lock(&self) -> LoomGuard<'_, T> {
        let (guard, held) = (self.acquire(), &self.held);
        held.store(true, Relaxed);
        JUST_LOCKED.set(true);
        LoomGuard { guard, held }
    }

    fn get_mut(&mut self) -> &mut T {
        self.mutex.get_mut().expect("loom reports no poison")
    }
}

impl<T> Deref for LoomGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for LoomGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

impl<T> Drop for LoomGuard<'_, T> {
    fn drop(&mut self) {
        self.held.store(false, Relaxed);
        JUST_LOCKED.set(false);
    }
}

/// Loom's own atomics are weaker than `SeqCst`, and it misses outcomes of a load and a later
/// compare-and-swap. A lock that is released at once is one scheduling point, and is exact.
impl Word for LoomLock<u32> {
    #[inline]
    fn new(value: u32) -> Self {
        Lock::new(value)
    }

    #[inline]
    fn load(&self) -> u32 {
        *self.acquire()
    }

    #[inline]
    fn store(&self, value: u32) {
        *self.acquire() = value;
    }

    #[inline]
    fn compare_exchange(&self, current: u32, new: u32) -> Result<(), u32> {
        let mut word = self.acquire();
        if *word != current {
            return Err(*word);
        }
        *word = new;
        Ok(())
    }

    #[inline]
    fn fetch_add(&self, value: u32) -> u32 {
        let mut word = self.acquire();
        let before = *word;
        *word = before.wrapping_add(value);
        before
    }
}

/// Loom can lose the token of a thread that is not parked, so only a parked one is unparked.
#[derive(Debug, Default)]
pub struct LoomBed {
    sleeper: std::sync::Mutex<Option<thread::Thread>>,
    roused: AtomicBool,
}

impl Bed for LoomBed {
    #[inline]
    fn sleep(&self) {
        while !self.roused.swap(false, Relaxed) {
            *self.sleeper.lock().expect("nothing panics under it") = Some(thread::current());
            blocking(thread::park);
        }
    }

    #[inline]
    fn rouse(&self) {
        self.roused.store(true, Relaxed);
        if let Some(sleeper) = self.sleeper.lock().expect("nothing panics under it").take() {
            sleeper.unpark();
        }
    }
}
