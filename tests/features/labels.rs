//! What hooks are told about a task.

use std::assert_matches;
use std::collections::BTreeSet;
use std::thread;
use std::time::Instant;

use threadwell::{Job, PoolHandle, Priority, WhenFull};

use crate::support::*;

#[test]
fn both_hooks_get_the_handles_id_and_the_name_and_no_times_unless_asked() {
    let log = Log::new();
    let (before, after) = (log.recorder(), log.recorder());
    let pool = sized(1, 1)
        .before_task(move |task| {
            before((task.id(), task.name().map(String::from), task.queue_wait()))
        })
        .after_task(move |end| {
            after((
                end.task().id(),
                end.task().name().map(String::from),
                end.run_time(),
            ))
        });
    let pool = pool.build().unwrap();
    let named = pool
        .task()
        .name(format!("file {}", 1))
        .submit(|| {})
        .unwrap();
    let plain = pool.submit(|| {}).unwrap();
    settle(&pool);
    let (named, plain) = (
        (named.id(), Some("file 1".into()), None),
        (plain.id(), None, None),
    );
    assert_eq!(log.entries(), [named.clone(), named, plain.clone(), plain]);
}

#[test]
fn queue_wait_and_run_time_are_told_apart() {
    let log = Log::new();
    let record = log.recorder();
    let pool = sized(1, 1).time_tasks(true).after_task(move |end| {
        record((end.task().queue_wait().unwrap(), end.run_time().unwrap()));
    });
    let (pool, began) = (pool.build().unwrap(), Instant::now());
    let gate = occupy(&pool, 1);
    pool.scope(|s| {
        s.execute(|| {}).unwrap();
        thread::sleep(MOMENT);
        gate.open();
    });
    let [slow, queued] = log.entries()[..] else {
        panic!("two tasks ran");
    };
    assert!(slow.1 >= MOMENT && queued.0 >= MOMENT);
    assert!(slow.0 + slow.1 <= began.elapsed() && queued.0 + queued.1 <= began.elapsed());
}

#[test]
fn panic_that_nobody_joins_reaches_the_after_hook_and_the_counters() {
    let log = Log::new();
    let record = log.recorder();
    let pool = sized(1, 1).after_task(move |end| {
        record(
            end.panic()
                .and_then(|it| it.downcast_ref::<&str>())
                .copied(),
        )
    });
    let pool = pool.build().unwrap();
    drop(pool.submit(|| throw("detached")));
    let mut group = pool.group();
    group.submit(|| throw("grouped")).unwrap();
    settle(&pool);
    drop(group);
    assert_eq!(log.entries(), [Some("detached"), Some("grouped")]);
    assert_eq!(pool.stats().panicked, 2);
}

#[test]
fn every_task_has_an_id_of_its_own_which_prints_as_its_number() {
    let (pool, gate) = busy(2, WhenFull::Reject);
    let submit = |_| match pool.submit(|| {}) {
        Ok(accepted) => accepted.id(),
        Err(refused) => refused.into_job().id(),
    };
    let ids = Vec::from_iter((0..4).map(submit));
    let numbers = BTreeSet::from_iter(ids.iter().copied().map(u64::from));
    assert_eq!(numbers.len(), 4, "{ids:?}");
    for id in ids {
        assert_eq!(id.to_string(), u64::from(id).to_string());
    }
    gate.open();
}

#[test]
fn default_pools_name_their_threads_differently() {
    let name = || std::thread::current().name().unwrap().to_owned();
    let names = [(); 2].map(|()| run(&sized(1, 1).build().unwrap(), name));
    assert_ne!(names[0], names[1]);
    for name in names {
        let parts: Vec<_> = name.split('-').collect();
        assert_matches!(parts[..], ["threadwell", _, "0"]);
    }
}

#[test]
fn name_of_a_task_with_no_handle_shows_wherever_the_task_is() {
    for priority in [Priority::NORMAL, Priority::HIGH] {
        let (log, gate) = (Log::new(), Gate::default());
        let record = log.recorder();
        let pool = sized(1, 1).after_task(move |it| record(it.task().name().map(String::from)));
        let pool = pool.build().unwrap();
        let execute = |on: &PoolHandle, name: &str| {
            let task = on.task().name(name.to_owned()).priority(priority);
            task.execute(gate.task()).unwrap();
        };
        execute(&pool, "running");
        gate.await_arrivals(1);
        execute(&pool, "queued");
        execute(&pool.limited(1), "in a view");
        let snapshot = pool.snapshot();
        let tasks = snapshot.running.iter().chain(&snapshot.waiting);
        let with_age = tasks.filter(|it| it.age.is_some()).flat_map(|it| &it.name);
        assert!(with_age.eq(["running", "queued", "in a view"]));
        let jobs = pool.shutdown_now();
        assert!(jobs.iter().flat_map(Job::name).eq(["queued", "in a view"]));
        gate.open();
        terminate(&pool);
        assert_eq!(log.entries(), [Some("running".into())]);
    }
}
