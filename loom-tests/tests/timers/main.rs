//! Generated models of the timer: each kind of timed task, against each rival, in each scene.
//!
//! A task may run more than once here, under a new number each time, so these programs keep their
//! own account of it. The judge replays their steps as it does any model's.

mod program;
mod subject;

use threadwell_loom_tests::*;

use program::{Program, Rival, Scene};
use subject::Kind;

/// Loom's search gains a preemption for as long as it has taken at most this many executions.
const SMALL: u64 = 150;
/// Shuttle's executions of each program.
const SCHEDULES: u64 = 100;

fn check(kind: Kind) {
    let in_scene = |scene| Rival::ALL.map(|rival| Program { scene, kind, rival });
    let mut tally = Tally::default();
    for program in Scene::ALL.into_iter().flat_map(in_scene) {
        // Starting the timer's thread and closing the pool meet only after two preemptions.
        let closes_on_start = program.scene == Scene::Empty && program.rival == Rival::Shutdown;
        let small = if closes_on_start { 10 * SMALL } else { SMALL };
        let search = Search {
            rarity: 1,
            small,
            schedules: SCHEDULES,
        };
        let model = || bounded().faults(Fault::KeepAliveExpiry, program.expiries());
        tally.check(program, search, model, move || program.run());
    }
    tally.print();
}

macro_rules! kinds {
    ($($test:ident: $kind:ident,)*) => {$(
        #[test]
        fn $test() {
            check(Kind::$kind);
        }
    )*};
}

kinds! {
    timer_without_a_handle: Bare,
    timer_with_a_handle: Delayed,
    timer_that_expires: Expiring,
    timer_that_interrupts: Timeout,
    timer_that_retries: Retry,
    timer_that_repeats: Periodic,
    timer_that_skips: PeriodicWithTimeout,
}
