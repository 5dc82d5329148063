//! Stand-ins for `std::sync` that show in a timeline, with their source lines.
//!
//! Unlike on the checker's own, a thread that waits on one counts as at rest, `try_lock` can fail
//! and a timed wait can run out.

mod atomic;
mod condvar;
mod mutex;

use alloc::{format, string::String};
use core::panic::Location;

pub use atomic::Atomic;
pub use condvar::{Condvar, WaitTimeoutResult};
pub use mutex::{Mutex, MutexGuard};

use super::backend::Backend;
use super::{run, table::numbered, timeline::What};
use crate::platform::Word;

/// What the checker and the timeline know of one of these values.
struct Object<B: Backend> {
    name: String,
    /// Read just before each use, so that the checker sees those uses race.
    point: B::Word,
}

impl<B: Backend> Object<B> {
    fn new(kind: &str) -> Self {
        let earlier = run::with(|run| run.timeline.add_kind(kind)).unwrap_or(0);
        Self {
            name: numbered(kind, earlier),
            point: Word::new(0),
        }
    }

    fn reach(&self) {
        self.point.load();
    }

    fn record(&self, verb: &str, line: &'static Location<'static>) {
        run::record_at::<B>(What::Synced(format!("{verb} {}", self.name)), line);
    }

    fn record_wait(&self, holder: Option<usize>, line: &'static Location<'static>) {
        run::record_at::<B>(What::WaitsOn(self.name.clone(), holder), line);
    }
}

/// For state that is only ever touched between two scheduling points.
fn peek<T>(state: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    state.lock().expect("nothing panics under it")
}

/// Declares the module `sync` for one checker.
macro_rules! sync_names_for {
    ($backend:ty) => {
        /// Stand-ins for `std::sync` that show in a timeline, with their source lines.
        ///
        /// The checker's own types work in a model too, but the timeline does not see them.
        pub mod sync {
            pub use ::std::sync::{
                Arc, LockResult, PoisonError, TryLockError, TryLockResult, Weak,
            };

            pub use $crate::checkers::sync::WaitTimeoutResult;

            /// [`any_checker::Mutex`](super::any_checker::Mutex) on this checker.
            pub type Mutex<T> = $crate::checkers::sync::Mutex<T, $backend>;

            /// Holds a [`Mutex`].
            pub type MutexGuard<'a, T> = $crate::checkers::sync::MutexGuard<'a, T, $backend>;

            /// [`any_checker::Condvar`](super::any_checker::Condvar) on this checker.
            pub type Condvar = $crate::checkers::sync::Condvar<$backend>;

            /// [`any_checker::Atomic`](super::any_checker::Atomic) on this checker. Every ordering
            /// counts as `SeqCst`.
            pub mod atomic {
                pub use ::core::sync::atomic::Ordering;

                $crate::checkers::sync::atomic_names_for! {
                    $backend: AtomicBool bool, AtomicU8 u8, AtomicU16 u16, AtomicU32 u32,
                    AtomicU64 u64, AtomicUsize usize, AtomicI8 i8, AtomicI16 i16, AtomicI32 i32,
                    AtomicI64 i64, AtomicIsize isize
                }
            }
        }
    };
}

macro_rules! atomic_names_for {
    ($backend:ty: $($name:ident $value:ty),*) => {$(
        #[doc = concat!("An atomic `", stringify!($value), "`.")]
        pub type $name = $crate::checkers::sync::Atomic<$value, $backend>;
    )*};
}

pub(super) use {atomic_names_for, sync_names_for};
