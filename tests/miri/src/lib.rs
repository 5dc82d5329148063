//! The tests nearest the `unsafe`, for `.ci/miri`. Each aims at a fault that would still give the
//! right answer on real threads and under the model checkers.
//!
//! They are a crate of their own, so that Miri builds none of the other tests' dependencies.

#![cfg(test)]

mod interrupts;
mod lingering;
mod scopes;
mod storage;

use std::sync::mpsc::{self, Sender};

use threadwell::{generic::ThreadPool, platform::Platform};

/// Miri switches threads at random, so a race gets this many tries under each seed.
const ROUNDS: usize = 6;

/// Keeps a worker busy until the result is dropped.
fn occupy(pool: &ThreadPool<impl Platform>) -> Sender<()> {
    let ((release, released), (start, started)) = (mpsc::channel(), mpsc::channel());
    let wait = move || {
        start.send(()).unwrap();
        _ = released.recv();
    };
    pool.execute(wait).unwrap();
    started.recv().unwrap();
    release
}

/// Counts its drop in memory that it borrows, with no synchronisation of its own.
struct Touch<'a>(&'a mut u8);

impl Drop for Touch<'_> {
    fn drop(&mut self) {
        *self.0 += 1;
    }
}

impl Touch<'_> {
    /// Takes so long that whoever waits for this thread has parked.
    fn slowly(self) {
        lingering::linger();
        lingering::linger();
    }
}

/// Lends `borrower` a byte on the heap. The moment that it returns, the byte must have been
/// touched once, and is freed.
fn lend(borrower: impl FnOnce(Touch<'_>)) {
    let mut byte = Box::new(0);
    borrower(Touch(&mut byte));
    assert_eq!(*byte, 1);
}

/// Panics without a message.
fn blow_up() {
    std::panic::resume_unwind(Box::new(()));
}
