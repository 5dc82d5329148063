//! Setting a scene: waiting for the threads to come to rest, and exploring only the race.

use alloc::{boxed::Box, collections::BTreeMap, sync::Arc, vec::Vec};
use core::{cmp::Reverse, mem, time::Duration};

use super::backend::{Backend, Bed};
use super::model::{Plan, Staging};
use super::{run, thread::column, timeline::What};

/// Starts or rouses a thread. It may reach a scheduling point, so it is called with the run not borrowed.
pub(super) type Cue = Box<dyn FnOnce()>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Activity {
    Awake,
    Asleep,
    Returned,
}

pub(super) struct Stage {
    pub(super) racing: bool,
    /// By column. Threads that the checker itself started are not among them.
    threads: BTreeMap<usize, Activity>,
    /// Each thread that is being joined, and who joins it.
    joiners: BTreeMap<usize, usize>,
    /// Timed waits that run out once all is at rest, in that order. Of two with one deadline the
    /// younger thread's is first, so a model that sleeps for an hour sees its hour's timer fire.
    deadlines: BTreeMap<(Duration, Reverse<usize>), Cue>,
    at_rest: Option<Cue>,
    at_start: Vec<Cue>,
    at_end: Vec<Cue>,
}

impl Stage {
    #[inline]
    pub(super) fn new(plan: &Plan) -> Self {
        Self {
            racing: plan.staging == Staging::Whole,
            threads: BTreeMap::from([(0, Activity::Awake)]),
            joiners: BTreeMap::new(),
            deadlines: BTreeMap::new(),
            at_rest: None,
            at_start: Vec::new(),
            at_end: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn activity(&self, thread: usize) -> Option<Activity> {
        self.threads.get(&thread).copied()
    }

    pub(super) fn has_deadline(&self) -> bool {
        !self.deadlines.is_empty()
    }

    #[inline]
    fn awake(&self) -> usize {
        let threads = self.threads.values();
        threads.filter(|it| **it == Activity::Awake).count()
    }

    #[inline]
    fn set(&mut self, thread: usize, activity: Activity) {
        // A thread-local's destructor may still sleep and wake after its thread has returned.
        if matches!(
            self.activity(thread),
            Some(Activity::Awake | Activity::Asleep)
        ) {
            self.threads.insert(thread, activity);
        }
    }

    /// What happens next if no thread is awake. Time passes only if nobody waits in `settle`.
    #[inline]
    fn next_cue(&mut self) -> Option<Cue> {
        if self.awake() > 0 {
            return None;
        }
        let earliest = || Some(self.deadlines.pop_first()?.1);
        self.at_rest.take().or_else(earliest)
    }
}

/// Counts a thread that is about to be started.
#[inline]
pub(super) fn starts(thread: usize) {
    run::with(|run| run.stage.threads.insert(thread, Activity::Awake));
}

/// Counts a thread that is about to be roused.
#[inline]
pub(super) fn woke(thread: usize) {
    run::with(|run| {
        run.stage.set(thread, Activity::Awake);
        run.stage.deadlines.retain(|(_, it), _| it.0 != thread);
    });
}

#[inline]
fn rests(thread: usize, activity: Activity) {
    let cue = run::with(|run| {
        run.stage.set(thread, activity);
        run.stage.next_cue()
    });
    if let Some(cue) = cue.flatten() {
        cue();
    }
}

/// Counts this thread out, as it goes to sleep.
#[inline]
pub(super) fn sleeps(thread: usize) {
    rests(thread, Activity::Asleep);
}

/// Counts this thread out for good.
#[inline]
pub(super) fn returns(thread: usize) {
    if let Some(joiner) = run::with(|run| run.stage.joiners.remove(&thread)).flatten() {
        woke(joiner);
    }
    rests(thread, Activity::Returned);
}

/// Counts `joiner` out until `thread` returns.
#[inline]
pub(super) fn joins(joiner: usize, thread: usize) {
    if run::with(|run| run.stage.activity(thread) != Some(Activity::Returned)) == Some(true) {
        run::expect(|run| run.stage.joiners.insert(thread, joiner));
        sleeps(joiner);
    }
}

/// Has `cue` rouse `thread` once all is at rest, and no other deadline is earlier.
pub(super) fn at_deadline(deadline: Duration, thread: usize, cue: Cue) {
    run::expect(|run| run.stage.deadlines.insert((deadline, Reverse(thread)), cue));
}

pub(super) fn settle<B: Backend>() {
    if run::expect(|run| run.stage.awake() <= 1) {
        return;
    }
    let (bed, thread) = (Arc::new(B::Bed::default()), column::<B>());
    let shared = bed.clone();
    let cue = Box::new(move || {
        woke(thread);
        shared.rouse();
    });
    run::expect(|run| run.stage.at_rest = Some(cue));
    sleeps(thread);
    bed.sleep();
}

pub(super) fn at_start_of_race(cue: impl FnOnce() -> Cue) {
    if run::with(|run| run.stage.racing) == Some(false) {
        let cue = cue();
        run::expect(|run| run.stage.at_start.push(cue));
    }
}

/// Starts a worker's thread now, or after a race that holds new workers.
pub(super) fn start_worker(start: Cue) {
    let held = |run: &mut run::Run| run.stage.racing && run.plan.staging == Staging::HoldWorkers;
    if run::with(held) == Some(true) {
        run::expect(|run| run.stage.at_end.push(start));
    } else {
        start();
    }
}

pub(super) fn race<B: Backend, T>(racing: impl FnOnce() -> T) -> T {
    let in_race = run::expect(|run| run.stage.racing);
    assert!(
        !in_race,
        "`race` is for a staged model, and does not nest: see `Model::staged`"
    );
    turn::<B>(What::RaceBegins, |stage| &mut stage.at_start);
    let result = racing();
    turn::<B>(What::RaceEnds, |stage| &mut stage.at_end);
    settle::<B>();
    result
}

/// Begins or ends the race, once all is at rest.
fn turn<B: Backend>(what: What, cues: impl FnOnce(&mut Stage) -> &mut Vec<Cue>) {
    settle::<B>();
    run::record::<B>(what);
    let (racing, cues) = run::expect(|run| {
        run.has_raced = true;
        run.stage.racing = !run.stage.racing;
        (run.stage.racing, mem::take(cues(&mut run.stage)))
    });
    B::set_exploring(racing);
    cues.into_iter().for_each(|cue| cue());
}
