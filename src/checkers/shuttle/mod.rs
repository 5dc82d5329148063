//! The pool under [shuttle](https://docs.rs/shuttle), which samples the schedules of large models.
//!
//! Import `ThreadPool` from here instead of the crate's root, and run the code in [`model`].
//!
//! This module exists with the feature `shuttle`, and is built on shuttle 0.9. `docs/own-models.md`
//! in the package tells how to write a model and read its failure.

mod sample;

use alloc::boxed::Box;
use core::sync::atomic::Ordering::SeqCst;
use std::{env, sync::PoisonError};

use ::shuttle::rand::{RngCore, thread_rng};
use ::shuttle::sync::{Condvar, Mutex, MutexGuard, atomic::AtomicU32};
use ::shuttle::thread;

use super::backend::{Backend, Bed};
use super::model::{Body, Plan};
use super::search::Spot;
use super::thread::Context;
use crate::platform::{Lock, Word};
use private::{Shuttle, ShuttleBed, ShuttleLock, ShuttleWord};
use sample::Pass;

super::model_names_for!(crate::checkers::shuttle::Shuttle);

const STACK_SIZE: usize = 2 << 20;
/// PCT at depth `d` aims at faults that need `d` things to happen in a certain order.
const PCT_DEPTHS: [usize; 3] = [2, 3, 5];

mod private {
    #[derive(Debug)]
    pub enum Shuttle {}

    #[derive(Debug)]
    pub struct ShuttleWord(pub(super) super::AtomicU32);

    #[derive(Debug, Default)]
    pub struct ShuttleLock<T>(pub(super) super::Mutex<T>);

    #[derive(Debug, Default)]
    pub struct ShuttleBed {
        pub(super) roused: ShuttleLock<bool>,
        pub(super) changed: super::Condvar,
    }
}

impl Backend for Shuttle {
    type Word = ShuttleWord;
    type Lock<T: Send> = ShuttleLock<T>;
    type Bed = ShuttleBed;
    type Thread = thread::JoinHandle<()>;

    fn spawn(stack_size: usize, main: Box<dyn FnOnce() + Send>) -> Self::Thread {
        let builder = thread::Builder::new().stack_size(stack_size.max(STACK_SIZE));
        builder.spawn(main).expect("shuttle refuses no thread")
    }

    fn join(thread: Self::Thread) {
        thread.join().expect("a thread's panic fails the model");
    }

    fn yield_now() {
        thread::yield_now();
    }

    fn with_context<R>(f: impl FnOnce(&Context<Self>) -> R) -> Option<R> {
        ::shuttle::thread_local!(static CONTEXT: Context<Shuttle> = Context::new());
        CONTEXT.try_with(f).ok()
    }

    fn draw() -> Option<u64> {
        Some(thread_rng().next_u64())
    }

    /// The schedulers look at the stage for themselves.
    fn set_exploring(_: bool) {}

    /// Only loom needs to be told which steps depend on each other.
    fn as_one_step(_: impl FnOnce()) {}

    fn explore(plan: &Plan, body: Body) {
        // Shuttle's schedulers prefer this variable to the seed that they are given.
        let seed = env::var("SHUTTLE_RANDOM_SEED").ok();
        let seed = seed.and_then(|it| it.parse().ok()).unwrap_or(plan.seed);
        let each = plan.schedules / (PCT_DEPTHS.len() + 1);
        for depth in PCT_DEPTHS {
            Pass {
                depth: Some(depth),
                seed,
            }
            .sample(each, body.clone());
        }
        let rest = plan.schedules - each * PCT_DEPTHS.len();
        Pass { depth: None, seed }.sample(rest, body);
    }

    /// The shallowest schedules come first as it is.
    fn simpler(_: &Plan) -> Option<Plan> {
        None
    }

    fn has_pass(pass: &str) -> bool {
        Pass::parse(pass).is_some()
    }

    fn replay(_: &Plan, spot: &Spot, body: Body) {
        let pass = Pass::parse(&spot.pass).expect("the pass is shuttle's");
        pass.sample(usize::try_from(spot.execution).unwrap_or(usize::MAX), body);
    }
}

impl<T: Send> Lock<T> for ShuttleLock<T> {
    type Guard<'a>
        = MutexGuard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Word for ShuttleWord {
    fn new(value: u32) -> Self {
        Self(AtomicU32::new(value))
    }

    fn load(&self) -> u32 {
        self.0.load(SeqCst)
    }

    fn store(&self, value: u32) {
        self.0.store(value, SeqCst);
    }

    fn compare_exchange(&self, current: u32, new: u32) -> Result<(), u32> {
        self.0
            .compare_exchange(current, new, SeqCst, SeqCst)
            .map(drop)
    }

    fn fetch_add(&self, value: u32) -> u32 {
        self.0.fetch_add(value, SeqCst)
    }
}

impl Bed for ShuttleBed {
    fn sleep(&self) {
        let roused = self.changed.wait_while(self.roused.lock(), |it| !*it);
        *roused.unwrap_or_else(PoisonError::into_inner) = false;
    }

    fn rouse(&self) {
        *self.roused.lock() = true;
        self.changed.notify_one();
    }
}
