//! G5: the parts that a pool makes on demand, made just as it closes.

use threadwell::Rejected;
use threadwell_loom_tests::*;

/// Makes a part of the pool, and leaves a task waiting there.
type FirstUse = fn(&PoolHandle, &Probe) -> Result<(), Rejected>;

/// A task makes the part. The thread that closes the pool may have used it too.
fn check(first_use: FirstUse) {
    unjudged().covers(&[G1, G5], move || {
        let (owner, start) = (warm(sized(1, 1), 1), Gate::default());
        let pool = owner.handle();
        let tasks = [Probe::new("inside"), Probe::new("outside")];
        let (own, wait, task) = (pool.handle(), start.task(), tasks[0].clone());
        let inside = pool.submit(move || (wait(), first_use(&own, &task).is_ok()).1);
        settle();
        let [both, stops] = [either("both use it"), either("a stop")];
        let jobs = race(|| {
            start.open();
            both.then(|| first_use(&pool, &tasks[1]).unwrap());
            match stops {
                true => pool.shutdown_now().len(),
                // Only a drop lets the task submit after it.
                false => (drop(owner), 0).1,
            }
        });
        pool.await_termination(FOREVER).unwrap();
        let accepted = usize::from(inside.unwrap().join().unwrap()) + usize::from(both);
        let ran = tasks.iter().filter(|task| task.has_begun()).count();
        assert_eq!(ran + jobs, accepted);
    });
}

#[test]
fn paused_view_keeps_no_task() {
    check(|pool, task| {
        let view = pool.limited(1);
        view.pause();
        view.execute(task.task())
    });
}

#[test]
fn timer_keeps_no_task() {
    check(|pool, task| pool.task().delay(FINITE * 3600).execute(task.task()));
}
