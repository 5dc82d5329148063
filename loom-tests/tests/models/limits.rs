//! G16, generated: each scene of a serial view, with each pair of operations.
//!
//! The judge's replica knows no limits, so these programs have a ledger of their own.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use threadwell::Priority;
use threadwell_loom_tests::*;

/// Out of the checker's sight, and never held across one of its steps.
#[derive(Default)]
struct Ledger {
    running: usize,
    /// Those whose submission has returned.
    accepted: Vec<usize>,
    /// Those of normal priority that have begun.
    started: Vec<usize>,
    /// For each task, those that were accepted before its submission began.
    after: Vec<Vec<usize>>,
    probes: Vec<Probe>,
    /// Those that may rightly never run.
    excused: Vec<usize>,
    all_excused: bool,
    queued: Option<CancelHandle>,
}

struct World {
    pool: PoolHandle,
    keys: Keyed<u8>,
    ledger: Arc<Mutex<Ledger>>,
}

impl World {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    /// The key comes and goes.
    fn view(&self) -> View {
        self.keys.key(0)
    }

    fn submit(
        &self,
        priority: Priority,
        body: impl FnOnce() + Send + 'static,
    ) -> Option<(usize, JoinHandle<()>)> {
        let (probe, shared, mut ledger) = (Probe::new("task"), self.ledger.clone(), self.ledger());
        let number = ledger.probes.len();
        let before = ledger.accepted.clone();
        ledger.after.push(before);
        ledger.probes.push(probe.clone());
        drop(ledger);
        let task = probe.doing(move || {
            let mut ledger = shared.lock().unwrap();
            ledger.running += 1;
            assert_eq!(ledger.running, 1, "G16: two tasks of a serial view overlap");
            let overtaken = |later: &usize| ledger.after[*later].contains(&number);
            assert!(!ledger.started.iter().any(overtaken), "G16: out of order");
            if priority == Priority::NORMAL {
                ledger.started.push(number);
            }
            drop(ledger);
            yield_now();
            body();
            shared.lock().unwrap().running -= 1;
        });
        let handle = self.view().task().priority(priority).submit(task).ok();
        match handle {
            Some(_) => self.ledger().accepted.push(number),
            None => self.ledger().excused.push(number),
        }
        Some((number, handle?))
    }
}

type Operation = (&'static str, fn(&World));

const OPERATIONS: [Operation; 9] = [
    ("submit", |it| drop(it.submit(Priority::NORMAL, || {}))),
    ("submit_urgent", |it| drop(it.submit(Priority::HIGH, || {}))),
    ("cancel_queued", cancel_queued),
    ("join_from_a_task", join_from_a_task),
    ("pause_view", |it| (it.view().pause(), it.view().resume()).1),
    ("pause_pool", |it| (it.pool.pause(), it.pool.resume()).1),
    ("execute_on_pool", |it| _ = it.pool.execute(|| {})),
    ("shutdown", |it| (it.keys.pause(), it.pool.shutdown()).1),
    ("stop", |it| {
        it.ledger().all_excused = true;
        drop(it.pool.shutdown_now());
    }),
];

fn cancel_queued(it: &World) {
    let queued = it.ledger().queued.clone();
    if queued.is_some_and(|task| task.cancel()) {
        let mut ledger = it.ledger();
        assert!(!ledger.probes[1].has_begun(), "G7: a cancelled task ran");
        ledger.excused.push(1);
    }
}

fn join_from_a_task(it: &World) {
    if let Some((_, handle)) = it.submit(Priority::NORMAL, || {}) {
        let join = || assert!(!handle.join().is_err_and(|it| it.is_deadlock()), "G16");
        _ = it.pool.task().no_wait().execute(join);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    /// No worker and no key. A spawn may be refused, and a worker may time out.
    Cold,
    /// One task ends during the race, and a second is behind it.
    Ending,
}

fn run(builder: fn() -> Builder, start: Start, operations: [Operation; 2]) {
    // Loom has room for three workers beside the racing threads.
    let spawns = AtomicU32::new(0);
    let builder = builder().before_spawn(move || match spawns.fetch_add(1, Relaxed) {
        0..3 => Ok(()),
        _ => Err("out of threads".into()),
    });
    let owner = builder.build().unwrap();
    let (pool, keys, ledger) = (owner.handle(), owner.keyed(1), Arc::default());
    let (world, gate) = (Arc::new(World { pool, keys, ledger }), Gate::default());
    if start == Start::Ending {
        owner.prestart();
        world.submit(Priority::NORMAL, gate.task()).unwrap();
        settle();
        let (_, queued) = world.submit(Priority::NORMAL, || {}).unwrap();
        let queued = queued.cancel_handle();
        world.ledger().queued = Some(queued);
    }
    let policy = owner.snapshot().settings.when_full;
    race(|| {
        let other = world.clone();
        let other = spawn(move || operations[1].1(&other));
        gate.open();
        operations[0].1(&world);
        other.join();
    });

    let stats = owner.stats();
    assert_eq!((stats.active, stats.queued), (0, 0), "G16: a task is stuck");
    let (mut ledger, mut lost) = (world.ledger(), 0);
    for (number, probe) in ledger.probes.iter().enumerate() {
        probe.assert_ran_if(probe.has_begun());
        lost += u64::from(!probe.has_begun() && !ledger.excused.contains(&number));
    }
    let evicts = policy == Some(WhenFull::DiscardOldest);
    assert!(
        ledger.all_excused || lost <= u64::from(evicts) * stats.discarded,
        "G1"
    );
    let queued = ledger.queued.take();
    drop(ledger);
    drop(queued);
    assert_eq!(world.keys.keys_in_use(), 0, "G16: an idle key is kept");
}

fn check(builder: fn() -> Builder, start: Start) {
    let filter = std::env::var("MODEL_FILTER").unwrap_or_default();
    let mut executions = 0;
    for (place, &a) in OPERATIONS.iter().enumerate() {
        for &b in &OPERATIONS[place..] {
            let name = format!("{}+{}", a.0, b.0);
            if name.contains(filter.trim()) {
                println!("MODEL_FILTER={name}");
                let mishaps = u32::from(start == Start::Cold);
                let model = Model::new().staged().fuse_locks(true).show_pool_steps();
                let model = model.preemptions(Some(if effort() > 1 { 2 } else { 1 }));
                let model = model.schedules(40 * effort() as usize);
                let model = model.faults(Fault::KeepAliveExpiry, mishaps);
                let model = model.faults(Fault::RefusedSpawn, mishaps);
                executions += model.check(move || run(builder, start, [a, b])).executions;
            }
        }
    }
    let bound = if cfg!(loom) { "1" } else { "sampled" };
    println!("explored|G1 G7 G16|{bound}|45|{executions}");
}

#[test]
fn pairs_on_a_pool_with_no_worker() {
    check(|| sized(0, 1), Start::Cold);
}

#[test]
fn pairs_as_a_task_ends_beside_an_idle_worker() {
    check(|| sized(2, 2), Start::Ending);
}

#[test]
fn pairs_on_a_full_pool_that_blocks() {
    check(
        || sized(2, 2).queue_capacity(1).when_full(WhenFull::Block),
        Start::Ending,
    );
}

#[test]
fn pairs_on_a_full_pool_that_evicts() {
    check(
        || {
            sized(1, 1)
                .queue_capacity(1)
                .when_full(WhenFull::DiscardOldest)
        },
        Start::Ending,
    );
}

#[test]
fn one_of_two_tasks_that_join_behind_their_own_limit_fails() {
    let model = Model::new().staged().fuse_locks(true).preemptions(Some(2));
    model.covers(&[G10, G16], || {
        let pool = warm(sized(2, 2), 2);
        let (view, gates) = (pool.limited(2), [Gate::default(), Gate::default()]);
        let tasks = gates.clone().map(|gate| {
            let own = view.clone();
            let join = move || (gate.wait(), own.submit(|| {}).unwrap().join()).1;
            view.submit(join).unwrap()
        });
        settle();
        race(|| gates.iter().for_each(Gate::open));
        let errors = tasks.into_iter().filter_map(|it| it.join().unwrap().err());
        let errors: Vec<_> = errors.map(|error| error.is_deadlock()).collect();
        assert_eq!(errors, [true]);
    });
}

#[test]
fn workers_that_wait_for_room_in_a_view_come_to_rest() {
    let model = Model::new().staged().preemptions(Some(2));
    model.covers(&[G8, G16], || {
        let builder = sized(3, 3).queue_capacity(0);
        let pool = warm(builder.when_full(WhenFull::Block), 3);
        let (serial, starts) = (pool.limited(1), [Gate::default(), Gate::default()]);
        let holder = occupy(&serial);
        let tasks = [Probe::new("first"), Probe::new("second")];
        for (task, start) in tasks.iter().zip(&starts) {
            let (serial, wait, task) = (serial.clone(), start.task(), task.task());
            pool.execute(move || (wait(), serial.execute(task).unwrap()).1)
                .unwrap();
        }
        race(|| starts.iter().for_each(Gate::open));
        holder.open();
        settle();
        tasks.iter().for_each(|task| task.assert_ran_if(true));
    });
}
