//! Storage for a task of any type in four words, with no allocation if it fits in three.

use alloc::boxed::Box;
use core::{
    any::Any,
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit},
};

use crate::core::{Label, Runner, Task};
use crate::platform::{Platform, contain};

type Space = MaybeUninit<[usize; 3]>;

/// An owned [`Task`]. Dropping it never panics (G9).
pub(crate) struct Closure {
    vtable: &'static Vtable,
    /// Holds a live value of the type that `vtable` was made for.
    space: core::cell::UnsafeCell<Space>,
    /// The task is `Send`, and may be nothing more.
    task: PhantomData<Box<dyn Send>>,
}

/// Each function needs a pointer to a live, aligned task of one type. `run` and `drop` consume it.
struct Vtable {
    run: unsafe fn(*mut Space, Runner<'_>),
    drop: unsafe fn(*mut Space),
    label: unsafe fn(*mut Space) -> *const Label,
    tether: unsafe fn(*mut Space) -> Option<Box<dyn Any>>,
    commit: Option<unsafe fn(*mut Space)>,
}

impl Closure {
    #[inline]
    pub(crate) fn new<P: Platform, T: Task + 'static>(task: T) -> Self {
        // SAFETY: the task borrows nothing.
        unsafe { Self::borrowing::<P, T>(task) }
    }

    /// # Safety
    /// What `task` borrows must last until it has been run or dropped.
    #[inline]
    pub(crate) unsafe fn borrowing<P: Platform, T: Task>(task: T) -> Self {
        if fits::<T>() {
            Self::in_place::<P, T>(task)
        } else {
            Self::in_place::<P, Box<T>>(Box::new(task))
        }
    }

    #[inline]
    fn in_place<P: Platform, T: Task>(task: T) -> Self {
        assert!(fits::<T>());
        let mut space = Space::uninit();
        // SAFETY: `space` is large enough and aligned for `T`, as just asserted.
        unsafe { space.as_mut_ptr().cast::<T>().write(task) };
        let vtable = const {
            &Vtable {
                // SAFETY: the caller gives up a live `T`.
                run: |at, runner| unsafe { at.cast::<T>().read() }.run(&Label::NONE, runner),
                // SAFETY: the caller gives up a live `T`.
                drop: |at| contain::<P>(|| unsafe { at.cast::<T>().drop_in_place() }),
                // SAFETY: the caller lends a live `T`.
                label: |at| unsafe { &*at.cast::<T>() }.label(),
                // SAFETY: the caller lends a live `T`.
                tether: |at| unsafe { &*at.cast::<T>() }.tether(),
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

    #[inline]
    pub(crate) fn run(self, runner: Runner<'_>) {
        let this = ManuallyDrop::new(self);
        // SAFETY: `space` holds the vtable's type, and `ManuallyDrop` rules out a second use.
        unsafe { (this.vtable.run)(this.space.get(), runner) }
    }

    pub(crate) fn label(&self) -> &Label {
        // SAFETY: `space` holds the vtable's type, whose label lives as long as it is borrowed.
        unsafe { &*(self.vtable.label)(self.space.get()) }
    }

    pub(crate) fn tether(&self) -> Option<Box<dyn Any>> {
        // SAFETY: `space` holds the vtable's type.
        unsafe { (self.vtable.tether)(self.space.get()) }
    }

    #[inline]
    pub(crate) fn commit(&self) {
        if let Some(commit) = self.vtable.commit {
            // SAFETY: `space` holds the vtable's type.
            unsafe { commit(self.space.get()) }
        }
    }
}

impl Drop for Closure {
    fn drop(&mut self) {
        // SAFETY: `space` holds the vtable's type, and this is its last use.
        unsafe { (self.vtable.drop)(self.space.get()) }
    }
}

const fn fits<T>() -> bool {
    size_of::<T>() <= size_of::<Space>() && align_of::<T>() <= align_of::<Space>()
}
