//! A look at the workers and the head of the queue, which changes nothing.

use alloc::{sync::Arc, vec::Vec};

use super::add_worker::Phase;
use super::{Core, Host, Worker};
use crate::platform::{Lock, Platform};

impl<P: Platform, H: Host<P>> Core<P, H> {
    pub(crate) fn workers(&self) -> Vec<Arc<Worker<P>>> {
        self.main.lock().iter().cloned().collect()
    }

    /// Shows `visit` each accepted task that no worker has taken and its number, in the order in
    /// which they run, until it gives false. It runs under both queue locks.
    pub(crate) fn visit_queued(&self, mut visit: impl FnMut(u64, &H::Task) -> bool) {
        let mut queue = self.lock_queue();
        let starting = queue.back.starting.iter();
        let first = starting.filter(|worker| worker.phase == Phase::Started);
        let first = first.filter_map(|worker| worker.first.as_ref().map(|(n, task)| (*n, task)));
        let queued = queue.back.backlog.tasks(queue.front.batch.lane());
        _ = first.chain(queued).all(|(n, task)| visit(n, task));
    }

    /// How many submitters wait for room.
    pub(crate) fn in_line(&self) -> usize {
        self.back.lock().in_line
    }
}
