//! Tasks in order for each key: a keyed view, beside a tokio task and channel for each key, and
//! beside `desync`. One thread deals empty tasks to the keys in turn, and waits until all have run.
//!
//! ```sh
//! cargo bench -p threadwell-benches --bench keys
//! ```

use std::hint::black_box;
use std::time::{Duration, Instant};

use desync::Desync;
use threadwell::ThreadPool;
use tokio::sync::mpsc;

const TASKS: usize = 100_000;
const ROUNDS: usize = 7;
const WORKERS: usize = 2;

type Contestant = (&'static str, fn(usize) -> Duration);

const CONTESTANTS: [Contestant; 4] = [
    ("threadwell, views kept", views_kept),
    ("threadwell, key() each time", key_each_time),
    ("tokio task and channel", tokio_channels),
    ("desync", desync_queues),
];

fn task() {
    black_box(());
}

fn timed(submit: impl FnMut(usize), wait: impl FnOnce()) -> Duration {
    let began = Instant::now();
    (0..TASKS).for_each(submit);
    wait();
    began.elapsed()
}

fn on_pool(pool: &ThreadPool, submit: impl FnMut(usize)) -> Duration {
    pool.prestart();
    let time = timed(submit, || pool.wait_idle(Duration::MAX).unwrap());
    assert_eq!(pool.stats().completed, TASKS as u64);
    time
}

fn views_kept(keys: usize) -> Duration {
    let pool = ThreadPool::new(WORKERS);
    let keyed = pool.keyed(1);
    let views: Vec<_> = (0..keys).map(|key| keyed.key(key)).collect();
    on_pool(&pool, |n| views[n % keys].execute(task).unwrap())
}

fn key_each_time(keys: usize) -> Duration {
    let pool = ThreadPool::new(WORKERS);
    let keyed = pool.keyed(1);
    on_pool(&pool, |n| keyed.key(n % keys).execute(task).unwrap())
}

fn tokio_channels(keys: usize) -> Duration {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(WORKERS).build().unwrap();
    let actor = |_| {
        let (sender, mut tasks) = mpsc::unbounded_channel::<Box<dyn FnOnce() + Send>>();
        let run = async move {
            while let Some(task) = tasks.recv().await {
                task();
            }
        };
        (sender, runtime.spawn(run))
    };
    let (senders, actors): (Vec<_>, Vec<_>) = (0..keys).map(actor).unzip();
    // The senders go with the closure, which ends the actors.
    let submit = move |n: usize| senders[n % keys].send(Box::new(task)).unwrap();
    timed(submit, || {
        let ended = futures::future::try_join_all(actors);
        runtime.block_on(ended).unwrap();
    })
}

fn desync_queues(keys: usize) -> Duration {
    desync::scheduler::scheduler().set_max_threads(WORKERS);
    let queues: Vec<_> = (0..keys).map(|_| Desync::new(())).collect();
    let wait = || queues.iter().for_each(|queue| queue.sync(|()| {}));
    timed(|n| queues[n % keys].desync(|()| task()), wait)
}

fn main() {
    for keys in [1, 1000] {
        let mut times = CONTESTANTS.map(|_| Vec::new());
        for _ in 0..ROUNDS {
            for ((_, run), times) in CONTESTANTS.iter().zip(&mut times) {
                times.push(run(keys).as_nanos() / TASKS as u128);
            }
        }
        for ((name, _), mut times) in CONTESTANTS.into_iter().zip(times) {
            times.sort_unstable();
            let (best, median, worst) = (times[0], times[ROUNDS / 2], times[ROUNDS - 1]);
            println!("{keys:>4} keys  {name:<28} {median:>5} ns a task ({best} to {worst})");
        }
    }
}
