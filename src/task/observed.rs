//! A task with a handle, as the pool holds it.

use alloc::sync::Arc;
use core::mem;

use super::cell::{Cell, Listener};
use super::stub::Stub;
use crate::core::{CancelBit, Label, Runner, Task};
use crate::error::JoinError;
use crate::platform::Platform;

/// `None` once it has run.
struct Observed<P: Platform, F: Send, T: Send, L: Listener>(Option<Arc<Cell<P, F, T, L>>>);

/// Makes a task of `body`, and the makings of its handle.
#[inline]
pub(crate) fn observed<'a, P, F, T, L>(body: F, listener: L) -> (impl Task, Stub<'a, T, L>)
where
    P: Platform,
    F: FnOnce() -> T + Send + 'a,
    T: Send + 'a,
    L: Listener + 'a,
{
    let cell = Arc::new(Cell::<P, F, T, L>::new(body, listener));
    (Observed(Some(cell.clone())), Stub::new(cell))
}

impl<P: Platform, F: FnOnce() -> T + Send, T: Send, L: Listener> Task for Observed<P, F, T, L> {
    const CANCELLABLE: bool = true;

    fn commit(&self) {
        if let Some(cell) = &self.0 {
            cell.commit();
        }
    }

    fn run(mut self, label: &Label, runner: Runner<'_>) {
        let Some(cell) = self.0.take() else { return };
        let mut body = cell.begin();
        if body.is_none() {
            return;
        }
        let mut value = None;
        let mut call = || value = body.take().map(|body| under::<P, _>(&*cell, body));
        let panic = match runner {
            Runner::Caller => P::catch_panic(call).err(),
            Runner::Pool(host) => host.run_observed(label, &mut call),
        };
        cell.end(value.ok_or_else(|| {
            JoinError::panicked(panic.expect("a body that gave no value has panicked"))
        }));
    }
}

/// Runs `body` with `bit` as its interrupt. G6: the hooks around it do not see the bit.
#[inline]
fn under<P: Platform, T>(bit: &dyn CancelBit, body: impl FnOnce() -> T) -> T {
    // SAFETY: the thread holds the bit only while `body` runs, since `catch_panic` lets nothing
    // unwind past its removal, and `Local::cancel_bit` lends it only to calls within `body`.
    let bit = unsafe { mem::transmute::<&dyn CancelBit, &'static dyn CancelBit>(bit) };
    P::with_local(|local| local.with_cancel_bit(Some(bit), || P::catch_panic(body)))
        .unwrap_or_else(|panic| P::resume_panic(panic))
}

impl<P: Platform, F: Send, T: Send, L: Listener> Drop for Observed<P, F, T, L> {
    fn drop(&mut self) {
        if let Some(cell) = &self.0 {
            cell.abandon();
        }
    }
}
