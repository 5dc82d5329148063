//! The state of a check in progress, and how a failure gets out of it.
//!
//! The checker does not see this state, so using it adds no scheduling point. Under a checker's
//! own entry point there is none: the pool then runs with no faults and no timeline.

use alloc::{collections::BTreeSet, format, rc::Rc, string::String, vec::Vec};
use core::{cell::RefCell, mem};
use std::panic::{self, AssertUnwindSafe};
use std::{sync::mpsc, thread};

use super::backend::Backend;
use super::clock;
use super::lock::Locks;
use super::model::{Plan, Report};
use super::script::{Choices, Script};
use super::stage::Stage;
use super::thread::column;
use super::timeline::{Event, Timeline, What};
use crate::platform::Panic;
use crate::platform::panic_message;

/// The variable that narrows a check to one failure.
pub(super) const REPLAY: &str = "THREADWELL_REPLAY";

pub(super) type Verdict = Result<Report, String>;

pub(super) struct Run {
    pub(super) plan: Rc<Plan>,
    pub(super) report: Report,
    /// Which of the plan's goals some execution has reached.
    pub(super) reached: BTreeSet<usize>,
    pub(super) script: Script,
    /// Questions that this script could also have answered with yes.
    pub(super) open: BTreeSet<String>,
    /// How to see this execution again.
    pub(super) replay: String,
    verdict: mpsc::Sender<Verdict>,

    // The rest belongs to one execution.
    pub(super) timeline: Timeline,
    pub(super) stage: Stage,
    pub(super) clock: Option<clock::Probe>,
    pub(super) locks: Locks,
    pub(super) choices: Choices,
    /// Where in the timeline a panic began that is still unwinding.
    unwinding_from: Option<usize>,
}

thread_local! {
    // Shared by all of a model's threads, since they take turns on one thread of the system.
    static RUN: RefCell<Option<Run>> = const { RefCell::new(None) };
}

/// Makes this thread of the system the one that runs `plan`.
pub(super) fn install(plan: Plan, verdict: mpsc::Sender<Verdict>) {
    RUN.set(Some(Run {
        stage: Stage::new(&plan),
        plan: Rc::new(plan),
        report: Report::default(),
        reached: BTreeSet::new(),
        script: Script::new(),
        open: BTreeSet::new(),
        replay: String::new(),
        verdict,
        timeline: Timeline::default(),
        clock: None,
        locks: Locks::default(),
        choices: Choices::default(),
        unwinding_from: None,
    }));
}

/// `f` must not reach a scheduling point.
pub(super) fn with<R>(f: impl FnOnce(&mut Run) -> R) -> Option<R> {
    RUN.with_borrow_mut(|run| run.as_mut().map(f))
}

pub(super) fn expect<R>(f: impl FnOnce(&mut Run) -> R) -> R {
    with(f).expect("this needs threadwell's `model` or `Model::check` around it")
}

pub(super) fn record<B: Backend>(what: What) {
    record_on(column::<B>(), what);
}

pub(super) fn record_on(thread: usize, what: What) {
    with(|run| {
        let events = &mut run.timeline.events;
        run.unwinding_from =
            thread::panicking().then(|| run.unwinding_from.unwrap_or(events.len()));
        events.push(Event { thread, what });
    });
}

/// Starts an execution, on its first thread.
pub(super) fn begin<B: Backend>() {
    let clock = clock::start::<B>();
    expect(|run| {
        run.report.executions += 1;
        run.clock = Some(clock);
    });
    column::<B>();
}

/// Judges the execution before, if any, once all its threads have ended.
pub(super) fn finish() {
    expect(|run| run.timeline.end_unjoined());
    let (plan, timeline) = expect(|run| (run.plan.clone(), mem::take(&mut run.timeline)));
    let judged = panic::catch_unwind(AssertUnwindSafe(|| plan.judge(&timeline)));
    let reached = judged.unwrap_or_else(|panic| {
        expect(|run| run.timeline = timeline);
        fail(panic)
    });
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

/// Sees a panic that the pool caught. One with a message is likely a failed assertion in a task,
/// which the pool must not hide.
pub(super) fn caught<B: Backend>(panic: &Panic) {
    if let Some(message) = panic_message(panic)
        && with(|run| run.plan.allow_panics) == Some(false)
    {
        abandon(&format!("a task or hook panicked: {message}"));
    }
    record::<B>(What::PanicCaught);
}

/// Runs `f`, whose panic fails the model.
pub(super) fn or_fail<R>(f: impl FnOnce() -> R) -> R {
    panic::catch_unwind(AssertUnwindSafe(f)).unwrap_or_else(|panic| fail(panic))
}

fn fail(panic: Panic) -> ! {
    if with(|_| ()).is_none() {
        panic::resume_unwind(panic);
    }
    abandon(panic_message(&panic).unwrap_or("a thread panicked"))
}

/// Reports the failure and leaves the execution as it stands, for good. Unwinding its threads
/// would run the pool's destructors on a checker that has given up, and abort the process.
pub(super) fn abandon(cause: &str) -> ! {
    expect(|run| {
        // What follows is only the panic's own tidying up.
        let end = run.unwinding_from.unwrap_or(usize::MAX);
        run.timeline.events.truncate(end);
        let Run {
            timeline, replay, ..
        } = &run;
        let execution = run.report.executions;
        let text = format!("{cause}\n\nExecution {execution} failed:\n\n{timeline}\n{replay}");
        run.verdict.send(Err(text)).expect("the check waits");
    });
    loop {
        thread::park();
    }
}

/// Ends a check in which no execution failed.
pub(super) fn conclude(goals_apply: bool) {
    let run = RUN.take().expect("a run was installed");
    let goals = run.plan.goals.iter().enumerate();
    let missed = goals.filter(|(goal, _)| goals_apply && !run.reached.contains(goal));
    let missed: Vec<_> = missed.map(|(_, (name, _))| *name).collect();
    let verdict = if missed.is_empty() {
        Ok(run.report)
    } else {
        Err(format!("no execution reached: {}", missed.join("; ")))
    };
    run.verdict.send(verdict).expect("the check waits");
}
