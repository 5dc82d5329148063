//! What a scoped task borrows is free the moment that its scope returns.

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use threadwell::{Job, ThreadPool, WhenFull};

use crate::lingering::{self, Lingering, linger};
use crate::{ROUNDS, Touch, lend, occupy};

/// A reference among a function's arguments is protected until that function returns. So no
/// function that was handed the closure may be the one to report its end.
#[test]
fn worker_that_lingers_protects_no_borrow() {
    let pool = lingering::ThreadPool::new(1);
    lend(|touch| pool.scope(|scope| scope.execute(|| touch.slowly()).unwrap()));
    lend(|touch| pool.scope(|scope| drop(scope.submit(|| touch.slowly()).unwrap())));
}

#[test]
fn unwanted_result_is_dropped_within_the_scope() {
    let pool = ThreadPool::new(1);
    for _ in 0..ROUNDS {
        lend(|touch| pool.scope(|scope| drop(scope.submit(|| touch).unwrap())));
    }
}

#[test]
fn task_that_a_stop_takes_is_gone_with_its_scope() {
    type Scope<'scope, 'env> = threadwell::generic::Scope<'scope, 'env, Lingering>;
    let ways: [for<'scope> fn(&'scope Scope<'scope, '_>, Touch<'scope>); 2] = [
        |scope, touch| scope.execute(|| drop(touch)).unwrap(),
        |scope, touch| drop(scope.submit(|| drop(touch)).unwrap()),
    ];
    for submit in ways {
        let pool = lingering::ThreadPool::new(1);
        let (_busy, handle, mut stopper) = (occupy(&pool), pool.handle(), None);
        let stop = move || {
            linger();
            handle.shutdown_now()
        };
        lend(|touch| {
            pool.scope(|scope| {
                submit(scope, touch);
                stopper = Some(thread::spawn(stop));
            });
        });
        let jobs = stopper.unwrap().join().unwrap();
        jobs.into_iter().for_each(Job::run);
    }
}

#[test]
fn task_that_an_outsider_cancels_is_gone_with_its_scope() {
    let builder = lingering::ThreadPool::builder()
        .core_threads(1)
        .max_threads(1);
    let builder = builder.queue_capacity(1).when_full(WhenFull::DiscardOldest);
    let pool = builder.build().unwrap();
    let (_busy, handle, mut evictor) = (occupy(&pool), pool.handle(), None);
    let evict = move || {
        linger();
        handle.execute(|| ()).unwrap();
    };
    lend(|touch| {
        pool.scope(|scope| {
            scope.submit(|| drop(touch)).unwrap();
            evictor = Some(thread::spawn(evict));
        });
    });
    evictor.unwrap().join().unwrap();
}

/// The scope's owner and the job's holder race for the closure, to run it or to drop it.
#[test]
fn job_on_another_thread_leaves_nothing_borrowed() {
    let (sender, jobs) = mpsc::channel::<Job>();
    let holder = thread::spawn(|| jobs.into_iter().step_by(2).for_each(Job::run));
    let builder = ThreadPool::builder().core_threads(1).max_threads(1);
    let pool = builder.queue_capacity(0).on_full(move |job| {
        sender.send(job).unwrap();
        Ok(())
    });
    let pool = pool.build().unwrap();
    let busy = occupy(&pool);
    for _ in 0..ROUNDS {
        lend(|touch| {
            pool.scope(|scope| {
                scope.submit(|| drop(touch)).unwrap();
                thread::yield_now();
            });
        });
    }
    drop((busy, pool));
    holder.join().unwrap();
}

#[test]
fn leaked_handle_keeps_no_closure() {
    // Miri does not count what a static can reach as a leak.
    static LEAKED: AtomicPtr<()> = AtomicPtr::new(std::ptr::null_mut());
    let pool = ThreadPool::new(1);
    let _busy = occupy(&pool);
    lend(|touch| {
        pool.scope(|scope| {
            let task = scope.submit(|| drop(touch)).unwrap();
            assert!(task.cancel());
            LEAKED.store(Box::into_raw(Box::new(task)).cast(), Relaxed);
        });
    });
}

/// With no stack to spare, each inline task moves to a thread that borrows from the one before.
#[test]
fn nested_scopes_borrow_across_the_threads_that_stand_in() {
    fn descend(pool: &threadwell::PoolHandle, depth: u8) {
        lend(|touch| {
            let task = || {
                drop(touch);
                assert!(!threadwell::interrupted());
                // It reads the worker's record, which each of these threads points to.
                pool.snapshot();
                depth.checked_sub(1).inspect(|&depth| descend(pool, depth));
            };
            pool.scope(|scope| scope.execute(task).unwrap());
        });
    }
    let builder = ThreadPool::builder().core_threads(1).max_threads(1);
    descend(&builder.stack_size(0).build().unwrap(), 4);
}
