//! The public names for one platform, so that users never write the platform parameter.

/// Declares, in the module that calls it, each generic name with its platform filled in.
macro_rules! names_for {
    ($platform:ty) => {
        /// A thread pool: [`generic::ThreadPool`](crate::generic::ThreadPool) on this platform.
        /// Most of its methods are those of [`PoolHandle`].
        pub type ThreadPool = $crate::generic::ThreadPool<$platform>;

        /// A way to use a pool from anywhere. It does not keep the pool running.
        pub type PoolHandle = $crate::generic::PoolHandle<$platform>;

        /// Configures a pool.
        pub type Builder = $crate::generic::Builder<$platform>;

        /// Gives a task's result, by `join` or by `.await`. Dropping it lets the task run on.
        pub type JoinHandle<T> = $crate::generic::JoinHandle<T, $platform>;

        /// A task that waits for room, as a future.
        pub type Submission<'a, T> = $crate::generic::Submission<'a, T, $platform>;

        /// Submits tasks that borrow from the caller: [`generic::Scope`](crate::generic::Scope) on
        /// this platform.
        pub type Scope<'scope, 'env> = $crate::generic::Scope<'scope, 'env, $platform>;

        /// Gives a scoped task's result.
        pub type ScopedJoinHandle<'scope, T> =
            $crate::generic::ScopedJoinHandle<'scope, T, $platform>;

        /// Tasks whose results are wanted together: [`generic::Group`](crate::generic::Group) on
        /// this platform.
        pub type Group<T> = $crate::generic::Group<T, $platform>;

        /// The lazy iterator of `map`: [`generic::Map`](crate::generic::Map) on this platform.
        pub type Map<I, F, T> = $crate::generic::Map<I, F, T, $platform>;

        /// Runs `body`, and calls `callback` if the task is [`interrupted`] meanwhile:
        /// [`generic::on_interrupt`](crate::generic::on_interrupt) on this platform.
        pub fn on_interrupt<R>(callback: impl FnOnce() + Send, body: impl FnOnce() -> R) -> R {
            $crate::generic::on_interrupt::<$platform, R>(callback, body)
        }

        /// Whether the task that calls this was cancelled, or its pool stopped by `shutdown_now`.
        /// False outside a task. Reading does not clear it.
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
