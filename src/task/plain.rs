//! The task that `execute` makes.

use crate::core::{Label, Runner, Task};

/// A closure with no handle.
pub(crate) struct Plain<F>(pub(crate) F);

impl<F: FnOnce() + Send> Task for Plain<F> {
    const BARE: bool = true;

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
