//! The wrapper for a task that has a name, is timed, or is followed by `tracing` or `metrics`.
//! Other tasks pay nothing for these.

use alloc::boxed::Box;
use core::{any::Any, marker::PhantomData};

use crate::closure::Closure;
use crate::core::{Label, Runner, Task};
use crate::platform::Platform;
#[cfg(any(feature = "tracing", feature = "metrics"))]
use crate::platform::{Foreign, contain};

pub(crate) struct Labelled<P: Platform> {
    pub(crate) label: Label,
    pub(crate) baggage: Baggage<P>,
    pub(crate) task: Closure,
}

impl<P: Platform> Task for Labelled<P> {
    const CANCELLABLE: bool = true;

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
            span: Some(current_span::<P>())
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
            contain::<P>(|| waiting.into_inner().begin());
        }
        #[cfg(feature = "tracing")]
        let _entered = self.span.and_then(|span| {
            let mut entered = None;
            contain::<P>(|| entered = Some(span.into_inner().entered()));
            entered.map(Foreign::<P, _>::new)
        });
        run();
    }
}

#[cfg(feature = "tracing")]
fn current_span<P: Platform>() -> tracing::Span {
    let mut span = tracing::Span::none();
    contain::<P>(|| span = tracing::Span::current());
    span
}
