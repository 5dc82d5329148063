//! The wrapper for a task that has a name, is timed, or is followed by `tracing` or `metrics`.
//! Other tasks pay nothing for these.

use alloc::boxed::Box;
use core::{any::Any, marker::PhantomData};

use crate::closure::Closure;
use crate::core::{Label, Runner, Task};
#[cfg(any(feature = "tracing", feature = "metrics"))]
use crate::platform::Foreign;
use crate::platform::Platform;

/// `CANCELLABLE` must hold if the task within is.
pub(crate) struct Labelled<P: Platform, const CANCELLABLE: bool> {
    label: Label,
    baggage: Baggage<P>,
    task: Closure,
}

impl<P: Platform, const CANCELLABLE: bool> Labelled<P, CANCELLABLE> {
    pub(crate) fn new((label, baggage): (Label, Baggage<P>), task: Closure) -> Self {
        debug_assert!(CANCELLABLE || !task.is_cancellable());
        Self {
            label,
            baggage,
            task,
        }
    }
}

impl<P: Platform, const CANCELLABLE: bool> Task for Labelled<P, CANCELLABLE> {
    const CANCELLABLE: bool = CANCELLABLE;

    fn commit(&self) {
        self.task.commit_in_place();
    }

    fn label(&self) -> &Label {
        &self.label
    }

    fn tether(&self) -> Option<Box<dyn Any>> {
        self.task.tether()
    }

    fn run(self, _: &Label, runner: Runner<'_>) {
        self.baggage
            .around(|| self.task.run_as(&self.label, runner));
    }
}

/// What the optional features send along with a task. Without them it is empty.
pub(crate) struct Baggage<P: Platform> {
    #[cfg(feature = "tracing")]
    span: Option<Foreign<P, tracing::Span>>,
    #[cfg(feature = "metrics")]
    pub(crate) waiting: Option<Foreign<P, super::Waiting>>,
    platform: PhantomData<P>,
}

impl<P: Platform> Baggage<P> {
    /// False without the features.
    pub(crate) const MAY_BE_DUE: bool = size_of::<Self>() > 0;

    #[inline]
    pub(crate) fn of_this_thread() -> Self {
        Self {
            #[cfg(feature = "tracing")]
            span: Some(tracing::Span::current())
                .filter(|span| !span.is_disabled())
                .map(Foreign::new),
            #[cfg(feature = "metrics")]
            waiting: None,
            platform: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        #[cfg(feature = "tracing")]
        if self.span.is_some() {
            return false;
        }
        #[cfg(feature = "metrics")]
        if self.waiting.is_some() {
            return false;
        }
        true
    }

    /// G9: a recorder or a subscriber that panics costs neither the task nor the worker.
    fn around(self, run: impl FnOnce()) {
        #[cfg(feature = "metrics")]
        if let Some(waiting) = self.waiting {
            crate::platform::contain::<P>(|| waiting.into_inner().begin());
        }
        #[cfg(feature = "tracing")]
        let _entered = self.span.and_then(|span| {
            let mut entered = None;
            crate::platform::contain::<P>(|| entered = Some(span.into_inner().entered()));
            entered.map(Foreign::<P, _>::new)
        });
        run();
    }
}
