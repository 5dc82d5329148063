//! The ways to get results back on a thread: handles, scopes, maps and groups.

use std::hint::black_box;
use std::thread;

use futures::{StreamExt, stream};
use rayon::iter::{ParallelBridge, ParallelIterator};
use threadwell::{Group, JoinHandle, ThreadPool};
use tokio::task::JoinSet;

use crate::harness::{pool, rayon_pool, tokio_runtime};

rows!(join_each, [1e3, 2e4], |row| {
    let pool = pool();
    row.time_sum(|tasks| {
        (0..tasks)
            .map(|n| pool.submit(move || n).unwrap().join().unwrap())
            .sum()
    });
});

rows!(join_all, [1e3, 5e5], |row| {
    let pool = pool();
    row.time_sum(|tasks| {
        let handles: Vec<_> = (0..tasks)
            .map(|n| pool.submit(move || n).unwrap())
            .collect();
        handles
            .into_iter()
            .map(|handle| handle.join().unwrap())
            .sum()
    });
});

// Against `join_all`: half of the tasks are continuations of the other half.
rows!(then_all, [1e3, 5e5], |row| {
    let pool = pool();
    row.time_sum(|tasks| {
        let pair = |n| {
            pool.submit(move || n)
                .unwrap()
                .then(&pool, move |it| it.unwrap() + n + 1)
        };
        let handles: Vec<_> = (0..tasks).step_by(2).map(|n| pair(n).unwrap()).collect();
        handles.into_iter().map(|it| it.join().unwrap()).sum()
    });
});

// Against `join_each`: each task follows the one before.
rows!(then_chain, [1e3, 5e5], |row| {
    let pool = pool();
    row.time_sum(|tasks| {
        let link = |task: JoinHandle<u64>, n| task.then(&pool, move |sum| sum.unwrap() + n);
        let tail = (1..tasks).try_fold(pool.submit(|| 0).unwrap(), link);
        tail.unwrap().join().unwrap()
    });
});

rows!(scope, [1e1, 1e3, 1e6], |row| {
    let pool = pool();
    row.time_sum(|tasks| {
        fill(tasks, |slots| {
            pool.scope(|s| {
                for (slot, n) in slots.iter_mut().zip(0..) {
                    s.execute(move || *slot = n).unwrap();
                }
            });
        })
    });
});

rows!(scope_peer_rayon, [1e1, 1e3, 1e6], |row| {
    let pool = rayon_pool();
    row.time_sum(|tasks| {
        fill(tasks, |slots| {
            pool.in_place_scope(|s| {
                for (slot, n) in slots.iter_mut().zip(0..) {
                    s.spawn(move |_| *slot = n);
                }
            });
        })
    });
});

// A thread for each task.
rows!(scope_peer_std, [1e1, 1e3], |row| {
    row.time_sum(|tasks| {
        fill(tasks, |slots| {
            thread::scope(|s| {
                for (slot, n) in slots.iter_mut().zip(0..) {
                    s.spawn(move || *slot = n);
                }
            });
        })
    });
});

rows!(scope_handles, [1e3, 5e5], |row| {
    let pool = pool();
    row.time_sum(|tasks| {
        pool.scope(|s| {
            let handles: Vec<_> = (0..tasks).map(|n| s.submit(move || n).unwrap()).collect();
            handles
                .into_iter()
                .map(|handle| handle.join().unwrap())
                .sum()
        })
    });
});

// Divide and conquer, with a scope for each split.
rows!(scope_nested, [1e3, 2e5], |row| {
    fn sum(pool: &ThreadPool, from: u64, to: u64) -> u64 {
        if to - from == 1 {
            return from;
        }
        let (middle, mut upper) = (from.midpoint(to), 0);
        let lower = pool.scope(|s| {
            s.execute(|| upper = sum(pool, middle, to)).unwrap();
            sum(pool, from, middle)
        });
        lower + upper
    }
    let pool = pool();
    row.time_sum(|tasks| sum(&pool, 0, tasks));
});

rows!(scope_nested_handles, [1e3, 2e5], |row| {
    fn sum(pool: &ThreadPool, from: u64, to: u64) -> u64 {
        if to - from == 1 {
            return from;
        }
        let middle = from.midpoint(to);
        pool.scope(|s| {
            let upper = s.submit(move || sum(pool, middle, to)).unwrap();
            sum(pool, from, middle) + upper.join().unwrap()
        })
    }
    let pool = pool();
    row.time_sum(|tasks| sum(&pool, 0, tasks));
});

rows!(scope_nested_peer_rayon_scope, [1e3, 2e5], |row| {
    fn sum(from: u64, to: u64) -> u64 {
        if to - from == 1 {
            return from;
        }
        let (middle, mut upper) = (from.midpoint(to), 0);
        let lower = rayon::scope(|s| {
            s.spawn(|_| upper = sum(middle, to));
            sum(from, middle)
        });
        lower + upper
    }
    let pool = rayon_pool();
    row.time_sum(|tasks| pool.install(|| sum(0, tasks)));
});

rows!(scope_nested_peer_rayon_join, [1e3, 2e5], |row| {
    fn sum(from: u64, to: u64) -> u64 {
        if to - from == 1 {
            return from;
        }
        let middle = from.midpoint(to);
        let (lower, upper) = rayon::join(|| sum(from, middle), || sum(middle, to));
        lower + upper
    }
    let pool = rayon_pool();
    row.time_sum(|tasks| pool.install(|| sum(0, tasks)));
});

rows!(map, [1e3, 1e5], |row| {
    let pool = pool();
    row.time_sum(|tasks| pool.map(0..tasks, black_box).map(Result::unwrap).sum());
});

rows!(map_unordered, [1e3, 1e5], |row| {
    let pool = pool();
    row.time_sum(|tasks| {
        pool.map(0..tasks, black_box)
            .unordered()
            .map(Result::unwrap)
            .sum()
    });
});

rows!(map_window_1024, [1e3, 5e5], |row| {
    let pool = pool();
    row.time_sum(|tasks| {
        pool.map(0..tasks, black_box)
            .window(1024)
            .map(Result::unwrap)
            .sum()
    });
});

// As `map` does, it keeps 32 items under way and gives their results in order.
rows!(map_peer_tokio_buffered, [1e3, 1e5], |row| {
    let runtime = tokio_runtime();
    row.time_sum(|tasks| {
        let handles = stream::iter(0..tasks).map(|n| runtime.spawn_blocking(move || n));
        let add = async |sum, result: Result<u64, _>| sum + result.unwrap();
        runtime.block_on(handles.buffered(32).fold(0, add))
    });
});

// Its workers take the items and add up the results themselves, in no order.
rows!(map_peer_rayon_par_bridge, [1e3, 5e5], |row| {
    let pool = rayon_pool();
    row.time_sum(|tasks| pool.install(|| (0..tasks).par_bridge().map(black_box).sum()));
});

rows!(group, [1e3, 5e5], |row| {
    let pool = pool();
    row.time_sum(|tasks| group_of(&pool, tasks, |n| n).map(Result::unwrap).sum());
});

rows!(group_try_join_all, [1e3, 5e5], |row| {
    let pool = pool();
    row.time_sum(|tasks| {
        group_of(&pool, tasks, Ok::<_, ()>)
            .try_join_all()
            .unwrap()
            .iter()
            .sum()
    });
});

// Only the last task succeeds.
rows!(group_first_ok, [1e3, 5e5], |row| {
    let pool = pool();
    row.time(|tasks| {
        let group = group_of(
            &pool,
            tasks,
            move |n| if n + 1 == tasks { Ok(n) } else { Err(()) },
        );
        assert_eq!(group.first_ok().unwrap(), tasks - 1);
    });
});

rows!(group_peer_tokio_join_set, [1e3, 2e5], |row| {
    let runtime = tokio_runtime();
    row.time_sum(|tasks| {
        runtime.block_on(async {
            let mut set = JoinSet::new();
            (0..tasks).for_each(|n| _ = set.spawn_blocking(move || n));
            set.join_all().await.iter().sum()
        })
    });
});

/// Lends `write` one slot for each task, and adds them up.
fn fill(tasks: u64, write: impl FnOnce(&mut [u64])) -> u64 {
    let mut slots = vec![0; tasks as usize];
    write(&mut slots);
    slots.iter().sum()
}

fn group_of<T: Send + 'static>(
    pool: &ThreadPool,
    tasks: u64,
    task: impl Fn(u64) -> T + Copy + Send + 'static,
) -> Group<T> {
    let mut group = pool.group();
    (0..tasks).for_each(|n| _ = group.submit(move || task(n)).unwrap());
    group
}
