//! One execution's pool, with hooks that report to the judge, and what its actors share.

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use threadwell::platform::{Platform, SpawnError, Word};
use threadwell::{Job, Rejected};
use threadwell_loom_tests::judge::{Fact, Hook, Outcome, Settings, Task};
use threadwell_loom_tests::*;

use crate::actor::Handle;
use crate::scenes::Part;

pub struct World {
    pub pool: PoolHandle,
    pub system: Arc<System>,
    shared: Mutex<Shared>,
}

/// What actors leave for each other, and for the end.
#[derive(Default)]
pub struct Shared {
    pub owner: Option<ThreadPool>,
    /// The scene's last running task that has a handle, and its last queued one.
    pub running: Option<Arc<Handle>>,
    pub queued: Option<Arc<Handle>>,
    /// Handles of tasks that have ended.
    pub ended: Vec<Handle>,
    pub last_queued: Option<Task>,
    /// Jobs that their holder neither runs nor drops until the end.
    pub jobs: Vec<Job>,
    /// Where long tasks wait. `None` once they have been let go.
    pub holds: Option<Vec<Gate>>,
    /// How many more tasks may panic.
    pub panics: u32,
}

/// What the pool's hooks hold. It does not hold the pool.
pub struct System {
    witness: <Checker as Platform>::Word,
    threads: AtomicUsize,
    /// The next spawn waits here.
    pub slow_spawn: Mutex<Option<Gate>>,
    /// The first job that the handler got, in a pool that has one. It refuses the others.
    pub handed: Mutex<Handed>,
    refuses_threads: AtomicBool,
    /// Whether hooks take time, in which other threads can run.
    racing: AtomicBool,
}

pub enum Handed {
    NotYet,
    Kept(Job),
    Taken,
}

impl System {
    fn on_full(&self, job: Job) -> Result<(), Rejected> {
        self.foreign_code();
        let mut handed = self.handed.lock().unwrap();
        if let Handed::NotYet = *handed {
            note(Fact::Handed);
            *handed = Handed::Kept(job);
            return Ok(());
        }
        drop(handed);
        Err(job.refuse())
    }

    pub fn take_job(&self) -> Option<Job> {
        match mem::replace(&mut *self.handed.lock().unwrap(), Handed::Taken) {
            Handed::Kept(job) => Some(job),
            Handed::NotYet | Handed::Taken => None,
        }
    }
    /// Takes a moment in which other threads can run.
    ///
    /// Loom reorders only steps that conflict, so all who call this touch one word.
    pub fn foreign_code(&self) {
        assert_eq!(
            locks_held(),
            0,
            "G9: foreign code runs under one of the pool's locks"
        );
        // Under loom, a scheduling point while unwinding would poison other threads' locks.
        if self.racing.load(Relaxed) && !std::thread::panicking() {
            self.witness.load();
        }
    }

    /// Notes something that foreign code does. A note alone is no step.
    pub fn witness(&self, fact: Fact) {
        self.foreign_code();
        note(fact);
    }

    pub fn set_racing(&self, racing: bool) {
        self.racing.store(racing, Relaxed);
        self.refuses_threads.store(false, Relaxed);
    }

    pub fn refuse_threads(&self) {
        self.refuses_threads.store(true, Relaxed);
    }

    pub fn spare_threads(&self) -> usize {
        MOST_THREADS - self.threads.load(Relaxed)
    }

    pub fn claim_threads(&self, threads: usize) {
        assert!(
            threads <= self.spare_threads(),
            "the scene leaves too few threads"
        );
        self.threads.fetch_add(threads, Relaxed);
    }

    /// Refuses the thread that loom has no room for, as a system at its limit would.
    fn before_spawn(&self) -> Result<(), SpawnError> {
        assert_eq!(
            locks_held(),
            0,
            "G9: a spawn happens under one of the pool's locks"
        );
        let slow = self.slow_spawn.lock().unwrap().take();
        if let Some(gate) = slow {
            gate.wait();
        }
        if self.spare_threads() == 0 || self.refuses_threads.load(Relaxed) {
            return Err("there are no more threads".into());
        }
        self.claim_threads(1);
        note(Fact::Spawns);
        Ok(())
    }
}

impl World {
    pub fn new(settings: Settings, parts: &[Part]) -> Arc<Self> {
        let system = Arc::new(System {
            witness: Word::new(0),
            threads: AtomicUsize::new(0),
            slow_spawn: Mutex::new(None),
            handed: Mutex::new(Handed::NotYet),
            refuses_threads: AtomicBool::new(false),
            racing: AtomicBool::new(false),
        });
        note(Fact::Built(settings));
        let mut builder = with_hooks(builder(settings), &system);
        if parts.contains(&Part::Handed) {
            let system = system.clone();
            builder = builder.on_full(move |job| system.on_full(job));
        }
        if parts.contains(&Part::NoInlineStack) {
            builder = builder.inline_stack(0);
        }
        let owner = builder.build().unwrap();
        let pool = owner.handle();
        let shared = Mutex::new(Shared {
            owner: Some(owner),
            holds: Some(Vec::new()),
            ..Shared::default()
        });
        Arc::new(Self {
            pool,
            system,
            shared,
        })
    }

    /// The checker does not see this lock, so let go of it before any call to the pool.
    pub fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared
            .try_lock()
            .expect("no thread keeps it while another runs")
    }

    /// Notes what a waiter has learnt. It first takes the pool's locks, so that loom also tries it
    /// before whatever the waker still has to do under them.
    pub fn learn(&self, fact: Fact) {
        if self.system.racing.load(Relaxed) {
            self.pool.stats();
        }
        self.system.witness(fact);
    }

    fn has_timer(&self) -> bool {
        let scheduled = (self.pool.stats().scheduled > 0).then(|| self.pool.snapshot().scheduled);
        scheduled.is_some_and(|tasks| tasks.iter().any(|task| task.due_in.is_some()))
    }

    /// Waits for the other threads to come to rest, and shows the judge what the pool says then.
    pub fn rest(&self) {
        settle();
        // No time passes outside the race, so a task that has been delayed since is still waiting.
        while self.has_timer() {
            _ = sleep(FINITE);
            settle();
        }
        note(Fact::AtRest(self.pool.stats(), self.pool.state()));
    }
}

fn builder(settings: Settings) -> Builder {
    let mut builder = sized(settings.core, settings.max)
        .keep_alive(settings.keep_alive)
        .allow_core_timeout(settings.core_timeout)
        .when_full(settings.when_full);
    if let Some(capacity) = settings.capacity {
        builder = builder.queue_capacity(capacity);
    }
    match settings.growth {
        Some(growth) => builder.growth(growth),
        None => builder,
    }
}

fn with_hooks(builder: Builder, system: &Arc<System>) -> Builder {
    fn quick(hook: Hook) {
        assert_eq!(
            locks_held(),
            0,
            "G9: {hook:?} runs under one of the pool's locks"
        );
        note(Fact::Hook(hook));
    }
    let slow = |hook| {
        let system = system.clone();
        move || system.witness(Fact::Hook(hook))
    };
    let (spawner, freed) = (system.clone(), OnDrop(|| note(Fact::Freed)));
    builder
        .before_spawn(move || spawner.before_spawn())
        .on_thread_start(move || {
            let _lives_as_long_as_the_pool = &freed;
            quick(Hook::ThreadStart);
        })
        .before_task(|task| quick(Hook::Before(task.id())))
        .after_task(|ended| {
            let outcome = if ended.panicked() {
                Outcome::Panic
            } else {
                Outcome::Value
            };
            quick(Hook::After(ended.task().id(), outcome));
        })
        .on_thread_stop(slow(Hook::ThreadStop))
        .on_terminated(slow(Hook::Terminated))
}
