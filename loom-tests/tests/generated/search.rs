//! Enumerates a scene's programs, and shares out the search among them.
//!
//! Shares go by a program's name and by counts of executions, so every machine runs the same.

use std::collections::BTreeMap;
use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};

use threadwell_loom_tests::*;

use crate::operations::{OPERATIONS, Operation, Trait};
use crate::program::{Mishap, Program};
use crate::scenes::{Part, Scene};

/// Runs just the programs whose names contain this.
const FILTER: &str = "MODEL_FILTER";
/// Loom's search gains a preemption for as long as it has taken at most this many executions.
const SMALL_PAIR: u64 = 12;
const SMALL_SINGLE: u64 = 40;
const SMALL_SCENE: u64 = 1000;
const HIGHEST_BOUND: u8 = 5;
/// Shuttle's executions of each program.
const SCHEDULES: u64 = 8;

fn suits(scene: &Scene, operation: &Operation) -> bool {
    let running = [Part::Busy, Part::Resolving, Part::Sleeping, Part::Acting];
    operation.traits.iter().all(|it| match it {
        Trait::NeedsRunning => running.into_iter().any(|part| scene.has(part)),
        Trait::Inside => scene.has(Part::Acting),
        Trait::NeedsQueued => scene.has(Part::Queued) || scene.has(Part::Handed),
        Trait::NeedsJob => scene.has(Part::Handed),
        Trait::NeedsBound => scene.settings.capacity.is_some(),
        _ => true,
    })
}

fn programs(scene: &'static Scene) -> impl Iterator<Item = Program> {
    let suitable = move || OPERATIONS.iter().filter(move |it| suits(scene, it));
    let pairs = suitable().enumerate().flat_map(move |(place, a)| {
        // The order of a pair matters only where a task performs the first.
        let skip = match scene.has(Part::Acting) {
            true if a.is(Trait::Outside) => usize::MAX,
            true => 0,
            false => place,
        };
        suitable()
            .skip(skip)
            .filter(|b| !b.is(Trait::Inside))
            .map(move |b| [a, b])
    });
    let pairs = pairs.filter(|[a, _]| a.is(Trait::Absent) || !scene.has(Part::Crowded));
    let mishaps = [
        Mishap::ExpiryOrRefusal,
        Mishap::Panic,
        Mishap::SpuriousWakeup,
    ];
    pairs.flat_map(move |operations| {
        mishaps.map(|mishap| Program {
            scene,
            operations,
            mishap,
        })
    })
}

impl Program {
    fn is_single(&self) -> bool {
        self.operations.iter().any(|it| it.is(Trait::Absent))
    }

    /// Loom searches one in this many of the programs like this one.
    fn rarity(&self) -> u64 {
        let [a, b] = self.operations;
        let interrupts = b.is(Trait::Closes) || b.is(Trait::NeedsRunning);
        let same_task = self.operations.iter().all(|it| it.is(Trait::NeedsQueued));
        let same_wait = self
            .operations
            .iter()
            .all(|it| it.is(Trait::Closes) && it.is(Trait::Waits));
        let meet = same_task || same_wait || a.is(Trait::Inside) && interrupts;
        let by_operations = match (a.is(Trait::Basic), b.is(Trait::Basic)) {
            _ if self.is_single() || meet => 1,
            (true, true) => 1,
            (true, false) | (false, true) => 16,
            (false, false) => 48,
        };
        let by_mishap = match (self.mishap, self.is_single()) {
            (Mishap::ExpiryOrRefusal, _) => 1,
            (Mishap::Panic, true) => 2,
            (Mishap::SpuriousWakeup, true) => 6,
            (Mishap::Panic, false) => 24,
            (Mishap::SpuriousWakeup, false) => 96,
        };
        by_operations * by_mishap
    }

    /// FNV-1a of its name. A new operation changes no other program's number.
    fn number(&self) -> u64 {
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.to_string().bytes().fold(0xcbf2_9ce4_8422_2325, mix) >> 16
    }

    fn is_sampled(&self) -> bool {
        !cfg!(loom) || self.number() % self.rarity() < effort()
    }

    fn model(&self) -> Model {
        let staged = !self.scene.has(Part::Unstaged);
        let model = if staged { bounded() } else { unstaged() };
        let model = model.fuse_locks(!self.scene.has(Part::Unfused));
        match self.mishap {
            Mishap::ExpiryOrRefusal => model
                .faults(Fault::KeepAliveExpiry, 1)
                .faults(Fault::RefusedSpawn, 1),
            Mishap::SpuriousWakeup => model.faults(Fault::SpuriousWakeup, 1),
            Mishap::Panic => model,
        }
    }

    /// The model's own failure has been printed by the time that this names the program.
    fn check(self, model: Model) -> Report {
        let checked = catch_unwind(AssertUnwindSafe(|| model.check(move || self.run())));
        checked.unwrap_or_else(|_| panic!("this program failed: {FILTER}={self}"))
    }

    /// Gives the last search's report. Under loom it includes all that the earlier ones tried.
    fn search(self) -> Report {
        if !cfg!(loom) {
            let model = self.model().seed(self.number());
            return self.check(model.schedules((SCHEDULES * effort()) as usize));
        }
        let small = match self.mishap {
            Mishap::ExpiryOrRefusal if self.operations.iter().all(|it| it.is(Trait::Absent)) => {
                SMALL_SCENE
            }
            Mishap::ExpiryOrRefusal if self.is_single() => SMALL_SINGLE,
            _ => SMALL_PAIR,
        };
        let mut bound = 1;
        loop {
            let report = self.check(self.model().preemptions(Some(bound)));
            if report.executions > small * effort() || bound == HIGHEST_BOUND {
                return report;
            }
            bound += 1;
        }
    }
}

/// Checks a scene's programs, and prints what was explored for `loom-tests/table`.
pub fn check(scene: &'static Scene) {
    let filter = env::var(FILTER).unwrap_or_default();
    let is_wanted = |it: &Program| it.is_sampled() && it.to_string().contains(filter.trim());
    let (mut bounds, mut executions) = (BTreeMap::new(), 0);
    for program in programs(scene).filter(is_wanted) {
        let report = program.search();
        *bounds
            .entry(report.preemptions.unwrap_or(0).min(3))
            .or_insert(0) += 1;
        executions += report.executions;
    }
    let [one, two, more] = [1, 2, 3].map(|bound| bounds.get(&bound).unwrap_or(&0));
    let all = programs(scene).count();
    println!("generated|{all}|{one}|{two}|{more}|{executions}");
}
