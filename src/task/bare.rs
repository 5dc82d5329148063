//! A closure of any type in four words, with no allocation if it fits in three.

use alloc::{boxed::Box, sync::Arc};
use core::mem::{ManuallyDrop, MaybeUninit};
use core::{marker::PhantomData, ptr::NonNull};

use super::{Runnable, TaskName, TaskSet, Turn};
use crate::platform::{Platform, contain};

pub(crate) type OwningScope<P> = Option<Arc<TaskSet<P>>>;

/// A task that nobody refers to while it is queued, so that it needs no header until it leaves
/// the queue by another way than a worker.
pub(crate) trait BareTask<P: Platform>: Send + Sized {
    const SCOPED: bool = false;
    /// Only [`Turn`] sets it.
    const TURN: bool = false;

    /// Whether [`name`](Self::name) gives one.
    const NAMED: bool = false;

    fn name(&self) -> Option<&TaskName> {
        None
    }

    /// A scoped task first puts its scope in `scope`, for the caller to report its end to.
    fn run(self, scope: &mut OwningScope<P>);

    fn into_cell(self) -> Runnable<P>;
}

impl<P: Platform, F: FnOnce() + Send + 'static> BareTask<P> for F {
    #[inline]
    fn run(self, _: &mut OwningScope<P>) {
        self();
    }

    fn into_cell(self) -> Runnable<P> {
        Runnable::detached(self, None)
    }
}

/// Any bytes: `MaybeUninit` keeps padding, and the provenance of pointers.
type Word = MaybeUninit<usize>;

/// An owned [`BareTask`]. Dropping it never panics (G9).
pub(crate) struct Bare<P: Platform> {
    vtable: &'static Vtable<P>,
    /// The task that `vtable` was made for, or its box.
    words: [Word; 3],
    /// The task is `Send`, and may be nothing more.
    task: PhantomData<Box<dyn Send>>,
}

/// Each function but `name` consumes the task. They take it word by word, which keeps it in
/// registers on its way from the queue; block copies cost twice as much.
struct Vtable<P: Platform> {
    run: unsafe fn(Word, Word, Word, &mut OwningScope<P>),
    into_cell: unsafe fn(Word, Word, Word) -> Runnable<P>,
    drop: unsafe fn(Word, Word, Word),
    name: unsafe fn(&[Word; 3]) -> Option<NonNull<TaskName>>,
    scoped: bool,
    turn: bool,
    /// It is neither a turn nor named.
    plain: bool,
}

impl<P: Platform> Bare<P> {
    pub(super) fn new(task: impl FnOnce() + Send + 'static) -> Self {
        // SAFETY: the task borrows nothing.
        unsafe { Self::borrowing(task) }
    }

    /// # Safety
    /// What `task` borrows must last until it has been consumed.
    #[inline]
    pub(super) unsafe fn borrowing<T: BareTask<P>>(task: T) -> Self {
        let mut words = [Word::uninit(); 3];
        if const { fits::<T>() } {
            // SAFETY: `words` is large enough and aligned for `T`.
            unsafe { words.as_mut_ptr().cast::<T>().write(task) };
        } else {
            // SAFETY: a box is one word.
            unsafe { words.as_mut_ptr().cast::<Box<T>>().write(Box::new(task)) };
        }
        let vtable = const {
            &Vtable {
                // SAFETY: the caller gives up the words of a `T`.
                run: |a, b, c, scope| unsafe { restore::<T>([a, b, c]) }.run(scope),
                // SAFETY: as above.
                into_cell: |a, b, c| unsafe { restore::<T>([a, b, c]) }.into_cell(),
                // SAFETY: as above.
                drop: |a, b, c| contain::<P>(|| drop(unsafe { restore::<T>([a, b, c]) })),
                name: |words| {
                    // SAFETY: the caller lends the words of a `T`. They are shared, so must have
                    // no interior mutability: of a named task they hold only pointers.
                    let task = T::NAMED.then(|| unsafe { &*address::<T>(words) });
                    task?.name().map(NonNull::from)
                },
                scoped: T::SCOPED,
                turn: T::TURN,
                plain: !T::TURN && !T::NAMED,
            }
        };
        Self {
            vtable,
            words,
            task: PhantomData,
        }
    }

    pub(crate) fn is_scoped(&self) -> bool {
        self.vtable.scoped
    }

    #[inline(always)]
    pub(crate) fn is_plain(&self) -> bool {
        self.vtable.plain
    }

    pub(crate) fn name(&self) -> Option<&TaskName> {
        // SAFETY: these are the vtable's words, and the name is part of their task.
        unsafe { Some((self.vtable.name)(&self.words)?.as_ref()) }
    }

    #[inline(always)]
    pub(crate) fn as_turn(&self) -> Option<Turn> {
        let words = self.words;
        // SAFETY: these are the words of a `Turn`, and it is only copied.
        (self.vtable.turn).then(|| unsafe { address::<Turn>(&words).read() })
    }

    /// Calls `then` in a function of its own, which gets the task in registers. That keeps the
    /// code for each type of task small, and a block copy of words just written would stall.
    #[inline(always)]
    pub(crate) fn out_of_line<R>(self, then: impl FnOnce(Self) -> R) -> R {
        #[inline(never)]
        fn land<P: Platform, R>(
            vtable: &'static Vtable<P>,
            (a, b): (Word, Word),
            c: Word,
            then: impl FnOnce(Bare<P>) -> R,
        ) -> R {
            then(Bare {
                vtable,
                words: [a, b, c],
                task: PhantomData,
            })
        }
        let (vtable, [a, b, c]) = self.into_parts();
        land(vtable, (a, b), c, then)
    }

    #[inline]
    pub(crate) fn run(self, scope: &mut OwningScope<P>) {
        let (vtable, [a, b, c]) = self.into_parts();
        // SAFETY: these are the vtable's words, and this is their last use.
        unsafe { (vtable.run)(a, b, c, scope) }
    }

    pub(crate) fn into_cell(self) -> Runnable<P> {
        let (vtable, [a, b, c]) = self.into_parts();
        // SAFETY: these are the vtable's words, and this is their last use.
        unsafe { (vtable.into_cell)(a, b, c) }
    }

    #[inline(always)]
    fn into_parts(self) -> (&'static Vtable<P>, [Word; 3]) {
        let this = ManuallyDrop::new(self);
        (this.vtable, this.words)
    }
}

impl<P: Platform> Drop for Bare<P> {
    #[inline(always)]
    fn drop(&mut self) {
        let [a, b, c] = self.words;
        // SAFETY: these are the vtable's words, and this is their last use.
        unsafe { (self.vtable.drop)(a, b, c) }
    }
}

/// # Safety
/// [`Bare::borrowing`] made `words` of a `T`, which the caller gives up.
#[inline]
unsafe fn restore<T>(words: [Word; 3]) -> T {
    if const { fits::<T>() } {
        // SAFETY: a `T` that fits was stored in place,
        unsafe { words.as_ptr().cast::<T>().read() }
    } else {
        // SAFETY: and any other in a box.
        *unsafe { words.as_ptr().cast::<Box<T>>().read() }
    }
}

/// # Safety
/// [`Bare::borrowing`] made `words` of a `T`.
#[inline(always)]
unsafe fn address<T>(words: &[Word; 3]) -> *const T {
    match const { fits::<T>() } {
        true => words.as_ptr().cast(),
        // SAFETY: the first word is its box.
        false => unsafe { words.as_ptr().cast::<*const T>().read() },
    }
}

pub(super) const fn fits<T>() -> bool {
    size_of::<T>() <= size_of::<[Word; 3]>() && align_of::<T>() <= align_of::<Word>()
}
