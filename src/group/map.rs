//! `map`: a function over an iterator, a bounded number of items at a time.

use alloc::{collections::VecDeque, sync::Arc};
use core::task::Poll;
use core::{fmt, iter::FusedIterator, time::Duration};

use super::completions::{Completion, CompletionQueue};
use crate::core::{Cause, Refusal, WaiterKind};
use crate::platform::Platform;
use crate::pool::{Admission, Options, PendingTask, PoolHandle, TaskBuilder, TaskError};
use crate::sync::Deadline;
use crate::task::{Task, TaskRef};

/// The default window holds this many items for each worker that the pool may have,
const WINDOW_PER_WORKER: usize = 16;
/// and at most this many.
const MAX_DEFAULT_WINDOW: usize = 1024;
/// An input that has taken this long since the last result is slow.
const SLOW_INPUT: Duration = Duration::from_millis(1);

/// The lazy iterator of [`PoolHandle::map`]. Dropping it cancels the rest, without waiting.
///
/// It gives one result for each item that it takes, and goes on after a task that panicked or was
/// discarded. If the pool refuses a task, the time runs out or the calling task is interrupted, it
/// takes no more items, and its last result is an error that says so. It waits as a
/// [`Group`](super::Group) does.
///
/// After `shutdown_now`, the first error may be a cancelled task, a task's own answer to the
/// interrupt, or that last one. [`state`](PoolHandle::state) tells whether the pool was stopped.
#[must_use = "nothing runs until this is iterated"]
pub struct Map<I, F, T, P: Platform> {
    tasks: CompletionQueue<T, P>,
    input: Input<I>,
    function: Arc<F>,
    options: Options,
    window: usize,
    /// The newest task, if the pool had no room for it.
    stalled: Option<(TaskRef<P>, Task<P>)>,
    /// When that task is refused.
    room_deadline: Option<Deadline>,
    order: Order,
    /// Results that have overtaken others. The first is for place `given`.
    early: VecDeque<Option<Completion<T, P>>>,
    taken: u64,
    given: u64,
    /// How long the input took over its last item.
    last_item: Duration,
}

enum Input<I> {
    Open(I),
    /// It was not used up, for this reason.
    Cut(TaskError),
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Order {
    Input,
    Completion,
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
    /// [`PoolHandle::map`] with this name, priority and wait for room for each task. A task
    /// that finds no room in that time ends the map.
    pub fn map<I, F, T>(self, items: I, function: F) -> Map<I::IntoIter, F, T, P>
    where
        I: IntoIterator<Item: Send + 'static>,
        F: Fn(I::Item) -> T + Send + Sync + 'static,
        T: Send + 'static,
    {
        let workers = self.on.core().settings().max as usize;
        Map {
            tasks: CompletionQueue::new(self.on),
            input: Input::Open(items.into_iter()),
            function: Arc::new(function),
            options: self.options,
            window: MAX_DEFAULT_WINDOW.min(workers.saturating_mul(WINDOW_PER_WORKER)),
            stalled: None,
            room_deadline: None,
            order: Order::Input,
            early: VecDeque::new(),
            taken: 0,
            given: 0,
            last_item: Duration::ZERO,
        }
    }
}

impl<I, F, T, P: Platform> Map<I, F, T, P> {
    /// Gives each result as soon as its task ends, so that a slow item holds up no others.
    pub fn unordered(mut self) -> Self {
        self.order = Order::Completion;
        let early = self.early.drain(..).flatten().rev();
        early.for_each(|task| self.tasks.ready.push_front(task));
        self
    }

    /// The most items that have been taken and whose results have not. The default is 16 times
    /// the pool's max, up to 1,024.
    ///
    /// # Panics
    /// If `items` is 0.
    #[track_caller]
    pub fn window(mut self, items: usize) -> Self {
        assert!(items > 0, "window is 0, but must be at least 1");
        self.window = items;
        self
    }

    /// Sets a deadline, `timeout` from now, as [`Group::timeout`](super::Group::timeout) does.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.tasks.deadline = Deadline::after::<P>(timeout);
        self
    }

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
            Ok(_) => self.tasks.pool.accepted(&cell),
            Err(Refusal {
                cause: Cause::Full,
                task,
            }) if may_wait => self.stalled = Some((cell, task)),
            Err(refusal) => {
                self.tasks.disown(&cell);
                let rejected = self.tasks.pool.reject(refusal, self.options.priority());
                self.input = Input::Cut(TaskError::Rejected(rejected));
            }
        }
    }

    /// Whether the next result is there.
    fn is_ready(&mut self) -> bool {
        self.tasks.collect();
        if let Some(cutoff) = self.tasks.cutoff {
            self.stalled = None;
            if let Input::Open(_) = self.input {
                self.input = Input::Cut(cutoff.into());
            }
        }
        if self.order == Order::Completion {
            return !self.tasks.ready.is_empty();
        }
        for task in self.tasks.ready.drain(..) {
            let ahead = (task.place - self.given) as usize;
            self.early
                .resize_with(self.early.len().max(ahead + 1), || None);
            self.early[ahead] = Some(task);
        }
        matches!(self.early.front(), Some(Some(_)))
    }

    /// Waits for a result or for room, so that neither holds up the other.
    fn wait(&mut self) {
        if self.tasks.help() {
            return;
        }
        let Some((cell, task)) = self.stalled.take() else {
            return self.tasks.wait(Deadline::NEVER, |_| false);
        };
        let (tasks, pool, priority) = (&self.tasks, &self.tasks.pool, self.options.priority());
        if tasks.runs_inline() {
            let id = tasks.passing_down(|| pool.run_inline(task, priority));
            return self.record(cell, Ok(id));
        }
        let mut pending = PendingTask::new(pool, task, priority, WaiterKind::Thread);
        let mut admission = Poll::Pending;
        tasks.wait(self.room_deadline.unwrap_or(Deadline::NEVER), |parker| {
            admission = pending.poll(parker);
            admission.is_ready()
        });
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
        let priority = self.options.priority();
        if let Some((cell, task)) = self.stalled.take_if(|_| self.tasks.due_cutoff().is_none()) {
            let admission = self.tasks.pool.try_admit(task, priority);
            admission.iter().for_each(|_| cell.requeued());
            self.record(cell, admission);
        }
        let mut input_time = self.last_item;
        while self.taken - self.given < self.window as u64
            && self.stalled.is_none()
            && self.tasks.due_cutoff().is_none()
            && let Input::Open(items) = &self.input
        {
            // An input that promises no further item may block until one arrives.
            if (input_time >= SLOW_INPUT || items.size_hint().0 == 0) && self.is_ready_soon() {
                return;
            }
            let (Input::Open(items), began) = (&mut self.input, P::now()) else {
                return;
            };
            let Some(item) = items.next() else {
                return self.input = Input::Closed;
            };
            self.last_item = P::now().saturating_sub(began);
            input_time += self.last_item;
            self.taken += 1;
            let (function, name) = (self.function.clone(), self.options.name.clone());
            let (cell, task) = self.tasks.add(move || function(item), name);
            self.record(cell, self.tasks.pool.try_admit(task, priority));
        }
    }

    /// Gives the tasks a fraction of the time that a slow input is likely to take again.
    fn is_ready_soon(&mut self) -> bool {
        if self.last_item >= SLOW_INPUT {
            let deadline = Deadline::after::<P>(self.last_item / 8);
            while !self.is_ready() && self.tasks.len() > 0 && !deadline.has_passed::<P>() {
                if !self.tasks.help() {
                    self.tasks.wait(deadline, |_| false);
                }
            }
        }
        self.is_ready()
    }
}

impl<I, F, T, P: Platform> Iterator for Map<I, F, T, P>
where
    I: Iterator<Item: Send + 'static>,
    F: Fn(I::Item) -> T + Send + Sync + 'static,
    T: Send + 'static,
{
    type Item = Result<T, TaskError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.fill();
            if self.is_ready() {
                self.given += 1;
                let next = self
                    .early
                    .pop_front()
                    .flatten()
                    .or_else(|| self.tasks.ready.pop_front());
                return next.map(Completion::into_result);
            }
            if self.tasks.len() == 0 {
                // With room in the window, `fill` has left no input open.
                return match core::mem::replace(&mut self.input, Input::Closed) {
                    Input::Cut(error) => Some(Err(error)),
                    Input::Open(_) | Input::Closed => None,
                };
            }
            self.wait();
        }
    }
}

impl<I, F, T, P: Platform> FusedIterator for Map<I, F, T, P> where Self: Iterator {}

impl<I, F, T, P: Platform> fmt::Debug for Map<I, F, T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Map")
            .field("order", &self.order)
            .field("window", &self.window)
            .field("given", &self.given)
            .finish_non_exhaustive()
    }
}
