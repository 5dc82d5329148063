//! What a failure says.

use std::process::Command;

use threadwell_loom_tests::sync::{Arc, Mutex};
use threadwell_loom_tests::*;

use crate::failure;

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
    assert!(panicked.starts_with("on a thread"), "{panicked}");
    assert!(panicked.contains("worker 0"), "{panicked}");
    let deadlocked = failure(Model::new(), || {
        let (pool, lock) = (ThreadPool::new(1), Arc::new(Mutex::new(())));
        let (_held, theirs) = (lock.lock(), lock.clone());
        let task = pool.submit(move || drop(theirs.lock())).unwrap();
        task.join().unwrap();
    });
    let blocked = "worker 0 is blocked on one of the checker's own types";
    assert!(deadlocked.contains(blocked), "{deadlocked}");
}

#[test]
fn pool_cannot_swallow_a_failed_assertion() {
    let body = || ThreadPool::new(1).execute(|| panic!("in a task")).unwrap();
    assert!(failure(Model::new(), body).starts_with("a task or hook panicked: in a task"));
    Model::new().schedules(4).allow_panics().check(body);
}

#[test]
fn unreached_goal_fails() {
    let model = Model::new().reaches("a full pool", steps![Step::Full]);
    let report = failure(model, || ThreadPool::new(1).execute(|| ()).unwrap());
    assert_eq!(report, "no execution reached: a full pool");
}

#[test]
fn staged_model_without_a_race_fails() {
    let report = failure(Model::new().staged(), || drop(warm(sized(1, 1), 1)));
    assert!(report.contains("never calls `race(..)`"), "{report}");
}

fn wrong_answer() {
    let pool = sized(1, 1).thread_name("clerk").stack_size(1 << 20);
    let pool = pool.build().unwrap();
    let answer = pool.submit(|| note("in the task")).unwrap().join();
    assert!(answer.is_err(), "it is the wrong answer");
}

fn column_of(report: &str, text: &str) -> Option<usize> {
    let row = report.lines().find(|row| row.contains(text))?;
    row.split('|').position(|cell| cell.contains(text))
}

#[test]
fn failure_shows_the_users_events_in_a_column_for_each_thread() {
    let report = failure(Model::new(), wrong_answer);
    assert!(report.starts_with("it is the wrong answer"), "{report}");
    let texts = ["submits task 0", "clerk-0", "in the task", "Reserved(1)"];
    let columns = texts.map(|text| column_of(&report, text));
    assert_eq!(columns, [Some(0), Some(1), Some(1), None], "{report}");
}

#[test]
fn failure_shows_the_pools_steps_on_request() {
    let report = failure(Model::new().show_pool_steps(), wrong_answer);
    assert_eq!(column_of(&report, "Reserved(1)"), Some(0), "{report}");
}

#[test]
fn deadlock_says_what_each_thread_waits_for_and_where() {
    let line = line!();
    let report = failure(Model::new(), || {
        let (pool, lock) = (ThreadPool::new(1), Arc::new(Mutex::new(0_u8)));
        let (_held, theirs) = (lock.lock(), lock.clone());
        let task = pool.submit(move || drop(theirs.lock())).unwrap();
        spawn(|| task.join()).join().unwrap();
    });
    let at = format!("at {}:{}", file!(), line + 4);
    for expected in [
        "deadlock:\n  main joins thread 2".into(),
        format!("worker 0 waits for Mutex<u8>, held by main, {at}"),
    ] {
        assert!(report.contains(&expected), "no {expected:?} in {report}");
    }
}

#[test]
#[cfg(loom)]
fn failure_has_the_fewest_preemptions_whatever_the_bound() {
    use threadwell_loom_tests::sync::atomic::{AtomicU8, Ordering::SeqCst};

    for bound in [None, Some(3)] {
        let report = failure(Model::new().preemptions(bound), || {
            let count = Arc::new(AtomicU8::new(0));
            let add_two = move || {
                (0..2).for_each(|_| count.store(count.load(SeqCst) + 1, SeqCst));
                count.load(SeqCst)
            };
            let other = spawn(add_two.clone());
            assert_eq!(add_two().max(other.join()), 4);
        });
        assert!(report.contains("failed (1 preemption)"), "{report}");
    }
}

#[test]
#[ignore = "it fails on purpose, for the test of replay"]
fn model_that_fails_after_a_fault() {
    Model::new().faults(Fault::RefusedSpawn, 1).check(|| {
        println!("an execution");
        let pool = ThreadPool::new(1);
        pool.execute(|| ()).unwrap();
    });
}

fn output_with(variable: &str, value: &str) -> String {
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args(["--ignored", "model_that_fails_after_a_fault"]);
    // A backtrace names the checker's own functions, which are no part of the report.
    test.env("RUST_BACKTRACE", "0");
    String::from_utf8(test.env(variable, value).output().unwrap().stdout).unwrap()
}

#[test]
fn failure_replays_as_its_report_says() {
    let first = output_with("THREADWELL_REPLAY", "");
    assert_eq!(first.matches("replay").count(), 1, "{first}");
    let (_, rest) = first.split_once("THREADWELL_REPLAY='").expect(&first);
    let again = output_with("THREADWELL_REPLAY", rest.split_once('\'').unwrap().0);
    let report = |output: &str| {
        let (_, report) = output.split_once("\nExecution").expect(output);
        report.split_once("To replay").unwrap().0.to_owned()
    };
    assert_eq!(report(&again), report(&first));
    assert!(again.contains("! RefusedSpawn"), "{again}");
    let executions = |output: &str| output.matches("an execution").count();
    assert!(executions(&again) < executions(&first));
}

#[test]
fn replay_from_elsewhere_is_refused() {
    let output = output_with("THREADWELL_REPLAY", "9101/4");
    assert!(output.contains("is not from a failure"), "{output}");
}

#[test]
fn variable_shows_the_pools_steps() {
    let output = output_with("THREADWELL_STEPS", "1");
    assert!(output.contains("RolledBack"), "{output}");
}

#[test]
fn std_pool_inside_a_model_fails() {
    let outside = threadwell::ThreadPool::new(1);
    let handle = outside.handle();
    let in_a_task = |task: fn()| move || ThreadPool::new(1).execute(task).unwrap();
    let model = || Model::new().allow_panics();
    for report in [
        failure(model(), in_a_task(|| _ = threadwell::interrupted())),
        failure(model(), in_a_task(|| _ = threadwell::sleep(Duration::ZERO))),
        failure(
            model(),
            in_a_task(|| threadwell::on_interrupt(|| (), || ())),
        ),
        failure(model(), || _ = threadwell::ThreadPool::builder().build()),
        failure(model(), move || handle.execute(|| ()).unwrap()),
    ] {
        assert!(report.starts_with("the std pool is used"), "{report}");
    }
}

#[test]
#[cfg(loom)]
#[should_panic = "the std pool is used inside a model"]
fn std_pool_inside_a_plain_loom_model_fails() {
    loom::model(|| {
        let pool = ThreadPool::new(1);
        pool.submit(|| ()).unwrap().join().unwrap();
        threadwell::interrupted();
    });
}

#[test]
fn deadlock_names_the_tasks_that_are_waited_for() {
    let report = failure(Model::new(), || {
        let pool = ThreadPool::new(1);
        let stuck = || _ = sleep(Duration::MAX);
        let task = pool.task().name("stuck").submit(stuck).unwrap();
        let mut group = pool.group();
        group.submit(|| ()).unwrap();
        spawn(|| task.join());
        group.join_all();
    });
    for expected in [
        "main waits for a scope, group or map",
        "worker 0 sleeps",
        "thread 2 waits for task \"stuck\"",
    ] {
        assert!(report.contains(expected), "no {expected:?} in {report}");
    }
}

#[test]
fn workers_and_tasks_of_two_pools_are_told_apart() {
    let report = failure(Model::new(), || {
        let _pools = [(); 2].map(|()| warm(sized(1, 1), 1));
        panic!("to see the timeline");
    });
    let columns = ["worker 0 #2", "starts task 0 #2"].map(|text| column_of(&report, text));
    assert_eq!(columns, [Some(2); 2], "{report}");
}

#[test]
fn report_says_what_was_left_out_of_the_search() {
    let marks = |model: Model| {
        let report = model.check(|| race(|| ()));
        (report.fused_locks, report.new_workers_held)
    };
    assert_eq!(
        marks(Model::new().staged().fuse_locks(false)),
        (false, false)
    );
    let held = Model::new().staged_with_new_workers_held();
    assert_eq!(marks(held), (cfg!(loom), true));
}
