//! Closures and results with their types erased, and the queue's slots.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use threadwell::{Job, Priority, ThreadPool};

use crate::lingering::{self, linger};
use crate::{ROUNDS, blow_up, occupy};

#[repr(align(64))]
struct Aligned;

/// Closures with nothing, with padding, with a pointer, with too much, and with too strict an
/// alignment. Gives the count of those that have a pointer to it and have run.
fn execute_every_shape(pool: &ThreadPool) -> Arc<AtomicUsize> {
    fn execute(pool: &ThreadPool, runs: &Arc<AtomicUsize>, load: impl Send + 'static) {
        let runs = runs.clone();
        let task = move || {
            black_box(&load);
            runs.fetch_add(1, Relaxed);
        };
        pool.execute(task).unwrap();
    }
    let runs = Arc::default();
    pool.execute(|| ()).unwrap();
    let aligned = Aligned;
    pool.execute(move || _ = black_box(&aligned)).unwrap();
    execute(pool, &runs, 1_u8);
    execute(pool, &runs, (Box::new(1), Box::new(2)));
    execute(pool, &runs, vec![1]);
    runs
}

#[test]
fn closure_of_any_shape_is_run_returned_or_dropped_whole() {
    let pool = ThreadPool::new(1);
    let run = execute_every_shape(&pool);
    pool.wait_idle(Duration::MAX).unwrap();
    let _busy = occupy(&pool);
    let (returned, dropped) = (execute_every_shape(&pool), execute_every_shape(&pool));
    let mut jobs = pool.shutdown_now();
    jobs.truncate(jobs.len() / 2);
    jobs.into_iter().for_each(Job::run);
    let runs = [run, returned, dropped].map(|runs| Arc::into_inner(runs).unwrap().into_inner());
    assert_eq!(runs, [3, 3, 0]);
}

/// Only the block's count orders a worker's read of one closure before the block is freed, and the
/// submitter writes the next one meanwhile.
#[test]
fn closures_that_share_a_block_are_read_while_others_are_written() {
    let (pool, sum) = (ThreadPool::new(2), Arc::new(AtomicUsize::new(0)));
    for round in 0..ROUNDS {
        let (sum, load) = (sum.clone(), (Aligned, [round; 24]));
        let task = move || _ = sum.fetch_add(black_box(&load).1[23], Relaxed);
        pool.execute(task).unwrap();
    }
    drop(pool);
    assert_eq!(sum.load(Relaxed), (0..ROUNDS).sum::<usize>());
}

/// Polling takes no lock, so only the state word orders the worker's write before this read.
#[test]
fn result_passes_to_its_handle_through_the_state_word() {
    let pool = ThreadPool::new(1);
    for round in 0..ROUNDS {
        let task = pool.submit(move || Box::new(round)).unwrap();
        while !task.is_finished() {
            std::thread::yield_now();
        }
        assert_eq!(*task.join().unwrap(), round);
    }
}

#[test]
fn result_or_closure_is_dropped_by_one_thread() {
    let (pool, token) = (ThreadPool::new(1), Arc::new(()));
    for round in 0..ROUNDS {
        let held = token.clone();
        let task = pool.submit(move || (round % 3 == 0).then(blow_up).xor(Some(())).map(|()| held));
        if round % 2 == 0 {
            task.unwrap().cancel();
        }
    }
    drop(pool);
    assert_eq!(Arc::strong_count(&token), 1);
}

/// The worker looks at a result, to see whether it is an error, until the group has taken it.
#[test]
fn group_that_fails_fast_reads_only_what_nobody_has_claimed() {
    let pool = lingering::ThreadPool::new(1);
    let mut group = pool.group().fail_fast();
    for result in [Ok(Box::new(1)), Err(Box::new(2))] {
        let expected = result.clone();
        let task = || {
            linger();
            linger();
            result
        };
        group.submit(task).unwrap();
        assert_eq!(group.next().unwrap().unwrap(), expected);
    }
}

/// Two workers empty slots while cancellations punch holes and submissions fill them again.
#[test]
fn slot_is_read_once_though_it_is_reused() {
    let pool = ThreadPool::new(2);
    for priority in [Priority::NORMAL, Priority::HIGH] {
        let busy = [occupy(&pool), occupy(&pool)];
        let submit = |number| {
            let (number, task) = (Box::new(number), pool.task().priority(priority));
            task.submit(|| number).unwrap()
        };
        let mut tasks: Vec<_> = (0..20).map(submit).collect();
        assert!(tasks[3].cancel() && tasks[18].cancel() && tasks[19].cancel());
        drop(busy);
        tasks.iter().step_by(5).for_each(|task| _ = task.cancel());
        tasks.extend((20..28).map(submit));
        for (number, task) in tasks.into_iter().enumerate() {
            match task.join() {
                Ok(value) => assert_eq!(*value, number),
                Err(_) => assert!(number % 5 == 0 || [3, 18, 19].contains(&number)),
            }
        }
    }
}

/// Enough workers come for tasks in turn that they claim copies of them without the lock, while
/// each look at the pool goes back to the originals.
#[test]
fn task_that_a_crowd_of_workers_claims_has_one_owner() {
    let (pool, runs) = (ThreadPool::new(4), Arc::new(AtomicUsize::new(0)));
    let busy = [(); 4].map(|()| occupy(&pool));
    for _ in 0..32 {
        let runs = Box::new(runs.clone());
        let task = move || {
            linger();
            runs.fetch_add(1, Relaxed);
        };
        pool.execute(task).unwrap();
    }
    drop(busy);
    while runs.load(Relaxed) < 24 {
        (0..3).for_each(|_| linger());
        pool.stats();
    }
    let returned = pool.shutdown_now().len();
    drop(pool);
    assert_eq!(Arc::into_inner(runs).unwrap().into_inner() + returned, 32);
}

/// A closure that runs again passes from worker to worker, and to whoever cancels it.
#[test]
fn closure_that_repeats_is_one_threads_at_a_time() {
    let (pool, pause) = (ThreadPool::new(2), Duration::from_millis(1));
    let ((ran, runs), mut count) = (mpsc::channel(), Box::new(0));
    let periodic = pool.task().at_fixed_rate(pause, move || {
        *count += 1;
        _ = ran.send(*count);
        linger();
    });
    assert_eq!(Vec::from_iter(runs.iter().take(3)), [1, 2, 3]);
    let periodic = periodic.unwrap();
    periodic.cancel();
    assert!(periodic.join().unwrap_err().is_cancelled());

    let mut attempts = 0;
    let retry = pool.task().retry([pause; 2], move || {
        attempts += 1;
        Err::<(), _>(Box::new(attempts))
    });
    assert_eq!(retry.unwrap().join().unwrap(), Err(Box::new(3)));
}

#[test]
fn name_is_read_in_a_block_or_a_box_while_a_worker_takes_its_task() {
    let pool = ThreadPool::new(1);
    let busy = occupy(&pool);
    for priority in [Priority::NORMAL, Priority::HIGH] {
        let (task, load) = (pool.task().priority(priority), Box::new(1));
        task.name("own".to_owned()).execute(|| drop(load)).unwrap();
    }
    // A shared reference to a queued task that has a cell in it would allow writes.
    let cell = AtomicUsize::new(0);
    pool.execute(move || _ = black_box(&cell)).unwrap();
    let names = || pool.snapshot().waiting.into_iter().flat_map(|it| it.name);
    assert!(names().eq(["own"; 2]));
    drop(busy);
    assert!(names().all(|name| name == "own"));
}
