//! Maps that meet a slow item or a deadline.

use std::assert_matches;

use threadwell::TaskError::{self, Rejected};
use threadwell_loom_tests::*;

use crate::{busy, noted};

/// Races a batch of two items and then a single one, on two idle workers. Gives their results.
fn batch(
    first: impl Fn(&PoolHandle) + Send + Sync + 'static,
    second: impl Fn() + Send + Sync + 'static,
) -> Vec<Result<usize, TaskError>> {
    // A map that begins on one worker has batches of half its window, from the second window on.
    let pool = warm(sized(1, 1), 1);
    let own = pool.handle();
    let function = move |item| match item {
        4 => (first(&own), item).1,
        5 => (second(), item).1,
        _ => item,
    };
    let mut map = pool.map(0..7, function).window(4);
    for item in 0..2 {
        assert_eq!(map.next().unwrap().unwrap(), item);
        settle();
    }
    pool.resize(2, 2).unwrap();
    pool.prestart();
    settle();
    race(|| map.skip(2).collect())
}

#[test]
fn slow_item_does_not_hold_up_its_batch() {
    unjudged().covers(&[G4, G7], || {
        let gate = Gate::default();
        let other = gate.clone();
        let results = batch(move |_| gate.wait(), move || other.open());
        assert_matches!(results[..], [Ok(4), Ok(5), Ok(6)]);
    });
}

#[test]
fn item_that_is_taken_out_of_its_batch_and_refused_keeps_its_place() {
    let model = unjudged().reaches("a refusal", noted("refused"));
    model.covers(&[G1, G7], || {
        let slow = |pool: &PoolHandle| (pool.shutdown(), sleep(FINITE)).1.unwrap();
        match &batch(slow, || {})[..] {
            [Ok(4), Err(Rejected(_)), Ok(6)] => note("refused"),
            // The refusal came before the last item was taken from the input.
            [Ok(4), Err(Rejected(_))] => {}
            [Ok(4), Ok(5), Ok(6)] | [Ok(4), Ok(5) | Err(Rejected(_)), Err(Rejected(_))] => {}
            results => panic!("{results:?}"),
        }
    });
}

#[test]
fn deadline_racing_room_for_a_map_s_task_gives_one_result() {
    let model = unjudged().reaches("a value", noted("in time"));
    let model = model.reaches("a time-out", noted("late"));
    model.covers(&[G7, G8], || {
        let (pool, gate) = busy(0);
        let results: Vec<_> = race(|| {
            gate.open();
            pool.map([7], |n| n).timeout(FINITE).collect()
        });
        match results[..] {
            [Ok(7)] => note("in time"),
            [Err(TaskError::TimedOut), ..] => note("late"),
            _ => panic!("{results:?}"),
        }
        assert_eq!(pool.stats().queued, 0);
    });
}

#[test]
fn only_worker_runs_its_map_s_task_that_found_room_late() {
    unjudged().covers(&[G8, G10], || {
        let pool = warm(sized(1, 1).queue_capacity(1), 1);
        let (own, start) = (pool.handle(), Gate::default());
        let wait = start.task();
        let map = move || (wait(), own.map([7], |n| n).collect::<Vec<_>>()).1;
        let task = pool.submit(map).unwrap();
        settle();
        let filler = pool.submit(|| {}).unwrap();
        race(|| {
            start.open();
            filler.cancel();
        });
        assert_matches!(task.join().unwrap()[..], [Ok(7)]);
    });
}
