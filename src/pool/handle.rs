//! Steering and watching a pool.

use alloc::sync::Arc;
use core::{fmt, time::Duration};

use crossbeam_utils::CachePadded;

use super::builder::checked_sizes;
use super::view::ViewState;
use super::{Options, host::PoolCore, owner::OnDrop, policy::Policy, stats::PolicyCounts};
use crate::error::WaitError;
use crate::platform::{ConfigError, Lock, Platform, RunState, Word};
use crate::queue::Priority;
use crate::task::{Arena, ViewId};

/// A way to use a pool from anywhere, its own tasks included. It does not keep the pool running.
///
/// The setters reach idle workers and blocked submitters, and start workers for waiting tasks
/// where the new settings allow.
pub struct PoolHandle<P: Platform>(pub(super) Arc<PoolState<P>>);

/// Behind one pointer, so that a task which holds a handle is still a small one. Workers and join
/// handles hold only the core, so that they do not keep an `on_full` handler's pool from its drop.
pub(super) struct PoolState<P: Platform> {
    pub(super) core: Arc<PoolCore<P>>,
    pub(super) view: Option<ViewState>,
    shared: Arc<Shared<P>>,
}

/// What a pool's handles and those of its views have in common.
struct Shared<P: Platform> {
    policy: Policy,
    /// This lock comes before the core's.
    counts: P::Lock<PolicyCounts>,
    /// An [`OnDrop`].
    on_drop: P::Word,
    arena: CachePadded<Arena>,
}

impl<P: Platform> PoolHandle<P> {
    pub(super) fn new(core: PoolCore<P>, policy: Policy) -> Self {
        let (core, counts) = (Arc::new(core), Lock::new(PolicyCounts::default()));
        let (on_drop, arena) = (Word::new(OnDrop::Wait as u32), CachePadded::default());
        let (view, shared) = (
            None,
            Arc::new(Shared {
                policy,
                counts,
                on_drop,
                arena,
            }),
        );
        Self(Arc::new(PoolState { core, view, shared }))
    }

    pub(super) fn with_view(&self, view: ViewState) -> Self {
        let (core, view, shared) = (self.core().clone(), Some(view), self.0.shared.clone());
        Self(Arc::new(PoolState { core, view, shared }))
    }

    #[inline]
    pub(crate) fn view_id(&self) -> Option<ViewId> {
        self.0.view.as_ref().map(|view| view.id)
    }

    #[inline]
    pub(crate) fn core(&self) -> &Arc<PoolCore<P>> {
        &self.0.core
    }

    #[inline]
    pub(super) fn policy(&self) -> &Policy {
        &self.0.shared.policy
    }

    #[inline]
    pub(super) fn arena(&self) -> &Arena {
        &self.0.shared.arena
    }

    /// `None` if a task with these options could stay behind while its neighbours leave.
    #[inline]
    pub(crate) fn arena_for(&self, options: &Options) -> Option<&Arena> {
        let in_order = options.priority() == Priority::NORMAL && !options.timing.is_set();
        (in_order && self.view_id().is_none()).then_some(self.arena())
    }

    pub(super) fn policy_counts(&self) -> &P::Lock<PolicyCounts> {
        &self.0.shared.counts
    }

    pub(super) fn on_drop(&self) -> &P::Word {
        &self.0.shared.on_drop
    }

    /// Whether a hook or an instrument would see each task that this thread submits.
    pub(crate) fn observes_tasks(&self) -> bool {
        self.core().host.hooks.of_tasks().is_some() || self.label(None).is_some()
    }

    /// Whether a task may end up on another pool with no word to its submitter.
    pub(crate) fn may_spill(&self) -> bool {
        self.policy().handler.is_some()
    }

    /// Another handle to this pool. That of a view submits through the view.
    pub fn handle(&self) -> Self {
        Self(self.0.clone())
    }

    /// Starts the core workers ahead of their first tasks, and tells how many this call started.
    pub fn prestart(&self) -> usize {
        self.core().prestart()
    }

    /// Sets the core size and max. Workers above the new max leave when their tasks end.
    ///
    /// # Errors
    /// If no pool can have these sizes. Nothing changes then.
    pub fn resize(&self, core: usize, max: usize) -> Result<(), ConfigError> {
        let sizes = checked_sizes(core, max)?;
        self.core()
            .configure(|settings| (settings.core, settings.max) = sizes);
        Ok(())
    }

    /// Sets the keep-alive, which runs from when each worker went idle.
    pub fn set_keep_alive(&self, keep_alive: Duration) {
        self.core()
            .configure(|settings| settings.keep_alive = keep_alive);
    }

    /// Sets whether keep-alive applies to core workers too.
    pub fn set_allow_core_timeout(&self, allow: bool) {
        self.core()
            .configure(|settings| settings.allow_core_timeout = allow);
    }

    /// Sets how many tasks may wait; `None` is no bound. Lowering it drops nothing.
    pub fn set_queue_capacity(&self, capacity: Option<usize>) {
        self.core()
            .configure(|settings| settings.capacity = capacity);
    }

    /// Where the pool is in its life.
    pub fn state(&self) -> RunState {
        self.core().state()
    }

    /// Waits until no accepted task is unfinished. The pool stays open.
    ///
    /// Once it succeeds, the handle of each task that the pool ran is resolved. A handle resolves
    /// just before its task counts as finished here, so a wait of zero may fail right after `join`.
    ///
    /// # Errors
    /// After `timeout`, or at once on one of the pool's own workers or hooks.
    pub fn wait_idle(&self, timeout: Duration) -> Result<(), WaitError> {
        self.core().wait_idle(timeout)
    }

    pub(super) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name)
            .field("state", &self.state())
            .field("stats", &self.stats())
            .finish()
    }
}

impl<P: Platform> Clone for PoolHandle<P> {
    fn clone(&self) -> Self {
        self.handle()
    }
}

impl<P: Platform> fmt::Debug for PoolHandle<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("PoolHandle", f)
    }
}
