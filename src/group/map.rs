//! `map`: a function over an iterator, a bounded number of items at a time.

use alloc::{collections::VecDeque, sync::Arc};
use core::task::Poll;
use core::{fmt, iter::FusedIterator, time::Duration};

use super::flight::{Flight, Member};
use crate::closure::Closure;
use crate::core::{Cause, Event, Refusal, Ticket, Watch};
use crate::error::TaskError;
use crate::platform::{Foreign, Platform};
use crate::pool::{Options, PoolHandle, TaskBuilder};

/// The default window holds this many items for each worker that the pool may have,
const WINDOW_PER_WORKER: usize = 16;
/// and at most this many.
const MAX_DEFAULT_WINDOW: usize = 1024;

/// The lazy iterator of [`PoolHandle::map`]. Dropping it cancels the rest, without waiting.
///
/// It gives one result for each item that it takes, and goes on after a task that panicked or was
/// discarded. If the pool shuts down or the time runs out, it takes no more items, and its last
/// result is an error that says so. It waits as a [`Group`](super::Group) does.
///
/// After `shutdown_now`, the first error may be a cancelled task, a task's own answer to the
/// interrupt, or that last one. [`state`](PoolHandle::state) tells whether the pool was stopped.
#[must_use = "nothing runs until this is iterated"]
pub struct Map<I, F, T, P: Platform> {
    flight: Flight<T, P>,
    input: Input<I>,
    function: Arc<F>,
    options: Options,
    window: usize,
    /// A task for which the pool had no room.
    stalled: Option<(Closure, Member<T, P>)>,
    order: Order,
    /// Results that have overtaken others. The first is for place `given`.
    early: VecDeque<Option<Foreign<P, Result<T, TaskError>>>>,
    given: u64,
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
    /// it waits for room, whatever the pool's policy.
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
    /// [`PoolHandle::map`] with this name and priority for each task.
    ///
    /// # Panics
    /// After [`wait_for_room`](Self::wait_for_room) or [`no_wait`](Self::no_wait), since a map
    /// waits for as long as its own [`timeout`](Map::timeout) allows.
    #[track_caller]
    pub fn map<I, F, T>(self, items: I, function: F) -> Map<I::IntoIter, F, T, P>
    where
        I: IntoIterator<Item: Send + 'static>,
        F: Fn(I::Item) -> T + Send + Sync + 'static,
        T: Send + 'static,
    {
        assert!(
            self.options.wait.is_none(),
            "map cannot limit each wait for room: use Map::timeout"
        );
        let workers = self.on.core().max_threads() as usize;
        Map {
            flight: Flight::new(self.on),
            input: Input::Open(items.into_iter()),
            function: Arc::new(function),
            options: self.options,
            window: MAX_DEFAULT_WINDOW.min(workers * WINDOW_PER_WORKER),
            stalled: None,
            order: Order::Input,
            early: VecDeque::new(),
            given: 0,
        }
    }
}

impl<I, F, T, P: Platform> Map<I, F, T, P> {
    /// Gives each result as soon as its task ends, so that a slow item holds up no others.
    pub fn unordered(mut self) -> Self {
        self.order = Order::Completion;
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
        self.flight.set_timeout(timeout);
        self
    }

    fn record(&mut self, member: Member<T, P>, admission: Result<Ticket, Refusal>) {
        if let Err(rejected) = self.flight.record(member, admission) {
            self.input = Input::Cut(TaskError::Rejected(rejected));
        }
    }

    fn cut_at_deadline(&mut self) {
        if let Some((task, member)) = self.stalled.take() {
            self.flight.time_out(task, &member);
        }
        if let Input::Open(_) = self.input {
            self.input = Input::Cut(TaskError::TimedOut);
        }
    }

    fn take_result(&mut self) -> Option<Result<T, TaskError>> {
        let result = match self.order {
            Order::Completion => {
                // Only a map that was begun in order has early results.
                let mut early = core::iter::from_fn(|| self.early.pop_front()).flatten();
                match early.next() {
                    Some(result) => result.into_inner(),
                    None => self.flight.ended.pop_front()?.result,
                }
            }
            Order::Input => {
                for ended in self.flight.ended.drain(..) {
                    let ahead = (ended.place - self.given) as usize;
                    if self.early.len() <= ahead {
                        self.early.resize_with(ahead + 1, || None);
                    }
                    self.early[ahead] = Some(Foreign::new(ended.result));
                }
                let next = self.early.pop_front_if(|next| next.is_some());
                next.flatten()?.into_inner()
            }
        };
        self.given += 1;
        Some(result)
    }

    /// Waits for a result or for room, so that neither holds up the other.
    fn wait(&mut self) {
        if self.flight.help() {
            return;
        }
        let Some((task, member)) = self.stalled.take() else {
            return self.flight.wait(Duration::MAX, |_| false);
        };
        let (pool, priority) = (self.flight.pool.handle(), self.options.priority);
        if self.flight.runs_inline() {
            return self.record(member, pool.admit(|_| task, priority, Duration::MAX));
        }
        let (mut waiting, mut admission) = (Some(task), Poll::Pending);
        let mut room = Watch::new(pool.core(), Event::Room);
        self.flight.wait(Duration::MAX, |waker| {
            admission = pool.poll_room(&mut waiting, priority, &mut room, waker);
            admission.is_ready()
        });
        drop(room);
        match admission {
            Poll::Ready(admission) => self.record(member, admission),
            Poll::Pending => self.stalled = waiting.map(|task| (task, member)),
        }
    }
}

impl<I, F, T, P: Platform> Map<I, F, T, P>
where
    I: Iterator<Item: Send + 'static>,
    F: Fn(I::Item) -> T + Send + Sync + 'static,
    T: Send + 'static,
{
    /// Submits until the window or the pool is full, or the time is up.
    fn fill(&mut self) {
        while self.flight.accepted - self.given < self.window as u64
            && self.flight.time_left() != Some(Duration::ZERO)
            && let Some((task, member)) = self.stalled.take().or_else(|| self.next_task())
        {
            match (self.flight.pool).admit(|_| task, self.options.priority, Duration::ZERO) {
                Err(Refusal {
                    cause: Cause::Full,
                    task,
                }) => return self.stalled = Some((task, member)),
                admission => self.record(member, admission),
            }
        }
    }

    fn next_task(&mut self) -> Option<(Closure, Member<T, P>)> {
        let Input::Open(items) = &mut self.input else {
            return None;
        };
        let Some(item) = items.next() else {
            self.input = Input::Closed;
            return None;
        };
        let (function, name) = (self.function.clone(), self.options.name.clone());
        Some(self.flight.prepare(move || function(item), name))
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
            self.flight.collect();
            if self.flight.is_overdue() {
                self.cut_at_deadline();
            }
            if let Some(result) = self.take_result() {
                return Some(result);
            }
            if self.flight.len() == 0 && self.stalled.is_none() {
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
