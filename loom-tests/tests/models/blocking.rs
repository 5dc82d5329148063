//! Submitters that wait for room.

use threadwell_loom_tests::*;

type Submitter = Thread<Result<(), RejectReason>>;

fn blocking_pool(core: usize, capacity: usize) -> Builder {
    let builder = sized(core, 1).queue_capacity(capacity);
    builder.when_full(WhenFull::Block)
}

fn submitter(pool: &PoolHandle, task: &Probe) -> Submitter {
    let (pool, task) = (pool.handle(), task.task());
    spawn(move || pool.execute(task).map_err(|refused| refused.reason()))
}

fn two_submitters(pool: &PoolHandle) -> [(Submitter, Probe); 2] {
    let tasks = ["a", "b"].map(Probe::new);
    tasks.map(|task| (submitter(pool, &task), task))
}

#[test]
fn blocked_submitter_is_refused_by_either_shutdown() {
    exhaustive()
        .faults(Fault::SpuriousWakeup, 1)
        .reaches("a wait", steps![Step::Full, Step::RefusedShutDown])
        .covers(&[G1, G5], || {
            let pool = blocking_pool(1, 0).build().unwrap();
            let busy = occupy(&pool);
            let task = Probe::new("task");
            let outcome = race(|| {
                let submitter = submitter(&pool, &task);
                either_shutdown(&pool);
                submitter.join()
            });
            assert_eq!(outcome, Err(RejectReason::ShutDown));
            task.assert_ran_if(false);
            busy.open();
        });
}

#[test]
fn blocked_submitter_takes_a_freed_worker() {
    exhaustive()
        .reaches("a wait", steps![Step::Full, Step::Queued(_)])
        .covers(&[G1, G4], || {
            let pool = blocking_pool(1, 0).build().unwrap();
            let gate = Gate::default();
            // The two kinds of task free their worker at different places.
            if either("the running task has a handle") {
                drop(pool.submit(gate.task()).unwrap());
            } else {
                pool.execute(gate.task()).unwrap();
            }
            let task = Probe::new("task");
            race(|| {
                gate.open();
                pool.execute(task.task()).unwrap();
            });
            task.assert_ran();
        });
}

#[test]
fn freed_worker_serves_both_blocked_submitters_in_turn() {
    within(5).covers(&[G1, G4], || {
        let pool = blocking_pool(1, 0).build().unwrap();
        let busy = occupy(&pool);
        let blocked = two_submitters(&pool);
        race(|| busy.open());
        for (submitter, task) in blocked {
            assert_eq!(submitter.join(), Ok(()));
            task.assert_ran();
        }
    });
}

#[test]
fn blocked_submitter_takes_the_place_of_a_cancelled_task() {
    exhaustive()
        .reaches("a wait", steps![Step::Full, Step::Withdrawn(_)])
        .covers(&[G8], || {
            let pool = blocking_pool(1, 1).build().unwrap();
            let busy = occupy(&pool);
            let queued = pool.submit(|| ()).unwrap();
            race(|| {
                let submitter = submitter(&pool, &Probe::new("task"));
                assert!(queued.cancel());
                assert_eq!(submitter.join(), Ok(()));
            });
            assert_eq!(pool.stats().queued, 1);
            busy.open();
        });
}

#[test]
fn raised_capacity_or_max_reaches_a_blocked_submitter() {
    kernel()
        .reaches("a wait", steps![Step::Full, Step::Configured(..)])
        .covers(&[G4, G8], || {
            let pool = blocking_pool(1, 0).build().unwrap();
            let busy = occupy(&pool);
            race(|| {
                let submitter = submitter(&pool, &Probe::new("task"));
                if either("max is raised") {
                    pool.resize(1, 2).unwrap();
                } else {
                    pool.set_queue_capacity(Some(1));
                }
                assert_eq!(submitter.join(), Ok(()));
            });
            busy.open();
        });
}

#[test]
fn blocked_submitters_are_not_stranded_when_the_last_worker_leaves() {
    bounded()
        .staged_with_new_workers_held()
        .faults(Fault::KeepAliveExpiry, 1)
        .faults(Fault::RefusedSpawn, 1)
        .reaches(
            "a retirement",
            steps![Step::Queued(_), Step::Left(_, Leave::TimedOut)],
        )
        .covers(&[G3], || {
            let pool = blocking_pool(0, 0).build().unwrap();
            let busy = occupy(&pool);
            let blocked = two_submitters(&pool);
            race(|| busy.open());
            for (submitter, task) in blocked {
                let outcome = submitter.join();
                assert!(matches!(outcome, Ok(()) | Err(RejectReason::NoThread)));
                task.assert_ran_if(outcome.is_ok());
            }
        });
}
