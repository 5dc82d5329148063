//! Scoped tasks that become jobs. The scope must neither leave a closure behind nor wait for ever.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, mpsc};

use threadwell::{Job, ThreadPool, WhenFull};

use crate::handlers::{full_with, spilling_to};
use crate::promptly;
use crate::support::*;

#[test]
fn jobs_that_outlive_the_scope_are_empty() {
    let ((pool, gate), ledger) = (busy(3, WhenFull::Reject), Ledger::default());
    let tasks = ledger.clone();
    let mut jobs = promptly(&pool, move |pool| {
        pool.scope(|s| {
            drop(s.task().name("named").submit(tasks.task()).unwrap());
            drop(s.submit(tasks.task()).unwrap());
            mem::forget(s.submit(tasks.task()));
            let refused = s.execute(tasks.task()).unwrap_err().into_job();
            let mut jobs = pool.shutdown_now();
            jobs.push(refused);
            jobs
        })
    });
    assert_eq!(ledger.runs_and_drops(), (0, 4));
    assert_eq!((jobs.len(), jobs[0].name()), (4, Some("named")));
    let other = ThreadPool::new(1);
    other.resubmit(jobs.remove(0)).unwrap();
    jobs.remove(0).refuse().into_job().run();
    jobs.into_iter().for_each(Job::run);
    settle(&other);
    assert_eq!(ledger.runs_and_drops(), (0, 4));
    gate.open();
}

#[test]
fn what_a_stop_takes_runs_interrupted_on_the_scopes_thread() {
    let ((pool, gate), log) = (stalled(), Log::new());
    let record = log.recorder();
    let task = || record((here(), threadwell::interrupted()));
    pool.scope(|s| {
        (0..99).for_each(|_| s.execute(task).unwrap());
        s.task().name("named").execute(task).unwrap();
        assert!(pool.shutdown_now().is_empty() && log.entries().is_empty());
    });
    assert_eq!(log.entries(), [(here(), true); 100]);
    gate.open();
}

#[test]
fn scope_runs_what_a_handler_accepted_and_dropped() {
    let ((pool, gate), ledger) = (full_with(|_| Ok(())), Ledger::default());
    pool.scope(|s| s.execute(ledger.task())).unwrap();
    assert_eq!(ledger.runs_and_drops(), (1, 1));
    gate.open();
}

#[test]
fn job_runs_or_is_dropped_while_the_scope_lasts_and_may_be_leaked() {
    let ((pool, gate), ledger) = (busy(0, WhenFull::Reject), Ledger::default());
    let tasks = ledger.clone();
    promptly(&pool, move |pool| {
        pool.scope(|s| {
            let refused = || s.execute(tasks.task()).unwrap_err();
            refused().into_job().run();
            drop(refused());
            assert_eq!(tasks.runs_and_drops(), (1, 2));
            mem::forget(refused());
        });
    });
    assert_eq!(ledger.runs_and_drops(), (1, 3));
    gate.open();
}

#[test]
fn shutdown_now_from_elsewhere_ends_a_scope_and_a_join_that_wait() {
    for joins in [false, true] {
        let ((pool, gate), ledger) = (stalled(), Ledger::default());
        let task = ledger.task();
        let scope = background(&pool, move |pool| {
            pool.scope(|s| {
                let handle = s.submit(task).unwrap();
                assert!(!joins || handle.join().unwrap_err().is_cancelled());
            });
        });
        eventually("the task is queued", || pool.stats().queued == 1);
        let scope = scope.blocked();
        let jobs = pool.shutdown_now();
        scope.finish();
        assert_eq!((jobs.len(), ledger.runs_and_drops()), (1, (0, 1)));
        gate.open();
    }
}

#[test]
fn join_takes_back_its_own_job_and_no_other() {
    let (pool, gate) = stalled();
    promptly(&pool, |pool| {
        pool.scope(|s| {
            let [first, second] = [1, 2].map(|n| s.submit(move || n).unwrap());
            let jobs = pool.shutdown_now();
            assert!(second.join().unwrap_err().is_cancelled());
            jobs.into_iter().for_each(Job::run);
            assert_eq!(first.join().unwrap(), 1);
        });
    });
    gate.open();
}

#[test]
fn scope_waits_for_a_job_that_another_thread_is_running() {
    let ((pool, full), gate) = (busy(0, WhenFull::Reject), Gate::default());
    let running = gate.clone();
    let scope = background(&pool, move |pool| {
        pool.scope(|s| {
            let job = s.execute(running.task()).unwrap_err().into_job();
            std::thread::spawn(|| job.run());
            running.await_arrivals(1);
        });
    });
    gate.await_arrivals(1);
    let scope = scope.blocked();
    gate.open();
    scope.finish();
    full.open();
}

#[test]
fn error_that_the_body_returns_does_not_starve_a_running_task() {
    let pool = single(0, WhenFull::Reject).build().unwrap();
    let result = promptly(&pool, |pool| {
        let (sender, receiver) = mpsc::channel::<()>();
        pool.scope(|s| {
            s.execute(move || assert!(receiver.recv().is_err()))?;
            s.execute(move || drop(sender))
        })
    });
    assert!(result.is_err());
}

#[test]
fn task_keeps_a_refused_subtask_for_as_long_as_it_runs() {
    let pool = single(0, WhenFull::Reject).build().unwrap();
    let (gate, ledger) = (Gate::default(), Ledger::default());
    let (pause, tasks) = (gate.task(), ledger.clone());
    let scope = background(&pool, move |pool| {
        let mut kept = None;
        pool.scope(|s| {
            s.execute(|| {
                let refused = s.execute(tasks.task()).unwrap_err();
                kept = s.execute(tasks.task()).err();
                pause();
                refused.into_job().run();
            })
        })
        .unwrap();
        kept
    });
    gate.await_arrivals(1);
    let scope = scope.blocked();
    gate.open();
    let kept = scope.finish();
    assert_eq!((kept.is_some(), ledger.runs_and_drops()), (true, (1, 2)));
}

#[test]
fn scope_waits_for_a_task_that_spilled_to_another_pool() {
    let other = ThreadPool::new(1);
    let (held, (pool, full)) = (occupy(&other, 1), spilling_to(&other));
    let scope = background(&pool, |pool| {
        let mut worker = None;
        pool.scope(|s| s.execute(|| worker = Some(here()))).unwrap();
        worker
    });
    let scope = scope.blocked();
    held.open();
    assert_eq!(scope.finish(), Some(run(&other, here)));
    full.open();
}

#[test]
fn shutdown_now_of_the_second_pool_ends_the_scope_too() {
    let (other, held) = stalled();
    let ((pool, full), ledger) = (spilling_to(&other), Ledger::default());
    let task = ledger.task();
    let scope = background(&pool, |pool| pool.scope(|s| s.submit(task).unwrap().join()));
    eventually("the task has spilled", || other.stats().queued == 1);
    let jobs = other.shutdown_now();
    assert!(scope.finish().unwrap_err().is_cancelled());
    assert_eq!((jobs.len(), ledger.runs_and_drops()), (1, (0, 1)));
    held.open();
    full.open();
}

#[test]
fn scope_runs_what_a_handler_accepted_and_kept() {
    let kept = Arc::new(Mutex::new(Vec::new()));
    let keep = kept.clone();
    let (pool, gate) = full_with(move |job| {
        keep.lock().unwrap().push(job);
        Ok(())
    });
    let log = Log::new();
    let order = log.clone();
    promptly(&pool, move |pool| {
        pool.scope(|s| {
            drop(s.submit(order.task(2)));
            s.execute(order.task(3)).unwrap();
            s.submit(order.task(1)).unwrap().join().unwrap();
        });
        let failing = || pool.scope(|s| s.execute(fail));
        assert!(catch_unwind(AssertUnwindSafe(failing)).is_err());
    });
    kept.lock().unwrap().drain(..).for_each(Job::run);
    assert_eq!(log.entries(), [1, 2, 3]);
    gate.open();
}

#[test]
fn scope_never_runs_what_a_handler_refused() {
    let ((pool, gate), ledger) = (full_with(|job| Err(job.refuse())), Ledger::default());
    let result = pool.scope(|s| s.execute(ledger.task()));
    assert_eq!((result.is_err(), ledger.runs_and_drops()), (true, (0, 1)));
    gate.open();
}

#[test]
fn scope_on_the_only_worker_runs_a_job_that_was_resubmitted() {
    on_worker(&single(0, WhenFull::Reject).build().unwrap(), |pool| {
        let runs = Counter::default();
        pool.scope(|s| {
            let job = s.execute(runs.task()).unwrap_err().into_job();
            pool.set_queue_capacity(None);
            pool.resubmit(job).unwrap();
        });
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn scope_runs_what_a_handler_accepted_though_it_hid_another_pools_refusal() {
    let (refuses, held) = full_with(|job| Err(job.refuse()));
    let other = refuses.handle();
    let (pool, gate) = full_with(move |job| other.resubmit(job).or(Ok(())));
    let ledger = Ledger::default();
    pool.scope(|s| s.execute(ledger.task())).unwrap();
    assert_eq!(ledger.runs_and_drops(), (1, 1));
    held.open();
    gate.open();
}
