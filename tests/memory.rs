//! What the pool allocates and what it keeps, measured by a counting allocator.
#![cfg(all(not(loom), feature = "std"))]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};
use std::{mem, panic, thread};

use threadwell::{JoinHandle, Priority, ThreadPool, WhenFull};

const PATIENCE: Duration = Duration::from_secs(30);
const MILLION: usize = 1_000_000;
const MIB: usize = 1 << 20;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Keeps the test harness's own threads out of `ALLOCATIONS`.
    static WATCHED: Cell<bool> = const { Cell::new(false) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to `System` unchanged. The default `realloc` calls these two.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(WATCHED.get().into(), SeqCst);
        LIVE_BYTES.fetch_add(layout.size(), SeqCst);
        // SAFETY: the caller's promises about `layout` are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), SeqCst);
        // SAFETY: `pointer` came from `System`, through `alloc` above, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Gives `test` a pool of one, and the allocator to itself.
fn measure(test: impl FnOnce(&ThreadPool)) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let builder = ThreadPool::builder().max_threads(1);
    let pool = builder
        .on_thread_start(|| WATCHED.set(true))
        .build()
        .unwrap();
    WATCHED.set(true);
    test(&pool);
    WATCHED.set(false);
}

/// Runs `fill` while the worker is held up, and then lets the queue drain.
fn with_backlog<T>(pool: &ThreadPool, fill: impl FnOnce() -> T) -> T {
    static MEET: Barrier = Barrier::new(2);
    pool.execute(|| _ = [MEET.wait(), MEET.wait()]).unwrap();
    MEET.wait();
    let result = fill();
    MEET.wait();
    // Polled, so that only the tasks' allocations are counted.
    while pool.wait_idle(Duration::ZERO).is_err() {
        thread::yield_now();
    }
    result
}

fn three_words() -> impl FnOnce() + Send {
    let words = [1_usize, 2, 3];
    move || assert_eq!(words, [1, 2, 3])
}

fn thirteen_words() -> impl FnOnce() + Send {
    let words = [7_usize; 13];
    move || assert_eq!(words, [7; 13])
}

/// Allocations in one call of `round` once the queue has grown to fit it.
fn warm_allocations(mut round: impl FnMut()) -> usize {
    let allocations = |_| {
        let before = ALLOCATIONS.load(SeqCst);
        round();
        ALLOCATIONS.load(SeqCst) - before
    };
    (0..10).map(allocations).min().unwrap()
}

/// Returns a function that gives the bytes allocated since now and not yet freed.
fn bytes_from_now() -> impl Fn() -> usize + Copy {
    let before = LIVE_BYTES.load(SeqCst);
    move || LIVE_BYTES.load(SeqCst).saturating_sub(before)
}

#[track_caller]
fn assert_falls_below(limit: usize, kept: impl Fn() -> usize) {
    // Workers free the queue's storage, and exit, some time after their last task.
    let start = Instant::now();
    while kept() >= limit {
        assert!(start.elapsed() < PATIENCE, "{} bytes are kept", kept());
        thread::yield_now();
    }
}

#[test]
fn execute_of_three_words_allocates_nothing_on_a_warm_pool() {
    measure(|pool| {
        let fill = || (0..100).for_each(|_| pool.execute(three_words()).unwrap());
        assert_eq!(warm_allocations(|| with_backlog(pool, fill)), 0);
    });
}

#[test]
fn long_backlog_allocates_less_than_once_in_a_hundred_tasks() {
    measure(|pool| {
        let fill = || (0..10_000).for_each(|_| pool.execute(three_words()).unwrap());
        let allocations = warm_allocations(|| with_backlog(pool, fill));
        assert!(allocations < 100, "{allocations} allocations");
    });
}

#[test]
fn execute_of_thirteen_words_most_often_allocates_nothing() {
    measure(|pool| {
        let fill = || (0..10).for_each(|_| pool.execute(thirteen_words()).unwrap());
        assert_eq!(warm_allocations(|| with_backlog(pool, fill)), 0);
    });
}

#[test]
fn larger_tasks_take_their_size_and_40_bytes_each_and_give_them_back() {
    const TASKS: usize = 100_000;
    measure(|pool| {
        let (kept, before) = (bytes_from_now(), ALLOCATIONS.load(SeqCst));
        let (queued, allocations) = with_backlog(pool, || {
            (0..TASKS).for_each(|_| pool.execute(thirteen_words()).unwrap());
            (kept(), ALLOCATIONS.load(SeqCst) - before)
        });
        let each = size_of_val(&thirteen_words()) + 40;
        assert!(queued <= each * TASKS, "{} bytes a task", queued / TASKS);
        assert!(allocations < TASKS / 50, "{allocations} allocations");
        assert_falls_below(64 << 10, kept);
    });
}

#[test]
fn queued_task_holds_no_memory_of_those_that_were_refused_around_it() {
    const TASKS: usize = 500;
    measure(|pool| {
        let kept = bytes_from_now();
        let (waiting, queued) = with_backlog(pool, || {
            for capacity in 1..=TASKS {
                pool.set_queue_capacity(Some(capacity));
                (0..200).for_each(|_| _ = pool.execute(thirteen_words()));
            }
            (pool.stats().queued, kept())
        });
        assert_eq!(waiting, TASKS);
        assert!(queued <= 200 * TASKS, "{} bytes a task", queued / TASKS);
    });
}

#[test]
fn scoped_task_holds_no_memory_of_those_that_were_evicted_around_it() {
    const TASKS: usize = 500;
    measure(|_| {
        let builder = ThreadPool::builder().max_threads(1).queue_capacity(1);
        let pool = builder.when_full(WhenFull::DiscardOldest).build().unwrap();
        let kept = bytes_from_now();
        let queued = pool.scope(|s| {
            with_backlog(&pool, || {
                for capacity in 2..TASKS {
                    pool.set_queue_capacity(Some(capacity));
                    s.execute(thirteen_words()).unwrap();
                    (0..200).for_each(|_| pool.execute(thirteen_words()).unwrap());
                }
                kept()
            })
        });
        assert!(queued <= 500 * TASKS, "{} bytes a task", queued / TASKS);
    });
}

#[test]
fn queued_task_holds_no_memory_of_scoped_tasks_that_ran_inline_around_it() {
    const TASKS: usize = 500;
    measure(|pool| {
        let (kept, own) = (bytes_from_now(), pool.handle());
        let alternate = move || {
            for _ in 0..TASKS {
                own.scope(|s| {
                    for _ in 0..100 {
                        s.execute(thirteen_words()).unwrap();
                        s.task().name("task").execute(|| {}).unwrap();
                    }
                });
                own.execute(thirteen_words()).unwrap();
            }
            kept()
        };
        let queued = pool.submit(alternate).unwrap().join().unwrap();
        assert!(queued <= 500 * TASKS, "{} bytes a task", queued / TASKS);
    });
}

#[test]
fn task_among_cancelled_ones_holds_one_chunk_at_most() {
    const SURVIVORS: usize = 200;
    measure(|pool| {
        let kept = bytes_from_now();
        let queued = with_backlog(pool, || {
            let submit = |_| pool.task().name("task").submit(|| ()).unwrap();
            let tasks: Vec<_> = (0..SURVIVORS * 500).map(submit).collect();
            let doomed = tasks.into_iter().enumerate().filter(|(n, _)| n % 500 != 0);
            doomed.for_each(|(_, task)| _ = task.cancel());
            kept()
        });
        assert!(queued <= SURVIVORS * (9 << 10), "{queued} bytes");
    });
}

#[test]
fn task_that_is_overtaken_holds_no_memory_of_those_that_overtake_it() {
    const LOW_TASKS: usize = 200;
    measure(|pool| {
        let kept = bytes_from_now();
        let low = || pool.task().priority(Priority::LOW);
        let first_low = with_backlog(pool, || {
            let first = low().submit(move || assert_falls_below(LOW_TASKS * 512, kept));
            for _ in 0..LOW_TASKS {
                low().execute(thirteen_words()).unwrap();
                (0..500).for_each(|_| pool.execute(thirteen_words()).unwrap());
            }
            first.unwrap()
        });
        first_low.join().unwrap();
    });
}

#[test]
fn submit_and_join_allocate_once_whatever_the_sizes() {
    measure(|pool| {
        let large = [7_u8; 500];
        let round_trip = |_| {
            pool.submit(three_words()).unwrap().join().unwrap();
            assert_eq!(pool.submit(move || large).unwrap().join().unwrap(), large);
        };
        assert_eq!(warm_allocations(|| (0..100).for_each(round_trip)), 200);
    });
}

#[test]
fn million_small_tasks_take_40_bytes_each_and_give_them_back() {
    measure(|pool| {
        let kept = bytes_from_now();
        let queued = with_backlog(pool, || {
            (0..MILLION).for_each(|_| pool.execute(three_words()).unwrap());
            kept()
        });
        assert!((MILLION..=40 * MILLION).contains(&queued), "{queued} bytes");
        assert_falls_below(MIB, kept);
    });
}

#[test]
fn million_cancelled_tasks_are_given_back_while_the_worker_is_still_busy() {
    measure(|pool| {
        let kept = bytes_from_now();
        let after_cancelling = with_backlog(pool, || {
            // A live task at the head, so that popping cancelled ones off it is not enough.
            pool.execute(three_words()).unwrap();
            let submit = |_| pool.submit(|| ()).unwrap();
            let tasks: Vec<JoinHandle<()>> = (0..MILLION).map(submit).collect();
            let cancelled = tasks.into_iter().filter(JoinHandle::cancel).count();
            (cancelled, kept())
        });
        assert!(
            matches!(after_cancelling, (MILLION, ..MIB)),
            "{after_cancelling:?}"
        );
    });
}

#[test]
fn endless_cancelling_behind_a_waiting_task_takes_constant_memory() {
    measure(|pool| {
        let kept = bytes_from_now();
        let (cancelled, after_cancelling) = with_backlog(pool, || {
            pool.execute(three_words()).unwrap();
            // Each task is cancelled only when a newer one waits, so it is never at an end.
            let mut older = pool.submit(|| ()).unwrap();
            let replace = |_: &_| mem::replace(&mut older, pool.submit(|| ()).unwrap()).cancel();
            ((0..MILLION).filter(replace).count(), kept())
        });
        assert_eq!(cancelled, MILLION);
        assert!(after_cancelling < 32 << 10, "{after_cancelling} bytes");
    });
}

#[test]
fn million_tasks_returned_by_shutdown_now_are_given_back() {
    measure(|pool| {
        let kept = bytes_from_now();
        let returned = with_backlog(pool, || {
            (0..MILLION).for_each(|_| pool.execute(three_words()).unwrap());
            pool.shutdown_now().len()
        });
        assert_eq!(returned, MILLION);
        assert_falls_below(MIB, kept);
    });
}

#[test]
fn workers_that_come_and_go_leave_nothing_behind() {
    measure(|pool| {
        let kept = bytes_from_now();
        for _ in 0..2_000 {
            pool.execute(|| panic::resume_unwind(Box::new(()))).unwrap();
        }
        pool.wait_idle(PATIENCE).unwrap();
        assert_falls_below(32 << 10, kept);
    });
}

#[test]
fn small_tasks_take_40_bytes_each_also_between_refusals() {
    const TASKS: usize = 20_000;
    measure(|pool| {
        let kept = bytes_from_now();
        let queued = with_backlog(pool, || {
            for capacity in 1..=TASKS {
                pool.set_queue_capacity(Some(capacity));
                pool.execute(three_words()).unwrap();
                pool.execute(three_words()).unwrap_err();
            }
            kept()
        });
        assert!(queued <= 40 * TASKS, "{} bytes a task", queued / TASKS);
    });
}

#[test]
fn workers_that_come_and_go_after_shutdown_leave_nothing_behind() {
    measure(|pool| {
        let kept = bytes_from_now();
        let last = with_backlog(pool, || {
            for _ in 0..2_000 {
                pool.execute(|| panic::resume_unwind(Box::new(()))).unwrap();
            }
            // Dead threads must not pile up until the end of the backlog either.
            let last = pool.submit(move || assert_falls_below(32 << 10, kept));
            pool.shutdown();
            last.unwrap()
        });
        last.join().unwrap();
        assert_falls_below(32 << 10, kept);
    });
}

#[test]
fn workers_that_time_out_leave_nothing_behind() {
    measure(|pool| {
        pool.resize(0, 1).unwrap();
        pool.set_keep_alive(Duration::ZERO);
        let kept = bytes_from_now();
        for _ in 0..1_000 {
            pool.execute(three_words()).unwrap();
            assert_falls_below(1, || pool.stats().threads);
        }
        assert_falls_below(16 << 10, kept);
    });
}

#[test]
fn small_tasks_that_rotate_through_all_priorities_take_48_bytes_each() {
    const TASKS: usize = 500_000;
    measure(|pool| {
        let kept = bytes_from_now();
        let queued = with_backlog(pool, || {
            let levels = (i8::MIN..=i8::MAX).map(Priority).cycle();
            for level in levels.take(TASKS) {
                pool.task().priority(level).execute(three_words()).unwrap();
            }
            kept()
        });
        assert!(queued <= 48 * TASKS, "{} bytes a task", queued / TASKS);
        assert_falls_below(64 << 10, kept);
    });
}

#[test]
fn million_tasks_with_a_distant_deadline_take_flat_memory() {
    const HOUR: Duration = Duration::from_hours(1);
    measure(|pool| {
        let before = LIVE_BYTES.load(SeqCst);
        for _ in 0..MILLION / 1000 {
            let ending = (0..500).map(|_| pool.task().timeout(HOUR).submit(|| {}).unwrap());
            let ending: Vec<_> = ending.collect();
            for _ in 0..500 {
                let delayed = pool.task().delay(HOUR).timeout(HOUR).submit(|| {});
                assert!(delayed.unwrap().cancel());
            }
            ending.into_iter().for_each(|task| task.join().unwrap());
            assert!(LIVE_BYTES.load(SeqCst) < before + MIB / 4);
        }
    });
}

#[test]
fn pending_timer_with_a_small_closure_and_no_handle_takes_64_bytes() {
    const TIMERS: usize = 100_000;
    measure(|pool| {
        let before = LIVE_BYTES.load(SeqCst);
        for _ in 0..TIMERS {
            let later = pool.task().delay(Duration::from_hours(1));
            later.execute(three_words()).unwrap();
        }
        let bytes = LIVE_BYTES.load(SeqCst) - before;
        assert_eq!(pool.shutdown_now().len(), TIMERS);
        assert!(bytes <= 64 * TIMERS, "{bytes}");
    });
}

#[test]
fn million_keys_used_once_leave_nothing_behind() {
    measure(|pool| {
        let keys = pool.keyed::<usize>(1);
        let kept = bytes_from_now();
        let use_once = |key| keys.key(key).execute(|| {}).unwrap();
        with_backlog(pool, || (0..MILLION / 10).for_each(use_once));
        (MILLION / 10..MILLION).for_each(use_once);
        assert_eq!(pool.wait_idle(PATIENCE), Ok(()));
        assert_eq!(keys.keys_in_use(), 0);
        assert_falls_below(MIB, kept);
    });
}
