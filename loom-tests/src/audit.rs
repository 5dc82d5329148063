//! Rules that the steps of every finished execution keep, whatever the model.

use std::collections::{BTreeMap, BTreeSet};

use threadwell::TaskId;

use crate::{Event, RunState, Step, Timeline, What, WorkerId, timeline};

#[derive(Default)]
struct Audit {
    state: Option<RunState>,
    /// What `ctl` must be counting.
    count: u32,
    /// The limit of each thread that is adding a worker for a submission.
    growing: BTreeMap<usize, u32>,
    registered: BTreeSet<WorkerId>,
    started: BTreeSet<WorkerId>,
    locked: BTreeSet<WorkerId>,
    /// Tasks that have left the pool's keeping.
    claimed: BTreeSet<TaskId>,
}

impl Audit {
    fn has_reached(&self, state: RunState) -> bool {
        self.state >= Some(state)
    }

    fn step(&mut self, thread: usize, step: Step) {
        let (closed, stopped) = (
            self.has_reached(RunState::Shutdown),
            self.has_reached(RunState::Stop),
        );
        let rule = |holds: bool, rule: &str| assert!(holds, "{step:?} breaks {rule}");
        match step {
            Step::Queued(_) => rule(!closed, "G1: no task is queued after a shutdown"),
            Step::Grow(_, limit) => drop(self.growing.insert(thread, limit)),
            Step::NotReserved => drop(self.growing.remove(&thread)),
            Step::Reserved(count) => {
                self.count += 1;
                rule(count == self.count, "G2: `ctl` counts every slot");
                rule(!stopped, "G5: no slot is reserved after shutdown_now");
                if let Some(limit) = self.growing.remove(&thread) {
                    rule(count <= limit, "G2: no slot is reserved beyond the limit");
                    rule(!closed, "G1: no new task gets a slot after a shutdown");
                }
            }
            Step::RolledBack | Step::Left(..) => self.count -= 1,
            Step::Registered(worker) => {
                rule(!stopped, "G5: no worker registers after shutdown_now");
                self.registered.insert(worker);
            }
            Step::Unregistered(worker) => drop(self.registered.remove(&worker)),
            Step::Started(worker) => rule(self.started.insert(worker), "G2: a worker starts once"),
            Step::Locked(worker) => {
                let started = self.started.contains(&worker);
                rule(started, "G3: only a started worker takes tasks");
                self.locked.insert(worker);
            }
            Step::Unlocked(worker) => drop(self.locked.remove(&worker)),
            Step::TryLockWon(worker) => {
                let idle = !self.locked.contains(&worker);
                rule(idle, "G6: only an idle worker's lock can be won");
            }
            Step::Took(_, task) | Step::Evicted(task) | Step::Withdrawn(task) => {
                rule(self.claimed.insert(task), "G1: a task is claimed once");
            }
            Step::Advanced(state) => {
                if state == RunState::Tidying {
                    let empty = self.count == 0 && self.registered.is_empty();
                    rule(closed && empty, "G5: tidying follows the last worker");
                    rule(!self.has_reached(state), "G5: the pool terminates once");
                }
                self.state = self.state.max(Some(state));
            }
            _ => {}
        }
    }
}

pub(crate) fn audit(timeline: &Timeline) {
    let mut audit = Audit::default();
    for event in timeline.events() {
        if let What::Step(step) = event.what {
            audit.step(event.thread, step);
        }
    }
    assert!(
        audit.has_reached(RunState::Terminated),
        "G5: every thread has ended, and the pool has not terminated"
    );
}

/// G5: the thread of every worker so far has ended.
#[track_caller]
pub fn assert_workers_ended() {
    let timeline = timeline();
    let events = || timeline.events().iter();
    for started in events().filter(|it| matches!(it.what, What::Step(Step::Locked(_)))) {
        let ended = |it: &Event| it.thread == started.thread && matches!(it.what, What::Ended);
        assert!(events().any(ended), "thread {} still runs", started.thread);
    }
}
