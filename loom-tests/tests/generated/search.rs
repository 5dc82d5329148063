//! Enumerates a scene's programs, and shares out the search among them.

use threadwell_loom_tests::*;

use crate::operations::{OPERATIONS, Operation, Trait};
use crate::program::{Mishap, Program};
use crate::scenes::{Part, Scene};

/// Loom's search gains a preemption for as long as it has taken at most this many executions.
const SMALL_PAIR: u64 = 12;
const SMALL_SINGLE: u64 = 40;
const SMALL_SCENE: u64 = 1000;
/// Shuttle's executions of each program.
const SCHEDULES: u64 = 8;

fn suits(scene: &Scene, operation: &Operation) -> bool {
    let running = [Part::Busy, Part::Resolving, Part::Sleeping, Part::Acting];
    operation.traits.iter().all(|it| match it {
        Trait::NeedsRunning => running.into_iter().any(|part| scene.has(part)),
        Trait::Inside => scene.has(Part::Acting),
        Trait::NeedsQueued => [Part::Queued, Part::QueuedLong, Part::Handed]
            .into_iter()
            .any(|part| scene.has(part)),
        Trait::NeedsEnded => scene.has(Part::Ended),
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
    let pairs = pairs
        .filter(|pair| pair.iter().any(|it| it.is(Trait::Absent)) || !scene.has(Part::Crowded));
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
        let both_due = self.operations.iter().all(|it| it.is(Trait::NeedsEnded));
        let meet = both_due || same_task || same_wait || a.is(Trait::Inside) && interrupts;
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
        let is_sampled = by_operations * by_mishap > 1 && !self.is_single();
        let is_long = self.operations.iter().any(|it| it.is(Trait::Waits));
        let by_scene = match self.scene.has(Part::Costly) && is_sampled && is_long {
            true => 8,
            false => 1,
        };
        by_operations * by_mishap * by_scene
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

    fn search(&self) -> Search {
        let [a, b] = self.operations;
        let small = match self.mishap {
            Mishap::ExpiryOrRefusal if self.operations.iter().all(|it| it.is(Trait::Absent)) => {
                SMALL_SCENE
            }
            Mishap::ExpiryOrRefusal if self.is_single() => SMALL_SINGLE,
            // An interrupt on its way down meets a task on its way in only after two preemptions.
            Mishap::ExpiryOrRefusal if a.is(Trait::Inside) && b.is(Trait::NeedsRunning) => {
                4 * SMALL_SINGLE
            }
            _ => SMALL_PAIR,
        };
        Search {
            rarity: self.rarity(),
            small,
            schedules: SCHEDULES,
        }
    }
}

pub fn check(scene: &'static Scene) {
    let mut tally = Tally::default();
    for program in programs(scene) {
        tally.check(
            program,
            program.search(),
            || program.model(),
            move || program.run(),
        );
    }
    tally.print();
}
