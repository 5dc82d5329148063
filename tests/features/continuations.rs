//! `then`.

use std::error::Error;

use threadwell::{JoinError, JoinHandle, PoolHandle, Priority, RejectReason, RunState, WhenFull};

use crate::support::*;

fn long() -> u32 {
    crate::depth() as u32
}

/// Counts the links since the last one that did not give a value.
fn count(before: Result<u32, JoinError>) -> u32 {
    before.map_or(1, |links| links + 1)
}

fn chain(head: JoinHandle<u32>, pools: &[&PoolHandle], links: u32) -> JoinHandle<u32> {
    let pools = pools.iter().cycle().take(links as usize);
    pools.fold(head, |task, pool| task.then(pool, count).unwrap())
}

#[test]
fn continuation_gets_the_value_the_panic_or_the_cancellation() {
    let (pool, gate) = stalled();
    let describe = |result: Result<u32, JoinError>| format!("{result:?}");
    let bodies: [fn() -> u32; 3] = [|| 7, || throw("oops"), || unreachable!()];
    let firsts = bodies.map(|body| pool.submit(body).unwrap());
    let stop = firsts[2].cancel_handle();
    let nexts = firsts.map(|first| first.then(&pool, describe).unwrap());
    stop.cancel();
    gate.open();
    let [value, panic, cancellation] = nexts.map(|next| outcome(next).unwrap());
    assert_eq!(value, "Ok(7)");
    assert!(panic.contains("oops") && cancellation.contains("cancelled"));
}

#[test]
fn continuation_takes_no_worker_and_no_room_and_no_policy_drops_it() {
    for policy in POLICIES {
        let ((first_pool, first_gate), (pool, gate)) = (stalled(), busy(1, policy));
        let queued = pool.submit(|| {}).unwrap();
        let ended = run_first(&first_pool, &first_gate, |first| {
            let next = first.then(&pool, |_| here()).unwrap();
            assert_eq!((pool.stats().queued, pool.stats().scheduled), (1, 1));
            next
        });
        assert_eq!((pool.stats().queued, pool.stats().scheduled), (2, 0));
        queued.cancel();
        if policy == WhenFull::DiscardOldest {
            assert_cancelled(pool.submit(|| {}).unwrap());
        }
        gate.open();
        assert_eq!(outcome(ended).unwrap(), run(&pool, here));
    }
}

/// Gives `attach` a task that has yet to run, and returns after it has.
fn run_first<R>(pool: &PoolHandle, gate: &Gate, attach: impl FnOnce(JoinHandle<()>) -> R) -> R {
    let attached = attach(pool.submit(|| {}).unwrap());
    gate.open();
    settle(pool);
    attached
}

#[test]
fn continuation_of_an_ended_task_is_queued_at_once_with_its_name_and_priority() {
    let (first_pool, (pool, gate)) = (sized(1, 1).build().unwrap(), busy(1, WhenFull::Reject));
    let first = first_pool.task().name("job").priority(Priority::HIGH);
    let first = first.submit(|| {}).unwrap();
    assert!(first.wait_timeout(PATIENCE));
    pool.task().name("older").execute(|| {}).unwrap();
    let next = first.then(&pool, drop).unwrap();
    let jobs = pool.shutdown_now();
    let names: Vec<_> = jobs.iter().map(|job| job.name().unwrap()).collect();
    assert_eq!((names, jobs[0].id()), (vec!["job", "older"], next.id()));
    gate.open();
}

#[test]
fn long_chain_needs_no_stack_whether_its_head_runs_or_is_cancelled() {
    for cancelled in [false, true] {
        let pool = sized(1, 1).stack_size(64 << 10).build().unwrap();
        let (gate, head) = (occupy(&pool, 1), pool.submit(|| 5).unwrap());
        let stop = head.cancel_handle();
        let tail = chain(head, &[&pool], long());
        assert!(!cancelled || stop.cancel());
        gate.open();
        let expected = if cancelled { long() } else { long() + 5 };
        assert_eq!(outcome(tail).unwrap(), expected);
    }
}

#[test]
fn stop_returns_a_long_chain_in_an_order_that_runs_or_drops() {
    for runs in [true, false] {
        let (pool, gate) = stalled();
        let tail = chain(pool.submit(|| 0).unwrap(), &[&pool], long());
        let jobs = pool.shutdown_now();
        assert_eq!(jobs.len(), long() as usize + 1);
        assert_eq!(pool.stats().scheduled, 0);
        jobs.into_iter().filter(|_| runs).for_each(|job| job.run());
        assert_eq!(outcome(tail).ok(), runs.then_some(long()));
        gate.open();
    }
}

#[test]
fn returned_continuation_waits_for_its_first_task_when_it_is_run() {
    let ((first_pool, gate), pool) = (stalled(), sized(1, 1).build().unwrap());
    let next = chain(first_pool.submit(|| 1).unwrap(), &[&pool], 1);
    let job = pool.shutdown_now().remove(0);
    assert_eq!(pool.await_termination(PATIENCE), Ok(()));
    let runner = background(&pool, |_| job.run()).blocked();
    gate.open();
    runner.finish();
    assert_eq!(outcome(next).unwrap(), 2);
}

#[test]
fn pipeline_ends_whichever_pool_is_dropped_first() {
    for first_dropped in [0, 1] {
        let mut pools = Vec::from([(); 2].map(|()| sized(0, 1).build().unwrap()));
        let gate = Gate::default();
        let head = pools[0].submit(gate.then(|| 0)).unwrap();
        let tail = chain(head, &[&pools[1], &pools[0]], 2);
        let dropped = pools.remove(first_dropped);
        let handle = dropped.handle();
        let dropper = background(&handle, |_| drop(dropped)).blocked();
        eventually("it drains", || handle.state() == RunState::Shutdown);
        gate.open();
        dropper.finish();
        drop(pools);
        assert!(tail.is_finished());
        assert_eq!(tail.join().unwrap(), 2);
    }
}

#[test]
fn refusal_gives_the_first_handle_back() {
    let (first_pool, os) = (sized(1, 1).build().unwrap(), Os::default());
    let (closed, threadless) = (sized(1, 1).build().unwrap(), os.build(sized(1, 1)));
    closed.shutdown();
    os.refuse();
    for (pool, reason) in [
        (closed, RejectReason::ShutDown),
        (threadless, RejectReason::NoThread),
    ] {
        let error = first_pool.submit(|| 7).unwrap().then(&pool, count);
        let error = error.unwrap_err();
        assert_eq!(error.reason(), reason);
        assert_eq!(error.source().is_some(), reason == RejectReason::NoThread);
        assert_eq!((pool.stats().rejected, pool.stats().scheduled), (1, 0));
        assert_eq!(outcome(error.into_handle()).unwrap(), 7);
    }
}

#[test]
fn task_of_a_draining_pool_may_add_a_continuation() {
    let (pool, gate) = (sized(1, 1).build().unwrap(), Gate::default());
    let own = pool.handle();
    let task = pool.submit(gate.then(move || chain(own.submit(|| 1).unwrap(), &[&own], 1)));
    pool.detach();
    gate.open();
    assert_eq!(outcome(outcome(task.unwrap()).unwrap()).unwrap(), 2);
}

#[test]
fn cancelled_continuation_goes_at_once_and_lets_the_first_task_run() {
    let ((first_pool, gate), pool) = (stalled(), sized(1, 1).build().unwrap());
    let (first, next) = (Ledger::default(), Ledger::default());
    let (task, body) = (first_pool.submit(first.task()).unwrap(), next.task());
    let task = task.then(&pool, |_| body()).unwrap();
    pool.shutdown();
    assert!(pool.await_termination(MOMENT).is_err() && pool.wait_idle(MOMENT).is_err());
    assert!(task.cancel());
    assert_eq!(next.runs_and_drops(), (0, 1));
    terminate(&pool);
    gate.open();
    settle(&first_pool);
    assert_eq!(first.runs_and_drops(), (1, 1));
}

#[test]
fn only_worker_can_join_a_chain_that_needs_it() {
    let [pool, other] = [(); 2].map(|()| sized(1, 1).build().unwrap());
    let across = other.handle();
    let lengths = on_worker(&pool, move |own| {
        let at_home = chain(own.submit(|| 0).unwrap(), &[own], long());
        let to_and_fro = chain(across.submit(|| 0).unwrap(), &[own, &across], 100);
        [at_home, to_and_fro].map(|tail| tail.join().unwrap())
    });
    assert_eq!(lengths, [long(), 100]);
}

#[test]
fn worker_that_joins_a_chain_stops_waiting_for_what_comes_before_a_cancelled_link() {
    for after in [0, 2] {
        let ((stuck, gate), pool) = (stalled(), sized(1, 1).build().unwrap());
        let link = chain(stuck.submit(|| 0).unwrap(), &[&pool], 2);
        let (stop, tail) = (link.cancel_handle(), chain(link, &[&pool], after));
        let joiner = pool.submit(|| tail.join().ok()).unwrap();
        assert!(!joiner.wait_timeout(MOMENT) && stop.cancel());
        assert_eq!(outcome(joiner).unwrap(), Some(after).filter(|&n| n > 0));
        gate.open();
    }
}

#[test]
fn continuation_on_a_view_keeps_to_its_limit() {
    let (pool, gate) = (sized(2, 2).build().unwrap(), Gate::default());
    let serial = pool.limited(1);
    serial.execute(gate.task()).unwrap();
    gate.await_arrivals(1);
    let next = chain(pool.submit(|| 1).unwrap(), &[&serial], 1);
    eventually("it is due", || pool.stats().scheduled == 0);
    assert!(!next.wait_timeout(MOMENT));
    assert_eq!(pool.snapshot().views[0].waiting, [next.id()]);
    gate.open();
    assert_eq!(outcome(next).unwrap(), 2);
}

#[test]
fn join_of_a_chain_that_needs_the_joiner_s_own_serial_view_fails() {
    let pool = sized(2, 2).build().unwrap();
    let outside = pool.handle();
    let result = on_worker(&pool.limited(1), move |serial| {
        chain(outside.submit(|| 0).unwrap(), &[serial, &outside], 2).join()
    });
    assert!(result.unwrap_err().is_deadlock());
    settle(&pool);
}

#[test]
fn stop_returns_a_continuation_after_its_delayed_task() {
    let pool = sized(1, 1).build().unwrap();
    outcome(chain(pool.submit(|| 0).unwrap(), &[&pool], 1)).unwrap();
    let delayed = pool.task().delay(PATIENCE).submit(|| 1).unwrap();
    let next = chain(delayed, &[&pool], 1);
    crate::promptly(&pool, |pool| {
        pool.shutdown_now().into_iter().for_each(|job| job.run())
    });
    assert_eq!(outcome(next).unwrap(), 2);
}
