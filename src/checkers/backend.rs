//! What differs between the checkers.

use alloc::boxed::Box;

use super::model::{Body, Plan};
use super::search::Spot;
use super::thread::Context;
use crate::platform::{Lock, Word};

/// A model checker. All of a model's threads take turns on one thread of the system, and change
/// over only at the checker's scheduling points.
pub trait Backend: Sized + Send + Sync + 'static {
    type Word: Word;
    type Lock<T: Send>: Lock<T>;
    type Bed: Bed;
    type Thread: Send;

    /// Gives the thread at least `stack_size` bytes.
    fn spawn(stack_size: usize, main: Box<dyn FnOnce() + Send>) -> Self::Thread;

    fn join(thread: Self::Thread);

    /// Makes way for the other threads.
    fn yield_now();

    /// Lends out the model thread's own context. `None` once its thread-locals are being dropped.
    fn with_context<R>(f: impl FnOnce(&Context<Self>) -> R) -> Option<R>;

    /// A random number that is part of the schedule, or `None` if choices follow a script.
    fn draw() -> Option<u64>;

    /// Turns the search for other schedules on or off.
    fn set_exploring(exploring: bool);

    /// Has the last scheduling point race with all that those in `steps` race with. They neither
    /// block nor have an effect.
    fn as_one_step(steps: impl FnOnce());

    /// Runs all of `plan`'s executions.
    fn explore(plan: &Plan, body: Body);

    /// A plan whose failures, if it has any, are easier to read than those of `plan`.
    fn simpler(plan: &Plan) -> Option<Plan>;

    /// Whether `pass` is in this checker's notation.
    fn has_pass(pass: &str) -> bool;

    /// Runs the executions of one pass, at least as far as `spot`.
    fn replay(plan: &Plan, spot: &Spot, body: Body);
}

/// Blocks one thread until another lets it go on. Each `sleep` is paired with one `rouse`.
pub trait Bed: Default + Send + Sync {
    fn sleep(&self);

    fn rouse(&self);
}
