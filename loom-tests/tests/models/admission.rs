//! Who gets in, who is woken, and in which order tasks start.

use threadwell_loom_tests::*;

/// Two threads each submit a task that keeps its worker. Gives how many were accepted and how
/// many of those had begun once all was at rest.
fn race_two_lasting_tasks(pool: &PoolHandle) -> (usize, usize) {
    let gates = [Gate::default(), Gate::default()];
    let probes = [Probe::new("a"), Probe::new("b")];
    let [a, b] = [0, 1].map(|n| probes[n].doing(gates[n].task()));
    let accepted: [bool; 2] = race(|| {
        against(
            pool,
            |pool| pool.execute(a).is_ok(),
            |pool| pool.execute(b).is_ok(),
        )
    })
    .into();
    let begun = probes.iter().filter(|probe| probe.has_begun()).count();
    gates.iter().for_each(Gate::open);
    settle();
    (accepted.into_iter().filter(|&it| it).count(), begun)
}

#[test]
fn last_place_in_the_queue_goes_to_one_submitter() {
    exhaustive().covers(&[G2, G8, G12], || {
        let pool = sized(1, 1).queue_capacity(1).build().unwrap();
        let busy = occupy(&pool);
        assert_eq!(race_two_lasting_tasks(&pool), (1, 0));
        let stats = pool.stats();
        assert_eq!((stats.queued, stats.rejected), (1, 1));
        busy.open();
    });
}

#[test]
fn idle_worker_takes_one_hand_off_of_two() {
    exhaustive().covers(&[G2, G4], || {
        let pool = warm(sized(1, 1).queue_capacity(0), 1);
        assert_eq!(race_two_lasting_tasks(&pool), (1, 1));
    });
}

#[test]
fn idle_worker_is_not_counted_for_two_tasks() {
    kernel().covers(&[G4], || {
        let pool = warm(sized(1, 2).growth(Growth::ThreadsFirst), 1);
        assert_eq!(race_two_lasting_tasks(&pool), (2, 2));
    });
}

#[test]
fn queue_first_grows_only_when_the_queue_is_full() {
    kernel().covers(&[G2, G8], || {
        let pool = sized(1, 2).queue_capacity(1).build().unwrap();
        let busy = occupy(&pool);
        assert_eq!(race_two_lasting_tasks(&pool), (2, 1));
        assert_eq!(pool.stats().largest, 2);
        busy.open();
    });
}

#[test]
fn two_idle_workers_start_two_tasks() {
    within(4)
        .faults(Fault::SpuriousWakeup, 1)
        .reaches(
            "a searcher that wakes the next",
            steps![
                Step::Woke(_),
                Step::Queued(_),
                Step::Took(..),
                Step::Woke(_)
            ],
        )
        .covers(&[G4], || {
            let pool = warm(sized(2, 2), 2);
            let gate = Gate::default();
            let (waiter, opener) = (Probe::new("waiter"), Probe::new("opener"));
            race(|| {
                pool.execute(waiter.doing(gate.task())).unwrap();
                pool.execute(opener.doing(move || gate.open())).unwrap();
            });
            waiter.assert_ran();
            opener.assert_ran();
        });
}

#[test]
fn task_reaches_a_worker_that_is_going_idle() {
    exhaustive()
        .faults(Fault::SpuriousWakeup, 1)
        .reaches("a wake-up", steps![Step::Woke(_)])
        .covers(&[G1, G4], || submit_as_a_worker_is_freed(1));
}

#[test]
fn workers_take_the_oldest_task_first() {
    within(5).covers(&[G1, G2], || {
        let pool = ThreadPool::new(2);
        let busy = [occupy(&pool), occupy(&pool)];
        let tasks = ["a", "b", "c"].map(Probe::new);
        pool.execute(tasks[0].task()).unwrap();
        pool.execute(tasks[1].task()).unwrap();
        race(|| {
            busy.iter().for_each(Gate::open);
            pool.execute(tasks[2].task()).unwrap();
        });
        tasks.iter().for_each(Probe::assert_ran);
        let timeline = timeline();
        let taken = timeline.steps().filter_map(|step| match step {
            Step::Took(_, task) => Some(task),
            _ => None,
        });
        assert!(taken.is_sorted());
    });
}

#[test]
fn hand_off_after_join_is_never_refused() {
    bounded()
        .faults(Fault::SpuriousWakeup, 1)
        .covers(&[G7, G8], || {
            let pool = sized(1, 1).queue_capacity(0).build().unwrap();
            let panics = either("the first task panics");
            race(|| {
                let first = pool.submit(move || panics.then(blow_up)).unwrap();
                assert_eq!(first.join().is_err(), panics);
                assert_eq!(pool.stats().completed, 1);
                assert_eq!(pool.submit(|| 2).unwrap().join().unwrap(), 2);
            });
        });
}

#[test]
fn worker_that_is_being_prestarted_takes_a_hand_off() {
    within(5)
        .reaches("a wait for the spawn", steps![Step::AwaitSpawn])
        .covers(&[G2, G8], || {
            let pool = sized(1, 1).queue_capacity(0).build().unwrap();
            let task = Probe::new("task");
            let submit = |pool: &PoolHandle| pool.execute(task.task()).unwrap();
            race(|| against(&pool, submit, PoolHandle::prestart));
            task.assert_ran();
            assert_eq!(pool.stats().largest, 1);
        });
}

#[test]
fn full_pool_waits_for_a_spare_worker_in_flight() {
    kernel()
        .reaches("a wait for the spawn", steps![Step::AwaitSpawn])
        .covers(&[G8], || {
            let pool = sized(2, 2).queue_capacity(0).build().unwrap();
            let busy = occupy(&pool);
            let task = Probe::new("task");
            let submit = |pool: &PoolHandle| pool.execute(task.task()).unwrap();
            race(|| against(&pool, submit, PoolHandle::prestart));
            task.assert_ran();
            busy.open();
        });
}

/// A pool of one with a full queue of one gets another task just as its worker is freed.
fn overflow_against_a_freed_worker(policy: WhenFull, victim: usize) {
    let pool = sized(1, 1).queue_capacity(1).when_full(policy);
    let pool = pool.build().unwrap();
    let busy = occupy(&pool);
    let probes = [Probe::new("old"), Probe::new("new")];
    let old = pool.submit(probes[0].task()).unwrap();
    let new = race(|| {
        busy.open();
        pool.submit(probes[1].task()).unwrap()
    });
    let discarded = pool.stats().discarded;
    for (n, handle) in [old, new].into_iter().enumerate() {
        let ran = discarded == 0 || n != victim;
        assert_eq!(handle.join().is_ok(), ran);
        probes[n].assert_ran_if(ran);
    }
    assert_eq!(pool.stats().completed + discarded, 3);
}

#[test]
fn discard_oldest_never_drops_a_task_that_a_worker_took() {
    exhaustive()
        .reaches("an eviction", steps![Step::Evicted(_)])
        .covers(&[G1, G7, G12], || {
            overflow_against_a_freed_worker(WhenFull::DiscardOldest, 0);
        });
}

#[test]
fn discarded_task_resolves_and_is_counted() {
    exhaustive()
        .reaches("a full pool", steps![Step::Full])
        .covers(&[G1, G7, G12], || {
            overflow_against_a_freed_worker(WhenFull::Discard, 1);
        });
}

#[test]
fn caller_runs_the_task_once_or_is_refused_by_shutdown() {
    exhaustive()
        .reaches("a full pool", steps![Step::Full])
        .reaches("a refusal", steps![Step::RefusedShutDown])
        .covers(&[G1], || {
            let pool = sized(1, 1).queue_capacity(0);
            let pool = pool.when_full(WhenFull::CallerRuns).build().unwrap();
            let busy = occupy(&pool);
            let task = Probe::new("task");
            let submit = |pool: &PoolHandle| pool.execute(task.task()).is_ok();
            let (accepted, ()) = race(|| against(&pool, submit, PoolHandle::shutdown));
            task.assert_ran_if(accepted);
            assert_eq!(pool.stats().completed, 0);
            busy.open();
        });
}
