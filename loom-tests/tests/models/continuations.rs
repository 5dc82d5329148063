//! Continuations across two pools, and a worker that joins a chain of them.

use threadwell::JoinError;
use threadwell_loom_tests::*;

/// The judge follows one pool only.
fn two_pools() -> Model {
    let model = Model::new().staged().preemptions(Some(3));
    model.faults(Fault::KeepAliveExpiry, 0)
}

/// A task that runs until the gate is opened.
fn held(pool: &PoolHandle) -> (JoinHandle<u32>, Gate) {
    let gate = Gate::default();
    let wait = gate.task();
    let task = pool.submit(|| (wait(), 0).1).unwrap();
    settle();
    (task, gate)
}

fn count(before: Result<u32, JoinError>) -> u32 {
    before.map_or(1, |links| links + 1)
}

fn next(probe: &Probe) -> impl FnOnce(Result<u32, JoinError>) + Send + use<> {
    let task = probe.task();
    |_| task()
}

#[test]
fn continuation_that_races_the_end_of_its_antecedent_runs() {
    two_pools().covers(&[G1, G15], || {
        let [first, second] = [(); 2].map(|()| warm(sized(1, 1), 1));
        let ((task, gate), probe) = (held(&first), Probe::new("next"));
        race(|| {
            gate.open();
            drop(task.then(&second, next(&probe)).unwrap());
        });
        probe.assert_ran();
    });
}

#[test]
fn due_continuation_runs_or_is_returned_by_a_stop() {
    two_pools().covers(&[G1, G5, G15], || {
        let [first, second] = [(); 2].map(|()| warm(sized(1, 1), 1));
        let ((task, gate), probe) = (held(&first), Probe::new("next"));
        let target = match either("on a view") {
            true => second.limited(1).handle(),
            false => second.handle(),
        };
        let _handle = task.then(&target, next(&probe)).unwrap();
        let jobs = race(|| {
            gate.open();
            second.shutdown_now()
        });
        assert_eq!(jobs.len(), usize::from(!probe.has_begun()));
        assert_eq!(second.state(), RunState::Terminated);
        jobs.into_iter().for_each(|job| job.run());
        probe.assert_ran();
    });
}

#[test]
fn continuation_that_races_a_stop_is_refused_or_returned() {
    two_pools().covers(&[G1, G15], || {
        let [first, second] = [(); 2].map(|()| warm(sized(1, 1), 1));
        let (task, gate) = held(&first);
        let stop = |pool: &PoolHandle| pool.shutdown_now();
        let (verdict, jobs) = race(|| against(&second, |pool| task.then(pool, count), stop));
        assert_eq!(jobs.len(), usize::from(verdict.is_ok()));
        assert_eq!(second.stats().scheduled, 0);
        gate.open();
    });
}

#[test]
fn cancel_that_races_the_antecedent_s_end_leaves_a_draining_pool_nothing() {
    two_pools().covers(&[G1, G5, G7, G15], || {
        let [first, second] = [(); 2].map(|()| warm(sized(1, 1), 1));
        let ((task, gate), probe) = (held(&first), Probe::new("next"));
        let handle = task.then(&second, next(&probe)).unwrap();
        second.shutdown();
        let cancelled = race(|| {
            gate.open();
            handle.cancel()
        });
        probe.assert_ran_if(!cancelled);
        assert_eq!(second.state(), RunState::Terminated);
    });
}

#[test]
fn only_worker_that_joins_a_chain_runs_the_links_that_need_it() {
    two_pools().covers(&[G10, G15], || {
        let [first, second] = [(); 2].map(|()| warm(sized(1, 1), 1));
        let (task, gate) = held(&first);
        let link = task.then(&second, count).unwrap();
        let tail = link.then(&second, count).unwrap();
        let joiner = race(|| {
            gate.open();
            second.submit(|| tail.join().unwrap()).unwrap()
        });
        assert_eq!(joiner.join().unwrap(), 2);
    });
}

#[test]
fn worker_that_joins_a_chain_hears_that_a_link_is_cancelled() {
    two_pools().covers(&[G10, G15], || {
        let [first, second] = [(); 2].map(|()| warm(sized(1, 1), 1));
        let (task, gate) = held(&first);
        let link = task.then(&second, count).unwrap();
        let (stop, tail) = (link.cancel_handle(), link.then(&second, count).unwrap());
        let joiner = race(|| {
            let joiner = second.submit(|| tail.join().unwrap()).unwrap();
            assert!(stop.cancel());
            joiner
        });
        assert_eq!(joiner.join().unwrap(), 1);
        gate.open();
    });
}

/// Only a job can run before its first task has ended.
#[test]
fn resubmitted_continuation_runs_its_first_task_when_that_follows_it() {
    unjudged().covers(&[G10, G15], || {
        let ((stopped, gate), pool) = (crate::busy(1), warm(sized(1, 1), 1));
        let first = stopped.submit(|| 6).unwrap();
        let next = first.then(&stopped, |n| n.unwrap() * 7).unwrap();
        let [first, continuation] = stopped.shutdown_now().try_into().unwrap();
        gate.open();
        pool.resubmit(continuation).unwrap();
        settle();
        race(|| pool.resubmit(first).unwrap());
        assert_eq!(next.join().unwrap(), 42);
    });
}
