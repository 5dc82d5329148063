//! Real threads on a clock that only the case moves. Every wait goes through a [`Bed`], so rest
//! is known exactly: it is when every thread lies in one.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::task::Wake;
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use threadwell::platform::Parker;

/// Only turns a livelock into a failure: no result depends on it.
const PATIENCE: Duration = Duration::from_secs(60);

thread_local! {
    static CURRENT: RefCell<Option<Arc<World>>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub struct World {
    state: Mutex<State>,
    at_rest: Condvar,
}

#[derive(Default)]
struct State {
    now: Duration,
    threads: usize,
    beds: usize,
    sleepers: BTreeMap<BedId, Sleeper>,
    tokens: BTreeSet<BedId>,
    /// Threads ended by a panic that the case did not order.
    crashes: usize,
}

type BedId = usize;

struct Sleeper {
    thread: Thread,
    deadline: Option<Duration>,
}

/// The payload of a panic that the case orders.
struct Ordered;

/// Panics without a message on the terminal.
pub fn panic_as_ordered() -> ! {
    panic::resume_unwind(Box::new(Ordered))
}

/// Gives `None` for a panic that the case ordered, and lets any other go on.
pub fn catch_ordered<R>(f: impl FnOnce() -> R) -> Option<R> {
    match panic::catch_unwind(AssertUnwindSafe(f)) {
        Ok(value) => Some(value),
        Err(payload) if payload.is::<Ordered>() => None,
        Err(payload) => panic::resume_unwind(payload),
    }
}

impl State {
    fn rests(&self) -> bool {
        self.sleepers.len() == self.threads
    }

    /// The sleeper stops counting as one here, long before the OS gets round to running it.
    fn wake(&mut self, bed: BedId) {
        match self.sleepers.remove(&bed) {
            Some(sleeper) => sleeper.thread.unpark(),
            None => drop(self.tokens.insert(bed)),
        }
    }

    fn earliest_deadline(&self) -> Option<(Duration, BedId)> {
        let timed = |(&bed, sleeper): (&BedId, &Sleeper)| Some((sleeper.deadline?, bed));
        self.sleepers.iter().filter_map(timed).min()
    }
}

impl World {
    /// A new world, watched from this thread.
    pub fn begin() -> Arc<Self> {
        CURRENT.set(Some(Arc::default()));
        Self::current()
    }

    pub fn current() -> Arc<Self> {
        CURRENT
            .with_borrow(Clone::clone)
            .expect("the thread belongs to a case")
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn now(&self) -> Duration {
        self.state().now
    }

    pub fn threads(&self) -> usize {
        self.state().threads
    }

    pub fn spawn(self: &Arc<Self>, main: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
        self.state().threads += 1;
        let world = self.clone();
        thread::spawn(move || {
            CURRENT.set(Some(world.clone()));
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| catch_ordered(main)));
            let mut state = world.state();
            state.crashes += usize::from(outcome.is_err());
            state.threads -= 1;
            world.announce_rest(&state);
        })
    }

    fn announce_rest(&self, state: &State) {
        if state.rests() {
            self.at_rest.notify_one();
        }
    }

    pub fn await_rest(&self) -> Result<(), String> {
        let busy = |state: &mut State| !state.rests();
        let (state, _) = self
            .at_rest
            .wait_timeout_while(self.state(), PATIENCE, busy)
            .unwrap();
        match (state.rests(), state.crashes) {
            (true, 0) => Ok(()),
            (false, _) => Err("the pool does not come to rest".into()),
            (true, _) => Err("a thread ended in a panic that the case did not order".into()),
        }
    }

    /// Ends each timed wait that falls due, earliest first, and lets the pool rest after each.
    pub fn advance(&self, by: Duration) -> Result<(), String> {
        let end = self.now() + by;
        loop {
            let mut state = self.state();
            let Some((deadline, bed)) = state.earliest_deadline().filter(|due| due.0 <= end) else {
                state.now = end;
                return Ok(());
            };
            state.now = deadline;
            state.wake(bed);
            drop(state);
            self.await_rest()?;
        }
    }
}

/// A parker that its world can see into.
pub struct Bed {
    world: Arc<World>,
    id: BedId,
}

impl Default for Bed {
    fn default() -> Self {
        let world = World::current();
        let mut state = world.state();
        state.beds += 1;
        let id = state.beds;
        drop(state);
        Self { world, id }
    }
}

impl Wake for Bed {
    fn wake(self: Arc<Self>) {
        self.world.state().wake(self.id);
    }
}

impl Parker for Bed {
    fn park(&self, timeout: Option<Duration>) {
        let mut state = self.world.state();
        if state.tokens.remove(&self.id) || timeout == Some(Duration::ZERO) {
            return;
        }
        let deadline = timeout.and_then(|timeout| state.now.checked_add(timeout));
        let thread = thread::current();
        state.sleepers.insert(self.id, Sleeper { thread, deadline });
        self.world.announce_rest(&state);
        drop(state);
        while self.world.state().sleepers.contains_key(&self.id) {
            thread::park();
        }
    }
}
