//! A scoped task as the pool holds it.

use alloc::{boxed::Box, sync::Arc};
use core::any::Any;
use core::marker::PhantomData;
use core::mem::{ManuallyDrop, MaybeUninit};

use super::crew::{Crew, Pass};
use crate::core::{Label, Runner, Task};
use crate::platform::{Panic, Platform, contain};
use crate::task::{Listener, Tether};

/// The part of a scoped task that borrows.
pub(super) trait Errand: Send {
    const CANCELLABLE: bool = false;

    fn commit(&self) {}

    /// As in [`Tether::handle`].
    fn handle(&self) -> usize {
        0
    }

    /// Gives a panic that is the scope's to report.
    fn run<P: Platform>(self, label: &Label, runner: Runner<'_>) -> Option<Panic>;
}

/// From `Scope::execute`.
pub(super) struct Unjoined<F>(pub(super) F);

impl<F: FnOnce() + Send> Errand for Unjoined<F> {
    #[inline]
    fn run<P: Platform>(self, label: &Label, runner: Runner<'_>) -> Option<Panic> {
        match runner {
            Runner::Caller => P::catch_panic(self.0).err(),
            // G8: the scope stands in for a handle, so the worker is free before the scope ends.
            Runner::Pool(host) => {
                let mut body = Some(self.0);
                host.run_observed(label, &mut || body.take().map_or((), |body| body()))
            }
        }
    }
}

/// From `Scope::submit`.
pub(super) struct Joined<T> {
    pub(super) task: T,
    pub(super) handle: usize,
}

impl<T: Task> Errand for Joined<T> {
    const CANCELLABLE: bool = true;

    fn commit(&self) {
        self.task.commit();
    }

    fn handle(&self) -> usize {
        self.handle
    }

    fn run<P: Platform>(self, label: &Label, runner: Runner<'_>) -> Option<Panic> {
        self.task.run(label, runner);
        None
    }
}

/// An errand that keeps its scope from ending.
pub(super) struct Tethered<P: Platform, E> {
    // Dropped in this order.
    errand: Opaque<P, E>,
    pass: Pass<P>,
}

impl<P: Platform, E> Tethered<P, E> {
    #[inline]
    pub(super) fn new(errand: E, crew: &Arc<Crew<P>>) -> Self {
        let errand = Opaque(MaybeUninit::new(errand), PhantomData);
        let pass = crew.pass();
        Self { errand, pass }
    }
}

impl<P: Platform, E: Errand> Task for Tethered<P, E> {
    const CANCELLABLE: bool = E::CANCELLABLE;

    fn commit(&self) {
        self.errand.get().commit();
    }

    fn tether(&self) -> Option<Box<dyn Any>> {
        Some(Box::new(Tether {
            lender: self.pass.crew().clone(),
            handle: self.errand.get().handle(),
        }))
    }

    #[inline]
    fn run(self, label: &Label, runner: Runner<'_>) {
        let Self { errand, pass } = self;
        if let Some(panic) = errand.into_inner().run::<P>(label, runner) {
            (&**pass.crew()).unclaimed(panic);
        }
        drop(pass);
    }
}

/// Always holds a value. A reference within an argument must stay valid until the call returns, but
/// the scope may end as soon as `Task::run` drops the pass. `MaybeUninit` lifts that demand.
struct Opaque<P: Platform, T>(MaybeUninit<T>, PhantomData<P>);

impl<P: Platform, T> Opaque<P, T> {
    fn get(&self) -> &T {
        // SAFETY: the value is there until `self` goes.
        unsafe { self.0.assume_init_ref() }
    }

    fn into_inner(self) -> T {
        // SAFETY: the value is there, and `ManuallyDrop` rules out a second use.
        unsafe { ManuallyDrop::new(self).0.assume_init_read() }
    }
}

impl<P: Platform, T> Drop for Opaque<P, T> {
    fn drop(&mut self) {
        // SAFETY: the value is there, and this is its last use.
        contain::<P>(|| unsafe { self.0.assume_init_drop() });
    }
}
