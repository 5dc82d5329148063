//! Blocking work called from tokio, with back-pressure, the runtime's context and a shutdown that
//! blocks no thread.
//!
//! ```text
//! cargo run --example from_tokio
//! ```
//!
//! `spawn_blocking` queues without a bound. Here the producer is suspended while the queue is full,
//! and the runtime's only thread goes on with its other tasks.

#[cfg(not(loom))]
#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    const BLOCK: u32 = 10_000;
    const LIMIT: u32 = 20 * BLOCK;

    fn count_primes(numbers: std::ops::Range<u32>) -> usize {
        let is_prime = |&n: &u32| n > 1 && (2..=n.isqrt()).all(|factor| n % factor != 0);
        numbers.filter(is_prime).count()
    }

    let runtime = tokio::runtime::Handle::current();
    let pool = threadwell::ThreadPool::builder()
        .core_threads(2)
        .queue_capacity(4)
        // Each worker enters the runtime, so that tasks can call `tokio::spawn` and the like.
        .spawn_with(move |thread, main| {
            let runtime = runtime.clone();
            thread.spawn(move || {
                let _context = runtime.enter();
                main();
            })
        })
        .build()?;

    let mut requests = tokio::task::JoinSet::new();
    for start in (0..LIMIT).step_by(BLOCK as usize) {
        // The first `.await` waits for room, and gives the task's handle.
        let work = move || count_primes(start..start + BLOCK);
        let accepted = pool.submit_async(work).await?;
        println!("accepted {start}.. with {} queued", pool.stats().queued);

        // The second waits for its value. If the request is dropped, so is its task.
        let accepted = accepted.cancel_on_drop();
        requests.spawn(async move {
            let primes = accepted.await?;
            println!("finished {start}.. with {primes} primes");
            anyhow::Ok(primes)
        });
    }

    let counts = requests.join_all().await;
    let primes = counts.into_iter().sum::<anyhow::Result<usize>>()?;

    // This task needs the runtime to go on, so a drop of the pool, which blocks, would hang.
    let report = move || {
        let printed = tokio::spawn(async move { println!("{primes} primes below {LIMIT}") });
        tokio::runtime::Handle::current().block_on(printed)
    };
    pool.submit_async(report).await?;

    let (handle, terminated) = (pool.handle(), pool.terminated());
    pool.detach();
    let grace = std::time::Duration::from_secs(60);
    if tokio::time::timeout(grace, terminated).await.is_err() {
        let left = handle.shutdown_now();
        anyhow::bail!("the pool did not drain; {} tasks never ran", left.len());
    }
    Ok(())
}

#[cfg(loom)]
fn main() {}
