//! `add_worker`: reserve a slot, register, start the thread, and roll back if that fails.

use alloc::{boxed::Box, sync::Arc};

use super::ctl::Snapshot;
use super::queue_lock::{Back, QueueGuard};
use super::{Core, Event, Host};
use crate::platform::{Callout, Foreign, Lock, Platform, RunState};
use crate::platform::{SpawnError, Step, ThreadMain, WorkerId, contain};

pub(super) enum NotAdded<P: Platform> {
    /// The count is at its limit, or the state is too far on.
    NotWanted,
    NoThread(Foreign<P, SpawnError>),
}

/// Why to add workers that have no first task.
#[derive(Clone, Copy)]
pub(super) enum Need {
    /// To reach the core size.
    Prestart,
    /// One for each task that must wait, as far as the settings allow (G4).
    Backlog,
}

/// A worker that has yet to collect its first task. The task waits here and not in the thread's
/// closure, which a refused spawn drops.
pub(super) struct StartingWorker<T> {
    id: WorkerId,
    pub(super) first: Option<(u64, T)>,
    pub(super) phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// In flight, in a slot reserved for it.
    Reserved,
    /// In flight, to take over the slot of a started worker.
    Inheriting,
    Started,
}

impl<P: Platform, H: Host<P>> Core<P, H> {
    /// Adds a worker if the count is below `limit` and the state is not past `latest`. `seen` is
    /// a recent reading of `ctl`. On failure the task is still in `first`.
    pub(super) fn add_worker(
        self: &Arc<Self>,
        first: &mut Option<(u64, H::Task)>,
        seen: Snapshot,
        limit: u32,
        latest: RunState,
    ) -> Result<(), NotAdded<P>> {
        let Some(ctl) = self.ctl.update(seen, |ctl| ctl.reserved(limit, latest)) else {
            P::record(Step::NotReserved);
            return Err(NotAdded::NotWanted);
        };
        P::record(Step::Reserved(ctl.count()));
        self.start_worker(first, Phase::Reserved)
    }

    pub(super) fn start_worker(
        self: &Arc<Self>,
        first: &mut Option<(u64, H::Task)>,
        phase: Phase,
    ) -> Result<(), NotAdded<P>> {
        let Some(worker) = self.register() else {
            self.roll_back(self.lock_queue(), phase);
            self.try_terminate(self.main.lock());
            return Err(NotAdded::NotWanted);
        };
        let id = worker.id;
        let mut queue = self.lock_queue();
        queue.back.starting.push(StartingWorker {
            id,
            first: first.take(),
            phase,
        });
        P::record(Step::Enrolled(id));
        // Submitters that took this for a spawn without a task now know better.
        queue.notify_all(Event::Spawn);
        drop(queue);

        let core = self.clone();
        let spawned = self
            .spawn(Box::new(move || core.thread_main(&worker)))
            .map_err(Foreign::new);
        let mut queue = self.lock_queue();
        // A spawner may start the thread and fail afterwards. If that thread is at work, it stays.
        let in_flight =
            |start: &mut StartingWorker<_>| start.id == id && start.phase != Phase::Started;
        let unstarted = match spawned {
            Ok(_) => None,
            Err(_) => queue.back.starting.extract_if(.., in_flight).next(),
        };
        match (spawned, unstarted) {
            (Err(error), Some(start)) => {
                P::record(Step::SpawnRefused(id));
                *first = start.first;
                self.roll_back(queue, phase);
                self.unregister(self.main.lock(), id, None);
                Err(NotAdded::NoThread(error))
            }
            (spawned, _) => {
                queue.mark_started(id);
                drop(queue);
                self.spawn_returned(id, spawned.ok());
                Ok(())
            }
        }
    }

    pub(crate) fn spawn(&self, main: ThreadMain) -> Result<P::Thread, SpawnError> {
        self.call_out(Callout::Spawn, || {
            P::catch_panic(|| P::spawn(&self.spawner, main))
        })
        .unwrap_or_else(|panic| {
            contain::<P>(|| drop(panic));
            Err("the function that spawns workers panicked".into())
        })
    }

    fn roll_back(&self, mut queue: QueueGuard<'_, P, H::Task>, phase: Phase) {
        if phase == Phase::Reserved {
            self.ctl.update(self.ctl.load(), Snapshot::released);
            P::record(Step::RolledBack);
            queue.notify_all(Event::Spawn);
        }
    }

    /// Adds workers without a task for as long as there is a `need`, and counts them.
    pub(super) fn add_spare_workers(self: &Arc<Self>, need: Need) -> usize {
        let mut added = 0;
        while !self.is_spawning_here() {
            let queue = self.lock_queue();
            let ctl = self.ctl.load();
            let back = &queue.back;
            // A worker that is added in a pause takes nothing, and may time out before the next look.
            let backlog = !back.settings.paused
                && back.counts.load() > (back.counts.started() + back.spare_spawns(ctl)) as usize;
            let (limit, latest) = match need {
                // With core time-out on, workers may leave as fast as they start.
                Need::Prestart if added >= back.settings.core as usize => break,
                Need::Prestart if backlog => (back.settings.core, RunState::Shutdown),
                Need::Prestart => (back.settings.core, RunState::Running),
                Need::Backlog if backlog => (back.settings.eager_limit(), RunState::Shutdown),
                Need::Backlog => break,
            };
            drop(queue);
            if self.add_worker(&mut None, ctl, limit, latest).is_err() {
                break;
            }
            added += 1;
        }
        added
    }

    pub(crate) fn prestart(self: &Arc<Self>) -> usize {
        self.add_spare_workers(Need::Prestart)
    }

    pub(super) fn collect_first(&self, id: WorkerId) -> Option<(u64, H::Task)> {
        let mut queue = self.lock_queue();
        let own = queue.back.starting.extract_if(.., |it| it.id == id).next();
        let first = own.expect("a started worker is not rolled back").first?;
        Some(self.take(&mut queue.front, id, first))
    }
}

impl<P: Platform, T> Back<P, T> {
    /// Spawns in flight that are not known to carry a first task.
    pub(super) fn spare_spawns(&self, ctl: Snapshot) -> u32 {
        let has_task =
            |start: &&StartingWorker<T>| start.phase == Phase::Reserved && start.first.is_some();
        ctl.count() - self.counts.started() - self.starting.iter().filter(has_task).count() as u32
    }
}

impl<P: Platform, T: Send> QueueGuard<'_, P, T> {
    /// Counts a worker as started, and its first task as accepted. The spawner and the thread
    /// both call this, so neither waits for the other. False if there is no such worker in
    /// flight, which tells the thread that it was rolled back.
    pub(super) fn mark_started(&mut self, id: WorkerId) -> bool {
        let back = &mut *self.back;
        let Some(start) = back.starting.iter_mut().find(|start| start.id == id) else {
            return false;
        };
        let phase = core::mem::replace(&mut start.phase, Phase::Started);
        if phase != Phase::Started {
            P::record(Step::Started(id));
        }
        if phase == Phase::Reserved {
            if start.first.is_some() {
                back.counts.task_bypassed_queue();
            }
            back.counts.worker_started();
            // G11: workers that went idle within core size wait without a time-out.
            if back.counts.started() == back.settings.floor() + 1 {
                back.idle.unpark_all();
            }
            back.dismiss_last_worker();
            self.recall_batch_from_surplus();
            self.notify_all(Event::Spawn);
            self.notify_line();
        }
        true
    }
}
