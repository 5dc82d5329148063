//! Views of a bounded pool of two, against a model of which tasks wait and run. The model leaves open
//! which view is served first, and holds each start, each refusal and each rest to G16.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use proptest::{collection::vec, prelude::*, sample::Index};
use threadwell::Priority;
use threadwell::generic::{JoinHandle, PoolHandle, ThreadPool};
use threadwell_manual::{Manual, world};

const WORKERS: usize = 2;
/// Level 0 is the pool. Each other is a view of the level that is given here.
const PARENTS: [Option<usize>; 5] = [None, Some(0), Some(0), Some(1), Some(1)];

#[derive(Clone, Copy, Debug)]
enum Op {
    Submit(usize, i8),
    /// Lets a running task end.
    Finish(Index),
    Cancel(Index),
    SetLimit(usize, usize),
    Pause(usize),
    Resume(usize),
}

fn op() -> impl Strategy<Value = Op> {
    let level = || 0..PARENTS.len();
    prop_oneof![
        12 => (level(), -1..=1_i8).prop_map(|(level, priority)| Op::Submit(level, priority)),
        7 => any::<Index>().prop_map(Op::Finish),
        2 => any::<Index>().prop_map(Op::Cancel),
        2 => (1..PARENTS.len(), 1..=3_usize).prop_map(|(view, n)| Op::SetLimit(view, n)),
        1 => level().prop_map(Op::Pause),
        3 => level().prop_map(Op::Resume),
    ]
}

struct Task {
    level: usize,
    /// Lesser ranks start first.
    rank: (Reverse<i8>, usize),
    may_end: Arc<AtomicBool>,
    handle: JoinHandle<(), Manual>,
}

struct Model {
    limits: [usize; PARENTS.len()],
    paused: [bool; PARENTS.len()],
    waiting: Vec<Task>,
    running: Vec<Task>,
}

fn path(level: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(level), |&level| PARENTS[level])
}

impl Model {
    fn is_open(&self, level: usize) -> bool {
        path(level).all(|level| {
            let within = |task: &&Task| path(task.level).any(|it| it == level);
            !self.paused[level] && self.running.iter().filter(within).count() < self.limits[level]
        })
    }

    fn start(&mut self, number: usize) {
        let index = self.waiting.iter().position(|it| it.rank.1 == number);
        let task = self
            .waiting
            .remove(index.expect("G1: only a waiting task starts"));
        assert!(self.is_open(task.level), "G16: over a limit or in a pause");
        let mut peers = self.waiting.iter().filter(|it| it.level == task.level);
        assert!(peers.all(|it| it.rank > task.rank), "G16: out of order");
        self.running.push(task);
    }
}

fn check(capacity: usize, ops: Vec<Op>) {
    let _world = world::Lease;
    let builder = ThreadPool::<Manual>::builder().queue_capacity(capacity);
    let pool = builder.core_threads(WORKERS).build().unwrap();
    pool.prestart();
    let tenant = pool.limited(2);
    let keys = tenant.keyed(1);
    let views = [
        tenant.clone(),
        pool.limited(1),
        keys.key('a'),
        keys.key('b'),
    ];
    let handle = |level: usize| -> &PoolHandle<Manual> {
        level.checked_sub(1).map_or(&pool, |view| &views[view])
    };
    let (paused, waiting, running) = Default::default();
    let limits = [WORKERS, 2, 1, 1, 1];
    let mut model = Model {
        limits,
        paused,
        waiting,
        running,
    };
    let (started, starts) = mpsc::channel();

    for (number, op) in ops.into_iter().enumerate() {
        match op {
            Op::Submit(level, priority) => {
                let (may_end, started) = (Arc::<AtomicBool>::default(), started.clone());
                let (flag, task) = (may_end.clone(), handle(level).task());
                let verdict = task.priority(Priority(priority)).submit(move || {
                    started.send(number).unwrap();
                    world::wait_for(|| flag.load(Relaxed).then_some(()));
                });
                let has_room = model.is_open(level) || model.waiting.len() < capacity;
                assert_eq!(verdict.is_ok(), has_room, "G2, G8");
                let rank = (Reverse(priority), number);
                let task = verdict.map(|handle| Task {
                    level,
                    rank,
                    may_end,
                    handle,
                });
                model.waiting.extend(task);
            }
            Op::Finish(index) if !model.running.is_empty() => {
                let task = model.running.remove(index.index(model.running.len()));
                task.may_end.store(true, Relaxed);
            }
            Op::Cancel(index) if !model.waiting.is_empty() => {
                let task = model.waiting.remove(index.index(model.waiting.len()));
                assert!(task.handle.cancel(), "G7");
            }
            Op::Finish(_) | Op::Cancel(_) => {}
            Op::SetLimit(level, limit) => {
                views[level - 1].set_limit(limit);
                model.limits[level] = limit;
            }
            Op::Pause(level) => (handle(level).pause(), model.paused[level] = true).0,
            Op::Resume(level) => (handle(level).resume(), model.paused[level] = false).0,
        }
        world::settle();
        starts.try_iter().for_each(|number| model.start(number));
        let could_start = model.waiting.iter().any(|it| model.is_open(it.level));
        assert!(
            !could_start,
            "G16: a task waits beside a permit and a worker"
        );
        let stats = pool.stats();
        assert_eq!(stats.queued, model.waiting.len(), "G12");
        assert_eq!(stats.active, model.running.len(), "G12");
    }

    model.waiting.sort_by_key(|task| task.rank);
    let jobs = pool.shutdown_now();
    let waiting = model.waiting.iter().map(|task| task.handle.id());
    assert!(
        jobs.iter().map(|job| job.id()).eq(waiting),
        "G16: a stop returns them"
    );
    (model.running.iter()).for_each(|task| task.may_end.store(true, Relaxed));
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn views_keep_their_limits_order_and_capacity(capacity in 0..12_usize, ops in vec(op(), 0..80)) {
        check(capacity, ops);
    }
}
