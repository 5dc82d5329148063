//! Ways to falsify a true trace. The checker must refuse each.

use crate::format::{Answer, Line, NOBODY, State, Step};

/// Gives `None` if the trace has nothing of the kind to falsify.
type Corruption = fn(&mut Vec<Line>) -> Option<()>;

pub const CORRUPTIONS: &[(&str, Corruption)] = &[
    ("a worker starts without a slot", |lines| {
        remove(lines, |step| matches!(step, Step::Reserved { .. }))
    }),
    ("a slot is not given back", |lines| {
        remove(lines, |step| matches!(step, Step::RolledBack {}))
    }),
    ("a task is counted without running", |lines| {
        remove(lines, |step| matches!(step, Step::Began { .. }))
    }),
    ("a task runs twice", |lines| {
        let at = find(lines, |step| matches!(step, Step::Began { .. }))?;
        lines.insert(at, lines[at].clone());
        Some(())
    }),
    ("a task never looks for an interrupt", |lines| {
        remove(lines, |step| matches!(step, Step::Saw { .. }))
    }),
    ("a task is queued after shutdown", |lines| {
        let queued = find(lines, |step| matches!(step, Step::Queued { .. }))?;
        let closed = find(lines, |step| matches!(step, Step::Advanced { .. }))?;
        let line = lines.remove(closed);
        lines.insert(queued, line);
        Some(())
    }),
    ("the pool never terminates", |lines| {
        let to = State::Terminated;
        remove(lines, |step| *step == Step::Advanced { to })
    }),
    ("an idle worker is not woken", |lines| {
        edit(lines, |step| match step {
            Step::Queued { woke, .. } if *woke != NOBODY => set(woke, NOBODY),
            _ => None,
        })
    }),
    ("a task is interrupted for no reason", |lines| {
        edit(lines, |step| match step {
            Step::Saw { interrupted } if !*interrupted => set(interrupted, true),
            _ => None,
        })
    }),
    ("a refused task is called accepted", |lines| {
        edit(lines, |step| match step {
            Step::Answered { answer, .. } if *answer == Answer::Full => {
                set(answer, Answer::Accepted)
            }
            _ => None,
        })
    }),
    ("shutdown_now loses a task", |lines| {
        edit(lines, |step| match step {
            Step::Returned { tasks } => tasks.pop().map(drop),
            _ => None,
        })
    }),
    ("a count is off by one", |lines| {
        edit(lines, |step| match step {
            Step::Counted { completed, .. } => set(completed, *completed + 1),
            _ => None,
        })
    }),
];

fn find(lines: &[Line], wanted: impl Fn(&Step) -> bool) -> Option<usize> {
    lines.iter().position(|line| wanted(&line.step))
}

fn remove(lines: &mut Vec<Line>, wanted: impl Fn(&Step) -> bool) -> Option<()> {
    lines.remove(find(lines, wanted)?);
    Some(())
}

fn edit(lines: &mut [Line], change: impl Fn(&mut Step) -> Option<()>) -> Option<()> {
    lines.iter_mut().find_map(|line| change(&mut line.step))
}

fn set<T>(place: &mut T, value: T) -> Option<()> {
    *place = value;
    Some(())
}
