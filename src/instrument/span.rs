//! The submitter's span, around its task.

use alloc::vec::Vec;
use core::marker::PhantomData;

use tracing::{Dispatch, Span, span::Id};

use crate::platform::{Foreign, Lock, Platform, contain};

pub(super) struct TaskSpan<P: Platform>(P::Lock<Option<Span>>);

impl<P: Platform> TaskSpan<P> {
    #[inline]
    pub(super) fn current() -> Option<Self> {
        current::<P>().map(|span| Self(Lock::new(Some(span))))
    }

    /// Another hold on the same span. Cloning one calls its subscriber, so not under the lock.
    pub(super) fn share(&self) -> Self {
        let (span, mut copy) = (self.0.lock().take(), None);
        contain::<P>(|| copy.clone_from(&span));
        *self.0.lock() = span;
        Self(Lock::new(copy))
    }

    pub(super) fn close_after<R>(&self, run: impl FnOnce() -> R) -> R {
        let Some(span) = self.0.lock().take() else {
            return run();
        };
        let _subscriber = use_subscriber_of::<P>(&span);
        let mut entered = Foreign::<P, _>::new(None);
        contain::<P>(|| *entered = Some(span.entered()));
        run()
    }

    pub(super) fn close(&self) {
        let span = self.0.lock().take();
        let _subscriber = span.as_ref().map(use_subscriber_of::<P>);
        contain::<P>(|| drop(span));
    }
}

fn current<P: Platform>() -> Option<Span> {
    let mut span = None;
    contain::<P>(|| span = Some(Span::current()));
    span.filter(|span| !span.is_disabled())
}

/// Until it is dropped. A subscriber closes a span's parents through the thread's default one, so
/// under another it would close the wrong spans. Without std there is only the global one.
fn use_subscriber_of<P: Platform>(_span: &Span) -> Foreign<P, impl Sized + use<P>> {
    #[cfg(feature = "std")]
    let guard = _span.with_subscriber(|(_, it)| tracing::dispatcher::set_default(it));
    #[cfg(not(feature = "std"))]
    let guard = ();
    Foreign::new(guard)
}

/// Has exited this thread's spans, and enters them again as it is dropped.
pub(super) struct Suspended<P: Platform>(Vec<Span>, PhantomData<P>);

impl<P: Platform> Suspended<P> {
    /// In case of a subscriber whose current span outlasts its exit.
    const MOST_SPANS: usize = 1024;

    pub(super) fn new() -> Self {
        let exit_one = || current::<P>().inspect(|span| tell::<P>(span, Dispatch::exit));
        let spans = core::iter::from_fn(exit_one).take(Self::MOST_SPANS);
        Self(spans.collect(), PhantomData)
    }
}

impl<P: Platform> Drop for Suspended<P> {
    fn drop(&mut self) {
        while let Some(span) = self.0.pop() {
            tell::<P>(&span, Dispatch::enter);
            contain::<P>(|| drop(span));
        }
    }
}

fn tell<P: Platform>(span: &Span, event: fn(&Dispatch, &Id)) {
    contain::<P>(|| _ = span.with_subscriber(|(id, subscriber)| event(subscriber, id)));
}
