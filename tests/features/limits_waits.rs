//! G16: no inline run breaks order or limit, and a wait that could never end fails at once.

use std::sync::{Arc, Barrier, mpsc};

use threadwell::{JoinHandle, TaskError, ThreadPool, View, WhenFull};

use crate::support::*;

#[test]
fn task_that_joins_a_later_task_of_its_serial_view_gets_an_error() {
    for workers in [1, 2] {
        let (pool, later) = (ThreadPool::new(workers), Counter::default());
        let task = later.task();
        let error = on_worker(&pool.limited(1), |own| own.submit(task).unwrap().join());
        let error = error.unwrap_err();
        assert!(error.is_deadlock() && !error.is_cancelled(), "{error}");
        settle(&pool);
        assert_eq!(later.get(), 1);
    }
}

#[test]
fn so_does_one_that_its_submitter_runs() {
    let (pool, gate) = busy(0, WhenFull::CallerRuns);
    let (whole, serial) = (pool.handle(), pool.limited(1));
    let joined = crate::promptly(&serial, move |serial| {
        on_worker(serial, move |own| {
            whole.set_queue_capacity(None);
            own.submit(|| {}).unwrap().join()
        })
    });
    gate.open();
    assert!(joined.unwrap_err().is_deadlock());
}

#[test]
fn group_map_and_scope_on_the_tasks_own_serial_view_fail() {
    let (pool, ledger) = (ThreadPool::new(2), Ledger::default());
    let (serial, tasks) = (pool.limited(1), [ledger.task(), ledger.task()]);
    let [in_group, in_scope] = tasks;
    let errors = on_worker(&serial, |own| {
        let mut group = own.group();
        group.submit(in_group).unwrap();
        group.chain(own.map(0..2, drop)).collect::<Vec<_>>()
    });
    let is_deadlock = |it: &_| matches!(it, Err(TaskError::Join(error)) if error.is_deadlock());
    assert!(errors.len() == 3 && errors.iter().all(is_deadlock));

    let own = serial.clone();
    let scope = serial.submit(move || own.scope(|s| s.execute(in_scope).unwrap()));
    let error = outcome(scope.unwrap()).unwrap_err();
    assert!(error.to_string().contains("behind a limit"), "{error}");
    assert_eq!(ledger.runs_and_drops(), (0, 2));
}

/// Both run at once, and each joins a task of the view that it is paired with.
fn deadlocks(pairs: [(View, View); 2]) -> usize {
    let barrier = Arc::new(Barrier::new(2));
    let tasks = pairs.map(|(view, target)| {
        let barrier = barrier.clone();
        view.submit(move || {
            barrier.wait();
            target.submit(|| {}).unwrap().join()
        })
    });
    let results = tasks.map(|task| outcome(task.unwrap()).unwrap());
    let errors = results.into_iter().filter_map(Result::err);
    errors.inspect(|error| assert!(error.is_deadlock())).count()
}

#[test]
fn only_the_wait_that_closes_a_circle_fails() {
    let pool = ThreadPool::new(3);
    for _ in 0..100 {
        let (two, three) = (pool.limited(2), pool.limited(3));
        assert_eq!(deadlocks([(); 2].map(|()| (two.clone(), two.clone()))), 1);
        assert_eq!(
            deadlocks([(); 2].map(|()| (three.clone(), three.clone()))),
            0
        );
        let (a, b) = (pool.limited(1), pool.limited(1));
        assert_eq!(deadlocks([(a.clone(), b.clone()), (b, a)]), 1);
    }
}

#[test]
fn join_through_another_view_of_the_same_limit_fails() {
    let pool = ThreadPool::new(2);
    let tenant = pool.limited(1);
    let other = tenant.limited(1);
    let joined = run(&tenant.limited(1), move || {
        other.submit(|| {}).unwrap().join()
    });
    assert!(joined.unwrap_err().is_deadlock());
}

#[test]
fn only_worker_runs_the_earlier_tasks_before_the_one_that_it_joins() {
    for limit in [1, 2, 100] {
        let (pool, log) = (ThreadPool::new(1), Log::new());
        let tasks: Vec<_> = (0..10).map(|n| log.task(n)).collect();
        on_worker(&pool, move |pool| {
            let view = pool.limited(limit);
            let handles = tasks.into_iter().map(|task| view.submit(task).unwrap());
            handles.collect::<Vec<_>>().pop().unwrap().join().unwrap();
        });
        assert!(log.entries().into_iter().eq(0..10));
    }
}

#[test]
fn joiner_waits_for_the_permit_and_is_woken_by_a_cancel_or_a_stop() {
    for stops in [false, true] {
        let pool = ThreadPool::new(2);
        let serial = pool.limited(1);
        let gate = occupy(&serial, 1);
        let late = serial.submit(|| {}).unwrap();
        let (id, stop) = (late.id(), late.cancel_handle());
        let joiner = pool.submit(|| late.join()).unwrap();
        eventually("the joiner parks", || {
            pool.snapshot()
                .running
                .iter()
                .any(|it| it.waits_for == [id])
        });
        let _jobs = stops.then(|| pool.shutdown_now());
        assert!(stops || stop.cancel());
        assert!(outcome(joiner).unwrap().unwrap_err().is_cancelled());
        gate.open();
    }
}

#[test]
fn permits_follow_a_deep_inline_run_to_its_new_stack() {
    fn descend(view: &View, depth: usize) -> usize {
        let own = view.clone();
        let inner = view.submit(move || descend(&own, depth + 1)).unwrap();
        let stop = inner.cancel_handle();
        inner
            .join()
            .inspect_err(|_| assert!(stop.cancel()))
            .unwrap_or(depth)
    }
    let pool = ThreadPool::new(1);
    let view = pool.limited(1000);
    assert_eq!(run(&pool, move || descend(&view, 0)), 1000);
}

#[test]
fn earlier_task_that_is_run_inline_and_joins_its_host_gets_an_error() {
    for chained in [false, true] {
        let (pool, gate) = (ThreadPool::new(1), Gate::default());
        let (view, wait) = (pool.limited(8), gate.task());
        let own = view.clone();
        let host = view.submit(move || (wait(), own.submit(|| {}).unwrap().join().unwrap()).1);
        let mut host = host.unwrap();
        gate.await_arrivals(1);
        if chained {
            host = host.then(&pool, drop).unwrap();
        }
        let earlier = view.submit(|| host.join()).unwrap();
        gate.open();
        assert!(outcome(earlier).unwrap().unwrap_err().is_deadlock());
        settle(&pool);
    }
}

#[test]
fn job_that_joins_itself_or_the_job_around_it_gets_an_error() {
    let pool = ThreadPool::new(1);
    pool.pause();
    let (send_handles, handles) = mpsc::channel::<JoinHandle<()>>();
    let (send_job, job) = mpsc::channel::<threadwell::Job>();
    let (send_result, results) = mpsc::channel();
    let outer = pool.submit(move || job.recv().unwrap().run());
    let inner = pool.submit(move || {
        for handle in handles {
            send_result.send(handle.join()).unwrap();
        }
    });
    for handle in [outer, inner] {
        send_handles.send(handle.unwrap()).unwrap();
    }
    drop(send_handles);
    let [outer, inner] = pool.shutdown_now().try_into().unwrap();
    send_job.send(inner).unwrap();
    std::thread::spawn(|| outer.run());
    for _ in 0..2 {
        let joined = results.recv_timeout(PATIENCE).unwrap();
        assert!(joined.unwrap_err().is_deadlock());
    }
}

#[test]
fn hook_that_joins_its_own_task_gets_an_error() {
    let (send_own, own) = mpsc::channel::<JoinHandle<()>>();
    let (own, (send_result, result)) = (std::sync::Mutex::new(own), mpsc::channel());
    let builder = ThreadPool::builder().after_task(move |_| {
        let own = own.lock().unwrap().recv().unwrap();
        send_result.send(own.join()).unwrap();
    });
    let pool = builder.build().unwrap();
    send_own.send(pool.submit(|| {}).unwrap()).unwrap();
    let joined = result.recv_timeout(PATIENCE).unwrap();
    assert!(joined.unwrap_err().is_deadlock());
}

#[test]
fn task_that_joins_itself_gets_an_error() {
    let pool = ThreadPool::new(2);
    let (send_own, own) = mpsc::channel::<JoinHandle<()>>();
    let (send_result, result) = mpsc::channel();
    let task = pool.submit(move || send_result.send(own.recv().unwrap().join()).unwrap());
    send_own.send(task.unwrap()).unwrap();
    let joined = result.recv_timeout(PATIENCE).unwrap();
    assert!(joined.unwrap_err().is_deadlock());
}
