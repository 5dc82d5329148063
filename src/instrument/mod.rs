//! What the features `tracing` and `metrics` send along with a task. Without them it is nothing.
//!
//! G9: a subscriber or a recorder that panics costs neither the task nor the worker.

#[cfg(feature = "metrics")]
mod meter;
#[cfg(feature = "tracing")]
mod span;

use core::marker::PhantomData;

use crate::platform::Platform;
#[cfg(feature = "metrics")]
pub(crate) use meter::Meters;

pub(crate) struct Instruments<P: Platform> {
    #[cfg(feature = "tracing")]
    span: Option<span::TaskSpan<P>>,
    #[cfg(feature = "metrics")]
    pub(crate) meter: meter::TaskMeter<P>,
    platform: PhantomData<P>,
}

impl<P: Platform> Instruments<P> {
    #[inline]
    pub(crate) fn of_this_thread() -> Self {
        Self {
            #[cfg(feature = "tracing")]
            span: span::TaskSpan::current(),
            ..Self::none()
        }
    }

    #[inline]
    pub(crate) fn none() -> Self {
        Self {
            #[cfg(feature = "tracing")]
            span: None,
            #[cfg(feature = "metrics")]
            meter: meter::TaskMeter::new(),
            platform: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn has_span(&self) -> bool {
        cfg_select! {
            feature = "tracing" => self.span.is_some(),
            _ => false,
        }
    }

    /// Runs the task and its hooks.
    pub(crate) fn around<R>(&self, run: impl FnOnce() -> R) -> R {
        #[cfg(feature = "metrics")]
        self.meter.begun();
        #[cfg(feature = "tracing")]
        if let Some(span) = &self.span {
            return span.close_after(run);
        }
        run()
    }

    /// The same for a task that may run again, whose span stays open.
    pub(crate) fn around_one_run<R>(&self, run: impl FnOnce() -> R) -> R {
        #[cfg(feature = "metrics")]
        self.meter.begun();
        #[cfg(feature = "tracing")]
        if let Some(span) = &self.span {
            return span.share().close_after(run);
        }
        run()
    }

    /// The task will never run. Its handle may live on, which must not keep the span open.
    pub(crate) fn dropped(&self) {
        #[cfg(feature = "metrics")]
        self.meter.dropped();
        self.close_span();
    }

    pub(crate) fn close_span(&self) {
        #[cfg(feature = "tracing")]
        if let Some(span) = &self.span {
            span.close();
        }
    }

    /// G10: runs an inline task outside the spans of the task around it.
    pub(crate) fn apart<R>(run: impl FnOnce() -> R) -> R {
        #[cfg(feature = "tracing")]
        let _suspended = span::Suspended::<P>::new();
        run()
    }
}
