//! The pool under [shuttle](https://docs.rs/shuttle), which samples the schedules of large models.
//!
//! Import `ThreadPool` from here instead of the crate's root, and run the code in [`model`].

use alloc::{boxed::Box, format, string::String};
use core::{mem, sync::atomic::Ordering::SeqCst};
use std::sync::PoisonError;

use ::shuttle::rand::{RngCore, thread_rng};
use ::shuttle::scheduler::{
    PctScheduler, RandomScheduler, ReplayScheduler, Schedule, Scheduler, Task, TaskId,
};
use ::shuttle::sync::{Condvar, Mutex, MutexGuard, atomic::AtomicU32};
use ::shuttle::{Config, Runner, thread};

use super::backend::{Backend, Bed};
use super::model::{Body, Plan};
use super::run::{self, REPLAY};
use super::thread::Context;
use crate::platform::{Lock, Word};
use private::{Shuttle, ShuttleBed, ShuttleLock, ShuttleWord};

super::model_names_for!(Shuttle);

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

    /// Sampling the scene's schedules too costs nothing.
    fn set_exploring(_: bool) {}

    /// Only loom needs to be told which steps depend on each other.
    fn as_one_step(_: impl FnOnce()) {}

    fn explore(plan: &Plan, replay: Option<String>, body: Body) {
        if let Some(schedule) = replay {
            return sample("replay", ReplayScheduler::new_from_encoded(&schedule), body);
        }
        let (seed, each) = (plan.seed, plan.schedules / (PCT_DEPTHS.len() + 1));
        for depth in PCT_DEPTHS {
            let scheduler = Pct(
                PctScheduler::new_from_seed(seed, depth, each),
                Choice::NotRun,
            );
            let name = format!("PCT at depth {depth}, seed {seed}");
            sample(&name, scheduler, body.clone());
        }
        let rest = plan.schedules - each * PCT_DEPTHS.len();
        let scheduler = RandomScheduler::new_from_seed(seed, rest);
        sample(&format!("random, seed {seed}"), scheduler, body);
    }
}

fn sample(name: &str, scheduler: impl Scheduler + 'static, body: Body) {
    let replay = format!(
        "Scheduler: {name}. To replay this execution, run this test alone with {REPLAY} set to \
         the last schedule that shuttle printed above."
    );
    run::expect(|run| run.replay = replay);
    let judged = Judged {
        scheduler,
        has_run: false,
    };
    Runner::new(judged, Config::new()).run(move || body());
}

/// PCT panics if its first execution never has two threads ready. This one ends instead, and
/// leaves such a model to the random scheduler.
struct Pct(PctScheduler, Choice);

enum Choice {
    NotRun,
    NoneYet,
    Made,
}

impl Scheduler for Pct {
    fn new_execution(&mut self) -> Option<Schedule> {
        match self.1 {
            Choice::NotRun => self.1 = Choice::NoneYet,
            Choice::NoneYet => return None,
            Choice::Made => {}
        }
        self.0.new_execution()
    }

    fn next_task(&mut self, ready: &[&Task], last: Option<TaskId>, yields: bool) -> Option<TaskId> {
        if ready.len() > 1 {
            self.1 = Choice::Made;
        }
        self.0.next_task(ready, last, yields)
    }

    fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }
}

/// Has each execution judged before the next begins, while shuttle still knows its schedule.
struct Judged<S> {
    scheduler: S,
    has_run: bool,
}

impl<S: Scheduler> Scheduler for Judged<S> {
    fn new_execution(&mut self) -> Option<Schedule> {
        if mem::replace(&mut self.has_run, true) {
            run::finish();
        }
        self.scheduler.new_execution()
    }

    fn next_task(&mut self, ready: &[&Task], last: Option<TaskId>, yields: bool) -> Option<TaskId> {
        self.scheduler.next_task(ready, last, yields)
    }

    fn next_u64(&mut self) -> u64 {
        self.scheduler.next_u64()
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
