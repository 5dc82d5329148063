//! The state of a check in progress.
//!
//! The checker does not see this state, so using it adds no scheduling point. Under a checker's
//! own entry point there is none: the pool then runs with no faults and no timeline.

use alloc::{collections::BTreeSet, format, rc::Rc, string::String, sync::Arc, vec::Vec};
use core::{cell::RefCell, mem, panic::Location};
use std::{sync::mpsc, thread};

use super::backend::Backend;
use super::failure::{self, Unwinding};
use super::lock::Locks;
use super::model::{Plan, Staging};
use super::progress::Progress;
use super::report::Report;
use super::script::{Choices, Script};
use super::search::{Passed, Spot, Verdict};
use super::source::Source;
use super::stage::Stage;
use super::timeline::{Event, Timeline, What};
use super::{clock, thread::column};

pub(super) struct Run {
    pub(super) plan: Rc<Plan>,
    pub(super) report: Report,
    pub(super) notice: Option<String>,
    /// Which of the plan's goals some execution has reached.
    reached: BTreeSet<usize>,
    pub(super) has_raced: bool,
    pub(super) script: Script,
    /// Questions that this script could also have answered with yes.
    pub(super) open: BTreeSet<String>,
    /// The execution that is under way.
    pub(super) spot: Spot,
    /// The one that a replay is for.
    explained: Option<u64>,
    progress: Arc<Progress>,
    pub(super) verdict: mpsc::Sender<Verdict>,

    // The rest belongs to one execution.
    pub(super) timeline: Timeline,
    pub(super) stage: Stage,
    pub(super) clock: Option<clock::Probe>,
    pub(super) locks: Locks,
    pub(super) choices: Choices,
    pub(super) unwinding: Option<Unwinding>,
}

impl Run {
    #[cfg(loom)]
    pub(super) fn is_replay(&self) -> bool {
        self.explained.is_some()
    }

    pub(super) fn is_explaining(&self) -> bool {
        self.explained == Some(self.spot.execution)
    }
}

thread_local! {
    // Shared by all of a model's threads, since they take turns on one thread of the system.
    static RUN: RefCell<Option<Run>> = const { RefCell::new(None) };
}

/// Makes this thread of the system the one that runs `plan`.
pub(super) fn install(
    plan: Plan,
    explained: Option<u64>,
    progress: Arc<Progress>,
    verdict: mpsc::Sender<Verdict>,
) {
    RUN.set(Some(Run {
        stage: Stage::new(&plan),
        report: Report {
            new_workers_held: plan.staging == Staging::HoldWorkers,
            ..Report::default()
        },
        plan: Rc::new(plan),
        notice: None,
        reached: BTreeSet::new(),
        has_raced: false,
        script: Script::new(),
        open: BTreeSet::new(),
        spot: Spot::default(),
        explained,
        progress,
        verdict,
        timeline: Timeline::default(),
        clock: None,
        locks: Locks::default(),
        choices: Choices::default(),
        unwinding: None,
    }));
}

/// `f` must not reach a scheduling point.
pub(super) fn with<R>(f: impl FnOnce(&mut Run) -> R) -> Option<R> {
    RUN.with_borrow_mut(|run| run.as_mut().map(f))
}

/// As [`with`], for code that may run on any thread at any time.
pub(super) fn try_with<R>(f: impl FnOnce(&mut Run) -> R) -> Option<R> {
    let call = |run: &RefCell<Option<Run>>| run.try_borrow_mut().ok()?.as_mut().map(f);
    RUN.try_with(call).ok().flatten()
}

pub(super) fn expect<R>(f: impl FnOnce(&mut Run) -> R) -> R {
    with(f).expect("this needs threadwell's `model` or `Model::check` around it")
}

/// Adds an event from somewhere inside the pool.
pub(super) fn record<B: Backend>(what: What) {
    let source = (with(|run| run.is_explaining()) == Some(true)).then(Source::stack);
    record_on(column::<B>(), what, source);
}

/// Adds an event that the user's code asked for at `line`.
pub(super) fn record_at<B: Backend>(what: What, line: &'static Location<'static>) {
    record_on(column::<B>(), what, Some(Source::Caller(line)));
}

#[inline]
pub(super) fn record_on(thread: usize, what: What, source: Option<Source>) {
    with(|run| {
        run.unwinding.take_if(|_| !thread::panicking());
        let timeline = &mut run.timeline;
        let source = source.map(|source| (timeline.events.len(), source));
        timeline.sources.extend(source);
        timeline.events.push(Event { thread, what });
    });
}

/// Starts a series of executions that [`Backend::replay`] knows as `pass`.
pub(super) fn begin_pass(pass: String, about: String) {
    expect(|run| {
        run.progress.begin_pass(&about);
        run.spot = Spot {
            pass,
            about,
            execution: 0,
        };
    });
}

/// Starts an execution, on its first thread.
pub(super) fn begin<B: Backend>() {
    failure::watch_panics();
    let clock = clock::start::<B>();
    expect(|run| {
        run.report.executions += 1;
        run.spot.execution += 1;
        run.progress.begin_execution();
        run.clock = Some(clock);
    });
    column::<B>();
}

/// Judges the execution before, if any, once all its threads have ended.
#[inline]
pub(super) fn finish() {
    let (plan, timeline) = expect(|run| {
        run.unwinding = None;
        run.timeline.end_unjoined();
        (run.plan.clone(), mem::take(&mut run.timeline))
    });
    let reached = failure::or_fail_on(timeline, |timeline| plan.judge(timeline));
    expect(|run| {
        run.reached.extend(reached);
        run.stage = Stage::new(&run.plan);
        run.locks = Locks::default();
        let answers = mem::take(&mut run.choices).answers;
        if run.script.iter().all(|yes| answers.contains_key(yes)) {
            let declined = answers.into_iter().filter(|(_, yes)| !yes);
            run.open.extend(declined.map(|(question, _)| question));
        }
    });
}

/// Ends a search in which no execution failed.
pub(super) fn conclude() {
    let run = RUN.take().expect("a run was installed");
    let goals = run.plan.goals.iter().enumerate();
    let missed = goals.filter(|(goal, _)| !run.reached.contains(goal));
    let missed: Vec<_> = missed.map(|(_, (name, _))| *name).collect();
    let gap = if run.plan.staging != Staging::Whole && !run.has_raced {
        let cause = "the model is `staged()` but never calls `race(..)`, so nothing was explored";
        Some(cause.into())
    } else {
        (!missed.is_empty()).then(|| format!("no execution reached: {}", missed.join("; ")))
    };
    let (report, notice) = (run.report, run.notice);
    let passed = Passed {
        report,
        gap,
        notice,
    };
    run.verdict.send(Ok(passed)).expect("the check waits");
}
