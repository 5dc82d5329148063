//! The checker platforms themselves: that they fail when they should, and say why.

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::task::Wake;

use threadwell::platform::{Parker, Platform, Word as _};
use threadwell_loom_tests::*;

type Word = <Checker as Platform>::Word;

#[track_caller]
fn failure(model: Model, body: impl Fn() + Send + Sync + 'static) -> String {
    let checked = panic::catch_unwind(AssertUnwindSafe(|| model.check(body)));
    *checked.expect_err("the model fails").downcast().unwrap()
}

/// Every value that `body` gives in some execution.
fn outcomes<T>(model: Model, body: impl Fn() -> T + Send + Sync + 'static) -> Vec<T>
where
    T: Clone + Ord + Send + 'static,
{
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let shared = seen.clone();
    model.check(move || {
        let outcome = body();
        shared.lock().unwrap().insert(outcome);
    });
    seen.lock().unwrap().iter().cloned().collect()
}

#[test]
fn failure_shows_a_column_for_each_thread() {
    let report = failure(Model::new(), || {
        let pool = ThreadPool::new(1);
        let answer = pool.submit(|| note("in the task")).unwrap().join();
        assert!(answer.is_err(), "it is the wrong answer");
    });
    assert!(report.starts_with("it is the wrong answer"), "{report}");
    let column_of = |text| {
        let row = report.lines().find(|row| row.contains(text));
        row.and_then(|row| row.split('|').position(|cell| cell.contains(text)))
    };
    let columns = ["main", "Reserved(1)", "worker 0", "in the task"].map(column_of);
    assert_eq!(columns, [0, 0, 1, 1].map(Some), "{report}");
}

#[test]
fn deadlock_fails_with_its_timeline() {
    let report = failure(Model::new(), || {
        let pool = ThreadPool::new(1);
        pool.execute(Gate::default().task()).unwrap();
    });
    assert!(report.starts_with("deadlock"), "{report}");
    assert!(report.contains("Advanced(Shutdown)"), "{report}");
}

#[test]
fn failure_among_the_checkers_own_threads_and_locks_does_not_abort() {
    #[cfg(loom)]
    use loom::{sync::Mutex, thread};
    #[cfg(not(loom))]
    use shuttle::{sync::Mutex, thread};

    let panicked = failure(Model::new(), || {
        let _pool = warm(sized(1, 1), 1);
        thread::spawn(|| panic!("on a thread")).join().unwrap();
    });
    assert!(panicked.contains("worker 0"), "{panicked}");
    let deadlocked = failure(Model::new(), || {
        let (pool, lock) = (ThreadPool::new(1), Arc::new(Mutex::new(())));
        let (_held, theirs) = (lock.lock(), lock.clone());
        let task = pool.submit(move || drop(theirs.lock())).unwrap();
        task.join().unwrap();
    });
    assert!(deadlocked.contains("deadlock"), "{deadlocked}");
}

#[test]
fn pool_cannot_swallow_a_failed_assertion() {
    let body = || ThreadPool::new(1).execute(|| panic!("in a task")).unwrap();
    assert!(failure(Model::new(), body).starts_with("a task or hook panicked: in a task"));
    Model::new()
        .schedules(4)
        .allow_panics()
        .staged()
        .check(body);
}

#[test]
fn unreached_goal_fails() {
    let model = Model::new().reaches("a full pool", steps![Step::Full]);
    let report = failure(model, || ThreadPool::new(1).execute(|| ()).unwrap());
    assert_eq!(report, "no execution reached: a full pool");
}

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
fn keep_alive_both_expires_and_does_not() {
    let threads = outcomes(Model::new(), || {
        let pool = sized(0, 1).build().unwrap();
        pool.execute(|| ()).unwrap();
        settle();
        pool.stats().threads
    });
    assert_eq!(threads, [0, 1]);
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
fn callers_timed_wait_both_succeeds_and_runs_out_unless_patient() {
    let body = || {
        let pool = warm(sized(1, 1), 1);
        race(|| {
            pool.submit(|| ())
                .unwrap()
                .wait_timeout(Duration::from_secs(1))
        })
    };
    assert_eq!(outcomes(bounded(), body), [false, true]);
    assert_eq!(
        outcomes(bounded().timed_waits(TimedWaits::Patient), body),
        [true]
    );
}

#[test]
fn polling_with_sleep_comes_to_an_end() {
    bounded().check(|| {
        let pool = warm(sized(1, 1), 1);
        race(|| {
            let task = pool.submit(|| ()).unwrap();
            while !task.is_finished() {
                sleep(Duration::from_millis(1)).unwrap();
            }
        });
    });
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
#[ignore = "it fails on purpose, for the test of replay"]
fn model_that_fails_after_a_fault() {
    bounded().faults(Fault::RefusedSpawn, 1).check(|| {
        let pool = ThreadPool::new(1);
        race(|| pool.execute(|| ()).unwrap());
    });
}

#[test]
fn failure_replays_as_its_report_says() {
    let run = |replay: Option<&str>| {
        let mut test = Command::new(std::env::current_exe().unwrap());
        test.args(["--ignored", "--exact", "model_that_fails_after_a_fault"]);
        let output = test
            .envs(replay.map(|it| ("THREADWELL_REPLAY", it)))
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let first = run(None);
    let (opening, closing) = if cfg!(loom) {
        ("THREADWELL_REPLAY='", '\'')
    } else {
        ("failing schedule:\n\"", '"')
    };
    let (_, rest) = first.rsplit_once(opening).expect(&first);
    let again = run(rest.split(closing).next());
    assert!(again.contains("Execution 1 failed"), "{again}");
    assert!(again.contains("! RefusedSpawn"), "{again}");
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

const HOUR: Duration = Duration::from_secs(3600);

/// Starts a thread as the pool would, which notes the time after it has parked for `timeout`.
fn start_timer(timeout: Duration) {
    let main = move || {
        <Checker as Platform>::Parker::default().park(Some(timeout));
        note(Checker::now());
    };
    drop(Checker::spawn(&Default::default(), Box::new(main)).unwrap());
}

fn times_noted() -> Vec<Duration> {
    timeline().notes().copied().collect()
}

#[test]
fn timer_can_move_the_clock_between_any_two_readings() {
    let seen = outcomes(Model::new().preemptions(None), || {
        start_timer(HOUR);
        [Checker::now(), Checker::now()].map(|now| now == HOUR)
    });
    assert_eq!(seen, [[false, false], [false, true], [true, true]]);
}

#[test]
fn waits_run_out_at_rest_in_the_order_of_their_deadlines() {
    Model::new().timed_waits(TimedWaits::AtRest).check(|| {
        [3, 1]
            .map(|hours| HOUR * hours)
            .into_iter()
            .for_each(start_timer);
        settle();
        assert_eq!(times_noted(), []);
        spawn(|| sleep(HOUR * 2).unwrap()).join();
        assert_eq!((times_noted(), Checker::now()), (vec![HOUR], HOUR * 2));
        sleep(HOUR).unwrap();
        assert_eq!(times_noted(), [HOUR, HOUR * 3]);
    });
}

#[test]
fn wait_that_is_ended_does_not_run_out_at_rest() {
    bounded().timed_waits(TimedWaits::AtRest).check(|| {
        let pool = warm(sized(1, 1), 1);
        race(|| assert!(pool.submit(|| ()).unwrap().wait_timeout(HOUR)));
        sleep(HOUR * 2).unwrap();
        let ran_out = |event: &&Event| matches!(event.what, What::WaitRanOut);
        assert_eq!(timeline().events().iter().filter(ran_out).count(), 1);
    });
}

#[test]
fn timer_of_the_scene_fires_in_the_race() {
    let seen = outcomes(Model::new().staged(), || {
        start_timer(HOUR);
        settle();
        (Checker::now(), race(Checker::now), Checker::now())
    });
    let zero = Duration::ZERO;
    assert_eq!(seen, [(zero, zero, HOUR), (zero, HOUR, HOUR)]);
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
fn no_fault_strikes_a_steady_parker() {
    let model = Model::new().faults(Fault::SpuriousWakeup, 1);
    let model = model.timed_waits(TimedWaits::AtRest);
    let seen = outcomes(model, || {
        [steady_parker(), Arc::default()].map(|parker| {
            let began = Checker::now();
            parker.park(Some(HOUR));
            Checker::now() == began
        })
    });
    assert_eq!(seen, [[false, false], [false, true]]);
}
