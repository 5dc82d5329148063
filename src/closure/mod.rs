//! Storage for a task of any type in four words, with no allocation if it fits in three.

mod arena;
mod parcel;

use alloc::boxed::Box;
use core::{
    any::Any,
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit},
};

use crate::core::{Label, Runner, Task};
use crate::platform::{Platform, contain};
pub(crate) use arena::Arena;
pub(crate) use parcel::{Pack, Parcel, with_borrowing_parcel, with_parcel};

/// Any bytes: `MaybeUninit` keeps padding, and the provenance of pointers.
type Word = MaybeUninit<usize>;
type Space = [Word; 3];

/// An owned [`Task`]. Dropping it never panics (G9).
pub(crate) struct Closure {
    vtable: &'static Vtable,
    /// Holds a live value of the type that `vtable` was made for.
    space: core::cell::UnsafeCell<Space>,
    /// The task is `Send`, and may be nothing more.
    task: PhantomData<Box<dyn Send>>,
}

/// Each function needs a live task of one type. `run` and `drop` consume it. They take it word by
/// word, which keeps it in registers on its way from the queue; block copies cost twice as much.
struct Vtable {
    run: unsafe fn(Word, Word, Word, &Label, Runner<'_>),
    drop: unsafe fn(Word, Word, Word),
    label: unsafe fn(*mut Space) -> *const Label,
    tether: unsafe fn(*mut Space) -> Option<Box<dyn Any>>,
    commit: Option<unsafe fn(*mut Space)>,
    bare: bool,
}

impl Closure {
    #[inline]
    pub(crate) fn new<P: Platform, T: Task + 'static>(task: T) -> Self {
        Self::stored::<P, T>(task)
    }

    #[inline]
    pub(crate) fn has_room_for<T>(_: &T) -> bool {
        fits::<T>()
    }

    /// This and `in_place` forget what `task` borrows, so they stay private.
    #[inline]
    fn stored<P: Platform, T: Task>(task: T) -> Self {
        if fits::<T>() {
            Self::in_place::<P, T>(task)
        } else {
            Self::in_place::<P, Box<T>>(Box::new(task))
        }
    }

    #[inline]
    fn in_place<P: Platform, T: Task>(task: T) -> Self {
        assert!(fits::<T>());
        let mut space = [Word::uninit(); 3];
        // SAFETY: `space` is large enough and aligned for `T`, as just asserted.
        unsafe { space.as_mut_ptr().cast::<T>().write(task) };
        let vtable = const {
            &Vtable {
                // SAFETY: the caller gives up a live `T`.
                run: |a, b, c, label, by| unsafe { restore::<T>([a, b, c]) }.run(label, by),
                // SAFETY: the caller gives up a live `T`.
                drop: |a, b, c| contain::<P>(|| drop(unsafe { restore::<T>([a, b, c]) })),
                // SAFETY: the caller lends a live `T`.
                label: |at| unsafe { &*at.cast::<T>() }.label(),
                // SAFETY: the caller lends a live `T`.
                tether: |at| unsafe { &*at.cast::<T>() }.tether(),
                bare: T::BARE,
                commit: if T::CANCELLABLE {
                    // SAFETY: the caller lends a live `T`.
                    Some(|at| unsafe { &*at.cast::<T>() }.commit())
                } else {
                    None
                },
            }
        };
        Self {
            vtable,
            space: space.into(),
            task: PhantomData,
        }
    }

    /// Calls `then` in a function of its own, which gets the task in registers. That keeps the
    /// code for each type of task small, and a block copy of words just written would stall.
    #[inline(always)]
    pub(crate) fn out_of_line<R>(self, then: impl FnOnce(Self) -> R) -> R {
        #[inline(never)]
        fn land<R>(
            vtable: &'static Vtable,
            a: Word,
            b: Word,
            c: Word,
            then: impl FnOnce(Closure) -> R,
        ) -> R {
            then(Closure {
                vtable,
                space: [a, b, c].into(),
                task: PhantomData,
            })
        }
        let mut this = ManuallyDrop::new(self);
        let [a, b, c] = *this.space.get_mut();
        land(this.vtable, a, b, c, then)
    }

    #[inline]
    pub(crate) fn run(self, runner: Runner<'_>) {
        self.run_as(&Label::NONE, runner);
    }

    #[inline]
    pub(crate) fn run_as(self, label: &Label, runner: Runner<'_>) {
        let mut this = ManuallyDrop::new(self);
        let [a, b, c] = *this.space.get_mut();
        // SAFETY: `space` holds the vtable's type, and `ManuallyDrop` rules out a second use.
        unsafe { (this.vtable.run)(a, b, c, label, runner) }
    }

    #[inline]
    pub(crate) fn is_bare(&self) -> bool {
        self.vtable.bare
    }

    pub(crate) fn label(&self) -> &Label {
        // SAFETY: `space` holds the vtable's type, whose label lives as long as it is borrowed.
        unsafe { &*(self.vtable.label)(self.space.get()) }
    }

    pub(crate) fn tether(&self) -> Option<Box<dyn Any>> {
        // SAFETY: `space` holds the vtable's type.
        unsafe { (self.vtable.tether)(self.space.get()) }
    }

    /// [`Task::commit`], for a closure that lies in memory anyway.
    pub(crate) fn commit_in_place(&self) {
        if let Some(commit) = self.vtable.commit {
            // SAFETY: `space` holds the vtable's type.
            unsafe { commit(self.space.get()) };
        }
    }

    /// Works on a copy, so that a task with nothing to commit can stay in registers.
    #[inline]
    pub(crate) fn commit(&mut self) {
        if let Some(commit) = self.vtable.commit {
            let mut moved = *self.space.get_mut();
            // SAFETY: `moved` holds the vtable's type until it is moved back, and nothing unwinds.
            unsafe { commit(&raw mut moved) };
            *self.space.get_mut() = moved;
        }
    }
}

impl Drop for Closure {
    #[inline(always)]
    fn drop(&mut self) {
        let [a, b, c] = *self.space.get_mut();
        // SAFETY: `space` holds the vtable's type, and this is its last use.
        unsafe { (self.vtable.drop)(a, b, c) }
    }
}

/// # Safety
/// `space` holds a live `T`, which the caller gives up.
#[inline]
unsafe fn restore<T>(space: Space) -> T {
    // SAFETY: a `T` is only ever stored where it fits.
    unsafe { space.as_ptr().cast::<T>().read() }
}

const fn fits<T>() -> bool {
    size_of::<T>() <= size_of::<Space>() && align_of::<T>() <= align_of::<Space>()
}
