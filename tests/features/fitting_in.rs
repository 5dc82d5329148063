//! Async runtimes, and the traits that other code expects.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;
use std::ops::Range;

use futures::{StreamExt, executor, stream};
use threadwell::*;
use tokio::{runtime, time::timeout};

use crate::support::*;

/// Sends many more tasks through the pool than it has room for.
async fn sum_through(pool: PoolHandle) -> u64 {
    let square = async |n: u64| {
        let accepted = pool.task().submit_async(move || n * n).await;
        accepted.unwrap().await.unwrap()
    };
    let squares = stream::iter(1..=100).map(square).buffer_unordered(20);
    squares.fold(0, async |sum, square| sum + square).await
}

fn narrow() -> ThreadPool {
    sized(2, 2).queue_capacity(1).build().unwrap()
}

#[test]
fn submissions_and_handles_are_awaited_under_futures_executor() {
    let sum = crate::promptly(&narrow(), |pool| {
        executor::block_on(sum_through(pool.handle()))
    });
    assert_eq!(sum, 338_350);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn submissions_and_handles_are_awaited_under_tokio() {
    let pool = narrow();
    let callers = [(); 4].map(|()| tokio::spawn(sum_through(pool.handle())));
    for caller in callers {
        assert_eq!(timeout(PATIENCE, caller).await.unwrap().unwrap(), 338_350);
    }
    assert_eq!(pool.stats().rejected, 0);
    assert!(pool.submit(fail).unwrap().await.unwrap_err().is_panic());
}

#[test]
fn wait_for_room_leaves_a_one_thread_runtime_free_and_its_time_out_gives_the_task_back() {
    let ((pool, gate), ledger) = (busy(0, WhenFull::Block), Ledger::default());
    let runtime = runtime::Builder::new_current_thread().enable_time().build();
    runtime.unwrap().block_on(async {
        let mut submission = pool.task().submit_async(ledger.task());
        assert!(timeout(MOMENT, &mut submission).await.is_err());
        submission.into_job().unwrap().run();
        let (accepted, ()) =
            tokio::join!(biased; pool.task().submit_async(|| 7), async { gate.open() });
        assert_eq!(accepted.unwrap().await.unwrap(), 7);
    });
    assert_eq!(ledger.runs_and_drops(), (1, 1));
}

/// Neither `Sync` nor `Debug`.
struct Bare(#[expect(dead_code)] Cell<u8>);

// Checked by the compiler.
const _: () = {
    const fn shared<T: Send + Sync + Debug + Unpin>() {}
    const fn sent<T: Send + Debug>() {}
    const fn error<T: Error + Send + Sync + 'static>() {}
    shared::<JoinHandle<Bare>>();
    shared::<Scope<'_, '_>>();
    shared::<ScopedJoinHandle<'_, Bare>>();
    shared::<TaskBuilder<&PoolHandle>>();
    shared::<Group<u8>>();
    shared::<(ThreadPool, PoolHandle, Job, ShutdownReport, ShutdownOutcome)>();
    sent::<Submission<'_, Bare>>();
    sent::<Group<Bare>>();
    sent::<Map<Range<u8>, fn(u8) -> Bare, Bare>>();
    error::<TaskError>();
    error::<TaskError<anyhow::Error>>();
    error::<TaskError<Box<dyn Error + Send + Sync>>>();
};

#[test]
fn error_of_a_map_names_the_cause_down_to_the_systems() {
    let os = Os::default();
    let pool = os.build(sized(1, 1));
    os.refuse();
    let error = pool.map(0..3, |n| n).next().unwrap().unwrap_err();
    assert_eq!(
        format!("{:#}", anyhow::Error::from(error)),
        "task refused: no worker thread could be started: out of threads"
    );
}
