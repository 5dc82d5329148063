//! The pool under [loom](https://docs.rs/loom), which tries every schedule within a bound.
//!
//! Import `ThreadPool` from here instead of the crate's root, and run the code in [`model`]. Loom
//! allows four threads besides the first, counting those that have ended.
//!
//! This module exists under `RUSTFLAGS="--cfg loom"`, and is built on loom 0.7. `docs/own-models.md`
//! in the package tells how to write a model and read its failure.

mod primitives;
mod search;

use alloc::boxed::Box;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ::loom::thread;

use super::backend::Backend;
use super::failure::or_fail;
use super::model::{Body, Bound, Plan};
use super::thread::Context;
use super::{run, search::Spot, spawner::LEAST_STACK};
use primitives::{EXPLORING, FUSING, LoomBed, LoomLock, blocking};
use private::Loom;
use search::Pass;

super::model_names_for!(crate::checkers::loom::Loom);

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
        let words = stack_size.max(LEAST_STACK).div_ceil(size_of::<usize>());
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

    fn explore(plan: &Plan, body: Body) {
        search::explore(plan, &body);
    }

    fn simpler(plan: &Plan) -> Option<Plan> {
        let fewer = match plan.preemptions {
            Bound::Fixed(Some(bound)) => bound.checked_sub(1)?,
            Bound::Fixed(None) => 3,
            Bound::Deepening(_) => return None,
        };
        let mut plan = plan.clone();
        plan.preemptions = Bound::Deepening(fewer);
        Some(plan)
    }

    fn has_pass(pass: &str) -> bool {
        Pass::parse(pass).is_some()
    }

    fn replay(plan: &Plan, spot: &Spot, body: Body) {
        let pass = Pass::parse(&spot.pass).expect("the pass is loom's");
        pass.search(plan, body);
    }
}
