//! Cancelling, and who sees an interrupt.

use threadwell_loom_tests::*;

fn until_interrupted() {
    assert!(sleep(FOREVER).is_err());
    assert!(interrupted(), "reading an interrupt does not clear it");
}

#[test]
fn cancel_racing_the_start_stops_or_interrupts_the_task() {
    exhaustive()
        .reaches("a cancel in time", steps![Step::Withdrawn(_)])
        .reaches("a start", steps![Step::Queued(_), Step::Took(..)])
        .covers(&[G1, G6, G7], || {
            let pool = warm(sized(1, 1), 1);
            let task = Probe::new("task");
            race(|| {
                let handle = pool.submit(task.doing(until_interrupted)).unwrap();
                let stopped = handle.cancel();
                assert!(!stopped || handle.is_finished());
                assert_eq!(handle.join().is_err(), stopped);
                task.assert_ran_if(!stopped);
            });
        });
}

#[test]
fn cancel_racing_a_new_worker_frees_it_or_interrupts_it() {
    within(5)
        .reaches("a cancel in time", steps![Step::Withdrawn(_)])
        .covers(&[G1, G7, G8], || {
            let pool = sized(1, 1).queue_capacity(0).build().unwrap();
            let (task, next) = (Probe::new("task"), Probe::new("next"));
            race(|| {
                let handle = pool.submit(task.doing(until_interrupted)).unwrap();
                let stopped = handle.cancel();
                assert_eq!(handle.join().is_err(), stopped);
                task.assert_ran_if(!stopped);
                pool.execute(next.task()).unwrap();
            });
            next.assert_ran();
        });
}

#[test]
fn cancel_racing_the_finish_keeps_the_value() {
    exhaustive().covers(&[G7], || {
        let pool = ThreadPool::new(1);
        let gate = Gate::default();
        let task = Probe::new("task");
        let handle = pool.submit(task.doing(gate.task())).unwrap();
        race(|| {
            gate.open();
            assert!(!handle.cancel());
            handle.join().unwrap();
            task.assert_ran();
        });
    });
}

#[test]
fn cancel_never_interrupts_the_next_task() {
    exhaustive().covers(&[G6], || {
        let pool = ThreadPool::new(1);
        let gate = Gate::default();
        let first = pool.submit(gate.task()).unwrap();
        let next = Probe::new("next");
        let undisturbed = next.doing(|| assert!(!interrupted()));
        if either("the next task has a handle") {
            drop(pool.submit(undisturbed).unwrap());
        } else {
            pool.execute(undisturbed).unwrap();
        }
        race(|| {
            gate.open();
            first.cancel();
        });
        next.assert_ran();
    });
}

#[test]
fn two_cancels_agree() {
    within(5).covers(&[G1, G7], || {
        let pool = ThreadPool::new(1);
        let busy = occupy(&pool);
        let task = Probe::new("task");
        let handle = std::sync::Arc::new(pool.submit(task.task()).unwrap());
        let cancel = move |_: &PoolHandle| {
            let stopped = handle.cancel();
            assert!(!stopped || handle.is_finished());
            stopped
        };
        let (here, there) = race(|| {
            busy.open();
            against(&pool, cancel.clone(), cancel)
        });
        assert_eq!(here, there);
        task.assert_ran_if(!here);
    });
}

#[test]
fn shutdown_now_interrupts_a_worker_that_has_not_started() {
    exhaustive()
        .reaches(
            "such a worker",
            steps![Step::TryLockLost(_), Step::Locked(_)],
        )
        .covers(&[G5, G6], || {
            let pool = ThreadPool::new(1);
            let task = Probe::new("task");
            race(|| {
                pool.execute(task.doing(until_interrupted)).unwrap();
                assert!(pool.shutdown_now().is_empty());
            });
            task.assert_ran();
        });
}

#[test]
fn shutdown_now_interrupts_the_second_of_two_tasks_in_a_row() {
    exhaustive().covers(&[G6], || {
        let pool = ThreadPool::new(1);
        let (busy, first) = (occupy(&pool), Gate::default());
        let task = Probe::new("task");
        pool.execute(first.task()).unwrap();
        pool.execute(task.doing(until_interrupted)).unwrap();
        busy.open();
        let returned = race(|| {
            first.open();
            pool.shutdown_now().len()
        });
        task.assert_ran_if(returned == 0);
    });
}

#[test]
fn shutdown_now_wakes_every_sleeping_task() {
    within(5).covers(&[G5, G6], || {
        let pool = ThreadPool::new(2);
        let tasks = ["a", "b"].map(Probe::new);
        for task in &tasks {
            pool.execute(task.doing(until_interrupted)).unwrap();
        }
        race(|| pool.shutdown_now());
        tasks.iter().for_each(Probe::assert_ran);
    });
}

fn cancel_against_the_take(submit: fn(&ThreadPool) -> JoinHandle<()>) {
    exhaustive()
        .reaches("a cancel in time", steps![Step::Withdrawn(_)])
        .covers(&[G1, G8], move || {
            let pool = warm(sized(1, 1).queue_capacity(0), 1);
            let next = Probe::new("next");
            let stopped = race(|| {
                let stopped = submit(&pool).cancel();
                stopped && pool.execute(next.task()).map(|()| true).unwrap()
            });
            assert_eq!(next.has_begun(), stopped);
        });
}

#[test]
fn cancel_that_succeeds_has_freed_the_worker() {
    cancel_against_the_take(|pool| pool.submit(|| {}).unwrap());
}

/// A name wraps the task and boxes it, and both must pass the worker's claim on.
#[test]
fn cancel_of_a_named_task_that_succeeds_has_freed_the_worker() {
    cancel_against_the_take(|pool| pool.task().name("named").submit(|| {}).unwrap());
}
