//! Which executions to keep. Recording is cheap and checking is not, so rare steps get priority.

use std::collections::{HashMap, HashSet};
use std::mem::{Discriminant, discriminant};

use crate::format::{NOBODY, Step, Trace, Why};

const PER_WORKLOAD: usize = 4;

#[derive(PartialEq, Eq, Hash)]
enum Kind {
    Step(Discriminant<Step>),
    /// The same step, when it passes the search on to another worker.
    Relay(Discriminant<Step>),
    Left(Discriminant<Why>),
}

/// Counts, for each kind of step, the traces kept so far that have it.
#[derive(Default)]
pub struct Sampler(HashMap<Kind, u32>);

fn kinds(trace: &Trace) -> HashSet<Kind> {
    let kind = |step: &Step| match step {
        Step::Took { woke, .. } | Step::Left { woke, .. } if *woke != NOBODY => {
            Kind::Relay(discriminant(step))
        }
        Step::Left { why, .. } => Kind::Left(discriminant(why)),
        _ => Kind::Step(discriminant(step)),
    };
    trace.lines.iter().map(|line| kind(&line.step)).collect()
}

impl Sampler {
    /// Chooses distinct traces from those of one workload.
    pub fn choose(&mut self, mut traces: Vec<Trace>) -> Vec<Trace> {
        let mut chosen = Vec::new();
        while chosen.len() < PER_WORKLOAD
            && let Some(best) = traces.iter().max_by_key(|it| self.rarity(it)).cloned()
        {
            traces.retain(|other| *other != best);
            for kind in kinds(&best) {
                *self.0.entry(kind).or_default() += 1;
            }
            chosen.push(best);
        }
        chosen
    }

    /// In whole numbers, so that the order of the sum cannot change the choice.
    fn rarity(&self, trace: &Trace) -> u64 {
        let worth = |kind| u64::from(u32::MAX / (1 + self.0.get(kind).unwrap_or(&0)));
        kinds(trace).iter().map(worth).sum()
    }
}
