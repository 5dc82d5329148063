//! Timers, beside scheduled-thread-pool and tokio. `jdk/Timers.java` does the same on the JDK.
//!
//! `cargo bench -p threadwell-benches --bench timers -- [PENDING...]` prints a row for each pool and
//! each number of timers that are pending meanwhile. `docs/time.md` says what the columns mean.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use scheduled_thread_pool::{OnPoolDropBehavior, ScheduledThreadPool};

const HOUR: Duration = Duration::from_hours(1);
const SOON: Duration = Duration::from_millis(1);
const BATCH: usize = 50_000;
const ROUNDS: usize = 5;
const SAMPLES: usize = 500;

static COUNTING: AtomicBool = AtomicBool::new(false);
static BYTES: AtomicIsize = AtomicIsize::new(0);

/// Counts only while bytes are measured, so that it slows no other column.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(bytes: isize) {
    if COUNTING.load(Relaxed) {
        BYTES.fetch_add(bytes, Relaxed);
    }
}

// SAFETY: every request goes to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.realloc(pointer, layout, size) }
    }
}

/// With one worker.
trait Scheduler {
    const NAME: &str;
    fn new() -> Self;
    fn schedule(&self, delay: Duration, task: impl FnOnce() + Send + 'static);
    fn schedule_and_cancel(&self, delay: Duration);
}

impl Scheduler for threadwell::ThreadPool {
    const NAME: &str = "threadwell";

    fn new() -> Self {
        Self::new(1)
    }

    fn schedule(&self, delay: Duration, task: impl FnOnce() + Send + 'static) {
        self.task().delay(delay).execute(task).unwrap();
    }

    fn schedule_and_cancel(&self, delay: Duration) {
        self.task().delay(delay).submit(|| ()).unwrap().cancel();
    }
}

impl Scheduler for ScheduledThreadPool {
    const NAME: &str = "scheduled-thread-pool";

    fn new() -> Self {
        let builder = Self::builder().num_threads(1);
        (builder.on_drop_behavior(OnPoolDropBehavior::DiscardPendingScheduled)).build()
    }

    fn schedule(&self, delay: Duration, task: impl FnOnce() + Send + 'static) {
        self.execute_after(delay, task);
    }

    fn schedule_and_cancel(&self, delay: Duration) {
        self.execute_after(delay, || ()).cancel();
    }
}

impl Scheduler for tokio::runtime::Runtime {
    const NAME: &str = "tokio";

    fn new() -> Self {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(1).enable_time().build().unwrap()
    }

    fn schedule(&self, delay: Duration, task: impl FnOnce() + Send + 'static) {
        let due = Instant::now() + delay;
        self.spawn(async move {
            tokio::time::sleep_until(due.into()).await;
            task();
        });
    }

    fn schedule_and_cancel(&self, delay: Duration) {
        let sleep = async move { tokio::time::sleep(delay).await };
        self.spawn(sleep).abort();
    }
}

/// Waits for all that the pool has been given that is due soon, and gives how late the last was.
fn lateness(pool: &impl Scheduler) -> Duration {
    let ((sender, receiver), due) = (mpsc::channel(), Instant::now() + SOON);
    pool.schedule(SOON, move || sender.send(Instant::now()).unwrap());
    let late = receiver.recv().unwrap().checked_duration_since(due);
    late.expect("a timer fired early")
}

/// The median over the rounds, of the whole process's CPU time for each call.
fn cpu_nanos(pool: &impl Scheduler, call: impl Fn()) -> u128 {
    let mut rounds = [(); ROUNDS].map(|()| {
        let began = ProcessTime::now();
        (0..BATCH).for_each(|_| call());
        lateness(pool);
        began.elapsed().as_nanos() / BATCH as u128
    });
    rounds.sort_unstable();
    rounds[ROUNDS / 2]
}

/// What `calls` calls leave on the heap, for each.
fn bytes_kept(pool: &impl Scheduler, calls: usize, call: impl Fn(usize)) -> isize {
    lateness(pool);
    COUNTING.store(true, Relaxed);
    (0..calls).for_each(call);
    lateness(pool);
    COUNTING.store(false, Relaxed);
    BYTES.swap(0, Relaxed) / calls as isize
}

fn measure<S: Scheduler>(pending: usize) {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let pool = S::new();
    let bytes = bytes_kept(&pool, pending, |n| {
        pool.schedule(HOUR, move || _ = RUNS.fetch_add(n, Relaxed));
    });
    let mut late = [(); SAMPLES].map(|()| lateness(&pool).as_micros());
    late.sort_unstable();
    let before = RUNS.load(Relaxed);
    let run = cpu_nanos(&pool, || {
        pool.schedule(SOON, || _ = RUNS.fetch_add(1, Relaxed))
    });
    lateness(&pool);
    assert_eq!(RUNS.load(Relaxed) - before, ROUNDS * BATCH);
    let cancel = cpu_nanos(&pool, || pool.schedule_and_cancel(HOUR));
    let kept = bytes_kept(&pool, pending, |_| pool.schedule_and_cancel(HOUR));
    let (name, p50, p99) = (S::NAME, late[SAMPLES / 2], late[SAMPLES * 99 / 100]);
    println!("| {name} | {pending} | {cancel} | {kept} | {run} | {bytes} | {p50} | {p99} |");
    // Some pools free their tasks in the background, which would show in the next one's bytes.
    std::mem::forget(pool);
}

fn main() -> anyhow::Result<()> {
    let numbers = std::env::args().skip(1).filter(|it| it != "--bench");
    let parse = |text: String| match text.parse() {
        Ok(0) | Err(_) => Err(anyhow::anyhow!(
            "{text:?} is not a number of timers above 0"
        )),
        Ok(pending) => Ok(pending),
    };
    let mut sizes: Vec<usize> = numbers.map(parse).collect::<Result<_, _>>()?;
    if sizes.is_empty() {
        sizes = vec![1_000, 1_000_000];
    }
    println!(
        "| Pool | Pending | Cancel, ns | Kept, B | Run, ns | Pending, B | Late p50, µs | p99, µs |"
    );
    for pending in sizes {
        measure::<threadwell::ThreadPool>(pending);
        measure::<ScheduledThreadPool>(pending);
        measure::<tokio::runtime::Runtime>(pending);
    }
    Ok(())
}
