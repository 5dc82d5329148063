//! Taking a map's items, and making tasks of them.

use alloc::{collections::VecDeque, sync::Arc};
use core::{ops::Range, time::Duration};

use super::batch::{AnyBatch, Batch};
use super::results::{Owed, Ran};
use super::{Input, Map};
use crate::platform::{Foreign, Platform};
use crate::sync::Deadline;

/// An input that has taken this long since the last result is slow.
const SLOW_INPUT: Duration = Duration::from_millis(1);
/// So many items get a task each before any are batched,
const UNBATCHED: u64 = 256;
/// and from then on, one single item in so many is timed.
const TIMED_EVERY: u64 = 16;
/// While it fills a batch, the map reads the clock after so many items.
const ITEMS_PER_READING: usize = 8;

impl<I, F, T, P: Platform> Map<I, F, T, P>
where
    I: Iterator<Item: Send + 'static>,
    F: Fn(I::Item) -> T + Send + Sync + 'static,
    T: Send + 'static,
{
    /// Submits until the window or the pool is full, or a result must not wait for the input.
    pub(super) fn fill(&mut self) {
        if let Some((cell, task)) = self.stalled.take_if(|_| self.tasks.due_cutoff().is_none()) {
            let admission = self.tasks.pool.try_admit(task, self.options.priority());
            admission.iter().for_each(|_| cell.requeued());
            self.record(cell, admission);
        }
        let mut input_time = self.input_time;
        while self.stalled.is_none() && self.tasks.due_cutoff().is_none() {
            if let Some((item, call)) = self.results.taken_back.pop_front() {
                self.submit_one(item, call);
                continue;
            }
            let (true, Input::Open(items)) = (self.has_room(), &self.input) else {
                return;
            };
            // An input that promises no further item may block until one arrives.
            let promised = items.size_hint().0;
            if (input_time >= SLOW_INPUT || promised == 0) && self.is_ready_soon() {
                return;
            }
            match promised.min(self.batch_size) {
                0 | 1 => self.take_one(),
                _ if self.input_time >= SLOW_INPUT || !self.may_batch() => self.take_one(),
                size => self.take_batch(size),
            }
            input_time += self.input_time;
        }
    }

    #[inline]
    pub(super) fn has_room(&self) -> bool {
        (self.taken - self.results.given) as usize + self.batch_size <= self.limit()
    }

    /// A worker could not take apart a batch that it runs itself. On a view, the items of a batch
    /// that is taken apart would start after later ones (G16).
    fn may_batch(&self) -> bool {
        let pool = &self.tasks.pool;
        self.options.name.is_none()
            && !self.options.timing.is_set()
            && !pool.observes_tasks()
            && pool.view_id().is_none()
            && !pool.core().is_worker_here()
    }

    fn take_one(&mut self) {
        let (Input::Open(items), began) = (&mut self.input, P::now()) else {
            return;
        };
        let Some(item) = items.next() else {
            return self.input = Input::Closed;
        };
        self.input_time = P::now().saturating_sub(began);
        self.taken += 1;
        let function = self.function.clone();
        self.submit_one(self.taken - 1, move || function(item));
    }

    fn submit_one(&mut self, item: u64, call: impl FnOnce() -> T + Send + 'static) {
        let is_sample =
            P::SMALL_THRESHOLDS || item >= UNBATCHED && item.is_multiple_of(TIMED_EVERY);
        let timed = is_sample && self.may_batch();
        self.submit(item..item + 1, None, move || {
            let (began, value) = (timed.then(P::now), Some(call()));
            let each = began.map(|began| P::now().saturating_sub(began));
            Ran { value, each }
        });
    }

    fn take_batch(&mut self, size: usize) {
        let (Input::Open(input), began) = (&mut self.input, P::now()) else {
            return;
        };
        let mut items = VecDeque::with_capacity(size);
        // The items that were taken still get their results if the input panics.
        let taking = P::catch_panic(|| {
            for item in input.by_ref().take(size) {
                items.push_back(Foreign::new(item));
                if items.len() % ITEMS_PER_READING == 0
                    && P::now().saturating_sub(began) >= SLOW_INPUT
                {
                    return true;
                }
            }
            items.len() == size
        });
        self.input_time = P::now().saturating_sub(began);
        let first = self.taken;
        self.taken += items.len() as u64;
        if !items.is_empty() {
            let batch = Arc::new(Batch::new(self.function.clone(), items));
            self.submit(first..self.taken, Some(batch.clone()), move || Ran {
                value: None,
                each: batch.run(),
            });
        }
        match taking {
            Ok(false) if matches!(self.input, Input::Open(_)) => self.input = Input::Closed,
            Ok(_) => {}
            Err(panic) => P::resume_panic(panic),
        }
    }

    fn submit(
        &mut self,
        items: Range<u64>,
        batch: Option<Arc<dyn AnyBatch<T, P>>>,
        body: impl FnOnce() -> Ran<T> + Send + 'static,
    ) {
        self.results.expect(self.next_place, Owed { items, batch });
        self.next_place += 1;
        let (cell, task) = self.tasks.add(body, self.options.name.clone());
        self.record(cell, self.tasks.pool.try_admit_timed(task, &self.options));
    }

    /// Gives the tasks a fraction of the time that a slow input is likely to take again.
    fn is_ready_soon(&mut self) -> bool {
        if self.input_time >= SLOW_INPUT {
            let deadline = Deadline::after::<P>(self.input_time / 8);
            while !self.is_ready() && self.tasks.len() > 0 && !deadline.has_passed::<P>() {
                if !self.tasks.help() {
                    self.tasks.wait(deadline, |_| false);
                }
            }
        }
        self.is_ready()
    }
}
