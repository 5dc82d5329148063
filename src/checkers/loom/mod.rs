//! The pool under [loom](https://docs.rs/loom), which tries every schedule within a bound.
//!
//! Import `ThreadPool` from here instead of the crate's root, and run the code in [`model`]. Loom
//! allows four threads besides the first, counting those that have ended.

mod sync;

use alloc::collections::{BTreeSet, VecDeque};
use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::mem;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::panic::{AssertUnwindSafe, catch_unwind};

use ::loom::thread;

use super::backend::Backend;
use super::model::{Body, Plan, Staging};
use super::run::{self, REPLAY, or_fail};
use super::script::Script;
use super::thread::Context;
use private::Loom;
use sync::{EXPLORING, FUSING, LoomBed, LoomLock, blocking};

super::model_names_for!(Loom);

const STACK_SIZE: usize = 256 << 10;
/// An execution with more scheduling points than this fails, as one that spins.
const MAX_BRANCHES: usize = 20_000;

mod private {
    #[derive(Debug)]
    pub enum Loom {}
}

impl Backend for Loom {
    type Word = LoomLock<u32>;
    type Lock<T: Send> = LoomLock<T>;
    type Bed = LoomBed;
    type Thread = thread::JoinHandle<()>;

    fn spawn(stack_size: usize, main: Box<dyn FnOnce() + Send>) -> Self::Thread {
        // Loom counts words, and fills a stack of an odd number to measure its use.
        let words = stack_size.max(STACK_SIZE).div_ceil(size_of::<usize>());
        let builder = thread::Builder::new().stack_size(words.next_multiple_of(2));
        let spawned = catch_unwind(AssertUnwindSafe(|| builder.spawn(main)));
        let limit = "loom allows four threads besides the first, counting those that have ended";
        or_fail(|| spawned.ok().and_then(Result::ok).expect(limit))
    }

    fn join(thread: Self::Thread) {
        blocking(|| thread.join().expect("loom catches no panic"));
    }

    fn yield_now() {
        blocking(thread::yield_now);
    }

    fn with_context<R>(f: impl FnOnce(&Context<Self>) -> R) -> Option<R> {
        ::loom::thread_local!(static CONTEXT: Context<Loom> = Context::new());
        if std::thread::panicking() {
            // Loom unwinds the threads of a failed execution, and panics if they then call it.
            or_fail(|| _ = CONTEXT.try_with(|_| ()));
        }
        CONTEXT.try_with(f).ok()
    }

    fn draw() -> Option<u64> {
        None
    }

    fn set_exploring(exploring: bool) {
        EXPLORING.set(exploring);
        FUSING.set(exploring && run::expect(|run| run.plan.fuse_locks));
        if exploring {
            ::loom::explore();
        } else {
            ::loom::stop_exploring();
        }
    }

    fn as_one_step(steps: impl FnOnce()) {
        if EXPLORING.get() {
            let fusing = FUSING.replace(false);
            ::loom::stop_exploring();
            steps();
            ::loom::explore();
            FUSING.set(fusing);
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
    let exploring = plan.staging == Staging::Whole;
    let fusing = plan.fuse_locks && exploring;
    builder.check(move || {
        EXPLORING.set(exploring);
        FUSING.set(fusing);
        if has_run.swap(true, Relaxed) {
            run::finish();
        }
        body();
    });
    run::finish();
    run::expect(|run| mem::take(&mut run.open))
}
