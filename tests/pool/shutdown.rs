//! Both shutdowns, termination, and dropping the pool (G1, G5).

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::{Duration, Instant};

use threadwell::{Job, RejectReason, RunState, ThreadPool, WaitError};

use crate::support::*;

#[test]
fn shutdown_lets_running_and_queued_tasks_finish() {
    let ((pool, gate), ledger) = (stalled(), Ledger::default());
    for _ in 0..10 {
        pool.execute(ledger.task()).unwrap();
    }
    assert_eq!(pool.state(), RunState::Running);
    pool.shutdown();
    assert_eq!(pool.state(), RunState::Shutdown);
    gate.open();
    assert_eq!(pool.await_termination(PATIENCE), Ok(()));
    assert_eq!(pool.state(), RunState::Terminated);
    assert_eq!(ledger.runs_and_drops(), (10, 10));
}

#[test]
fn shutdown_now_returns_the_waiting_tasks_in_order_without_the_cancelled() {
    let (pool, log) = (ThreadPool::new(1), Log::new());
    let (first, second) = (occupy(&pool, 1), Gate::default());
    pool.execute(second.task()).unwrap();
    let early = [0, 1, 2].map(|id| pool.submit(log.task(id)).unwrap());
    // Some tasks were queued before the worker last came to the queue, and some after.
    first.open();
    second.await_arrivals(1);
    let late = [3, 4, 5].map(|id| pool.submit(log.task(id)).unwrap());
    pool.execute(log.task(6)).unwrap();
    assert!(early[1].cancel() && late[1].cancel());

    let jobs = pool.shutdown_now();
    assert_eq!(jobs.len(), 5);
    second.open();
    assert_eq!(pool.await_termination(PATIENCE), Ok(()));
    assert_eq!(log.entries(), []);
    jobs.into_iter().for_each(Job::run);
    assert_eq!(log.entries(), [0, 2, 3, 5, 6]);
    assert_eq!(pool.stats().completed, 2);
}

#[test]
fn states_only_advance_and_both_shutdowns_may_be_repeated() {
    let (pool, gate) = stalled();
    pool.execute(|| ()).unwrap();
    pool.shutdown();
    pool.shutdown();
    assert_eq!(pool.shutdown_now().len(), 1);
    assert_eq!(pool.shutdown_now().len(), 0);
    pool.shutdown();
    assert_eq!(pool.state(), RunState::Stop);
    gate.open();
    terminate(&pool);
    for shut_down in SHUTDOWNS {
        shut_down(&pool);
        assert_eq!(pool.state(), RunState::Terminated);
    }
}

#[test]
fn pool_that_never_had_a_thread_terminates_at_once() {
    for shut_down in SHUTDOWNS {
        let pool = ThreadPool::new(2);
        shut_down(&pool);
        assert_eq!(pool.await_termination(Duration::ZERO), Ok(()));
    }
}

#[test]
fn termination_reaches_every_idle_worker() {
    for shut_down in SHUTDOWNS {
        let os = Os::default();
        let pool = os.build(sized(8, 8));
        pool.prestart();
        let gate = occupy(&pool, 1);
        shut_down(&pool);
        gate.open();
        assert_eq!(pool.await_termination(PATIENCE), Ok(()));
        assert_eq!((os.exited.get(), pool.stats().threads), (8, 0));
    }
}

#[test]
fn pool_terminates_when_its_last_queued_task_is_cancelled() {
    let (pool, gate) = stalled();
    let task = pool.submit(|| ()).unwrap();
    pool.shutdown();
    assert!(task.cancel());
    gate.open();
    assert_eq!(pool.await_termination(PATIENCE), Ok(()));
}

#[test]
fn terminated_hook_runs_once_after_the_last_task_and_before_any_waiter_returns() {
    let (hook, log) = (Gate::default(), Log::new());
    let (pass, record) = (hook.task(), log.task("terminated"));
    let builder = sized(2, 2).on_terminated(move || {
        record();
        pass();
    });
    let pool = builder.build().unwrap();
    let gate = occupy(&pool, 2);
    pool.execute(log.task("task")).unwrap();
    let waiters = [(); 3].map(|()| background(&pool, |pool| pool.await_termination(PATIENCE)));
    pool.shutdown();
    gate.open();

    hook.await_arrivals(1);
    assert_eq!(pool.state(), RunState::Tidying);
    assert_eq!(pool.await_termination(MOMENT), Err(WaitError::TimedOut));
    hook.open();
    assert_eq!(waiters.map(Background::finish), [Ok(()); 3]);
    drop(pool.shutdown_now());
    drop(pool);
    assert_eq!(log.entries(), ["task", "terminated"]);
}

#[test]
fn await_termination_times_out_no_sooner_than_asked() {
    let pool = ThreadPool::new(1);
    let start = Instant::now();
    assert_eq!(pool.await_termination(MOMENT), Err(WaitError::TimedOut));
    assert!(start.elapsed() >= MOMENT);
    assert_eq!(pool.state(), RunState::Running);
}

#[test]
fn task_racing_a_shutdown_is_run_refused_or_returned() {
    for round in 0..100 {
        let (os, ledger, underway) = (Os::default(), Ledger::default(), Gate::default());
        let pool = os.build(sized(round % 3, 3).keep_alive(Duration::ZERO));
        let submit = || {
            underway.pass();
            let accepted = |_: &usize| pool.execute(ledger.task()).is_ok();
            (0..200).filter(accepted).count()
        };
        let (accepted, returned) = thread::scope(|scope| {
            let submitters = [scope.spawn(submit), scope.spawn(submit)];
            underway.await_arrivals(2);
            underway.open();
            thread::sleep(Duration::from_micros(round as u64));
            pool.shutdown();
            let returned = (round % 2 == 0).then(|| pool.shutdown_now().len());
            let accepted = submitters.map(|submitter| submitter.join().unwrap());
            (accepted[0] + accepted[1], returned.unwrap_or(0))
        });
        assert_eq!(pool.await_termination(PATIENCE), Ok(()));
        assert_eq!(ledger.runs_and_drops(), (accepted - returned, 400));
        assert_eq!(os.exited.get(), os.started.get());
    }
}

#[test]
fn drop_waits_for_every_task_and_thread() {
    let (os, ran) = (Os::default(), Counter::default());
    let pool = os.build(sized(2, 2));
    let (gate, handle) = (occupy(&pool, 2), pool.handle());
    pool.execute(ran.task()).unwrap();
    let dropping = background(&handle, |_| drop(pool)).blocked();
    gate.open();
    dropping.finish();
    assert_eq!((ran.get(), os.exited.get()), (1, 2));
    assert_eq!(handle.state(), RunState::Terminated);
}

#[test]
fn detach_and_drop_while_panicking_shut_down_without_the_wait() {
    let unwind_past = |pool| {
        let owner = move || {
            let _pool: ThreadPool = pool;
            fail();
        };
        catch_unwind(AssertUnwindSafe(owner)).unwrap_err();
    };
    for let_go in [ThreadPool::detach, unwind_past] {
        let (pool, gate) = stalled();
        let (queued, handle) = (pool.submit(|| 7).unwrap(), pool.handle());
        let_go(pool);
        assert_eq!(handle.state(), RunState::Shutdown);
        gate.open();
        assert_eq!(outcome(queued).unwrap(), 7);
        assert_eq!(handle.await_termination(PATIENCE), Ok(()));
    }
}

#[test]
fn pool_handle_neither_stops_the_pool_nor_keeps_it_running() {
    let pool = ThreadPool::new(1);
    drop(pool.handle());
    let handle = pool.handle();
    assert_eq!(run(&handle.clone(), || 7), 7);
    drop(pool);
    assert_eq!(handle.state(), RunState::Terminated);
    assert_eq!(refusal(handle.execute(|| ())), Some(RejectReason::ShutDown));
}

#[test]
fn dropped_pool_frees_its_hooks() {
    let freed = Counter::default();
    let captured = std::sync::Mutex::new(on_drop(freed.task()));
    let pool = with_hooks(sized(2, 2), move |_| drop(captured.lock()));
    let pool = pool.build().unwrap();
    let gate = occupy(&pool, 2);
    pool.execute(fail).unwrap();
    pool.submit(|| ()).unwrap().cancel();
    gate.open();
    drop(pool);
    assert_eq!(freed.get(), 1);
}
