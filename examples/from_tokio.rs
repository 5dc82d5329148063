//! Blocking work called from tokio, with back-pressure.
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

    let pool = threadwell::ThreadPool::builder()
        .core_threads(2)
        .queue_capacity(4)
        .build()?;

    let mut requests = tokio::task::JoinSet::new();
    for start in (0..LIMIT).step_by(BLOCK as usize) {
        // The first `.await` waits for room, and gives the task's handle.
        let work = move || count_primes(start..start + BLOCK);
        let accepted = pool.task().submit_async(work).await?;
        println!("accepted {start}.. with {} queued", pool.stats().queued);

        // The second waits for its value.
        requests.spawn(async move {
            let primes = accepted.await?;
            println!("finished {start}.. with {primes} primes");
            anyhow::Ok(primes)
        });
    }

    let counts = requests.join_all().await;
    let primes = counts.into_iter().sum::<anyhow::Result<usize>>()?;
    println!("{primes} primes below {LIMIT}");
    // Dropping a pool blocks until its tasks end. This one has none left; with some, `detach` it.
    Ok(())
}

#[cfg(loom)]
fn main() {}
