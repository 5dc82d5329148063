//! Handles resolve, and tell those who wait.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use threadwell_loom_tests::*;

struct Opens(Gate);

impl Wake for Opens {
    fn wake(self: Arc<Self>) {
        self.0.open();
    }
}

/// Polls with a new waker. If the handle is pending, gives the gate which that waker opens.
fn poll(handle: &mut JoinHandle<()>) -> Result<bool, Gate> {
    let gate = Gate::default();
    let waker = Waker::from(Arc::new(Opens(gate.clone())));
    match Pin::new(handle).poll(&mut Context::from_waker(&waker)) {
        Poll::Ready(result) => Ok(result.is_ok()),
        Poll::Pending => Err(gate),
    }
}

#[test]
fn latest_waker_is_woken_by_completion() {
    exhaustive()
        .reaches("a wait", |timeline| timeline.notes::<&str>().count() > 0)
        .covers(&[G7], || {
            let pool = warm(sized(1, 1), 1);
            let panics = either("the task panics");
            let returned = race(|| {
                let task = move || {
                    panics.then(blow_up);
                };
                let mut handle = pool.submit(task).unwrap();
                let second = poll(&mut handle).or_else(|_| poll(&mut handle));
                second.unwrap_or_else(|gate| {
                    note("pending twice");
                    gate.wait();
                    poll(&mut handle).ok().expect("it was woken for the result")
                })
            });
            assert_eq!(returned, !panics);
        });
}

#[test]
fn handle_resolves_after_the_body_the_hook_and_the_count() {
    exhaustive().covers(&[G7, G8, G12], || {
        let pool = sized(1, 1).after_task(|_| note("after"));
        let pool = pool.build().unwrap();
        let (task, gate) = (Probe::new("task"), Gate::default());
        let handle = pool.submit(task.doing(gate.task())).unwrap();
        race(|| {
            gate.open();
            if handle.is_finished() {
                task.assert_ran();
                assert_eq!(timeline().notes::<&str>().count(), 1);
                let stats = pool.stats();
                assert_eq!((stats.completed, stats.active), (1, 0));
            }
        });
        assert!(handle.is_finished());
    });
}

#[test]
fn two_timed_waiters_both_hear_of_completion() {
    bounded()
        .faults(Fault::SpuriousWakeup, 1)
        .covers(&[G7], || {
            let pool = ThreadPool::new(1);
            let (task, gate) = (Probe::new("task"), Gate::default());
            let handle = Arc::new(pool.submit(task.doing(gate.task())).unwrap());
            let wait = move |_: &PoolHandle| {
                assert!(handle.wait_timeout(FOREVER));
                task.assert_ran();
            };
            race(|| {
                gate.open();
                against(&pool, wait.clone(), wait)
            });
        });
}

#[test]
fn handle_of_a_returned_job_resolves_when_it_is_run_or_dropped() {
    exhaustive().covers(&[G7], || {
        let pool = ThreadPool::new(1);
        let busy = occupy(&pool);
        let task = Probe::new("task");
        let handle = pool.submit(task.task()).unwrap();
        let run = either("the job is run");
        let stop = move |pool: &PoolHandle| {
            let jobs = pool.shutdown_now().into_iter();
            jobs.filter(|_| run).for_each(|job| job.run());
        };
        let (result, ()) = race(|| against(&pool, |_| handle.join(), stop));
        assert_eq!(result.is_ok(), run);
        task.assert_ran_if(run);
        busy.open();
    });
}

#[test]
fn cancel_racing_shutdown_now_and_its_job_runs_the_task_or_not() {
    exhaustive()
        .reaches("a cancel first", steps![Step::Withdrawn(_)])
        .covers(&[G1, G7], || {
            let pool = ThreadPool::new(1);
            let busy = occupy(&pool);
            let task = Probe::new("task");
            let handle = pool.submit(task.task()).unwrap();
            let stop =
                |pool: &PoolHandle| pool.shutdown_now().into_iter().map(|job| job.run()).count();
            let (stopped, returned) = race(|| against(&pool, |_| handle.cancel(), stop));
            assert!(returned == 0 || !steps![Step::Withdrawn(_)](&timeline()));
            assert!(returned == 1 || stopped);
            assert_eq!(handle.join().is_err(), stopped);
            task.assert_ran_if(!stopped);
            busy.open();
        });
}
