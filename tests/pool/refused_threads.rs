//! No task is stranded when a thread cannot be had (G3).

use std::assert_matches;
use std::error::Error;
use std::time::Duration;
use std::{fmt, io, thread};

use threadwell::{Growth, RejectReason, RunState, WhenFull};

use crate::support::*;

#[test]
fn refused_first_thread_returns_the_task_under_every_policy() {
    for policy in POLICIES {
        for (core, capacity) in [(0, 0), (0, 4), (2, 0), (2, 4)] {
            let (os, ledger) = (Os::default(), Ledger::default());
            let pool = os.build(sized(core, 2).queue_capacity(capacity).when_full(policy));
            os.refuse();
            let rejected = pool.execute(ledger.task()).unwrap_err();
            assert_eq!(rejected.reason(), RejectReason::NoThread, "{policy:?}");
            let stats = pool.stats();
            assert_eq!((stats.threads, stats.queued, stats.rejected), (0, 0, 1));
            settle(&pool);

            os.allow();
            assert_eq!(run(&pool, || 7), 7, "the next submission tries again");
            assert_eq!(ledger.runs_and_drops(), (0, 0));
            rejected.into_job().run();
            assert_eq!(ledger.runs_and_drops(), (1, 1));
        }
    }
}

#[test]
fn no_thread_carries_the_os_error() {
    let pool = Os::default().build_scripted(sized(1, 1), |_| out_of_threads());
    let rejected = pool.submit(|| ()).unwrap_err();
    let source: &io::Error = rejected.source().unwrap().downcast_ref().unwrap();
    assert_eq!(source.kind(), io::ErrorKind::WouldBlock);
    assert_eq!(source.to_string(), "out of threads");
}

#[test]
fn refused_extra_thread_means_the_queue_and_then_the_policy() {
    for (core, growth) in [
        (4, Growth::QueueFirst),
        (1, Growth::QueueFirst),
        (1, Growth::ThreadsFirst),
    ] {
        let os = Os::default();
        let pool = os.build(sized(core, 4).queue_capacity(1).growth(growth));
        let gate = occupy(&pool, 1);
        os.refuse();
        let queued = pool.submit(|| 7).unwrap();
        assert_eq!(refusal(pool.execute(|| ())), Some(RejectReason::Full));
        assert_eq!(pool.stats().threads, 1);
        assert!(os.attempts.get() <= 5, "it must not spin on the OS");
        gate.open();
        assert_eq!(outcome(queued).unwrap(), 7);
    }
}

#[test]
fn submitter_blocked_by_a_refused_thread_waits_without_spinning() {
    let os = Os::default();
    let pool = os.build(sized(1, 4).queue_capacity(0).when_full(WhenFull::Block));
    let gate = occupy(&pool, 1);
    os.refuse();
    let submitter = background(&pool, |pool| run(pool, || 7)).blocked();
    assert!(os.attempts.get() <= 5);
    gate.open();
    assert_eq!(submitter.finish(), 7);
}

#[test]
fn panicked_worker_stays_when_its_replacement_is_refused() {
    for state in [RunState::Running, RunState::Shutdown] {
        let (os, gate, ran) = (Os::default(), Gate::default(), Counter::default());
        let pool = os.build(sized(1, 1));
        pool.execute(gate.then(fail)).unwrap();
        os.refuse();
        for _ in 0..3 {
            pool.execute(ran.task()).unwrap();
            pool.execute(fail).unwrap();
        }
        if state == RunState::Shutdown {
            pool.shutdown();
        }
        gate.open();
        settle(&pool);
        terminate(&pool);
        assert_eq!((ran.get(), os.started.get(), os.exited.get()), (3, 1, 1));
    }
}

#[test]
fn submitter_behind_a_failing_spawn_starts_its_own_thread() {
    for (core, growth) in [(1, Growth::ThreadsFirst), (0, Growth::QueueFirst)] {
        let (os, spawn, ledger) = (Os::default(), Gate::default(), Ledger::default());
        let builder = sized(core, 1).growth(growth);
        let pool = os.build_scripted(builder, hold(0, &spawn, out_of_threads));
        let task = ledger.task();
        let first = background(&pool, |pool| refusal(pool.execute(task)));
        spawn.await_arrivals(1);
        let second = background(&pool, |pool| pool.submit(|| 7)).blocked();
        spawn.open();

        assert_eq!(outcome(second.finish().unwrap()).unwrap(), 7);
        // The second submitter's thread may come in time to save the first task as well.
        let refused = first.finish();
        terminate(&pool);
        assert_matches!(refused, None | Some(RejectReason::NoThread));
        assert_eq!(ledger.runs_and_drops(), (refused.is_none().into(), 1));
    }
}

#[test]
fn submitters_behind_a_failing_spawn_all_get_their_tasks_back() {
    let (os, spawn, ledger) = (Os::default(), Gate::default(), Ledger::default());
    let pool = os.build_scripted(sized(1, 1), hold(0, &spawn, out_of_threads));
    os.refuse();
    let submitters = [(); 3]
        .map(|()| ledger.task())
        .map(|task| background(&pool, |pool| refusal(pool.execute(task))))
        .map(Background::blocked);
    spawn.open();
    let refusals = submitters.map(Background::finish);
    assert_eq!(refusals, [Some(RejectReason::NoThread); 3]);
    terminate(&pool);
    assert_eq!(ledger.runs_and_drops(), (0, 3));
}

#[test]
fn submitter_behind_a_slow_spawn_shares_its_thread() {
    let (os, spawn) = (Os::default(), Gate::default());
    let pool = os.build_scripted(sized(1, 1), hold(0, &spawn, || Ok(())));
    let submitters = [1, 2].map(|id| background(&pool, move |pool| run(pool, move || id)));
    let submitters = submitters.map(Background::blocked);
    spawn.open();
    assert_eq!(submitters.map(Background::finish), [1, 2]);
    assert_eq!(os.attempts.get(), 1);
}

#[test]
fn shutdown_and_stats_do_not_wait_for_a_spawn_in_flight() {
    for shut_down in SHUTDOWNS {
        for verdict in [|| Ok(()), out_of_threads] {
            let (os, spawn, ledger) = (Os::default(), Gate::default(), Ledger::default());
            let pool = os.build_scripted(sized(1, 1), hold(0, &spawn, verdict));
            let task = ledger.task();
            let submitter = background(&pool, |pool| pool.execute(task).is_ok());
            spawn.await_arrivals(1);
            assert_eq!(pool.stats().completed, 0);
            shut_down(&pool);
            assert_ne!(pool.state(), RunState::Terminated);

            spawn.open();
            let accepted = submitter.finish();
            assert_eq!(pool.await_termination(PATIENCE), Ok(()));
            assert_eq!(ledger.runs_and_drops(), (accepted.into(), 1));
            assert_eq!(os.exited.get(), os.started.get());
        }
    }
}

#[test]
fn spawn_with_that_panics_is_a_refusal() {
    let pool = Os::default().build_scripted(sized(1, 1), |attempt| match attempt {
        0 => throw(on_drop(fail)),
        _ => Ok(()),
    });
    assert_eq!(refusal(pool.execute(|| ())), Some(RejectReason::NoThread));
    assert_eq!(run(&pool, || 7), 7);
}

#[test]
fn spawn_with_that_submits_is_refused_rather_than_waiting_for_itself() {
    for max in [1, 4] {
        let (late, log) = (Late::default(), Log::new());
        let record = log.recorder();
        let submit = late.hook(move |pool| record(refusal(pool.execute(|| ()))));
        let pool = late.build(sized(max, max).spawn_with(move |thread, main| {
            submit();
            thread.spawn(main)
        }));
        assert_eq!(background(&pool, |pool| run(pool, || 7)).finish(), 7);
        assert_eq!(log.entries(), [Some(RejectReason::NoThread)]);
    }
}

#[test]
fn prestart_stops_at_the_first_refusal() {
    let pool = Os::default().build_scripted(sized(4, 4), |attempt| match attempt {
        2 => out_of_threads(),
        _ => Ok(()),
    });
    assert_eq!([pool.prestart(), pool.prestart()], [2, 2]);
}

/// Runs itself again in a child process whose address space holds only a few of its stacks.
#[test]
#[cfg(target_os = "linux")]
fn os_really_refuses_threads_and_no_task_is_lost() {
    const CHILD: &str = "THREADWELL_TEST_LIMITED";
    const MIB: usize = 1 << 20;
    if std::env::var_os(CHILD).is_none() {
        let child = std::process::Command::new("sh")
            .args(["-c", r#"ulimit -v 1048576 && exec "$@""#, "sh"])
            .arg(std::env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap()])
            .env(CHILD, "1")
            // Each further glibc arena would reserve 64 MiB of the limit.
            .env("MALLOC_ARENA_MAX", "1")
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&child.stdout);
        assert!(report.contains("ok. 1 passed"), "{child:?}");
        return;
    }

    let with_stacks = |size| sized(8, 8).stack_size(size).build().unwrap();
    let rejected = with_stacks(1024 * MIB).execute(|| ()).unwrap_err();
    assert_eq!(rejected.reason(), RejectReason::NoThread);
    let source: &io::Error = rejected.source().unwrap().downcast_ref().unwrap();
    assert!(source.raw_os_error().is_some());

    let (pool, gate, ran) = (with_stacks(300 * MIB), Gate::default(), Counter::default());
    for _ in 0..8 {
        pool.execute(gate.then(ran.task())).unwrap();
    }
    assert!((1..=3).contains(&pool.stats().threads));
    gate.open();
    terminate(&pool);
    assert_eq!(ran.get(), 8);
}

#[test]
fn every_blocked_submitter_hears_when_the_last_worker_has_gone_for_good() {
    for _ in 0..10 {
        let os = Os::default();
        let builder = sized(0, 1).queue_capacity(0).when_full(WhenFull::Block);
        let pool = os.build(builder.keep_alive(Duration::ZERO));
        let gate = occupy(&pool, 1);
        os.refuse();
        let submitters = [(); 3].map(|()| background(&pool, |pool| refusal(pool.execute(|| ()))));
        thread::sleep(MOMENT / 3);
        gate.open();
        // A submitter that is quick enough catches the worker before it expires.
        for refused in submitters.map(Background::finish) {
            assert_matches!(refused, None | Some(RejectReason::NoThread));
        }
    }
}

#[test]
fn os_error_may_panic_when_dropped() {
    #[derive(Debug)]
    struct Hostile;
    impl Error for Hostile {}
    impl fmt::Display for Hostile {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("hostile")
        }
    }
    impl Drop for Hostile {
        fn drop(&mut self) {
            fail();
        }
    }
    let pool = Os::default().build_scripted(sized(1, 1), |attempt| match attempt {
        0 => Ok(()),
        _ => Err(io::Error::other(Hostile)),
    });
    pool.execute(fail).unwrap();
    assert_eq!(run(&pool, || 7), 7);
}

#[test]
fn thread_that_dies_before_its_worker_begins_strands_nothing() {
    let attempts = Counter::default();
    let builder = sized(1, 1).spawn_with(move |thread, main| match attempts.bump() {
        0 => thread.spawn(move || {
            let _unrun = main;
            fail();
        }),
        _ => thread.spawn(main),
    });
    let pool = builder.build().unwrap();
    match pool.submit(|| 7) {
        Ok(task) => assert_eq!(outcome(task).unwrap(), 7),
        Err(rejected) => assert_eq!(rejected.reason(), RejectReason::NoThread),
    }
    terminate(&pool);
}

#[test]
fn thread_that_returns_before_its_worker_begins_strands_nothing() {
    let builder = sized(1, 1).spawn_with(|thread, main| thread.spawn(move || drop(main)));
    let pool = builder.build().unwrap();
    assert_eq!(outcome(pool.submit(|| 7).unwrap()).unwrap(), 7);
    terminate(&pool);
}

#[test]
fn pool_catches_up_with_its_backlog_once_threads_can_be_had_again() {
    let os = Os::default();
    let pool = os.build(sized(1, 4));
    let gate = occupy(&pool, 1);
    os.refuse();
    pool.execute(gate.task()).unwrap();
    pool.execute(gate.task()).unwrap();
    os.allow();
    pool.execute(gate.task()).unwrap();
    gate.await_arrivals(4);
    gate.open();
}

#[test]
fn blocked_submitter_keeps_its_wake_up_though_a_spawn_error_sleeps_as_it_is_dropped() {
    struct Sleeps(Box<dyn Fn() + Send + Sync>);
    impl std::fmt::Debug for Sleeps {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("no thread")
        }
    }
    impl std::fmt::Display for Sleeps {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "{self:?}")
        }
    }
    impl std::error::Error for Sleeps {}
    impl Drop for Sleeps {
        fn drop(&mut self) {
            self.0();
            threadwell::sleep(MOMENT).unwrap();
        }
    }

    let (spawns, gate, late) = (Counter::default(), Gate::default(), Late::default());
    let held = gate.clone();
    // The third spawn is the first from within the wait for room, which the submitter has joined
    // by the time that its error is dropped.
    let frees_the_worker = late.hook(move |pool| (held.open(), settle(pool)).1);
    let builder = sized(1, 2).queue_capacity(0).when_full(WhenFull::Block);
    let pool = late.build(builder.spawn_with(move |thread, main| match spawns.bump() {
        0 => thread.spawn(main),
        2 => Err(std::io::Error::other(Sleeps(Box::new(
            frees_the_worker.clone(),
        )))),
        _ => Err(std::io::Error::other("no thread")),
    }));
    pool.execute(gate.task()).unwrap();
    background(&pool, |pool| pool.execute(|| {}))
        .finish()
        .unwrap();
}
