//! Bounded queues, and each thing that a submitter can do when one is full.

use std::thread;
use std::time::Duration;

use threadwell::{Builder, WhenFull};

use crate::harness::{Row, WORKERS, bounded, empty, pool};

const CAPACITY: usize = 256;

rows!(hand_off, [1e3, 5e4], |row| {
    row.execute_on(bounded(0).when_full(WhenFull::Block));
});

rows!(hand_off_peer_crossbeam, [1e3, 5e4], |row| {
    channel(row, 0);
});

rows!(block, [1e3, 5e5], |row| {
    row.execute_on(bounded(CAPACITY).when_full(WhenFull::Block));
});

rows!(block_peer_crossbeam, [1e3, 5e5], |row| {
    channel(row, CAPACITY);
});

rows!(wait_for_room, [1e3, 5e5], |row| {
    row.flood(&bounded(CAPACITY).build().unwrap(), |pool, number| {
        pool.task()
            .wait_for_room(Duration::from_secs(60))
            .execute(empty(number))
    });
});

rows!(no_wait_and_retry, [1e3, 5e5], |row| {
    row.flood(&bounded(CAPACITY).build().unwrap(), |pool, number| {
        let mut verdict = pool.task().no_wait().execute(empty(number));
        while let Err(refused) = verdict {
            thread::yield_now();
            verdict = pool.resubmit(refused.into_job());
        }
        verdict
    });
});

rows!(reject, [1e3, 5e5], |row| {
    overload(row, bounded(CAPACITY));
});

rows!(caller_runs, [1e3, 5e5], |row| {
    overload(row, bounded(CAPACITY).when_full(WhenFull::CallerRuns));
});

rows!(discard, [1e3, 5e5], |row| {
    overload(row, bounded(CAPACITY).when_full(WhenFull::Discard));
});

rows!(discard_oldest, [1e3, 5e5], |row| {
    overload(row, bounded(CAPACITY).when_full(WhenFull::DiscardOldest));
});

// The wait for the second pool is not timed.
rows!(spill, [1e3, 5e5], |row| {
    let second = pool();
    overload(
        row,
        bounded(CAPACITY).on_full(move |job| second.resubmit(job)),
    );
});

/// Times each submission, whatever becomes of its task.
fn overload(row: Row, builder: Builder) {
    let pool = builder.build().unwrap();
    row.time(|tasks| {
        (0..tasks).for_each(|number| _ = pool.execute(empty(number)));
        pool.wait_idle(Duration::MAX).unwrap();
    });
}

/// Plain threads behind a channel of boxed closures. A batch ends as its last task is taken.
fn channel(row: Row, capacity: usize) {
    let (sender, receiver) = crossbeam_channel::bounded::<Box<dyn FnOnce() + Send>>(capacity);
    thread::scope(|threads| {
        for _ in 0..WORKERS {
            threads.spawn(|| receiver.iter().for_each(|task| task()));
        }
        row.time(move |tasks| {
            (0..tasks).for_each(|number| sender.send(Box::new(empty(number))).unwrap());
            while !sender.is_empty() {
                thread::yield_now();
            }
        });
    });
}
