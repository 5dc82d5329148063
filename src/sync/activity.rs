//! What a worker is doing, written by that worker for snapshots to read.
//!
//! An unnamed task that the worker took from the queue costs two plain stores. All else takes a
//! lock of the worker's own.

use alloc::{borrow::Cow, string::String, sync::Arc, vec::Vec};
use core::{ptr, time::Duration};

use crossbeam_utils::CachePadded;

use crate::platform::{Lock, Platform, TaskId, Wait, with_value};
use number::Number;

/// No task has this number.
const NONE: u64 = u64::MAX;

/// A task that is on a worker's stack.
#[derive(Clone)]
pub(crate) struct Frame {
    pub(crate) id: TaskId,
    pub(crate) name: Option<Cow<'static, str>>,
    pub(crate) started_at: Option<Duration>,
}

/// Several tasks that one waits for.
pub(crate) trait Awaited: Send + Sync {
    /// The ids of the first that are unfinished.
    fn ids(&self, limit: usize) -> Vec<TaskId>;
}

#[derive(Clone, Default)]
pub(crate) struct Details {
    pub(crate) thread: Option<String>,
    /// Outermost first.
    pub(crate) frames: Vec<Frame>,
    /// What the innermost task is parked for.
    pub(crate) wait: Option<Wait>,
    pub(crate) awaited: Option<Arc<dyn Awaited>>,
}

pub(crate) struct Activity<P: Platform> {
    /// The number of the outermost task, if that has no frame.
    plain: CachePadded<Number<P>>,
    /// No other lock is taken under this one.
    details: P::Lock<Details>,
}

impl<P: Platform> Activity<P> {
    pub(crate) fn new() -> Self {
        Self {
            plain: CachePadded::new(Number::new(NONE)),
            details: Lock::new(Details::default()),
        }
    }

    /// Makes this the record of the calling thread, a new worker, while `f` runs.
    pub(crate) fn as_own<R>(&self, f: impl FnOnce() -> R) -> R {
        if let Some(name) = P::thread_name() {
            self.details.lock().thread = Some(name);
        }
        Self::enter(Some(self), f)
    }

    pub(crate) fn enter<R>(activity: Option<&Self>, f: impl FnOnce() -> R) -> R {
        let activity = activity.map_or(ptr::null(), ptr::from_ref).cast();
        P::with_local(|local| with_value(&local.activity, activity, f))
    }

    /// Lends the calling thread's record, if it is a worker.
    #[inline(always)]
    pub(crate) fn with<R>(f: impl FnOnce(Option<&Self>) -> R) -> R {
        let current = P::with_local(|local| local.activity.get().cast::<Self>());
        // SAFETY: the `enter` that set it is further up this thread's stack, so it outlasts `f`.
        f(unsafe { current.as_ref() })
    }

    /// Notes the number of an outermost task that needs no frame, or with `None` its end.
    #[inline(always)]
    pub(crate) fn set_plain(number: Option<u64>) {
        Self::with(|own| own.map(|own| own.plain.store(number.unwrap_or(NONE))));
    }

    #[inline(never)]
    pub(crate) fn push(frame: Frame) {
        Self::edit(|details| details.frames.push(frame));
    }

    #[inline(never)]
    pub(crate) fn pop() {
        Self::edit(|details| details.frames.pop());
    }

    pub(super) fn parking(wait: Wait, park: impl FnOnce()) {
        Self::edit(|details| details.wait = Some(wait));
        park();
        Self::edit(|details| details.wait = None);
    }

    /// Names the tasks behind each [`Wait::Tasks`] of `wait`, which runs no task.
    pub(crate) fn awaiting<R>(tasks: &Arc<impl Awaited + 'static>, wait: impl FnOnce() -> R) -> R {
        Self::edit(|details| details.awaited.replace(tasks.clone()));
        let result = wait();
        Self::edit(|details| details.awaited.take());
        result
    }

    fn edit<R>(edit: impl FnOnce(&mut Details) -> R) -> Option<R> {
        Self::with(|own| own.map(|own| edit(&mut own.details.lock())))
    }

    pub(crate) fn read(&self) -> (Option<u64>, Details) {
        let details = self.details.lock();
        let plain = Some(self.plain.load()).filter(|&number| number != NONE);
        (plain, details.clone())
    }
}

/// Nothing is ordered by it, so the checkers need not see it.
#[cfg(target_has_atomic = "64")]
mod number {
    use core::marker::PhantomData;
    use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

    pub(super) struct Number<P>(AtomicU64, PhantomData<P>);

    impl<P> Number<P> {
        pub(super) fn new(number: u64) -> Self {
            Self(AtomicU64::new(number), PhantomData)
        }

        #[inline(always)]
        pub(super) fn store(&self, number: u64) {
            self.0.store(number, Relaxed);
        }

        pub(super) fn load(&self) -> u64 {
            self.0.load(Relaxed)
        }
    }
}

/// Its lock is the one that may be taken under that of the details.
#[cfg(not(target_has_atomic = "64"))]
mod number {
    use crate::platform::{Lock, Platform};

    pub(super) struct Number<P: Platform>(P::Lock<u64>);

    impl<P: Platform> Number<P> {
        pub(super) fn new(number: u64) -> Self {
            Self(Lock::new(number))
        }

        pub(super) fn store(&self, number: u64) {
            *self.0.lock() = number;
        }

        pub(super) fn load(&self) -> u64 {
            *self.0.lock()
        }
    }
}
