//! A callback that borrows, and the pointer to what a thread is running.

use std::sync::mpsc;
use std::time::Duration;

use threadwell::generic::{JoinHandle, on_interrupt};
use threadwell::{ThreadPool, interrupted};

use crate::lingering::{self, Lingering};
use crate::{blow_up, lend};

/// Starts a task whose body ends as soon as it is interrupted, long before its callback.
fn listen(pool: &lingering::ThreadPool) -> JoinHandle<(), Lingering> {
    let (listens, is_listening) = mpsc::channel();
    let task = move || {
        let (call, called) = mpsc::channel();
        lend(|touch| {
            let callback = || {
                call.send(()).unwrap();
                touch.slowly();
            };
            on_interrupt::<Lingering, _>(callback, || {
                listens.send(()).unwrap();
                called.recv().unwrap();
            });
        });
    };
    let task = pool.submit(task).unwrap();
    is_listening.recv().unwrap();
    task
}

#[test]
fn callback_is_done_with_its_borrows_when_the_body_returns() {
    let pool = lingering::ThreadPool::new(1);
    let task = listen(&pool);
    task.cancel();
    task.join().unwrap();
}

#[test]
fn callback_on_a_thread_of_its_own_is_done_too() {
    let pool = lingering::ThreadPool::new(1);
    let task = listen(&pool);
    pool.shutdown_within(Duration::ZERO, Duration::MAX).unwrap();
    task.join().unwrap();
}

#[test]
fn no_context_outlives_its_frame() {
    struct LooksLast;
    impl Drop for LooksLast {
        fn drop(&mut self) {
            assert!(!interrupted());
        }
    }
    thread_local!(static LAST: LooksLast = const { LooksLast });

    let builder = ThreadPool::builder().core_threads(1).max_threads(1);
    let pool = builder
        .on_thread_start(|| LAST.with(|_| ()))
        .build()
        .unwrap();
    let handle = pool.handle();
    let outer = pool.submit(move || {
        handle.submit(blow_up).unwrap().join().unwrap_err();
        interrupted()
    });
    assert!(!outer.unwrap().join().unwrap());
    pool.execute(blow_up).unwrap();
}
