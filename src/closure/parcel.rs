//! A task on its way in, not yet stored, so that it can go to the arena if it is queued at once.

use alloc::boxed::Box;

use super::{Arena, Closure, fits};
use crate::core::Task;
use crate::platform::Platform;

/// Gives its task as a closure, in the arena if it is offered one and the task belongs there. It may
/// be called under a lock, and runs no foreign code.
pub(crate) trait Pack: FnOnce(Option<&mut Arena>) -> Closure {}

impl<F: FnOnce(Option<&mut Arena>) -> Closure> Pack for F {}

/// A [`Pack`] of any type, so that what submits it is compiled only once. A second call panics.
pub(crate) type Parcel<'a> = &'a mut dyn FnMut(Option<&mut Arena>) -> Closure;

/// Lends `task` to `then` as a parcel. G9: `then` must open it before it runs anything that unwinds.
#[inline(always)]
pub(crate) fn with_parcel<P: Platform, T: Task + 'static, R>(
    task: T,
    then: impl FnOnce(Parcel<'_>) -> R,
) -> R {
    // SAFETY: the task borrows nothing.
    unsafe { with_borrowing_parcel::<P, T, R>(task, then) }
}

/// # Safety
/// What `task` borrows must last until it has been run or dropped.
#[inline(always)]
pub(crate) unsafe fn with_borrowing_parcel<P: Platform, T: Task, R>(
    task: T,
    then: impl FnOnce(Parcel<'_>) -> R,
) -> R {
    if const { fits::<T>() || !Arena::takes::<T>() } {
        return then(&mut Closure::stored::<P, T>(task).into_parcel());
    }
    let mut task = Some(task);
    then(&mut |arena| {
        let task = task.take().expect(ONCE);
        match arena {
            Some(arena) => Closure::in_place::<P, _>(arena.lodge(task)),
            None => Closure::in_place::<P, _>(Box::new(task)),
        }
    })
}

impl Closure {
    #[inline]
    pub(crate) fn into_parcel(self) -> impl FnMut(Option<&mut Arena>) -> Self {
        let mut task = Some(self);
        move |_| task.take().expect(ONCE)
    }
}

const ONCE: &str = "a parcel is opened once";
