//! Room for bare tasks that do not fit in three words.
//!
//! Allocating on one thread and freeing on another costs several times what the queue does. So
//! tasks that follow each other share a block, which is freed when the last of them has left it.
//! One task keeps its whole block, so this is only for tasks that leave in the order of arrival.

use alloc::sync::Arc;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::{cell::UnsafeCell, iter, marker::PhantomData, ptr};

use spin::mutex::SpinMutex;

use super::bare::{OwningScope, fits};
use super::{Bare, BareTask, Runnable, TaskName};
use crate::platform::Platform;

const SMALLEST_BLOCK: usize = 1 << 9;
const LARGEST_BLOCK: usize = 1 << 14;
/// So many tasks after a refusal go elsewhere, or each accepted task of a full pool would keep a
/// block of refused ones.
const SKIPPED: u32 = 1024;

#[repr(transparent)]
struct Byte(UnsafeCell<MaybeUninit<u8>>);

// SAFETY: a byte is reached only through the one `InBlock` that covers it.
unsafe impl Sync for Byte {}

/// Nobody waits for its lock, so the checkers need not see it.
#[derive(Default)]
pub(crate) struct Arena(SpinMutex<Cursor>);

/// Hands out each byte of the newest block once, from left to right.
#[derive(Default)]
struct Cursor {
    block: Arc<[Byte]>,
    used: usize,
    skips: u32,
}

/// The bytes that a `T` needs, wherever they begin.
const fn worst_case<T>() -> usize {
    size_of::<T>() + (align_of::<T>() - 1)
}

impl Arena {
    /// Stores `task` here if that pays, and otherwise as [`Bare::borrowing`] does.
    ///
    /// # Safety
    /// As for [`Bare::borrowing`].
    #[inline]
    pub(crate) unsafe fn store<P: Platform, T: BareTask<P>>(
        arena: Option<&Self>,
        task: T,
    ) -> Bare<P> {
        // A larger task would leave much of a block unused.
        if const { !fits::<T>() && worst_case::<T>() <= LARGEST_BLOCK / 16 }
            && let Some(mut cursor) = arena.and_then(|arena| arena.0.try_lock())
        {
            if cursor.skips == 0 {
                // SAFETY: the caller answers for what the task borrows.
                return unsafe { Bare::borrowing(cursor.write(task)) };
            }
            cursor.skips -= 1;
        }
        // SAFETY: as above.
        unsafe { Bare::borrowing(task) }
    }

    /// Follows a task that did not enter the queue, or was evicted from it.
    pub(crate) fn note_refusal(&self) {
        if let Some(mut cursor) = self.0.try_lock() {
            cursor.skips = SKIPPED;
        }
    }
}

impl Cursor {
    #[inline]
    fn write<T>(&mut self, task: T) -> InBlock<T> {
        if self.block.len() - self.used < worst_case::<T>() {
            self.start_block(worst_case::<T>());
        }
        let address = self.block.as_ptr().addr() + self.used;
        let start = self.used + (address.wrapping_neg() & (align_of::<T>() - 1));
        self.used = start + size_of::<T>();
        let stored = InBlock {
            block: self.block.clone(),
            start,
            task: PhantomData,
        };
        // SAFETY: the bytes are within the block, aligned for `T`, and in no other use.
        unsafe { ptr::write(stored.address(), task) };
        stored
    }

    #[cold]
    fn start_block(&mut self, needed: usize) {
        let bytes = (2 * self.block.len().max(needed)).clamp(SMALLEST_BLOCK, LARGEST_BLOCK);
        // Zeroing takes the cache misses in one sweep, and not one for each task.
        let zeroes = iter::repeat_with(|| Byte(UnsafeCell::new(MaybeUninit::zeroed())));
        (self.block, self.used) = (zeroes.take(bytes).collect(), 0);
    }
}

/// Owns a task that lies in a block.
struct InBlock<T> {
    block: Arc<[Byte]>,
    start: usize,
    task: PhantomData<T>,
}

impl<T> InBlock<T> {
    fn address(&self) -> *mut T {
        UnsafeCell::raw_get(self.block.as_ptr().wrapping_add(self.start).cast())
    }

    /// Lets go of the block, which a long task or a job would otherwise keep.
    #[inline]
    fn into_inner(self) -> T {
        let this = ManuallyDrop::new(self);
        // SAFETY: a live `T` lies there, and `this` is not used again.
        let (task, _block) = unsafe { (this.address().read(), ptr::read(&this.block)) };
        task
    }
}

impl<T> Drop for InBlock<T> {
    fn drop(&mut self) {
        // SAFETY: a live `T` lies there, and this is its last use.
        unsafe { self.address().drop_in_place() }
    }
}

impl<P: Platform, T: BareTask<P>> BareTask<P> for InBlock<T> {
    const SCOPED: bool = T::SCOPED;
    const NAMED: bool = T::NAMED;

    fn name(&self) -> Option<&TaskName> {
        // SAFETY: a live `T` lies there for as long as this does.
        unsafe { (*self.address()).name() }
    }

    #[inline]
    fn run(self, scope: &mut OwningScope<P>) {
        self.into_inner().run(scope);
    }

    fn into_cell(self) -> Runnable<P> {
        self.into_inner().into_cell()
    }
}
