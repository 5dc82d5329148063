//! What the main lock guards: a record of each worker, from `add_worker` until its thread leaves.

use alloc::{collections::BTreeMap, sync::Arc, vec::Vec};
use core::mem;

use super::{Core, Event, Host, Worker};
use crate::platform::{Guard, Lock, Platform, RunState, Step, WorkerId};

pub(super) struct WorkerSet<P: Platform> {
    records: BTreeMap<WorkerId, (Arc<Worker<P>>, ThreadState<P>)>,
    next_id: u64,
    /// Threads on their way out that nobody joins yet.
    pub(super) unjoined: Vec<P::Thread>,
    /// Threads that are no workers, from before their spawn until they leave.
    pub(super) helpers: usize,
}

/// A thread can be done before its spawn has returned. The record goes when both are (G5).
enum ThreadState<P: Platform> {
    Spawning,
    Running(Option<P::Thread>),
    Exited,
}

/// How a worker's thread came to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    /// It has lowered the count.
    Left,
    /// Another thread has its slot.
    Replaced,
}

impl<P: Platform> WorkerSet<P> {
    pub(super) fn new() -> Self {
        let (records, unjoined) = Default::default();
        Self {
            records,
            next_id: 0,
            unjoined,
            helpers: 0,
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Arc<Worker<P>>> {
        self.records.values().map(|(worker, _)| worker)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.records.is_empty() && self.helpers == 0
    }

    fn thread(&mut self, id: WorkerId) -> &mut ThreadState<P> {
        let record = self.records.get_mut(&id);
        &mut record.expect("the worker is registered").1
    }
}

impl<P: Platform, H: Host<P>> Core<P, H> {
    /// The state is checked under the main lock, so no worker registers behind the back of
    /// `shutdown_now`. Shutdown alone refuses nobody: tasks may be queued for this slot (G4).
    pub(super) fn register(&self) -> Option<Arc<Worker<P>>> {
        let mut workers = self.main.lock();
        if self.state() >= RunState::Stop {
            P::record(Step::NotRegistered);
            return None;
        }
        let worker = Arc::new(Worker::new(WorkerId(workers.next_id)));
        workers.next_id += 1;
        let record = (worker.clone(), ThreadState::Spawning);
        workers.records.insert(worker.id, record);
        P::record(Step::Registered(worker.id));
        Some(worker)
    }

    pub(super) fn spawn_returned(&self, id: WorkerId, thread: Option<P::Thread>) {
        let mut workers = self.main.lock();
        match workers.thread(id) {
            ThreadState::Exited => self.unregister(workers, id, thread),
            state => *state = ThreadState::Running(thread),
        }
    }

    /// The last thing that a worker's thread does. While the pool may start new threads, it joins
    /// those that left before it, so that no dead ones pile up. It is up for joining itself only
    /// after that, so no chain of joins can form. `await_termination` joins what is left.
    pub(super) fn process_worker_exit(&self, id: WorkerId, exit: Exit) {
        self.host.thread_stopping();
        if exit == Exit::Replaced {
            self.release(Event::Replaced);
        }
        if exit == Exit::Replaced || self.state() == RunState::Running || self.back.lock().follow_up
        {
            self.join_exited_threads();
        }
        let mut workers = self.main.lock();
        if let ThreadState::Running(thread) = mem::replace(workers.thread(id), ThreadState::Exited)
        {
            self.unregister(workers, id, thread);
        }
    }

    pub(super) fn join_exited_threads(&self) {
        let threads = mem::take(&mut self.main.lock().unjoined);
        threads.into_iter().for_each(P::join);
    }

    pub(super) fn unregister(
        &self,
        mut workers: Guard<'_, P, WorkerSet<P>>,
        id: WorkerId,
        thread: Option<P::Thread>,
    ) {
        workers.unjoined.extend(thread);
        workers.records.remove(&id);
        P::record(Step::Unregistered(id));
        self.try_terminate(workers);
    }
}
