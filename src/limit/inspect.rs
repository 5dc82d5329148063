//! A look at the views, which changes nothing.

use alloc::{collections::BTreeMap, vec::Vec};

use super::{Limits, Rule};
use crate::platform::Platform;
use crate::queue::Ticket;
use crate::task::{Task, Turn};

/// One view, or all the keys of one `keyed`.
pub(crate) struct Summary<T> {
    pub(crate) rule: Rule,
    pub(crate) keys: usize,
    pub(crate) running: usize,
    pub(crate) unstarted: usize,
    /// The first few of its own unstarted tasks, in the order of their ranks.
    pub(crate) tasks: Vec<(Ticket, T)>,
}

impl<P: Platform> Limits<P> {
    /// The task, unless a worker has taken it.
    pub(crate) fn task(&self, turn: Turn) -> Option<&Task<P>> {
        let view = &self.views[turn.view];
        let passed = || view.passed.get(turn.rank).map(|(task, _)| task);
        view.waiting.get(turn.rank).or_else(passed)
    }

    /// Takes time for each view and key in use, and lists at most `most` tasks of each summary.
    pub(crate) fn summaries<T>(
        &self,
        most: usize,
        list: impl Fn(Ticket, &Task<P>) -> T,
    ) -> Vec<Summary<T>> {
        let mut summaries = BTreeMap::new();
        for (id, view) in self.views.iter() {
            let id = view.template.unwrap_or(id);
            let summary = summaries.entry(id.0).or_insert_with(|| Summary {
                rule: self.views[id].rule,
                keys: 0,
                running: 0,
                unstarted: 0,
                tasks: Vec::new(),
            });
            summary.keys += usize::from(view.template.is_some());
            summary.running += view.holders.len() + view.taken.len();
            summary.unstarted += view.passed.len() + view.waiting.len();
            let passed = view.passed.iter().map(|(rank, (task, _))| (rank, task));
            let tasks = passed.chain(view.waiting.iter());
            let tasks = tasks.take(most - summary.tasks.len());
            let own = tasks.filter(|(_, task)| task.as_turn().is_none());
            (summary.tasks).extend(own.map(|(rank, task)| (rank, list(rank, task))));
        }
        let mut summaries: Vec<_> = summaries.into_values().collect();
        (summaries.iter_mut()).for_each(|it| it.tasks.sort_by_key(|(rank, _)| *rank));
        summaries
    }
}
