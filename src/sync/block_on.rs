//! Parking a thread until something is ready.

use alloc::sync::Arc;
use core::{mem, task::Waker, time::Duration};

use super::Activity;
use crate::platform::{Parker, Platform, Step, Wait, with_value};

/// When a wait gives up, on the platform's clock.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Deadline(Duration);

impl Deadline {
    pub(crate) const NEVER: Self = Self(Duration::MAX);

    /// `Duration::MAX` is never, as is any time past the end of the clock.
    pub(crate) fn after<P: Platform>(timeout: Duration) -> Self {
        match timeout {
            Duration::MAX => Self::NEVER,
            _ => Self(P::now().saturating_add(timeout)),
        }
    }

    pub(crate) fn now<P: Platform>() -> Self {
        Self(P::now())
    }

    pub(crate) fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration))
    }

    /// As [`Platform::now`] counts.
    pub(crate) fn since_epoch(self) -> Duration {
        self.0
    }

    pub(crate) fn time_left<P: Platform>(self) -> Duration {
        match self {
            Self::NEVER => Duration::MAX,
            Self(at) => at.saturating_sub(P::now()),
        }
    }

    pub(crate) fn has_passed<P: Platform>(self) -> bool {
        self.time_left::<P>().is_zero()
    }
}

/// Calls `poll` until it gives a value, and parks in between until its waker is woken. Gives `None`
/// if the value is not there at the deadline.
pub(crate) fn block_on<P: Platform, T>(
    wait: Wait,
    deadline: Deadline,
    mut poll: impl FnMut(&Waker) -> Option<T>,
) -> Option<T> {
    P::with_local(|local| {
        // `poll` may run foreign code that waits too, which must not take this wait's token.
        let nested = local.parker_in_use.get();
        let parker = if nested { Arc::default() } else { P::parker() };
        let waker = Waker::from(parker.clone());
        with_value(&local.parker_in_use, true, || {
            loop {
                if let Some(value) = poll(&waker) {
                    return Some(value);
                }
                let timeout = Some(deadline.time_left::<P>()).filter(|left| !left.is_zero())?;
                P::record(Step::Waits(wait));
                Activity::<P>::parking(wait, || park_for::<P>(&parker, timeout));
            }
        })
    })
}

/// Parks once, unless `ready` says that there is no need. The caller then looks again.
pub(crate) fn park_once<P: Platform>(
    wait: Wait,
    deadline: Deadline,
    ready: impl FnOnce(&Waker) -> bool,
) {
    let mut ready = Some(ready);
    block_on::<P, _>(wait, deadline, |waker| {
        mem::take(&mut ready)
            .is_none_or(|ready| ready(waker))
            .then_some(())
    });
}

/// `Duration::MAX` is for ever.
pub(crate) fn park_for<P: Platform>(parker: &P::Parker, timeout: Duration) {
    parker.park((timeout != Duration::MAX).then_some(timeout));
}
