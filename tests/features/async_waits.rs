//! The futures of a whole pool, and futures that meet a spawn in flight.

use std::task::Poll;

use futures::executor::block_on;
use threadwell::{RejectReason, RunState};

use crate::promptly;
use crate::support::*;

#[test]
fn idle_is_ready_once_the_last_task_has_ended() {
    let (pool, gate) = stalled();
    let (task, wakes) = (pool.submit(|| {}).unwrap(), Counter::default());
    let mut idle = pool.idle();
    assert!(poll_with(&mut idle, wakes.task()).is_pending());
    task.cancel();
    assert_eq!(wakes.get(), 0);
    gate.open();
    eventually("the future is woken", || wakes.get() == 1);
    assert!(poll_with(&mut idle, || {}).is_ready());
    assert_eq!(pool.state(), RunState::Running);
    assert!(poll_with(&mut pool.idle(), || {}).is_ready());
}

#[test]
fn terminated_waits_for_a_detached_pool_and_its_hook() {
    let (hook, wakes) = (Gate::default(), Counter::default());
    let pool = sized(1, 1).on_terminated(hook.task()).build().unwrap();
    let gate = occupy(&pool, 1);
    let mut terminated = pool.terminated();
    assert!(poll_with(&mut terminated, wakes.task()).is_pending());
    pool.detach();
    gate.open();
    hook.await_arrivals(1);
    assert!(poll_with(&mut terminated, wakes.task()).is_pending());
    hook.open();
    eventually("the future is woken", || wakes.get() == 1);
    assert!(poll_with(&mut terminated, || {}).is_ready());
}

#[test]
fn terminated_joins_no_thread() {
    let (pool, exit) = (sized(1, 1).build().unwrap(), Gate::default());
    let destructor = exit.task();
    run(&pool, || at_thread_exit(destructor));
    pool.shutdown();
    promptly(&pool, |pool| block_on(pool.terminated()));
    exit.open();
}

#[test]
fn dropped_wait_lets_go_of_its_waker() {
    let (pool, gate) = stalled();
    for mut wait in [pool.idle(), pool.terminated()] {
        let dropped = Counter::default();
        let held = std::sync::Mutex::new(on_drop(dropped.task()));
        assert!(poll_with(&mut wait, move || drop(held.lock())).is_pending());
        drop(wait);
        assert_eq!(dropped.get(), 1);
    }
    gate.open();
}

#[test]
fn submission_does_not_block_on_a_spawn_in_flight_however_that_ends() {
    let verdicts: [fn() -> std::io::Result<()>; 2] = [|| Ok(()), out_of_threads];
    for (verdict, way) in (0..6).map(|case| (verdicts[case % 2], case / 2)) {
        let (spawn, wakes) = (Gate::default(), Counter::default());
        let pool = Os::default().build_scripted(sized(1, 1), hold(0, &spawn, verdict));
        let starter = background(&pool, |pool| pool.prestart());
        spawn.await_arrivals(1);
        let mut submission = match way {
            0 => pool.submit_async(|| 7),
            1 => pool.task().no_wait().submit_async(|| 7),
            _ => pool.task().delay(MOMENT).submit_async(|| 7),
        };
        assert!(poll_with(&mut submission, || {}).is_pending());
        assert!(poll_with(&mut submission, wakes.task()).is_pending());
        assert_eq!(wakes.get(), 0);
        spawn.open();
        starter.finish();
        eventually("the future is woken", || wakes.get() == 1);
        assert_eq!(outcome(block_on(submission).unwrap()).unwrap(), 7);
    }
}

#[test]
fn shutdown_ends_a_future_s_wait_for_a_spawn() {
    let (spawn, wakes) = (Gate::default(), Counter::default());
    let pool = Os::default().build_scripted(sized(1, 1), hold(0, &spawn, || Ok(())));
    let starter = background(&pool, |pool| pool.prestart());
    spawn.await_arrivals(1);
    let mut submission = pool.submit_async(|| {});
    assert!(poll_with(&mut submission, wakes.task()).is_pending());
    pool.shutdown();
    assert_eq!(wakes.get(), 1);
    let polled = poll_with(&mut submission, || {}).map(refusal);
    assert_eq!(polled, Poll::Ready(Some(RejectReason::ShutDown)));
    spawn.open();
    starter.finish();
}
