//! User code may panic anywhere and call the pool from anywhere (G9).

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::Duration;

use threadwell::{PoolHandle, ThreadPool, WhenFull};

use crate::support::*;

/// Panics when dropped, with a payload that does the same, `depth` times over.
fn bomb(depth: usize) -> OnDrop {
    on_drop(move || match depth {
        0 => fail(),
        _ => throw(bomb(depth - 1)),
    })
}

/// Takes each of the pool's locks, and leaves the pool as it was.
fn call_back(pool: &PoolHandle) {
    pool.stats();
    pool.set_keep_alive(Duration::from_secs(60));
    _ = pool.wait_idle(Duration::ZERO);
    _ = pool.await_termination(Duration::ZERO);
}

/// The ways in which the pool comes to drop a task, with `captured` in it.
const FATES: [fn(&PoolHandle, OnDrop); 7] = [
    |pool, captured| pool.execute(holding(captured)).unwrap(),
    |pool, captured| drop(pool.submit(holding(captured)).unwrap()),
    |pool, captured| assert!(pool.submit(holding(captured)).unwrap().cancel()),
    |pool, captured| {
        pool.execute(holding(captured)).unwrap();
        evict(pool);
    },
    |pool, captured| {
        let task = pool.submit(holding(captured)).unwrap();
        evict(pool);
        assert_cancelled(task);
    },
    // As a result and as a panic payload that nobody wants.
    |pool, captured| drop(pool.submit(|| captured).unwrap()),
    |pool, captured| pool.execute(|| throw(captured)).unwrap(),
];

fn holding(captured: OnDrop) -> impl FnOnce() + Send {
    move || drop(captured)
}

fn evict(pool: &PoolHandle) {
    assert_eq!(pool.stats().queued, 1);
    pool.execute(|| ()).unwrap();
}

/// Gives a value from `make` each of the fates in turn. The pool must carry on.
fn survives_dropping(make: impl Fn(&PoolHandle) -> OnDrop) {
    for fate in FATES {
        let (pool, gate) = busy(1, WhenFull::DiscardOldest);
        let captured = make(&pool);
        background(&pool, move |pool| fate(pool, captured)).finish();
        gate.open();
        settle(&pool);
        assert_eq!(run(&pool, || 7), 7);
        terminate(&pool);
    }
}

#[test]
fn destructor_may_call_the_pool_wherever_it_runs() {
    let returned = Counter::default();
    survives_dropping(|pool| {
        let (pool, returned) = (pool.clone(), returned.clone());
        on_drop(move || {
            call_back(&pool);
            returned.bump();
        })
    });
    assert_eq!(returned.get(), FATES.len());
}

#[test]
fn destructor_may_panic_wherever_it_runs() {
    survives_dropping(|_| bomb(0));
}

#[test]
fn destructor_may_panic_with_a_payload_whose_destructor_panics() {
    survives_dropping(|_| bomb(2));
}

#[test]
fn destructor_of_a_task_may_submit_another() {
    let ((pool, gate), ran) = (stalled(), Counter::default());
    let resubmit = || {
        let (pool, task) = (pool.handle(), ran.task());
        holding(on_drop(move || pool.execute(task).unwrap()))
    };
    pool.execute(resubmit()).unwrap();
    assert!(pool.submit(resubmit()).unwrap().cancel());
    gate.open();
    settle(&pool);
    assert_eq!(ran.get(), 2);
}

#[test]
fn destructor_of_a_discarded_task_may_call_the_pool_and_panic() {
    let (pool, gate) = busy(0, WhenFull::Discard);
    let hostile = |pool: &PoolHandle| {
        let pool = pool.clone();
        holding(on_drop(move || {
            call_back(&pool);
            fail();
        }))
    };
    let submitter = background(&pool, move |pool| {
        pool.execute(hostile(pool)).unwrap();
        pool.submit(hostile(pool)).unwrap()
    });
    assert_cancelled(submitter.finish());
    gate.open();
}

#[test]
fn destructor_of_a_cancelled_task_may_use_its_own_handle() {
    let (pool, gate) = stalled();
    let (sender, receiver) = std::sync::mpsc::channel::<Box<dyn FnOnce() + Send>>();
    let captured = on_drop(move || receiver.recv().unwrap()());
    let task = std::sync::Arc::new(pool.submit(holding(captured)).unwrap());
    let (own, log) = (task.clone(), Log::new());
    let record = log.recorder();
    sender.send(Box::new(move || record(own.cancel()))).unwrap();
    assert!(background(&pool, move |_| task.cancel()).finish());
    assert_eq!(log.entries(), [true]);
    gate.open();
}

#[test]
fn unwanted_panic_of_a_submitted_task_may_panic_when_dropped() {
    let (pool, gate) = stalled();
    drop(pool.submit(|| -> u8 { throw(bomb(2)) }).unwrap());
    let next = pool.submit(|| 7).unwrap();
    gate.open();
    assert_eq!(outcome(next).unwrap(), 7);
    assert_eq!(pool.stats().panicked, 1);
}

#[test]
fn returned_jobs_that_panic_when_dropped_still_resolve_every_handle() {
    let (pool, gate) = stalled();
    let tasks = [(); 3].map(|()| pool.submit(holding(bomb(0))).unwrap());
    let jobs = pool.shutdown_now();
    _ = catch_unwind(AssertUnwindSafe(|| drop(jobs)));
    tasks.into_iter().for_each(assert_cancelled);
    gate.open();
}

#[test]
fn panicking_hooks_skip_nothing_and_spare_the_worker() {
    for panic in [fail, || throw(bomb(2))] {
        let log = Log::new();
        let record = log.recorder();
        let builder = with_hooks(sized(1, 1), move |name| {
            record(name);
            panic();
        });
        let pool = builder.build().unwrap();
        pool.execute(log.task("execute")).unwrap();
        run(&pool, log.task("submit"));
        terminate(&pool);
        let expected = "start before execute after before submit after stop terminated";
        assert_eq!(log.entries().join(" "), expected);
        let stats = pool.stats();
        assert_eq!((stats.completed, stats.panicked), (2, 0));
    }
}

#[test]
fn after_hook_may_panic_over_a_task_that_panicked() {
    let pool = sized(1, 1).after_task(|_| fail()).build().unwrap();
    pool.execute(|| throw(bomb(0))).unwrap();
    let error = outcome(pool.submit(|| -> u8 { throw(7) }).unwrap()).unwrap_err();
    assert_eq!(error.into_panic().downcast_ref(), Some(&7));
    assert_eq!(pool.stats().panicked, 2);
}

#[test]
fn terminated_hook_that_panics_does_not_reach_the_caller_of_shutdown() {
    let pool = sized(1, 1).on_terminated(fail).build().unwrap();
    terminate(&pool);
}

#[test]
fn hook_may_panic_when_dropped() {
    let captured = Mutex::new(bomb(0));
    let builder = sized(1, 1).on_thread_stop(move || drop(captured.lock()));
    let (pool, gate) = (builder.build().unwrap(), Gate::default());
    let task = pool.submit(gate.then(|| 7)).unwrap();
    // Whoever lets go of the pool last drops the hook: here, the worker or the handle.
    pool.detach();
    gate.open();
    assert_eq!(outcome(task).unwrap(), 7);
}

#[test]
fn every_hook_may_call_the_pool() {
    let (late, log) = (Late::default(), Log::new());
    let (call, record) = (late.hook(call_back), log.recorder());
    let pool = late.build(with_hooks(sized(1, 1), move |name| {
        call();
        record(name);
    }));
    run(&pool, || ());
    terminate(&pool);
    assert_eq!(
        log.entries().join(" "),
        "start before after stop terminated"
    );
}

#[test]
fn waker_may_call_the_pool_and_panic() {
    let (pool, gate) = stalled();
    let returned = Counter::default();
    let [finished, cancelled] = [(); 2].map(|()| {
        let mut task = pool.submit(|| 7).unwrap();
        let (pool, returned) = (pool.handle(), returned.clone());
        let wake = move || {
            call_back(&pool);
            returned.bump();
            throw(bomb(0));
        };
        assert!(poll_with(&mut task, wake).is_pending());
        task
    });
    let next = pool.submit(|| 8).unwrap();
    assert!(background(&pool, move |_| cancelled.cancel()).finish());
    gate.open();
    assert_eq!([finished, next].map(|task| outcome(task).unwrap()), [7, 8]);
    assert_eq!(returned.get(), 2);
}

#[test]
fn task_may_shut_its_own_pool_down() {
    for shut_down in SHUTDOWNS {
        let pool = ThreadPool::new(2);
        pool.prestart();
        on_worker(&pool, shut_down);
        assert_eq!(pool.await_termination(PATIENCE), Ok(()));
    }
}

#[test]
fn replaced_workers_do_not_pile_up_in_a_slow_stop_hook() {
    let (starts, stops, most) = (Counter::default(), Counter::default(), Log::new());
    let (started, stopped, record) = (starts.clone(), stops.clone(), most.recorder());
    let (stop, seen) = (stops.task(), most.clone());
    let pool = sized(1, 1)
        .on_thread_start(move || record(started.bump() + 1 - stopped.get()))
        .on_thread_stop(move || {
            eventually("a replacement starts", || seen.entries().len() > 1);
            std::thread::sleep(MOMENT);
            stop();
        });
    let pool = pool.build().unwrap();
    (0..20).for_each(|_| pool.execute(fail).unwrap());
    settle(&pool);
    drop(pool);
    assert_eq!(most.entries().into_iter().max(), Some(2));
    assert_eq!(starts.get(), stops.get());
}
