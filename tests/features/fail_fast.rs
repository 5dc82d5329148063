//! Groups that stop at their first error.

use std::assert_matches;

use threadwell::{TaskError, WhenFull};

use crate::support::*;
use crate::{brief, promptly, stuck};

type Verdict = Result<(), &'static str>;

#[test]
fn nothing_starts_after_the_first_error_though_tasks_are_still_submitted() {
    for (capacity, from_a_task) in [(0, false), (4, false), (1000, false), (4, true)] {
        let pool = single(capacity, WhenFull::Reject).build().unwrap();
        let started = Counter::default();
        let counter = started.clone();
        let work = move |pool: &threadwell::PoolHandle| {
            let mut group = pool.group().fail_fast();
            for _ in 0..100 {
                let counter = counter.clone();
                let task = move || if counter.bump() == 1 { Err(7) } else { Ok(()) };
                group.submit(task).unwrap();
            }
            group.try_join_all()
        };
        let result = match from_a_task {
            true => on_worker(&pool, work),
            false => promptly(&pool, work),
        };
        assert_matches!(result, Err(TaskError::Failed(7)));
        settle(&pool);
        assert_eq!(started.get(), 2);
    }
}

#[test]
fn first_failure_interrupts_the_others_and_comes_before_their_errors() {
    let failures: [(fn() -> Verdict, _); 2] =
        [(|| Err("first"), "failed"), (|| throw(()), "panicked")];
    for (failure, expected) in failures {
        let (pool, running) = (sized(2, 2).build().unwrap(), Gate::default());
        let (mut group, gate) = (pool.group().fail_fast(), Gate::default());
        running.open();
        let interrupted = || if stuck() { Err("second") } else { Ok(()) };
        group.submit(running.then(interrupted)).unwrap();
        group.submit(gate.then(failure)).unwrap();
        group.submit(|| unreachable!()).unwrap();
        running.await_arrivals(1);
        assert!(!group.has_failed());
        gate.open();
        settle(&pool);
        assert!(group.has_failed());
        assert_eq!(pool.stats().completed, 2);
        let error = group.try_join_all().unwrap_err();
        assert!(!matches!(error, TaskError::Failed("second")));
        assert_eq!(brief::<(), _>(Err(error)), Err(expected));
    }
}

#[test]
fn failure_ends_a_wait_for_room_that_no_task_would_end() {
    let pool = sized(2, 2).queue_capacity(0).build().unwrap();
    let (others, gate, ledger) = (occupy(&pool, 1), Gate::default(), Ledger::default());
    let mut group = pool.group().fail_fast();
    group.submit(gate.then(|| Err::<(), _>(7))).unwrap();
    pool.resize(1, 1).unwrap();
    let task = ledger.task();
    let submitter = background(&pool, move |_| {
        let task = || {
            task();
            Ok(())
        };
        group.submit(task).unwrap();
        group.join_all()
    });
    let submitter = submitter.blocked();
    gate.open();
    let results: Vec<_> = submitter.finish().into_iter().map(brief).collect();
    assert_eq!(results, [Ok(Err(7)), Err("cancelled")]);
    assert_eq!(ledger.runs_and_drops(), (0, 1));
    others.open();
}

#[test]
fn error_from_before_the_call_stops_the_group_too() {
    for collected in [false, true] {
        let pool = sized(1, 1).build().unwrap();
        let mut group = pool.group();
        group.submit(|| Err::<(), _>(7)).unwrap();
        settle(&pool);
        assert!(!collected || group.wait_timeout(PATIENCE));
        assert!(!group.has_failed());
        assert!(group.fail_fast().has_failed());
    }
}

#[test]
fn group_without_a_failure_runs_whole() {
    let pool = single(1, WhenFull::Reject).build().unwrap();
    let mut group = pool.group().fail_fast();
    for n in 0..20 {
        group.submit(move || Ok::<_, ()>(n)).unwrap();
    }
    assert_eq!(group.try_join_all().unwrap(), Vec::from_iter(0..20));
}
