//! `map`: a function over an iterator, a bounded number of items at a time.

use alloc::{collections::VecDeque, sync::Arc};
use core::task::{Poll, Waker};
use core::{fmt, iter::FusedIterator, mem, ops::Range, time::Duration};

use super::batch::{AnyBatch, Batch, next_size};
use super::completions::CompletionQueue;
use super::map_results::{MapResults, Owed, Ran};
use crate::core::{Cause, Refusal, WaiterKind};
use crate::platform::{Foreign, Platform};
use crate::pool::{Admission, Options, PendingTask, PoolHandle, TaskBuilder, TaskError};
use crate::sync::Deadline;
use crate::task::{Task, TaskRef};

/// The default window holds this many items for each worker that the pool may have,
const WINDOW_PER_WORKER: usize = 16;
/// and at most this many, which it holds while items are batched.
const MAX_DEFAULT_WINDOW: usize = 1024;
/// An input that has taken this long since the last result is slow.
const SLOW_INPUT: Duration = Duration::from_millis(1);
/// So many items get a task each before any are batched,
const UNBATCHED: u64 = 256;
/// and from then on, one single item in so many is timed.
const TIMED_EVERY: u64 = 16;
/// While it fills a batch, the map reads the clock after so many items.
const ITEMS_PER_READING: usize = 8;

/// The lazy iterator of [`PoolHandle::map`]. Dropping it cancels the rest, without waiting.
///
/// It gives one result for each item that it takes, and goes on after a task that panicked or was
/// discarded. If the pool refuses a task, the time runs out or the calling task is interrupted, it
/// takes no more items, and its last result is an error that says so. It waits as a
/// [`Group`](super::Group) does.
///
/// Items of under a few microseconds share tasks, which is all that the pool's statistics see. They
/// do not if hooks or instruments would see them, on a worker, or if the input's `size_hint`
/// promises no more. A call of `next` gives the neighbours of a slow item tasks of their own.
///
/// After `shutdown_now`, the first error may be a cancelled task, a task's own answer to the
/// interrupt, or that last one. [`state`](PoolHandle::state) tells whether the pool was stopped.
#[must_use = "nothing runs until this is iterated"]
pub struct Map<I, F, T, P: Platform> {
    tasks: CompletionQueue<Ran<T>, P>,
    results: MapResults<T, P>,
    input: Input<I>,
    function: Arc<F>,
    options: Options,
    workers: usize,
    window: Option<usize>,
    /// The newest task, if the pool had no room for it.
    stalled: Option<(TaskRef<P>, Task<P>)>,
    /// When that task is refused.
    room_deadline: Option<Deadline>,
    next_place: u64,
    /// How many items have come from the input.
    taken: u64,
    batch_size: usize,
    /// How long the input took over the items of the last task.
    input_time: Duration,
}

enum Input<I> {
    Open(I),
    /// It was not used up, for this reason.
    Cut(TaskError),
    Closed,
}

impl<P: Platform> PoolHandle<P> {
    /// Runs `function` on each item, and gives the results in the order of the items.
    ///
    /// Items are taken on the calling thread, only during `next`, and never more than a
    /// [`window`](Map::window) ahead, so an endless input takes constant memory. If the pool is full
    /// it waits for room, whatever the pool's policy. A result that is ready does not wait for a
    /// slow input, unless the call for the next item has begun.
    ///
    /// ```
    /// let pool = threadwell::ThreadPool::new(2);
    /// let squares: Result<Vec<u64>, _> = pool.map(1.., |n| n * n).take(4).collect();
    /// assert_eq!(squares?, [1, 4, 9, 16]);
    /// # Ok::<(), threadwell::TaskError>(())
    /// ```
    pub fn map<I, F, T>(&self, items: I, function: F) -> Map<I::IntoIter, F, T, P>
    where
        I: IntoIterator<Item: Send + 'static>,
        F: Fn(I::Item) -> T + Send + Sync + 'static,
        T: Send + 'static,
    {
        self.task().map(items, function)
    }
}

impl<P: Platform> TaskBuilder<&PoolHandle<P>> {
    /// [`PoolHandle::map`] with this name, priority, times and wait for room for each task. A
    /// task that finds no room in that time ends the map.
    pub fn map<I, F, T>(self, items: I, function: F) -> Map<I::IntoIter, F, T, P>
    where
        I: IntoIterator<Item: Send + 'static>,
        F: Fn(I::Item) -> T + Send + Sync + 'static,
        T: Send + 'static,
    {
        Map {
            tasks: CompletionQueue::new(self.on),
            results: MapResults::new(),
            input: Input::Open(items.into_iter()),
            function: Arc::new(function),
            options: self.options,
            workers: self.on.core().settings().max as usize,
            window: None,
            stalled: None,
            room_deadline: None,
            next_place: 0,
            taken: 0,
            batch_size: 1,
            input_time: Duration::ZERO,
        }
    }
}

impl<I, F, T, P: Platform> Map<I, F, T, P> {
    /// Gives each result as soon as its task ends, so that a slow item holds up no others.
    pub fn unordered(mut self) -> Self {
        self.results.give_up_order();
        self
    }

    /// The most items that have been taken and whose results have not. The default is 16 times
    /// the pool's max, up to 1,024, and 1,024 for items that share tasks.
    ///
    /// # Panics
    /// If `items` is 0.
    #[track_caller]
    pub fn window(mut self, items: usize) -> Self {
        assert!(items > 0, "window is 0, but must be at least 1");
        (self.window, self.batch_size) = (Some(items), 1);
        self
    }

    /// Sets a deadline, `timeout` from now, as [`Group::timeout`](super::Group::timeout) does.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.tasks.set_timeout(timeout);
        self
    }

    fn limit(&self) -> usize {
        self.window.unwrap_or(match self.batch_size {
            1 => MAX_DEFAULT_WINDOW.min(self.workers.saturating_mul(WINDOW_PER_WORKER)),
            _ => MAX_DEFAULT_WINDOW,
        })
    }

    /// Follows an attempt to submit the newest task.
    fn record(&mut self, cell: TaskRef<P>, admission: Admission<P>) {
        let limit = || {
            self.options
                .wait
                .map_or(Deadline::NEVER, Deadline::after::<P>)
        };
        self.room_deadline = admission
            .is_err()
            .then(|| self.room_deadline.unwrap_or_else(limit));
        let may_wait = self.room_deadline.is_some_and(|it| !it.has_passed::<P>());
        match admission {
            Ok(_) => self.tasks.pool.admitted(&cell, self.options.timing),
            // It has expired while it waited for room, which is its result.
            Err(_) if cell.header.state().is_expired() => self.room_deadline = None,
            Err(Refusal {
                cause: Cause::Full,
                task,
            }) if may_wait => self.stalled = Some((cell, task)),
            Err(refusal) => {
                self.tasks.disown(&cell);
                self.next_place -= 1;
                let items = self.results.forget();
                let error =
                    TaskError::Rejected(self.tasks.pool.reject(refusal, self.options.priority()));
                if items.end == self.taken && matches!(self.input, Input::Open(_)) {
                    self.input = Input::Cut(error);
                } else {
                    self.results.put(items.start, Err(error));
                }
            }
        }
    }

    /// Whether the next result is there.
    fn is_ready(&mut self) -> bool {
        self.tasks.collect();
        while let Some(task) = self.tasks.ready.pop_front() {
            if let Some(each) = self.results.finished(task) {
                // Each worker gets two batches of the window.
                let most = self.window.unwrap_or(MAX_DEFAULT_WINDOW) / self.workers / 2;
                self.batch_size = next_size(self.batch_size, each).min(most).max(1);
            }
        }
        if let Some(cutoff) = self.tasks.cutoff {
            self.stalled = None;
            self.results.cut_off(cutoff);
            if let Input::Open(_) = self.input {
                self.input = Input::Cut(cutoff.into());
            }
        } else if self.results.inspect_batches() {
            self.batch_size = 1;
        }
        self.results.is_ready()
    }

    /// Waits for a result or for room, so that neither holds up the other.
    fn wait(&mut self) {
        if self.tasks.help() {
            return;
        }
        let inspection = self.results.next_inspection();
        let Some((cell, task)) = self.stalled.take() else {
            return self.tasks.wait(inspection, |_| false);
        };
        let (tasks, pool, priority) = (&self.tasks, &self.tasks.pool, self.options.priority());
        let runner = tasks.inline_runner();
        if runner.is_some() || pool.holds_permit() {
            let deadline = self.room_deadline.unwrap_or(Deadline::NEVER);
            let admission = match runner {
                Some(runner) => runner.run(|| pool.run_inline(task, priority, deadline)),
                None => pool.try_admit(task, priority),
            };
            // Only a view queues the task or refuses it. A refusal stands if no result is to come.
            match admission {
                Ok(_) => cell.requeued(),
                Err(_) if tasks.len() > 1 => tasks.wait(inspection.min(deadline), |_| false),
                Err(_) => self.room_deadline = Some(Deadline::after::<P>(Duration::ZERO)),
            }
            return self.record(cell, admission);
        }
        let mut pending = PendingTask::new(pool, task, priority, WaiterKind::Thread);
        let mut admission = Poll::Pending;
        tasks.wait(
            inspection.min(self.room_deadline.unwrap_or(inspection)),
            |parker| {
                admission = pending.poll(parker);
                admission.is_ready()
            },
        );
        // G8: it takes a promised place before it leaves the line, or two maps could pass one to
        // each other for ever.
        if admission.is_pending() && tasks.due_cutoff().is_none() {
            admission = pending.poll(Waker::noop());
        }
        let admission = pending.or_full(admission);
        self.record(cell, admission);
    }
}

impl<I, F, T, P: Platform> Map<I, F, T, P>
where
    I: Iterator<Item: Send + 'static>,
    F: Fn(I::Item) -> T + Send + Sync + 'static,
    T: Send + 'static,
{
    /// Submits until the window or the pool is full, or a result must not wait for the input.
    fn fill(&mut self) {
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
    fn has_room(&self) -> bool {
        (self.taken - self.results.given) as usize + self.batch_size <= self.limit()
    }

    /// A worker could not take apart a batch that it runs itself.
    fn may_batch(&self) -> bool {
        let pool = &self.tasks.pool;
        self.options.name.is_none()
            && !self.options.timing.is_set()
            && !pool.observes_tasks()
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
        let timed = item >= UNBATCHED && item.is_multiple_of(TIMED_EVERY) && self.may_batch();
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

    #[inline(never)]
    fn next_slowly(&mut self) -> Option<Result<T, TaskError>> {
        loop {
            self.fill();
            if self.is_ready() {
                return self.results.pop();
            } else if self.stalled.is_none() && !self.results.taken_back.is_empty() {
                continue;
            } else if self.tasks.len() > 0 {
                self.wait();
            } else if !matches!(self.input, Input::Open(_)) {
                let Input::Cut(error) = mem::replace(&mut self.input, Input::Closed) else {
                    return None;
                };
                return Some(Err(error));
            }
        }
    }
}

impl<I, F, T, P: Platform> Iterator for Map<I, F, T, P>
where
    I: Iterator<Item: Send + 'static>,
    F: Fn(I::Item) -> T + Send + Sync + 'static,
    T: Send + 'static,
{
    type Item = Result<T, TaskError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        // Between two batches there is nothing to submit.
        if self.batch_size > 1 && !self.has_room() && self.results.is_ready() {
            return self.results.pop();
        }
        self.next_slowly()
    }
}

impl<I, F, T, P: Platform> FusedIterator for Map<I, F, T, P> where Self: Iterator {}

impl<I, F, T, P: Platform> fmt::Debug for Map<I, F, T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Map")
            .field("order", &self.results.order)
            .field("window", &self.limit())
            .field("given", &self.results.given)
            .finish_non_exhaustive()
    }
}
