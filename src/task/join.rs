//! Waiting for a cell, wherever it is.

use alloc::sync::Arc;
use core::{mem, task::Waker, time::Duration};

use super::cell::{Body, RawTask};
use super::{Context, InlineRun, Listener, SetKind, state::State};
use crate::platform::{Lock, Platform, TaskId, Wait};
use crate::sync::{Deadline, block_on};

impl<P: Platform> RawTask<P, dyn Body<P>> {
    /// Whether a join returns at once. G5: a worker of a stopped pool does not wait for a job.
    pub(super) fn is_joinable_now(state: State) -> bool {
        let is_stopped = || Context::<P>::with(|context| context.pool_is_stopped());
        state.is_resolved() || (state.job_origin().is_some() && is_stopped())
    }

    /// Makes `waker` the joiner, unless the task is resolved.
    pub(super) fn poll(&self, waker: &Waker) -> State {
        let state = self.header.state();
        if state.is_resolved() {
            return state;
        }
        let mut waker = Some(waker.clone());
        self.header
            .watch(|links| {
                links.continued = false;
                mem::swap(&mut links.joiner, &mut waker);
            })
            .0
    }

    pub(super) fn run_inline(&self, ready: &mut dyn FnMut(&Waker) -> bool) -> InlineRun {
        let location = self
            .header
            .state()
            .is_waiting()
            .then(|| self.header.location());
        location
            .flatten()
            .map_or(InlineRun::Done, |(at, ticket)| at.run_inline(ticket, ready))
    }

    /// Whether the task runs further up this thread's stack, and so ends only after the caller.
    pub(super) fn encloses_caller(&self) -> bool {
        self.header.state().is_running() && Context::with(|it| it.is_within(&self.header))
    }

    /// Has the task's handle give a deadlock for its error. False if it has ceased to wait.
    pub(super) fn fail_wait(&self) -> bool {
        let fresh = self.header.fresh();
        self.header.update(fresh, State::deadlocked).is_ok()
    }

    /// Returns when [`is_joinable_now`](Self::is_joinable_now), or if the wait could never end.
    pub(super) fn join(self: &Arc<Self>, id: TaskId) {
        let in_scope = self
            .header
            .set
            .as_ref()
            .is_some_and(|set| set.kind != SetKind::Group);
        let on_worker = Context::<P>::with(|context| context.is_worker());
        let place = || on_worker.then(|| self.header.links.lock().place());
        loop {
            let state = self.header.state();
            if in_scope && state.job_origin().is_some() {
                self.reclaim();
                continue;
            } else if Self::is_joinable_now(state) {
                return;
            }
            let tried = place();
            let mut resolved = |waker: &_| self.poll(waker).is_resolved();
            match on_worker.then(|| self.run_inline(&mut resolved)) {
                Some(InlineRun::TryAgain) => continue,
                Some(InlineRun::Deadlock) if self.fail_wait() => return,
                Some(_) if self.header.state().is_resolved() => return,
                _ => {}
            }
            let done = self.block_on(
                id,
                Deadline::NEVER,
                |waker| self.poll(waker),
                |state| {
                    state.is_waiting()
                        && (in_scope && state.job_origin().is_some() || place() != tried)
                },
            );
            if done.is_some_and(State::is_resolved) {
                return;
            }
        }
    }

    pub(super) fn wait_timeout(&self, id: TaskId, timeout: Duration) -> bool {
        let mut key = None;
        let mut watch = |waker: Option<&Waker>| {
            let waker = waker.cloned();
            self.header
                .watch(|links| links.watchers().wakers.set(&mut key, waker))
                .0
        };
        let deadline = Deadline::after::<P>(timeout);
        let done = self.block_on(id, deadline, |waker| watch(Some(waker)), |_| false);
        watch(None);
        done.is_some()
    }

    /// Parks until a join would return at once, or `also` holds. `watch` registers the parker.
    fn block_on(
        &self,
        id: TaskId,
        deadline: Deadline,
        mut watch: impl FnMut(&Waker) -> State,
        also: impl Fn(State) -> bool,
    ) -> Option<State> {
        Listener::<P>::with(|listener| {
            block_on::<P, _>(Wait::Task(id), deadline, |waker| {
                let state = watch(waker);
                if state.job_origin().is_some() {
                    listener.wake_on_stop(waker);
                }
                (Self::is_joinable_now(state) || also(state)).then_some(state)
            })
        })
    }
}
