//! Calling the user's hooks. Each call is contained on its own (G9).

use alloc::{boxed::Box, vec::Vec};
use core::marker::PhantomData;

use super::{Label, TaskId};
use crate::info::{Outcome, TaskInfo};
use crate::platform::{Panic, Platform, contain};

pub(crate) type TerminatedHook = Box<dyn FnOnce() + Send>;
type ThreadHook = Box<dyn Fn() + Send + Sync>;
type BeforeHook = Box<dyn Fn(&TaskInfo<'_>) + Send + Sync>;
type AfterHook = Box<dyn Fn(&Outcome<'_>) + Send + Sync>;

pub(crate) struct Hooks<P: Platform> {
    pub(crate) on_thread_start: Vec<ThreadHook>,
    pub(crate) on_thread_stop: Vec<ThreadHook>,
    pub(crate) before_task: Vec<BeforeHook>,
    pub(crate) after_task: Vec<AfterHook>,
    platform: PhantomData<P>,
}

impl<P: Platform> Hooks<P> {
    pub(crate) fn new() -> Self {
        Self {
            on_thread_start: Vec::new(),
            on_thread_stop: Vec::new(),
            before_task: Vec::new(),
            after_task: Vec::new(),
            platform: PhantomData,
        }
    }

    pub(super) fn thread_started(&self) {
        self.on_thread_start.iter().for_each(contain::<P>);
    }

    pub(super) fn thread_stopping(&self) {
        self.on_thread_stop.iter().for_each(contain::<P>);
    }

    #[inline(always)]
    pub(super) fn around_task(
        &self,
        id: TaskId,
        label: &Label,
        body: impl FnOnce() -> Option<Panic>,
    ) -> Option<Panic> {
        let since = |then| P::now().saturating_sub(then);
        let queue_wait = label.submitted_at.map(since);
        for hook in &self.before_task {
            contain::<P>(|| {
                hook(&TaskInfo {
                    id,
                    name: label.name.as_deref(),
                    queue_wait,
                })
            });
        }
        let began = queue_wait.map(|_| P::now());
        let panic = body();
        let run_time = began.map(since);
        for hook in &self.after_task {
            let task = TaskInfo {
                id,
                name: label.name.as_deref(),
                queue_wait,
            };
            contain::<P>(|| {
                hook(&Outcome {
                    task,
                    panic: panic.as_deref(),
                    run_time,
                })
            });
        }
        panic
    }
}

impl<P: Platform> Drop for Hooks<P> {
    fn drop(&mut self) {
        fn drop_each<P: Platform, H>(hooks: &mut Vec<H>) {
            hooks.drain(..).for_each(|hook| contain::<P>(|| drop(hook)));
        }
        drop_each::<P, _>(&mut self.on_thread_start);
        drop_each::<P, _>(&mut self.on_thread_stop);
        drop_each::<P, _>(&mut self.before_task);
        drop_each::<P, _>(&mut self.after_task);
    }
}
