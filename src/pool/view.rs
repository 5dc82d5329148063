//! Views: handles that submit through a limit (G16).

use alloc::boxed::Box;
use core::{fmt, ops::Deref};

use super::PoolHandle;
use super::handle::PoolState;
use crate::limit::{Origin, Rule};
use crate::platform::{Platform, RunState};
use crate::task::ViewId;

/// A share of a pool that runs only so many tasks at once, from [`limited`](PoolHandle::limited).
///
/// It submits in every way that a [`PoolHandle`] does. Its tasks start by priority and then in the
/// order of submission. Those behind the limit hold no worker, but use the pool's capacity and count
/// as queued. They run even if the view is dropped.
///
/// [`pause`](PoolHandle::pause) and [`resume`](PoolHandle::resume) act on the view. The setters, the
/// stats and the shutdowns are still the whole pool's.
///
/// # On a full pool
/// No policy breaks the order or the limit. Where the pool would run a task on its submitter, a view
/// does so only if that task is next and a permit is free. Otherwise the submitter waits for room,
/// unless it is itself a task of a view: then the task is refused as
/// [`Full`](crate::RejectReason::Full). An `on_full` handler is never given a view's task.
///
/// # Waiting for a task of the same view
/// If every task that has a permit waits for one that needs it, the last of those waits fails with
/// [`is_deadlock`](crate::JoinError::is_deadlock). A joined task still runs later. A group or a scope
/// cancels its task instead, and a scope panics if that task has no handle.
pub struct View<P: Platform>(pub(super) PoolHandle<P>);

/// What a view's handle has beyond a pool's.
pub(super) struct ViewState {
    pub(super) id: ViewId,
    /// The view around it, or the keys that it is one of. It is dropped after the view has gone.
    _within: Box<dyn Send + Sync>,
}

impl<P: Platform> PoolHandle<P> {
    /// A [`View`] that runs at most `limit` of its tasks at once. With a limit of 1, each task
    /// happens after the one before. The view of a view is under both limits.
    ///
    /// ```
    /// let pool = threadwell::ThreadPool::new(4);
    /// let (log, lines) = std::sync::mpsc::channel();
    /// let serial = pool.limited(1);
    /// for line in 0..100 {
    ///     let log = log.clone();
    ///     serial.execute(move || log.send(line).unwrap())?;
    /// }
    /// assert!(lines.iter().take(100).eq(0..100));
    /// # Ok::<(), threadwell::Rejected>(())
    /// ```
    ///
    /// # Panics
    /// If `limit` is 0.
    #[track_caller]
    pub fn limited(&self, limit: usize) -> View<P> {
        let (parent, limit) = (self.view_id(), checked_limit(limit));
        self.new_view(Origin::Limit { parent, limit }, Box::new(self.handle()))
    }

    pub(super) fn new_view(&self, origin: Origin, _within: Box<dyn Send + Sync>) -> View<P> {
        let id = self.core().add_view(origin);
        View(self.with_view(ViewState { id, _within }))
    }

    /// Starts no more tasks until [`resume`](Self::resume): on a view its own, and on a pool any.
    ///
    /// Tasks that a worker has taken finish, and on a paused pool they still run the tasks that they
    /// wait for. New tasks are accepted as far as the queue has room. Waiting ones can be cancelled,
    /// expire and be returned. A graceful shutdown resumes for good.
    pub fn pause(&self) {
        self.set_paused(true);
    }

    /// Ends a [`pause`](Self::pause) of this pool or view, however often that was called.
    pub fn resume(&self) {
        self.set_paused(false);
    }

    /// Whether this pool or view is itself [paused](Self::pause).
    pub fn is_paused(&self) -> bool {
        match self.view_id() {
            Some(id) => self.core().host.views.lock().rule(id).paused,
            None => self.core().settings().paused,
        }
    }

    fn set_paused(&self, paused: bool) {
        let core = self.core();
        match self.view_id() {
            Some(id) => self.configure_view(id, |rule| rule.paused = paused),
            None => core.configure(|it| it.paused = paused && core.state() == RunState::Running),
        }
    }

    fn configure_view(&self, id: ViewId, change: impl Fn(&mut Rule)) {
        self.core().change_limits(|limits, queue| {
            limits.keep(id, || self.0.clone());
            limits.configure(queue, id, change);
        });
    }
}

impl<P: Platform> Drop for PoolState<P> {
    fn drop(&mut self) {
        if let Some(view) = &self.view {
            self.core.host.views.lock().remove_view(view.id);
        }
    }
}

impl<P: Platform> View<P> {
    /// The most tasks that it runs at once.
    pub fn limit(&self) -> usize {
        self.core().host.views.lock().rule(self.id()).limit
    }

    /// Sets the limit. Lowering it lets the running tasks finish.
    ///
    /// # Panics
    /// If `limit` is 0. [`pause`](PoolHandle::pause) is the way to run nothing.
    #[track_caller]
    pub fn set_limit(&self, limit: usize) {
        let limit = checked_limit(limit);
        self.configure_view(self.id(), |rule| rule.limit = limit);
    }

    pub(super) fn id(&self) -> ViewId {
        self.view_id().expect("a view's handle has its id")
    }
}

#[track_caller]
fn checked_limit(limit: usize) -> usize {
    assert!(limit > 0, "limit is 0, but must be at least 1");
    limit
}

impl<P: Platform> Deref for View<P> {
    type Target = PoolHandle<P>;

    fn deref(&self) -> &PoolHandle<P> {
        &self.0
    }
}

impl<P: Platform> Clone for View<P> {
    fn clone(&self) -> Self {
        Self(self.handle())
    }
}

impl<P: Platform> fmt::Debug for View<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("limit", &self.limit())
            .field("paused", &self.is_paused())
            .finish_non_exhaustive()
    }
}
