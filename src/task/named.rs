//! A bare task with a name, which spares it the allocation of a cell.

use alloc::borrow::Cow;
use core::time::Duration;

use super::bare::OwningScope;
use super::{BareTask, Label, Runnable};
use crate::instrument::Instruments;
use crate::platform::Platform;

/// All that a [`Label`] has for a task that is neither timed nor instrumented.
#[derive(Clone)]
pub(crate) struct TaskName {
    pub(crate) text: Cow<'static, str>,
    pub(crate) created_at: Duration,
}

impl<P: Platform> From<TaskName> for Label<P> {
    #[inline]
    fn from(name: TaskName) -> Self {
        Self {
            name: Some(name.text),
            created_at: Some(name.created_at),
            due: None,
            instruments: Instruments::none(),
        }
    }
}

impl<P: Platform> Label<P> {
    /// Adds `name` to `label`, if there is one to add. A named task has an age.
    #[inline(always)]
    pub(crate) fn named(label: Option<Self>, name: Option<Cow<'static, str>>) -> Option<Self> {
        let Some(text) = name else { return label };
        let created_at = label.as_ref().and_then(|label| label.created_at);
        let created_at = created_at.unwrap_or_else(P::now);
        Some(match label {
            None => TaskName { text, created_at }.into(),
            Some(label) => Self {
                name: Some(text),
                created_at: Some(created_at),
                ..label
            },
        })
    }
}

pub(crate) struct Named<F>(pub(crate) TaskName, pub(crate) F);

impl<P: Platform, F: FnOnce() + Send + 'static> BareTask<P> for Named<F> {
    const NAMED: bool = true;

    fn name(&self) -> Option<&TaskName> {
        Some(&self.0)
    }

    #[inline]
    fn run(self, _: &mut OwningScope<P>) {
        self.1();
    }

    fn into_cell(self) -> Runnable<P> {
        Runnable::detached(self.1, Some(self.0.into()))
    }
}
