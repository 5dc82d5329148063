//! When each hook runs, on which thread, and what it is told.

use threadwell::{ThreadPool, WhenFull};

use crate::support::*;

#[test]
fn hooks_wrap_each_task_and_each_thread_on_that_thread() {
    let log = Log::new();
    let record = log.recorder();
    let record = move |name| record((name, here()));
    let pool = with_hooks(sized(1, 1), record.clone()).build().unwrap();
    let again = record.clone();
    pool.execute(move || record("execute")).unwrap();
    run(&pool, move || again("submit"));
    terminate(&pool);

    let (names, threads): (Vec<_>, Vec<_>) = log.entries().into_iter().unzip();
    let expected = "start before execute after before submit after stop terminated";
    assert_eq!(names.join(" "), expected);
    // The terminated hook belongs to whichever thread finds the pool finished.
    assert_eq!(threads[..8], [threads[2]; 8]);
}

#[test]
fn after_hook_sees_the_panic_of_execute_and_submit_alike() {
    let log = Log::new();
    let record = log.recorder();
    let builder = sized(1, 1).after_task(move |outcome| {
        let payload = outcome.panic().map(|p| *p.downcast_ref::<i32>().unwrap());
        record((outcome.panicked(), payload));
    });
    let pool = builder.build().unwrap();
    pool.execute(|| ()).unwrap();
    pool.execute(|| throw(1)).unwrap();
    let task = pool.submit(|| -> u8 { throw(2) }).unwrap();
    run(&pool, || ());
    let (fine, panicked) = ((false, None), |payload| (true, Some(payload)));
    assert_eq!(log.entries(), [fine, panicked(1), panicked(2), fine]);
    let payload = outcome(task).unwrap_err().into_panic();
    assert_eq!(payload.downcast_ref(), Some(&2));
}

#[test]
fn tasks_that_the_pool_does_not_run_are_not_hooked() {
    let log = Log::new();
    let builder = with_hooks(single(1, WhenFull::DiscardOldest), log.recorder());
    let pool = builder.build().unwrap();
    let gate = occupy(&pool, 1);
    assert!(pool.submit(|| ()).unwrap().cancel());
    pool.execute(|| ()).unwrap();
    pool.execute(log.task("returned")).unwrap();
    pool.shutdown_now().pop().unwrap().run();
    gate.open();
    terminate(&pool);
    let expected = "start before returned after stop terminated";
    assert_eq!(log.entries().join(" "), expected);
}

#[test]
fn execute_panic_ends_its_worker_which_is_replaced() {
    let log = Log::new();
    let pool = with_hooks(sized(1, 1), log.recorder()).build().unwrap();
    let count = |hook| log.entries().iter().filter(|name| **name == hook).count();
    let first = run(&pool, here);
    pool.execute(fail).unwrap();
    eventually("a replacement starts unasked", || count("start") == 2);
    assert_ne!(run(&pool, here), first);
    terminate(&pool);
    assert_eq!(["start", "stop", "terminated"].map(count), [2, 2, 1]);
    assert_eq!(pool.stats().largest, 1);
}

#[test]
fn queue_drains_after_shutdown_although_every_task_ends_its_worker() {
    let pool = ThreadPool::new(2);
    let gate = occupy(&pool, 2);
    for _ in 0..20 {
        pool.execute(fail).unwrap();
    }
    pool.shutdown();
    gate.open();
    terminate(&pool);
    assert_eq!(pool.stats().panicked, 20);
}
