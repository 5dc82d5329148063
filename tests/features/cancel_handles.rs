//! Cancelling from elsewhere and on drop, and what a handle shows.

use futures::executor::block_on;
use threadwell::{CancelHandle, WhenFull};

use crate::stuck;
use crate::support::*;

#[test]
fn cancel_handle_frees_the_place_and_ends_a_join_on_another_thread() {
    fn shareable(_: &(impl Clone + Send + Sync + 'static)) {}
    let ((pool, gate), ledger) = (busy(1, WhenFull::Reject), Ledger::default());
    let task = pool.submit(ledger.task()).unwrap();
    let stop: CancelHandle = task.cancel_handle();
    shareable(&stop);
    assert_eq!((stop.id(), stop.is_finished()), (task.id(), false));
    let joiner = background(&pool, |_| task.join()).blocked();
    assert!(stop.clone().cancel() && stop.is_finished() && stop.cancel());
    assert!(joiner.finish().unwrap_err().is_cancelled());
    assert_eq!((ledger.runs_and_drops(), pool.stats().queued), ((0, 1), 0));
    gate.open();
}

#[test]
fn cancel_handle_interrupts_a_task_whose_handle_is_gone_and_keeps_no_value() {
    let (pool, gate) = (sized(1, 1).build().unwrap(), Gate::default());
    let dropped = Counter::default();
    let value = on_drop(dropped.task());
    let stop = pool.submit(gate.then(|| (stuck(), value))).unwrap();
    let (stop, ()) = (stop.cancel_handle(), drop(stop));
    gate.await_arrivals(1);
    gate.open();
    assert!(!stop.cancel());
    assert_eq!(pool.wait_idle(PATIENCE / 2), Ok(()));
    assert_eq!(dropped.get(), 1);
}

#[test]
fn cancel_handle_follows_a_job_and_outlives_a_scope() {
    let ((first, gate), (second, other_gate)) = (stalled(), stalled());
    let task = first.submit(|| unreachable!()).unwrap();
    let stop = task.cancel_handle();
    second.resubmit(first.shutdown_now().remove(0)).unwrap();
    assert!(stop.cancel());
    assert_eq!(second.stats().queued, 0);
    assert_cancelled::<()>(task);
    gate.open();
    other_gate.open();

    let text = String::from("borrowed");
    let stop = second.scope(|scope| scope.submit(|| &text).unwrap().cancel_handle());
    drop(text);
    assert!(stop.is_finished() && !stop.cancel());
}

#[test]
fn guard_cancels_a_waiting_task_and_interrupts_a_running_one_without_waiting() {
    let (pool, gate) = (sized(1, 1).build().unwrap(), Gate::default());
    let (ledger, log) = (Ledger::default(), Log::new());
    let record = log.recorder();
    let running = pool.submit(gate.then(move || record(threadwell::interrupted())));
    let running = running.unwrap().cancel_on_drop();
    let mut waiting = pool.submit(ledger.task()).unwrap().cancel_on_drop();
    gate.await_arrivals(1);
    assert!(poll_with(&mut waiting, || {}).is_pending());
    drop((waiting, running));
    assert_eq!(ledger.runs_and_drops(), (0, 1));
    gate.open();
    settle(&pool);
    assert_eq!(log.entries(), [true]);
}

#[test]
fn guard_that_is_joined_awaited_or_disarmed_cancels_nothing() {
    let (pool, gate) = stalled();
    let [a, b, c] = [1, 2, 3].map(|n| pool.submit(move || n).unwrap().cancel_on_drop());
    let c = c.into_handle();
    gate.open();
    let values = [a.join(), block_on(b), c.join()].map(Result::unwrap);
    assert_eq!(values, [1, 2, 3]);
}

#[test]
fn debug_shows_the_state() {
    let (pool, gate) = (sized(1, 1).build().unwrap(), Gate::default());
    let shows = |handle: &dyn std::fmt::Debug, state: &str| {
        let text = format!("{handle:?}");
        assert!(text.ends_with(&format!("state: {state} }}")), "{text}");
    };
    let first = pool.task().name("first").submit(gate.task()).unwrap();
    let second = pool.submit(|| {}).unwrap();
    gate.await_arrivals(1);
    assert_eq!(
        format!("{first:?}"),
        r#"JoinHandle { id: TaskId(0), name: "first", state: Running }"#
    );
    shows(&second, "Waiting");
    first.cancel();
    shows(&first.cancel_handle(), "Interrupted");
    let jobs = pool.shutdown_now();
    shows(&second, "Returned");
    drop(jobs);
    shows(&second, "Cancelled");
    gate.open();
    settle(&pool);
    shows(&first.cancel_on_drop(), "Finished");
}
