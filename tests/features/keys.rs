//! G16: a limit for each key.

use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use threadwell::ThreadPool;

use crate::limits::{Overlap, assert_runs_exactly};
use crate::support::*;

#[test]
fn blocked_key_holds_up_no_other() {
    let (pool, count) = (ThreadPool::new(2), Counter::default());
    let keys = pool.keyed::<u32>(1);
    let gate = occupy(&keys.key(0), 1);
    (0..100).for_each(|_| keys.key(0).execute(count.task()).unwrap());
    assert!((1..1000).all(|key| run(&keys.key(key), move || key) == key));
    assert_eq!(count.get(), 0);
    gate.open();
    settle(&pool);
    assert_eq!(count.get(), 100);
}

#[test]
fn key_that_is_removed_and_made_again_runs_alone_and_in_order() {
    let (pool, overlap) = (ThreadPool::new(2), Overlap::default());
    let (keys, logs) = (pool.keyed::<()>(1), [Log::new(), Log::new()]);
    thread::scope(|threads| {
        for log in &logs {
            threads.spawn(|| {
                for n in 0..3000 {
                    let (overlap, task) = (overlap.clone(), log.task(n));
                    let task = keys.key(()).submit(move || overlap.during(task)).unwrap();
                    // The key falls idle just as the next task comes.
                    if n % 2 == 0 {
                        task.join().unwrap();
                    }
                }
            });
        }
    });
    settle(&pool);
    assert!(logs.iter().all(|log| log.entries().into_iter().eq(0..3000)));
    assert_eq!((overlap.most(), keys.keys_in_use()), (1, 0));
}

#[test]
fn handle_that_is_kept_does_not_keep_its_key() {
    let (pool, gate) = busy(2, threadwell::WhenFull::DiscardOldest);
    let keys = pool.keyed::<u8>(1);
    let handles = [0, 1, 2].map(|key| keys.key(key).submit(|| {}).unwrap());
    assert!(handles[1].cancel());
    assert_eq!(keys.keys_in_use(), 1);
    gate.open();
    settle(&pool);
    assert_eq!(keys.keys_in_use(), 0);
}

#[test]
fn key_keeps_its_own_limit_or_pause_until_that_is_undone() {
    let pool = ThreadPool::new(4);
    let keys = pool.keyed::<&str>(1);
    keys.key("wide").set_limit(3);
    keys.key("paused").pause();
    assert_runs_exactly(&keys.key("wide"), 3);
    assert!(keys.key("paused").is_paused());
    keys.set_limit(2);
    assert_runs_exactly(&keys.key("new"), 2);
    keys.resume();
    settle(&pool);
    assert_eq!(keys.keys_in_use(), 0);
}

#[test]
fn key_whose_hash_or_drop_panics_harms_no_other() {
    #[derive(Clone, PartialEq, Eq)]
    struct Key(u8);
    impl Hash for Key {
        fn hash<H: Hasher>(&self, _: &mut H) {
            (self.0 == 0).then(fail);
        }
    }
    impl Drop for Key {
        fn drop(&mut self) {
            (self.0 == 1 && !thread::panicking()).then(fail);
        }
    }
    let pool = ThreadPool::new(1);
    let (keys, gate) = (pool.keyed::<Key>(1), Gate::default());
    keys.key(Key(1)).execute(gate.task()).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| keys.key(Key(0)))).is_err());
    gate.open();
    assert_eq!(run(&keys.key(Key(2)), || 2), 2);
    settle(&pool);
    assert_eq!(keys.keys_in_use(), 0);
}
