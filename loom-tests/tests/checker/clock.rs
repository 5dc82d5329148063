//! The clock that all threads share, and the waits that move it.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use threadwell::platform::{Parker, Platform};
use threadwell_loom_tests::*;

use crate::{HOUR, outcomes};

/// Starts a thread as the pool would, which notes the time after it has parked for `timeout`.
fn start_timer(timeout: Duration) {
    let main = move || {
        <Checker as Platform>::Parker::default().park(Some(timeout));
        note(Checker::now());
    };
    drop(Checker::spawn(&Default::default(), Box::new(main)).unwrap());
}

fn times_noted() -> Vec<Duration> {
    timeline().notes().copied().collect()
}

#[test]
fn timer_can_move_the_clock_between_any_two_readings() {
    let seen = outcomes(Model::new().preemptions(None), || {
        start_timer(HOUR);
        [Checker::now(), Checker::now()].map(|now| now == HOUR)
    });
    assert_eq!(seen, [[false, false], [false, true], [true, true]]);
}

#[test]
fn waits_run_out_at_rest_in_the_order_of_their_deadlines() {
    Model::new().timed_waits(TimedWaits::AtRest).check(|| {
        [3, 1]
            .map(|hours| HOUR * hours)
            .into_iter()
            .for_each(start_timer);
        settle();
        assert_eq!(times_noted(), []);
        spawn(|| sleep(HOUR * 2).unwrap()).join();
        assert_eq!((times_noted(), Checker::now()), (vec![HOUR], HOUR * 2));
        sleep(HOUR).unwrap();
        assert_eq!(times_noted(), [HOUR, HOUR * 3]);
    });
}

#[test]
fn wait_that_is_ended_does_not_run_out_at_rest() {
    bounded().timed_waits(TimedWaits::AtRest).check(|| {
        let pool = warm(sized(1, 1), 1);
        race(|| assert!(pool.submit(|| ()).unwrap().wait_timeout(HOUR)));
        sleep(HOUR * 2).unwrap();
        let ran_out = |event: &&Event| matches!(event.what, What::WaitRanOut);
        assert_eq!(timeline().events().iter().filter(ran_out).count(), 1);
    });
}

#[test]
fn timer_of_the_scene_fires_in_the_race() {
    let seen = outcomes(Model::new().staged(), || {
        start_timer(HOUR);
        settle();
        (Checker::now(), race(Checker::now), Checker::now())
    });
    let zero = Duration::ZERO;
    assert_eq!(seen, [(zero, zero, HOUR), (zero, HOUR, HOUR)]);
}

#[test]
fn keep_alive_both_expires_and_does_not() {
    let threads = outcomes(Model::new(), || {
        let pool = sized(0, 1).build().unwrap();
        pool.execute(|| ()).unwrap();
        settle();
        pool.stats().threads
    });
    assert_eq!(threads, [0, 1]);
}

#[test]
fn callers_timed_wait_both_succeeds_and_runs_out_unless_patient() {
    let body = || {
        let pool = warm(sized(1, 1), 1);
        race(|| {
            pool.submit(|| ())
                .unwrap()
                .wait_timeout(Duration::from_secs(1))
        })
    };
    assert_eq!(outcomes(bounded(), body), [false, true]);
    assert_eq!(
        outcomes(bounded().timed_waits(TimedWaits::Patient), body),
        [true]
    );
}

#[test]
fn polling_with_sleep_comes_to_an_end() {
    bounded().check(|| {
        let pool = warm(sized(1, 1), 1);
        race(|| {
            let task = pool.submit(|| ()).unwrap();
            while !task.is_finished() {
                sleep(Duration::from_millis(1)).unwrap();
            }
        });
    });
}

#[test]
fn no_fault_strikes_a_steady_parker() {
    let model = Model::new().faults(Fault::SpuriousWakeup, 1);
    let model = model.timed_waits(TimedWaits::AtRest);
    let seen = outcomes(model, || {
        [steady_parker(), Arc::default()].map(|parker| {
            let began = Checker::now();
            parker.park(Some(HOUR));
            Checker::now() == began
        })
    });
    assert_eq!(seen, [[false, false], [false, true]]);
}

#[test]
fn keep_alive_is_known_though_a_waker_waits_before_it() {
    struct Napper;
    impl Wake for Napper {
        fn wake(self: Arc<Self>) {
            sleep(Duration::from_secs(1)).unwrap();
        }
    }
    bounded().check(|| {
        let pool = sized(0, 1).queue_capacity(0).build().unwrap();
        let busy = occupy(&pool);
        let waker = Waker::from(Arc::new(Napper));
        let mut waiting = pin!(pool.task().submit_async(|| ()));
        let polled = waiting.as_mut().poll(&mut Context::from_waker(&waker));
        assert!(polled.is_pending());
        race(|| busy.open());
        assert_eq!(pool.stats().threads, 1);
    });
}

#[test]
fn pools_timer_of_an_hour_takes_no_real_time() {
    let is_done_at_once = || {
        let pool = ThreadPool::new(1);
        let task = pool.task().delay(HOUR).submit(Checker::now).unwrap();
        let done = task.is_finished();
        assert!(task.join().unwrap() >= HOUR);
        done
    };
    let model = || Model::new().preemptions(Some(2));
    assert_eq!(outcomes(model(), is_done_at_once), [false, true]);
    let at_rest = model().timed_waits(TimedWaits::AtRest);
    assert_eq!(outcomes(at_rest, is_done_at_once), [false]);
}
