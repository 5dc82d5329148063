//! How a model is explored, and running it.

use alloc::{sync::Arc, vec::Vec};
use core::{fmt, marker::PhantomData};

use super::backend::Backend;
use super::failure::or_fail;
use super::report::Report;
use super::script::Fault;
use super::table::View;
use super::timeline::Timeline;
use super::{run, search, stage};

/// One execution's first thread.
pub type Body = Arc<dyn Fn() + Send + Sync>;

type Judge<T> = Arc<dyn Fn(&Timeline) -> T + Send + Sync>;

/// What becomes of a wait with a finite time-out, such as `sleep`, `wait_timeout` or a timer's.
///
/// One that runs out moves the clock, which all threads share, to its deadline. It takes no real
/// time. An idle worker's wait is not among these: see [`Fault::KeepAliveExpiry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TimedWaits {
    /// It lasts only for as long as the schedule keeps its thread away, so it both succeeds and
    /// runs out. This is the default. Outside the race of a staged model it is as `AtRest`.
    RunOut,
    /// It runs out only when every thread is asleep, the earliest deadline first. Work then takes
    /// no time, so a lost wake-up shows on the clock.
    AtRest,
    /// It never runs out. One that nothing ends is a deadlock.
    Patient,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Staging {
    Whole,
    Race,
    HoldWorkers,
}

/// How far loom searches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bound {
    Fixed(Option<u8>),
    /// With no preemptions, then one and so on up to this many, while that stays quick.
    Deepening(u8),
}

/// A model's settings. Each checker ignores those of the other.
#[derive(Clone)]
pub struct Plan {
    pub(super) preemptions: Bound,
    pub(super) fuse_locks: bool,
    pub(super) schedules: usize,
    pub(super) seed: u64,
    pub(super) faults: [u32; Fault::COUNT],
    pub(super) timed_waits: TimedWaits,
    pub(super) staging: Staging,
    pub(super) allow_panics: bool,
    pub(super) view: View,
    pub(super) goals: Vec<(&'static str, Judge<bool>)>,
    inspectors: Vec<Judge<()>>,
}

impl Plan {
    /// Inspects a finished execution, and gives the goals that it reached.
    pub(super) fn judge(&self, timeline: &Timeline) -> Vec<usize> {
        self.inspectors.iter().for_each(|inspect| inspect(timeline));
        let goals = 0..self.goals.len();
        goals.filter(|&goal| self.goals[goal].1(timeline)).collect()
    }
}

/// How a model is explored. No `LOOM_*` variable can cut a check short.
#[must_use]
pub struct Model<B>(Plan, PhantomData<B>);

impl<B: Backend> Model<B> {
    /// Up to three [preemptions](Self::preemptions) under loom, 1,000 schedules under shuttle, and
    /// one keep-alive expiry.
    pub fn new() -> Self {
        let plan = Plan {
            preemptions: Bound::Deepening(3),
            fuse_locks: true,
            schedules: 1000,
            seed: 0,
            faults: [0; Fault::COUNT],
            timed_waits: TimedWaits::RunOut,
            staging: Staging::Whole,
            allow_panics: false,
            view: View::User,
            goals: Vec::new(),
            inspectors: Vec::new(),
        };
        Self(plan, PhantomData).faults(Fault::KeepAliveExpiry, 1)
    }

    /// For loom: how often a thread that could go on is switched out. `None` is exhaustive.
    /// The search is complete to this bound, however long that takes.
    ///
    /// Unset, loom searches with 0, 1, 2 and 3 in turn, but leaves out a bound above 1 that would
    /// take more than some seconds. It then says so, and [`Report::preemptions`] tells how far it got.
    pub fn preemptions(mut self, bound: Option<u8>) -> Self {
        self.0.preemptions = Bound::Fixed(bound);
        self
    }

    /// For loom: whether taking one of the pool's locks and the step that follows under it count
    /// as one. That leaves far fewer executions and the same outcomes, except a deadlock by lock
    /// order, which is checked apart. The default is true.
    pub fn fuse_locks(mut self, fuse: bool) -> Self {
        self.0.fuse_locks = fuse;
        self
    }

    /// For shuttle: how many executions to run, shared among its PCT and random schedulers.
    ///
    /// # Panics
    /// If `schedules` is 0.
    pub fn schedules(mut self, schedules: usize) -> Self {
        assert!(schedules > 0, "schedules is 0, so nothing would be checked");
        self.0.schedules = schedules;
        self
    }

    /// For shuttle: which schedules those are. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.0.seed = seed;
        self
    }

    /// Lets `fault` strike up to `most` times in an execution, wherever it can.
    pub fn faults(mut self, fault: Fault, most: u32) -> Self {
        self.0.faults[fault as usize] = most;
        self
    }

    /// What becomes of a wait with a finite time-out.
    pub fn timed_waits(mut self, timed_waits: TimedWaits) -> Self {
        self.0.timed_waits = timed_waits;
        self
    }

    /// Lets tasks and hooks `panic!`. By default that fails the model, so that the pool cannot
    /// swallow a failed assertion. A payload that is not a message never does.
    pub fn allow_panics(mut self) -> Self {
        self.0.allow_panics = true;
        self
    }

    /// Shows each of the pool's own steps in a failure's timeline, as `THREADWELL_STEPS=1` does.
    pub fn show_pool_steps(mut self) -> Self {
        self.0.view = View::Pool;
        self
    }

    /// Faults strike, and loom tries other schedules, only inside `race`. What comes before it
    /// sets the scene, and what comes after it checks the outcome. The check fails if there is
    /// no `race`.
    pub fn staged(mut self) -> Self {
        self.0.staging = Staging::Race;
        self
    }

    /// As [`staged`](Self::staged), and the threads of workers that are added in the race do not
    /// run until it ends.
    pub fn staged_with_new_workers_held(mut self) -> Self {
        self.0.staging = Staging::HoldWorkers;
        self
    }

    /// Fails the check unless `goal` holds of some execution. It shows that the model has the race
    /// that it is meant to have.
    pub fn reaches(
        mut self,
        name: &'static str,
        goal: impl Fn(&Timeline) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.0.goals.push((name, Arc::new(goal)));
        self
    }

    /// Shows `inspect` each execution once all its threads have ended. Its panic fails that
    /// execution. It must use neither the pool nor the checker.
    pub fn inspect(mut self, inspect: impl Fn(&Timeline) + Send + Sync + 'static) -> Self {
        self.0.inspectors.push(Arc::new(inspect));
        self
    }

    /// Runs `body` under each schedule and script.
    ///
    /// # Panics
    /// If an execution panics or deadlocks, with its timeline and how to replay it. `body` runs
    /// again to explain it, and its threads are leaked. Also if a goal is not reached.
    #[track_caller]
    pub fn check(self, body: impl Fn() + Send + Sync + 'static) -> Report {
        let body: Body = Arc::new(move || {
            run::begin::<B>();
            or_fail(&body);
            stage::returns(0);
        });
        match search::check::<B>(&self.0, &body) {
            Ok(report) => report,
            Err(failure) => panic!("{failure}"),
        }
    }
}

impl<B: Backend> Default for Model<B> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("preemptions", &self.preemptions)
            .field("schedules", &self.schedules)
            .field("seed", &self.seed)
            .field("faults", &self.faults)
            .finish_non_exhaustive()
    }
}

impl<B> fmt::Debug for Model<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
