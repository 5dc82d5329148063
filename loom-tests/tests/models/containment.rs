//! Foreign code may call the pool, and may panic.
//!
//! The platform's locks are not reentrant, so foreign code that ran under one would deadlock here.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Wake, Waker};

use threadwell_loom_tests::*;

/// Takes every lock that the pool has, changes nothing, and panics if the model chose so.
#[derive(Clone, Default)]
struct Meddler(Arc<OnceLock<PoolHandle>>);

impl Meddler {
    fn meddle(&self) {
        note("foreign code");
        self.0.get().unwrap().set_allow_core_timeout(false);
        either("foreign code panics").then(blow_up);
    }

    fn on_drop(&self) -> impl Send + use<> {
        let this = self.clone();
        OnDrop(move || this.meddle())
    }

    fn of(pool: &PoolHandle) -> Self {
        Self(Arc::new(pool.handle().into()))
    }
}

impl Wake for Meddler {
    fn wake(self: Arc<Self>) {
        self.meddle();
    }
}

fn meddlings() -> usize {
    timeline().notes::<&str>().count()
}

#[test]
fn hooks_may_call_the_pool_and_panic() {
    within(5).covers(&[G5, G9, G10], || {
        // Weak, since a pool whose hooks held it would never be freed.
        let meddler = Arc::new(Meddler::default());
        let hook = {
            let meddler = Arc::downgrade(&meddler);
            move || {
                let meddler = meddler.upgrade().unwrap();
                let wait = meddler.0.get().unwrap().await_termination(FOREVER);
                assert_eq!(wait, Err(WaitError::OwnWorker));
                meddler.meddle();
            }
        };
        let (before, after) = (hook.clone(), hook.clone());
        let pool = sized(1, 1)
            .on_thread_start(hook.clone())
            .before_task(move |_| before())
            .after_task(move |_| after())
            .on_thread_stop(hook.clone())
            .on_terminated(hook)
            .build()
            .unwrap();
        meddler.0.get_or_init(|| pool.handle());
        let task = Probe::new("task");
        race(|| {
            pool.execute(task.task()).unwrap();
            pool.shutdown();
        });
        task.assert_ran();
        assert_eq!((meddlings(), pool.stats().panicked), (5, 0));
    });
}

#[test]
fn destructor_of_a_task_that_never_runs_may_call_the_pool_and_panic() {
    exhaustive()
        .reaches("an eviction", steps![Step::Evicted(_)])
        .reaches("a cancel", steps![Step::Withdrawn(_)])
        .covers(&[G1, G9], || {
            let pool = sized(1, 1).queue_capacity(1);
            let pool = pool.when_full(WhenFull::DiscardOldest).build().unwrap();
            let busy = occupy(&pool);
            let baggage = Meddler::of(&pool).on_drop();
            let doomed = pool.submit(move || drop(baggage)).unwrap();
            let next = Probe::new("next");
            let evict = |pool: &PoolHandle| pool.execute(next.task()).unwrap();
            race(|| against(&pool, evict, move |_| assert!(doomed.cancel())));
            assert_eq!(meddlings(), 1);
            busy.open();
            settle();
            next.assert_ran();
        });
}

#[test]
fn unwanted_result_or_payload_may_call_the_pool_and_panic() {
    exhaustive().covers(&[G1, G9], || {
        let pool = warm(sized(1, 1), 1);
        let baggage = Meddler::of(&pool).on_drop();
        let thrown = either("it is a panic's payload");
        let task = move || match thrown {
            true => std::panic::resume_unwind(Box::new(baggage)),
            false => baggage,
        };
        let next = Probe::new("next");
        race(|| {
            let handle = pool.submit(task).unwrap();
            // Loom does not see reference counts, so this look decides who lets go last.
            note(handle.is_finished());
            drop(handle);
            pool.execute(next.task()).unwrap();
        });
        next.assert_ran();
        assert_eq!(meddlings(), 1);
    });
}

#[test]
fn waker_may_call_the_pool_and_panic() {
    exhaustive().covers(&[G7, G9], || {
        let pool = ThreadPool::new(1);
        let (gate, next) = (Gate::default(), Probe::new("next"));
        let mut handle = pool.submit(gate.task()).unwrap();
        let waker = Waker::from(Arc::new(Meddler::of(&pool)));
        let poll = Pin::new(&mut handle).poll(&mut Context::from_waker(&waker));
        assert!(poll.is_pending());
        race(|| {
            gate.open();
            pool.execute(next.task()).unwrap();
        });
        next.assert_ran();
        assert_eq!(meddlings(), 1);
        handle.join().unwrap();
    });
}
