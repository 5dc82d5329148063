//! Scopes. A closure that is not gone when `scope` returns would dangle, and a wait for a job's
//! holder shows as a deadlock.

use std::{mem, sync::mpsc};

use threadwell::Job;
use threadwell_loom_tests::*;

use crate::{busy, noted};

/// Checks on the spot that the task is gone, and tells whether it ran.
#[track_caller]
fn gone(task: &Probe) -> bool {
    let ran = task.has_begun();
    task.assert_ran_if(ran);
    note(if ran { "ran" } else { "dropped" });
    ran
}

#[test]
fn scope_ends_after_a_task_and_its_subtask() {
    exhaustive().covers(&[G1, G8], || {
        let pool = warm(sized(1, 1), 1);
        let (parent, child) = (Probe::new("parent"), Probe::new("child"));
        race(|| {
            pool.scope(|s| s.execute(parent.doing(|| s.execute(child.task()).unwrap())))
                .unwrap();
            assert!(gone(&parent) && gone(&child));
            assert_eq!(pool.stats().active, 0);
        });
    });
}

#[test]
fn scope_ends_after_tasks_that_end_together() {
    bounded().covers(&[G1], || {
        let pool = warm(sized(2, 2), 2);
        let tasks = [Probe::new("a"), Probe::new("b")];
        let gates = [Gate::default(), Gate::default()];
        let (other, held) = (pool.handle(), gates.clone());
        let opener = spawn(move || {
            other.scope(|s| {
                for (task, gate) in tasks.iter().zip(&held) {
                    s.execute(task.doing(gate.task())).unwrap();
                }
            });
            tasks.iter().all(gone)
        });
        race(|| gates.iter().for_each(Gate::open));
        assert!(opener.join());
    });
}

#[test]
fn scoped_task_racing_cancel_is_gone_though_its_handle_leaks() {
    exhaustive()
        .reaches("a run", noted("ran"))
        .reaches("a cancellation", noted("dropped"))
        .covers(&[G1, G7], || {
            let (pool, task) = (warm(sized(1, 1), 1), Probe::new("task"));
            race(|| {
                let cancelled = pool.scope(|s| {
                    let handle = s.submit(task.task()).unwrap();
                    let cancelled = handle.cancel();
                    mem::forget(handle);
                    cancelled
                });
                assert_eq!(gone(&task), !cancelled);
            });
        });
}

/// `wait` submits to a pool whose worker is busy, and another thread keeps `shutdown_now`'s jobs.
fn against_kept_jobs(wait: fn(&PoolHandle, &Probe)) {
    exhaustive()
        .reaches("a returned job", steps![Step::Queued(_), Step::Advanced(_)])
        .covers(&[G1, G7], move || {
            let ((pool, gate), task) = (busy(1), Probe::new("task"));
            let scope = |pool: &PoolHandle| {
                wait(pool, &task);
                assert!(!gone(&task));
            };
            let ((), jobs) = race(|| against(&pool, scope, PoolHandle::shutdown_now));
            jobs.into_iter().for_each(Job::run);
            task.assert_ran_if(false);
            gate.open();
        });
}

#[test]
fn scope_takes_its_task_back_from_shutdown_now() {
    against_kept_jobs(|pool, task| pool.scope(|s| drop(s.submit(task.task()))));
}

#[test]
fn scoped_join_takes_its_task_back_from_shutdown_now() {
    against_kept_jobs(|pool, task| {
        pool.scope(|s| {
            if let Ok(handle) = s.submit(task.task()) {
                assert!(handle.join().unwrap_err().is_cancelled());
            }
        });
    });
}

#[test]
fn job_racing_the_end_of_its_scope_runs_within_it_or_never() {
    exhaustive()
        .reaches("a run", noted("ran"))
        .reaches("a recall", noted("dropped"))
        .covers(&[G1], || {
            let ((pool, gate), task) = (busy(0), Probe::new("task"));
            let holder = if either("run") { Job::run } else { drop };
            race(|| {
                let holder = pool.scope(|s| {
                    let slow = OnDrop(|| _ = pool.state());
                    let refused = s.execute(task.doing(move || drop(slow))).unwrap_err();
                    spawn(move || holder(refused.into_job()))
                });
                let ran = gone(&task);
                holder.join();
                task.assert_ran_if(ran);
            });
            gate.open();
        });
}

#[test]
fn task_runs_its_refused_subtask_while_the_scope_waits() {
    bounded().covers(&[G1], || {
        let pool = warm(sized(1, 1).queue_capacity(0), 1);
        let child = Probe::new("child");
        race(|| {
            pool.scope(|s| s.execute(|| s.execute(child.task()).unwrap_err().into_job().run()))
                .unwrap();
            assert!(gone(&child));
        });
    });
}

#[test]
fn scope_waits_for_a_spilled_task_and_runs_one_that_is_kept() {
    let model = Model::new().staged().schedules(400);
    let model = model.preemptions(Some(3));
    model.faults(Fault::KeepAliveExpiry, 0).covers(&[G1], || {
        let (second, (keep, kept)) = (warm(sized(1, 1), 1), mpsc::channel());
        let other = second.handle();
        let pool = sized(1, 1).queue_capacity(0).on_full(move |job| {
            if job.name().is_none() {
                return other.resubmit(job);
            }
            keep.send(job).unwrap();
            Ok(())
        });
        let pool = pool.build().unwrap();
        let gate = occupy(&pool);
        let tasks = [Probe::new("spilled"), Probe::new("kept")];
        race(|| {
            pool.scope(|s| {
                s.execute(tasks[0].task()).unwrap();
                s.task().name("kept").execute(tasks[1].task()).unwrap();
            });
            assert!(tasks.iter().all(gone));
        });
        // The second pool ran one task as it was warmed.
        assert_eq!((second.stats().completed, kept.try_iter().count()), (2, 1));
        gate.open();
    });
}

#[test]
fn scope_on_a_worker_runs_a_subtask_that_no_other_worker_will() {
    bounded()
        .reaches("an inline run", steps![Step::Queued(_), Step::Inline(_)])
        .covers(&[G10], || {
            let pool = warm(sized(2, 2), 2);
            let (body_ends, parent_goes_on) = (Gate::default(), Gate::default());
            let (own, child) = (pool.handle(), Probe::new("child"));
            let (body, parent) = (body_ends.task(), parent_goes_on.task());
            let opener = pool.submit(move || {
                own.scope(|s| {
                    // The parent holds the other worker until the child has run.
                    let parent = || {
                        parent();
                        let done = Gate::default();
                        let tell = done.clone();
                        s.execute(child.doing(move || tell.open())).unwrap();
                        done.wait();
                    };
                    s.execute(parent).unwrap();
                    body();
                });
                gone(&child)
            });
            race(|| [body_ends, parent_goes_on].iter().for_each(Gate::open));
            assert!(opener.unwrap().join().unwrap());
        });
}

#[test]
fn scope_takes_a_kept_job_back_when_its_last_other_task_ends() {
    bounded().covers(&[G1], || {
        let (keep, kept) = mpsc::channel();
        let builder = sized(1, 1).queue_capacity(0);
        let builder = builder.on_full(move |job| (keep.send(job).unwrap(), Ok(())).1);
        let (pool, task) = (warm(builder, 1), Probe::new("kept"));
        let run = task.task();
        // With a handle, the outer task is a member of the scope and not just counted.
        race(|| pool.scope(|s| drop(s.submit(|| s.execute(run).unwrap()))));
        assert!(gone(&task));
        assert_eq!(kept.try_iter().count(), 1);
    });
}
