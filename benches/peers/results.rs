//! A row of results, and how it stands against its goals. The table and the chart both read these.

use std::collections::BTreeMap;

use crate::catalog::{Goal, Workload};
use crate::contestant::Entrant;

pub struct Row {
    pub title: String,
    /// Nanoseconds: less is better.
    pub figures: BTreeMap<Entrant, f64>,
    pub goal: Goal,
    jdk_goals: &'static [(Entrant, f64)],
    /// How many workers can run at once.
    parallelism: usize,
}

/// How a goal came out.
pub struct Verdict {
    /// The result in the goal's own terms, where those are not the ratio to the best peer.
    pub reached: Option<String>,
    pub met: bool,
}

impl Row {
    pub fn new(
        title: String,
        figures: BTreeMap<Entrant, f64>,
        workload: &Workload,
        parallelism: usize,
    ) -> Self {
        Self {
            title,
            figures,
            goal: workload.goal,
            jdk_goals: workload.jdk_goals,
            parallelism,
        }
    }

    pub fn without_goal(self) -> Self {
        Self {
            goal: Goal::Unset,
            ..self
        }
    }

    pub fn best_rust_peer(&self) -> Option<Entrant> {
        let peers = self.figures.iter().filter(|(e, _)| e.is_rust_peer());
        Some(*peers.min_by(|a, b| a.1.total_cmp(b.1))?.0)
    }

    /// The other's figure over threadwell's: above 1, threadwell wins.
    pub fn ratio_to(&self, other: Entrant) -> Option<f64> {
        let ours = *self.figures.get(&Entrant::Threadwell)?;
        let theirs = *self.figures.get(&other)?;
        (self.goal != Goal::Zero && ours > 0.0 && theirs > 0.0).then(|| theirs / ours)
    }

    /// The ratio to `other` that threadwell aims for.
    pub fn target_against(&self, other: Entrant) -> Option<f64> {
        match self.goal {
            Goal::Faster(times) if other.is_rust_peer() => Some(times),
            _ => Some(self.jdk_goals.iter().find(|goal| goal.0 == other)?.1),
        }
    }

    /// `None` without a goal, or without the pools that it speaks of.
    pub fn verdict(&self) -> Option<Verdict> {
        let (reached, met) = match self.goal {
            Goal::Faster(times) => (None, self.ratio_to(self.best_rust_peer()?)? >= times),
            Goal::Scaling(least) => {
                let share = self.ratio_to(Entrant::NoPool)? / self.parallelism as f64;
                (Some(format!("{:.1}%", share * 100.0)), share >= least)
            }
            Goal::Within(other, most) => {
                let multiple = self.ratio_to(other)?.recip();
                (Some(times(multiple)), multiple <= most)
            }
            Goal::Zero => (None, *self.figures.get(&Entrant::Threadwell)? == 0.0),
            Goal::Unset => return None,
        };
        Some(Verdict { reached, met })
    }
}

pub fn times(ratio: f64) -> String {
    format!("{ratio:.2}x")
}

/// Nanoseconds, with a decimal where it matters and commas between thousands.
pub fn figure(nanos: f64) -> String {
    match nanos.round() as u64 {
        _ if nanos == 0.0 => "0".into(),
        ..100 => format!("{nanos:.1}"),
        whole => with_commas(whole),
    }
}

fn with_commas(n: u64) -> String {
    match n {
        ..1000 => n.to_string(),
        _ => format!("{},{:03}", with_commas(n / 1000), n % 1000),
    }
}
