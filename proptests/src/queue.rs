//! The chunked queue behaves as one list, sorted by priority and then by age (G2).

use std::collections::BTreeSet;
use std::iter;

use proptest::{collection::vec, prelude::*, sample::Index};

use crate::shipped_queue::{Backlog, Chunks, Priority, TaskId, Ticket};

/// A task, ordered as it must run. It is also what the queue stores under its ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Task {
    negated_priority: i16,
    id: u64,
}

impl Task {
    fn ticket(self) -> Ticket {
        Ticket::new(Priority(-self.negated_priority as i8), TaskId(self.id))
    }

    fn entry(self) -> (Ticket, Self) {
        (self.ticket(), self)
    }
}

#[derive(Clone, Debug)]
enum Op {
    /// Pushes `count` tasks that take turns at the priorities, skipping `gap` ids before each.
    Push {
        priorities: Vec<Priority>,
        gap: u64,
        count: usize,
    },
    Pop(usize),
    /// Removes a run of the tasks that wait.
    Remove(usize, usize),
    /// Removes some id of the past under some priority: most often, a ticket that is not there.
    RemoveAny(Index, Priority),
    Recall,
    /// Evicts the victim, sparing this many.
    Evict(usize),
}

fn priority() -> impl Strategy<Value = Priority> {
    prop_oneof![
        6 => Just(Priority::NORMAL),
        3 => Just(Priority::HIGH),
        3 => Just(Priority::LOW),
        1 => Just(Priority(i8::MIN)),
        1 => Just(Priority(i8::MAX)),
    ]
}

/// The lengths and gaps lie on both sides of a chunk's span and of the longest hole in one.
fn op() -> impl Strategy<Value = Op> {
    let run = || prop_oneof![12 => 1..4usize, 1 => 4..150usize];
    let gap = prop_oneof![6 => Just(0), 3 => 1..7u64, 1 => 120..135u64, 1 => Just(1 << 32)];
    let push = (vec(priority(), 1..3), gap, run());
    prop_oneof![
        8 => push.prop_map(|(priorities, gap, count)| Op::Push { priorities, gap, count }),
        5 => run().prop_map(Op::Pop),
        3 => (0..1000usize, run()).prop_map(|(from, count)| Op::Remove(from, count)),
        2 => (any::<Index>(), priority()).prop_map(|(id, level)| Op::RemoveAny(id, level)),
        1 => Just(Op::Recall),
        2 => (0..6usize).prop_map(Op::Evict),
    ]
}

/// Uses the queue's two ends as the core does, and checks each answer against a sorted list.
#[derive(Default)]
struct Checked {
    backlog: Backlog<Task>,
    batch: Chunks<Task>,
    expected: BTreeSet<Task>,
    ids: Vec<u64>,
    next_id: u64,
}

impl Checked {
    fn apply(&mut self, op: Op) {
        match op {
            Op::Push {
                priorities,
                gap,
                count,
            } => {
                let turns = priorities.into_iter().cycle().take(count);
                turns.for_each(|priority| self.push(priority, gap));
            }
            Op::Pop(count) => (0..count).for_each(|_| self.pop()),
            Op::Remove(from, count) => {
                let from = from % self.expected.len().max(1);
                let run = Vec::from_iter(self.expected.iter().copied().skip(from).take(count));
                run.into_iter().for_each(|task| self.remove(task));
            }
            Op::RemoveAny(_, _) if self.ids.is_empty() => {}
            Op::RemoveAny(id, priority) => self.remove(Task {
                negated_priority: -i16::from(priority.0),
                id: *id.get(&self.ids),
            }),
            Op::Recall => self.backlog.recall(&mut self.batch),
            Op::Evict(spared) => self.evict(spared),
        }
    }

    /// Ends by emptying the queue as `shutdown_now` does.
    fn run(mut self, ops: impl IntoIterator<Item = Op>) {
        ops.into_iter().for_each(|op| self.apply(op));
        let rest = Vec::from_iter(iter::from_fn(|| self.backlog.pop(&mut self.batch)));
        assert_eq!(
            rest,
            Vec::from_iter(self.expected.into_iter().map(Task::entry))
        );
    }

    fn push(&mut self, priority: Priority, gap: u64) {
        let task = Task {
            negated_priority: -i16::from(priority.0),
            id: self.next_id + gap,
        };
        self.next_id = task.id + 1;
        if self.backlog.overtakes_batch(priority) {
            self.backlog.recall(&mut self.batch);
        }
        self.backlog.push(task.ticket(), task);
        self.expected.insert(task);
        self.ids.push(task.id);
    }

    /// A worker looks at the batch first, with no sight of the backlog.
    fn pop(&mut self) {
        let taken = self.batch.pop();
        let taken = taken.or_else(|| self.backlog.pop(&mut self.batch));
        assert_eq!(taken, self.expected.pop_first().map(Task::entry));
    }

    fn remove(&mut self, task: Task) {
        let held = self.batch.holds(task.ticket()) || self.backlog.holds(task.ticket());
        assert_eq!(held, self.expected.contains(&task));
        let removed = self.batch.remove(task.ticket());
        let removed = removed.or_else(|| self.backlog.remove(task.ticket()));
        assert_eq!(removed, self.expected.take(&task));
    }

    fn evict(&mut self, spared: usize) {
        let exposed = self.expected.iter().copied().skip(spared);
        let victim = exposed.min_by_key(|task| (-task.negated_priority, task.id));
        self.backlog.recall(&mut self.batch);
        assert_eq!(self.backlog.victim(spared), victim.map(Task::ticket));
        if let Some(victim) = victim {
            self.remove(victim);
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn the_queue_answers_as_a_sorted_list_would(
        next_id in prop_oneof![Just(0), Just(u64::from(u32::MAX) - 20), Just((1 << 63) - 20)],
        ops in vec(op(), 1..50),
    ) {
        Checked { next_id, ..Checked::default() }.run(ops);
    }
}

/// A new queue has corners that long random sequences soon leave behind.
#[test]
fn every_sequence_of_five_small_steps_answers_as_a_sorted_list_would() {
    let push = |priority, gap| Op::Push {
        priorities: vec![priority],
        gap,
        count: 1,
    };
    let steps = [
        push(Priority::NORMAL, 0),
        push(Priority::NORMAL, 5),
        push(Priority::HIGH, 0),
        push(Priority::LOW, 0),
        Op::Pop(1),
        Op::Remove(1, 1),
        Op::Evict(1),
    ];
    for number in 0..steps.len().pow(5) {
        let digits = (0..5).map(|place| number / steps.len().pow(place) % steps.len());
        Checked::default().run(digits.map(|digit| steps[digit].clone()));
    }
}
