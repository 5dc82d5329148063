//! The options of one submission.

use alloc::borrow::Cow;
use core::{fmt, time::Duration};

use super::Timing;
use crate::queue::Priority;

pub(crate) type Name = Option<Cow<'static, str>>;

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) name: Name,
    pub(crate) priority: Option<Priority>,
    /// How long to wait for room. `None` leaves it to whatever takes the task.
    pub(crate) wait: Option<Duration>,
    pub(crate) timing: Timing,
}

impl Options {
    #[inline]
    pub(crate) fn priority(&self) -> Priority {
        self.priority.unwrap_or_default()
    }
}

/// One submission's name, priority, times and wait for room. A pool, a scope and a group each have a
/// `task()` that starts one, and `On` is whichever did.
///
/// ```
/// use std::time::Duration;
/// use threadwell::{Priority, ThreadPool};
///
/// let pool = ThreadPool::builder().max_threads(2).queue_capacity(8).build()?;
/// let report = pool
///     .task()
///     .name("report")
///     .priority(Priority::HIGH)
///     .wait_for_room(Duration::from_secs(5))
///     .submit(|| "done")?;
/// assert_eq!(report.join()?, "done");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "nothing is submitted yet"]
pub struct TaskBuilder<On> {
    pub(crate) on: On,
    pub(crate) options: Options,
}

impl<On> TaskBuilder<On> {
    #[inline]
    pub(crate) fn new(on: On) -> Self {
        let options = Options::default();
        Self { on, options }
    }

    /// The name that hooks and a returned [`Job`](crate::Job) show for the task.
    pub fn name(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.options.name = Some(name.into());
        self
    }

    /// Where the task waits in the queue. It displaces no running task and gets no extra room, and
    /// a steady flow of higher priorities keeps lower ones waiting for as long as it lasts.
    pub fn priority(mut self, priority: Priority) -> Self {
        self.options.priority = Some(priority);
        self
    }

    /// If the pool is full, waits for room for at most `timeout` and then refuses the task,
    /// whatever the pool's policy. `Duration::MAX` is for ever. A shutdown ends the wait, and so does
    /// an interrupt of the task that waits. Room goes by priority, and then to the longest waiter.
    ///
    /// One of the pool's own workers runs the task instead of waiting.
    pub fn wait_for_room(mut self, timeout: Duration) -> Self {
        self.options.wait = Some(timeout);
        self
    }

    /// If the pool is full, refuses the task at once, whatever the pool's policy. It is the same as
    /// a wait of zero.
    pub fn no_wait(self) -> Self {
        self.wait_for_room(Duration::ZERO)
    }
}

impl<On> fmt::Debug for TaskBuilder<On> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskBuilder")
            .field("name", &self.options.name)
            .field("priority", &self.options.priority())
            .field("wait_for_room", &self.options.wait)
            .field("delay", &self.options.timing.delay)
            .finish_non_exhaustive()
    }
}
