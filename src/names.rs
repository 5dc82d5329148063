//! The public names for one platform, so that users never write the platform parameter.

/// Declares, in the module that calls it, each generic name with its platform filled in.
macro_rules! names_for {
    ($platform:ty) => {
        // rustdoc shows an alias without most of its methods, so it gets the types themselves.
        #[cfg(not(doc))]
        pub use aliases::*;
        #[cfg(all(doc, feature = "stream"))]
        #[doc(inline)]
        pub use $crate::generic::GroupStream;
        #[cfg(doc)]
        #[doc(inline)]
        pub use $crate::generic::{
            Builder, Group, JoinHandle, Map, PoolHandle, Scope, ScopedJoinHandle, Submission,
            ThreadPool,
        };
        #[cfg(doc)]
        #[doc(inline)]
        pub use $crate::generic::{CancelHandle, CancelOnDrop, Keyed, PoolWait, ThenError, View};

        #[cfg(not(doc))]
        #[allow(missing_docs)]
        mod aliases {
            use $crate::generic;

            pub type ThreadPool = generic::ThreadPool<super::ThisPlatform>;
            pub type PoolHandle = generic::PoolHandle<super::ThisPlatform>;
            pub type View = generic::View<super::ThisPlatform>;
            pub type Keyed<K> = generic::Keyed<K, super::ThisPlatform>;
            pub type Builder = generic::Builder<super::ThisPlatform>;
            pub type JoinHandle<T> = generic::JoinHandle<T, super::ThisPlatform>;
            pub type CancelHandle = generic::CancelHandle<super::ThisPlatform>;
            pub type CancelOnDrop<T> = generic::CancelOnDrop<T, super::ThisPlatform>;
            pub type ThenError<T> = generic::ThenError<T, super::ThisPlatform>;
            pub type PoolWait = generic::PoolWait<super::ThisPlatform>;
            pub type Submission<'a, T> = generic::Submission<'a, T, super::ThisPlatform>;
            pub type Scope<'scope, 'env> = generic::Scope<'scope, 'env, super::ThisPlatform>;
            pub type ScopedJoinHandle<'scope, T> =
                generic::ScopedJoinHandle<'scope, T, super::ThisPlatform>;
            pub type Group<T> = generic::Group<T, super::ThisPlatform>;
            #[cfg(feature = "stream")]
            pub type GroupStream<T> = generic::GroupStream<T, super::ThisPlatform>;
            pub type Map<I, F, T> = generic::Map<I, F, T, super::ThisPlatform>;
        }

        #[cfg(not(doc))]
        type ThisPlatform = $platform;

        /// Runs `body`, and calls `callback` if the task is [`interrupted`] meanwhile:
        /// [`generic::on_interrupt`](crate::generic::on_interrupt) on this platform.
        pub fn on_interrupt<R>(callback: impl FnOnce() + Send, body: impl FnOnce() -> R) -> R {
            $crate::generic::on_interrupt::<$platform, R>(callback, body)
        }

        /// Whether the task that calls this was cancelled, belongs to the scope of a task that was,
        /// or had its pool stopped by `shutdown_now`. False outside a task. Reading does not clear
        /// it, and takes no lock.
        #[inline]
        pub fn interrupted() -> bool {
            $crate::generic::interrupted::<$platform>()
        }

        /// Sleeps for `duration`.
        ///
        /// # Errors
        /// As soon as the task that calls this is [`interrupted`].
        pub fn sleep(duration: ::core::time::Duration) -> Result<(), $crate::Interrupted> {
            $crate::generic::sleep::<$platform>(duration)
        }
    };
}

pub(crate) use names_for;
