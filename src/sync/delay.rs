//! Waking a future at a deadline.

use alloc::{sync::Arc, task::Wake};
use core::task::Waker;

use super::{Deadline, park_for, wake_all};
use crate::platform::{Lock, Platform, SpawnError, ThreadMain};

/// A thread that sleeps until a deadline, or until this is dropped.
pub(crate) struct Delay<P: Platform> {
    /// `None` once there is nobody to wake.
    waker: Arc<P::Lock<Option<Waker>>>,
    parker: Arc<P::Parker>,
}

impl<P: Platform> Delay<P> {
    pub(crate) fn start(
        deadline: Deadline,
        waker: &Waker,
        spawn: impl FnOnce(ThreadMain) -> Result<P::Thread, SpawnError>,
    ) -> Result<Self, SpawnError> {
        let waker: Arc<P::Lock<_>> = Arc::new(Lock::new(Some(waker.clone())));
        let parker = Arc::<P::Parker>::default();
        let (slot, sleeper) = (waker.clone(), parker.clone());
        spawn(alloc::boxed::Box::new(move || {
            while !deadline.has_passed::<P>() && slot.lock().is_some() {
                park_for::<P>(&sleeper, deadline.time_left::<P>());
            }
            let waker = slot.lock().take();
            wake_all::<P>(waker);
        }))?;
        Ok(Self { waker, parker })
    }

    /// The caller looks at the deadline afterwards.
    pub(crate) fn set_waker(&self, waker: &Waker) {
        let waker = waker.clone();
        let _old = self.waker.lock().replace(waker);
    }
}

impl<P: Platform> Drop for Delay<P> {
    fn drop(&mut self) {
        let _waker = self.waker.lock().take();
        self.parker.wake_by_ref();
    }
}
