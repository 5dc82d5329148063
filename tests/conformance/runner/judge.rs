//! The rules that hold in every case and under every schedule, judged from outside the pool.

use threadwell_manual::world::{self, Rank};

use super::case::{Hook, ensure};
use super::observation::{Observation, Reply, Resolution, State, Status, Word};
use super::step::Call;
use super::subject::Subject;
use super::task::catch_ordered;

type Verdict = Result<(), String>;

impl Subject {
    pub fn report(&self, verdict: Verdict) {
        if let Err(fault) = verdict {
            self.history().fault.get_or_insert(fault);
        }
    }

    /// Makes a call, and judges what it claims at the moment when it returns.
    pub fn judged_call(&self, call: &Call, by: Option<&str>) -> Reply {
        let accepted = self.unfinished();
        let drop_waits = by.is_none() && !self.history().gave_up;
        let reply = catch_ordered(|| self.call(call)).unwrap_or(Word::Panicked.into());
        self.report(match (call, &reply) {
            (Call::AwaitTermination(_), Reply::Word(Word::Ok))
            | (Call::ShutdownWithin { .. }, Reply::Word(Word::Ok | Word::Interrupted)) => {
                self.judge_termination()
            }
            (Call::Drop, Reply::Word(Word::Ok)) if drop_waits => self.judge_termination(),
            (Call::WaitIdle(_), Reply::Word(Word::Ok)) => self.judge_idleness(&accepted),
            (Call::Join(name), _) => self.judge_handle(name),
            (Call::Cancel(name), Reply::NeverRuns(true)) => {
                let progress = self.tasks[name].record().progress;
                let unrun = matches!(progress, None | Some(Status::Dropped));
                ensure(unrun, format!("G1: `{name}` was cancelled, and has run"))
            }
            _ => Ok(()),
        });
        reply
    }

    /// The accepted tasks that wait or run on a worker.
    fn unfinished(&self) -> Vec<&String> {
        let tasks = self.tasks.iter().filter(|(_, task)| {
            let record = task.record();
            // Somebody may be about to drop a task that is targeted, outside the pool.
            record.status() == Some(Status::Running)
                || (record.status() == Some(Status::Waiting) && !record.targeted)
        });
        tasks.map(|(name, _)| name).collect()
    }

    fn judge_idleness(&self, accepted: &[&String]) -> Verdict {
        let stopped = self.history().may_stop;
        let mut left = self.unfinished();
        left.retain(|name| accepted.contains(name));
        // A stop hands the waiting tasks back only after the pool has let go of them.
        left.retain(|&name| !stopped || self.tasks[name].record().progress.is_some());
        ensure(
            left.is_empty(),
            format!("`wait_idle` succeeded before {left:?} ended"),
        )
    }

    fn judge_termination(&self) -> Verdict {
        let (threads, hooks) = (
            world::alive(Rank::Worker),
            self.hook_calls(Hook::Terminated),
        );
        ensure(
            threads == 0,
            format!("G5: {threads} threads outlive termination"),
        )?;
        ensure(
            hooks == 1,
            format!("G5: the terminated hook ran {hooks} times"),
        )
    }

    fn judge_handle(&self, name: &str) -> Verdict {
        let record = self.tasks[name].record();
        let (Some(resolution), progress) = (record.resolution, record.progress) else {
            return Ok(());
        };
        let fits = match resolution {
            Resolution::Value => progress == Some(Status::Finished),
            Resolution::Panicked => progress == Some(Status::Panicked),
            // G5: a worker of a stopped pool is told so of a job, which its holder may still run.
            Resolution::Cancelled => {
                record.was_returned || matches!(progress, None | Some(Status::Dropped))
            }
            Resolution::Pending => true,
        };
        ensure(
            fits,
            format!("G7: `{name}` is {progress:?}, and its handle {resolution:?}"),
        )
    }

    pub fn judge_rest(&self, seen: &Observation) -> Verdict {
        let (fault, may_stop, highest_max) = {
            let mut history = self.history();
            (history.fault.take(), history.may_stop, history.highest_max)
        };
        fault.map_or(Ok(()), Err)?;
        let stopped = matches!(seen.state, Some(State::Stop));
        let mut unexplained = 0;
        for (name, &status) in &seen.tasks {
            self.judge_handle(name)?;
            let record = self.tasks[name].record();
            let ended = matches!(
                status,
                Status::Finished | Status::Panicked | Status::Dropped
            );
            let pending = record.resolution == Some(Resolution::Pending);
            ensure(
                !(ended && pending),
                format!("G7: `{name}` has ended, and its handle is pending"),
            )?;
            let refused = record.admission == Some(Status::Refused);
            ensure(
                !refused || status == Status::Refused,
                format!("G1: `{name}` was refused, and ran"),
            )?;
            let stale = record.saw_interrupt && !record.targeted && !may_stop;
            ensure(
                !stale,
                format!("G6: `{name}` saw an interrupt that nobody sent it"),
            )?;
            let missed =
                stopped && status == Status::Running && record.held && !record.saw_interrupt;
            ensure(!missed, format!("G6: `{name}` does not see the stop"))?;
            unexplained += u64::from(status == Status::Dropped && !record.targeted);
        }

        let stats = self.pool.stats();
        let count = |status| seen.tasks.values().filter(|&&it| it == status).count();
        let dropped = count(Status::Dropped) as u64;
        let is_open = matches!(seen.state, Some(State::Running | State::Shutdown));
        let workers = world::alive(Rank::Worker);
        let ended = self.hook_calls(Hook::After) as u64;
        let rules = [
            (unexplained <= stats.discarded, "G1: a task is lost"),
            (
                stats.largest <= highest_max,
                "G2: there were more workers than max",
            ),
            (
                stats.queued == 0 || stats.threads > 0,
                "G3: a task waits with no worker",
            ),
            (
                stats.queued == 0 || stats.active == stats.threads,
                "G4: a task waits beside an idle worker",
            ),
            (
                is_open || stats.queued == 0,
                "G5: a stopped pool has a queue",
            ),
            (
                stats.threads == workers,
                "G12: `threads` is not the number of threads",
            ),
            (
                !is_open || stats.queued == count(Status::Waiting),
                "G12: `queued` is wrong",
            ),
            (
                stats.completed == ended,
                "G12: `completed` is not the number of after hooks",
            ),
            (
                stats.rejected == count(Status::Refused) as u64,
                "G12: `rejected` is wrong",
            ),
            (stats.discarded <= dropped, "G12: `discarded` is too high"),
        ];
        let check = |(holds, fault)| ensure(holds, format!("{fault}: {stats:?}, {:?}", seen.tasks));
        rules.into_iter().try_for_each(check)
    }

    /// After a shutdown and the end of every task, nothing may be left.
    pub fn judge_end(&self, seen: &Observation) -> Verdict {
        self.judge_rest(seen)?;
        self.judge_termination()?;
        let callers = world::alive(Rank::Submitter);
        ensure(callers == 0, format!("{callers} calls never return"))?;
        let (left, state) = (self.unfinished(), &seen.state);
        ensure(left.is_empty(), format!("G1: {left:?} never end"))?;
        let resolved = seen.handles.values().all(|&it| it != Resolution::Pending);
        ensure(
            resolved,
            format!("G7: a handle never resolves: {:?}", seen.handles),
        )?;
        ensure(
            matches!(state, Some(State::Terminated)),
            format!("G5: the state is {state:?}"),
        )
    }
}
