//! The pool called from tokio, beside tokio's own `spawn_blocking`.
#![expect(
    clippy::async_yields_async,
    reason = "a submission gives a handle, to be awaited later"
)]

use std::fmt::Debug;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::harness::{Row, WORKERS, bounded, pool, tokio_runtime};

const CAPACITY: usize = 256;

rows!(each, [1e3, 2e4], |row| {
    let pool = pool();
    await_each(row, |n| pool.submit(move || n).unwrap());
});

rows!(each_peer_tokio, [1e3, 2e4], |row| {
    await_each(row, |n| spawn_blocking(move || n));
});

rows!(all, [1e3, 2e5], |row| {
    let pool = pool();
    await_all(row, async |n| pool.submit(move || n).unwrap());
});

rows!(all_peer_tokio, [1e3, 2e5], |row| {
    await_all(row, async |n| spawn_blocking(move || n));
});

rows!(submit_async, [1e3, 2e5], |row| {
    let pool = bounded(CAPACITY).build().unwrap();
    await_all(row, async |n| {
        pool.task().submit_async(move || n).await.unwrap()
    });
});

rows!(submit_async_peer_tokio_semaphore, [1e3, 2e5], |row| {
    let room = Arc::new(Semaphore::new(CAPACITY + WORKERS));
    await_all(row, async |n| {
        let permit = room.clone().acquire_owned().await.unwrap();
        spawn_blocking(move || {
            drop(permit);
            n
        })
    });
});

fn await_each<E: Debug, H: Future<Output = Result<u64, E>>>(row: Row, submit: impl Fn(u64) -> H) {
    let runtime = tokio_runtime();
    row.time_sum(|tasks| runtime.block_on(sum((0..tasks).map(&submit))));
}

fn await_all<E: Debug, H: Future<Output = Result<u64, E>>>(
    row: Row,
    submit: impl AsyncFn(u64) -> H,
) {
    let runtime = tokio_runtime();
    row.time_sum(|tasks| {
        runtime.block_on(async {
            let mut handles = Vec::with_capacity(tasks as usize);
            for n in 0..tasks {
                handles.push(submit(n).await);
            }
            sum(handles).await
        })
    });
}

async fn sum<E: Debug>(handles: impl IntoIterator<Item: Future<Output = Result<u64, E>>>) -> u64 {
    let mut sum = 0;
    for handle in handles {
        sum += handle.await.unwrap();
    }
    sum
}
