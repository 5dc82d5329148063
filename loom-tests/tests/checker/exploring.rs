//! What is explored, and the platform's own primitives.

use std::sync::{Arc, Mutex};
use std::task::Wake;

use threadwell::platform::{Parker, Platform, Word as _};
use threadwell_loom_tests::*;

use crate::{failure, outcomes};

type Word = <Checker as Platform>::Word;

#[test]
fn inspection_sees_every_execution_to_its_end() {
    let terminated = Arc::new(Mutex::new(0));
    let count = terminated.clone();
    let model = Model::new().inspect(move |timeline| {
        let ended = steps![Step::Advanced(RunState::Terminated)](timeline);
        *count.lock().unwrap() += u64::from(ended);
    });
    let report = model.check(|| {
        let pool = ThreadPool::new(1);
        pool.execute(|| ()).unwrap();
        pool.detach();
    });
    assert_eq!(*terminated.lock().unwrap(), report.executions);
}

#[test]
fn load_then_compare_exchange_has_all_four_outcomes() {
    let seen = outcomes(Model::new().preemptions(None), || {
        let word = Arc::new(Word::new(0));
        let increment = move || {
            let seen = word.load();
            word.compare_exchange(seen, seen + 1).map(|()| seen).ok()
        };
        let other = spawn(increment.clone());
        (increment(), other.join())
    });
    let (first, second) = (Some(0), Some(1));
    let all = [
        (None, first),
        (first, None),
        (first, second),
        (second, first),
    ];
    assert_eq!(seen, all);
}

#[test]
fn words_are_sequentially_consistent() {
    let seen = outcomes(Model::new().preemptions(None), || {
        let words = Arc::new([Word::new(0), Word::new(0)]);
        let store_then_load = move |own: usize| {
            words[own].store(1);
            words[1 - own].load()
        };
        let theirs = store_then_load.clone();
        let other = spawn(move || theirs(1));
        (store_then_load(0), other.join())
    });
    assert_eq!(seen, [(0, 1), (1, 0), (1, 1)]);
}

#[test]
fn faults_and_choices_come_in_every_combination_within_the_limit() {
    let seen = outcomes(Model::new().staged().faults(Fault::RefusedSpawn, 1), || {
        let pools = [ThreadPool::new(1), ThreadPool::new(1)];
        let started = race(|| pools.each_ref().map(|pool| pool.prestart()));
        (either("heads"), started)
    });
    let all = [false, true].map(|heads| [[0, 1], [1, 0], [1, 1]].map(|started| (heads, started)));
    assert_eq!(seen, all.concat());
}

#[test]
#[cfg(loom)]
fn pool_runs_inside_a_plain_loom_model() {
    let mut plain = loom::model::Builder::new();
    plain.preemption_bound = Some(3);
    plain.check(|| assert_eq!(ThreadPool::new(1).submit(|| 7).unwrap().join().unwrap(), 7));
}

/// What each thread did, without the order between threads.
#[cfg(loom)]
fn each_threads_steps() -> Vec<String> {
    let mut columns = vec![String::new(); 3];
    for event in timeline().events() {
        columns[event.thread] += &format!("{:?}", event.what);
    }
    columns
}

#[test]
#[cfg(loom)]
fn fusing_locks_loses_no_outcome() {
    let scenes: [fn(); 2] = [
        || {
            let pool = ThreadPool::new(1);
            let submit = |pool: &PoolHandle| drop(pool.execute(|| ()));
            race(|| against(&pool, submit, PoolHandle::shutdown));
        },
        || {
            let pool = warm(sized(1, 1), 1);
            race(|| {
                pool.execute(|| note(interrupted())).unwrap();
                pool.shutdown_now()
            });
        },
    ];
    for scene in scenes {
        let [fused, plain] = [true, false].map(|fuse| {
            outcomes(kernel().fuse_locks(fuse), move || {
                scene();
                each_threads_steps()
            })
        });
        assert!(fused.len() > 1);
        assert_eq!(fused, plain);
    }
}

#[test]
fn thread_that_nobody_joins_has_not_ended() {
    let report = failure(bounded(), || {
        let pool = warm(sized(1, 1), 1);
        race(|| pool.shutdown());
        assert_workers_ended();
    });
    assert!(report.starts_with("thread 1 still runs"), "{report}");
}

#[test]
fn late_wake_up_reaches_the_threads_next_wait() {
    Model::new().timed_waits(TimedWaits::Patient).check(|| {
        Checker::parker().wake();
        Checker::parker().park(None);
    });
}

#[test]
fn locks_taken_in_both_orders_fail_without_a_deadlock() {
    use threadwell::platform::Lock;

    let report = failure(Model::new(), || {
        let locks = [(); 3].map(<Checker as Platform>::Lock::<()>::new);
        for outer in 0..3 {
            assert_eq!(locks_held(), 0);
            let _guards = [outer, (outer + 1) % 3].map(|lock| locks[lock].lock());
            assert_eq!(locks_held(), 2);
        }
    });
    assert!(report.starts_with("lock order"), "{report}");
}

#[test]
fn spawn_hook_can_refuse_a_thread() {
    Model::new().check(|| {
        let pool = sized(1, 1).before_spawn(|| Err("not now".into()));
        assert_eq!(pool.build().unwrap().prestart(), 0);
    });
}

#[test]
#[cfg(loom)]
fn default_bound_is_three_unless_that_takes_long() {
    let clients = |clients: usize| {
        model(move || {
            let pool = ThreadPool::new(clients);
            let client = |_| {
                let pool = pool.handle();
                spawn(move || pool.submit(|| ()).unwrap().join().unwrap())
            };
            let clients: Vec<_> = (0..clients).map(client).collect();
            clients.into_iter().for_each(Thread::join);
        })
    };
    assert_eq!(clients(1).preemptions, Some(3));
    let large = clients(2);
    core::assert_matches!(large.preemptions, Some(1 | 2));
    assert!(large.executions < 60_000, "{large:?}");
}
