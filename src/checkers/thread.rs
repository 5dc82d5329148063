//! A model's threads, and what each knows about itself.

use alloc::{boxed::Box, format, string::String, sync::Arc};
use core::cell::{Cell, OnceCell};
use core::{fmt, mem};
use std::sync::Mutex;

use super::backend::Backend;
use super::parker::Parker;
use super::platform::Checked;
use super::script::Fault;
use super::{failure, run, stage, timeline::What};
use crate::platform::Local;
use crate::std_platform::outside_models::InModel;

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
    pub(super) parker: OnceCell<Arc<Parker<B>>>,
    /// Whether it has taken `Step::Idle` and has yet to park for that.
    pub(super) idle: Cell<bool>,
    /// The same for `Step::Waits`. A waker that runs between `Idle` and its park may wait too.
    pub(super) waits: Cell<bool>,
    pub(super) timeouts: Cell<u32>,
    /// How often each fault could have struck this thread.
    pub(super) chances: [Cell<u32>; Fault::COUNT],
    children: Cell<u32>,
    identity: OnceCell<Identity>,
    _in_model: InModel,
}

impl<B: Backend> Context<B> {
    pub(super) fn new() -> Self {
        Self {
            local: Local::new(),
            parker: OnceCell::new(),
            idle: Cell::default(),
            waits: Cell::default(),
            timeouts: Cell::default(),
            chances: Default::default(),
            children: Cell::default(),
            identity: OnceCell::new(),
            _in_model: InModel::new(failure::misuse),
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
#[inline]
pub(super) fn bump(counter: &Cell<u32>) -> u32 {
    counter.set(counter.get() + 1);
    counter.get()
}

pub(super) fn with_context<B: Backend, R>(f: impl FnOnce(&Context<B>) -> R) -> R {
    let mut f = Some(f);
    let mut call = |context: &Context<B>| f.take().expect("it is called once")(context);
    B::with_context(&mut call).unwrap_or_else(|| call(&Context::new()))
}

/// This thread's column in the timeline.
pub(super) fn column<B: Backend>() -> usize {
    with_context::<B, _>(|context| context.identity().column)
}

pub(super) enum Role {
    Pool {
        name: Option<String>,
        stack_size: usize,
    },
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
    column: usize,
    thread: Slot<B::Thread>,
    result: Slot<T>,
}

impl<T: Send + 'static, B: Backend> Thread<T, B> {
    pub(super) fn spawn(role: Role, main: impl FnOnce() -> T + Send + 'static) -> Self {
        let identity = with_context::<B, _>(|parent| {
            let (path, child) = (&parent.identity().path, bump(&parent.children) - 1);
            enlist(|_| format!("{path}.{child}"))
        });
        let column = identity.column;
        let ((thread, started), (result, returned)) = (Slot::pair(), Slot::pair());
        let main = Box::new(move || {
            with_context::<B, _>(|context| _ = context.identity.get_or_init(|| identity));
            failure::or_fail(|| drop(returned.replace(Some(main()))));
            run::record::<B>(What::Returned);
            stage::returns(column);
        });
        let start = move |stack_size| {
            stage::starts(column);
            started.replace(Some(B::spawn(stack_size, main)));
        };
        match role {
            Role::Pool { name, stack_size } => {
                run::with(|run| run.timeline.names[column] = name);
                stage::start_worker(Box::new(move || start(stack_size)));
            }
            Role::Client => start(0),
        }
        Self {
            column,
            thread,
            result,
        }
    }

    /// Waits for the thread's value. A panic in the thread has already failed the model.
    pub fn join(self) -> T {
        let thread = self.thread.replace(None).expect("the thread has started");
        run::record::<B>(What::Joins(self.column));
        stage::joins(column::<B>(), self.column);
        B::join(thread);
        // Nothing but a join can tell that a thread has ended. So the worst schedule is the one
        // that holds it back until now, and every execution is that one.
        run::record_on(self.column, What::Ended, None);
        self.result.replace(None).expect("the thread has returned")
    }
}

impl<T, B: Backend> fmt::Debug for Thread<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread").finish_non_exhaustive()
    }
}
