//! Groups and `map`.

use threadwell::TaskError;
use threadwell_loom_tests::*;

use crate::{FINITE, busy, noted};

#[test]
fn tasks_that_end_together_are_each_given_once() {
    bounded()
        .reaches("the first first", noted("in order"))
        .reaches("the second first", noted("overtaken"))
        .covers(&[G7], || {
            let pool = warm(sized(2, 2), 2);
            let (mut group, gates) = (pool.group(), [Gate::default(), Gate::default()]);
            for (n, gate) in gates.iter().cloned().enumerate() {
                group.submit(move || (gate.wait(), n).1).unwrap();
            }
            let results: Vec<_> = race(|| {
                gates.iter().for_each(Gate::open);
                group.map(Result::unwrap).collect()
            });
            assert!(results == [0, 1] || results == [1, 0]);
            note(if results[0] == 0 {
                "in order"
            } else {
                "overtaken"
            });
        });
}

#[test]
fn cancellation_racing_another_tasks_end_loses_neither_result() {
    bounded()
        .reaches("a cancellation", steps![Step::Withdrawn(_)])
        .covers(&[G1, G7], || {
            let (pool, gate, queued) = (ThreadPool::new(1), Gate::default(), Probe::new("queued"));
            let mut group = pool.group();
            group.submit(gate.task()).unwrap();
            group.submit(queued.task()).unwrap();
            let results = race(|| {
                gate.open();
                group.cancel_all();
                group.join_all()
            });
            assert!(results.len() == 2 && results[0].is_ok());
            queued.assert_ran_if(results[1].is_ok());
        });
}

#[test]
fn first_error_stops_the_other_task_wherever_it_is() {
    bounded()
        .reaches("a cancellation", steps![Step::Withdrawn(_)])
        .reaches("an interrupt", noted("interrupted"))
        .covers(&[G6, G7], || {
            let (pool, gate) = (ThreadPool::new(1), Gate::default());
            let (mut group, pause) = (pool.group::<Result<(), &str>>(), gate.task());
            group.submit(|| (pause(), Err("bad")).1).unwrap();
            let stuck = || sleep(FOREVER).or_else(|_| (note("interrupted"), Ok(())).1);
            group.submit(stuck).unwrap();
            let result = race(|| {
                gate.open();
                group.try_join_all()
            });
            assert!(matches!(result, Err(TaskError::Failed("bad"))));
            assert_eq!(pool.stats().active, 0);
        });
}

#[test]
fn deadline_racing_a_tasks_end_gives_one_result() {
    bounded()
        .reaches("a value", noted("in time"))
        .reaches("a time-out", noted("late"))
        .covers(&[G7], || {
            let pool = warm(sized(1, 1), 1);
            race(|| {
                let mut group = pool.group().timeout(FINITE);
                group.submit(|| 7).unwrap();
                match group.next().unwrap() {
                    Ok(7) => note("in time"),
                    Err(TaskError::TimedOut) => note("late"),
                    other => panic!("{other:?}"),
                }
                settle();
                assert!(group.next().is_none());
            });
        });
}

#[test]
fn group_does_not_wait_for_whoever_keeps_its_jobs() {
    exhaustive().covers(&[G7], || {
        let ((pool, gate), task) = (busy(1), Probe::new("task"));
        let mut group = pool.group();
        group.submit(task.task()).unwrap();
        let (results, jobs) =
            race(|| against(&pool, |_| group.join_all(), PoolHandle::shutdown_now));
        assert!(matches!(&results[..], [Err(TaskError::Join(error))] if error.is_cancelled()));
        task.assert_ran_if(false);
        drop(jobs);
        gate.open();
    });
}

#[test]
fn group_on_the_only_worker_runs_its_tasks_or_loses_them_to_shutdown_now() {
    bounded()
        .reaches("an inline run", steps![Step::Inline(_)])
        .covers(&[G1, G10], || {
            let (pool, gate, task) = (ThreadPool::new(1), Gate::default(), Probe::new("task"));
            let (own, pause, member) = (pool.handle(), gate.task(), task.task());
            let owner = pool.submit(move || {
                let mut group = own.group();
                group.submit(member).unwrap();
                pause();
                group.next().unwrap().is_ok()
            });
            let stops = either("shutdown_now");
            let _jobs = race(|| {
                gate.open();
                stops.then(|| pool.shutdown_now())
            });
            task.assert_ran_if(owner.unwrap().join().unwrap());
        });
}

#[test]
fn map_on_a_full_pool_waits_for_room_and_keeps_the_order() {
    bounded()
        .reaches(
            "a wait for room",
            steps![Step::Full, Step::Full, Step::Queued(_)],
        )
        .covers(&[G1, G8], || {
            let (pool, gate) = busy(0);
            let results: Vec<_> = race(|| {
                gate.open();
                pool.map(0..2, |n| n).map(Result::unwrap).collect()
            });
            assert_eq!((results, pool.stats().rejected), (vec![0, 1], 0));
        });
}

#[test]
fn map_that_waits_for_room_ends_at_a_shutdown() {
    bounded()
        .reaches(
            "a wait",
            steps![Step::Full, Step::Full, Step::RefusedShutDown],
        )
        .covers(&[G1, G7], || {
            let (pool, gate) = busy(1);
            let map = |pool: &PoolHandle| pool.map(0.., |n| n).collect::<Vec<_>>();
            let (mut results, jobs) = race(|| against(&pool, map, PoolHandle::shutdown_now));
            assert!(matches!(results.pop(), Some(Err(TaskError::Rejected(_)))));
            assert!(results.len() == jobs.len() && results.iter().all(Result::is_err));
            gate.open();
        });
}
