//! Running a task after another.

use core::{error::Error, fmt};

use super::stats::NotAccepted;
use super::{PoolHandle, RejectReason};
use crate::core::{Cause, Deferral, WaiterKind};
use crate::error::JoinError;
use crate::platform::{Platform, SpawnError};
use crate::task::{JoinHandle, Runnable};

impl<T: Send + 'static, P: Platform> JoinHandle<T, P> {
    /// Runs `next` on `pool`, which may be any pool, handle or view, with this task's result. It
    /// runs after a panic or a cancellation too, and takes this task's name and priority.
    ///
    /// ```
    /// use threadwell::ThreadPool;
    ///
    /// let (io, cpu) = (ThreadPool::new(8), ThreadPool::new(2));
    /// let text = io.submit(|| String::from("6 7"))?;
    /// let words = text.then(&cpu, |text| text.map(|text| text.split(' ').count()))?;
    /// assert_eq!(words.join()??, 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// `pool` accepts `next` now. It takes no worker and no capacity until this task has ended, and
    /// then no policy refuses or discards it. A graceful shutdown waits for it. A stop returns it as
    /// a job, which waits for this task when it is run. Cancelling it lets this task run on.
    ///
    /// # Errors
    /// If `pool` is shut down or cannot start a thread. This handle is in the error.
    pub fn then<U, F>(
        self,
        pool: &PoolHandle<P>,
        next: F,
    ) -> Result<JoinHandle<U, P>, ThenError<T, P>>
    where
        F: FnOnce(Result<T, JoinError>) -> U + Send + 'static,
        U: Send + 'static,
    {
        let (core, first) = (pool.core(), self.task().clone());
        let label = pool.label(first.label().and_then(|label| label.name.clone()));
        let vacancy = core
            .defer(Deferral::Awaited, WaiterKind::Thread, || {
                core.takes_follow_ups_here()
            })
            .and_then(|number| Ok((number, core.host.continuations.vacancy(core)?)));
        let (number, vacancy) = match vacancy {
            Ok(accepted) => accepted,
            Err(cause) => return Err(ThenError::new(pool, cause, self)),
        };
        let id = core.id.task(number);
        let (task, output) = Runnable::joinable(move || next(self.join()), label);
        vacancy.hold(pool, (id, task), first);
        pool.accepted(&output.task);
        Ok(JoinHandle::new(output, id))
    }
}

/// A refused [`then`](JoinHandle::then). The first task is as it was, and its handle is in here.
pub struct ThenError<T, P: Platform> {
    reason: RejectReason,
    source: Option<SpawnError>,
    handle: JoinHandle<T, P>,
}

impl<T, P: Platform> ThenError<T, P> {
    fn new(pool: &PoolHandle<P>, cause: Cause, handle: JoinHandle<T, P>) -> Self {
        pool.count(NotAccepted::Rejected);
        let (reason, source) = RejectReason::of(cause);
        Self {
            reason,
            source,
            handle,
        }
    }

    /// Why the continuation was refused.
    pub fn reason(&self) -> RejectReason {
        self.reason
    }

    /// Takes the first task's handle back.
    pub fn into_handle(self) -> JoinHandle<T, P> {
        self.handle
    }
}

impl<T, P: Platform> fmt::Debug for ThenError<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThenError")
            .field("reason", &self.reason)
            .field("source", &self.source)
            .field("handle", &self.handle)
            .finish()
    }
}

impl<T, P: Platform> fmt::Display for ThenError<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason.message())
    }
}

impl<T, P: Platform> Error for ThenError<T, P> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&**self.source.as_ref()?)
    }
}
