//! The stand-ins for `std::sync`.

use threadwell::platform::Platform;
use threadwell_loom_tests::sync::atomic::{AtomicU8, Ordering::SeqCst};
use threadwell_loom_tests::sync::{Arc, Condvar, Mutex};
use threadwell_loom_tests::*;

use crate::{HOUR, failure, outcomes};

/// Every pair of results of `here` on one thread and `there` on another.
fn pairs<S, T>(model: Model, here: fn(&S) -> T, there: fn(&S) -> T) -> Vec<(T, T)>
where
    S: Default + Send + Sync + 'static,
    T: Clone + Ord + Send + 'static,
{
    outcomes(model.preemptions(None), move || {
        let shared = Arc::<S>::default();
        let theirs = shared.clone();
        let other = spawn(move || there(&theirs));
        (here(&shared), other.join())
    })
}

#[test]
fn mutex_excludes_and_goes_to_either_thread_first() {
    let add = |(lock, count): &(Mutex<()>, AtomicU8)| {
        let _held = lock.lock().unwrap();
        let seen = count.load(SeqCst);
        count.store(seen + 1, SeqCst);
        seen
    };
    assert_eq!(pairs(Model::new(), add, add), [(0, 1), (1, 0)]);
}

#[test]
fn try_lock_can_fail() {
    let wins = |lock: &Mutex<()>| lock.try_lock().is_ok();
    let all = [(false, true), (true, false), (true, true)];
    assert_eq!(pairs(Model::new(), wins, wins), all);
}

#[test]
fn mutexes_taken_in_both_orders_deadlock() {
    let report = failure(Model::new(), || {
        let locks = Arc::<[Mutex<u8>; 2]>::default();
        let take = move |first: usize| drop([first, 1 - first].map(|it| locks[it].lock()));
        let theirs = take.clone();
        spawn(move || theirs(1));
        take(0);
    });
    let expected = "main waits for Mutex<u8> #2, held by thread 1";
    assert!(report.contains(expected), "{report}");
}

#[test]
fn panic_poisons_a_mutex() {
    model(|| {
        let (pool, lock) = (ThreadPool::new(1), Mutex::new(()));
        let poison = || {
            let _held = lock.lock();
            blow_up();
        };
        pool.scope(|scope| scope.submit(poison).unwrap().join().unwrap_err());
        assert!(lock.lock().is_err());
    });
}

#[test]
fn update_retries_and_arithmetic_wraps() {
    let halve = |it: &AtomicU8| it.update(SeqCst, SeqCst, |it| it / 2 + 1);
    let seen = pairs(Model::new(), halve, |it| it.fetch_sub(1, SeqCst));
    assert_eq!(seen, [(0, 1), (255, 0)]);
}

type Flag = (Mutex<bool>, Condvar);

fn raise((flag, raised): &Flag) -> bool {
    *flag.lock().unwrap() = true;
    raised.notify_one();
    true
}

#[test]
fn timed_wait_on_a_condvar_runs_out_as_the_model_says() {
    let times_out = |(flag, raised): &Flag| {
        let waited = raised.wait_timeout_while(flag.lock().unwrap(), HOUR, |it| !*it);
        waited.unwrap().1.timed_out()
    };
    let at_rest = Model::new().timed_waits(TimedWaits::AtRest);
    assert_eq!(pairs(at_rest, times_out, raise), [(false, true)]);
    let both = [(false, true), (true, true)];
    assert_eq!(pairs(Model::new(), times_out, raise), both);
}

#[test]
fn condvar_wakes_for_no_reason_only_as_a_fault() {
    let waits_once = |(flag, raised): &Flag| {
        let flag = flag.lock().unwrap();
        *flag || *raised.wait(flag).unwrap()
    };
    assert_eq!(pairs(Model::new(), waits_once, raise), [(true, true)]);
    let spurious = Model::new().faults(Fault::SpuriousWakeup, 1);
    let both = [(false, true), (true, true)];
    assert_eq!(pairs(spurious, waits_once, raise), both);
}

#[test]
fn time_passes_while_a_thread_waits_for_a_mutex() {
    let nap = |lock: &Mutex<()>| {
        let _held = lock.lock().unwrap();
        sleep(HOUR).unwrap();
        Checker::now()
    };
    let seen = pairs(Model::new().timed_waits(TimedWaits::AtRest), nap, nap);
    assert_eq!(seen, [(HOUR, HOUR * 2), (HOUR * 2, HOUR)]);
}

#[test]
fn loop_that_yields_comes_to_an_end() {
    let poll = |flag: &AtomicU8| {
        while flag.load(SeqCst) == 0 {
            yield_now();
        }
    };
    assert_eq!(pairs(Model::new(), poll, |it| it.store(1, SeqCst)).len(), 1);
}
