#![cfg(any(loom, feature = "shuttle"))]

use own_model::platform::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use own_model::platform::{ThreadPool, model, spawn, sync::Arc};
use own_model::{Cache, Serial, Version};

fn pool() -> ThreadPool {
    let builder = ThreadPool::builder().core_threads(2).max_threads(2);
    builder.thread_name("pool").build().unwrap()
}

fn two_clients(client: impl Fn() + Clone + Send + 'static) {
    for client in [spawn(client.clone()), spawn(client)] {
        client.join();
    }
}

fn every_job_runs(version: Version) {
    model(move || {
        let (pool, runs) = (pool(), Arc::new(AtomicUsize::new(0)));
        let (serial, counter) = (Serial::new(pool.handle(), version), runs.clone());
        two_clients(move || {
            let counter = counter.clone();
            serial.execute(move || _ = counter.fetch_add(1, SeqCst));
        });
        drop(pool);
        assert_eq!(runs.load(SeqCst), 2, "jobs that ran");
    });
}

fn both_callers_get_one_load(version: Version) {
    model(move || {
        let (pool, loads) = (pool(), Arc::new(AtomicUsize::new(0)));
        let cache = Cache::new(pool.handle(), version);
        two_clients(move || {
            let loads = loads.clone();
            let load = move || loads.fetch_add(1, SeqCst) as u32;
            assert_eq!(cache.get(7, load), 0, "loads before this one");
        });
    });
}

#[test]
fn fixed_serial_executor() {
    every_job_runs(Version::Fixed);
}

#[test]
fn fixed_cache() {
    both_callers_get_one_load(Version::Fixed);
}

#[test]
#[ignore = "it fails, to show a failed assertion"]
fn racy_serial_executor() {
    every_job_runs(Version::Racy);
}

#[test]
#[ignore = "it fails, to show a deadlock"]
fn racy_cache() {
    both_callers_get_one_load(Version::Racy);
}
