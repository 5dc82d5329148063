//! What the core asks of a task, and what it offers in return.

use alloc::{borrow::Cow, boxed::Box};
use core::{any::Any, time::Duration};

use super::TaskId;
use crate::closure::Closure;
use crate::platform::Panic;

/// A task with its id. Whoever holds it decides its fate, which is G1.
pub(crate) type Entry = (TaskId, Closure);

/// What a submitter says about a task, for the hooks.
#[derive(Default)]
pub(crate) struct Label {
    pub(crate) name: Option<Cow<'static, str>>,
    /// Set if the task is to be timed.
    pub(crate) submitted_at: Option<Duration>,
}

impl Label {
    pub(crate) const NONE: Self = Self {
        name: None,
        submitted_at: None,
    };
}

/// Work for the pool. A task that is dropped unrun resolves its handle (G7).
pub(crate) trait Task: Send + Sized {
    /// Whether [`commit`](Self::commit) does anything.
    const CANCELLABLE: bool = false;

    /// Whether the task is a body and nothing more: no label, no handle.
    const BARE: bool = false;

    /// A worker has taken the task, so it is too late to cancel it. Called under the front lock.
    fn commit(&self) {}

    fn label(&self) -> &Label {
        const { &Label::NONE }
    }

    /// What ties the task to a scope that it must not outlive. The core never looks.
    fn tether(&self) -> Option<Box<dyn Any>> {
        None
    }

    /// Hands the task's body to `runner`, unless the task was cancelled.
    fn run(self, label: &Label, runner: Runner<'_>);
}

impl<T: Task> Task for Box<T> {
    const CANCELLABLE: bool = T::CANCELLABLE;
    const BARE: bool = T::BARE;

    fn commit(&self) {
        T::commit(self);
    }

    fn label(&self) -> &Label {
        T::label(self)
    }

    fn tether(&self) -> Option<Box<dyn Any>> {
        T::tether(self)
    }

    fn run(self, label: &Label, runner: Runner<'_>) {
        T::run(*self, label, runner);
    }
}

/// Who runs a task.
pub(crate) enum Runner<'a> {
    /// It is the caller's own code: no hooks, and not counted.
    Caller,
    Pool(&'a mut dyn Host),
}

/// Runs a task's body between the hooks, and counts it.
pub(crate) trait Host {
    /// For a task with no handle. Its panic is the pool's to deal with.
    fn run_unobserved(&mut self, label: &Label, body: &mut dyn FnMut());

    /// For a task with a handle. The worker is free for admission when this returns (G8).
    fn run_observed(&mut self, label: &Label, body: &mut dyn FnMut()) -> Option<Panic>;
}
