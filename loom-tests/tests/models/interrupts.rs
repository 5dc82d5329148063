//! Interrupt callbacks.

use threadwell_loom_tests::*;

use crate::noted;

/// A task whose body is held at the first gate.
fn started<T: Send + 'static>(
    body: impl FnOnce() -> T + Send + 'static,
) -> (ThreadPool, Gate, JoinHandle<T>) {
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    let pause = gate.task();
    let task = pool.submit(move || (pause(), body()).1).unwrap();
    (pool, gate, task)
}

fn cancel_or_stop<T>(pool: &PoolHandle, task: &JoinHandle<T>, cancels: bool) {
    if cancels {
        task.cancel();
    } else {
        drop(pool.shutdown_now());
    }
}

#[test]
fn interrupt_racing_registration_still_runs_the_callback() {
    exhaustive().covers(&[G6], || {
        let (pool, gate, task) = started(|| {
            let socket = Gate::default();
            on_interrupt(|| socket.open(), || socket.wait());
        });
        let cancels = either("cancel");
        race(|| {
            gate.open();
            cancel_or_stop(&pool, &task, cancels);
        });
        task.join().unwrap();
    });
}

#[test]
fn callback_racing_the_end_of_its_body_has_ended_or_never_starts() {
    exhaustive()
        .reaches("a call", noted("called"))
        .reaches("no call", noted("not called"))
        .covers(&[G6, G9], || {
            let callback = Probe::new("callback");
            let probe = callback.clone();
            let (pool, gate, task) = started(move || {
                // Both sides touch this, so the checker tries the task's look within the callback.
                let borrowed = Gate::default();
                on_interrupt(probe.doing(|| borrowed.open()), || {});
                borrowed.open();
                probe.assert_ran_if(probe.has_begun());
                probe.has_begun()
            });
            let cancels = either("cancel");
            race(|| {
                gate.open();
                cancel_or_stop(&pool, &task, cancels);
            });
            let called = task.join().unwrap();
            callback.assert_ran_if(called);
            note(if called { "called" } else { "not called" });
        });
}

#[test]
fn two_interrupts_at_once_run_the_callback_once_and_the_task_waits_for_it() {
    bounded().covers(&[G6, G9], || {
        let (pool, callback) = (ThreadPool::new(1), Probe::new("callback"));
        let probe = callback.clone();
        let task = pool.submit(move || {
            let socket = Gate::default();
            let close = || [&socket, &Gate::default()].map(Gate::open).len();
            on_interrupt(probe.doing(|| _ = close()), || socket.wait());
            probe.assert_ran();
        });
        let task = task.unwrap();
        race(|| against(&pool, |_| task.cancel(), PoolHandle::shutdown_now));
        task.join().unwrap();
        callback.assert_ran();
    });
}

#[test]
fn late_news_of_a_move_calls_no_callback() {
    // The judge is for one pool.
    let model = Model::new().staged().preemptions(Some(3));
    model.covers(&[G6], || {
        let (pool, other) = (ThreadPool::new(1), warm(sized(1, 1), 1));
        let (busy, gate) = (occupy(&pool), Gate::default());
        let (callback, body) = (Probe::new("callback"), gate.task());
        let call = callback.task();
        let task = pool.submit(|| on_interrupt(call, body)).unwrap();
        // Only a task that somebody has waited for sends news.
        assert!(!task.wait_timeout(Duration::ZERO));
        let job = pool.shutdown_now().pop().unwrap();
        race(|| other.resubmit(job).unwrap());
        gate.open();
        busy.open();
        task.join().unwrap();
        callback.assert_ran_if(false);
    });
}
