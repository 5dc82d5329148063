//! A model's threads, and what each knows about itself.

use alloc::{boxed::Box, format, string::String, sync::Arc};
use core::cell::{Cell, OnceCell};
use core::{fmt, mem, time::Duration};
use std::sync::Mutex;

use super::backend::Backend;
use super::platform::Checked;
use super::script::Fault;
use super::{run, stage, timeline::What};
use crate::platform::Local;

#[derive(Clone)]
pub(super) struct Identity {
    /// Its column in the timeline.
    pub(super) column: usize,
    /// `main.1` is the second thread that `main` started. Unlike the column, that does not depend
    /// on how unrelated threads interleave, so scripts can go by it.
    pub(super) path: Arc<str>,
}

/// One model thread's own state.
pub struct Context<B: Backend> {
    pub(super) local: Local<Checked<B>>,
    /// Only this thread's own time-outs move it, so the checker misses no race on it.
    pub(super) clock: Cell<Duration>,
    pub(super) timeouts: Cell<u32>,
    /// How often each fault could have struck this thread.
    pub(super) chances: [Cell<u32>; Fault::COUNT],
    children: Cell<u32>,
    identity: OnceCell<Identity>,
}

impl<B: Backend> Context<B> {
    pub(super) fn new() -> Self {
        Self {
            local: Local::new(),
            clock: Cell::default(),
            timeouts: Cell::default(),
            chances: Default::default(),
            children: Cell::default(),
            identity: OnceCell::new(),
        }
    }

    /// A thread that the checker itself started gets one when it first meets the pool.
    pub(super) fn identity(&self) -> &Identity {
        self.identity.get_or_init(|| {
            enlist(|column| match column {
                0 => "main".into(),
                _ => format!("thread{column}"),
            })
        })
    }
}

impl<B: Backend> fmt::Debug for Context<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

fn enlist(path: impl FnOnce(usize) -> String) -> Identity {
    let column = run::with(|run| run.timeline.add_column()).unwrap_or(0);
    let path = path(column).into();
    Identity { column, path }
}

/// Adds one to `counter`, and gives the new count.
pub(super) fn bump(counter: &Cell<u32>) -> u32 {
    counter.set(counter.get() + 1);
    counter.get()
}

pub(super) fn with_context<B: Backend, R>(f: impl FnOnce(&Context<B>) -> R) -> R {
    let mut f = Some(f);
    let mut call = |context: &Context<B>| f.take().expect("it is called once")(context);
    B::with_context(&mut call).unwrap_or_else(|| call(&Context::new()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Worker,
    Client,
}

/// Passes on one value, out of the checker's sight.
struct Slot<T>(Arc<Mutex<Option<T>>>);

impl<T> Slot<T> {
    fn pair() -> (Self, Self) {
        let shared = Arc::default();
        (Self(Arc::clone(&shared)), Self(shared))
    }

    fn replace(self, value: Option<T>) -> Option<T> {
        mem::replace(&mut self.0.lock().expect("nothing panics under it"), value)
    }
}

/// A model's thread, which gives a `T`.
pub struct Thread<T, B: Backend> {
    thread: Slot<B::Thread>,
    result: Slot<T>,
}

impl<T: Send + 'static, B: Backend> Thread<T, B> {
    pub(super) fn spawn(role: Role, main: impl FnOnce() -> T + Send + 'static) -> Self {
        let (identity, now) = with_context::<B, _>(|parent| {
            let (path, child) = (&parent.identity().path, bump(&parent.children) - 1);
            (enlist(|_| format!("{path}.{child}")), parent.clock.get())
        });
        let ((thread, started), (result, returned)) = (Slot::pair(), Slot::pair());
        let main = Box::new(move || {
            with_context::<B, _>(|context| {
                context.identity.get_or_init(|| identity);
                context.clock.set(now);
            });
            run::or_fail(|| drop(returned.replace(Some(main()))));
            run::record::<B>(What::Ended);
            stage::rests();
        });
        let start: stage::Cue = Box::new(move || {
            stage::woke();
            started.replace(Some(B::spawn(main)));
        });
        match role {
            Role::Worker => stage::start_worker(start),
            Role::Client => start(),
        }
        Self { thread, result }
    }

    /// Waits for the thread's value. A panic in the thread has already failed the model.
    pub fn join(self) -> T {
        B::join(self.thread.replace(None).expect("the thread has started"));
        self.result.replace(None).expect("the thread has returned")
    }
}

impl<T, B: Backend> fmt::Debug for Thread<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread").finish_non_exhaustive()
    }
}
