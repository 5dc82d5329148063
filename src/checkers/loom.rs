//! The pool under [loom](https://docs.rs/loom), which tries every schedule within a bound.
//!
//! Import `ThreadPool` from here instead of the crate's root, and run the code in [`model`]. Loom
//! allows four threads besides the first, counting those that have ended.

use alloc::collections::{BTreeSet, VecDeque};
use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::mem;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ::loom::sync::{Mutex, MutexGuard};
use ::loom::thread;

use super::backend::{Backend, Bed};
use super::model::{Body, Plan, Staging};
use super::run::{self, REPLAY, or_fail};
use super::script::Script;
use super::thread::Context;
use crate::platform::{Lock, Word};
use private::{Loom, LoomBed, LoomLock};

super::model_names_for!(Loom);

/// In words: 256 KiB.
const STACK_SIZE: usize = 1 << 15;
/// An execution with more scheduling points than this fails, as one that spins.
const MAX_BRANCHES: usize = 20_000;

mod private {
    #[derive(Debug)]
    pub enum Loom {}

    #[derive(Debug)]
    pub struct LoomLock<T>(pub(super) super::Mutex<T>);

    #[derive(Debug, Default)]
    pub struct LoomBed {
        pub(super) sleeper: std::sync::Mutex<Option<super::thread::Thread>>,
        pub(super) roused: super::AtomicBool,
    }
}

impl Backend for Loom {
    type Word = LoomLock<u32>;
    type Lock<T: Send> = LoomLock<T>;
    type Bed = LoomBed;
    type Thread = thread::JoinHandle<()>;

    fn spawn(main: Box<dyn FnOnce() + Send>) -> Self::Thread {
        let builder = thread::Builder::new().stack_size(STACK_SIZE);
        or_fail(|| builder.spawn(main).expect("loom refuses no thread"))
    }

    fn join(thread: Self::Thread) {
        or_fail(|| thread.join().expect("loom catches no panic"));
    }

    fn yield_now() {
        or_fail(thread::yield_now);
    }

    fn with_context<R>(f: impl FnOnce(&Context<Self>) -> R) -> Option<R> {
        ::loom::thread_local!(static CONTEXT: Context<Loom> = Context::new());
        CONTEXT.try_with(f).ok()
    }

    fn draw() -> Option<u64> {
        None
    }

    fn set_exploring(exploring: bool) {
        if exploring {
            ::loom::explore();
        } else {
            ::loom::stop_exploring();
        }
    }

    /// Starts with the script in which nothing strikes. Each question that a script met and
    /// declined gives a longer script, so every combination that can happen is searched.
    fn explore(plan: &Plan, replay: Option<String>, body: Body) {
        if let Some(replay) = replay {
            let script = replay.split_terminator(';').map(String::from).collect();
            search(plan, &script, body);
            return;
        }
        let mut known = BTreeSet::new();
        let mut scripts = VecDeque::from([Script::new()]);
        while let Some(script) = scripts.pop_front() {
            for question in search(plan, &script, body.clone()) {
                let longer: Script = script.iter().cloned().chain([question]).collect();
                if known.insert(longer.clone()) {
                    scripts.push_back(longer);
                }
            }
        }
    }
}

/// Tries every schedule under one script, and gives the questions that it left open.
fn search(plan: &Plan, script: &Script, body: Body) -> BTreeSet<String> {
    let text = Vec::from_iter(script.iter().map(String::as_str)).join(";");
    run::expect(|run| {
        run.report.scripts += 1;
        run.report.preemptions = plan.preemptions;
        run.script = script.clone();
        run.replay = format!(
            "The search is deterministic. To go straight to this script, run this test alone \
             with {REPLAY}='{text}'"
        );
    });
    let mut builder = ::loom::model::Builder::new();
    builder.preemption_bound = plan.preemptions;
    builder.expect_explicit_explore = plan.staging != Staging::Whole;
    builder.max_branches = MAX_BRANCHES;
    // Loom takes these from the environment, and passes a search that they cut short.
    builder.max_duration = None;
    builder.max_permutations = None;
    builder.checkpoint_file = None;
    let has_run = AtomicBool::new(false);
    builder.check(move || {
        if has_run.swap(true, Relaxed) {
            run::finish();
        }
        body();
    });
    run::finish();
    run::expect(|run| mem::take(&mut run.open))
}

impl<T: Send> Lock<T> for LoomLock<T> {
    type Guard<'a>
        = MutexGuard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        or_fail(|| self.0.lock().expect("loom reports no poison"))
    }

    fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().expect("loom reports no poison")
    }
}

/// Loom's own atomics are weaker than `SeqCst`, and it misses outcomes of a load and a later
/// compare-and-swap. A lock that is released at once is one scheduling point, and is exact.
impl Word for LoomLock<u32> {
    fn new(value: u32) -> Self {
        Lock::new(value)
    }

    fn load(&self) -> u32 {
        *self.lock()
    }

    fn store(&self, value: u32) {
        *self.lock() = value;
    }

    fn compare_exchange(&self, current: u32, new: u32) -> Result<(), u32> {
        let mut word = self.lock();
        if *word != current {
            return Err(*word);
        }
        *word = new;
        Ok(())
    }
}

/// Loom can lose the token of a thread that is not parked, so only a parked one is unparked.
impl Bed for LoomBed {
    fn sleep(&self) {
        while !self.roused.swap(false, Relaxed) {
            *self.sleeper.lock().expect("nothing panics under it") = Some(thread::current());
            or_fail(thread::park);
        }
    }

    fn rouse(&self) {
        self.roused.store(true, Relaxed);
        if let Some(sleeper) = self.sleeper.lock().expect("nothing panics under it").take() {
            sleeper.unpark();
        }
    }
}
