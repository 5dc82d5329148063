//! `map`: a function over an iterator, a bounded number of items at a time.

mod batch;
mod input;
mod results;
mod room;

use alloc::sync::Arc;
use core::{fmt, iter::FusedIterator, mem, time::Duration};

use super::completions::CompletionQueue;
use crate::platform::Platform;
use crate::pool::{Options, PoolHandle, TaskBuilder, TaskError};
use crate::sync::Deadline;
use crate::task::{Task, TaskRef};
use batch::next_size;
use results::{MapResults, Ran};

/// The default window holds this many items for each worker that the pool may have,
const WINDOW_PER_WORKER: usize = 16;
/// and at most this many, which it holds while items are batched.
const MAX_DEFAULT_WINDOW: usize = 1024;

/// The lazy iterator of [`PoolHandle::map`]. Dropping it cancels the rest, without waiting.
///
/// It gives one result for each item that it takes, and goes on after a task that panicked or was
/// discarded. If the pool refuses a task, the time runs out or the calling task is interrupted, it
/// takes no more items, and its last result is an error that says so. It waits as a
/// [`Group`](super::Group) does.
///
/// Items of under a few microseconds share tasks, which is all that the pool's statistics see. They
/// do not if hooks or instruments would see them, on a worker, on a view, or if the input's
/// `size_hint` promises no more. A call of `next` gives the neighbours of a slow item tasks of their own.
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
}

impl<I, F, T, P: Platform> Map<I, F, T, P>
where
    I: Iterator<Item: Send + 'static>,
    F: Fn(I::Item) -> T + Send + Sync + 'static,
    T: Send + 'static,
{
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
