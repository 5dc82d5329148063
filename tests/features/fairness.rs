//! Who gets a place that comes free (G8).

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Poll;
use std::thread;

use threadwell::{Priority, RejectReason, WhenFull};

use crate::support::*;

#[test]
fn submitter_that_retries_in_a_loop_does_not_starve_one_that_blocks() {
    for capacity in [0, 2] {
        let (pool, done) = (
            single(capacity, WhenFull::Block).build().unwrap(),
            AtomicBool::new(false),
        );
        let task = || thread::sleep(MOMENT / 100);
        let overtaken = thread::scope(|s| {
            let rival = s.spawn(|| {
                let tries = std::iter::repeat_with(|| pool.task().no_wait().execute(task).is_ok());
                tries
                    .take_while(|_| !done.load(SeqCst))
                    .filter(|&won| won)
                    .count()
            });
            (0..200).for_each(|_| pool.execute(task).unwrap());
            done.store(true, SeqCst);
            rival.join().unwrap()
        });
        // The rival gets in only while the other is between two submissions.
        assert!(overtaken < 200 * 50, "{overtaken} places went to the rival");
    }
}

#[test]
fn freed_place_is_kept_for_the_waiter_of_highest_priority_and_then_the_oldest() {
    let (pool, gate) = busy(1, WhenFull::Reject);
    let mut queued = pool.submit(|| {}).unwrap();
    let levels = [
        Priority::LOW,
        Priority::NORMAL,
        Priority::HIGH,
        Priority::NORMAL,
    ];
    let mut waiters = levels.map(|level| Some(pool.task().priority(level).submit_async(|| {})));
    for waiter in waiters.iter_mut().flatten() {
        assert!(poll_with(waiter, || {}).is_pending());
    }
    for next in [2, 1, 3, 0] {
        assert!(queued.cancel());
        assert_eq!(refusal(pool.execute(|| {})), Some(RejectReason::Full));
        let mut first = waiters[next].take().unwrap();
        for other in waiters.iter_mut().flatten() {
            assert!(poll_with(other, || {}).is_pending());
        }
        let Poll::Ready(accepted) = poll_with(&mut first, || {}) else {
            panic!("waiter {next} did not get its place");
        };
        queued = accepted.unwrap();
    }
    gate.open();
}

#[test]
fn futures_that_are_no_longer_polled_keep_nobody_from_an_idle_pool() {
    for capacity in [0, 1] {
        let (pool, gate) = busy(capacity, WhenFull::Reject);
        (0..capacity).for_each(|_| pool.execute(|| {}).unwrap());
        let mut kept = [(); 3].map(|()| pool.task().submit_async(|| 7));
        assert!(kept.iter_mut().all(|it| poll_with(it, || {}).is_pending()));
        let waits =
            |pool: &threadwell::PoolHandle| pool.task().wait_for_room(PATIENCE).execute(|| {});
        let other = background(&pool, waits).blocked();
        gate.open();
        other.finish().unwrap();
        settle(&pool);
        assert_eq!(run(&pool, || 1), 1);
        assert!(poll_with(&mut kept[2], || {}).is_ready());
    }
}
