//! From a map's tasks to one result for each item, in the order that the map gives them.

use alloc::{collections::VecDeque, sync::Arc};
use core::{mem, ops::Range, time::Duration};

use super::batch::{AnyBatch, Call, OVERDUE};
use crate::group::completions::{Completion, Cutoff};
use crate::platform::{Foreign, Platform};
use crate::pool::TaskError;
use crate::sync::Deadline;

/// What a map's task returns.
pub(super) struct Ran<T> {
    /// That of a single item. A batch keeps its values itself.
    pub(super) value: Option<T>,
    /// How long each item took, if the task looked.
    pub(super) each: Option<Duration>,
}

/// The items whose results a task still owes. They are numbered in the order of the input.
pub(super) struct Owed<T, P: Platform> {
    pub(super) items: Range<u64>,
    pub(super) batch: Option<Arc<dyn AnyBatch<T, P>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    Input,
    Completion,
}

type Slot<T, P> = Option<Foreign<P, Result<T, TaskError>>>;

pub(super) struct MapResults<T, P: Platform> {
    pub(super) order: Order,
    /// In input order, the first is for item `given`, and there are gaps.
    ready: VecDeque<Slot<T, P>>,
    pub(super) given: u64,
    /// Sorted by the place of each unfinished task. Tasks end near the front, where removal is cheap.
    owed: VecDeque<(u64, Owed<T, P>)>,
    /// When the batches are next looked at.
    inspection: Deadline,
    /// Items taken back from batches, each to get a task of its own.
    pub(super) taken_back: VecDeque<(u64, Call<T>)>,
}

impl<T, P: Platform> MapResults<T, P> {
    pub(super) fn new() -> Self {
        let (ready, given, owed, taken_back) = Default::default();
        let inspection = Deadline::NEVER;
        Self {
            order: Order::Input,
            ready,
            given,
            owed,
            inspection,
            taken_back,
        }
    }

    pub(super) fn give_up_order(&mut self) {
        self.order = Order::Completion;
        self.ready.retain(Option::is_some);
    }

    #[inline]
    pub(super) fn is_ready(&self) -> bool {
        matches!(self.ready.front(), Some(Some(_)))
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Result<T, TaskError>> {
        let result = self.ready.front_mut()?.take()?;
        self.ready.pop_front();
        self.given += 1;
        Some(result.into_inner())
    }

    #[inline]
    pub(super) fn put(&mut self, item: u64, result: Result<T, TaskError>) {
        let at = match self.order {
            Order::Input => (item - self.given) as usize,
            Order::Completion => self.ready.len(),
        };
        if at >= self.ready.len() {
            self.ready.resize_with(at + 1, || None);
        }
        self.ready[at] = Some(Foreign::new(result));
    }

    pub(super) fn expect(&mut self, place: u64, owed: Owed<T, P>) {
        if owed.batch.is_some() && self.inspection == Deadline::NEVER {
            self.inspection = Deadline::after::<P>(OVERDUE);
        }
        self.owed.push_back((place, owed));
    }

    /// For the newest task, which was refused.
    pub(super) fn forget(&mut self) -> Range<u64> {
        self.owed.pop_back().map_or(0..0, |(_, owed)| owed.items)
    }

    /// Books a task that has ended, and tells how long each of its items took.
    pub(super) fn finished(&mut self, task: Completion<Ran<T>, P>) -> Option<Duration> {
        let at = self.owed.partition_point(|(place, _)| *place < task.place);
        let (_, mut owed) = self.owed.remove(at)?;
        self.take_apart(&mut owed);
        let (result, each) = match task.into_result() {
            Ok(Ran { value, each }) => (value.map(Ok), each),
            Err(error) => (Some(Err(error)), None),
        };
        if let Some((item, result)) = owed.items.next().zip(result) {
            self.put(item, result);
        }
        each
    }

    /// Leaves a batch at most the one item that it is running.
    fn take_apart(&mut self, owed: &mut Owed<T, P>) {
        let Some(batch) = &owed.batch else { return };
        let (values, calls) = batch.take_apart();
        for (value, item) in values.into_iter().zip(&mut owed.items) {
            self.put(item, Ok(value.into_inner()));
        }
        owed.items.end -= calls.len() as u64;
        self.taken_back.extend((owed.items.end..).zip(calls));
    }

    pub(super) fn next_inspection(&self) -> Deadline {
        self.inspection
    }

    /// Takes apart each batch that has run for too long, so that a slow item holds up no others.
    /// True if there was one.
    pub(super) fn inspect_batches(&mut self) -> bool {
        if !self.inspection.has_passed::<P>() {
            return false;
        }
        self.inspection = Deadline::NEVER;
        let (mut owed, mut found) = (mem::take(&mut self.owed), false);
        for (_, task) in owed
            .iter_mut()
            .filter(|(_, task)| task.items.end - task.items.start > 1)
        {
            match task.batch.as_ref().and_then(|batch| batch.running_for()) {
                Some(time) if time >= OVERDUE => {
                    self.take_apart(task);
                    found = true;
                }
                _ => self.inspection = Deadline::after::<P>(OVERDUE),
            }
        }
        self.owed = owed;
        found
    }

    pub(super) fn cut_off(&mut self, cutoff: Cutoff) {
        while let Some((item, _)) = self.taken_back.pop_front() {
            self.put(item, Err(cutoff.into()));
        }
    }
}
