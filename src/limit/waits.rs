//! What a thread can do about a task that is behind a limit, other than wait for ever (G10, G16).

use alloc::vec::Vec;
use core::task::Waker;

use super::{Limits, PoolQueue};
use crate::platform::Platform;
use crate::queue::Ticket;
use crate::task::{Task, Turn, ViewId};

/// A parked thread. Any change to who has a permit, or is next for one, ends its wait.
pub(super) struct Wait {
    thread: usize,
    /// The view whose permit it needs.
    view: Option<ViewId>,
    parker: Waker,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Advice {
    /// No task is ahead, and every level has a permit to spare.
    Open,
    /// This turn in the pool's queue is the next to start.
    Help(Ticket),
    /// The tasks that have this view's permits must end first, or it must be resumed.
    Blocked(ViewId),
}

impl<P: Platform> Limits<P> {
    pub(crate) fn has_permits(&self, thread: usize) -> bool {
        let mut views = self.views.iter();
        views.any(|(_, view)| view.holders.contains(&thread))
    }

    /// What has to happen for the next task of a view to start. The pool must not be stopped.
    pub(crate) fn advise(&mut self, pool: &mut impl PoolQueue, id: ViewId) -> Advice {
        let view = &self.views[id];
        let next = view.passed.first();
        if next.is_none() && !view.has_permit() {
            return Advice::Blocked(id);
        }
        let passed = next.and_then(|rank| Some((rank, view.passed.get(rank)?.1)));
        let advice = match (view.parent, passed) {
            (Some(parent), _) => self.advise(pool, parent),
            (None, None) => Advice::Open,
            (None, Some((_, ticket))) if pool.holds(ticket) => Advice::Help(ticket),
            (None, Some((rank, _))) => {
                self.take_back(pool, Turn { view: id, rank });
                return self.advise(pool, id);
            }
        };
        // The task that this level had passed may have turned out to be taken.
        match self.views[id].passed.first() == next {
            true => advice,
            false => self.advise(pool, id),
        }
    }

    /// Gives a task its permits at once, after [`Advice::Open`]. The result is for `start`.
    pub(crate) fn pass_directly(&mut self, turn: Turn, task: Task<P>) -> Turn {
        let view = &mut self.views[turn.view];
        view.taken.push((turn.rank, task));
        match view.parent {
            Some(view) => self.pass_directly(Turn { view, ..turn }, turn.into()),
            None => turn,
        }
    }

    /// Has the thread unparked when its [`Wait`] ends. `view` is the one whose permit it needs.
    pub(crate) fn wait(&mut self, thread: usize, view: Option<ViewId>, parker: &Waker) {
        let parker = parker.clone();
        self.waits.push(Wait {
            thread,
            view,
            parker,
        });
    }

    pub(crate) fn stop_waiting(&mut self, thread: usize) {
        self.waits.retain(|wait| wait.thread != thread);
    }

    #[inline]
    pub(crate) fn end_waits(&mut self) -> Vec<Waker> {
        if self.waits.is_empty() {
            return Vec::new();
        }
        self.waits.drain(..).map(|wait| wait.parker).collect()
    }

    /// Whether the permit that `thread` waits for can never come, since each thread that has one
    /// waits for such a permit too.
    pub(crate) fn is_deadlocked(&self, thread: usize) -> bool {
        let waits = self.waits.iter();
        let mut stuck: Vec<_> = waits.filter_map(|it| Some((it.thread, it.view?))).collect();
        let has_hope = |stuck: &[(usize, ViewId)], id| {
            let view = &self.views[id];
            let holders = view.holders.iter();
            let stuck = holders.filter(|&&holder| stuck.iter().any(|it| it.0 == holder));
            stuck.count() < view.rule.limit
        };
        while let Some(index) = stuck.iter().position(|it| has_hope(&stuck, it.1)) {
            stuck.swap_remove(index);
        }
        stuck.iter().any(|it| it.0 == thread)
    }
}
