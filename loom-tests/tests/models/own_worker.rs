//! Tasks that use their own pool.

use threadwell_loom_tests::*;

/// A task that submits `subtask` and joins it.
fn parent_of(pool: &PoolHandle, subtask: &Probe) -> impl FnOnce() + Send + use<> {
    let (pool, subtask) = (pool.handle(), subtask.doing(interrupted));
    move || assert!(!pool.submit(subtask).unwrap().join().unwrap())
}

#[test]
fn inline_join_is_not_interrupted_by_the_outer_cancel() {
    exhaustive()
        .reaches("an inline run", steps![Step::Inline(_)])
        .covers(&[G6, G10], || {
            let pool = warm(sized(1, 1), 1);
            let subtask = Probe::new("subtask");
            race(|| {
                let parent = pool.submit(parent_of(&pool, &subtask)).unwrap();
                let ran = !parent.cancel();
                assert_eq!(parent.join().is_ok(), ran);
                subtask.assert_ran_if(ran);
                assert_eq!(pool.stats().completed, if ran { 3 } else { 1 });
            });
        });
}

#[test]
fn inline_join_racing_another_worker_runs_the_subtask_once() {
    exhaustive()
        .reaches("an inline run", steps![Step::Inline(_)])
        .reaches(
            "the other worker",
            steps![Step::Queued(_), Step::Took(WorkerId(0), _)],
        )
        .covers(&[G1, G10], || {
            let pool = ThreadPool::new(2);
            let other = occupy(&pool);
            let (gate, subtask) = (Gate::default(), Probe::new("subtask"));
            let (wait, parent) = (gate.task(), parent_of(&pool, &subtask));
            let parent = move || {
                wait();
                parent();
            };
            let parent = pool.submit(parent).unwrap();
            race(|| (gate.open(), other.open()));
            subtask.assert_ran();
            assert!(parent.is_finished());
        });
}

#[test]
fn inline_join_racing_shutdown_now_resolves() {
    exhaustive()
        .reaches("an inline run", steps![Step::Inline(_)])
        .covers(&[G1, G7, G10], || {
            let pool = ThreadPool::new(1);
            let (gate, subtask) = (Gate::default(), Probe::new("subtask"));
            let (own, wait, task) = (pool.handle(), gate.task(), subtask.task());
            let parent = pool.submit(move || {
                let child = own.submit(task).unwrap();
                wait();
                child.join().is_ok()
            });
            let returned = race(|| {
                gate.open();
                pool.shutdown_now().len()
            });
            assert_eq!(parent.unwrap().join().unwrap(), returned == 0);
            subtask.assert_ran_if(returned == 0);
        });
}

#[test]
fn submission_that_would_block_a_worker_runs_inline() {
    exhaustive()
        .reaches("an inline run", steps![Step::Inline(_)])
        .covers(&[G9, G10, G12], || {
            let pool = warm(sized(1, 1).queue_capacity(0).when_full(WhenFull::Block), 1);
            let (own, outer) = (pool.handle(), Probe::new("outer"));
            let panics = either("the inner task panics");
            let inner = move || {
                panics.then(blow_up);
            };
            race(|| {
                pool.execute(outer.doing(move || own.execute(inner).unwrap()))
                    .unwrap();
                pool.wait_idle(FOREVER).unwrap();
                outer.assert_ran();
            });
            let stats = pool.stats();
            assert_eq!((stats.completed, stats.panicked), (3, panics.into()));
            assert!(!steps![Step::Replaced(_)](&timeline()));
        });
}

#[test]
fn pool_dropped_by_its_own_task_terminates() {
    exhaustive().covers(&[G5, G10], || {
        let pool = warm(sized(1, 1), 1);
        let handle = pool.handle();
        let task = Probe::new("task");
        race(|| {
            let last_owner = move || {
                assert_eq!(pool.wait_idle(FOREVER), Err(WaitError::OwnWorker));
                drop(pool);
            };
            handle.execute(task.doing(last_owner)).unwrap();
            handle.await_termination(FOREVER).unwrap();
            task.assert_ran();
        });
    });
}

#[test]
fn inline_submission_is_not_interrupted_by_the_outer_cancel() {
    exhaustive()
        .reaches("an inline run", steps![Step::Inline(_)])
        .covers(&[G6, G10], || {
            let pool = warm(sized(1, 1).queue_capacity(0).when_full(WhenFull::Block), 1);
            let subtask = Probe::new("subtask");
            let (own, inner) = (pool.handle(), subtask.doing(|| assert!(!interrupted())));
            race(|| {
                let parent = pool.submit(move || own.execute(inner).unwrap()).unwrap();
                let ran = !parent.cancel();
                assert_eq!(parent.join().is_ok(), ran);
                subtask.assert_ran_if(ran);
            });
        });
}

#[test]
fn task_joins_its_subtask_on_a_pool_of_one() {
    exhaustive().covers(&[G10], || {
        let pool = warm(sized(1, 1), 1);
        let subtask = Probe::new("subtask");
        race(|| {
            let parent = pool.submit(parent_of(&pool, &subtask)).unwrap();
            parent.join().unwrap();
        });
        subtask.assert_ran();
    });
}
