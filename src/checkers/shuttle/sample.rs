//! Sampling a model's schedules with one of shuttle's schedulers.

use alloc::format;
use core::mem;
use std::thread;

use shuttle::scheduler::{PctScheduler, RandomScheduler, Schedule, Scheduler, Task, TaskId};
use shuttle::{Config, FailurePersistence, Runner};

use crate::checkers::{model::Body, run};

/// One scheduler's share of a check.
pub(super) struct Pass {
    /// PCT's depth, or `None` for the random scheduler.
    pub(super) depth: Option<usize>,
    pub(super) seed: u64,
}

impl Pass {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (scheduler, seed) = text.strip_prefix("shuttle/")?.split_once('/')?;
        let depth = match scheduler.strip_prefix("pct") {
            Some(depth) => Some(depth.parse().ok().filter(|depth| *depth > 0)?),
            None => (scheduler == "random").then_some(None)?,
        };
        let seed = seed.parse().ok()?;
        Some(Self { depth, seed })
    }

    pub(super) fn sample(self, schedules: usize, body: Body) {
        let Self { depth, seed } = self;
        if let Some(depth) = depth {
            let about = format!("PCT at depth {depth}, seed {seed}");
            run::begin_pass(format!("shuttle/pct{depth}/{seed}"), about);
            let scheduler = PctScheduler::new_from_seed(seed, depth, schedules);
            run(Pct(scheduler, Choice::NotRun), body);
        } else {
            let about = format!("random schedules, seed {seed}");
            run::begin_pass(format!("shuttle/random/{seed}"), about);
            run(RandomScheduler::new_from_seed(seed, schedules), body);
        }
    }
}

fn run(scheduler: impl Scheduler + 'static, body: Body) {
    let judged = Judged {
        scheduler: Some(scheduler),
        has_run: false,
    };
    let mut config = Config::new();
    // The failure says how to replay it, and shuttle's own advice would not work here.
    config.failure_persistence = FailurePersistence::None;
    Runner::new(judged, config).run(move || body());
}

/// PCT, kept to the race of a staged model so that its few changes of priority all fall there. The
/// random scheduler varies the rest, and takes a model whose first execution never has two threads
/// ready, at which PCT would panic.
struct Pct(PctScheduler, Choice);

enum Choice {
    NotRun,
    NoneYet,
    Made,
}

impl Scheduler for Pct {
    fn new_execution(&mut self) -> Option<Schedule> {
        match self.1 {
            Choice::NotRun => self.1 = Choice::NoneYet,
            Choice::NoneYet => return None,
            Choice::Made => {}
        }
        self.0.new_execution()
    }

    fn next_task(&mut self, ready: &[&Task], last: Option<TaskId>, yields: bool) -> Option<TaskId> {
        if !run::expect(|run| run.stage.racing) {
            // The running thread if it can go on, and otherwise the next in a ring.
            let ids = || ready.iter().map(|task| task.id());
            let later = ids().filter(|&id| Some(id) > last || (Some(id) == last && !yields));
            return later.min().or_else(|| ids().min());
        }
        if ready.len() > 1 {
            self.1 = Choice::Made;
        }
        self.0.next_task(ready, last, yields)
    }

    fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }
}

/// Has each execution judged before the next begins.
struct Judged<S> {
    scheduler: Option<S>,
    has_run: bool,
}

impl<S> Judged<S> {
    fn scheduler(&mut self) -> &mut S {
        self.scheduler.as_mut().expect("only the drop takes it")
    }
}

impl<S> Drop for Judged<S> {
    fn drop(&mut self) {
        // The random scheduler's destructor would print more such advice.
        mem::forget(self.scheduler.take_if(|_| thread::panicking()));
    }
}

impl<S: Scheduler> Scheduler for Judged<S> {
    fn new_execution(&mut self) -> Option<Schedule> {
        if mem::replace(&mut self.has_run, true) {
            run::finish();
        }
        self.scheduler().new_execution()
    }

    fn next_task(&mut self, ready: &[&Task], last: Option<TaskId>, yields: bool) -> Option<TaskId> {
        self.scheduler().next_task(ready, last, yields)
    }

    fn next_u64(&mut self) -> u64 {
        self.scheduler().next_u64()
    }
}
