//! The rules for a submission's steps: it is queued, refused or makes room exactly when it should.

use std::cmp::Reverse;

use threadwell::TaskId;

use super::{Call, Judge, Kind, Offer, Patience, Progress, Settings, Verdict};
use crate::{Leave, RunState, Step};

impl Judge {
    /// Judges `step` by the state before it.
    pub(super) fn admission(&self, thread: usize, step: Step) -> Verdict {
        let pool = &self.pool;
        match step {
            Step::Queued(_) if pool.releasing => {}
            Step::Queued(_) | Step::Grow(..) | Step::Full | Step::Deferred(_) => {
                let open = self.is_open_to(thread, Progress::TookEffect);
                rule!(open, "G1: after a shutdown, only a follow-up is accepted");
            }
            Step::RefusedShutDown if pool.settings.is_some() => {
                let open = self.is_open_to(thread, Progress::Called);
                rule!(
                    !open,
                    "G13: neither a running pool nor a follow-up is refused as shut down"
                );
            }
            _ => {}
        }
        if let Step::Queued(_) = step {
            rule!(
                pool.started > 0,
                "G3: no task is queued without a started worker"
            );
        }
        let Some(settings) = &pool.settings else {
            return Ok(());
        };
        let free = pool.free_places(settings);
        let was_refused = self.frame(thread).is_some_and(|it| it.refused_a_thread);
        match step {
            Step::Queued(_) if !pool.releasing => {
                rule!(free > 0, "G2: no task is admitted beyond the capacity");
                rule!(
                    free > self.ahead_in_line(thread),
                    "G8: room goes by priority, then age"
                );
            }
            Step::Grow(_, limit) => {
                rule!(
                    limit as usize <= settings.max,
                    "G2: the pool grows to max at most"
                );
            }
            Step::Full => {
                rule!(
                    free <= self.others_in_line(thread),
                    "G8: a pool with room is not full"
                );
                let at_max = pool.count >= settings.max;
                rule!(
                    at_max || was_refused,
                    "G8: a pool that can grow is not full"
                );
                rule!(
                    pool.spare_spawns() == 0,
                    "G8: a spare worker in flight is waited for"
                );
            }
            Step::RefusedNoThread => {
                let tried = was_refused && pool.count == 0;
                rule!(
                    tried,
                    "G3: no thread means no worker, none in flight, and a refused spawn"
                );
            }
            Step::Left(_, Leave::TimedOut) => {
                let waits = |thread| {
                    let is_endless = |it: Offer| {
                        it.patience != Patience::Limited && self.ledger[it.task].kind == Kind::Free
                    };
                    self.offer(thread).is_some_and(is_endless)
                        && self.frame(thread).is_some_and(|it| it.awaits_room)
                };
                rule!(
                    !(0..self.threads.len()).any(waits),
                    "G8: no worker times out while a submitter waits for its place"
                );
            }
            Step::Evicted(task) => {
                rule!(
                    free <= self.others_in_line(thread),
                    "G1: no eviction while there is room"
                );
                let victim = self.victims(thread, settings).first().copied();
                rule!(
                    victim == Some(task),
                    "G2: the oldest of the lowest priority is evicted"
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// G13. A call of `shutdown` counts once it has got this far.
    fn is_open_to(&self, thread: usize, shutdown: Progress) -> bool {
        let kind = self.offer(thread).map(|offer| self.ledger[offer.task].kind);
        let allowed = kind != Some(Kind::Free) || self.shutdown < shutdown;
        match self.pool.state() {
            RunState::Running => true,
            RunState::Shutdown => self.is_worker(thread) && allowed,
            _ => false,
        }
    }

    /// Submitters that have found the pool full, to each of which a place may be promised.
    pub(super) fn others_in_line(&self, thread: usize) -> usize {
        let others = self.threads.iter().enumerate().filter(|it| it.0 != thread);
        let calls = others.flat_map(|(_, other)| &other.calls);
        calls.filter(|it| it.found_full.is_some()).count()
    }

    /// Submitters that are certainly in line before `thread`.
    fn ahead_in_line(&self, thread: usize) -> usize {
        let turn = |thread| {
            Some((
                Reverse(self.offer(thread)?.priority),
                self.frame(thread)?.turn?,
            ))
        };
        let own = turn(thread);
        if own.is_none() && self.frame(thread).is_none_or(|it| it.found_full.is_some()) {
            return 0;
        }
        let waits_on = |other: &usize| {
            self.frame(*other).is_some_and(|frame| {
                let endless =
                    matches!(frame.call, Call::Submit(it) if it.patience != Patience::Limited);
                endless && frame.awaits_room
            })
        };
        let waiters = (0..self.threads.len())
            .filter(|other| *other != thread)
            .filter(waits_on);
        waiters
            .filter(|other| own.is_none() || turn(*other) < own)
            .count()
    }

    /// The tasks that `thread`'s submission may evict, in the order in which it would.
    pub(super) fn victims(&self, thread: usize, settings: &Settings) -> Vec<TaskId> {
        let pool = &self.pool;
        let newcomer = self.offer(thread).map(|it| it.priority).unwrap_or_default();
        let must_run = |id| {
            self.ledger
                .by_id(id)
                .is_some_and(|it| it.kind == Kind::Scoped)
        };
        let waiting = pool
            .queue
            .iter()
            .skip(pool.served(settings) - pool.active.len());
        let mut victims: Vec<_> = waiting
            .filter(|(id, it)| *it <= newcomer && !must_run(*id) && !pool.released.contains(id))
            .collect();
        victims.sort_by_key(|(_, priority)| *priority);
        victims.into_iter().map(|(id, _)| *id).collect()
    }
}
