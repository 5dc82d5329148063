//! G16: waits for a view by a thread that holds one of its permits, or that is none of its workers.

use std::sync::{Arc, Mutex};

use threadwell::TaskError;
use threadwell_loom_tests::*;

use crate::noted;

/// This thread runs `call` as a task of a view, while the only worker comes free.
fn as_caller(limit: usize, capacity: usize, call: impl FnOnce(&View) + Send + 'static) {
    let builder = sized(1, 1).queue_capacity(0);
    let pool = builder.when_full(WhenFull::CallerRuns).build().unwrap();
    let (view, busy, task) = (pool.limited(limit), occupy(&pool), Probe::new("caller"));
    let (own, whole) = (view.clone(), pool.handle());
    let body = task.doing(move || {
        whole.set_queue_capacity(Some(capacity));
        busy.open();
        call(&own);
    });
    race(|| view.execute(body).unwrap());
    task.assert_ran();
}

#[test]
fn caller_that_holds_a_permit_is_refused_and_does_not_wait_for_room() {
    unjudged().covers(&[G8, G16], || {
        as_caller(1, 0, |view| {
            let inner = view.task().wait_for_room(FOREVER).execute(|| {});
            assert_eq!(inner.unwrap_err().reason(), RejectReason::Full);
            sleep(FINITE).unwrap();
        });
    });
}

#[test]
fn map_of_a_caller_that_holds_a_permit_gives_its_results_in_order_or_says_why_not() {
    let model = unjudged().reaches("every result", noted("whole"));
    model.covers(&[G7, G16], || {
        let is_serial = either("serial");
        let capacity = !is_serial && either("a queue");
        as_caller(if is_serial { 1 } else { 2 }, capacity.into(), |view| {
            let mut results: Vec<_> = view.map(0..2, |n| n).collect();
            match results.pop_if(|it| matches!(it, Err(TaskError::Rejected(_)))) {
                Some(_) => assert!(results.len() < 2),
                None => (assert_eq!(results.len(), 2), note("whole")).1,
            }
            let mut values = results.into_iter().map(Result::unwrap).enumerate();
            assert!(values.all(|(place, value)| place == value));
        });
    });
}

#[test]
fn caller_that_holds_a_permit_leaves_the_tasks_that_it_joins_to_a_worker() {
    unjudged().covers(&[G10, G16], || {
        as_caller(2, 2, |view| {
            let first = Probe::new("first");
            view.execute(first.task()).unwrap();
            let second = view.submit(move || first.assert_ran());
            second.unwrap().join().unwrap();
        });
    });
}

#[test]
fn worker_of_another_pool_waits_for_a_held_task() {
    unjudged().covers(&[G10, G16], || {
        let (pool, other) = (warm(sized(1, 1), 1), warm(sized(1, 1), 1));
        let (view, task) = (pool.limited(1), Probe::new("held"));
        let (holder, held) = (occupy(&view), view.submit(task.task()).unwrap());
        let joiner = race(|| (other.submit(|| held.join()), holder.open()).0);
        joiner.unwrap().join().unwrap().unwrap();
        task.assert_ran();
    });
}

#[test]
fn task_that_joins_itself_gets_an_error() {
    unjudged().covers(&[G10], || {
        let (pool, gate) = (warm(sized(1, 1), 1), Gate::default());
        let (place, joined) = (Arc::new(Mutex::new(None)), Probe::new("joined"));
        let (own, wait) = (place.clone(), gate.task());
        let task = pool.submit(joined.doing(move || {
            wait();
            let own: Option<JoinHandle<()>> = own.lock().unwrap().take();
            assert!(own.unwrap().join().unwrap_err().is_deadlock());
        }));
        *place.lock().unwrap() = task.ok();
        race(|| gate.open());
        joined.assert_ran();
    });
}

#[test]
fn cancel_racing_a_wait_that_could_never_end_gives_one_error() {
    let model = unjudged().schedules(4000 * effort() as usize);
    let model = model.reaches("a deadlock", noted("deadlock"));
    let model = model.reaches("a cancellation", noted("cancelled"));
    model.covers(&[G7, G10, G16], || {
        let (pool, gate, later) = (warm(sized(1, 1), 1), Gate::default(), Probe::new("later"));
        let (view, place) = (pool.limited(1), Arc::new(Mutex::new(None)));
        let (own, canceller, wait) = (view.clone(), place.clone(), gate.task());
        let (task, joins) = (later.task(), either("a join, and not the scope's end"));
        let host = view.submit(move || {
            own.scope(|scope| {
                let handle = scope.submit(task).unwrap();
                *canceller.lock().unwrap() = Some(handle.cancel_handle());
                wait();
                if joins {
                    let error = handle.join().unwrap_err();
                    note(if error.is_deadlock() {
                        "deadlock"
                    } else {
                        "cancelled"
                    });
                }
            });
        });
        settle();
        let canceller = place.lock().unwrap().take().unwrap();
        race(|| (gate.open(), canceller.cancel()));
        host.unwrap().join().unwrap();
        later.assert_ran_if(false);
    });
}
