//! A map whose cheap items share tasks.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use threadwell::{ThreadPool, WhenFull, generic};
use threadwell_manual::Manual;
use threadwell_manual::world::{self, Lease};

use crate::support::*;
use crate::{brief, promptly};

const ITEMS: u32 = 20_000;
/// Well after batching has begun.
const ODD_ONE: u32 = 10_001;

#[test]
fn each_cheap_item_gives_its_own_result() {
    for capacity in [usize::MAX, 0] {
        let pool = sized(2, 2).queue_capacity(capacity).build().unwrap();
        assert!(pool.map(0..ITEMS, |n| n).map(Result::unwrap).eq(0..ITEMS));
        let mut all: Vec<_> = pool
            .map(0..ITEMS, |n| n)
            .unordered()
            .map(Result::unwrap)
            .collect();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..ITEMS));
    }
}

/// On the manual clock, since no item is cheap on a machine that is slow enough.
#[test]
fn cheap_items_share_tasks_and_dear_ones_do_not() {
    let tasks_for = |each: Duration| {
        let (_lease, pool) = (Lease, generic::ThreadPool::<Manual>::new(2));
        let results = pool.map(0..2000, move |n| (world::jump(each), n).1);
        assert!(results.map(Result::unwrap).eq(0..2000));
        pool.stats().completed
    };
    let shared = tasks_for(Duration::from_nanos(100));
    assert!(shared < 1000, "{shared} tasks");
    assert_eq!(tasks_for(Duration::from_micros(10)), 2000);
}

#[test]
fn hooks_see_every_item() {
    let seen = Counter::default();
    let count = seen.task();
    let pool = sized(2, 2).before_task(move |_| count()).build().unwrap();
    assert_eq!(pool.map(0..ITEMS, |n| n).count(), seen.get());
}

#[test]
fn panic_is_one_items_result_and_is_counted() {
    let pool = ThreadPool::new(2);
    let fails = |n| n % 1000 == 999;
    let map = pool.map(
        0..ITEMS,
        move |n| if fails(n) { throw("expected") } else { n },
    );
    assert!(
        map.map(brief)
            .eq((0..ITEMS).map(|n| if fails(n) { Err("panicked") } else { Ok(n) }))
    );
    assert_eq!(pool.stats().panicked, u64::from(ITEMS / 1000));
}

#[test]
fn slow_item_holds_up_neither_earlier_results_nor_later_items() {
    let (pool, gate) = (ThreadPool::new(2), Gate::default());
    let (pause, open) = (gate.task(), gate.clone());
    let function = move |n| {
        (n == ODD_ONE).then(&pause);
        n
    };
    let (ordered, unordered) = (pool.map(0..ITEMS, function), Gate::default());
    let in_order = promptly(&pool, move |_| {
        let results = ordered.map(Result::unwrap);
        results
            .inspect(|&n| _ = (n == ODD_ONE - 1).then(|| open.open()))
            .eq(0..ITEMS)
    });
    assert!(in_order);

    let pause = unordered.task();
    let map = pool.map(0..ITEMS, move |n| (n == ODD_ONE).then(&pause).is_some());
    let last = promptly(&pool, move |_| {
        let mut map = map.unordered().map(Result::unwrap);
        assert!(!map.by_ref().take(ITEMS as usize - 1).any(|slow| slow));
        unordered.open();
        map.collect::<Vec<_>>()
    });
    assert_eq!(last, [true]);
}

#[test]
fn deadline_gives_each_item_that_was_taken_one_result() {
    let (pool, taken) = (ThreadPool::new(2), Cell::new(0));
    let items = (0_u64..).inspect(|_| taken.update(|n| n + 1));
    let results: Vec<_> = pool
        .map(items, |n| n)
        .timeout(4 * MOMENT)
        .map(brief)
        .collect();
    assert_eq!(results.len(), taken.get() + 1);
    assert!(
        (0..)
            .zip(results)
            .all(|(n, it)| it == Ok(n) || it == Err("timed out"))
    );
}

#[test]
fn either_shutdown_ends_it_with_results_in_place_and_every_item_dropped() {
    for shut_down in SHUTDOWNS {
        let (pool, ledger) = (
            single(4, WhenFull::Reject).build().unwrap(),
            Ledger::default(),
        );
        let taken = Cell::new(0);
        let items = (0_u32..)
            .map(|n| (n, ledger.task()))
            .inspect(|_| taken.update(|n| n + 1));
        let mut last = Ok(0);
        for (n, result) in (0..).zip(pool.map(items, |(n, task)| (task(), n).1).map(brief)) {
            assert!(result.is_err() || result == Ok(n));
            (n == ODD_ONE).then(|| shut_down(&pool));
            last = result;
        }
        terminate(&pool);
        assert_eq!(
            (last, ledger.runs_and_drops().1),
            (Err("rejected"), taken.get())
        );
    }
}

#[test]
fn panic_of_the_input_loses_no_item_that_was_taken() {
    let pool = ThreadPool::new(2);
    let items = (0..ITEMS).inspect(|&n| _ = (n == ODD_ONE).then(fail));
    let (mut map, mut results) = (pool.map(items, |n| n), Vec::new());
    while catch_unwind(AssertUnwindSafe(|| {
        map.by_ref().for_each(|it| results.push(it.unwrap()))
    }))
    .is_err()
    {}
    assert!(results.into_iter().eq((0..ITEMS).filter(|&n| n != ODD_ONE)));
}
