//! Calling the user's hooks. Each call is contained on its own (G9).

use alloc::{boxed::Box, vec::Vec};
use core::mem;

use super::{Outcome, TaskInfo};
use crate::platform::{Lock, Panic, Platform, TaskId, contain};
use crate::task::Label;

type ThreadHook = Box<dyn Fn() + Send + Sync>;
type BeforeHook = Box<dyn Fn(&TaskInfo<'_>) + Send + Sync>;
type AfterHook = Box<dyn Fn(&Outcome<'_>) + Send + Sync>;
pub(super) type TerminatedHook = Box<dyn FnOnce() + Send>;

/// The hooks that can run many times.
#[derive(Default)]
pub(super) struct HookLists {
    pub(super) on_thread_start: Vec<ThreadHook>,
    pub(super) on_thread_stop: Vec<ThreadHook>,
    pub(super) before_task: Vec<BeforeHook>,
    pub(super) after_task: Vec<AfterHook>,
}

pub(super) struct Hooks<P: Platform> {
    lists: HookLists,
    on_terminated: P::Lock<Vec<TerminatedHook>>,
}

impl<P: Platform> Hooks<P> {
    pub(super) fn new(lists: HookLists, on_terminated: Vec<TerminatedHook>) -> Self {
        let on_terminated = Lock::new(on_terminated);
        Self {
            lists,
            on_terminated,
        }
    }

    pub(super) fn thread_started(&self) {
        self.lists.on_thread_start.iter().for_each(contain::<P>);
    }

    pub(super) fn thread_stopping(&self) {
        self.lists.on_thread_stop.iter().for_each(contain::<P>);
    }

    pub(super) fn terminated(&self) {
        let hooks = mem::take(&mut *self.on_terminated.lock());
        hooks.into_iter().for_each(contain::<P>);
    }

    /// `None` if no hook runs around tasks.
    #[inline(always)]
    pub(super) fn of_tasks(&self) -> Option<&Self> {
        (self.lists.before_task.len() + self.lists.after_task.len() > 0).then_some(self)
    }

    #[inline]
    pub(super) fn around_task(
        &self,
        id: TaskId,
        label: Option<&Label<P>>,
        body: impl FnOnce() -> Option<Panic>,
    ) -> Option<Panic> {
        let since = |then| P::now().saturating_sub(then);
        let due = label.and_then(|label| label.due.as_ref());
        let task = TaskInfo {
            id,
            name: label.and_then(|label| label.name.as_deref()),
            queue_wait: due.map(|due| since(*due.lock())),
        };
        for hook in &self.lists.before_task {
            contain::<P>(|| hook(&task));
        }
        let began = due.map(|_| P::now());
        let panic = body();
        let outcome = Outcome {
            task,
            panic: panic.as_deref(),
            run_time: began.map(since),
        };
        for hook in &self.lists.after_task {
            contain::<P>(|| hook(&outcome));
        }
        panic
    }
}

impl<P: Platform> Drop for Hooks<P> {
    fn drop(&mut self) {
        fn drop_each<P: Platform, H>(hooks: &mut Vec<H>) {
            hooks.drain(..).for_each(|hook| contain::<P>(|| drop(hook)));
        }
        drop_each::<P, _>(&mut self.lists.on_thread_start);
        drop_each::<P, _>(&mut self.lists.on_thread_stop);
        drop_each::<P, _>(&mut self.lists.before_task);
        drop_each::<P, _>(&mut self.lists.after_task);
    }
}
