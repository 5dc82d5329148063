//! What each option adds to a flood. The row to hold them against is `scaling::flood`.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use threadwell::{Priority, interrupted, on_interrupt};

use crate::harness::{Row, WORKERS, empty, fixed, pool};

rows!(hooks, [1e3, 1e6], |row| {
    let builder = fixed(WORKERS).before_task(|task| _ = black_box(task.id()));
    row.execute_on(builder.after_task(|outcome| _ = black_box(outcome.panicked())));
});

rows!(timing, [1e3, 5e5], |row| {
    let builder = fixed(WORKERS).time_tasks(true);
    row.execute_on(builder.after_task(|outcome| _ = black_box(outcome.run_time())));
});

rows!(task_builder_with_no_option, [1e3, 1e6], |row| {
    row.flood(&pool(), |pool, number| pool.task().execute(empty(number)));
});

rows!(name_fixed, [1e3, 5e5], |row| {
    row.flood(&pool(), |pool, number| {
        pool.task().name("task").execute(empty(number))
    });
});

rows!(name_formatted, [1e3, 5e5], |row| {
    row.flood(&pool(), |pool, number| {
        pool.task()
            .name(format!("task {number}"))
            .execute(empty(number))
    });
});

rows!(priority_one_level, [1e3, 1e6], |row| {
    priorities(row, |_| 1);
});

rows!(priority_three_levels, [1e3, 1e6], |row| {
    priorities(row, |n| (n % 3) as i8 - 1);
});

rows!(priority_all_levels, [1e3, 5e5], |row| {
    priorities(row, |n| (n * 37) as i8);
});

rows!(interrupt_polled, [1e3, 1e6], |row| {
    row.flood(&pool(), |pool, _| pool.execute(|| assert!(!interrupted())));
});

rows!(interrupt_callback, [1e3, 2e5], |row| {
    row.flood(&pool(), |pool, number| {
        pool.execute(move || on_interrupt(|| {}, empty(number)))
    });
});

// One more thread reads the stats as fast as it can (G12).
rows!(stats_polled, [1e3, 1e6], |row| {
    let (pool, done) = (pool(), AtomicBool::new(false));
    thread::scope(|threads| {
        threads.spawn(|| {
            while !done.load(Relaxed) {
                black_box(pool.stats());
            }
        });
        row.flood(&pool, |pool, number| pool.execute(empty(number)));
        done.store(true, Relaxed);
    });
});

fn priorities(row: Row, level: impl Fn(u64) -> i8) {
    row.flood(&pool(), |pool, number| {
        pool.task()
            .priority(Priority(level(number)))
            .execute(empty(number))
    });
}
