//! An interrupt reaches whatever its task waits in (G6).

use threadwell::{JoinHandle, PoolHandle, RejectReason, ThreadPool, WhenFull};

use crate::support::*;
use crate::{brief, stuck};

/// Runs `parent` on `home`, and interrupts it in each way once `running` of its children, which it
/// submits to the pool that it is given, have begun.
fn interrupted_parents<T: Send + 'static>(
    parent: fn(&PoolHandle, Child) -> T,
    check: impl Fn(T, usize),
) {
    type Interrupt<T> = fn(&PoolHandle, &JoinHandle<T>);
    let ways: [Interrupt<T>; 2] = [
        |_, task| _ = task.cancel(),
        |pool, _| drop(pool.shutdown_now()),
    ];
    for interrupt in ways {
        for (workers, elsewhere, running) in [(1, false, 1), (3, false, 3), (1, true, 2)] {
            let (home, other) = (ThreadPool::new(workers), ThreadPool::new(2));
            let pool = if elsewhere { &other } else { &home }.handle();
            let child = Child(Gate::default(), Counter::default());
            let (began, runs) = (child.0.clone(), child.1.clone());
            began.open();
            let task = home.submit(move || parent(&pool, child)).unwrap();
            began.await_arrivals(running);
            interrupt(&home, &task);
            let result = outcome(task).unwrap();
            settle(&home);
            settle(&other);
            check(result, runs.get());
        }
    }
}

#[derive(Clone)]
struct Child(Gate, Counter);

impl Child {
    fn run(&self) -> bool {
        self.1.bump();
        self.0.pass();
        stuck()
    }
}

#[test]
fn tasks_of_a_scope_all_run_and_see_it() {
    let parent = |pool: &PoolHandle, child: Child| {
        let seen = Counter::default();
        let task = || _ = child.run().then(|| seen.bump());
        let accepted = pool.scope(|s| (0..20).filter(|_| s.execute(task).is_ok()).count());
        (accepted, seen.get())
    };
    interrupted_parents(parent, |counts, runs| assert_eq!(counts, (runs, runs)));
}

#[test]
fn group_cancels_its_tasks_says_so_and_takes_no_more() {
    let parent = |pool: &PoolHandle, child: Child| {
        let mut group = pool.group();
        for child in vec![child; 200] {
            _ = group.submit(move || child.run());
        }
        let results: Vec<_> = group.by_ref().map(brief).collect();
        (results, group.submit(|| true).is_err())
    };
    interrupted_parents(parent, |(results, refuses), runs| {
        assert!(
            refuses && results.contains(&Err("interrupted")),
            "{results:?}"
        );
        assert!(runs < 200 && !results.contains(&Ok(false)), "{runs} ran");
    });
}

#[test]
fn endless_map_ends_and_says_why() {
    let parent =
        |pool: &PoolHandle, child: Child| pool.map(0.., move |_| child.run()).last().map(brief);
    interrupted_parents(parent, |last, _| assert_eq!(last, Some(Err("interrupted"))));
}

#[test]
fn wait_for_room_ends_with_the_task_in_the_error() {
    let ((full, gate), pool) = (busy(0, WhenFull::Block), ThreadPool::new(1));
    let (other, ledger) = (full.handle(), Ledger::default());
    let (child, began) = (ledger.task(), Gate::default());
    let task = pool
        .submit(began.then(move || other.execute(child)))
        .unwrap();
    began.open();
    began.await_arrivals(1);
    assert!(!task.wait_timeout(MOMENT) && !task.cancel());
    let error = outcome(task).unwrap().unwrap_err();
    assert_eq!(error.reason(), RejectReason::Interrupted);
    error.into_job().run();
    assert_eq!(ledger.runs_and_drops(), (1, 1));
    gate.open();
}

#[test]
fn task_that_a_cancelled_task_only_joins_does_not_see_it() {
    let (pool, gate) = (ThreadPool::new(1), Gate::default());
    let (own, child) = (pool.handle(), gate.then(threadwell::interrupted));
    let task = pool
        .submit(move || own.submit(child).unwrap().join().unwrap())
        .unwrap();
    gate.await_arrivals(1);
    task.cancel();
    gate.open();
    assert!(!outcome(task).unwrap());
}

#[test]
fn deadline_does_not_wait_for_a_callback_that_blocks() {
    let (pool, callback) = (ThreadPool::new(1), Gate::default());
    let (blocks, mut group) = (callback.task(), pool.group());
    group
        .submit(|| threadwell::on_interrupt(blocks, stuck))
        .unwrap();
    crate::await_sleepers(&pool, 1);
    let results = crate::promptly(&pool, |_| group.timeout(MOMENT).join_all());
    assert!(results.into_iter().map(brief).eq([Err("timed out")]));
    callback.await_arrivals(1);
    callback.open();
}

#[test]
fn group_that_outlives_its_interrupted_owner_gives_its_results() {
    let (pool, began) = (
        single(0, WhenFull::Reject).build().unwrap(),
        Gate::default(),
    );
    let (own, child) = (pool.handle(), began.then(stuck));
    began.open();
    let owner = pool.submit(move || {
        let mut group = own.group();
        group.submit(child).unwrap();
        group
    });
    let owner = owner.unwrap();
    began.await_arrivals(1);
    owner.cancel();
    let group = outcome(owner).unwrap();
    let results = crate::promptly(&pool, |_| group.join_all());
    assert!(results.into_iter().map(brief).eq([Err("interrupted")]));
}
