//! Thread-local destructors run after a worker's last line, and may still use the pool (G5, G10).

use std::thread;
use std::time::Duration;

use threadwell::{RunState, ThreadPool, WaitError, WhenFull, interrupted, sleep};

use crate::support::*;

#[test]
fn every_waiter_waits_for_the_thread_locals_of_a_long_gone_worker() {
    let (destructor, dropped) = (Gate::default(), Counter::default());
    let pool = sized(0, 1).keep_alive(Duration::ZERO).build().unwrap();
    let slow = destructor.then(dropped.task());
    run(&pool, || at_thread_exit(slow));
    destructor.await_arrivals(1);
    // G2: a thread on its way out is no worker, so it holds up no other.
    for _ in 0..3 {
        run(&pool, || ());
        await_threads(&pool, 0);
    }
    pool.shutdown();
    let waiters = [dropped.clone(), dropped]
        .map(|seen| {
            background(&pool, move |pool| {
                (pool.await_termination(PATIENCE), seen.get())
            })
        })
        .map(Background::blocked);
    destructor.open();
    assert_eq!(waiters.map(Background::finish), [(Ok(()), 1); 2]);
}

#[test]
fn destructor_on_an_expired_worker_may_submit_and_join() {
    let (pool, log) = (
        sized(0, 1).keep_alive(Duration::ZERO).build().unwrap(),
        Log::new(),
    );
    let record = log.recorder();
    on_worker(&pool, |pool| {
        let pool = pool.clone();
        at_thread_exit(move || record(pool.submit(|| 7).unwrap().join().ok()));
    });
    eventually("the destructor has its value", || {
        log.entries() == [Some(7)]
    });
    terminate(&pool);
}

#[test]
fn destructor_on_a_worker_cannot_await_its_own_thread() {
    let (pool, log) = (ThreadPool::new(1), Log::new());
    let record = log.recorder();
    on_worker(&pool, |pool| {
        let pool = pool.clone();
        at_thread_exit(move || record(pool.await_termination(PATIENCE)));
    });
    background(&pool, terminate).finish();
    assert_eq!(log.entries(), [Err(WaitError::OwnWorker)]);
}

#[test]
fn destructor_on_a_worker_may_drop_the_pool() {
    let (pool, dropped) = (
        sized(0, 1).keep_alive(Duration::ZERO).build().unwrap(),
        Counter::default(),
    );
    let (handle, count) = (pool.handle(), dropped.task());
    let drop_pool = move || {
        drop(pool);
        count();
    };
    run(&handle, || at_thread_exit(drop_pool));
    let waited = background(&handle, |pool| pool.await_termination(PATIENCE));
    assert_eq!((waited.finish(), dropped.get()), (Ok(()), 1));
}

#[test]
fn destructor_set_up_before_the_worker_began_may_await_the_pool() {
    // Destructors run newest first on most systems, so this one outlives the pool's own.
    let (late, log) = (Late::default(), Log::new());
    let record = log.recorder();
    let wait = late.hook(move |pool| record((interrupted(), pool.await_termination(PATIENCE))));
    let pool = late.build(sized(1, 1).spawn_with(move |thread, main| {
        let wait = wait.clone();
        thread.spawn(|| {
            at_thread_exit(wait);
            main();
        })
    }));
    run(&pool, || ());
    background(&pool, terminate).finish();
    assert_eq!(log.entries(), [(false, Err(WaitError::OwnWorker))]);
}

#[test]
fn destructor_on_any_other_thread_may_use_and_drop_a_pool() {
    let (pool, log) = (single(0, WhenFull::Block).build().unwrap(), Log::new());
    let (handle, record) = (pool.handle(), log.recorder());
    let owner = thread::spawn(move || {
        let handle = pool.handle();
        at_thread_exit(move || {
            pool.execute(|| thread::sleep(MOMENT)).unwrap();
            let value = run(&pool, || 7);
            drop(pool);
            record((
                value,
                interrupted(),
                sleep(Duration::from_millis(1)).is_ok(),
            ));
        });
        // Whatever the pool keeps for this thread is younger, and so is destroyed first.
        run(&handle, || thread::sleep(MOMENT));
    });
    background(&handle, |_| owner.join()).finish().unwrap();
    assert_eq!(log.entries(), [(7, false, true)]);
    assert_eq!(handle.state(), RunState::Terminated);
}

#[test]
fn threads_do_not_pile_up_behind_one_that_is_slow_to_exit() {
    let (os, destructor) = (Os::default(), Gate::default());
    let pool = os.build(sized(1, 1));
    let slow = destructor.task();
    run(&pool, || at_thread_exit(slow));
    for _ in 0..40 {
        pool.execute(fail).unwrap();
    }
    settle(&pool);
    // One thread may be held up in joining the slow one.
    eventually("the other threads have exited", || os.exited.get() >= 38);
    destructor.open();
}

#[test]
fn state_that_a_platform_keeps_for_a_thread_prints_only_its_name() {
    use threadwell::platform::{Local, Std};
    assert_eq!(format!("{:?}", Local::<Std>::new()), "Local { .. }");
}
