//! Which tasks of the views `DiscardOldest` may drop.

use alloc::vec::Vec;

use super::{Limits, PoolQueue};
use crate::platform::Platform;
use crate::queue::{Priority, Ticket};
use crate::task::{Task, Turn};

impl<P: Platform> Limits<P> {
    /// Among them are the `needed` best victims for a task of priority `newcomer`. A task in the
    /// pool's queue uses capacity only if `queue_waits`: otherwise a free worker is about to take it.
    pub(crate) fn victims(
        &mut self,
        pool: &mut impl PoolQueue,
        (newcomer, needed): (Priority, usize),
        queue_waits: bool,
        is_evictable: impl Fn(&Task<P>) -> bool,
    ) -> Vec<Turn> {
        let mut victims = Vec::new();
        for id in self.views.ids() {
            let view = &mut self.views[id];
            let turn = |rank| Turn { view: id, rank };
            let waiting = view.waiting.victims(newcomer);
            let waiting = waiting.filter(|(_, task)| is_evictable(task));
            victims.extend(waiting.take(needed).map(|(rank, _)| turn(rank)));

            let passed = view.passed.victims(newcomer);
            let passed = passed.filter(|(_, (task, _))| is_evictable(task));
            let passed: Vec<_> = passed.take(needed).map(|(rank, _)| turn(rank)).collect();
            victims.extend(passed.into_iter().filter(|&turn| {
                let queued = self.ticket_in_pool(turn);
                queued.is_none_or(|ticket| queue_waits && pool.holds(ticket))
            }));
        }
        victims
    }

    /// `None` for a task that waits for a permit at some level.
    fn ticket_in_pool(&self, turn: Turn) -> Option<Ticket> {
        let view = &self.views[turn.view];
        let &(_, ticket) = view.passed.get(turn.rank)?;
        match view.parent {
            Some(view) => self.ticket_in_pool(Turn { view, ..turn }),
            None => Some(ticket),
        }
    }
}
