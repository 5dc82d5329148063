//! Cheap items of a map that share one task.
//!
//! The task takes the items one at a time, so the map can take back those that it has not reached.

use alloc::{boxed::Box, collections::VecDeque, sync::Arc, vec::Vec};
use core::{mem, time::Duration};

use crate::platform::{Foreign, Lock, Platform};
use crate::task::interrupted;

/// Items that take longer than this gain too little from sharing a task.
const CHEAP: Duration = Duration::from_micros(4);
/// How long a batch is meant to run.
const BATCH_TIME: Duration = Duration::from_micros(64);
/// The map takes a running batch apart when it has run this long, since it has met a slow item.
pub(super) const OVERDUE: Duration = Duration::from_millis(1);

/// How many items the next batch gets, if the last task's took `each`.
pub(super) fn next_size(size: usize, each: Duration) -> usize {
    if each > CHEAP {
        return 1;
    }
    let fitting = BATCH_TIME.as_nanos() / each.as_nanos().max(1);
    (2 * size).min(fitting as usize)
}

pub(super) type Call<T> = Box<dyn FnOnce() -> T + Send>;

/// A batch as its map sees it, without the type of the items.
pub(super) trait AnyBatch<T, P: Platform>: Send + Sync {
    /// `None` until its task has begun.
    fn running_for(&self) -> Option<Duration>;

    /// Takes the values so far, and the items that have not begun. At most one lies in between.
    fn take_apart(&self) -> (Vec<Foreign<P, T>>, Vec<Call<T>>);
}

pub(super) struct Batch<I: Send, F, T: Send, P: Platform> {
    function: Arc<F>,
    progress: P::Lock<Progress<I, T, P>>,
}

// G9: each is dropped on its own, and none under the lock.
struct Progress<I, T, P: Platform> {
    items: VecDeque<Foreign<P, I>>,
    values: Vec<Foreign<P, T>>,
    began: Option<Duration>,
}

impl<I: Send, F: Fn(I) -> T, T: Send, P: Platform> Batch<I, F, T, P> {
    pub(super) fn new(function: Arc<F>, items: VecDeque<Foreign<P, I>>) -> Self {
        let (values, began) = (Vec::with_capacity(items.len()), None);
        let progress = Lock::new(Progress {
            items,
            values,
            began,
        });
        Self { function, progress }
    }

    /// Tells how long each item took. An item's panic ends the task, and so does an interrupt.
    pub(super) fn run(&self) -> Option<Duration> {
        let (mut value, mut go_on) = (None, true);
        let (began, mut items) = (P::now(), 0);
        loop {
            let mut progress = self.progress.lock();
            progress.began = Some(began);
            progress.values.extend(value.take());
            let Some(item) = go_on.then(|| progress.items.pop_front()).flatten() else {
                return P::now().saturating_sub(began).checked_div(items);
            };
            drop(progress);
            items += 1;
            value = Some(Foreign::new((self.function)(item.into_inner())));
            go_on = !interrupted::<P>();
        }
    }
}

impl<I, F, T, P: Platform> AnyBatch<T, P> for Batch<I, F, T, P>
where
    I: Send + 'static,
    F: Fn(I) -> T + Send + Sync + 'static,
    T: Send,
{
    fn running_for(&self) -> Option<Duration> {
        let began = self.progress.lock().began?;
        Some(P::now().saturating_sub(began))
    }

    fn take_apart(&self) -> (Vec<Foreign<P, T>>, Vec<Call<T>>) {
        let mut progress = self.progress.lock();
        let (values, items) = (
            mem::take(&mut progress.values),
            mem::take(&mut progress.items),
        );
        drop(progress);
        let call = |item: Foreign<P, I>| -> Call<T> {
            let function = self.function.clone();
            Box::new(move || function(item.into_inner()))
        };
        (values, items.into_iter().map(call).collect())
    }
}
