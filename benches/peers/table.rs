//! The results as a Markdown table.

use clap::ValueEnum;

use crate::catalog::Goal;
use crate::contestant::Entrant;
use crate::results::{Row, figure, times};
use crate::rounds::Plan;

/// A heading, an alignment, and what each row puts there.
struct Column {
    heading: String,
    rule: &'static str,
    cells: Vec<Option<String>>,
}

const LEFT: &str = "---";
const RIGHT: &str = "--:";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Layout {
    /// Every pool's figure, and how threadwell stands against its goals
    Full,
    /// threadwell beside the best Rust peer and `ThreadPoolExecutor`
    Narrow,
}

pub fn markdown(rows: &[Row], plan: &Plan, layout: Layout) -> String {
    let mut columns = Vec::new();
    let mut add = |heading: &str, rule, cell: &dyn Fn(&Row) -> Option<String>| {
        let cells: Vec<_> = rows.iter().map(cell).collect();
        if cells.iter().any(Option::is_some) {
            let heading = heading.to_owned();
            columns.push(Column {
                heading,
                rule,
                cells,
            });
        }
    };
    add("Workload", LEFT, &|row| Some(row.title.clone()));
    let shown = |&&entrant: &&Entrant| layout == Layout::Full || entrant == Entrant::Threadwell;
    for entrant in plan.entrants.iter().filter(shown) {
        let cell = |row: &Row| row.figures.get(entrant).copied().map(figure);
        add(&entrant.to_string(), RIGHT, &cell);
    }
    add("Best Rust peer", LEFT, &|row| {
        let best = row.best_rust_peer().filter(|_| row.goal != Goal::Zero)?;
        Some(best.to_string())
    });
    add("Ratio", RIGHT, &|row| {
        row.ratio_to(row.best_rust_peer()?).map(times)
    });
    if layout == Layout::Full {
        add("Goal", LEFT, &goal);
        add("Result", LEFT, &result);
        for jdk in [Entrant::JdkExecutor, Entrant::JdkForkJoin] {
            add(&format!("Ratio to {jdk}"), LEFT, &|row| against(row, jdk));
        }
    } else {
        add("Ratio to ThreadPoolExecutor", RIGHT, &|row| {
            row.ratio_to(Entrant::JdkExecutor).map(times)
        });
    }

    let line = |cell: &dyn Fn(&Column) -> &str| {
        let cells: Vec<_> = columns.iter().map(cell).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let mut text = line(&|column| &column.heading) + &line(&|column| column.rule);
    for n in 0..rows.len() {
        text += &line(&|column| column.cells[n].as_deref().unwrap_or("–"));
    }
    text + &format!(
        "\nNanoseconds, per task unless the row says otherwise. A ratio above 1 favours \
         threadwell.\nRounds: {} (interleaved; medians). Workers: {}. Cores: {}. Scale: {}.\n",
        plan.rounds, plan.workers, plan.cores, plan.scale
    )
}

fn goal(row: &Row) -> Option<String> {
    Some(match row.goal {
        Goal::Faster(times) => format!("{times}x"),
        Goal::Scaling(share) => format!("{:.0}% of perfect scaling", share * 100.0),
        Goal::Within(other, times) => format!("at most {times}x {other}'s"),
        Goal::Zero => "none".into(),
        Goal::Unset => return None,
    })
}

fn outcome(met: bool) -> &'static str {
    if met { "met" } else { "missed" }
}

fn result(row: &Row) -> Option<String> {
    let verdict = row.verdict()?;
    let outcome = outcome(verdict.met);
    Some(match verdict.reached {
        Some(reached) => format!("{outcome} ({reached})"),
        None => outcome.into(),
    })
}

fn against(row: &Row, jdk: Entrant) -> Option<String> {
    let ratio = row.ratio_to(jdk)?;
    Some(match row.target_against(jdk) {
        Some(goal) => format!("{} ({goal}x {})", times(ratio), outcome(ratio >= goal)),
        None => times(ratio),
    })
}
