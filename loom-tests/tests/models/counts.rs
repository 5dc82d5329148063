//! `stats` and `wait_idle`.

use threadwell_loom_tests::*;

#[test]
fn stats_add_up_at_every_moment() {
    exhaustive().covers(&[G12], || {
        let pool = ThreadPool::new(1);
        let busy = occupy(&pool);
        pool.execute(|| ()).unwrap();
        drop(pool.submit(blow_up).unwrap());
        let readings = race(|| {
            busy.open();
            [pool.stats(), pool.stats()]
        });
        for stats in readings {
            assert_eq!(stats.queued + stats.active + stats.completed as usize, 3);
            assert!(stats.active <= stats.threads);
        }
        assert!(readings[0].completed <= readings[1].completed);
        let stats = pool.stats();
        assert_eq!((stats.completed, stats.panicked), (3, 1));
        assert_eq!((stats.threads, stats.active, stats.queued), (1, 0, 0));
    });
}

#[test]
fn wait_idle_returns_when_every_handle_has_resolved() {
    bounded()
        .faults(Fault::SpuriousWakeup, 1)
        .covers(&[G7, G12], || {
            let pool = ThreadPool::new(2);
            let gates = [Gate::default(), Gate::default()];
            let handle = pool.submit(gates[0].task()).unwrap();
            pool.execute(gates[1].task()).unwrap();
            race(|| {
                gates.iter().for_each(Gate::open);
                pool.wait_idle(FOREVER).unwrap();
                assert!(handle.is_finished());
                assert_eq!(pool.stats().completed, 2);
            });
        });
}

#[test]
fn wait_idle_returns_when_the_last_task_is_taken_back() {
    within(4)
        .reaches("a cancel", steps![Step::Withdrawn(_)])
        .covers(&[G12], || {
            let pool = warm(sized(1, 1), 1);
            let stop = either("shutdown_now takes it back");
            race(|| {
                let handle = pool.submit(|| ()).unwrap();
                let take_back = move |pool: &PoolHandle| match stop {
                    true => !pool.shutdown_now().is_empty(),
                    false => handle.cancel(),
                };
                against(&pool, |pool| pool.wait_idle(FOREVER).unwrap(), take_back)
            });
        });
}

#[test]
fn wait_idle_returns_after_a_task_takes_its_worker_down() {
    within(5).covers(&[G12], || {
        let pool = ThreadPool::new(1);
        let doomed = occupy_then_blow_up(&pool);
        race(|| {
            doomed.open();
            pool.wait_idle(FOREVER).unwrap();
            assert_eq!(pool.stats().panicked, 1);
        });
    });
}
