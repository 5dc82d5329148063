//! Room for tasks that are too large for a [`Closure`](super::Closure).
//!
//! Allocating on one thread and freeing on another costs several times what the queue does. So
//! tasks that follow each other share a block, which is freed when the last of them has left it.

use alloc::{boxed::Box, sync::Arc};
use core::cell::UnsafeCell;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::{alloc::Layout, any::Any, iter, marker::PhantomData, ptr};

use crate::core::{Label, Runner, Task};
use crate::platform::{Lock, Platform};

const SMALLEST_BLOCK: usize = 1 << 9;
const LARGEST_BLOCK: usize = 1 << 14;
/// A larger task has a block to itself, and so little of a shared one is left over.
const LARGEST_SHARER: usize = LARGEST_BLOCK / 16;

#[repr(transparent)]
struct Byte(UnsafeCell<MaybeUninit<u8>>);

// SAFETY: a byte is reached only through the one `Plot` that covers it.
unsafe impl Sync for Byte {}

type Block = Arc<[Byte]>;

fn block(bytes: usize) -> Block {
    let byte = || Byte(UnsafeCell::new(MaybeUninit::uninit()));
    iter::repeat_with(byte).take(bytes).collect()
}

/// Bytes of a block that nothing else uses, sized and aligned for one layout.
struct Plot {
    block: Block,
    start: usize,
}

impl Plot {
    fn alone(layout: Layout) -> Self {
        let block = block(worst_case(layout));
        let start = padding(&block, layout);
        Self { block, start }
    }

    fn address<T>(&self) -> *mut T {
        UnsafeCell::raw_get(self.block.as_ptr().wrapping_add(self.start).cast())
    }
}

/// The bytes that `layout` needs, wherever they begin.
fn worst_case(layout: Layout) -> usize {
    layout.size() + (layout.align() - 1)
}

fn padding(bytes: &[Byte], layout: Layout) -> usize {
    bytes.as_ptr().addr().wrapping_neg() & (layout.align() - 1)
}

/// Hands out plots from left to right. One task that waits keeps its whole block, so the tasks of
/// an arena should leave in about the order in which they came.
pub(crate) struct Arena<P: Platform>(P::Lock<Unused>);

/// The end of the newest block.
#[derive(Default)]
struct Unused {
    block: Block,
    start: usize,
}

impl<P: Platform> Arena<P> {
    pub(crate) fn new() -> Self {
        Self(Lock::new(Unused::default()))
    }

    fn plot(&self, layout: Layout) -> Plot {
        let mut unused = self.0.lock();
        if unused.block.len() - unused.start < worst_case(layout) {
            unused.renew(worst_case(layout));
        }
        let start = unused.start + padding(&unused.block[unused.start..], layout);
        unused.start = start + layout.size();
        let block = unused.block.clone();
        Plot { block, start }
    }
}

impl Unused {
    /// Blocks grow only while tasks pile up, so a pool that keeps pace stays in one small block.
    #[cold]
    fn renew(&mut self, needed: usize) {
        let bytes = self.block.len();
        if bytes < needed || Arc::get_mut(&mut self.block).is_none() {
            self.block = block((2 * bytes.max(needed)).clamp(SMALLEST_BLOCK, LARGEST_BLOCK));
        }
        self.start = 0;
    }
}

/// Owns a task that lies in a plot.
pub(super) struct Lodged<T>(Plot, PhantomData<T>);

impl<T> Lodged<T> {
    /// With no `arena`, the task has an allocation of its own.
    #[inline]
    pub(super) fn new<P: Platform>(task: T, arena: Option<&Arena<P>>) -> Self {
        let layout = Layout::new::<T>();
        let plot = match arena {
            Some(arena) if worst_case(layout) <= LARGEST_SHARER => arena.plot(layout),
            _ => Plot::alone(layout),
        };
        // SAFETY: the plot is ours alone, and was made for `T`'s layout.
        unsafe { plot.address::<T>().write(task) };
        Self(plot, PhantomData)
    }

    fn get(&self) -> &T {
        // SAFETY: the plot holds a live `T` until `self` goes.
        unsafe { &*self.0.address() }
    }

    /// Lets go of the block, which a long task would otherwise keep.
    #[inline]
    fn into_inner(self) -> T {
        let this = ManuallyDrop::new(self);
        // SAFETY: `ManuallyDrop` rules out a second use of the plot or of its live `T`.
        unsafe { ptr::read(&this.0).address::<T>().read() }
    }
}

impl<T> Drop for Lodged<T> {
    fn drop(&mut self) {
        // SAFETY: the plot holds a live `T`, and this is its last use.
        unsafe { self.0.address::<T>().drop_in_place() }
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

    fn unshare(&mut self) {
        let layout = Layout::new::<T>();
        if self.0.block.len() > worst_case(layout) {
            let alone = Plot::alone(layout);
            // SAFETY: the live `T` moves to a plot made for it, which takes the old one's place.
            unsafe { alone.address::<T>().copy_from(self.0.address(), 1) };
            self.0 = alone;
        }
        // SAFETY: the plot holds a live `T`, and is ours alone.
        unsafe { &mut *self.0.address::<T>() }.unshare();
    }

    #[inline]
    fn run(self, label: &Label, runner: Runner<'_>) {
        self.into_inner().run(label, runner);
    }
}
