//! Making a pool, starting its workers, and ending it with every thread joined.

use std::hint::black_box;
use std::thread;

use divan::bench;
use threadwell::ThreadPool;

const SIZES: [usize; 3] = [2, 64, 512];

#[bench(max_time = 0.5)]
fn never_used() {
    drop(black_box(ThreadPool::new(2)));
}

#[bench(max_time = 0.5)]
fn one_task() {
    assert_eq!(ThreadPool::new(2).submit(|| 1).unwrap().join().unwrap(), 1);
}

#[bench(args = SIZES, max_time = 0.5)]
fn workers(workers: usize) {
    assert_eq!(ThreadPool::new(workers).prestart(), workers);
}

#[bench(args = SIZES, max_time = 0.5)]
fn workers_peer_rayon(workers: usize) {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(workers);
    builder.build_scoped(|thread| thread.run(), |_| ()).unwrap();
}

#[bench(args = SIZES, max_time = 0.5)]
fn workers_peer_std(workers: usize) {
    let threads: Vec<_> = (0..workers).map(|_| thread::spawn(|| ())).collect();
    threads
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
}
