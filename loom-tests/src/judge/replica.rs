//! The pool's state as its steps imply it, and the rules for the steps of workers and shutdowns.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use threadwell::{Priority, TaskId};

use super::{Settings, Verdict};
use crate::{Leave, RunState, Step, WorkerId};

#[derive(Default)]
pub(super) struct Replica {
    /// Known only in a generated model. The rules that need them, or priorities, apply only there.
    pub(super) settings: Option<Settings>,
    state: Option<RunState>,
    /// What `ctl` must be counting.
    pub(super) count: usize,
    pub(super) started: usize,
    pub(super) largest: usize,
    /// In the order in which they are to run.
    pub(super) queue: Vec<(TaskId, Priority)>,
    /// Tasks that hold a worker.
    pub(super) active: Vec<TaskId>,
    pub(super) accepted: Vec<TaskId>,
    pub(super) finished: Vec<TaskId>,
    pub(super) evicted: Vec<TaskId>,
    /// What the stop found in the queue.
    pub(super) returned: Vec<TaskId>,
    /// The part of that which the latest stop found.
    pub(super) last_returned: Range<usize>,
    /// The idle stack, with the next to be woken last.
    idle: Vec<WorkerId>,
    searcher: Option<WorkerId>,
    /// Tasks that were taken out of the queue while a worker was on its way to it.
    withdrawn_from_searcher: Vec<TaskId>,
    pub(super) workers: BTreeMap<WorkerId, Worker>,
    /// The threads that are adding a worker and have yet to register it.
    adders: BTreeMap<usize, Adder>,
    /// A thread was refused, and nobody has had a reason to try again.
    pub(super) short_of_threads: bool,
    /// A worker has submitted a task since the shutdown (G13).
    pub(super) follow_up: bool,
    /// Accepted tasks that wait outside the queue (G15).
    pub(super) deferred: usize,
    /// How many of them a stop has taken.
    pub(super) forgotten: usize,
    /// The ids that they were accepted with, and those under which they were queued.
    pub(super) deferred_ids: Vec<TaskId>,
    pub(super) released: Vec<TaskId>,
    /// One of them is due, and the next step queues it.
    pub(super) releasing: bool,
    /// A worker has started since max was lowered past it. Idle workers learn of that at their next look.
    pub(super) late_surplus: bool,
    /// The highest that max has been. An addition may have been decided under it.
    highest_max: usize,
    /// How many waits have run out. No clock moves otherwise.
    timeouts: u32,
}

#[derive(Default)]
struct Adder {
    /// A submission's task and its limit.
    first: Option<(TaskId, u32)>,
    reserved: bool,
}

#[derive(Default)]
pub(super) struct Worker {
    pub(super) thread: Option<usize>,
    first: Option<TaskId>,
    /// It has a slot of its own. A replacement has not.
    reserved: bool,
    pub(super) phase: Phase,
    registered: bool,
    locked: bool,
    /// [`Replica::timeouts`] as it went idle.
    pub(super) idle_since: Option<u32>,
    /// Its keep-alive has run out since then.
    pub(super) expired: bool,
    /// It last went idle while a submitter was in line, for whom it may stay a little longer (G8).
    pub(super) lingers: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Registered,
    Enrolled,
    Started,
    Replaced,
    Gone,
}

impl Replica {
    pub(super) fn state(&self) -> RunState {
        self.state.unwrap_or(RunState::Running)
    }

    pub(super) fn configure(&mut self, settings: Settings) {
        self.settings = Some(settings);
        self.late_surplus = false;
        self.highest_max = self.highest_max.max(settings.max);
    }

    pub(super) fn load(&self) -> usize {
        self.queue.len() + self.active.len()
    }

    /// The part of the load that need not wait.
    pub(super) fn served(&self, settings: &Settings) -> usize {
        self.active.len().max(self.started.min(settings.max))
    }

    pub(super) fn free_places(&self, settings: &Settings) -> usize {
        let capacity = settings.capacity.unwrap_or(usize::MAX);
        let places = capacity.saturating_add(self.served(settings));
        places.saturating_sub(self.load())
    }

    /// Spawns in flight that are not known to carry a first task.
    pub(super) fn spare_spawns(&self) -> usize {
        let laden = |it: &&Worker| it.phase == Phase::Enrolled && it.first.is_some();
        self.count - self.started - self.workers.values().filter(laden).count()
    }

    pub(super) fn expects_follow_ups(&self) -> bool {
        self.follow_up && self.state() == RunState::Shutdown && self.load() > 0
    }

    pub(super) fn is_queued(&self, task: TaskId) -> bool {
        self.queue.iter().any(|(id, _)| *id == task)
    }

    pub(super) fn is_worker(&self, thread: usize) -> bool {
        self.workers.values().any(|it| it.thread == Some(thread))
    }

    pub(super) fn replaced_threads(&self) -> impl Iterator<Item = usize> {
        let replaced = self
            .workers
            .values()
            .filter(|it| it.phase == Phase::Replaced);
        replaced.filter_map(|it| it.thread)
    }

    pub(super) fn time_passed(&mut self) -> Verdict {
        self.timeouts += 1;
        Ok(())
    }

    pub(super) fn keep_alive_ran_out(&mut self, thread: usize) -> Verdict {
        let mut workers = self.workers.values_mut();
        if let Some(worker) = workers.find(|it| it.thread == Some(thread)) {
            worker.expired = worker.idle_since.is_some();
        }
        self.time_passed()
    }

    pub(super) fn worker(&mut self, id: WorkerId) -> &mut Worker {
        self.workers.entry(id).or_default()
    }

    fn has_surplus(&self) -> bool {
        self.settings.is_some_and(|it| self.started > it.max)
    }

    fn dequeue(&mut self, task: TaskId) -> Option<usize> {
        let place = self.queue.iter().position(|(id, _)| *id == task)?;
        self.queue.remove(place);
        Some(place)
    }

    /// `priority` is that of the submission which `thread` is in.
    pub(super) fn step(&mut self, thread: usize, step: Step, priority: Priority) -> Verdict {
        let stopped = self.state() >= RunState::Stop;
        if let Step::Queued(_) | Step::Grow(..) | Step::Full | Step::AwaitSpawn = step {
            self.follow_up |= self.state() == RunState::Shutdown;
        }
        match step {
            Step::Deferred(task) => {
                self.deferred_ids.push(task);
                rule!(!stopped, "G15: no task is deferred after a stop");
                self.follow_up |= self.state() == RunState::Shutdown;
                self.deferred += 1;
            }
            Step::Released | Step::Forgot => {
                rule!(self.deferred > 0, "G15: a deferred task is settled once");
                self.deferred -= 1;
                self.releasing = step == Step::Released;
            }
            Step::Withdrawn(task) if self.searcher.is_some() => {
                self.withdrawn_from_searcher.push(task)
            }
            Step::Woke(id) => self.searcher = Some(id),
            Step::Took(id, _) | Step::Idle(id) | Step::Left(id, _) if self.searcher == Some(id) => {
                self.searcher = None
            }
            _ => {}
        }
        match step {
            Step::Inline(task) => {
                let needless = self.withdrawn_from_searcher.contains(&task);
                rule!(
                    !needless,
                    "G10: no task runs inline while a worker is on its way to it"
                );
            }
            Step::Queued(task) => {
                let released = std::mem::take(&mut self.releasing);
                self.released.extend(released.then_some(task));
                let priority = if released { Priority::NORMAL } else { priority };
                self.queue.push((task, priority));
                self.queue.sort_by_key(|(_, priority)| Reverse(*priority));
                self.accepted.push(task);
            }
            Step::Evicted(task) => {
                rule!(
                    self.dequeue(task).is_some(),
                    "G1: only a queued task is evicted"
                );
                self.evicted.push(task);
            }
            Step::Withdrawn(task) if self.dequeue(task).is_none() => {
                let holder = self.workers.values_mut().find(|it| it.first == Some(task));
                let first = holder
                    .filter(|it| it.phase == Phase::Started)
                    .and_then(|it| it.first.take());
                rule!(first.is_some(), "G1: only a waiting task is withdrawn");
                self.active.retain(|id| *id != task);
            }
            Step::Took(worker, task) => return self.took(worker, task),
            Step::Finished(task) => {
                self.active.retain(|id| *id != task);
                self.finished.push(task);
            }
            Step::Grow(task, limit) => {
                self.adders.entry(thread).or_default().first = Some((task, limit));
            }
            Step::NotReserved | Step::NotRegistered => drop(self.adders.remove(&thread)),
            Step::Reserved(count) => {
                // Not at `Grow`: a submission that a shutdown overtakes asks for no thread.
                let adder = self.adders.get(&thread);
                self.short_of_threads &= adder.is_none_or(|it| it.first.is_none());
                self.count += 1;
                rule!(count as usize == self.count, "G2: `ctl` counts every slot");
                rule!(!stopped, "G5: no slot is reserved after a stop");
                let adder = self.adders.entry(thread).or_default();
                adder.reserved = true;
                let within_limit = adder.first.is_none_or(|(_, limit)| count <= limit);
                let within_max = self.settings.is_none() || self.count <= self.highest_max;
                rule!(
                    within_limit && within_max,
                    "G2: no slot is reserved beyond the limit"
                );
            }
            Step::RolledBack => self.count -= 1,
            Step::Registered(id) => {
                rule!(!stopped, "G5: no worker registers after a stop");
                let adder = self.adders.remove(&thread).unwrap_or_default();
                let worker = self.worker(id);
                worker.first = adder.first.map(|(task, _)| task);
                (worker.reserved, worker.registered) = (adder.reserved, true);
            }
            Step::Enrolled(id) => self.worker(id).phase = Phase::Enrolled,
            Step::SpawnRefused(id) => {
                let worker = self.worker(id);
                rule!(
                    worker.phase == Phase::Enrolled,
                    "G1: a started worker is not rolled back"
                );
                (worker.phase, worker.first) = (Phase::Gone, None);
                self.short_of_threads |= self.workers[&id].reserved;
            }
            Step::Started(id) => {
                let worker = self.worker(id);
                rule!(worker.phase == Phase::Enrolled, "G2: a worker starts once");
                worker.phase = Phase::Started;
                let (first, reserved) = (worker.first, worker.reserved);
                self.active.extend(first);
                self.accepted.extend(first);
                self.started += usize::from(reserved);
                self.largest = self.largest.max(self.started);
                self.late_surplus |= self.has_surplus();
            }
            Step::Locked(id) => {
                let worker = self.worker(id);
                rule!(
                    worker.phase == Phase::Started,
                    "G3: only a started worker takes tasks"
                );
                (worker.locked, worker.thread) = (true, Some(thread));
            }
            Step::Unlocked(id) => self.worker(id).locked = false,
            Step::TryLockWon(id) => {
                rule!(
                    !self.worker(id).locked,
                    "G6: only an idle worker's lock can be won"
                );
            }
            Step::Idle(id) => {
                rule!(
                    self.queue.is_empty(),
                    "G4: no worker goes idle while a task waits"
                );
                rule!(!self.has_surplus(), "G2: a worker above max leaves");
                let now = self.timeouts;
                self.worker(id).idle_since.get_or_insert(now);
                if !self.idle.contains(&id) {
                    self.idle.push(id);
                }
            }
            Step::Woke(id) => {
                rule!(
                    self.idle.pop() == Some(id),
                    "G11: the last to go idle is woken first"
                );
            }
            Step::Left(id, why) => return self.left(id, why),
            Step::Replaced(id) => self.worker(id).phase = Phase::Replaced,
            Step::Unregistered(id) => self.worker(id).registered = false,
            Step::Advanced(state) => return self.advanced(state),
            _ => {}
        }
        Ok(())
    }

    fn took(&mut self, id: WorkerId, task: TaskId) -> Verdict {
        self.idle.retain(|other| *other != id);
        let worker = self.worker(id);
        (worker.idle_since, worker.expired) = (None, false);
        if worker.first.take_if(|first| *first == task).is_some() {
            return Ok(());
        }
        let place = self.dequeue(task);
        rule!(
            place.is_some(),
            "G1: a task is taken once, and only while it waits"
        );
        let in_order = place == Some(0) || self.settings.is_none();
        rule!(
            in_order,
            "G2: tasks are taken by priority, and then oldest first"
        );
        rule!(
            !self.has_surplus(),
            "G2: no queued task is taken while workers are above max"
        );
        self.active.push(task);
        Ok(())
    }

    fn left(&mut self, id: WorkerId, why: Leave) -> Verdict {
        if why != Leave::AboveMax {
            rule!(
                self.queue.is_empty(),
                "G3: no worker leaves a waiting task behind"
            );
        }
        rule!(
            self.started > 1 || self.deferred == 0,
            "G15: the last worker stays while a task is deferred"
        );
        match (why, self.settings) {
            (Leave::AboveMax, Some(_)) => rule!(self.has_surplus(), "G2: only a surplus leaves"),
            (Leave::Closed, _) => {
                rule!(
                    self.state() > RunState::Running,
                    "G5: the pool is not closed"
                );
                rule!(
                    !self.expects_follow_ups(),
                    "G13: workers stay for follow-ups"
                );
            }
            (Leave::TimedOut, Some(settings)) => {
                rule!(
                    self.started > settings.floor(),
                    "G2: keep-alive stops at the floor"
                );
                let since = self.workers[&id].idle_since;
                let waited = since.is_some_and(|since| since < self.timeouts);
                rule!(
                    waited || settings.keep_alive.is_zero(),
                    "G2: keep-alive is never early"
                );
            }
            _ => {}
        }
        self.idle.retain(|other| *other != id);
        self.worker(id).phase = Phase::Gone;
        self.count -= 1;
        self.started -= 1;
        Ok(())
    }

    fn advanced(&mut self, state: RunState) -> Verdict {
        if state == RunState::Stop {
            self.forgotten += std::mem::take(&mut self.deferred);
            let before = self.returned.len();
            self.returned.extend(self.queue.drain(..).map(|(id, _)| id));
            self.last_returned = before..self.returned.len();
        }
        if state == RunState::Tidying {
            let closed = matches!(self.state(), RunState::Shutdown | RunState::Stop);
            rule!(closed, "G5: a pool terminates once, after a shutdown");
            let registered = self.workers.values().any(|it| it.registered);
            rule!(
                self.count == 0 && !registered,
                "G5: tidying follows the last worker"
            );
            rule!(self.load() == 0, "G5: tidying follows the last task");
        }
        self.state = self.state.max(Some(state));
        Ok(())
    }
}
