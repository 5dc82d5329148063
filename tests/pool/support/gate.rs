//! Holding threads at a known point, and watching calls that block.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use threadwell::PoolHandle;

use super::{MOMENT, PATIENCE};

/// Holds the threads that arrive until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<GateState>, Condvar)>);

#[derive(Default)]
struct GateState {
    open: bool,
    arrivals: usize,
}

impl Gate {
    pub fn open(&self) {
        self.update(|state| state.open = true);
    }

    pub fn pass(&self) {
        self.update(|state| state.arrivals += 1);
        // Outlasts the test's own waits, which a task that gave up might otherwise satisfy.
        let opened = self.wait(4 * PATIENCE, |state| state.open);
        assert!(opened, "the gate never opened");
    }

    /// A task or hook that waits at this gate.
    pub fn task(&self) -> impl Fn() + Send + Sync + use<> {
        let gate = self.clone();
        move || gate.pass()
    }

    /// A task that waits at this gate and then runs `body`.
    pub fn then<T, F>(&self, body: F) -> impl FnOnce() -> T + Send + use<T, F>
    where
        F: FnOnce() -> T + Send,
    {
        let gate = self.clone();
        move || {
            gate.pass();
            body()
        }
    }

    #[track_caller]
    pub fn await_arrivals(&self, count: usize) {
        let arrived = self.wait(PATIENCE, |state| state.arrivals >= count);
        assert!(arrived, "fewer than {count} reached the gate");
    }

    fn update(&self, change: impl FnOnce(&mut GateState)) {
        change(&mut self.0.0.lock().unwrap());
        self.0.1.notify_all();
    }

    fn wait(&self, timeout: Duration, done: impl Fn(&GateState) -> bool) -> bool {
        let (state, changed) = &*self.0;
        let wait = changed.wait_timeout_while(state.lock().unwrap(), timeout, |s| !done(s));
        !wait.unwrap().1.timed_out()
    }
}

/// A call on a thread of its own, for calls that may block.
pub struct Background<T>(mpsc::Receiver<T>);

pub fn background<T: Send + 'static>(
    pool: &PoolHandle,
    call: impl FnOnce(&PoolHandle) -> T + Send + 'static,
) -> Background<T> {
    let pool = pool.clone();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || _ = sender.send(call(&pool)));
    Background(receiver)
}

impl<T> Background<T> {
    #[track_caller]
    pub fn blocked(self) -> Self {
        let early = self.0.recv_timeout(MOMENT).err();
        assert_eq!(early, Some(RecvTimeoutError::Timeout), "it did not block");
        self
    }

    #[track_caller]
    pub fn finish(self) -> T {
        self.0.recv_timeout(PATIENCE).expect("it never returned")
    }
}
