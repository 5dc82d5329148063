//! What holds when every thread sleeps or has ended: nothing waits that could go on.

use threadwell::Stats;

use super::calls::Frame;
use super::ledger::Admission;
use super::replica::Phase;
use super::{Call, Judge, Kind, Outcome, Settings, Task, ThreadState, Verdict};
use crate::{Duration, RunState};

impl Judge {
    pub(super) fn at_rest(&self, stats: Stats, state: RunState) -> Verdict {
        let settings = &self.pool.settings.expect("the pool was built");
        rule!(
            state == self.pool.state(),
            "G12: the state is {:?}",
            self.pool.state()
        );
        self.stats_are_exact(stats)?;
        self.workers_are_right(settings)?;
        for thread in 0..self.threads.len() {
            if let Some(frame) = self.frame(thread) {
                let stuck = |rule| format!("{rule}, yet thread {thread} waits in {:?}", frame.call);
                self.may_wait(thread, frame, settings).map_err(stuck)?;
            }
        }
        Ok(())
    }

    fn stats_are_exact(&self, stats: Stats) -> Verdict {
        let (pool, ledger) = (&self.pool, &self.ledger);
        let mut exact = stats;
        exact.threads = pool.started;
        exact.largest = pool.largest;
        exact.active = pool.active.len();
        exact.queued = pool.queue.len();
        exact.scheduled = pool.deferred;
        exact.completed = ledger.count(|it| it.hooked);
        exact.panicked = ledger.count(|it| it.hooked && it.outcome == Some(Outcome::Panic));
        exact.rejected = ledger.rejected;
        exact.discarded =
            pool.evicted.len() as u64 + ledger.count(|it| it.admission == Admission::Discarded);
        rule!(stats == exact, "G12: at rest the counts are {exact:?}");
        Ok(())
    }

    fn workers_are_right(&self, settings: &Settings) -> Verdict {
        let pool = &self.pool;
        rule!(
            pool.count == pool.started,
            "G3: at rest no spawn is in flight"
        );
        let running = |id| {
            let mut entries = self.ledger.entries.iter();
            entries.any(|it| it.id == Some(id) && it.runner.is_some() && it.outcome.is_none())
        };
        let all_run = pool.active.iter().copied().all(running);
        rule!(
            all_run,
            "G8: at rest, each task that holds a worker is running"
        );
        rule!(
            pool.deferred == 0 || pool.load() > 0,
            "G15: at rest, a continuation has an unfinished antecedent"
        );
        let idle = pool.started > pool.active.len();
        if !pool.queue.is_empty() {
            rule!(pool.started > 0, "G3: a waiting task has a worker");
            rule!(!idle, "G4: at rest, no task waits beside an idle worker");
            let grown = pool.started >= settings.eager_limit() || pool.short_of_threads;
            rule!(grown, "G4: at rest, no task waits while the pool may grow");
        }
        if idle {
            rule!(
                pool.started <= settings.max || pool.late_surplus,
                "G2: at rest, no worker is idle above max"
            );
            let open = pool.state() == RunState::Running || pool.expects_follow_ups();
            rule!(open, "G5: no worker idles in a closed pool");
            let mut workers = pool
                .workers
                .values()
                .filter(|it| it.phase == Phase::Started);
            let overdue = workers.any(|it| {
                let expired =
                    it.expired || it.idle_since.is_some() && settings.keep_alive.is_zero();
                expired && !it.lingers && settings.keep_alive != Duration::MAX
            });
            let above_floor = pool.started > settings.floor();
            rule!(
                !(overdue && above_floor),
                "G11: a worker above the floor expires"
            );
        }
        let drained = pool.state() > RunState::Running && pool.load() == 0;
        let terminated = pool.state() == RunState::Terminated;
        rule!(
            !drained || terminated,
            "G5: a closed pool with no task terminates"
        );
        Ok(())
    }

    fn may_wait(&self, thread: usize, frame: &Frame, settings: &Settings) -> Verdict {
        let pool = &self.pool;
        let (on_worker, stopped) = (self.is_worker(thread), pool.state() >= RunState::Stop);
        rule!(!frame.awaits_spawn, "G3: no spawn is in flight");
        match frame.call {
            Call::Hold => {}
            Call::Submit(_) => {
                rule!(!on_worker, "G10: a worker never waits for room");
                return self.is_full(frame, settings);
            }
            Call::Join(task) if on_worker || stopped && self.ledger[task].kind != Kind::Free => {
                return self.is_out_of_reach(task);
            }
            Call::Join(task) | Call::Await(task) => {
                rule!(!self.ledger[task].is_over(), "G7: the task is over");
            }
            Call::Gather => {
                let pending = |task: &&Task| !self.ledger[**task].is_over();
                let mut pending = frame.tasks.iter().filter(pending).peekable();
                let awaited = pending.peek().is_some() && pool.load() > 0;
                rule!(awaited, "G7: all its tasks are over");
                if on_worker || stopped {
                    pending.try_for_each(|task| self.is_out_of_reach(*task))?;
                }
            }
            Call::Sleep(task) => {
                let cancelled = self.ledger.may_be_cancelled(task);
                rule!(
                    !cancelled && pool.state() < RunState::Stop,
                    "G6: it is interrupted"
                );
            }
            Call::WaitIdle => rule!(pool.load() > 0 && !on_worker, "G12: the pool is idle"),
            Call::AwaitTermination | Call::Terminated | Call::Drop => {
                rule!(!on_worker, "G10: a worker never waits for its pool");
                rule!(
                    pool.state() < RunState::Terminated,
                    "G5: the pool has terminated"
                );
            }
            // A continuation, whose antecedent another stop has taken.
            Call::Other("run") if pool.forgotten > 0 => {}
            _ => return Err("this call waits for nothing".into()),
        }
        Ok(())
    }

    fn is_full(&self, frame: &Frame, settings: &Settings) -> Verdict {
        let pool = &self.pool;
        rule!(
            pool.state() == RunState::Running,
            "G5: a shutdown refuses those who wait for room"
        );
        // A future that nobody polls may keep its place, but not a worker.
        let unpolled = |it: &&ThreadState| matches!(&it.calls[..], [.., future, hold] if future.found_full.is_some() && hold.call == Call::Hold);
        let kept = self.threads.iter().filter(unpolled).count();
        let worker_is_free = pool.served(settings) > pool.load();
        rule!(
            pool.free_places(settings) <= kept && !worker_is_free,
            "G8: there is room"
        );
        // It may have found the pool at max on account of another's spawn, which was then refused.
        let grown = pool.started >= settings.max || frame.refused_a_thread || pool.short_of_threads;
        rule!(pool.started > 0 && grown, "G3: a worker can be added");
        Ok(())
    }

    /// A worker runs a queued task that it waits for, and does not wait for whoever holds a job.
    fn is_out_of_reach(&self, task: Task) -> Verdict {
        let entry = &self.ledger[task];
        rule!(!entry.is_over(), "G7: {task:?} is over");
        let queued = entry.id.is_some_and(|id| self.pool.is_queued(id));
        let kept = entry.handed && !queued && self.pool.state() < RunState::Stop;
        rule!(
            entry.runner.is_some() || kept,
            "G10: {task:?} is not running"
        );
        Ok(())
    }
}
