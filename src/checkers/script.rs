//! What a schedule does not decide: where faults strike, and a model's own choices.
//!
//! Under loom each answer is fixed by a script before the search begins, and scripts are
//! enumerated. Under shuttle the answers are drawn, as part of the schedule.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{format, string::String};

use super::backend::Backend;
use super::run;
use super::thread::{bump, with_context};
use super::timeline::What;

/// Something that the system may do to the pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fault {
    /// An idle worker's timed wait runs out.
    KeepAliveExpiry,
    /// A worker's thread cannot be started.
    RefusedSpawn,
    /// A wait ends for no reason.
    SpuriousWakeup,
}

impl Fault {
    pub(super) const COUNT: usize = Self::SpuriousWakeup as usize + 1;
}

/// The questions that are answered with yes. `RefusedSpawn@main#2` asks whether the second spawn
/// by the thread `main` is refused.
pub(super) type Script = BTreeSet<String>;

/// One execution's questions.
#[derive(Default)]
pub(super) struct Choices {
    pub(super) answers: BTreeMap<String, bool>,
    struck: [u32; Fault::COUNT],
    /// One drawn fault in this many strikes. It varies, so that late ones get their turn.
    odds: Option<u64>,
}

fn answer<B: Backend>(question: String, odds: impl FnOnce(&mut Choices, u64) -> u64) -> bool {
    let drawn = B::draw();
    run::expect(|run| {
        let yes = match drawn {
            Some(number) => number % odds(&mut run.choices, number >> 32) == 0,
            None => run.script.contains(&question),
        };
        *run.choices.answers.entry(question).or_insert(yes)
    })
}

fn may_strike(fault: Fault) -> bool {
    let left = |run: &mut run::Run| {
        run.stage.racing && run.choices.struck[fault as usize] < run.plan.faults[fault as usize]
    };
    run::with(left) == Some(true)
}

/// Whether `fault` strikes the thread at `path`, at that thread's `chance`.
pub(super) fn strikes<B: Backend>(fault: Fault, path: &str, chance: u32) -> bool {
    let odds =
        |choices: &mut Choices, number: u64| *choices.odds.get_or_insert(2_u64 << (number % 3));
    let yes = may_strike(fault) && answer::<B>(format!("{fault:?}@{path}#{chance}"), odds);
    if yes {
        run::expect(|run| run.choices.struck[fault as usize] += 1);
    }
    yes
}

/// Whether `fault` strikes this thread now.
pub(super) fn strikes_here<B: Backend>(fault: Fault) -> bool {
    may_strike(fault)
        && with_context::<B, _>(|context| {
            let chance = bump(&context.chances[fault as usize]);
            strikes::<B>(fault, &context.identity().path, chance)
        })
}

pub(super) fn either<B: Backend>(name: &'static str) -> bool {
    let yes = answer::<B>(name.into(), |_, _| 2);
    run::record::<B>(What::Chose(name, yes));
    yes
}
