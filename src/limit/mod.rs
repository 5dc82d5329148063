//! The limits of one pool's views (G16), as plain data under one lock. `specs/limits.md` tells it
//! in prose.
//!
//! A task stays with its view until a worker starts it. Once it has the view's permit, a [`Turn`]
//! stands for it one level up: in the line of the view's parent, or in the pool's queue.

#![forbid(unsafe_code)]

mod evict;
mod inspect;
mod line;
mod table;
mod waits;

use alloc::{sync::Arc, vec::Vec};
use core::{mem, task::Waker};

use crate::platform::Platform;
use crate::queue::Ticket;
use crate::task::{Location, Task, Turn, ViewId};
pub(crate) use inspect::Summary;
use line::Line;
use table::Table;
pub(crate) use waits::Advice;

/// The pool's queue, which is locked for as long as the limits are.
pub(crate) trait PoolQueue {
    fn push(&mut self, turn: Turn) -> Ticket;

    /// False if a worker has taken the turn.
    fn withdraw(&mut self, ticket: Ticket) -> bool;

    fn holds(&mut self, ticket: Ticket) -> bool;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Rule {
    pub(crate) limit: usize,
    pub(crate) paused: bool,
}

/// Where a new view gets its rule.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Limit {
        parent: Option<ViewId>,
        limit: usize,
    },
    /// It is one key, and follows this view, which has no tasks of its own.
    #[cfg_attr(
        not(feature = "std"),
        expect(dead_code, reason = "keys need std for hashing")
    )]
    Key(ViewId),
}

/// One view. The tasks in `passed` and `taken`, and the `holders`, each have one of its permits.
struct Limit<P: Platform> {
    rule: Rule,
    parent: Option<ViewId>,
    /// The view whose rule this key follows.
    template: Option<ViewId>,
    /// Not empty only while no permit is to be had, and then nothing here outranks `passed`.
    waiting: Line<Task<P>>,
    /// With the ticket of each one's turn.
    passed: Line<(Task<P>, Ticket)>,
    /// Those whose turn a worker is known to have taken. It is too late to take them back.
    taken: Vec<(Ticket, Task<P>)>,
    /// The thread of each running task.
    holders: Vec<usize>,
    /// Keeps the view alive for as long as there is anything to remember.
    owner: Option<Arc<dyn Location<P>>>,
}

impl<P: Platform> Limit<P> {
    fn permits_used(&self) -> usize {
        self.passed.len() + self.taken.len() + self.holders.len()
    }

    fn has_permit(&self) -> bool {
        !self.rule.paused && self.permits_used() < self.rule.limit
    }

    /// Whether the last task in `passed` must give its permit back.
    fn is_overdrawn(&self) -> bool {
        let outranked = |first| Some(first) < self.passed.last() && !self.has_permit();
        !self.passed.is_empty()
            && (self.rule.paused
                || self.permits_used() > self.rule.limit
                || self.waiting.first().is_some_and(outranked))
    }
}

/// What must wait until every lock is released (G9), or is the pool's to do.
pub(crate) struct Effects<P: Platform> {
    pub(crate) wakers: Vec<Waker>,
    pub(crate) idle_views: Vec<Arc<dyn Location<P>>>,
    /// A view has a permit to spare, so a submitter that waits for room may need less of it now.
    pub(crate) opened: bool,
}

pub(crate) struct Limits<P: Platform> {
    views: Table<Limit<P>>,
    /// How many tasks are in a `waiting` line.
    blocked: usize,
    waits: Vec<waits::Wait>,
    idle_views: Vec<Arc<dyn Location<P>>>,
    opened: bool,
    /// The pool is shut down, so nothing is paused any more.
    draining: bool,
}

impl<P: Platform> Limits<P> {
    pub(crate) fn new() -> Self {
        Self {
            views: Table::default(),
            blocked: 0,
            waits: Vec::new(),
            idle_views: Vec::new(),
            opened: false,
            draining: false,
        }
    }

    pub(crate) fn add_view(&mut self, origin: Origin) -> ViewId {
        let paused = false;
        let (rule, parent, template) = match origin {
            Origin::Limit { parent, limit } => (Rule { limit, paused }, parent, None),
            Origin::Key(id) => (self.views[id].rule, self.views[id].parent, Some(id)),
        };
        let (waiting, passed, taken, holders, owner) = Default::default();
        #[rustfmt::skip]
        let view = Limit { rule, parent, template, waiting, passed, taken, holders, owner };
        self.views.insert(view)
    }

    /// For a view that has no handle left, and so no task either.
    pub(crate) fn remove_view(&mut self, id: ViewId) {
        self.views.remove(id);
    }

    pub(crate) fn rule(&self, id: ViewId) -> Rule {
        self.views[id].rule
    }

    pub(crate) fn blocked(&self) -> usize {
        self.blocked
    }

    /// Whether a new task would reach the pool's queue at once.
    pub(crate) fn is_open(&self, id: ViewId) -> bool {
        let view = &self.views[id];
        view.has_permit() && view.parent.is_none_or(|parent| self.is_open(parent))
    }

    /// Comes before a change after which the view may have something to remember.
    pub(crate) fn keep(&mut self, id: ViewId, owner: impl FnOnce() -> Arc<dyn Location<P>>) {
        self.views[id].owner.get_or_insert_with(owner);
    }

    /// Whether a task of this rank would wait behind another, and so change only `blocked`.
    #[inline]
    pub(crate) fn is_behind(&self, turn: Turn) -> bool {
        let first = self.views[turn.view].waiting.first();
        first.is_some_and(|first| first < turn.rank)
    }

    /// Adds a task to its view's line. Unless it [is behind](Self::is_behind), `balance` follows.
    #[inline(always)]
    pub(crate) fn insert(&mut self, turn: Turn, task: Task<P>) {
        self.views[turn.view].waiting.insert(turn.rank, task);
        self.blocked += 1;
    }

    /// Gives the task that a turn from the pool's queue stands for, and that task's own turn. The
    /// `thread` holds its permits until [`finish`](Self::finish). `None` after a stop took it.
    pub(crate) fn start(&mut self, mut turn: Turn, thread: usize) -> Option<(Turn, Task<P>)> {
        loop {
            let view = self.views.get_mut(turn.view)?;
            let passed = view.passed.remove(turn.rank).map(|(task, _)| task);
            let task = passed.or_else(|| {
                let index = view.taken.iter().position(|it| it.0 == turn.rank)?;
                Some(view.taken.swap_remove(index).1)
            })?;
            view.holders.push(thread);
            match task.as_turn() {
                Some(inner) => turn = inner,
                None => return Some((turn, task)),
            }
        }
    }

    pub(crate) fn finish(&mut self, pool: &mut impl PoolQueue, id: ViewId, thread: usize) {
        let mut level = Some(id);
        while let Some(view) = level.map(|id| &mut self.views[id]) {
            let index = view.holders.iter().position(|&it| it == thread);
            view.holders
                .swap_remove(index.expect("the thread has a permit"));
            level = view.parent;
        }
        self.balance(pool, id);
    }

    /// `finish` and `start` in one, for a `thread` that would take the view's next turn from an
    /// empty queue. With `None` nothing has changed.
    #[inline]
    pub(crate) fn hand_on(&mut self, id: ViewId, thread: usize) -> Option<(Turn, Task<P>)> {
        let view = &mut self.views[id];
        let keeps_permit = !view.rule.paused && view.permits_used() <= view.rule.limit;
        if !keeps_permit || view.parent.is_some() || !self.waits.is_empty() {
            return None;
        }
        let (rank, task) = view.waiting.pop_first()?;
        self.blocked -= 1;
        match task.as_turn() {
            Some(inner) => self.start(inner, thread),
            None => Some((Turn { view: id, rank }, task)),
        }
    }

    /// Takes a task out that no worker has taken. If one has, it is too late to cancel the task.
    pub(crate) fn remove(&mut self, pool: &mut impl PoolQueue, turn: Turn) -> Option<Task<P>> {
        let task = self.take_back(pool, turn);
        let mut taken = self.views[turn.view].taken.iter_mut();
        if let Some((_, Task::Cell(task))) = taken.find(|it| it.0 == turn.rank) {
            task.start();
        }
        self.balance(pool, turn.view);
        task
    }

    /// Changes the rule of a view, and of the keys that follow it.
    pub(crate) fn configure(
        &mut self,
        pool: &mut impl PoolQueue,
        id: ViewId,
        change: impl Fn(&mut Rule),
    ) {
        let mut ids = Vec::from([id]);
        if self.views[id].template.is_none() {
            let keys = self.views.iter().filter(|it| it.1.template == Some(id));
            ids.extend(keys.map(|(id, _)| id));
        }
        for id in ids {
            let rule = &mut self.views[id].rule;
            change(rule);
            rule.paused &= !self.draining;
            self.balance(pool, id);
        }
    }

    /// Resumes every view for good.
    pub(crate) fn drain(&mut self, pool: &mut impl PoolQueue) {
        self.draining = true;
        for id in self.views.ids() {
            self.views[id].rule.paused = false;
            self.balance(pool, id);
        }
    }

    /// Gives up the tasks that no worker is known to have taken, in no order.
    pub(crate) fn stop(&mut self) -> Vec<(Ticket, Task<P>)> {
        let mut tasks = Vec::new();
        (self.draining, self.blocked) = (true, 0);
        for id in self.views.ids() {
            let view = &mut self.views[id];
            let passed = mem::take(&mut view.passed).into_items();
            let passed = passed.map(|(rank, (task, _))| (rank, task));
            let all = mem::take(&mut view.waiting).into_items().chain(passed);
            tasks.extend(all.filter(|(_, task)| task.as_turn().is_none()));
            self.release_if_idle(id);
        }
        tasks
    }

    /// Follows each change that was balanced.
    pub(crate) fn effects(&mut self) -> Effects<P> {
        Effects {
            wakers: self.end_waits(),
            idle_views: mem::take(&mut self.idle_views),
            opened: mem::take(&mut self.opened),
        }
    }

    /// Gives the permits of a view, and then of those around it, to the tasks that are next.
    pub(crate) fn balance(&mut self, pool: &mut impl PoolQueue, id: ViewId) {
        let mut level = Some(id);
        while let Some(id) = level {
            self.balance_level(pool, id);
            self.opened |= self.views[id].has_permit();
            self.release_if_idle(id);
            level = self.views[id].parent;
        }
    }

    fn balance_level(&mut self, pool: &mut impl PoolQueue, id: ViewId) {
        loop {
            let view = &mut self.views[id];
            if view.has_permit()
                && let Some((rank, task)) = view.waiting.pop_first()
            {
                let turn = Turn { view: id, rank };
                let ticket = match view.parent {
                    Some(parent) => {
                        self.views[parent].waiting.insert(rank, turn.into());
                        rank
                    }
                    None => {
                        self.blocked -= 1;
                        pool.push(turn)
                    }
                };
                self.views[id].passed.insert(rank, (task, ticket));
            } else if view.is_overdrawn()
                && let Some(rank) = view.passed.last()
            {
                if let Some(task) = self.take_back(pool, Turn { view: id, rank }) {
                    self.views[id].waiting.insert(rank, task);
                    self.blocked += 1;
                }
            } else {
                return;
            }
        }
    }

    /// Takes a task out of its view, and its turns out of the levels above. If a worker has taken
    /// the topmost, they all move to `taken` instead.
    fn take_back(&mut self, pool: &mut impl PoolQueue, turn: Turn) -> Option<Task<P>> {
        let view = &mut self.views[turn.view];
        if let Some(task) = view.waiting.remove(turn.rank) {
            self.blocked -= 1;
            return Some(task);
        }
        let (task, ticket) = view.passed.remove(turn.rank)?;
        let withdrawn = match view.parent {
            Some(view) => self.take_back(pool, Turn { view, ..turn }).is_some(),
            None => pool.withdraw(ticket),
        };
        if withdrawn {
            return Some(task);
        }
        self.note_taken(turn, task);
        None
    }

    fn note_taken(&mut self, turn: Turn, task: Task<P>) {
        if let Some(inner) = task.as_turn()
            && let Some((task, _)) = self.views[inner.view].passed.remove(inner.rank)
        {
            self.note_taken(inner, task);
        }
        self.views[turn.view].taken.push((turn.rank, task));
    }

    /// A key that was paused or given a limit of its own is not idle, until the pool shuts down.
    fn release_if_idle(&mut self, id: ViewId) {
        let view = &self.views[id];
        let differs = |template| !self.draining && self.views[template].rule != view.rule;
        if view.permits_used() + view.waiting.len() == 0 && !view.template.is_some_and(differs) {
            self.idle_views.extend(self.views[id].owner.take());
        }
    }
}
