//! The pool on the model checkers. All but [`backend::Backend`] is shared between them.
//!
//! What runs at every step is `#[inline]`, so that it is optimised with the models that call it,
//! also where this crate is not.

mod backend;
mod clock;
mod failure;
mod lock;
#[cfg(loom)]
pub mod loom;
mod model;
mod parker;
mod platform;
mod progress;
mod report;
mod run;
mod script;
mod search;
#[cfg(feature = "shuttle")]
pub mod shuttle;
mod source;
mod spawner;
mod stage;
mod sync;
mod table;
mod thread;
mod timeline;

/// Declares the same names for each checker, so that a model changes checkers with one import.
macro_rules! model_names_for {
    ($backend:ty) => {
        pub use $crate::checkers::model::TimedWaits;
        pub use $crate::checkers::report::Report;
        pub use $crate::checkers::script::Fault;
        pub use $crate::checkers::timeline::{Event, Note, Timeline, What};

        /// The types behind this module's aliases, with their methods.
        pub mod any_checker {
            pub use $crate::checkers::sync::{Atomic, Condvar, Mutex, MutexGuard};
            pub use $crate::checkers::{model::Model, platform::Checked, thread::Thread};
        }

        /// This checker as a [`Platform`](crate::platform::Platform).
        pub type Checker = $crate::checkers::platform::Checked<$backend>;

        $crate::names::names_for!(Checker);
        $crate::checkers::sync::sync_names_for!($backend);

        /// How a model is explored: [`any_checker::Model`] on this checker.
        pub type Model = $crate::checkers::model::Model<$backend>;

        /// A thread from [`spawn`].
        pub type Thread<T> = $crate::checkers::thread::Thread<T, $backend>;

        /// Checks `body` with the defaults of [`Model::new`], which include a keep-alive expiry.
        ///
        /// # Panics
        /// If any execution fails. The message has its timeline.
        #[track_caller]
        pub fn model(body: impl Fn() + Send + Sync + 'static) -> Report {
            Model::new().check(body)
        }

        /// Starts a thread. Unlike one of the checker's own, it is known to [`settle`].
        pub fn spawn<T: Send + 'static>(main: impl FnOnce() -> T + Send + 'static) -> Thread<T> {
            Thread::spawn($crate::checkers::thread::Role::Client, main)
        }

        /// Waits until every worker, and every thread from [`spawn`], has returned or sleeps on one
        /// of the platform's parkers. No time passes. It is for the model's first thread.
        #[inline]
        pub fn settle() {
            $crate::checkers::stage::settle::<$backend>();
        }

        /// The part of a [staged](Model::staged) model that is explored. Threads
        /// [`settle`] before it and after it.
        pub fn race<T>(racing: impl FnOnce() -> T) -> T {
            $crate::checkers::stage::race::<$backend, T>(racing)
        }

        /// Makes way for the other threads. A loop that polls must call this, or `sleep`.
        pub fn yield_now() {
            <$backend as $crate::checkers::backend::Backend>::yield_now();
        }

        /// A choice that is tried both ways. One name has one answer throughout an execution.
        pub fn either(name: &'static str) -> bool {
            $crate::checkers::script::either::<$backend>(name)
        }

        /// Adds `value` to the timeline, in this thread's column. It is no scheduling point.
        #[track_caller]
        pub fn note(value: impl ::core::any::Any + ::core::fmt::Debug + Send + Sync) {
            let line = ::core::panic::Location::caller();
            $crate::checkers::run::record_at::<$backend>(What::Note(Note::new(value)), line);
        }

        /// How many of the pool's own locks this thread holds. It is no scheduling point.
        #[inline]
        pub fn locks_held() -> usize {
            let thread = $crate::checkers::thread::column::<$backend>();
            $crate::checkers::run::expect(|run| run.locks.held_by(thread).count())
        }

        /// A parker that no [`Fault`] strikes, for a model's own gates.
        pub fn steady_parker() -> ::std::sync::Arc<<Checker as $crate::platform::Platform>::Parker>
        {
            ::std::sync::Arc::new($crate::checkers::parker::Parker::steady())
        }

        /// What has happened so far in this execution. It is no scheduling point.
        pub fn timeline() -> Timeline {
            $crate::checkers::run::expect(|run| run.timeline.clone())
        }
    };
}

use model_names_for;
