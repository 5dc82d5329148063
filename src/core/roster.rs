//! What the main lock guards: a record of each worker, from `add_worker` until its thread leaves.

use alloc::{collections::BTreeMap, sync::Arc, vec::Vec};
use core::mem;

use super::worker::Worker;
use super::{Core, RunState, TerminatedHook};
use crate::platform::{Guard, Lock, Platform, Step, WorkerId};

pub(super) struct Roster<P: Platform> {
    members: BTreeMap<WorkerId, Member<P>>,
    next_id: u64,
    pub(super) on_terminated: Vec<TerminatedHook>,
}

struct Member<P: Platform> {
    worker: Arc<Worker<P>>,
    thread: ThreadState<P>,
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

impl<P: Platform> Roster<P> {
    pub(super) fn new(on_terminated: Vec<TerminatedHook>) -> Self {
        Self {
            members: BTreeMap::new(),
            next_id: 0,
            on_terminated,
        }
    }

    pub(super) fn workers(&self) -> impl Iterator<Item = &Arc<Worker<P>>> {
        self.members.values().map(|member| &member.worker)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    fn thread(&mut self, id: WorkerId) -> &mut ThreadState<P> {
        &mut self
            .members
            .get_mut(&id)
            .expect("the worker is registered")
            .thread
    }
}

impl<P: Platform> Core<P> {
    /// The state is checked under the main lock, so no worker registers behind the back of
    /// `shutdown_now`. Shutdown alone refuses nobody: tasks may be queued for this slot (G4).
    pub(super) fn register(&self) -> Option<Arc<Worker<P>>> {
        let mut roster = self.main.lock();
        if self.state() >= RunState::Stop {
            P::record(Step::NotRegistered);
            return None;
        }
        let worker = Arc::new(Worker::new(WorkerId(roster.next_id)));
        roster.next_id += 1;
        let member = Member {
            worker: worker.clone(),
            thread: ThreadState::Spawning,
        };
        roster.members.insert(worker.id, member);
        P::record(Step::Registered(worker.id));
        Some(worker)
    }

    pub(super) fn unregister_unstarted(&self, id: WorkerId) {
        self.unregister(self.main.lock(), id);
    }

    pub(super) fn spawn_returned(&self, id: WorkerId, thread: Option<P::Thread>) {
        let mut roster = self.main.lock();
        match roster.thread(id) {
            ThreadState::Exited => {
                self.unjoined.lock().extend(thread);
                self.unregister(roster, id);
            }
            state => *state = ThreadState::Running(thread),
        }
    }

    /// The last thing that a worker's thread does. It joins the threads that left before it, so
    /// that a pool which starts new ones piles up no dead ones. It is up for joining itself only
    /// after that, so no chain of joins can form. `await_termination` joins what is left.
    pub(super) fn process_worker_exit(&self, id: WorkerId, exit: Exit) {
        self.hooks.thread_stopping();
        if exit == Exit::Replaced || self.state() == RunState::Running {
            let earlier = mem::take(&mut *self.unjoined.lock());
            earlier.into_iter().for_each(P::join);
        }
        let mut roster = self.main.lock();
        if let ThreadState::Running(thread) = mem::replace(roster.thread(id), ThreadState::Exited) {
            self.unjoined.lock().extend(thread);
            self.unregister(roster, id);
        }
    }

    fn unregister(&self, mut roster: Guard<'_, P, Roster<P>>, id: WorkerId) {
        roster.members.remove(&id);
        P::record(Step::Unregistered(id));
        self.try_terminate(roster);
    }
}
