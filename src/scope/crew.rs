//! What a scope and its tasks share: a count for the usual path, and a ledger for the rest.
//!
//! A task that goes through the pool and returns never takes the ledger's lock, unless it is the
//! scope's last. No other lock is taken under that one, and no foreign code runs under it (G9).

use alloc::collections::{BTreeMap, VecDeque};
use alloc::{sync::Arc, vec::Vec};
use core::{mem, ptr, task::Waker, time::Duration};

use crate::closure::Closure;
use crate::core::{Core, Key, Runner, Ticket, Waiters, block_on};
use crate::platform::{Foreign, Guard, Lock, Panic, Platform, Word};
use crate::pool::PoolHandle;
use crate::task::{Lender, Listener, LoanId, Origin};

/// How many tickets of tasks that have begun may pile up, beyond one for each that has not ended.
const SPARE_TICKETS: usize = 64;

// The count comes first, to share a cache line with the `Arc`'s own.
#[repr(C)]
pub(super) struct Crew<P: Platform> {
    /// The scope's body while it runs, and each task that is neither gone nor in `Ledger::loans`.
    /// It rises from 0 only under the ledger's lock.
    active: P::Word,
    /// The thread that opened the scope.
    opener: usize,
    /// The pool, if the opener is one of its workers and so must run queued tasks itself (G10).
    home: Option<Arc<Core<P>>>,
    ledger: P::Lock<Ledger>,
}

#[derive(Default)]
struct Ledger {
    loans: BTreeMap<LoanId, Lent>,
    next_loan: u64,
    /// The body has returned, so whatever its thread submits comes from a task.
    closing: bool,
    /// Tasks that may still be queued. Only a scope with a `home` keeps them.
    tickets: VecDeque<Ticket>,
    panic: Option<Panic>,
    waiters: Waiters,
}

/// A task for which someone holds a job.
pub(super) struct Lent {
    task: Closure,
    origin: Origin,
    due: Due,
}

/// When the scope takes a lent task back.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Due {
    /// As soon as the body has returned, since running tasks may wait for something that it owns.
    AfterBody,
    /// Only when no task is left, since the task that submitted it may be about to deal with it.
    AfterTasks,
}

impl Lent {
    /// G1: a handler's `Ok` accepted the task, so it must run.
    pub(super) fn settle(self) {
        if self.origin == Origin::Handed {
            self.task.run(Runner::Caller);
        }
    }
}

#[must_use]
enum Chore {
    Help(Ticket),
    Settle(Vec<(LoanId, Lent)>),
    Return(Option<Panic>),
}

/// One task's share of the count.
pub(super) struct Pass<P: Platform>(Arc<Crew<P>>);

impl<P: Platform> Pass<P> {
    pub(super) fn crew(&self) -> &Arc<Crew<P>> {
        &self.0
    }
}

impl<P: Platform> Drop for Pass<P> {
    #[inline]
    fn drop(&mut self) {
        if self.0.count(-1) == 0 {
            Crew::<P>::wake_all(self.0.ledger.lock());
        }
    }
}

impl<P: Platform> Crew<P> {
    pub(super) fn new(pool: &PoolHandle<P>) -> Self {
        Self {
            active: Word::new(1),
            opener: this_thread::<P>(),
            home: pool.core().is_worker_here().then(|| pool.core().clone()),
            ledger: Lock::new(Ledger::default()),
        }
    }

    pub(super) fn runs_tasks_inline(&self) -> bool {
        self.home.is_some()
    }

    /// For the body or a task of this scope, whose own share keeps the count above 0.
    #[inline]
    pub(super) fn pass(self: &Arc<Self>) -> Pass<P> {
        self.count(1);
        Pass(self.clone())
    }

    /// Gives the new count.
    #[inline]
    fn count(&self, change: i32) -> u32 {
        let mut seen = self.active.load();
        loop {
            let next = seen.checked_add_signed(change);
            let next = next.expect("a scope holds fewer than 2^32 tasks at once");
            match self.active.compare_exchange(seen, next) {
                Ok(()) => return next,
                Err(actual) => seen = actual,
            }
        }
    }

    fn wake_all(mut ledger: Guard<'_, P, Ledger>) {
        let wakers: Vec<_> = ledger.waiters.drain().collect();
        drop(ledger);
        wakers.into_iter().for_each(Waker::wake);
    }

    /// Gives what `look` finds in the ledger, or else has `waker` woken when that is worth another
    /// try. The waker is a parker, so it is no foreign code.
    fn poll<T>(
        &self,
        key: &mut Option<Key>,
        waker: &Waker,
        look: impl FnOnce(&mut Ledger) -> Option<T>,
    ) -> Option<T> {
        let mut ledger = self.ledger.lock();
        let found = look(&mut ledger);
        drop(match found {
            None => ledger.waiters.insert(key, waker.clone()),
            Some(_) => key.take().and_then(|key| ledger.waiters.remove(key)),
        });
        found
    }

    /// Follows the body. Returns when no task is left, with the first panic that nobody joined.
    pub(super) fn finish(&self) -> Option<Panic> {
        self.count(-1);
        loop {
            let mut key = None;
            let poll = |waker: &_| self.poll(&mut key, waker, |ledger| self.next_chore(ledger));
            // Most often there is a chore at once, and no waker need be made.
            let at_once = self.next_chore(&mut self.ledger.lock());
            let chore = at_once.or_else(|| block_on::<P, _>(Duration::MAX, poll));
            match (chore, &self.home) {
                (Some(Chore::Return(panic)), _) => return panic,
                (Some(Chore::Help(ticket)), Some(core)) => _ = core.run_inline_if_waiting(ticket),
                (Some(Chore::Settle(mut loans)), _) => {
                    loans.sort_by_key(|(id, _)| id.number);
                    loans.into_iter().for_each(|(_, lent)| lent.settle());
                }
                _ => {}
            }
        }
    }

    fn next_chore(&self, ledger: &mut Ledger) -> Option<Chore> {
        ledger.closing = true;
        let quiet = self.active.load() == 0;
        let is_due = |_: &_, lent: &mut Lent| quiet || lent.due == Due::AfterBody;
        let loans = ledger.loans.extract_if(.., is_due);
        let loans: Vec<_> = loans.inspect(|_| _ = self.count(1)).collect();
        if !loans.is_empty() {
            Some(Chore::Settle(loans))
        } else if quiet {
            Some(Chore::Return(ledger.panic.take()))
        } else {
            ledger.tickets.pop_front().map(Chore::Help)
        }
    }

    /// Waits until `resolved` gives a value, and meanwhile takes back the task of `handle` if it is
    /// lent.
    pub(super) fn join<T>(&self, handle: usize, resolved: impl Fn(&Waker) -> Option<T>) -> T {
        let recall = |ledger: &mut Ledger| {
            let own = LoanId { handle, number: 0 }..LoanId {
                handle,
                number: u64::MAX,
            };
            let (_, lent) = ledger.loans.extract_if(own, |_, _| true).next()?;
            self.count(1);
            Some(lent)
        };
        let mut key = None;
        let value = loop {
            let poll = |waker: &_| match resolved(waker) {
                Some(value) => Some(Ok(value)),
                None => self.poll(&mut key, waker, recall).map(Err),
            };
            match block_on::<P, _>(Duration::MAX, poll) {
                Some(Ok(value)) => break value,
                Some(Err(lent)) => lent.settle(),
                None => {}
            }
        };
        drop(key.and_then(|key| self.ledger.lock().waiters.remove(key)));
        value
    }

    #[inline(never)]
    fn keep_ticket(&self, core: &Core<P>, ticket: Ticket) {
        let mut ledger = self.ledger.lock();
        ledger.tickets.push_back(ticket);
        if ledger.tickets.len() > SPARE_TICKETS + 2 * self.active.load() as usize {
            let mut tickets = mem::take(&mut ledger.tickets);
            drop(ledger);
            tickets.retain(|&ticket| core.is_queued(ticket));
            ledger = self.ledger.lock();
            tickets.append(&mut ledger.tickets);
            ledger.tickets = tickets;
        }
        Self::wake_all(ledger);
    }
}

impl<P: Platform> Lender for Crew<P> {
    fn lend(&self, task: Closure, handle: usize, origin: Origin) -> LoanId {
        let mut ledger = self.ledger.lock();
        let from_body = this_thread::<P>() == self.opener && !ledger.closing;
        let due = if origin == Origin::Stopped || from_body {
            Due::AfterBody
        } else {
            Due::AfterTasks
        };
        let number = ledger.next_loan;
        ledger.next_loan += 1;
        let id = LoanId { handle, number };
        ledger.loans.insert(id, Lent { task, origin, due });
        self.count(-1);
        Self::wake_all(ledger);
        id
    }

    fn redeem(&self, loan: LoanId) -> Option<Closure> {
        let mut ledger = self.ledger.lock();
        let lent = ledger.loans.remove(&loan)?;
        self.count(1);
        Some(lent.task)
    }

    #[inline]
    fn queued(&self, pool: usize, ticket: Ticket) {
        if let Some(core) = &self.home
            && Arc::as_ptr(core).addr() == pool
        {
            self.keep_ticket(core, ticket);
        }
    }
}

impl<P: Platform> Listener for &Crew<P> {
    fn unclaimed(&self, panic: Panic) {
        let mut later = Some(panic);
        let mut ledger = self.ledger.lock();
        if ledger.panic.is_none() {
            ledger.panic = later.take();
        }
        drop(ledger);
        drop(Foreign::<P, _>::new(later));
    }
}

fn this_thread<P: Platform>() -> usize {
    P::with_local(|local| ptr::from_ref(local).addr())
}
