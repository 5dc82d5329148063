//! How the models are explored, and the line that each adds to the table in the docs.

use crate::judge::judge;
use crate::{Fault, Model, Timeline, What};

/// The guarantees that `specs/` numbers.
#[derive(Clone, Copy, Debug)]
pub enum Guarantee {
    G1,
    G2,
    G3,
    G4,
    G5,
    G6,
    G7,
    G8,
    G9,
    G10,
    G11,
    G12,
    G13,
    G14,
    G15,
    G16,
}

/// How many times the usual work to do: `MODEL_EFFORT`, or 1.
pub fn effort() -> u64 {
    let Some(text) = std::env::var_os("MODEL_EFFORT") else {
        return 1;
    };
    let effort = text.to_str().and_then(|text| text.trim().parse().ok());
    let effort = effort.filter(|effort| *effort > 0);
    effort.unwrap_or_else(|| panic!("MODEL_EFFORT is {text:?}, and not a whole number above 0"))
}

/// A model of one pool, at three preemptions, with no faults until some are asked for.
pub fn unstaged() -> Model {
    Model::new()
        .preemptions(Some(3))
        .fuse_locks(true)
        .schedules(600 * effort() as usize)
        .faults(Fault::KeepAliveExpiry, 0)
        .show_pool_steps()
        .inspect(judge)
}

/// As [`unstaged`], and only its `race` is explored.
pub fn bounded() -> Model {
    unstaged().staged()
}

/// As [`bounded`], for a model that can afford more preemptions.
pub fn within(preemptions: u8) -> Model {
    assert!(preemptions >= 3, "some faults of this protocol need three");
    bounded().preemptions(Some(preemptions))
}

/// For limits, batches and timers, which the judge cannot follow. Only its `race` is explored.
pub fn unjudged() -> Model {
    Model::new().staged().preemptions(Some(2))
}

/// As [`bounded`], with no bound.
pub fn exhaustive() -> Model {
    bounded().preemptions(None)
}

/// As [`exhaustive`], and workers that the race adds are recorded but run only after it.
pub fn kernel() -> Model {
    exhaustive().staged_with_new_workers_held()
}

/// How often `fault` struck.
pub fn faults(timeline: &Timeline, fault: Fault) -> usize {
    let struck = |what: &What| matches!(what, What::Fault(it) if *it == fault);
    let events = timeline.events().iter();
    events.filter(|event| struck(&event.what)).count()
}

/// A goal for `Model::reaches`: the execution has steps that match these patterns, in this order.
#[macro_export]
macro_rules! steps {
    ($($pattern:pat),+ $(,)?) => {
        |timeline: &$crate::Timeline| {
            let mut steps = timeline.steps();
            $(steps.any(|step| matches!(step, $pattern)))&&+
        }
    };
}

pub trait Covers {
    /// Checks `body`, and prints what was explored for `loom-tests/table`.
    fn covers(self, guarantees: &[Guarantee], body: impl Fn() + Send + Sync + 'static);
}

impl Covers for Model {
    #[track_caller]
    fn covers(self, guarantees: &[Guarantee], body: impl Fn() + Send + Sync + 'static) {
        let report = self.check(body);
        let guarantees: Vec<_> = guarantees.iter().map(|it| format!("{it:?}")).collect();
        let bound = match report.preemptions {
            Some(bound) => bound.to_string(),
            None if cfg!(loom) => "none".into(),
            None => "sampled".into(),
        };
        let (guarantees, scripts) = (guarantees.join(" "), report.scripts);
        println!(
            "explored|{guarantees}|{bound}|{scripts}|{}",
            report.executions
        );
    }
}
