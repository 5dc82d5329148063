//! Groups whose tasks end together, are cancelled or run out of time.

use std::assert_matches;

use threadwell::TaskError;
use threadwell_loom_tests::*;

use crate::noted;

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
            assert_matches!(result, Err(TaskError::Failed("bad")));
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
fn task_that_is_refused_as_its_group_fails_comes_back_whole_or_not_at_all() {
    bounded().covers(&[G1], || {
        let (pool, gate, late) = (warm(sized(1, 1), 1), Gate::default(), Probe::new("late"));
        let (mut group, wait) = (pool.group().fail_fast(), gate.task());
        group.submit(|| (wait(), Err::<(), _>(7)).1).unwrap();
        pool.shutdown();
        let verdict = race(|| {
            gate.open();
            group.submit(late.doing(|| Ok(())))
        });
        let refused = verdict.map_err(|it| it.into_job().run()).is_err();
        late.assert_ran_if(refused);
        assert_eq!(group.len(), 2 - usize::from(refused));
        assert_matches!(group.next(), Some(Ok(Err(7))));
    });
}

#[test]
fn cancelled_group_starts_no_task_on_the_worker_that_its_interrupt_frees() {
    bounded().covers(&[G6, G7], || {
        let (pool, waiting) = (warm(sized(1, 1), 1), Probe::new("waiting"));
        let mut group = pool.group();
        group.submit(|| _ = sleep(FOREVER)).unwrap();
        group.submit(waiting.task()).unwrap();
        race(|| group.cancel_all());
        waiting.assert_ran_if(false);
    });
}
