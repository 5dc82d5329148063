//! A submission's own way to meet a full pool.

use threadwell::{RejectReason, WhenFull};

use crate::support::*;
use crate::{FOREVER, promptly};

#[test]
fn no_wait_and_a_wait_that_runs_out_give_the_task_back_under_every_policy() {
    for policy in POLICIES {
        let (pool, gate) = busy(1, policy);
        let (queued, refused) = (Ledger::default(), Ledger::default());
        pool.execute(queued.task()).unwrap();
        let at_once = pool.task().no_wait().execute(refused.task());
        let later = pool.task().wait_for_room(MOMENT).submit(refused.task());
        let errors = [at_once.unwrap_err(), later.unwrap_err()];
        assert_eq!(refused.runs_and_drops(), (0, 0));
        for error in errors {
            assert_eq!(error.reason(), RejectReason::Full);
            error.into_job().run();
        }
        assert_eq!(refused.runs_and_drops(), (2, 2));
        gate.open();
        settle(&pool);
        assert_eq!(queued.runs_and_drops(), (1, 1));
        assert_eq!((pool.stats().rejected, pool.stats().discarded), (2, 0));
    }
}

#[test]
fn wait_for_room_lasts_its_whole_time_out() {
    let (pool, gate) = busy(0, WhenFull::Reject);
    let began = std::time::Instant::now();
    let result = pool.task().wait_for_room(MOMENT).execute(|| {});
    assert!(result.is_err() && began.elapsed() >= MOMENT);
    gate.open();
}

#[test]
fn wait_for_room_gets_in_when_a_place_frees_under_every_policy() {
    for policy in POLICIES {
        let (pool, gate) = busy(0, policy);
        let submit = |pool: &threadwell::PoolHandle| {
            let task = pool.task().wait_for_room(FOREVER).submit(here);
            task.unwrap().join().unwrap() != here()
        };
        let waiter = background(&pool, submit).blocked();
        gate.open();
        assert!(waiter.finish(), "it ran on the submitter");
    }
}

#[test]
fn shutdown_ends_a_wait_for_room_with_the_task_in_the_error() {
    for shut_down in SHUTDOWNS {
        let (pool, gate) = busy(0, WhenFull::Reject);
        let ledger = Ledger::default();
        let task = ledger.task();
        let waiter = background(&pool, |pool| {
            pool.task().wait_for_room(FOREVER).execute(task)
        });
        let waiter = waiter.blocked();
        shut_down(&pool);
        let error = waiter.finish().unwrap_err();
        assert_eq!(error.reason(), RejectReason::ShutDown);
        assert_eq!(ledger.runs_and_drops(), (0, 0));
        gate.open();
    }
}

#[test]
fn own_worker_runs_the_task_rather_than_wait_but_no_wait_still_refuses() {
    let pool = single(0, WhenFull::Reject).build().unwrap();
    on_worker(&pool, |pool| {
        let inline = pool.task().wait_for_room(FOREVER).submit(here).unwrap();
        assert_eq!(inline.join().unwrap(), here());
        let tried = pool.task().no_wait().execute(|| {});
        assert_eq!(refusal(tried), Some(RejectReason::Full));
    });
}

#[test]
fn waiting_submitters_all_get_in_and_never_overfill_the_queue() {
    let pool = sized(2, 2).queue_capacity(3).build().unwrap();
    let runs = Counter::default();
    let flood = |_| {
        let runs = runs.clone();
        background(&pool, move |pool| {
            for _ in 0..500 {
                let task = pool.task().wait_for_room(FOREVER);
                task.execute(runs.task()).unwrap();
                let stats = pool.stats();
                assert!(stats.queued + stats.active <= 5);
            }
        })
    };
    let submitters: Vec<_> = (0..4).map(flood).collect();
    submitters.into_iter().for_each(Background::finish);
    settle(&pool);
    assert_eq!(runs.get(), 2000);
}

#[test]
fn wait_for_room_does_not_wait_for_a_thread_that_cannot_be_had() {
    let os = Os::default();
    let pool = os.build(sized(1, 1));
    os.refuse();
    let result = promptly(&pool, |pool| {
        pool.task().wait_for_room(FOREVER).execute(|| {})
    });
    assert_eq!(refusal(result), Some(RejectReason::NoThread));
}
