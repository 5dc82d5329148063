//! How a task learns that it should stop: from its own header, or from its worker.

use alloc::{sync::Arc, task::Wake};
use core::{iter, ptr, task::Waker, time::Duration};

use super::{TaskSet, header::Header};
use crate::error::Interrupted;
use crate::platform::{CallbackThread, Lock, Platform, Wait, with_value};
use crate::sync::{Deadline, RemoteCall, WaiterKey, block_on};

/// A worker, as its tasks see it.
pub(crate) trait StopSignal: Sync {
    fn is_set(&self) -> bool;

    /// Unlike the flag, this holds between tasks too.
    fn pool_is_stopped(&self) -> bool;

    /// Has `waker` woken by a stop from now on. With `None` it unsubscribes.
    fn subscribe(&self, key: &mut Option<WaiterKey>, waker: Option<&Waker>);
}

/// What a thread is running.
pub(crate) struct Context<'a, P: Platform> {
    worker: Option<&'a dyn StopSignal>,
    /// The same, but only in a task's body: hooks see no interrupt (G6).
    stop: Option<&'a dyn StopSignal>,
    task: Option<&'a Header<P>>,
    innermost: Option<&'a Enclosing<'a, P>>,
}

/// A task that is on this thread's stack, or on that of a thread which this one stands in for.
pub(super) struct Enclosing<'a, P: Platform> {
    task: &'a Header<P>,
    outer: Option<&'a Enclosing<'a, P>>,
}

impl<P: Platform> Copy for Context<'_, P> {}

impl<P: Platform> Clone for Context<'_, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, P: Platform> Context<'a, P> {
    /// A worker between its tasks, or with `None` any other thread.
    pub(crate) fn new(worker: Option<&'a dyn StopSignal>) -> Self {
        Self {
            worker,
            stop: None,
            task: None,
            innermost: None,
        }
    }

    #[inline]
    pub(crate) fn with<R>(f: impl FnOnce(Context<'_, P>) -> R) -> R {
        let current = P::with_local(|local| local.context.get().cast::<Context<'_, P>>());
        // SAFETY: the `enter` that set it is further up this thread's stack, so it outlasts `f`.
        f(unsafe { current.as_ref() }.map_or(Context::new(None), |&context| context))
    }

    #[inline]
    pub(crate) fn enter<R>(&self, f: impl FnOnce() -> R) -> R {
        P::with_local(|local| with_value(&local.context, ptr::from_ref(self).cast(), f))
    }

    /// G6: an inline task and its hooks are no part of the task around them.
    pub(crate) fn between_tasks(self) -> Self {
        Self {
            innermost: self.innermost,
            ..Self::new(self.worker)
        }
    }

    #[inline]
    pub(crate) fn in_body(self) -> Self {
        Self {
            stop: self.worker,
            ..self
        }
    }

    pub(crate) fn or_worker(self, worker: &'a dyn StopSignal) -> Self {
        let worker = self.worker.or(Some(worker));
        Self { worker, ..self }
    }

    pub(super) fn enclosing(self, task: &'a Header<P>) -> Enclosing<'a, P> {
        let outer = self.innermost;
        Enclosing { task, outer }
    }

    /// For the task's hooks, which end before it does but see none of its interrupts (G6).
    pub(super) fn around(self, innermost: &'a Enclosing<'a, P>) -> Self {
        let innermost = Some(innermost);
        Self { innermost, ..self }
    }

    pub(super) fn within(self, innermost: &'a Enclosing<'a, P>) -> Self {
        let task = innermost.task;
        Self {
            task: task.is_tracked().then_some(task).or(self.task),
            ..self.around(innermost)
        }
    }

    pub(super) fn is_within(self, task: &Header<P>) -> bool {
        iter::successors(self.innermost, |it| it.outer).any(|it| ptr::eq(it.task, task))
    }

    pub(crate) fn is_worker(self) -> bool {
        self.worker.is_some()
    }

    pub(crate) fn is_in_task(self) -> bool {
        self.stop.is_some() || self.task.is_some()
    }

    pub(super) fn pool_is_stopped(self) -> bool {
        self.worker.is_some_and(StopSignal::pool_is_stopped)
    }

    #[inline]
    fn is_interrupted(self) -> bool {
        self.stop.is_some_and(StopSignal::is_set)
            || self.task.is_some_and(|task| task.state().is_interrupted())
    }

    /// Runs `f`, during which a cancellation of this task interrupts `set` (G6).
    pub(crate) fn passing_down<R>(self, set: &Arc<TaskSet<P>>, f: impl FnOnce() -> R) -> R {
        let Some(task) = self.task else { return f() };
        if task
            .watch(|links| links.watchers().sets.push(set.clone()))
            .0
            .is_interrupted()
        {
            set.wake_by_ref();
        }
        let result = f();
        task.links
            .lock()
            .watchers()
            .sets
            .retain(|other| !Arc::ptr_eq(other, set));
        result
    }
}

/// Has a waker woken by this task's next interrupt, until it is dropped.
pub(crate) struct Listener<'a, P: Platform> {
    context: Context<'a, P>,
    stop: Option<WaiterKey>,
    task: Option<WaiterKey>,
}

impl<'a, P: Platform> Listener<'a, P> {
    pub(crate) fn context(&self) -> Context<'a, P> {
        self.context
    }

    pub(crate) fn with<R>(f: impl FnOnce(&mut Listener<'_, P>) -> R) -> R {
        Context::with(|context| {
            f(&mut Listener {
                context,
                stop: None,
                task: None,
            })
        })
    }

    /// Subscribes `waker`, and tells whether the task is interrupted already.
    pub(crate) fn poll(&mut self, waker: &Waker) -> bool {
        if self.context.stop.is_some() {
            self.wake_on_stop(waker);
        }
        if let Some(task) = self.context.task {
            let waker = Some(waker.clone());
            drop(task.watch(|links| links.watchers().wakers.set(&mut self.task, waker)));
        }
        self.context.is_interrupted()
    }

    /// Subscribes `waker` to the stop of this worker's pool, and tells whether it has come already.
    pub(crate) fn wake_on_stop(&mut self, waker: &Waker) -> bool {
        self.context
            .worker
            .inspect(|it| it.subscribe(&mut self.stop, Some(waker)));
        self.context.stop.is_some_and(StopSignal::is_set)
    }
}

impl<P: Platform> Drop for Listener<'_, P> {
    fn drop(&mut self) {
        if let Some(worker) = self.context.worker.filter(|_| self.stop.is_some()) {
            worker.subscribe(&mut self.stop, None);
        }
        if let Some(task) = self.context.task.filter(|_| self.task.is_some()) {
            let _waker = task
                .links
                .lock()
                .watchers()
                .wakers
                .set(&mut self.task, None);
        }
    }
}

/// Whether the task that calls this was cancelled, belongs to the scope of a task that was, or had
/// its pool stopped by `shutdown_now`. False outside a task. Reading does not clear it.
#[inline]
pub fn interrupted<P: Platform>() -> bool {
    Context::<P>::with(|context| context.is_interrupted())
}

/// Sleeps for `duration`.
///
/// # Errors
/// As soon as the task that calls this is [`interrupted`].
pub fn sleep<P: Platform>(duration: Duration) -> Result<(), Interrupted> {
    let deadline = Deadline::after::<P>(duration);
    let interrupt = Listener::<P>::with(|listener| {
        block_on::<P, _>(Wait::Sleep, deadline, |waker| {
            listener.poll(waker).then_some(Interrupted)
        })
    });
    interrupt.map_or(Ok(()), Err)
}

impl<P: Platform> Wake for RemoteCall<P> {
    fn wake(self: Arc<Self>) {
        match P::with_local(|local| local.callback_thread.get()) {
            CallbackThread::This => self.call(),
            CallbackThread::New => self.call_on(|main| P::spawn(&P::Spawner::default(), main).ok()),
        }
    }
}

/// Runs `body`, and calls `callback` if the task is [`interrupted`] meanwhile. That is how to end a
/// call that blocks where the pool cannot reach it, such as a read from a socket.
///
/// The callback runs once at most: on the thread that interrupts, on a new one if that thread has a
/// deadline to keep, or on this one if the task is interrupted already. It has either ended or will
/// never start when this returns, so it may borrow. Its panic is ignored. Outside a task it is
/// never called.
///
/// ```no_run
/// use std::io::Read;
/// use std::net::{Shutdown, TcpListener};
///
/// let pool = threadwell::ThreadPool::new(1);
/// let (socket, _) = TcpListener::bind("127.0.0.1:0")?.accept()?;
/// let reader = pool.submit(move || {
///     threadwell::on_interrupt(
///         || _ = socket.shutdown(Shutdown::Both),
///         || (&socket).read(&mut [0; 64]),
///     )
/// })?;
/// reader.cancel(); // The read returns.
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn on_interrupt<P: Platform, R>(callback: impl FnOnce() + Send, body: impl FnOnce() -> R) -> R {
    Listener::<P>::with(|listener| {
        RemoteCall::<P>::lend(callback, |call| {
            if listener.poll(&Waker::from(call.clone())) {
                call.call();
            }
            body()
        })
    })
}
