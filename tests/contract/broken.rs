//! A platform that keeps the contract, but for one fault.

use std::cell::Cell;
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::{Duration, Instant};

use threadwell::ConfigError;
use threadwell::platform::{Local, Panic, Platform, SpawnError, Std, ThreadMain};

use crate::Fault::{self, *};
use crate::primitives::{BrokenLock, BrokenParker, BrokenWord};

thread_local! {
    /// Spawned threads inherit it, so tests with different faults can run side by side.
    pub static FAULT: Cell<Option<Fault>> = Cell::default();
    static SPAWNED: Cell<bool> = Cell::default();
    static LOCAL: Local<Broken> = const { Local::new() };
    static LENT: Cell<bool> = Cell::default();
    static REUSED_LOCAL: Cell<Option<Slot>> = Cell::default();
    static BORN: Instant = Instant::now();
    static PARKER: Arc<BrokenParker> = Arc::default();
}

pub fn has(fault: Fault) -> bool {
    FAULT.get() == Some(fault)
}

/// A `Local` that outlives its thread.
#[derive(Clone, Copy)]
struct Slot(&'static Local<Broken>);

// SAFETY: a reused slot has one thread at a time. Of the global one, only the address is taken
// before the platform is refused.
unsafe impl Send for Slot {}

impl Slot {
    fn new() -> Self {
        Self(Box::leak(Box::default()))
    }
}

static FREE_SLOTS: Mutex<Vec<Slot>> = Mutex::new(Vec::new());

pub struct BrokenThread {
    handle: Option<JoinHandle<()>>,
    spawner: ThreadId,
    _counted: Arc<()>,
}

impl BrokenThread {
    fn wait(&mut self) {
        self.handle.take().map(JoinHandle::join);
    }
}

impl Drop for BrokenThread {
    fn drop(&mut self) {
        if has(DropJoins) {
            self.wait();
        }
    }
}

pub enum Broken {}

// SAFETY: it is broken on purpose, and is given to nothing but the contract test, which runs no
// scoped task and starts a pool only once the word, the lock and the parker have passed.
unsafe impl Platform for Broken {
    type Word = BrokenWord;
    type Lock<T: Send> = BrokenLock<T>;
    type Parker = BrokenParker;
    type Thread = BrokenThread;
    /// Counts the unjoined threads, so that some spawns are refused.
    type Spawner = Arc<()>;

    fn check(_: &Arc<()>) -> Result<(), ConfigError> {
        if has(BadOptions) {
            return Err(ConfigError::ZeroMax);
        }
        Ok(())
    }

    fn spawn(unjoined: &Arc<()>, main: ThreadMain) -> Result<BrokenThread, SpawnError> {
        let barred = (has(OnlyMainSpawns) && SPAWNED.get()) || (has(LocalBarsSpawn) && LENT.get());
        if barred || Arc::strong_count(unjoined) > 4 {
            if has(RefusalLeaksMain) {
                Box::leak(main);
            }
            return Err("no thread".into());
        }
        let fault = FAULT.get();
        let mut handle = None;
        match fault {
            Some(SpawnDropsMain) => drop(main),
            Some(SpawnRunsInline) => main(),
            _ => handle = Some(thread::spawn(move || run(fault, main))),
        }
        Ok(BrokenThread {
            handle,
            spawner: thread::current().id(),
            _counted: unjoined.clone(),
        })
    }

    fn join(mut thread: BrokenThread) {
        while has(OnlySpawnerJoins) && thread.spawner != thread::current().id() {
            thread::park();
        }
        if !has(JoinDetaches) {
            thread.wait();
        }
    }

    fn cpus() -> usize {
        usize::from(!has(ZeroCpus))
    }

    fn now() -> Duration {
        match FAULT.get() {
            Some(ClockPerThread) => BORN.with(Instant::elapsed),
            Some(ClockInWrongUnit) => Std::now() / 1000,
            _ => Std::now(),
        }
    }

    fn catch_panic<R>(f: impl FnOnce() -> R) -> Result<R, Panic> {
        if has(PanicEscapes) {
            return Ok(f());
        }
        Std::catch_panic(f)
    }

    fn resume_panic(panic: Panic) -> ! {
        Std::resume_panic(if has(PayloadReplaced) {
            Box::new(())
        } else {
            panic
        })
    }

    fn panicking() -> bool {
        Std::panicking() && !has(NeverPanicking)
    }

    fn with_local<R>(f: impl FnOnce(&Local<Self>) -> R) -> R {
        static GLOBAL: LazyLock<Mutex<Slot>> = LazyLock::new(|| Mutex::new(Slot::new()));
        let outer = LENT.replace(true);
        let slot = match FAULT.get() {
            Some(GlobalLocal) => Some(*GLOBAL.lock().unwrap()),
            Some(LocalPerCall) => Some(Slot::new()),
            _ => REUSED_LOCAL.get(),
        };
        let result = LOCAL.with(|own| f(slot.map_or(own, |slot| slot.0)));
        LENT.set(outer);
        result
    }

    fn parker() -> Arc<BrokenParker> {
        static GLOBAL: LazyLock<Arc<BrokenParker>> = LazyLock::new(Arc::default);
        if has(GlobalParker) {
            return GLOBAL.clone();
        }
        PARKER.with(Arc::clone)
    }
}

fn run(fault: Option<Fault>, main: ThreadMain) {
    FAULT.set(fault);
    SPAWNED.set(true);
    if has(LocalReused) {
        let free = FREE_SLOTS.lock().unwrap().pop();
        REUSED_LOCAL.set(Some(free.unwrap_or_else(Slot::new)));
    }
    main();
    FREE_SLOTS.lock().unwrap().extend(REUSED_LOCAL.take());
}
