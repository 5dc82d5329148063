//! Scoped tasks that stay in the pool.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use threadwell::{PoolHandle, Priority, Scope, ThreadPool, WhenFull};

use crate::support::*;
use crate::{FOREVER, promptly, stuck};

#[track_caller]
fn panic_of(call: impl FnOnce()) -> &'static str {
    let payload = catch_unwind(AssertUnwindSafe(call)).expect_err("it did not panic");
    *payload.downcast().unwrap()
}

#[test]
fn tasks_borrow_mutably_and_give_results_that_borrow() {
    let pool = ThreadPool::new(3);
    let (text, mut numbers) = (String::from("two words"), [1; 100]);
    let word = pool.scope(|s| {
        for number in &mut numbers {
            s.execute(|| *number += 1).unwrap();
        }
        s.submit(|| &text[4..]).unwrap().join().unwrap()
    });
    assert_eq!((word, numbers), ("words", [2; 100]));
    assert_eq!(pool.stats().completed, 101);
}

#[test]
fn scope_waits_for_its_tasks_and_their_subtasks_but_for_no_others() {
    let pool = ThreadPool::new(2);
    let (stranger, gate) = (occupy(&pool, 1), Gate::default());
    let subtask = gate.task();
    let scope = background(&pool, |pool| {
        pool.scope(|s| s.execute(|| s.execute(subtask).unwrap()).unwrap());
    });
    gate.await_arrivals(1);
    let scope = scope.blocked();
    gate.open();
    scope.finish();
    stranger.open();
}

#[test]
fn leaked_handle_neither_ends_the_scope_early_nor_holds_it_up() {
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    let task = gate.task();
    let scope = background(&pool, |pool| pool.scope(|s| mem::forget(s.submit(task))));
    let scope = scope.blocked();
    gate.open();
    scope.finish();
}

#[test]
fn scope_waits_for_the_destructor_of_a_result_that_nobody_wants() {
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    let result = on_drop(gate.task());
    let scope = background(&pool, |pool| {
        let detached = Gate::default();
        pool.scope(|s| {
            drop(s.submit(detached.then(|| result)));
            detached.open();
        });
    });
    gate.await_arrivals(1);
    let scope = scope.blocked();
    gate.open();
    scope.finish();
}

#[test]
fn panic_of_the_body_waits_for_the_tasks_and_outranks_theirs() {
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    let task = gate.then(fail);
    let scope = background(&pool, |pool| {
        panic_of(|| {
            pool.scope(|s| {
                s.execute(task).unwrap();
                throw("body")
            })
        })
    });
    let scope = scope.blocked();
    gate.open();
    assert_eq!(scope.finish(), "body");
}

#[test]
fn first_panic_that_nobody_joined_is_the_scopes_and_stops_no_other_task() {
    let (pool, runs) = (ThreadPool::new(1), Counter::default());
    let worker = run(&pool, here);
    let executed = panic_of(|| {
        pool.scope(|s| {
            s.execute(|| throw("first")).unwrap();
            s.execute(|| throw(on_drop(fail))).unwrap();
            s.execute(runs.task()).unwrap();
        });
    });
    let submitted = panic_of(|| pool.scope(|s| drop(s.submit(|| throw("dropped")))));
    assert_eq!((executed, submitted, runs.get()), ("first", "dropped", 1));
    assert_eq!((pool.stats().panicked, run(&pool, here)), (3, worker));
}

#[test]
fn panic_that_was_joined_is_not_the_scopes() {
    let pool = ThreadPool::new(1);
    let error = pool.scope(|s| s.submit(fail).unwrap().join().unwrap_err());
    assert!(error.is_panic());
}

#[test]
fn scoped_task_can_be_cancelled_and_interrupted() {
    let (pool, ledger, began) = (ThreadPool::new(1), Ledger::default(), Gate::default());
    began.open();
    pool.scope(|s| {
        let running = s.submit(began.then(stuck)).unwrap();
        let queued = s.submit(ledger.task()).unwrap();
        began.await_arrivals(1);
        assert!(!queued.wait_timeout(MOMENT) && running.id() < queued.id());
        assert!(queued.cancel() && queued.is_finished());
        assert_eq!((ledger.runs_and_drops(), pool.stats().queued), ((0, 1), 0));
        assert!(!running.cancel());
        assert!(running.join().unwrap());
    });
}

#[test]
fn scope_follows_each_policy_and_leaves_no_closure_behind() {
    let cases = [
        (WhenFull::Reject, 1),
        (WhenFull::CallerRuns, 3),
        (WhenFull::Discard, 3),
        (WhenFull::DiscardOldest, 3),
    ];
    for (policy, runs) in cases {
        let ((pool, gate), ledger) = (busy(1, policy), Ledger::default());
        pool.scope(|s| {
            (0..3).for_each(|_| _ = s.execute(ledger.task()));
            gate.open();
        });
        assert_eq!(ledger.runs_and_drops(), (runs, 3), "{policy:?}");
    }
}

#[test]
fn captured_value_may_panic_as_its_task_is_discarded() {
    let (pool, gate) = busy(0, WhenFull::Discard);
    let bomb = on_drop(fail);
    promptly(&pool, |pool| {
        pool.scope(|s| s.submit(|| drop(bomb)).map(drop))
    })
    .unwrap();
    gate.open();
}

#[test]
fn one_scope_after_another_is_never_refused() {
    let pool = single(0, WhenFull::Reject).build().unwrap();
    for _ in 0..500 {
        pool.scope(|s| s.execute(|| {})).unwrap();
    }
}

fn leaves(pool: &PoolHandle, depth: u32) -> usize {
    let count = AtomicUsize::new(usize::from(depth == 0));
    pool.scope(|s| {
        for _ in (0..3).filter(|_| depth > 0) {
            let branch = || _ = count.fetch_add(leaves(pool, depth - 1), SeqCst);
            s.task().wait_for_room(FOREVER).execute(branch).unwrap();
        }
    });
    count.into_inner()
}

#[test]
fn scopes_nest_on_a_pool_of_any_size() {
    for (threads, capacity) in [(1, usize::MAX), (1, 0), (2, 1), (3, usize::MAX)] {
        let builder = sized(threads, threads).queue_capacity(capacity);
        let pool = builder.build().unwrap();
        assert_eq!(on_worker(&pool, |pool| leaves(pool, 5)), 243);
    }
}

#[test]
fn scope_on_the_only_worker_runs_subtasks_of_subtasks_and_nobody_elses() {
    fn chain<'scope>(s: &'scope Scope<'scope, '_>, runs: &'scope Counter) {
        if runs.bump() < 300 {
            s.execute(move || chain(s, runs)).unwrap();
        }
    }
    on_worker(&ThreadPool::new(1), |pool| {
        let (runs, stranger) = (Counter::default(), pool.submit(|| {}).unwrap());
        pool.scope(|s| {
            chain(s, &runs);
            assert_eq!(s.submit(here).unwrap().join().unwrap(), here());
        });
        assert_eq!((runs.get(), stranger.is_finished()), (301, false));
    });
}

#[test]
fn long_lived_scope_on_a_worker_forgets_tasks_that_have_run_and_no_others() {
    on_worker(&ThreadPool::new(1), |pool| {
        let (straggler, mut kept) = (Counter::default(), 0);
        pool.scope(|s| {
            let low = s.task().priority(Priority::LOW);
            low.execute(straggler.task()).unwrap();
            let churn = || (0..20_000).for_each(|_| s.submit(|| {}).unwrap().join().unwrap());
            kept = allocation_counter::measure(churn).bytes_current;
        });
        assert_eq!(straggler.get(), 1);
        assert!(kept < 20_000, "{kept} bytes are kept");
    });
}

#[test]
fn task_that_the_scope_runs_inline_can_pass_a_refused_job_to_a_sibling() {
    let pool = sized(1, 1).queue_capacity(2).build().unwrap();
    let own = pool.handle();
    let outer = pool.submit(move || {
        let (passed, ran) = (std::sync::Mutex::new(None), Counter::default());
        own.scope(|s| {
            let refused_subtask = || {
                s.execute(|| {}).unwrap();
                let job = s.execute(ran.task()).unwrap_err().into_job();
                *passed.lock().unwrap() = Some(job);
            };
            s.execute(refused_subtask).unwrap();
            s.execute(|| passed.lock().unwrap().take().unwrap().run())
                .unwrap();
        });
        ran.get()
    });
    assert_eq!(outer.unwrap().join().unwrap(), 1);
}

#[test]
fn another_submitter_cannot_evict_a_task_without_a_handle() {
    let ((pool, gate), runs) = (busy(2, WhenFull::DiscardOldest), Counter::default());
    pool.scope(|s| {
        s.execute(runs.task()).unwrap();
        let evicted = s.submit(|| {}).unwrap();
        s.task().name("named").execute(runs.task()).unwrap();
        assert_eq!(runs.get(), 1, "the pool was full, so it ran here");
        let outsider = pool.submit(|| {}).unwrap();
        assert!(evicted.is_finished() && outsider.cancel());
        s.task().name("named").execute(runs.task()).unwrap();
        assert_cancelled(pool.submit(|| {}).unwrap());
        gate.open();
    });
    assert_eq!(runs.get(), 3);
}
