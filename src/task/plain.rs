//! The task that `execute` makes, and the wrapper that labels any task.

use crate::core::{Label, Runner, Task};

/// A closure with no handle.
pub(crate) struct Plain<F>(pub(crate) F);

impl<F: FnOnce() + Send> Task for Plain<F> {
    #[inline]
    fn run(self, label: &Label, runner: Runner<'_>) {
        match runner {
            Runner::Caller => self.0(),
            Runner::Pool(host) => {
                let mut body = Some(self.0);
                host.run_unobserved(label, &mut || body.take().map_or((), |body| body()));
            }
        }
    }
}

/// Only tasks with something to say pay for a label.
pub(crate) struct Labelled<T> {
    pub(crate) label: Label,
    pub(crate) task: T,
}

impl<T: Task> Task for Labelled<T> {
    const CANCELLABLE: bool = T::CANCELLABLE;

    fn commit(&self) {
        self.task.commit();
    }

    fn label(&self) -> &Label {
        &self.label
    }

    fn run(self, _: &Label, runner: Runner<'_>) {
        self.task.run(&self.label, runner);
    }
}
