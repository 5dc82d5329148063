//! The system refuses threads, and tasks take their workers down.

use threadwell_loom_tests::*;

/// Whether the task was accepted. The only other answer that it may get is `NoThread`.
fn accepted(pool: &PoolHandle, task: impl FnOnce() + Send + 'static) -> bool {
    let refusal = pool.execute(task).err().map(|refused| refused.reason());
    assert!(matches!(refusal, None | Some(RejectReason::NoThread)));
    refusal.is_none()
}

#[test]
fn no_task_is_queued_behind_a_spawn_that_fails() {
    within(5)
        .staged_with_new_workers_held()
        .faults(Fault::RefusedSpawn, 2)
        .reaches(
            "a waiter that tries for itself",
            steps![Step::AwaitSpawn, Step::RolledBack, Step::Started(_)],
        )
        .reaches(
            "two refusals",
            steps![Step::RefusedNoThread, Step::RefusedNoThread],
        )
        .covers(&[G1, G3], || {
            let pool = ThreadPool::new(1);
            let (a, b) = (Probe::new("a"), Probe::new("b"));
            let (first, second) = (a.task(), b.task());
            let (a_in, b_in) = race(|| {
                against(
                    &pool,
                    |pool| accepted(pool, first),
                    |pool| accepted(pool, second),
                )
            });
            a.assert_ran_if(a_in);
            b.assert_ran_if(b_in);
            let refused = usize::from(!a_in) + usize::from(!b_in);
            assert!(refused <= faults(&timeline(), Fault::RefusedSpawn));
            assert_eq!(pool.stats().threads, usize::from(a_in || b_in));
        });
}

#[test]
fn refused_extra_thread_means_the_queue() {
    within(5)
        .faults(Fault::RefusedSpawn, 1)
        .reaches("a rollback", steps![Step::RolledBack, Step::Queued(_)])
        .covers(&[G1, G3], || submit_as_a_worker_is_freed(2));
}

#[test]
fn next_submission_starts_workers_for_what_a_refusal_left_waiting() {
    kernel()
        .faults(Fault::RefusedSpawn, 1)
        .reaches("a backlog", steps![Step::Queued(_), Step::Reserved(3)])
        .covers(&[G3, G4], || {
            let pool = ThreadPool::new(3);
            let busy = occupy(&pool);
            let (early, gate) = (Probe::new("early"), Gate::default());
            race(|| pool.execute(early.task()).unwrap());
            pool.execute(gate.task()).unwrap();
            settle();
            early.assert_ran();
            busy.open();
            gate.open();
        });
}

#[test]
fn refused_thread_racing_the_last_retirement_strands_nothing() {
    within(4)
        .faults(Fault::KeepAliveExpiry, 1)
        .faults(Fault::RefusedSpawn, 1)
        .reaches("no thread", steps![Step::Left(..), Step::RefusedNoThread])
        .covers(&[G1, G3], || {
            let pool = warm(sized(2, 2).allow_core_timeout(true), 1);
            let task = Probe::new("task");
            let is_in = race(|| accepted(&pool, task.task()));
            task.assert_ran_if(is_in);
        });
}

#[test]
fn refused_thread_racing_shutdown_still_terminates() {
    kernel()
        .faults(Fault::RefusedSpawn, 1)
        .reaches(
            "a rollback after the shutdown",
            steps![Step::Advanced(_), Step::SpawnRefused(_)],
        )
        .covers(&[G3, G5], || {
            let pool = ThreadPool::new(1);
            let task = Probe::new("task");
            let submit = |pool: &PoolHandle| pool.execute(task.task()).is_ok();
            let (is_in, ()) = race(|| against(&pool, submit, PoolHandle::shutdown));
            task.assert_ran_if(is_in);
            assert_eq!(pool.state(), RunState::Terminated);
        });
}

#[test]
fn panicked_worker_is_replaced_or_stays() {
    exhaustive()
        .faults(Fault::RefusedSpawn, 1)
        .reaches("a replacement", steps![Step::Replaced(_)])
        .reaches(
            "a worker that stays",
            steps![Step::SpawnRefused(_), Step::Took(..)],
        )
        .covers(&[G2, G3, G12], || {
            let pool = ThreadPool::new(1);
            let doomed = occupy_then_blow_up(&pool);
            let task = Probe::new("task");
            race(|| {
                doomed.open();
                pool.execute(task.task()).unwrap();
            });
            task.assert_ran();
            let stats = pool.stats();
            assert_eq!((stats.threads, stats.largest), (1, 1));
            assert_eq!((stats.completed, stats.panicked), (2, 1));
        });
}
