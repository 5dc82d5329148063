//! Running a check: the search, a simpler failure if there is one, and a replay that explains it.

use alloc::{boxed::Box, format, string::String, sync::Arc};
use core::fmt;
use std::{env, sync::mpsc, thread};

use super::backend::Backend;
use super::failure::or_fail;
use super::model::{Body, Plan};
use super::progress::{Progress, tell};
use super::report::{Failure, Report};
use super::{run, table::View};

/// The variable that narrows a check to one failure.
pub(super) const REPLAY: &str = "THREADWELL_REPLAY";
/// The variable that adds the pool's own steps to a failure's timeline.
pub(super) const STEPS: &str = "THREADWELL_STEPS";

/// Names one execution. The checkers are deterministic, so it can be found again by counting.
#[derive(Clone, Debug, Default)]
pub struct Spot {
    /// The bound and script, or the scheduler and seed, in the backend's own notation.
    pub(super) pass: String,
    /// The same in words.
    pub(super) about: String,
    /// From 1, within the pass.
    pub(super) execution: u64,
}

impl Spot {
    fn parse(text: &str) -> Option<Self> {
        let (pass, execution) = text.trim().rsplit_once('/')?;
        Some(Self {
            pass: pass.into(),
            about: String::new(),
            execution: execution.parse().ok()?,
        })
    }
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.pass, self.execution)
    }
}

/// A search in which no execution failed.
pub(super) struct Passed {
    pub(super) report: Report,
    /// Why it proves less than the model claims, if it does.
    pub(super) gap: Option<String>,
    /// What the user should know of it.
    pub(super) notice: Option<String>,
}

pub(super) type Verdict = Result<Passed, Box<Failure>>;

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|it| !it.trim().is_empty())
}

pub(super) fn check<B: Backend>(plan: &Plan, body: &Body) -> Result<Report, String> {
    let failure = match variable(REPLAY) {
        Some(text) => {
            let spot = Spot::parse(&text).filter(|spot| B::has_pass(&spot.pass));
            let wrong = || format!("{REPLAY}='{text}' is not from a failure under this checker");
            match attempt::<B>(plan, Some(spot.ok_or_else(wrong)?), body) {
                Ok(passed) => {
                    tell(&format!("{REPLAY} is set, so this is not a complete check"));
                    return Ok(passed.report);
                }
                Err(failure) => failure,
            }
        }
        None => match attempt::<B>(plan, None, body) {
            Ok(passed) => {
                passed.notice.as_deref().map(tell);
                return passed.gap.map_or(Ok(passed.report), Err);
            }
            Err(failure) => explain::<B>(plan, failure, body),
        },
    };
    let view = match variable(STEPS).as_deref() {
        None | Some("0") => plan.view,
        Some(_) => View::Pool,
    };
    let mut text = String::new();
    failure
        .write(&mut text, view)
        .expect("a string takes any text");
    Err(text)
}

/// Looks for a failure with fewer preemptions, and runs it once more for its source lines.
fn explain<B: Backend>(plan: &Plan, first: Box<Failure>, body: &Body) -> Box<Failure> {
    let simpler = B::simpler(plan).and_then(|plan| attempt::<B>(&plan, None, body).err());
    let failure = simpler.unwrap_or(first);
    let again = attempt::<B>(plan, Some(failure.spot.clone()), body);
    again.err().unwrap_or(failure)
}

/// Searches on a thread of its own, which a failure leaves behind.
fn attempt<B: Backend>(plan: &Plan, replay: Option<Spot>, body: &Body) -> Verdict {
    let (sender, verdict) = mpsc::channel();
    let progress = Arc::<Progress>::default();
    let (plan, body, shared) = (plan.clone(), body.clone(), progress.clone());
    let explore = move || {
        let explained = replay.as_ref().map(|spot| spot.execution);
        run::install(plan.clone(), explained, shared, sender);
        or_fail(|| match &replay {
            Some(spot) => B::replay(&plan, spot, body),
            None => B::explore(&plan, body),
        });
        run::conclude();
    };
    let name = thread::current().name().unwrap_or("model").into();
    let spawned = thread::Builder::new().name(name).spawn(explore);
    spawned.expect("the checker needs a thread");
    progress.watch(&verdict)
}
