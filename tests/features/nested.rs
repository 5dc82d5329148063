//! Tasks that start and wait for tasks on their own pool (G10).

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use threadwell::{PoolHandle, ThreadPool, WhenFull};

use crate::handlers::full_with;
use crate::support::*;
use crate::{brief, depth, stuck};

fn chain(pool: &PoolHandle, links: u64) -> u64 {
    let mut last = pool.submit(|| 0).unwrap();
    for _ in 0..links {
        last = pool.submit(move || last.join().unwrap() + 1).unwrap();
    }
    last.join().unwrap()
}

#[test]
fn deep_chain_of_joins_gives_its_sum() {
    let links = depth();
    assert_eq!(
        on_worker(&ThreadPool::new(1), move |pool| chain(pool, links)),
        links
    );
}

#[test]
fn deep_chain_fits_small_stacks_and_each_thread_gets_its_hooks() {
    let (starts, stops) = (Counter::default(), Counter::default());
    let builder = sized(1, 1).stack_size(128 << 10);
    let builder = builder
        .on_thread_start(starts.task())
        .on_thread_stop(stops.task());
    let pool = builder.build().unwrap();
    assert_eq!(on_worker(&pool, |pool| chain(pool, 2_000)), 2_000);
    assert_eq!((pool.stats().largest, pool.stats().completed), (1, 2_002));
    drop(pool);
    assert!(starts.get() > 1);
    assert_eq!(starts.get(), stops.get());
}

/// Calls `bottom` in the innermost of `levels` scopes.
fn scopes(pool: &PoolHandle, levels: u64, bottom: &(impl Fn() + Sync)) {
    match levels {
        0 => bottom(),
        _ => pool
            .scope(|s| s.execute(|| scopes(pool, levels - 1, bottom)))
            .unwrap(),
    }
}

fn maps(pool: &PoolHandle, levels: u64) -> u64 {
    let own = pool.handle();
    let below = pool.map(0..levels.min(1), move |_| maps(&own, levels - 1) + 1);
    below.map(Result::unwrap).sum()
}

#[test]
fn deep_scopes_and_maps_reach_the_bottom() {
    let (levels, reached) = (depth() / 5, Counter::default());
    let bottom = reached.task();
    on_worker(&ThreadPool::new(1), move |pool| {
        scopes(pool, levels, &bottom)
    });
    assert_eq!(reached.get(), 1);
    for capacity in [usize::MAX, 0] {
        let pool = single(capacity, WhenFull::Reject).build().unwrap();
        assert_eq!(on_worker(&pool, move |pool| maps(pool, levels)), levels);
    }
}

#[test]
fn cancel_reaches_the_bottom_of_deep_scopes() {
    let (pool, gate, seen) = (ThreadPool::new(1), Gate::default(), Log::new());
    let (own, arrive, record) = (pool.handle(), gate.task(), seen.recorder());
    gate.open();
    let bottom = move || (arrive(), record(stuck())).1;
    let root = pool
        .submit(move || scopes(&own, depth() / 5, &bottom))
        .unwrap();
    gate.await_arrivals(1);
    assert!(!root.cancel());
    outcome(root).unwrap();
    assert_eq!(seen.entries(), [true]);
}

#[test]
fn child_runs_on_an_idle_worker_and_not_under_its_parents_borrow() {
    thread_local!(static STATE: RefCell<u32> = const { RefCell::new(0) });
    let child = || STATE.with_borrow_mut(|state| *state += 1);
    let pool = ThreadPool::new(8);
    occupy(&pool, 8).open();
    settle(&pool);
    on_worker(&pool, move |pool| {
        STATE.with_borrow_mut(|_| {
            for _ in 0..200 {
                pool.submit(child).unwrap().join().unwrap();
                pool.scope(|s| s.execute(child)).unwrap();
                pool.map(0..1, move |_| child()).for_each(Result::unwrap);
            }
        });
    });
}

#[test]
fn join_does_not_wait_for_ever_for_a_worker_that_is_stuck_between_tasks() {
    let (pool, destructor) = (ThreadPool::new(2), Gate::default());
    let (detached, result) = (Gate::default(), on_drop(destructor.task()));
    drop(pool.submit(detached.then(|| result)));
    detached.open();
    destructor.await_arrivals(1);
    assert_eq!(
        on_worker(&pool, |pool| pool.submit(|| 7).unwrap().join().unwrap()),
        7
    );
    destructor.open();
}

#[test]
fn first_ok_in_a_task_does_not_run_a_slow_task_while_another_runs() {
    // With two workers the slow task is left queued, and with more another worker takes it.
    for (workers, slow_first) in [(2, false), (4, true)] {
        let pool = ThreadPool::new(workers);
        occupy(&pool, workers).open();
        settle(&pool);
        let (winner, parent) = on_worker(&pool, move |pool| {
            let (mut group, began) = (pool.group(), Gate::default());
            began.open();
            for slow in [slow_first, !slow_first] {
                let pause = if slow { PATIENCE } else { MOMENT };
                let task = move || threadwell::sleep(pause).map(|()| (slow, here()));
                group.submit(began.then(task)).unwrap();
            }
            began.await_arrivals(1);
            (brief(group.first_ok()).unwrap(), here())
        });
        assert!(!winner.0 && winner.1 != parent);
    }
}

#[test]
fn spilled_task_joins_its_spilled_subtask_on_the_one_overflow_worker() {
    let overflow = ThreadPool::new(1);
    let (pool, gate) = full_with(move |job| overflow.resubmit(job));
    assert_eq!(on_worker(&pool, |pool| chain(pool, 100)), 100);
    gate.open();
}

#[test]
fn worker_that_waits_for_a_job_runs_it_once_it_is_resubmitted_to_its_pool() {
    let ((first, gate), second) = (stalled(), ThreadPool::new(1));
    let task = first.submit(here).unwrap();
    let job = first.shutdown_now().remove(0);
    let joiner = second.submit(|| task.join().unwrap() == here()).unwrap();
    assert!(!joiner.wait_timeout(MOMENT));
    second.resubmit(job).unwrap();
    assert!(outcome(joiner).unwrap());
    gate.open();
}

#[test]
fn reused_group_on_a_worker_is_not_slowed_by_its_past() {
    // Looking at each old slot for each new task would take 10^10 steps.
    let tasks = depth();
    on_worker(&ThreadPool::new(1), move |pool| {
        let mut group = pool.group();
        (0..tasks).for_each(|n| _ = group.submit(move || n).unwrap());
        assert_eq!(group.by_ref().count() as u64, tasks);
        for n in 0..tasks {
            group.submit(move || n).unwrap();
            assert_eq!(group.next().map(brief), Some(Ok(n)));
        }
    });
}

#[test]
fn map_gives_a_result_without_waiting_for_a_slow_input() {
    let (pool, taken) = (ThreadPool::new(2), AtomicU64::new(0));
    let slow = (0..100).inspect(|_| {
        std::thread::sleep(Duration::from_millis(50));
        // However slow the machine, the first result is there before the third item is asked for.
        if taken.fetch_add(1, SeqCst) > 0 {
            settle(&pool);
        }
    });
    assert_eq!(pool.map(slow, |n| n).next().map(brief), Some(Ok(0)));
    assert!(taken.into_inner() <= 2);
}

#[test]
fn map_does_not_block_on_an_empty_channel_while_a_result_is_ready() {
    let (pool, (sender, receiver)) = (ThreadPool::new(1), std::sync::mpsc::channel());
    let own = pool.handle();
    (0..2).for_each(|n| sender.send(n).unwrap());
    let input = receiver.into_iter().inspect(move |_| {
        settle(&own);
    });
    let first = crate::promptly(&pool, |pool| pool.map(input, |n| n).next().map(brief));
    assert_eq!(first, Some(Ok(0)));
}

#[test]
fn closure_of_128_kib_fits_the_default_stack_through_every_way_in() {
    fn large() -> impl FnOnce() -> usize + Send {
        let bytes = [7_u8; 128 << 10];
        move || std::hint::black_box(&bytes).len()
    }
    fn unit() -> impl FnOnce() + Send {
        let bytes = [7_u8; 128 << 10];
        move || _ = std::hint::black_box(&bytes)
    }
    let ways: [fn(&PoolHandle); 8] = [
        |pool| pool.execute(unit()).unwrap(),
        |pool| pool.task().name("large").execute(unit()).unwrap(),
        |pool| assert_eq!(pool.submit(large()).unwrap().join().unwrap(), 128 << 10),
        |pool| {
            _ = futures::executor::block_on(pool.task().submit_async(large()))
                .unwrap()
                .join()
        },
        |pool| pool.scope(|s| s.execute(unit())).unwrap(),
        |pool| _ = pool.scope(|s| s.submit(large()).unwrap().join().unwrap()),
        |pool| _ = pool.group().submit(large()).unwrap(),
        |pool| {
            _ = pool
                .map(std::iter::once_with(large), |task| task())
                .next()
                .unwrap()
                .unwrap()
        },
    ];
    let pool = ThreadPool::new(1);
    for way in ways {
        crate::promptly(&pool, way);
        on_worker(&pool, way);
    }
}
