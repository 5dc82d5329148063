//! Threads that serve the pool but are no workers. The pool terminates only once they have left,
//! and they are joined like the others (G5).

use alloc::{boxed::Box, sync::Arc};

use super::{Cause, Core, Host};
use crate::platform::{Lock, Platform, RunState};

/// Shared by the thread and its spawner, since either may be done first.
struct Registration<P: Platform, H: Host<P>> {
    core: Arc<Core<P, H>>,
    thread: P::Lock<Option<P::Thread>>,
}

impl<P: Platform, H: Host<P>> Core<P, H> {
    /// Runs `main` on a new thread. It must return once the pool is shut down and has no use for it.
    pub(crate) fn spawn_helper(
        self: &Arc<Self>,
        main: impl FnOnce() + Send + 'static,
    ) -> Result<(), Cause> {
        if self.is_spawning_here() {
            return Err(Cause::no_thread::<P>(None));
        }
        let mut workers = self.main.lock();
        if self.state() >= RunState::Stop {
            return Err(Cause::ShutDown);
        }
        workers.helpers += 1;
        drop(workers);
        let (core, thread) = (self.clone(), Lock::new(None));
        let registration = Arc::new(Registration { core, thread });
        let own = registration.clone();
        let spawned = self.spawn(Box::new(move || {
            P::with_local(|local| local.home.set(Some(own.core.id)));
            main();
            if own.core.state() == RunState::Running {
                own.core.join_exited_threads();
            }
        }));
        *registration.thread.lock() = Some(spawned.map_err(Cause::NoThread)?);
        Ok(())
    }
}

impl<P: Platform, H: Host<P>> Drop for Registration<P, H> {
    fn drop(&mut self) {
        let thread = self.thread.lock().take();
        let mut workers = self.core.main.lock();
        workers.helpers -= 1;
        workers.unjoined.extend(thread);
        self.core.try_terminate(workers);
    }
}
