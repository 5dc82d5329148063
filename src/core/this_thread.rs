//! What the calling thread is to this pool.

use super::{Core, Host};
use crate::platform::{Callout, Platform, with_value};

impl<P: Platform, H: Host<P>> Core<P, H> {
    /// Makes this thread one of the pool's own for good, and a worker while `f` runs.
    pub(crate) fn as_worker<R>(&self, f: impl FnOnce() -> R) -> R {
        P::with_local(|local| {
            local.home.set(Some(self.id));
            with_value(&local.worker_of, Some(self.id), f)
        })
    }

    pub(super) fn call_out<R>(&self, callout: Callout, f: impl FnOnce() -> R) -> R {
        P::with_local(|local| {
            let mut callouts = local.callouts();
            callouts.push((self.id, callout));
            // Putting the outer list back leaves nothing to free when the thread ends.
            with_value(&local.callouts, callouts, f)
        })
    }

    pub(crate) fn is_worker_here(&self) -> bool {
        P::with_local(|local| local.worker_of.get() == Some(self.id))
    }

    pub(super) fn is_spawning_here(&self) -> bool {
        P::with_local(|local| local.callouts().contains(&(self.id, Callout::Spawn)))
    }

    /// Whether a wait for the whole pool would wait for this very thread (G10).
    pub(super) fn is_inside_here(&self) -> bool {
        P::with_local(|local| {
            let mut callouts = local.callouts().into_iter();
            local.home.get() == Some(self.id) || callouts.any(|(pool, _)| pool == self.id)
        })
    }
}
