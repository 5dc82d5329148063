//! Room for queued tasks that are too large for a [`Closure`](super::Closure).
//!
//! Allocating on one thread and freeing on another costs several times what the queue does. So
//! tasks that follow each other share a block, which is freed when the last of them has left it.
//!
//! One task keeps its whole block. An arena is therefore only for tasks that leave the queue in the
//! order in which they came: accepted ones of one priority, which nobody can cancel or run inline.

use alloc::{boxed::Box, sync::Arc};
use core::cell::UnsafeCell;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::{any::Any, marker::PhantomData, ptr};

use crate::core::{Label, Runner, Task};

const SMALLEST_BLOCK: usize = 1 << 9;
const LARGEST_BLOCK: usize = 1 << 14;

#[repr(transparent)]
struct Byte(UnsafeCell<MaybeUninit<u8>>);

// SAFETY: a byte is reached only through the one `Lodged` that covers it.
unsafe impl Sync for Byte {}

/// Hands out the bytes of its newest block from left to right.
#[derive(Default)]
pub(crate) struct Arena {
    block: Arc<[Byte]>,
    used: usize,
}

/// The bytes that a `T` needs, wherever they begin.
const fn worst_case<T>() -> usize {
    size_of::<T>() + (align_of::<T>() - 1)
}

impl Arena {
    /// A larger task would leave much of a block unused, and take long to copy under a lock.
    pub(super) const fn takes<T>() -> bool {
        worst_case::<T>() <= LARGEST_BLOCK / 16
    }

    #[inline]
    pub(super) fn lodge<T>(&mut self, task: T) -> Lodged<T> {
        assert!(Self::takes::<T>());
        if self.block.len() - self.used < worst_case::<T>() {
            self.renew(worst_case::<T>());
        }
        let address = self.block.as_ptr().addr() + self.used;
        let start = self.used + (address.wrapping_neg() & (align_of::<T>() - 1));
        self.used = start + size_of::<T>();
        let lodged = Lodged {
            block: self.block.clone(),
            start,
            task: PhantomData,
        };
        // SAFETY: the bytes are within the block, aligned for `T`, and in no other use.
        unsafe { ptr::write(lodged.address(), task) };
        lodged
    }

    /// Starts the block again if it is empty, and otherwise a new one, of up to twice the size.
    #[cold]
    fn renew(&mut self, needed: usize) {
        let bytes = self.block.len();
        if bytes < needed || Arc::get_mut(&mut self.block).is_none() {
            let bytes = (2 * bytes.max(needed)).clamp(SMALLEST_BLOCK, LARGEST_BLOCK);
            // Zeroing takes the cache misses in one sweep, and not one for each task under the lock.
            // SAFETY: any bits are a `Byte`.
            self.block = unsafe { Arc::new_zeroed_slice(bytes).assume_init() };
        }
        self.used = 0;
    }
}

/// Owns a task that lies in a block.
pub(super) struct Lodged<T> {
    block: Arc<[Byte]>,
    start: usize,
    task: PhantomData<T>,
}

impl<T> Lodged<T> {
    fn address(&self) -> *mut T {
        UnsafeCell::raw_get(self.block.as_ptr().wrapping_add(self.start).cast())
    }

    fn get(&self) -> &T {
        // SAFETY: a live `T` lies there until `self` goes.
        unsafe { &*self.address() }
    }

    /// Lets go of the block, which a long task would otherwise keep.
    #[inline]
    fn into_inner(self) -> T {
        let this = ManuallyDrop::new(self);
        // SAFETY: `ManuallyDrop` rules out a second use of the live `T` or of the block.
        let (task, _block) = unsafe { (this.address().read(), ptr::read(&this.block)) };
        task
    }
}

impl<T> Drop for Lodged<T> {
    fn drop(&mut self) {
        // SAFETY: a live `T` lies there, and this is its last use.
        unsafe { self.address().drop_in_place() }
    }
}

impl<T: Task> Task for Lodged<T> {
    const CANCELLABLE: bool = T::CANCELLABLE;
    const BARE: bool = T::BARE;

    fn commit(&self) {
        self.get().commit();
    }

    fn label(&self) -> &Label {
        self.get().label()
    }

    fn tether(&self) -> Option<Box<dyn Any>> {
        self.get().tether()
    }

    #[inline]
    fn run(self, label: &Label, runner: Runner<'_>) {
        self.into_inner().run(label, runner);
    }
}
