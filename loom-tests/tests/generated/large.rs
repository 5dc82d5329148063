//! Random programs too large for loom, under shuttle's PCT and random schedulers.

use shuttle::rand::{Rng, thread_rng};
use threadwell_loom_tests::WhenFull::*;
use threadwell_loom_tests::judge::{Change, Settings};
use threadwell_loom_tests::*;

use crate::actor::{Actor, Work};
use crate::operations::{OPERATIONS, Operation, Trait};
use crate::program::Run;
use crate::world::World;

const WORKERS: usize = 8;
const CLIENTS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const SEEDS: u64 = 16;
const SCHEDULES_FOR_A_SEED: usize = 200;

fn any<T: Copy>(options: &[T]) -> T {
    options[thread_rng().gen_range(0..options.len())]
}

fn one_in(odds: u32) -> bool {
    thread_rng().gen_ratio(1, odds)
}

fn any_operation(allowed: impl Fn(&Operation) -> bool) -> &'static Operation {
    let needs_a_scene = |it: &Operation| {
        [
            Trait::NeedsRunning,
            Trait::NeedsQueued,
            Trait::NeedsJob,
            Trait::NeedsEnded,
            Trait::Inside,
        ]
        .iter()
        .any(|need| it.is(*need))
    };
    let options = OPERATIONS
        .iter()
        .filter(|it| allowed(it) && !needs_a_scene(it));
    any(&Vec::from_iter(options))
}

/// Mostly leaves the pool open, so that most of a program has something to race for.
fn act_at_random(it: &Actor) {
    let closes = one_in(16);
    let allowed = move |operation: &Operation| closes == operation.is(Trait::Closes);
    match thread_rng().gen_range(0..10) {
        0..2 => it.execute(Work::Brief),
        2 => {
            let max = any(&[1, 2, 4, WORKERS]);
            it.set(Change::Sizes(any(&[0, 1, max]), max));
        }
        3..5 => {
            let operation = any_operation(|it| allowed(it) && !it.is(Trait::Outside));
            let inside = it.clone();
            it.execute(Work::Calls(Box::new(move || (operation.run)(&inside))));
        }
        _ => (any_operation(allowed).run)(it),
    }
}

/// Each of `clients` threads calls `act` this many `times`.
fn crowd(settings: fn() -> Settings, clients: usize, times: usize, act: fn(&Actor)) {
    for seed in 0..SEEDS * effort() {
        let model = bounded()
            .seed(seed)
            .schedules(SCHEDULES_FOR_A_SEED)
            .faults(Fault::KeepAliveExpiry, 8)
            .faults(Fault::RefusedSpawn, 2)
            .faults(Fault::SpuriousWakeup, 4);
        model.check(move || {
            let mut run = Run::new(World::new(settings(), &[]));
            race(|| {
                run.begin(2);
                for name in &CLIENTS[..clients] {
                    let actor = Actor::new(&run.world, name);
                    run.clients
                        .push(spawn(move || (0..times).for_each(|_| act(&actor))));
                }
            });
            run.wind_down();
        });
    }
}

#[test]
fn random_operations_on_a_random_pool() {
    let settings = || Settings {
        capacity: any(&[None, Some(0), Some(1), Some(3)]),
        growth: any(&[None, Some(Growth::QueueFirst), Some(Growth::ThreadsFirst)]),
        when_full: any(&[Reject, Block, Discard, DiscardOldest]),
        ..Settings::sized(any(&[0, 1, 2, WORKERS]), WORKERS)
    };
    crowd(settings, 4, 5, act_at_random);
}

#[test]
fn long_tasks_fill_eight_workers() {
    let settings =
        || Settings::sized(any(&[0, 4]), WORKERS).with(Change::Capacity(any(&[None, Some(0)])));
    crowd(settings, 4, 3, |it| {
        it.execute(if one_in(3) { Work::Brief } else { Work::Long })
    });
}

#[test]
fn six_submitters_wait_for_two_workers() {
    let settings = || Settings::sized(0, any(&[1, 2])).bounded(any(&[0, 1]), Block);
    crowd(settings, 6, 2, |it| {
        (any_operation(|it| it.is(Trait::NeedsBound) || it.is(Trait::Submits)).run)(it);
    });
}

#[test]
fn four_threads_close_a_pool_of_eight() {
    crowd(
        || Settings::sized(WORKERS, WORKERS),
        4,
        1,
        |it| {
            (0..2).for_each(|_| it.execute(Work::Brief));
            (any_operation(|it| it.is(Trait::Closes)).run)(it);
        },
    );
}
