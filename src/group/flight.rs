//! The tasks that a group or a map has under way, and the results that it has yet to give.

use alloc::{collections::VecDeque, sync::Arc, vec::Vec};
use core::{cmp::Reverse, task::Waker, time::Duration};

use super::board::{Board, Notice};
use crate::closure::Closure;
use crate::core::{Event, Refusal, RunState, Tally, TaskId, Ticket, Watch, block_on};
use crate::error::{Rejected, TaskError};
use crate::platform::{Foreign, Platform};
use crate::pool::{Name, PoolHandle};
use crate::task::{Stub, observed};

/// The owner's end of a task. Until it is recorded or given up, it holds a slot in reserve.
pub(super) type Member<T, P> = Stub<'static, T, Notice<P>>;

pub(super) struct Ended<T> {
    /// Counts the flight's tasks from 0.
    pub(super) place: u64,
    pub(super) id: TaskId,
    pub(super) result: Result<T, TaskError>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Deadline {
    Never,
    At(Duration),
    /// No task is under way and none will be, so the board is not read again.
    Passed,
}

pub(super) struct Flight<T, P: Platform> {
    pub(super) pool: PoolHandle<P>,
    board: Arc<Board<P>>,
    /// Each task with its place.
    slots: Vec<Option<(u64, Member<T, P>)>>,
    free: Vec<usize>,
    under_way: usize,
    /// In the order in which they ended.
    pub(super) ended: VecDeque<Ended<T>>,
    /// The next place.
    pub(super) accepted: u64,
    deadline: Deadline,
    /// Tasks to run inline if they still wait, last first, and the place up to which that is known.
    untried: (Vec<Ticket>, u64),
    /// The state of the pool as a wait last saw it.
    seen: RunState,
}

impl<T, P: Platform> Flight<T, P> {
    pub(super) fn new(pool: &PoolHandle<P>) -> Self {
        Self {
            pool: pool.handle(),
            board: Arc::new(Board::new()),
            slots: Vec::new(),
            free: Vec::new(),
            under_way: 0,
            ended: VecDeque::new(),
            accepted: 0,
            deadline: Deadline::Never,
            untried: (Vec::new(), 0),
            seen: RunState::Running,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.under_way + self.ended.len()
    }

    pub(super) fn set_timeout(&mut self, timeout: Duration) {
        if self.deadline != Deadline::Passed {
            let at = P::now().checked_add(timeout);
            let at = at.filter(|_| timeout != Duration::MAX);
            self.deadline = at.map_or(Deadline::Never, Deadline::At);
        }
    }

    /// `None` without a deadline.
    pub(super) fn time_left(&self) -> Option<Duration> {
        match self.deadline {
            Deadline::Never => None,
            Deadline::At(at) => Some(at.saturating_sub(P::now())),
            Deadline::Passed => Some(Duration::ZERO),
        }
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.deadline == Deadline::Passed
    }

    /// G10: an own worker runs tasks rather than wait, but not if one could outlast a deadline.
    pub(super) fn runs_inline(&self) -> bool {
        self.deadline == Deadline::Never && self.pool.core().is_worker_here()
    }

    pub(super) fn prepare<F>(&mut self, body: F, name: Name) -> (Closure, Member<T, P>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        let (task, member) = observed::<P, F, T, _>(body, Notice::new(&self.board, slot));
        (self.pool.wrap(task, name), member)
    }

    /// Follows the submission of a prepared task.
    pub(super) fn record(
        &mut self,
        member: Member<T, P>,
        admission: Result<Ticket, Refusal>,
    ) -> Result<TaskId, Rejected> {
        let ticket = admission.map_err(|refusal| {
            self.give_up(&member);
            self.pool.reject(refusal)
        })?;
        let slot = member.listener().slot();
        self.slots[slot] = Some((self.accepted, member.with_ticket(ticket)));
        self.accepted += 1;
        self.under_way += 1;
        Ok(ticket.id)
    }

    /// Drops a prepared task that the deadline has overtaken, and gives it a result that says so.
    pub(super) fn time_out(&mut self, task: Closure, member: &Member<T, P>) -> TaskId {
        self.give_up(member);
        drop(task);
        let id = self.pool.core().tally(Tally::Diverted).id;
        let (place, result) = (self.accepted, Err(TaskError::TimedOut));
        self.accepted += 1;
        self.ended.push_back(Ended { place, id, result });
        id
    }

    fn give_up(&mut self, member: &Member<T, P>) {
        member.listener().disown();
        self.free.push(member.listener().slot());
    }

    /// Moves the tasks that have ended to `ended`, and all the others too once the time is up.
    pub(super) fn collect(&mut self) {
        if self.is_overdue() {
            return;
        }
        if self.time_left() == Some(Duration::ZERO) {
            return self.expire();
        }
        if self.ended.is_empty() {
            self.read_board();
        }
    }

    fn read_board(&mut self) {
        let (mut next, older) = (self.board.take(), self.ended.len());
        while let Some(slot) = next {
            let (place, member) = self.slots[slot].take().expect("a posted task has a slot");
            next = member.listener().earlier();
            self.free.push(slot);
            self.end(place, &member);
        }
        self.ended.make_contiguous()[older..].reverse();
    }

    fn end(&mut self, place: u64, member: &Member<T, P>) {
        let result = match member.poll(None) {
            Some(result) => result.map_err(TaskError::Join),
            None => Err(TaskError::TimedOut),
        };
        let id = member.ticket.id;
        self.ended.push_back(Ended { place, id, result });
        self.under_way -= 1;
    }

    fn expire(&mut self) {
        self.read_board();
        self.deadline = Deadline::Passed;
        let mut late: Vec<_> = self.slots.iter_mut().filter_map(Option::take).collect();
        late.sort_by_key(|(place, _)| *place);
        for (place, member) in &late {
            self.end(*place, member);
        }
        self.cancel(late.iter().map(|(_, member)| member));
    }

    fn members(&self) -> impl Iterator<Item = &Member<T, P>> + Clone {
        self.slots.iter().flatten().map(|(_, member)| member)
    }

    pub(super) fn cancel_all(&self) {
        self.cancel(self.members());
    }

    /// The waiting tasks go first, or the workers that the interrupts free would start them.
    fn cancel<'a>(&'a self, members: impl Iterator<Item = &'a Member<T, P>> + Clone) {
        self.cancel_waiting(members.clone());
        members.for_each(|member| _ = member.cancel(self.pool.core()));
    }

    fn cancel_waiting<'a>(&'a self, members: impl Iterator<Item = &'a Member<T, P>>) {
        let waiting = members.filter(|member| member.is_waiting());
        waiting.for_each(|member| _ = member.cancel(self.pool.core()));
    }

    /// G10: runs the next task here if it is still queued. False if there is none to try.
    pub(super) fn help(&mut self) -> bool {
        if !self.runs_inline() {
            return false;
        }
        let (tickets, known) = &mut self.untried;
        if tickets.is_empty() && *known < self.accepted {
            let new = self.slots.iter().flatten().filter(|task| task.0 >= *known);
            tickets.extend(new.map(|(_, member)| member.ticket));
            tickets.sort_by_key(|&ticket| Reverse(ticket));
            *known = self.accepted;
        }
        let next = tickets.pop();
        next.map(|ticket| self.pool.core().run_inline_if_waiting(ticket))
            .is_some()
    }

    /// Sleeps until it is worth calling `collect`, until `also` is true, or for `timeout`.
    pub(super) fn wait(&mut self, timeout: Duration, mut also: impl FnMut(&Waker) -> bool) {
        let core = self.pool.core();
        let mut stop = (self.seen < RunState::Stop).then(|| Watch::new(core, Event::Stop));
        let timeout = self.time_left().map_or(timeout, |left| left.min(timeout));
        block_on::<P, _>(timeout, |waker| {
            let woken = also(waker)
                || self.board.poll(waker)
                || stop.as_mut().is_some_and(|stop| {
                    stop.subscribe(waker);
                    self.seen = core.state();
                    self.seen >= RunState::Stop
                });
            woken.then_some(())
        });
        if stop.is_some() && self.seen >= RunState::Stop {
            // Whoever called `shutdown_now` may keep the jobs for ever.
            self.cancel_waiting(self.members());
        }
    }
}

impl<T, P: Platform> Drop for Flight<T, P> {
    fn drop(&mut self) {
        self.cancel_all();
        // G9: a result that nobody wanted may panic as it is dropped.
        let unwanted = self.ended.drain(..);
        unwanted.for_each(|ended| drop(Foreign::<P, _>::new(ended)));
    }
}
