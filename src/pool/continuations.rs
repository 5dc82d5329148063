//! A pool's continuations, each held until the task before it, its antecedent, has ended (G15).
//!
//! The end of an antecedent only enqueues its continuation, so no length of chain needs a stack.

use alloc::{sync::Arc, task::Wake, vec::Vec};
use core::{mem, task::Waker};

use super::{PoolHandle, deferred::Holder, host::PoolCore, listing::Listing};
use crate::core::{Cause, Deferral};
use crate::platform::{Guard, Lock, Platform, RunState, TaskId, contain};
use crate::queue::{Chain, Ticket};
use crate::sync::wake_all;
use crate::task::{InlineRun, Location, Runnable, TaskRef, help_antecedents};

/// Oldest first, so each comes after its antecedent. This lock comes before the core's.
pub(super) struct Continuations<P: Platform>(P::Lock<Chain<Held<P>>>);

struct Held<P: Platform> {
    id: TaskId,
    /// `None` only on its way into the queue.
    task: Option<Runnable<P>>,
    antecedent: TaskRef<P>,
    pool: PoolHandle<P>,
    /// A worker that joins this task or a later one, and must hear if the chain breaks here.
    helper: Option<Waker>,
}

/// One continuation's location, and the waker that its antecedent wakes as it ends.
struct Link<P: Platform> {
    holder: Arc<Continuations<P>>,
    key: u32,
    id: TaskId,
}

/// The holder's lock, taken before a stop.
pub(super) struct Vacancy<'a, P: Platform>(Guard<'a, P, Chain<Held<P>>>);

impl<P: Platform> Continuations<P> {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self(Lock::new(Chain::default())))
    }

    pub(super) fn vacancy(&self, core: &PoolCore<P>) -> Result<Vacancy<'_, P>, Cause> {
        let held = self.0.lock();
        match core.state() < RunState::Stop {
            true => Ok(Vacancy(held)),
            false => Err(Cause::ShutDown),
        }
    }
}

impl<P: Platform> Vacancy<'_, P> {
    pub(super) fn hold(
        self,
        pool: &PoolHandle<P>,
        (id, task): (TaskId, Runnable<P>),
        antecedent: TaskRef<P>,
    ) {
        let (mut held, holder) = (self.0, pool.core().host.continuations.clone());
        let key = held.next_key();
        let link = Arc::new(Link { holder, key, id });
        // Under the lock, or this could displace the waker of a job that a stop has returned.
        let (ended, priority, stale) = antecedent.header.wake_at_end(link.clone().into());
        task.header.hold(id, priority, link.clone());
        held.push(Held {
            id,
            task: Some(task),
            antecedent,
            pool: pool.handle(),
            helper: None,
        });
        match ended {
            true => link.release(held),
            false => drop(held),
        }
        contain::<P>(|| drop(stale));
    }
}

impl<P: Platform> Link<P> {
    fn find<'a>(&self, held: &'a mut Chain<Held<P>>) -> Option<&'a mut Held<P>> {
        held.get_mut(self.key).filter(|entry| entry.id == self.id)
    }

    fn release(&self, mut held: Guard<'_, P, Chain<Held<P>>>) {
        let Some(entry) = self.find(&mut held) else {
            return;
        };
        let task = entry.task.take().expect("a held task is there");
        let cell = task.clone();
        match entry.pool.release_task(Deferral::Awaited, task) {
            // The stop that is under way finds it here.
            Err(task) => entry.task = Some(task),
            Ok(released) => {
                let entry = held.remove(self.key);
                drop(held);
                entry.pool.core().finish_release(released);
                cell.requeued();
            }
        }
    }
}

impl<P: Platform> Wake for Link<P> {
    fn wake(self: Arc<Self>) {
        self.release(self.holder.0.lock());
    }
}

impl<P: Platform> Location<P> for Link<P> {
    fn id(&self, _: Ticket) -> TaskId {
        self.id
    }

    fn remove(&self, _: Ticket) -> bool {
        let mut held = self.holder.0.lock();
        if self.find(&mut held).is_none() {
            return false;
        }
        let entry = held.remove(self.key);
        drop(held);
        // The handle resolves before the pool can be idle, and the next link is due by then.
        drop(entry.task);
        entry.pool.core().forget_deferred(Deferral::Awaited);
        wake_all::<P>(entry.helper);
        true
    }

    fn run_inline(self: Arc<Self>, _: Ticket, ready: &mut dyn FnMut(&Waker) -> bool) -> InlineRun {
        help_antecedents(&*self, ready)
    }

    fn antecedent(&self, on_break: &Waker) -> Option<TaskRef<P>> {
        let mut held = self.holder.0.lock();
        let entry = self.find(&mut held)?;
        entry.helper = Some(on_break.clone());
        Some(entry.antecedent.clone())
    }
}

impl<P: Platform> Holder<P> for Continuations<P> {
    fn stop(&self) -> Vec<(TaskId, Runnable<P>)> {
        let mut held = mem::take(&mut *self.0.lock());
        let mut tasks = Vec::with_capacity(held.len());
        while let Some(key) = held.first() {
            let entry = held.remove(key);
            let task = entry.task.expect("a held task is there");
            task.header.keep_id(entry.id, task.header.priority());
            wake_all::<P>(entry.helper);
            tasks.push((entry.id, task));
        }
        tasks
    }

    fn list(&self, listing: &mut Listing<P>) {
        let held = self.0.lock();
        for entry in held.keys().take(Listing::<P>::LIMIT).map(|key| &held[key]) {
            let task = entry.task.as_ref().expect("a held task is there");
            listing.continuation(task, &entry.antecedent);
        }
    }
}
