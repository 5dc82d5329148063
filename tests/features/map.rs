//! `map`.

use std::cell::Cell;
use std::time::Duration;

use threadwell::{PoolHandle, RejectReason, TaskError, ThreadPool, WhenFull};

use crate::support::*;
use crate::{brief, promptly, stuck};

/// Holds up item 0 until the gate opens.
fn slow_first(gate: &Gate) -> impl Fn(u32) -> u32 + Send + Sync + use<> {
    let pause = gate.task();
    move |n| {
        if n == 0 {
            pause();
        }
        n
    }
}

/// Endless items, and a gate that opens as `item` is taken. An input that seems slow, as after a
/// stall, is asked for no more once a result is ready.
fn opening_at(item: u32) -> (impl Iterator<Item = u32>, Gate) {
    let gate = Gate::default();
    let own = gate.clone();
    let items = (0..).inspect(move |&n| _ = (n == item).then(|| own.open()));
    (items, gate)
}

#[test]
fn results_come_in_input_order_and_a_slow_item_stops_the_window() {
    let (pool, gate, taken) = (ThreadPool::new(2), Gate::default(), Counter::default());
    let count = taken.task();
    let items = (0..100).inspect(move |_| count());
    let map = pool.map(items, slow_first(&gate)).window(5);
    let all = background(&pool, |_| map.map(Result::unwrap).eq(0..100));
    eventually("the others have run", || pool.stats().completed == 4);
    let all = all.blocked();
    assert_eq!(taken.get(), 5);
    gate.open();
    assert!(all.finish());
}

#[test]
fn unordered_results_pass_a_slow_item() {
    let (pool, gate) = (ThreadPool::new(2), Gate::default());
    let mut map = pool.map(0..100, slow_first(&gate)).window(2).unordered();
    assert!(map.by_ref().take(99).map(Result::unwrap).eq(1..100));
    gate.open();
    assert!(map.map(Result::unwrap).eq([0]));
}

#[test]
fn map_may_turn_unordered_half_way() {
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    gate.open();
    let mut map = pool.map(0..50, slow_first(&gate)).window(20);
    map.next();
    settle(&pool);
    map.next();
    assert!(map.unordered().map(Result::unwrap).eq(2..50));
}

#[test]
fn map_is_lazy_and_stays_within_its_window_on_an_endless_input() {
    let (pool, taken) = (ThreadPool::new(2), Cell::new(0));
    for unordered in [false, true] {
        taken.set(0);
        let map = pool.map((0_u32..).inspect(|_| taken.update(|n| n + 1)), |n| n);
        let map = if unordered { map.unordered() } else { map };
        assert_eq!(taken.get(), 0);
        for (given, result) in map.take(2000).enumerate() {
            assert!(result.is_ok() && taken.get() <= given + if given < 200 { 32 } else { 1024 });
        }
    }
}

#[test]
fn default_window_keeps_every_worker_busy() {
    let (pool, gate) = (sized(0, 24).build().unwrap(), Gate::default());
    let pause = gate.task();
    let map = pool.map(0..24, move |_| pause());
    let all = background(&pool, |_| map.count());
    gate.await_arrivals(24);
    gate.open();
    assert_eq!(all.finish(), 24);
}

#[test]
fn panic_is_one_items_result_and_the_map_goes_on() {
    let pool = ThreadPool::new(2);
    let map = pool.map(0..3, |n| if n == 1 { throw("expected") } else { n });
    assert!(map.map(brief).eq([Ok(0), Err("panicked"), Ok(2)]));
    assert_eq!(pool.map(0..0, |n| n).count(), 0);
}

#[test]
fn dropping_a_map_interrupts_what_runs_and_cancels_the_rest() {
    let (pool, gate, log) = (ThreadPool::new(1), Gate::default(), Log::new());
    let (began, record) = (gate.task(), log.recorder());
    gate.open();
    let (items, second_is_taken) = opening_at(1);
    let mut map = pool.map(items, move |n| {
        second_is_taken.pass();
        began();
        record((n, n > 0 && stuck()));
    });
    map.next();
    gate.await_arrivals(2);
    drop(map);
    settle(&pool);
    assert_eq!(log.entries(), [(0, false), (1, true)]);
}

#[test]
fn map_waits_for_room_under_every_policy() {
    for (policy, capacity) in POLICIES.into_iter().flat_map(|it| [(it, 0), (it, 2)]) {
        let (pool, gate) = busy(capacity, policy);
        let all = background(&pool, |pool| {
            let caller = here();
            let map = pool.map(0..200, move |n| (n, here() == caller)).window(16);
            map.map(Result::unwrap).eq((0..200).map(|n| (n, false)))
        });
        let all = all.blocked();
        gate.open();
        assert!(all.finish());
        assert_eq!((pool.stats().rejected, pool.stats().discarded), (0, 0));
    }
}

#[test]
fn full_pool_does_not_hold_up_a_result_that_is_there() {
    let (pool, gate) = (single(0, WhenFull::Block).build().unwrap(), Gate::default());
    let (other, blocker) = (pool.handle(), gate.task());
    let mut blocker = Some(blocker);
    // Between the two items, someone else takes the only place.
    let items = (0..2).inspect(move |&n| {
        if let Some(blocker) = blocker.take_if(|_| n == 1) {
            other.execute(blocker).unwrap();
        }
    });
    let mut map = pool.map(items, |n| n);
    assert_eq!(map.next().map(brief), Some(Ok(0)));
    gate.open();
    assert!(map.map(brief).eq([Ok(1)]));
}

#[test]
fn slow_item_does_not_keep_a_map_from_room_that_others_free() {
    let pool = sized(2, 2).queue_capacity(0).build().unwrap();
    let (stranger, slow) = (occupy(&pool, 1), Gate::default());
    let map = pool.map(0..4, slow_first(&slow));
    let all = background(&pool, |_| map.count()).blocked();
    stranger.open();
    eventually("the others have run", || pool.stats().completed == 4);
    slow.open();
    assert_eq!(all.finish(), 4);
}

#[test]
fn shutdown_ends_a_map_with_what_was_accepted_and_then_one_error() {
    let pool = ThreadPool::new(1);
    let (items, window_is_full) = opening_at(2);
    let mut map = pool.map(items, slow_first(&window_is_full)).window(3);
    map.next();
    pool.shutdown();
    assert!(map.by_ref().take(2).map(brief).eq([Ok(1), Ok(2)]));
    let Some(Err(TaskError::Rejected(error))) = map.next() else {
        panic!("the map does not say why it ends");
    };
    assert_eq!(error.reason(), RejectReason::ShutDown);
    assert!(map.next().is_none() && map.next().is_none());
}

#[test]
fn shutdown_now_ends_a_map_that_waits_though_its_caller_keeps_the_jobs() {
    for capacity in [2, usize::MAX] {
        let (pool, gate) = busy(capacity, WhenFull::Reject);
        let map = pool.map(0.., |n| n).window(3);
        let results = background(&pool, |_| map.map(brief).collect::<Vec<_>>());
        eventually("the queue is filled", || {
            pool.stats().queued == capacity.min(3)
        });
        let jobs = pool.shutdown_now();
        let mut expected = vec![Err("cancelled"); jobs.len()];
        expected.push(Err("rejected"));
        assert_eq!(results.finish(), expected);
        gate.open();
    }
}

#[test]
fn deadline_ends_a_map_and_says_so_even_if_no_task_is_under_way() {
    let pool = ThreadPool::new(1);
    let unstarted = pool.map(0.., |n| n).timeout(Duration::ZERO);
    assert!(unstarted.map(brief).eq([Err("timed out")]));
    let last = promptly(&pool, |pool| {
        pool.map(0_u64.., |n| n).timeout(MOMENT).last()
    });
    assert_eq!(last.map(brief), Some(Err("timed out")));
}

#[test]
fn deadline_gives_each_item_that_was_taken_a_result() {
    let (pool, gate) = busy(1, WhenFull::Reject);
    let taken = Cell::new(0);
    let items = (0..).inspect(|_| taken.update(|n| n + 1));
    let results: Vec<_> = pool.map(items, |n| n).timeout(MOMENT).map(brief).collect();
    assert_eq!(results, vec![Err("timed out"); taken.get() + 1]);
    assert_eq!(pool.stats().queued, 0);
    gate.open();
}

fn leaves(pool: &PoolHandle, depth: u32) -> u32 {
    let own = pool.handle();
    let branches = pool.map(0..depth.min(1) * 3, move |_| leaves(&own, depth - 1));
    branches.map(Result::unwrap).sum::<u32>().max(1)
}

#[test]
fn maps_nest_on_a_pool_of_any_size() {
    for (threads, capacity) in [(1, usize::MAX), (1, 0), (2, 1), (3, usize::MAX)] {
        let builder = sized(threads, threads).queue_capacity(capacity);
        let pool = builder.build().unwrap();
        assert_eq!(promptly(&pool, |pool| leaves(pool, 5)), 243);
    }
}

#[test]
#[should_panic = "window is 0"]
fn window_of_nothing_is_an_error() {
    drop(ThreadPool::new(1).map(0..1, |n| n).window(0));
}

#[test]
fn task_that_finds_no_room_in_its_time_ends_the_map() {
    for limit in [Duration::ZERO, MOMENT] {
        let (pool, gate) = busy(0, WhenFull::Block);
        let results = promptly(&pool, move |pool| {
            let map = pool.task().wait_for_room(limit).map(0.., |n| n);
            map.map(brief).collect::<Vec<_>>()
        });
        assert_eq!((results, pool.stats().rejected), (vec![Err("rejected")], 1));
        gate.open();
    }
}
