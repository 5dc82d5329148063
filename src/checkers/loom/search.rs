//! Loom's search: over bounds, over the scripts at each bound, and over the schedules of each.

use alloc::collections::{BTreeSet, VecDeque};
use alloc::{format, string::String, string::ToString, vec::Vec};
use core::mem;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::primitives::{EXPLORING, FUSING};
use crate::checkers::model::{Body, Bound, Plan, Staging};
use crate::checkers::{run, script::Script};

/// An execution with more scheduling points than this fails, as one that spins.
const MAX_BRANCHES: usize = 20_000;
/// A deepening search leaves out a bound that it expects to take more executions than this. It
/// counts them, since with a limit on time the machine would decide what is checked.
const BUDGET: u64 = 50_000;
/// What the second preemption multiplies the executions by, for two clients of two workers.
const MOST_GROWTH: u64 = 64;
/// It goes this far at any cost: with no preemption there is hardly a race.
const LEAST_BOUND: u8 = 1;

pub(super) fn explore(plan: &Plan, body: &Body) {
    let most = match plan.preemptions {
        Bound::Fixed(bound) => {
            search_scripts(plan, bound, body);
            return;
        }
        Bound::Deepening(most) => most,
    };
    let (mut before, mut last) = (1, 1);
    for bound in 0..=most {
        // Each preemption multiplies the executions, by less than the one before did.
        let expected = last * (last / before).min(MOST_GROWTH);
        if bound > LEAST_BOUND && expected > BUDGET {
            let notice = format!(
                "passed with at most {}. `.preemptions(Some({bound}))` goes deeper, in about \
                 {expected} executions; `.staged()` makes them fewer",
                in_words(Some(bound - 1)),
            );
            return run::expect(|run| run.notice = Some(notice));
        }
        before = mem::replace(&mut last, search_scripts(plan, Some(bound), body));
    }
}

/// Starts with the script in which nothing strikes. Each question that a script met and declined
/// gives a longer script, so every combination that can happen is searched. Counts the executions.
fn search_scripts(plan: &Plan, bound: Option<u8>, body: &Body) -> u64 {
    let earlier = run::expect(|run| {
        run.report.scripts = 0;
        run.report.executions
    });
    let mut known = BTreeSet::new();
    let mut scripts = VecDeque::from([Script::new()]);
    while let Some(script) = scripts.pop_front() {
        let pass = Pass { bound, script };
        for question in pass.search(plan, body.clone()) {
            let longer: Script = pass.script.iter().cloned().chain([question]).collect();
            if known.insert(longer.clone()) {
                scripts.push_back(longer);
            }
        }
    }
    run::expect(|run| run.report.executions) - earlier
}

fn in_words(bound: Option<u8>) -> String {
    match bound {
        None => "any number of preemptions".into(),
        Some(1) => "1 preemption".into(),
        Some(bound) => format!("{bound} preemptions"),
    }
}

/// The schedules of one script within one bound.
pub(super) struct Pass {
    bound: Option<u8>,
    script: Script,
}

impl Pass {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut parts = text.strip_prefix("loom/")?.split(';');
        let bound = match parts.next()? {
            "all" => None,
            bound => Some(bound.parse().ok()?),
        };
        let script = parts.map(String::from).collect();
        Some(Self { bound, script })
    }

    /// Tries every schedule, and gives the questions that the script left open.
    pub(super) fn search(&self, plan: &Plan, body: Body) -> BTreeSet<String> {
        let bound = self.bound.map_or("all".into(), |bound| bound.to_string());
        let script = || self.script.iter().cloned();
        let name = Vec::from_iter([format!("loom/{bound}")].into_iter().chain(script()));
        let about = Vec::from_iter([in_words(self.bound)].into_iter().chain(script()));
        run::begin_pass(name.join(";"), about.join(", "));
        let preemptions = self.bound.map(usize::from);
        run::expect(|run| {
            run.report.scripts += 1;
            run.report.preemptions = preemptions;
            run.report.fused_locks = plan.fuse_locks;
            run.script = self.script.clone();
        });
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound = preemptions;
        builder.expect_explicit_explore = plan.staging != Staging::Whole;
        builder.max_branches = MAX_BRANCHES;
        builder.location |= run::expect(|run| run.is_replay());
        // Loom takes these from the environment, and passes a search that they cut short.
        builder.max_duration = None;
        builder.max_permutations = None;
        builder.checkpoint_file = None;
        let has_run = AtomicBool::new(false);
        let exploring = plan.staging == Staging::Whole;
        let fusing = plan.fuse_locks && exploring;
        builder.check(move || {
            EXPLORING.set(exploring);
            FUSING.set(fusing);
            if has_run.swap(true, Relaxed) {
                run::finish();
            }
            body();
        });
        run::finish();
        run::expect(|run| mem::take(&mut run.open))
    }
}
