//! Starting the pool's threads on a checker, and the builder's options for that.

use alloc::{boxed::Box, format, string::String};
use core::fmt;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::backend::Backend;
use super::platform::Checked;
use super::script::{self, Fault};
use super::thread::{Role, Thread};
use super::{run, timeline::What};
use crate::generic::Builder;
use crate::platform::ConfigError;
use crate::platform::{SpawnError, ThreadMain};

/// No checker gives a thread less, in bytes.
pub(super) const LEAST_STACK: usize = 256 << 10;

/// One pool's options for its threads.
#[derive(Default)]
pub struct Spawner {
    name: Option<String>,
    stack_size: usize,
    inline_stack: Option<usize>,
    before_spawn: Option<Box<dyn Fn() -> Result<(), SpawnError> + Send + Sync>>,
    next_number: AtomicUsize,
}

impl Spawner {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        match &self.name {
            Some(name) if name.contains('\0') => Err(ConfigError::NulInThreadName(name.clone())),
            _ => Ok(()),
        }
    }

    pub(super) fn inline_stack(&self) -> usize {
        self.inline_stack
            .unwrap_or(self.stack_size.max(LEAST_STACK) / 4)
    }

    pub(super) fn spawn<B: Backend>(&self, main: ThreadMain) -> Result<Thread<(), B>, SpawnError> {
        self.before_spawn.as_ref().map_or(Ok(()), |hook| hook())?;
        if script::strikes_here::<B>(Fault::RefusedSpawn) {
            run::record::<B>(What::Fault(Fault::RefusedSpawn));
            return Err("the model refused this thread".into());
        }
        let number = self.next_number.fetch_add(1, Relaxed);
        let role = Role::Pool {
            name: self.name.as_ref().map(|name| format!("{name}-{number}")),
            stack_size: self.stack_size,
        };
        Ok(Thread::spawn(role, main))
    }
}

impl fmt::Debug for Spawner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawner")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl<B: Backend> Builder<Checked<B>> {
    /// Heads the threads' columns in a timeline `prefix-0`, `prefix-1` and so on.
    pub fn thread_name(mut self, prefix: impl Into<String>) -> Self {
        self.spawner.name = Some(prefix.into());
        self
    }

    /// Each thread's stack size in bytes, if that is more than the checker gives anyway.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.spawner.stack_size = bytes;
        self
    }

    /// Sets [`Platform::inline_stack`](crate::platform::Platform::inline_stack). With 0, each inline
    /// run inside another moves to a new thread.
    pub fn inline_stack(mut self, bytes: usize) -> Self {
        self.spawner.inline_stack = Some(bytes);
        self
    }

    /// Calls `hook` on the thread that is about to start one of the pool's. It may block, to keep
    /// that spawn in flight. Its error refuses the thread.
    pub fn before_spawn(
        mut self,
        hook: impl Fn() -> Result<(), SpawnError> + Send + Sync + 'static,
    ) -> Self {
        self.spawner.before_spawn = Some(Box::new(hook));
        self
    }
}
