//! One model: a scene, a submission with its options, and a rival.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use threadwell::platform::Platform;
use threadwell_loom_tests::*;

use crate::ledger::{Entry, Ledger, Token, Verdict};
use crate::rivals::Rival;
use crate::ways::Way;

pub const HOUR: Duration = Duration::from_hours(1);

pub struct Scene {
    pub name: &'static str,
    /// Core size and max.
    pub sizes: (usize, usize),
    pub bound: Option<(usize, WhenFull)>,
    pub fillers: &'static [Filler],
}

/// A task that the scene submits to the target, if there is room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filler {
    /// It is over before the race.
    Ended,
    /// It ends as the race begins.
    Ending,
    /// The same, but it is under no limit.
    EndingOnPool,
    /// It outlasts the race.
    Long,
    /// The rival may cancel it.
    Brief,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Pool,
    /// With a limit of one.
    View,
    /// The same, under a wider limit. It comes and goes.
    Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Time {
    Now,
    Delay,
    Expiry,
    Timeout,
}

/// Who submits: a thread, or a task of the target, of the pool or of another pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    Outside,
    Target,
    Pool,
    OtherPool,
}

impl Caller {
    pub const ALL: [Self; 4] = [Self::Outside, Self::Target, Self::Pool, Self::OtherPool];
}

#[derive(Clone, Copy)]
pub struct Program {
    pub scene: &'static Scene,
    pub way: &'static Way,
    pub target: Target,
    pub time: Time,
    pub caller: Caller,
    pub rival: &'static Rival,
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scene, way, rival) = (self.scene.name, self.way.name, self.rival.name);
        let (target, time, caller) = (self.target, self.time, self.caller);
        write!(f, "{scene}/{way}+{rival}/{target:?}/{time:?}/{caller:?}")
    }
}

impl Scene {
    /// How often a thread is refused, and a worker times out.
    pub fn mishaps(&self) -> u32 {
        self.fillers.is_empty().into()
    }
}

pub struct World {
    pub program: Program,
    pub pool: PoolHandle,
    pub ledger: Arc<Ledger>,
    /// Made when it is first needed.
    view: OnceLock<View>,
    pub keys: Option<Keyed<u8>>,
    pub queued: Mutex<Option<(usize, CancelHandle)>>,
    /// The task that submits, if it is one.
    pub caller: Mutex<Option<CancelHandle>>,
    /// A thread is submitting a task that is under no limit.
    pub submits_to_pool: AtomicBool,
}

impl World {
    pub fn target(&self) -> PoolHandle {
        match (self.program.target, &self.keys) {
            (_, Some(keys)) => keys.key(0).handle(),
            (Target::Pool, _) => self.pool.handle(),
            _ => {
                let new = self.view.get().is_none().then(|| self.pool.limited(1));
                self.view.get_or_init(|| new.unwrap()).handle()
            }
        }
    }

    /// For a task of the target that has these times.
    pub fn token(&self, time: Time) -> Token {
        self.ledger.open(Entry {
            serial: self.program.target != Target::Pool,
            keeps_order: time != Time::Delay,
            due: match time {
                Time::Delay => Checker::now() + HOUR,
                _ => Duration::ZERO,
            },
            excused: matches!(time, Time::Expiry | Time::Timeout),
            ..Entry::default()
        })
    }

    /// Notes the verdict on a task.
    pub fn submitted<T, E>(&self, task: usize, result: Result<T, E>) -> Option<T> {
        let verdict = result
            .as_ref()
            .map_or(Verdict::Refused, |_| Verdict::Accepted);
        self.ledger.book().tasks[task].verdict = Some(verdict);
        result.ok()
    }

    /// Has the scene's own task do `work` on the target, or with `None` on the pool.
    fn fill(
        &self,
        on: Option<PoolHandle>,
        work: impl FnOnce() + Send + 'static,
    ) -> Option<(usize, CancelHandle)> {
        let token = match on {
            Some(_) => self.token(Time::Now),
            None => self.ledger.open(Entry::default()),
        };
        let (number, on) = (token.1, on.unwrap_or_else(|| self.pool.handle()));
        let handle = self.submitted(number, on.task().no_wait().submit(move || token.run(work)));
        settle();
        Some((number, handle?.cancel_handle()))
    }

    /// Every other thread sleeps, so nothing may wait that could go on.
    fn assert_at_rest(&self) {
        let stats = self.pool.stats();
        let book = self.ledger.book();
        let load = stats.active + stats.queued + stats.scheduled;
        assert!(load <= book.alive(), "G12: a task that is over is counted");
        if stats.active < stats.threads {
            let limited = book.running > 0;
            assert!(
                stats.queued == 0 || limited,
                "G4: a task waits beside an idle worker"
            );
            let waits = self.submits_to_pool.load(Relaxed);
            assert!(!waits, "G8: a submitter waits beside an idle worker");
        }
    }
}

impl Program {
    pub fn makes_sense(&self) -> bool {
        let is_twin = (self.caller, self.target) == (Caller::Pool, Target::Pool);
        !is_twin && self.way.suits(self) && self.rival.suits(self)
    }

    fn build(self, threads: &Threads, freed: &Arc<AtomicUsize>) -> ThreadPool {
        let (core, max) = self.scene.sizes;
        let mut builder = sized(core, max).time_tasks(self.target == Target::View);
        if let Some((capacity, policy)) = self.scene.bound {
            builder = builder.queue_capacity(capacity).when_full(policy);
        }
        let freed = freed.clone();
        let freed = OnDrop(move || _ = freed.fetch_add(1, Relaxed));
        let builder = builder.on_thread_start(move || _ = &freed);
        threads.watch(builder).build().unwrap()
    }

    pub fn run(self) {
        let outside = usize::from(self.caller == Caller::Outside);
        let other_pool = (self.caller == Caller::OtherPool).then(|| ThreadPool::new(1));
        let own_threads = outside + other_pool.iter().len() + usize::from(self.rival.waits());
        let threads = Threads::with_clients(own_threads);
        let freed = Arc::default();
        let owner = self.build(&threads, &freed);
        let world = Arc::new(World {
            program: self,
            pool: owner.handle(),
            ledger: Ledger::new(),
            view: OnceLock::new(),
            keys: (self.target == Target::Key).then(|| owner.limited(2).keyed(1)),
            queued: Mutex::new(None),
            caller: Mutex::new(None),
            submits_to_pool: AtomicBool::new(false),
        });
        let (starts, holds) = self.set_scene(&world, other_pool.as_deref());

        let mut clients = Vec::new();
        race(|| {
            let client = |act: fn(&World)| {
                let world = world.clone();
                spawn(move || act(&world))
            };
            clients.extend((outside > 0).then(|| client(self.way.run)));
            clients.extend(self.rival.waits().then(|| client(self.rival.run)));
            starts.iter().for_each(Gate::open);
            if !self.rival.waits() {
                (self.rival.run)(&world);
            }
        });
        world.assert_at_rest();

        // A lost wake-up is a deadlock here, where no shutdown makes up for it.
        holds.iter().for_each(Gate::open);
        clients.into_iter().for_each(Thread::join);
        drop(other_pool);
        owner.wait_idle(FOREVER).unwrap();
        settle();
        let stats = owner.stats();
        let load = (stats.active, stats.queued, stats.scheduled);
        assert_eq!(load, (0, 0, 0), "G12: an idle pool has no task");
        drop(owner);
        threads.await_all(&world.pool);
        world.ledger.balance(stats.discarded);
        drop(world.queued.lock().unwrap().take());
        drop(world.caller.lock().unwrap().take());
        let keys = world.keys.as_ref().map_or(0, Keyed::keys_in_use);
        assert_eq!(keys, 0, "G16: an idle key is kept");
        drop(world);
        assert_eq!(freed.load(Relaxed), 1, "a pool that nobody holds is freed");
    }

    /// Gives the gates that open as the race begins, and those that open after it.
    fn set_scene(
        self,
        world: &Arc<World>,
        other_pool: Option<&PoolHandle>,
    ) -> (Vec<Gate>, Vec<Gate>) {
        let (mut starts, mut holds) = (Vec::new(), Vec::new());
        let gate = |gates: &mut Vec<Gate>| {
            gates.push(Gate::default());
            gates[gates.len() - 1].task()
        };
        if self.caller != Caller::Outside {
            let (start, own) = (gate(&mut starts), world.clone());
            let on = (self.caller == Caller::Target).then(|| world.target());
            let work = move || (start(), (self.way.run)(&own)).1;
            *world.caller.lock().unwrap() = match other_pool {
                Some(pool) => Some(pool.submit(work).unwrap().cancel_handle()),
                None => world.fill(on, work).map(|(_, handle)| handle),
            };
            settle();
        }
        for filler in self.scene.fillers {
            let on = (*filler != Filler::EndingOnPool).then(|| world.target());
            match filler {
                Filler::Ended => drop(world.fill(on, || ())),
                Filler::Ending | Filler::EndingOnPool => drop(world.fill(on, gate(&mut starts))),
                Filler::Long => drop(world.fill(on, gate(&mut holds))),
                Filler::Brief => {
                    let mut queued = world.fill(on, || ());
                    std::mem::swap(&mut queued, &mut world.queued.lock().unwrap());
                }
            }
        }
        let mut book = world.ledger.book();
        book.ended_in_scene = book.tasks.len() - book.alive();
        (starts, holds)
    }
}
