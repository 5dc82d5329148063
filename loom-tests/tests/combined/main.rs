//! Generated models of options in combination: each way to submit, with each kind of time, to a pool,
//! a view or a key, from outside or from a task, against each rival, in each scene.
//!
//! The judge's replica knows neither limits nor pauses, so one ledger judges these from outside.

mod ledger;
mod program;
mod rivals;
mod ways;

use threadwell_loom_tests::WhenFull::*;
use threadwell_loom_tests::*;

use program::Filler::*;
use program::{Caller, Program, Scene, Target, Time};

/// Shuttle's executions of each program.
const SCHEDULES: u64 = 4;
/// Loom's search gains a preemption for as long as it has taken at most this many executions.
const SMALL: u64 = 12;
const SMALL_WITHOUT_RIVAL: u64 = 100;

fn programs(scene: &'static Scene) -> Vec<Program> {
    let mut programs = Vec::new();
    for way in ways::WAYS {
        for target in [Target::Pool, Target::View, Target::Key] {
            for time in [Time::Now, Time::Delay, Time::Expiry, Time::Timeout] {
                for caller in Caller::ALL {
                    #[rustfmt::skip]
                    let program = |rival| Program { scene, way, target, time, caller, rival };
                    programs.extend(rivals::RIVALS.iter().map(program));
                }
            }
        }
    }
    programs.retain(Program::makes_sense);
    programs
}

/// Loom searches one in this many of the programs like this one. Each option makes it rarer.
fn rarity(program: &Program) -> u64 {
    let options = [
        (!program.way.is_basic(), 12),
        (program.time != Time::Now, 24),
        (program.caller != Caller::Outside, 4),
        (program.target == Target::View, 4),
    ];
    let rarities = options.into_iter().filter(|it| it.0).map(|it| it.1);
    rarities.product::<u64>().min(200)
}

fn check(scene: &'static Scene) {
    let mut tally = Tally::default();
    for program in programs(scene) {
        let model = || Model::new().staged().show_pool_steps();
        let model = || model().faults(Fault::KeepAliveExpiry, scene.mishaps());
        let model = || model().faults(Fault::RefusedSpawn, scene.mishaps());
        let rarity = rarity(&program);
        let is_alone = rarity == 1 && program.rival.name == "nothing" && scene.mishaps() == 0;
        let search = Search {
            rarity,
            small: if is_alone { SMALL_WITHOUT_RIVAL } else { SMALL },
            schedules: SCHEDULES,
        };
        tally.check(program, search, model, move || program.run());
    }
    tally.print();
}

macro_rules! scenes {
    ($($name:ident: $sizes:expr, $bound:expr, $fillers:expr;)*) => {$(
        #[test]
        fn $name() {
            check(&Scene { name: stringify!($name), sizes: $sizes, bound: $bound, fillers: &$fillers });
        }
    )*};
}

scenes! {
    options_with_no_worker: (0, 1), None, [];
    options_on_a_hand_off: (1, 1), Some((0, Reject)), [Ended];
    options_on_idle_workers: (2, 2), None, [Ended, Ended];
    options_as_the_last_task_ends: (2, 2), None, [Ending];
    options_as_a_task_ends: (2, 2), None, [Ending, Brief];
    options_on_a_pool_that_blocks: (1, 1), Some((1, Block)), [Ending, Brief];
    options_on_a_pool_that_evicts: (1, 1), Some((1, DiscardOldest)), [Ending, Brief];
    options_as_callers_run: (1, 1), Some((0, CallerRuns)), [EndingOnPool];
    options_behind_a_long_task: (2, 2), Some((1, Block)), [Long, EndingOnPool, Brief];
    options_on_a_pool_that_may_grow: (1, 2), Some((2, Reject)), [EndingOnPool, Brief, Brief];
}
