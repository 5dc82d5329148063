//! Pausing a pool or a view.

use std::time::Duration;

use threadwell::{PoolHandle, RejectReason, RunState, ThreadPool, WhenFull};

use crate::support::*;

/// The pool itself, a view, and a view within a view.
const TARGETS: [fn(&PoolHandle) -> PoolHandle; 3] = [
    |pool| pool.handle(),
    |pool| pool.limited(2).handle(),
    |pool| pool.limited(1).limited(2).handle(),
];

#[test]
fn running_task_finishes_and_the_others_wait_for_the_resume() {
    for target in TARGETS {
        let (pool, log, gate) = (ThreadPool::new(1), Log::new(), Gate::default());
        let target = target(&pool);
        let running = target.submit(gate.task()).unwrap();
        gate.await_arrivals(1);
        (0..3).for_each(|n| target.execute(log.task(n)).unwrap());
        target.pause();
        (3..6).for_each(|n| target.execute(log.task(n)).unwrap());
        gate.open();
        outcome(running).unwrap();
        assert!(target.is_paused() && pool.wait_idle(MOMENT).is_err());
        assert_eq!((log.entries().len(), pool.stats().queued), (0, 6));
        target.resume();
        settle(&pool);
        assert!(log.entries().into_iter().eq(0..6));
    }
}

#[test]
fn paused_tasks_use_capacity_and_can_be_cancelled_and_returned() {
    for target in TARGETS {
        let pool = sized(2, 4).queue_capacity(2).build().unwrap();
        let target = target(&pool);
        target.pause();
        let [first, second] = [(); 2].map(|()| target.submit(|| {}).unwrap());
        assert_eq!(refusal(target.execute(|| {})), Some(RejectReason::Full));
        assert!(first.cancel());
        target.execute(|| {}).unwrap();
        let jobs = pool.shutdown_now();
        assert_eq!((jobs.len(), jobs[0].id()), (2, second.id()));
        terminate(&pool);
    }
}

#[test]
fn graceful_shutdown_resumes_for_good() {
    for target in TARGETS {
        let (pool, count) = (ThreadPool::new(2), Counter::default());
        let target = target(&pool);
        target.pause();
        for _ in 0..10 {
            let (own, task) = (target.clone(), count.task());
            target.execute(move || (own.pause(), task()).1).unwrap();
        }
        terminate(&pool);
        assert_eq!((count.get(), target.state()), (10, RunState::Terminated));
    }
}

#[test]
fn paused_tasks_keep_a_worker_so_that_the_resume_needs_no_thread() {
    for target in TARGETS {
        let os = Os::default();
        let pool = os.build(sized(0, 2).keep_alive(Duration::ZERO));
        let target = target(&pool);
        target.pause();
        let task = target.submit(|| 3).unwrap();
        assert!(!task.wait_timeout(MOMENT));
        os.refuse();
        target.resume();
        assert_eq!(outcome(task).unwrap(), 3);
        await_threads(&pool, 0);
    }
}

#[test]
fn blocked_submitter_gets_in_at_the_resume() {
    for target in TARGETS {
        let pool = single(0, WhenFull::Block).build().unwrap();
        let target = target(&pool);
        target.pause();
        let submitter = background(&target, |target| run(target, || 4)).blocked();
        target.resume();
        assert_eq!(submitter.finish(), 4);
    }
}

#[test]
fn paused_view_holds_up_nothing_else() {
    let pool = ThreadPool::new(1);
    let view = pool.limited(1);
    view.pause();
    let held = view.submit(|| {}).unwrap();
    assert_eq!((run(&pool, || 1), run(&pool.limited(1), || 2)), (1, 2));
    assert!(!held.is_finished() && !pool.is_paused());
}

#[test]
fn running_task_of_a_paused_pool_still_gets_what_it_waits_for() {
    let pool = ThreadPool::new(2);
    pool.prestart();
    let sum = on_worker(&pool, |pool| {
        pool.pause();
        pool.map(1..=4, |n| n).flatten().sum::<u32>() + pool.submit(|| 5).unwrap().join().unwrap()
    });
    assert_eq!(sum, 15);
}

#[test]
fn paused_task_expires() {
    for target in TARGETS {
        let pool = ThreadPool::new(1);
        let target = target(&pool);
        target.pause();
        let task = target.task().expires_after(MOMENT).submit(|| {}).unwrap();
        assert!(outcome(task).unwrap_err().is_timed_out());
        settle(&pool);
    }
}

#[test]
fn first_view_of_a_pool_that_is_already_draining_cannot_be_paused() {
    let (pool, count) = (ThreadPool::new(1), Counter::default());
    let (own, task) = (pool.handle(), count.task());
    let late = move || {
        eventually("the pool drains", || own.state() != RunState::Running);
        let view = own.limited(1);
        view.pause();
        view.execute(task).unwrap();
    };
    pool.execute(late).unwrap();
    crate::promptly(&pool.handle(), |_| drop(pool));
    assert_eq!(count.get(), 1);
}

/// With a keep-alive of zero, a call that added workers for paused tasks would go on for ever.
#[test]
fn paused_pool_adds_workers_only_at_its_resume_or_shutdown() {
    for resume in [PoolHandle::resume, PoolHandle::shutdown] {
        let (pool, gate) = (sized(0, 5).build().unwrap(), Gate::default());
        pool.pause();
        (0..3).for_each(|_| pool.execute(gate.task()).unwrap());
        pool.limited(1).execute(gate.task()).unwrap();
        pool.task().delay(MOMENT).execute(gate.task()).unwrap();
        eventually("the delay is over", || pool.stats().queued == 5);
        pool.pause();
        pool.set_keep_alive(Duration::ZERO);
        assert_eq!(pool.stats().largest, 1);
        resume(&pool);
        gate.await_arrivals(5);
        gate.open();
    }
}

/// Each would time out, and wake the submitter to start the next.
#[test]
fn submitter_that_no_worker_could_help_starts_none() {
    for target in TARGETS {
        let pool = sized(0, 1).keep_alive(Duration::ZERO).queue_capacity(0);
        let pool = pool.when_full(WhenFull::Block).build().unwrap();
        let target = target(&pool);
        target.pause();
        let submitter = background(&target, |target| run(target, || 4)).blocked();
        assert_eq!(pool.stats().largest, 0);
        target.resume();
        assert_eq!(submitter.finish(), 4);
    }
}
