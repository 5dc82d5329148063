//! Accepted tasks that wait outside the queue, and those who hold them (G15).

use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;

use super::PoolHandle;
use super::host::PoolCore;
use super::listing::Listing;
use crate::core::{Deferral, Released};
use crate::platform::{Lock, Platform, TaskId};
use crate::task::{Runnable, Task};

/// Something that holds accepted tasks outside the queue. Its lock comes before the core's, and
/// these are called with no lock held, any number of times.
pub(crate) trait Holder<P: Platform>: Send + Sync {
    /// The pool is shut down, and drains.
    fn shut_down(&self) {}

    /// The pool has stopped, and has forgotten its deferred tasks. Gives up every task, in the
    /// order in which they would have run, each with its id.
    ///
    /// A task may be deferred before the stop and reach its holder after this. So a holder looks at
    /// the pool's state under its own lock as it takes a task, and refuses it from Stop on.
    fn stop(&self) -> Vec<(TaskId, Runnable<P>)>;

    /// Tells a snapshot of its first tasks.
    fn list(&self, _listing: &mut Listing<P>) {}
}

impl<P: Platform> PoolCore<P> {
    /// A holder registers before it takes its first task, and is forgotten once it is dropped.
    pub(crate) fn register_holder(&self, holder: Weak<dyn Holder<P>>) {
        let mut holders = self.host.holders.lock();
        if holders.len() == holders.capacity() {
            holders.retain(|holder| holder.strong_count() > 0);
            let live = holders.len();
            holders.reserve(live);
        }
        holders.push(holder);
    }

    pub(crate) fn holders(&self) -> Vec<Arc<dyn Holder<P>>> {
        let holders = self.host.holders.lock();
        let registered = holders.iter().filter_map(Weak::upgrade);
        // Last, so that a stop returns each continuation after the task that it waits for.
        let continuations: Arc<dyn Holder<P>> = self.host.continuations.clone();
        registered.chain([continuations]).collect()
    }

    /// Moves the pool to Shutdown, and tells the holders.
    pub(super) fn drain(self: &Arc<Self>) {
        self.shutdown();
        self.resume_views();
        self.holders().iter().for_each(|holder| holder.shut_down());
    }
}

impl<P: Platform> PoolHandle<P> {
    /// `release_deferred`, on the pool or through the view, for a task that no policy may evict. Once it
    /// holds no lock, the caller calls `finish_release`, and `requeued` on a task with a handle.
    pub(crate) fn release_task(
        &self,
        deferral: Deferral,
        task: Runnable<P>,
    ) -> Result<Released, Runnable<P>> {
        if let Some(view) = self.view_id() {
            return self.release_to_view(view, deferral, task);
        }
        let priority = task.header.pin();
        self.core()
            .release_deferred(deferral, Task::Cell(task), priority)
            .map_err(Task::into_cell)
    }
}
