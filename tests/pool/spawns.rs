//! Which threads are started, also while another spawn is in flight (G3, G4, G8).

use threadwell::RejectReason;

use crate::support::*;

#[test]
fn refused_spawn_leaves_another_that_is_in_flight_alone() {
    let (os, spawn) = (Os::default(), Gate::default());
    let held = hold(1, &spawn, || Ok(()));
    let pool = os.build_scripted(sized(3, 3), move |attempt| match attempt {
        2 => out_of_threads(),
        _ => held(attempt),
    });
    let gate = occupy(&pool, 1);
    let in_flight = background(&pool, |pool| run(pool, || "in flight"));
    spawn.await_arrivals(1);
    let queued = pool.submit(|| "queued").unwrap();
    gate.open();
    assert_eq!(outcome(queued).unwrap(), "queued");
    spawn.open();
    assert_eq!(in_flight.finish(), "in flight");
}

#[test]
fn full_pool_does_not_wait_for_a_spawn_that_has_its_own_task() {
    let (os, spawn) = (Os::default(), Gate::default());
    let pool = os.build_scripted(sized(2, 2).queue_capacity(0), hold(1, &spawn, || Ok(())));
    let gate = occupy(&pool, 1);
    let in_flight = background(&pool, |pool| run(pool, || ()));
    spawn.await_arrivals(1);
    let third = background(&pool, |pool| refusal(pool.execute(|| ())));
    assert_eq!(third.finish(), Some(RejectReason::Full));
    spawn.open();
    in_flight.finish();
    gate.open();
}

#[test]
fn waiting_task_gets_no_second_worker_while_one_is_in_flight() {
    let (os, spawn) = (Os::default(), Gate::default());
    let pool = os.build_scripted(sized(1, 1), hold(1, &spawn, || Ok(())));
    let gate = occupy(&pool, 1);
    let waiting = pool.submit(|| ()).unwrap();
    let raised = background(&pool, |pool| pool.resize(2, 2));
    spawn.await_arrivals(1);
    pool.resize(4, 4).unwrap();
    assert_eq!(os.attempts.get(), 2);
    spawn.open();
    raised.finish().unwrap();
    outcome(waiting).unwrap();
    gate.open();
}

#[test]
fn prestart_after_shutdown_starts_workers_only_for_tasks_that_wait() {
    for waiting in [0, 1] {
        let os = Os::default();
        let pool = os.build(sized(4, 4));
        let gate = occupy(&pool, 1);
        os.refuse();
        (0..waiting).for_each(|_| pool.execute(gate.task()).unwrap());
        pool.shutdown();
        os.allow();
        assert_eq!(pool.prestart(), waiting);
        gate.await_arrivals(1 + waiting);
        gate.open();
    }
}

#[test]
fn worker_that_panics_after_shutdown_is_replaced_only_if_a_task_waits() {
    for waiting in [0, 1] {
        let (os, gate) = (Os::default(), Gate::default());
        let pool = os.build(sized(1, 1));
        pool.execute(gate.then(fail)).unwrap();
        (0..waiting).for_each(|_| pool.execute(|| ()).unwrap());
        pool.shutdown();
        gate.open();
        terminate(&pool);
        assert_eq!(os.attempts.get(), 1 + waiting);
    }
}

#[test]
fn worker_that_panics_above_max_is_not_replaced() {
    let (os, failing) = (Os::default(), Gate::default());
    let pool = os.build(sized(2, 2));
    let gate = occupy(&pool, 1);
    pool.execute(failing.then(fail)).unwrap();
    pool.resize(1, 1).unwrap();
    failing.open();
    await_threads(&pool, 1);
    assert_eq!(os.attempts.get(), 2);
    gate.open();
}
