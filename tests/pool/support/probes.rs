//! Tasks and values that report being run or dropped, or that panic.

use std::any::Any;
use std::cell::RefCell;
use std::panic;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicUsize>);

impl Counter {
    /// Returns the count before.
    pub fn bump(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// A task or hook that counts its calls.
    pub fn task(&self) -> impl Fn() + Send + Sync + use<> {
        let counter = self.clone();
        move || _ = counter.bump()
    }
}

/// Counts how often its tasks were run, and how often dropped, run or not.
#[derive(Clone, Default)]
pub struct Ledger {
    runs: Counter,
    drops: Counter,
}

impl Ledger {
    pub fn task(&self) -> impl FnOnce() + Send + use<> {
        let (ran, captured) = (self.runs.task(), on_drop(self.drops.task()));
        move || {
            let _captured = captured;
            ran();
        }
    }

    pub fn runs_and_drops(&self) -> (usize, usize) {
        (self.runs.get(), self.drops.get())
    }
}

/// What happened, in order.
#[derive(Clone)]
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone + Send + Sync> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    /// A task or hook that logs `entry`.
    pub fn task(&self, entry: T) -> impl Fn() + Send + Sync + use<T> {
        let log = self.clone();
        move || log.push(entry.clone())
    }

    /// A function that logs its argument.
    pub fn recorder(&self) -> impl Fn(T) + Clone + Send + Sync + use<T> {
        let log = self.clone();
        move |entry| log.push(entry)
    }

    pub fn entries(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

pub struct OnDrop(Option<Box<dyn FnOnce() + Send>>);

pub fn on_drop(action: impl FnOnce() + Send + 'static) -> OnDrop {
    OnDrop(Some(Box::new(action)))
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

/// Runs `action` in a thread-local destructor of the current thread.
pub fn at_thread_exit(action: impl FnOnce() + Send + 'static) {
    thread_local!(static ACTIONS: RefCell<Vec<OnDrop>> = const { RefCell::new(Vec::new()) });
    ACTIONS.with_borrow_mut(|actions| actions.push(on_drop(action)));
}

/// Panics without printing anything.
pub fn throw(payload: impl Any + Send) -> ! {
    panic::resume_unwind(Box::new(payload))
}

pub fn fail() {
    throw("expected");
}
