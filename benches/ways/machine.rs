//! What this machine charges for the steps that no ordered queue can do without. No pool is used.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;

use crossbeam_utils::CachePadded;

// A push takes one, and a pop another.
rows!(atomic_instruction, [1e6], |row| {
    let word = AtomicU64::new(0);
    row.time(|steps| (0..steps).for_each(|_| _ = black_box(&word).swap(1, Acquire)));
});

// Fills and frees 32 bytes for each task. The large row gets its pages from the kernel each time.
rows!(memory_for_a_queued_task, [1e3, 4e6], |row| {
    row.time(|tasks| drop(black_box(Vec::from_iter((0..tasks).map(|n| [n; 4])))));
});

// Two threads that do nothing but answer each other.
rows!(round_trip, [1e5], |row| {
    fn wait_for(word: &AtomicU64, count: u64) {
        for polls in 1_u32.. {
            match word.load(Acquire) {
                seen if seen == count => return,
                // They may share a core.
                _ if polls % 64 == 0 => thread::yield_now(),
                _ => spin_loop(),
            }
        }
    }
    row.time(|trips| {
        let [question, answer]: &[CachePadded<AtomicU64>; 2] = &Default::default();
        thread::scope(|threads| {
            threads.spawn(|| {
                for count in 1..=trips {
                    wait_for(question, count);
                    answer.store(count, Release);
                }
            });
            for count in 1..=trips {
                question.store(count, Release);
                wait_for(answer, count);
            }
        });
    });
});
