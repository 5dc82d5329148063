//! Workers that leave, and the setters that steer them.

use threadwell_loom_tests::*;

fn expiries() -> usize {
    faults(&timeline(), Fault::KeepAliveExpiry)
}

#[test]
fn pool_that_keeps_emptying_runs_every_task() {
    within(5)
        .faults(Fault::KeepAliveExpiry, 2)
        .reaches(
            "two retirements",
            steps![Step::Left(..), Step::Left(_, Leave::TimedOut)],
        )
        .covers(&[G1, G2, G3], || {
            let pool = warm(sized(0, 1), 1);
            let task = Probe::new("task");
            race(|| pool.execute(task.task()).unwrap());
            task.assert_ran();
            assert_eq!(pool.stats().largest, 1);
        });
}

#[test]
fn hand_off_racing_retirement_is_never_refused() {
    within(5)
        .faults(Fault::KeepAliveExpiry, 1)
        .reaches("a retirement first", steps![Step::Left(..), Step::Grow(..)])
        .covers(&[G3, G8], || {
            let pool = warm(sized(0, 1).queue_capacity(0), 1);
            race(|| assert_eq!(pool.submit(|| 1).unwrap().join().unwrap(), 1));
        });
}

#[test]
fn worker_that_leaves_passes_its_wake_up_on() {
    bounded()
        .faults(Fault::KeepAliveExpiry, 1)
        .reaches(
            "a chosen worker that leaves",
            steps![Step::Left(_, Leave::AboveMax), Step::Woke(_)],
        )
        .covers(&[G2, G4], || {
            let pool = warm(sized(1, 2), 2);
            let task = Probe::new("task");
            race(|| {
                pool.execute(task.task()).unwrap();
                pool.resize(1, 1).unwrap();
            });
            task.assert_ran();
            assert_eq!(pool.stats().threads, 1);
        });
}

#[test]
fn keep_alive_never_fires_early() {
    exhaustive()
        .faults(Fault::SpuriousWakeup, 2)
        .covers(&[G2], || {
            let pool = warm(sized(0, 1), 1);
            race(|| pool.set_queue_capacity(Some(1)));
            assert_eq!(pool.stats().threads, 1);
        });
}

#[test]
fn raising_core_size_racing_a_time_out_keeps_the_count() {
    exhaustive()
        .faults(Fault::KeepAliveExpiry, 1)
        .reaches(
            "a retirement first",
            steps![Step::Left(..), Step::Configured(..)],
        )
        .covers(&[G2, G12], || {
            let pool = warm(sized(0, 1), 1);
            race(|| pool.resize(1, 1).unwrap());
            let timeline = timeline();
            assert!(!steps![Step::Configured(..), Step::Left(..)](&timeline));
            let left = steps![Step::Left(..)](&timeline);
            assert_eq!(pool.stats().threads, usize::from(!left));
        });
}

#[test]
fn lowering_max_racing_a_time_out_stops_at_core_size() {
    within(4)
        .faults(Fault::KeepAliveExpiry, 2)
        .reaches("a surplus worker", steps![Step::Left(_, Leave::AboveMax)])
        .reaches("a retirement", steps![Step::Left(_, Leave::TimedOut)])
        .covers(&[G2], || {
            let pool = warm(sized(1, 2), 2);
            race(|| pool.resize(1, 1).unwrap());
            assert_eq!(pool.stats().threads, 1);
        });
}

#[test]
fn surplus_worker_takes_no_further_task() {
    exhaustive().covers(&[G2], || {
        let pool = ThreadPool::new(2);
        let busy = [occupy(&pool), occupy(&pool)];
        let (first, last) = (Gate::default(), Probe::new("last"));
        pool.execute(first.task()).unwrap();
        pool.execute(last.task()).unwrap();
        // The last task is now in the workers' batch.
        busy[0].open();
        race(|| {
            busy[1].open();
            pool.resize(1, 1).unwrap();
        });
        assert!(!steps![Step::Configured(..), Step::Took(..)](&timeline()));
        assert_eq!(pool.stats().threads, 1);
        first.open();
        settle();
        last.assert_ran();
    });
}

#[test]
fn raising_core_size_racing_a_submission_serves_the_task() {
    kernel().covers(&[G4], || {
        let pool = ThreadPool::new(1);
        let busy = occupy(&pool);
        let task = Probe::new("task");
        let submit = |pool: &PoolHandle| pool.execute(task.task()).unwrap();
        race(|| against(&pool, submit, |pool| pool.resize(2, 2).unwrap()));
        task.assert_ran();
        busy.open();
    });
}

#[test]
fn core_time_out_reaches_a_worker_that_is_going_idle() {
    exhaustive().covers(&[G2, G11], || {
        let pool = sized(1, 1).keep_alive(Duration::ZERO).build().unwrap();
        let busy = occupy(&pool);
        race(|| {
            busy.open();
            pool.set_allow_core_timeout(true);
        });
        assert_eq!(pool.stats().threads, 0);
    });
}

#[test]
fn most_recently_idle_worker_is_woken_first() {
    within(4)
        .faults(Fault::SpuriousWakeup, 1)
        .covers(&[G11], || {
            let pool = warm(sized(2, 2), 2);
            // Looking again, for whatever reason, changes nobody's place.
            race(|| pool.set_queue_capacity(Some(1)));
            pool.execute(|| ()).unwrap();
            settle();
            assert!(steps![
                Step::Took(WorkerId(1), _),
                Step::Took(WorkerId(1), _)
            ](&timeline()));
        });
}

#[test]
fn worker_that_is_left_idle_under_light_load_expires() {
    within(4)
        .faults(Fault::KeepAliveExpiry, 1)
        .reaches(
            "its expiry",
            steps![Step::Left(WorkerId(0), Leave::TimedOut)],
        )
        .covers(&[G2, G11], || {
            let pool = warm(sized(1, 2), 2);
            race(|| pool.submit(|| ()).unwrap().join().unwrap());
            assert!(pool.stats().threads >= 2 - expiries());
            assert!(!steps![Step::Woke(WorkerId(0)), Step::Idle(WorkerId(1))](
                &timeline()
            ));
        });
}

#[test]
fn worker_that_went_idle_within_core_size_expires_once_the_pool_has_grown() {
    kernel().covers(&[G11], || {
        let pool = sized(1, 2).keep_alive(Duration::ZERO).build().unwrap();
        let (busy, gate) = (occupy(&pool), Gate::default());
        race(|| {
            busy.open();
            pool.execute(gate.task()).unwrap();
        });
        assert_eq!(pool.stats().threads, 1);
        gate.open();
    });
}

#[test]
fn queue_first_starts_a_worker_when_the_last_one_has_retired() {
    kernel()
        .faults(Fault::KeepAliveExpiry, 1)
        .reaches(
            "a retirement first",
            steps![Step::Left(_, Leave::TimedOut), Step::Grow(..)],
        )
        .covers(&[G1, G3], || {
            let pool = warm(sized(0, 1).queue_capacity(1), 1);
            let task = Probe::new("task");
            race(|| pool.execute(task.task()).unwrap());
            task.assert_ran();
        });
}
