//! Generated models of the timer: each kind of timed task, against each rival, in each scene.
//!
//! A task may run more than once here, under a new number each time, so these programs keep their
//! own account of it. The judge replays their steps as it does any model's.

mod program;
mod subject;

use std::panic::{AssertUnwindSafe, catch_unwind};

use threadwell_loom_tests::*;

use program::{Program, Rival, Scene};
use subject::Kind;

/// Loom's search gains a preemption for as long as it has taken at most this many executions.
const SMALL: u64 = 150;
const HIGHEST_BOUND: u8 = 3;
/// Shuttle's executions of each program.
const SCHEDULES: u64 = 100;

/// Gives the bound that it reached, and the executions of its last search.
fn search(program: Program) -> (u8, u64) {
    let check = |model: Model| {
        let model = model.faults(Fault::KeepAliveExpiry, program.expiries());
        let checked = catch_unwind(AssertUnwindSafe(|| model.check(move || program.run())));
        checked.unwrap_or_else(|_| panic!("this program failed: MODEL_FILTER={program}"))
    };
    if !cfg!(loom) {
        let schedules = (SCHEDULES * effort()) as usize;
        return (0, check(bounded().schedules(schedules)).executions);
    }
    let searches = (1..).map(|bound| (bound, check(bounded().preemptions(Some(bound))).executions));
    let is_last =
        |&(bound, executions): &_| bound == HIGHEST_BOUND || executions > SMALL * effort();
    searches.into_iter().find(is_last).expect("the bound grows")
}

/// Checks a kind's programs, and prints what was explored for `loom-tests/table`.
fn check(kind: Kind) {
    let filter = std::env::var("MODEL_FILTER").unwrap_or_default();
    let in_scene = |scene| Rival::ALL.map(|rival| Program { scene, kind, rival });
    let programs = Scene::ALL.into_iter().flat_map(in_scene);
    let wanted = programs.filter(|it| it.to_string().contains(filter.trim()));
    let searches: Vec<_> = wanted.map(search).collect();
    let to = |bound| searches.iter().filter(|it| it.0 == bound).count();
    let (all, executions) = (searches.len(), searches.iter().map(|it| it.1).sum::<u64>());
    println!("generated|{all}|{}|{}|{}|{executions}", to(1), to(2), to(3));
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
