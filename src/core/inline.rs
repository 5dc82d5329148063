//! G10: a worker runs a task itself where waiting for it could be waiting for itself.

use alloc::sync::Arc;
use core::{task::Waker, time::Duration};

use super::add_worker::Need;
use super::{Core, Event, Host};
use crate::platform::{Lock, Platform, Step, Wait};
use crate::queue::Ticket;
use crate::sync::Deadline;

#[must_use]
pub(crate) enum JoinInline<T> {
    /// The caller passes it to [`Core::run_inline`].
    Run(T),
    NotQueued,
    /// It left the task to another worker and parked. The caller looks again.
    Waited,
}

impl<P: Platform, H: Host<P>> Core<P, H> {
    /// For a worker that waits for a task: takes it out of the queue, unless another worker is free
    /// for it or can be added. Then it parks instead, unless `ready`.
    ///
    /// A worker that is free but not yet idle may be in foreign code that waits for the caller, so
    /// it is given only `patience`.
    pub(crate) fn join_inline(
        self: &Arc<Self>,
        ticket: Ticket,
        patience: Duration,
        ready: &mut dyn FnMut(&Waker) -> bool,
    ) -> JoinInline<H::Task> {
        let (mut surveyed, mut is_patient, mut end) = (false, !patience.is_zero(), None);
        loop {
            let mut queue = self.lock_queue();
            if !queue.is_queued(ticket) {
                return JoinInline::NotQueued;
            }
            let back = &*queue.back;
            let at_limit = back.counts.started() >= back.settings.eager_limit();
            let spawning = if at_limit {
                0
            } else {
                back.spare_spawns(self.ctl.load())
            };
            let free = back.counts.free_workers(&back.settings) + spawning as usize;
            let deadline = if back.idle.has_searcher() {
                Deadline::NEVER
            } else if back.counts.queued() <= free && is_patient {
                *end.get_or_insert_with(|| Deadline::after::<P>(patience))
            } else if !at_limit && !surveyed {
                drop(queue);
                self.add_spare_workers(Need::Backlog);
                surveyed = true;
                continue;
            } else {
                let task = self.withdraw(&mut queue, ticket);
                let mut task = task.expect("the task is queued");
                H::commit(&mut task);
                queue.front.unfinished += 1;
                return JoinInline::Run(task);
            };
            let mut is_ready = false;
            let looked = self.wait(queue, (Event::Look, Wait::FreeWorker), deadline, |parker| {
                is_ready = ready(parker);
                is_ready
            });
            // The caller comes back with fresh patience, which a wake-up for no reason must not earn.
            if is_ready || looked || deadline == Deadline::NEVER {
                return JoinInline::Waited;
            }
            is_patient = !deadline.has_passed::<P>();
        }
    }

    /// Accepts a task that found no room. The caller passes it to [`run_inline`](Self::run_inline).
    pub(crate) fn accept_inline(&self) {
        self.front.lock().unfinished += 1;
    }

    pub(crate) fn run_inline(&self, number: u64, task: H::Task) {
        P::record(Step::Inline(self.id.task(number)));
        self.finish_without_next(self.run_task((number, task), None));
    }
}
