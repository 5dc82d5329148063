//! Lending a closure that borrows, for another thread to call.

use alloc::{boxed::Box, sync::Arc};
use core::{mem, task::Waker};

use super::{Deadline, block_on};
use crate::platform::{Lock, Platform, ThreadMain, Wait, abort_on_unwind, contain};

type Borrowed<'a> = &'a mut (dyn FnMut() + Send + 'a);

/// A closure that any thread may call, once at most, for as long as it is lent.
pub(crate) struct RemoteCall<P: Platform>(P::Lock<CallState<P>>);

struct CallState<P: Platform> {
    closure: Option<Borrowed<'static>>,
    /// Threads that are calling the closure, or starting a thread to call it.
    users: u32,
    thread: Option<P::Thread>,
    /// The lender's parker.
    lender: Option<Waker>,
}

impl<P: Platform> RemoteCall<P> {
    /// Lends `closure` while `body` runs. When this returns or unwinds, the closure has either
    /// ended or will never start. Its panic is ignored.
    pub(crate) fn lend<R>(closure: impl FnOnce() + Send, body: impl FnOnce(&Arc<Self>) -> R) -> R {
        let mut closure = Some(closure);
        let mut once = || closure.take().map_or((), |closure| closure());
        // SAFETY: `revoke` waits until no thread has the reference, and nothing unwinds past it.
        let once = unsafe { mem::transmute::<Borrowed<'_>, Borrowed<'static>>(&mut once) };
        let call = Arc::new(Self(Lock::new(CallState {
            closure: Some(once),
            users: 0,
            thread: None,
            lender: None,
        })));
        let result = abort_on_unwind(|| {
            let result = P::catch_panic(|| body(&call));
            call.revoke();
            result
        });
        result.unwrap_or_else(|panic| P::resume_panic(panic))
    }

    /// Calls the closure here, unless another thread has or it is no longer lent.
    pub(crate) fn call(&self) {
        let mut state = self.0.lock();
        let Some(closure) = state.closure.take() else {
            return;
        };
        state.users += 1;
        drop(state);
        contain::<P>(closure);
        self.release(None);
    }

    /// Calls the closure on a thread from `spawn`, which the lender joins, or here if there is none.
    pub(crate) fn call_on(self: &Arc<Self>, spawn: impl FnOnce(ThreadMain) -> Option<P::Thread>) {
        let mut state = self.0.lock();
        if state.closure.is_none() || state.users > 0 || state.thread.is_some() {
            return;
        }
        state.users += 1;
        drop(state);
        let this = self.clone();
        let thread = spawn(Box::new(move || this.call()));
        if thread.is_none() {
            self.call();
        }
        self.release(thread);
    }

    fn release(&self, thread: Option<P::Thread>) {
        let mut state = self.0.lock();
        state.users -= 1;
        state.thread = state.thread.take().or(thread);
        let lender = state.lender.take();
        drop(state);
        lender.into_iter().for_each(Waker::wake);
    }

    /// A thread that was started for the closure gets to call it first.
    fn revoke(&self) {
        let poll = |waker: &Waker| {
            let mut state = self.0.lock();
            state.lender = (state.users > 0).then(|| waker.clone());
            if state.users == 0 && state.thread.is_none() {
                state.closure = None;
            }
            (state.users == 0).then(|| state.thread.take())
        };
        while let Some(Some(thread)) = block_on::<P, _>(Wait::Callback, Deadline::NEVER, poll) {
            P::join(thread);
        }
    }
}
