//! Running a task on a worker that would otherwise wait for it (G10).

use alloc::sync::Arc;
use core::{hint::black_box, task::Waker, time::Duration};

use super::host::PoolCore;
use crate::core::{JoinInline, NotQueued};
use crate::instrument::Instruments;
use crate::platform::{Local, Platform, TaskId, with_value};
use crate::queue::Ticket;
use crate::sync::{Activity, RemoteCall};
use crate::task::{Context, InlineRun, Location, Task};

/// How long a task is left to a worker that is between two tasks, or has yet to start.
const PATIENCE: Duration = Duration::from_millis(100);

impl<P: Platform> Location<P> for PoolCore<P> {
    fn id(&self, ticket: Ticket) -> TaskId {
        self.id.task(ticket.number)
    }

    fn remove(&self, ticket: Ticket) -> bool {
        Self::remove(self, ticket).err() != Some(NotQueued::Gone)
    }

    fn run_inline(
        self: Arc<Self>,
        ticket: Ticket,
        ready: &mut dyn FnMut(&Waker) -> bool,
    ) -> InlineRun {
        if !self.is_worker_here() {
            return InlineRun::Done;
        }
        // Outside a task, the worker that counts as free may be this very one.
        let in_task = Context::<P>::with(|context| context.is_in_task());
        let patience = if in_task { PATIENCE } else { Duration::ZERO };
        match self.join_inline(ticket, patience, ready) {
            JoinInline::Run(task) => run_nested(&self, ticket.number, task),
            JoinInline::NotQueued => {}
            JoinInline::Waited => return InlineRun::TryAgain,
        }
        InlineRun::Done
    }
}

/// Runs a task that this worker has taken, on a stack with room for it.
#[inline(never)]
pub(super) fn run_nested<P: Platform>(core: &PoolCore<P>, number: u64, task: Task<P>) {
    P::record_name(core.id.task(number), || task.name());
    let here = black_box(&raw const number).addr();
    P::with_local(|local| {
        let base = local.inline_base.get().unwrap_or(here);
        Context::<P>::with(|outer| {
            let context = outer.between_tasks();
            let run =
                || context.enter(|| Instruments::<P>::apart(|| core.run_inline(number, task)));
            if base.abs_diff(here) <= P::inline_stack(&core.spawner) {
                with_value(&local.inline_base, Some(base), run);
            } else {
                // Snapshots follow the task, and not the worker's wait for its stand-in.
                Activity::<P>::with(|own| {
                    let run = || Activity::enter(own, run);
                    Activity::<P>::enter(None, || on_new_stack(core, local, run));
                });
            }
        });
    });
}

/// A new thread stands in for this worker, which waits for it. If there is none, `run` runs here.
#[cold]
fn on_new_stack<P: Platform>(core: &PoolCore<P>, worker: &Local<P>, run: impl FnOnce() + Send) {
    let (caller, nesting) = (Local::<P>::thread_key(), worker.nesting.get());
    let worker_key = Some(Local::<P>::worker_key());
    let stand_in = || {
        if Local::<P>::thread_key() == caller {
            return run();
        }
        core.as_worker(|| {
            core.host.hooks.thread_started();
            P::with_local(|local| {
                let run = || with_value(&local.stands_in_for, worker_key, run);
                with_value(&local.nesting, nesting, run);
            });
        });
        core.host.hooks.thread_stopping();
    };
    RemoteCall::<P>::lend(stand_in, |call| call.call_on(|main| core.spawn(main).ok()));
}
