//! Setting a scene: waiting for the threads to come to rest, and exploring only the race.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::mem;

use super::backend::{Backend, Bed};
use super::model::{Plan, Staging};
use super::{run, timeline::What};

/// Starts or rouses a thread. It may reach a scheduling point, so it is called with the run not borrowed.
pub(super) type Cue = Box<dyn FnOnce()>;

pub(super) struct Stage {
    pub(super) racing: bool,
    /// Known threads that have neither ended nor gone to sleep.
    awake: isize,
    at_rest: Option<Cue>,
    at_start: Vec<Cue>,
    at_end: Vec<Cue>,
}

impl Stage {
    pub(super) fn new(plan: &Plan) -> Self {
        Self {
            racing: plan.staging == Staging::Whole,
            awake: 1,
            at_rest: None,
            at_start: Vec::new(),
            at_end: Vec::new(),
        }
    }
}

/// Counts a thread that is about to be started or roused.
pub(super) fn woke() {
    run::with(|run| run.stage.awake += 1);
}

/// Counts this thread out, as it ends or goes to sleep.
pub(super) fn rests() {
    let cue = run::with(|run| {
        run.stage.awake -= 1;
        run.stage.at_rest.take_if(|_| run.stage.awake == 0)
    });
    if let Some(cue) = cue.flatten() {
        cue();
    }
}

pub(super) fn settle<B: Backend>() {
    if run::expect(|run| run.stage.awake <= 1) {
        return;
    }
    let bed = Arc::new(B::Bed::default());
    let shared = bed.clone();
    let cue = Box::new(move || {
        woke();
        shared.rouse();
    });
    run::expect(|run| run.stage.at_rest = Some(cue));
    rests();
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
        run.stage.racing = !run.stage.racing;
        (run.stage.racing, mem::take(cues(&mut run.stage)))
    });
    B::set_exploring(racing);
    cues.into_iter().for_each(|cue| cue());
}
