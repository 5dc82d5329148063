//! The builder's defaults, limits and thread settings.

use std::hint::black_box;
use std::panic::catch_unwind;
use std::thread;
use std::time::Duration;

use threadwell::{Builder, ThreadPool, WhenFull};

use crate::support::*;

const LARGEST: usize = (1 << 29) - 1;

/// The core size, and how many threads a backlog then brings the pool to.
fn core_and_max(builder: Builder) -> (usize, usize) {
    let (pool, gate) = (builder.build().unwrap(), Gate::default());
    let core = pool.prestart();
    for _ in 0..core + 8 {
        pool.execute(gate.task()).unwrap();
    }
    let max = pool.stats().threads;
    gate.open();
    (core, max)
}

#[test]
fn unset_sizes_follow_the_cpus_and_each_other() {
    let (cpus, builder) = (
        thread::available_parallelism().unwrap().get(),
        ThreadPool::builder,
    );
    assert_eq!(core_and_max(builder()), (cpus, cpus));
    assert_eq!(core_and_max(builder().max_threads(1)), (1, 1));
    assert_eq!(
        core_and_max(builder().max_threads(cpus + 2)),
        (cpus, cpus + 2)
    );
    assert_eq!(core_and_max(builder().core_threads(3)), (3, 3));
    assert_eq!(core_and_max(builder().core_threads(0)), (0, 1));
}

#[test]
fn build_starts_no_thread() {
    let os = Os::default();
    drop(os.build(sized(4, 4)));
    assert_eq!(os.attempts.get(), 0);
}

#[test]
fn new_panics_on_zero() {
    assert!(catch_unwind(|| drop(ThreadPool::new(0))).is_err());
}

#[test]
fn config_errors_name_the_setting_and_its_value() {
    let builder = ThreadPool::builder;
    let cases: [(_, &[_]); 5] = [
        (builder().max_threads(0), &["max_threads", "0"]),
        (sized(5, 3), &["core_threads", "5", "max_threads", "3"]),
        (sized(1, LARGEST + 1), &["max_threads", "536870912"]),
        (
            builder().core_threads(LARGEST + 1),
            &["core_threads", "536870912"],
        ),
        (builder().thread_name("io\0x"), &["thread_name", r"io\0x"]),
    ];
    for (builder, words) in cases {
        let message = builder.build().unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn resize_and_build_give_the_same_errors() {
    let pool = ThreadPool::new(1);
    for (core, max) in [(0, 0), (5, 3), (1, LARGEST + 1)] {
        let built = sized(core, max).build().unwrap_err();
        assert_eq!(
            pool.resize(core, max).unwrap_err().to_string(),
            built.to_string()
        );
    }
}

#[test]
fn largest_sizes_and_capacity_are_valid() {
    for core in [0, LARGEST] {
        let pool = sized(core, LARGEST)
            .queue_capacity(usize::MAX)
            .build()
            .unwrap();
        assert_eq!(run(&pool, || 7), 7);
        pool.set_queue_capacity(Some(usize::MAX - 1));
        pool.resize(LARGEST, LARGEST).unwrap();
        occupy(&pool, 2).open();
    }
}

#[test]
fn duration_max_means_never_everywhere() {
    let builder = single(0, WhenFull::Block).allow_core_timeout(true);
    let pool = builder.keep_alive(Duration::MAX).build().unwrap();
    let worker = run(&pool, here);
    pool.set_keep_alive(Duration::MAX);

    let gate = Gate::default();
    let task = pool.submit(gate.task()).unwrap();
    let waiters = [
        background(&pool, move |_| task.wait_timeout(Duration::MAX)),
        background(&pool, |pool| pool.wait_idle(Duration::MAX).is_ok()),
    ]
    .map(Background::blocked);
    gate.open();
    assert_eq!(waiters.map(Background::finish), [true; 2]);

    let ended = background(&pool, |pool| pool.await_termination(Duration::MAX)).blocked();
    assert_eq!(run(&pool, here), worker);
    pool.shutdown();
    assert_eq!(ended.finish(), Ok(()));
}

#[test]
fn durations_near_any_overflow_are_valid() {
    for seconds in [
        u64::from(u32::MAX),
        u64::MAX / 1_000_000_000,
        u64::MAX / 2,
        u64::MAX,
    ] {
        let long = Duration::from_secs(seconds);
        let pool = sized(0, 1).keep_alive(long).build().unwrap();
        let task = pool.submit(|| thread::sleep(MOMENT / 4)).unwrap();
        assert!(task.wait_timeout(long));
        thread::sleep(MOMENT / 4);
        assert_eq!(pool.stats().threads, 1);
        pool.shutdown();
        assert_eq!(pool.await_termination(long), Ok(()));
    }
}

#[test]
fn threads_are_numbered_from_zero_also_through_spawn_with() {
    let named = || sized(3, 3).thread_name("io");
    for pool in [named().build().unwrap(), Os::default().build(named())] {
        let name = || thread::current().name().unwrap().to_owned();
        assert_eq!([(); 3].map(|()| run(&pool, name)), ["io-0", "io-1", "io-2"]);
    }
}

#[test]
fn stack_size_makes_room_for_a_frame_that_overflows_the_default() {
    let pool = sized(1, 1).stack_size(32 << 20).build().unwrap();
    let length = run(&pool, || black_box(&mut [0_u8; 4 << 20]).len());
    assert_eq!(length, 4 << 20);
}
