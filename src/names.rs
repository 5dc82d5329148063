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
