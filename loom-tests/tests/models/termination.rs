//! Both shutdowns, and waiting for the end.

use threadwell_loom_tests::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Hook {
    ThreadStarted,
    ThreadStopped,
    Terminated,
}

fn watched(builder: Builder) -> Builder {
    builder
        .on_thread_start(|| note(Hook::ThreadStarted))
        .on_thread_stop(|| note(Hook::ThreadStopped))
        .on_terminated(|| note(Hook::Terminated))
}

/// The terminated hook has run once and last, and every thread has been through its stop hook.
#[track_caller]
fn assert_terminated() {
    let timeline = timeline();
    let count = |hook| timeline.notes::<Hook>().filter(|&&it| it == hook).count();
    assert_eq!(count(Hook::Terminated), 1);
    assert_eq!(count(Hook::ThreadStarted), count(Hook::ThreadStopped));
    let mut events = timeline.events().iter().rev();
    let last = events.find_map(|event| match &event.what {
        What::Note(note) => Some(note.get::<Hook>()),
        _ => None,
    });
    assert_eq!(last, Some(Some(&Hook::Terminated)));
}

/// As [`assert_terminated`], and every worker's thread has ended.
#[track_caller]
fn assert_joined() {
    assert_terminated();
    assert_workers_ended();
}

#[test]
fn submit_racing_shutdown_runs_or_is_refused() {
    within(4)
        .reaches("a refusal", steps![Step::RefusedShutDown])
        .covers(&[G1, G5], || {
            let workers = usize::from(either("a worker is idle"));
            let pool = warm(watched(sized(1, 1)), workers);
            let task = Probe::new("task");
            let submit = |pool: &PoolHandle| pool.execute(task.task()).is_ok();
            let (accepted, ()) = race(|| against(&pool, submit, PoolHandle::shutdown));
            task.assert_ran_if(accepted);
            assert_terminated();
        });
}

#[test]
fn submit_racing_shutdown_now_runs_or_comes_back() {
    within(4)
        .reaches("a refusal", steps![Step::RefusedShutDown])
        .covers(&[G1, G5, G7], || {
            let workers = usize::from(either("a worker is idle"));
            let pool = warm(watched(sized(1, 1)), workers);
            let task = Probe::new("task");
            let submit = |pool: &PoolHandle| pool.submit(task.task()).ok();
            let (handle, returned) = race(|| against(&pool, submit, |it| it.shutdown_now().len()));
            let ran = handle.is_some() && returned == 0;
            assert_eq!(handle.is_some_and(|handle| handle.join().is_ok()), ran);
            task.assert_ran_if(ran);
            assert_terminated();
        });
}

#[test]
fn shutdown_now_returns_exactly_the_tasks_that_did_not_start() {
    exhaustive().covers(&[G1, G5], || {
        let pool = watched(sized(1, 1)).build().unwrap();
        let busy = occupy(&pool);
        let tasks = ["a", "b", "c"].map(Probe::new);
        for task in &tasks {
            pool.execute(task.task()).unwrap();
        }
        let returned = race(|| {
            busy.open();
            pool.shutdown_now()
        });
        assert_terminated();
        returned.into_iter().for_each(|job| job.run());
        tasks.iter().for_each(Probe::assert_ran);
        let timeline = timeline();
        let begun = timeline.notes::<Mark>().step_by(2).copied();
        assert!(begun.eq(["a", "b", "c"].map(Mark::Began)));
    });
}

#[test]
fn shutdown_reaches_two_idle_workers() {
    within(4).covers(&[G5], || {
        let pool = warm(watched(sized(2, 2)), 2);
        race(|| {
            either_shutdown(&pool);
            pool.await_termination(FOREVER).unwrap();
            assert_joined();
        });
    });
}

#[test]
fn shutdown_lets_two_workers_drain_the_queue() {
    within(4).covers(&[G1, G5], || {
        let pool = warm(watched(sized(2, 2)), 2);
        let task = Probe::new("task");
        pool.execute(|| ()).unwrap();
        race(|| {
            pool.execute(task.task()).unwrap();
            pool.shutdown();
        });
        task.assert_ran();
        assert_terminated();
    });
}

#[test]
fn shutdown_racing_a_time_out_terminates() {
    exhaustive()
        .faults(Fault::KeepAliveExpiry, 1)
        .reaches("a retirement", steps![Step::Left(_, Leave::TimedOut)])
        .covers(&[G5], || {
            let pool = warm(watched(sized(0, 1)), 1);
            race(|| drop(pool));
            assert_joined();
        });
}

#[test]
fn panic_during_shutdown_still_drains_the_queue() {
    within(5)
        .faults(Fault::RefusedSpawn, 1)
        .reaches(
            "a late replacement",
            steps![Step::Advanced(_), Step::Replaced(_)],
        )
        .covers(&[G1, G3, G5], || {
            let pool = watched(sized(1, 1)).build().unwrap();
            let doomed = occupy_then_blow_up(&pool);
            let task = Probe::new("task");
            pool.execute(task.task()).unwrap();
            race(|| {
                doomed.open();
                pool.shutdown();
            });
            task.assert_ran();
            assert_terminated();
        });
}

#[test]
fn replacement_racing_shutdown_now_terminates() {
    within(5)
        .reaches(
            "a replacement that is too late",
            steps![Step::NotRegistered],
        )
        .covers(&[G5], || {
            let pool = watched(sized(1, 1)).build().unwrap();
            let doomed = occupy_then_blow_up(&pool);
            race(|| {
                doomed.open();
                drop(pool.shutdown_now());
            });
            assert_terminated();
        });
}

#[test]
fn both_shutdowns_at_once_terminate_once() {
    within(5).covers(&[G5], || {
        let pool = warm(watched(sized(1, 1)), 1);
        race(|| {
            against(&pool, PoolHandle::shutdown, |pool| {
                pool.shutdown_now().len()
            })
        });
        assert_eq!(pool.state(), RunState::Terminated);
        assert_terminated();
    });
}

#[test]
fn both_termination_waiters_see_every_thread_gone() {
    within(4).covers(&[G5], || {
        let pool = watched(sized(1, 1)).build().unwrap();
        let busy = occupy(&pool);
        pool.shutdown();
        let wait = |pool: &PoolHandle| {
            pool.await_termination(FOREVER).unwrap();
            assert_joined();
        };
        race(|| {
            busy.open();
            against(&pool, wait, wait)
        });
    });
}

#[test]
fn thread_that_ends_before_its_spawn_returns_is_joined() {
    within(5)
        .reaches("such a thread", |timeline| {
            let by_main =
                |it: &Event| matches!(it.what, What::Step(Step::Unregistered(_))) && it.thread == 0;
            timeline.events().iter().any(by_main)
        })
        .covers(&[G5], || {
            let pool = watched(sized(0, 1).keep_alive(Duration::ZERO));
            let pool = pool.build().unwrap();
            let task = Probe::new("task");
            race(|| {
                pool.execute(task.task()).unwrap();
                drop(pool);
                task.assert_ran();
                assert_joined();
            });
        });
}

#[test]
fn timed_wait_for_termination_succeeds_only_at_the_end() {
    exhaustive()
        .reaches("a success after waiting", |timeline| {
            let waited = |event: &Event| matches!(event.what, What::WaitRanOut);
            timeline.events().iter().any(waited) && timeline.notes::<()>().count() > 0
        })
        .covers(&[G5], || {
            let pool = warm(watched(sized(1, 1)), 1);
            race(|| {
                pool.shutdown();
                match pool.await_termination(Duration::from_secs(1)) {
                    Ok(()) => {
                        assert_joined();
                        note(());
                    }
                    Err(error) => assert_eq!(error, WaitError::TimedOut),
                }
            });
        });
}

#[test]
fn task_queued_behind_a_reserved_slot_gets_that_worker_despite_shutdown() {
    kernel()
        .reaches(
            "a shutdown before the slot's worker registers",
            steps![
                Step::Reserved(2),
                Step::Queued(_),
                Step::Advanced(_),
                Step::Registered(_)
            ],
        )
        .covers(&[G4, G5], || {
            let pool = ThreadPool::new(2);
            let busy = occupy(&pool);
            let task = Probe::new("task");
            let submit_and_close = |pool: &PoolHandle| {
                pool.execute(task.task()).unwrap();
                pool.shutdown();
            };
            race(|| against(&pool, submit_and_close, |pool| drop(pool.execute(|| ()))));
            task.assert_ran();
            busy.open();
        });
}

#[test]
fn thread_that_a_retiring_worker_joins_is_gone_at_termination() {
    bounded()
        .faults(Fault::KeepAliveExpiry, 2)
        .reaches(
            "two retirements",
            steps![
                Step::Left(_, Leave::TimedOut),
                Step::Left(_, Leave::TimedOut)
            ],
        )
        .covers(&[G5], || {
            let pool = warm(watched(sized(0, 2)), 2);
            race(|| {
                drop(pool);
                assert_joined();
            });
        });
}
