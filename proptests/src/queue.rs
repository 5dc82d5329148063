//! The chunked queue behaves as one list, sorted by priority and then by age (G2).

use std::collections::{BTreeMap, BTreeSet};
use std::{iter, mem::ManuallyDrop, rc::Rc};

use proptest::{collection::vec, prelude::*, sample::Index};

use crate::shipped_queue::{Backlog, Lane, Priority, Ticket};

/// A task, ordered as it must run. It is also what the queue stores under its ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Task {
    negated_priority: i16,
    id: u64,
}

impl Task {
    fn entry(self) -> (u64, Self) {
        (self.id, self)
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
    /// Removes any task of the past: most often one that has gone, and whose place another has.
    RemoveAny(Index),
    /// Removes a task that was never queued.
    RemoveUnqueued(Priority),
    Recall,
    /// Evicts the first victim for a newcomer of this priority, sparing this many.
    Evict(Priority, usize),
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

/// The lengths lie on both sides of each size of chunk.
fn op() -> impl Strategy<Value = Op> {
    let run = || prop_oneof![24 => 1..4usize, 4 => 4..40usize, 1 => 40..700usize];
    let gap = prop_oneof![6 => Just(0), 3 => 1..7u64, 1 => Just(1 << 32)];
    let push = (vec(priority(), 1..3), gap, run());
    prop_oneof![
        8 => push.prop_map(|(priorities, gap, count)| Op::Push { priorities, gap, count }),
        5 => run().prop_map(Op::Pop),
        3 => (0..1000usize, run()).prop_map(|(from, count)| Op::Remove(from, count)),
        2 => any::<Index>().prop_map(Op::RemoveAny),
        1 => priority().prop_map(Op::RemoveUnqueued),
        1 => Just(Op::Recall),
        2 => (priority(), 0..6usize).prop_map(|(newcomer, spared)| Op::Evict(newcomer, spared)),
    ]
}

/// Uses the queue's two ends as the core does, and checks each answer against a sorted list.
#[derive(Default)]
struct Checked {
    backlog: Backlog<Task>,
    batch: Lane<Task>,
    expected: BTreeSet<Task>,
    tickets: BTreeMap<Task, Ticket>,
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
            Op::RemoveAny(_) if self.tickets.is_empty() => {}
            Op::RemoveAny(index) => {
                let task = self.tickets.keys().nth(index.index(self.tickets.len()));
                self.remove(*task.unwrap());
            }
            Op::RemoveUnqueued(priority) => {
                let task = self.new_task(priority, 0);
                let ticket = Ticket::unqueued(priority, task.id);
                self.tickets.insert(task, ticket);
                self.remove(task);
            }
            Op::Recall => self.backlog.recall(&mut self.batch),
            Op::Evict(newcomer, spared) => self.evict(newcomer, spared),
        }
    }

    /// Ends by emptying the queue as `shutdown_now` does.
    fn run(mut self, ops: impl IntoIterator<Item = Op>) {
        ops.into_iter().for_each(|op| self.apply(op));
        // Tickets sort as their tasks run.
        assert!(self.tickets.values().is_sorted());
        let rest = self.backlog.drain(&mut self.batch).map(|(ticket, task)| {
            assert_eq!(i16::from(ticket.priority().0), -task.negated_priority);
            (ticket.number, task)
        });
        let rest = Vec::from_iter(rest);
        assert_eq!(
            rest,
            Vec::from_iter(self.expected.into_iter().map(Task::entry))
        );
    }

    fn new_task(&mut self, priority: Priority, gap: u64) -> Task {
        let task = Task {
            negated_priority: -i16::from(priority.0),
            id: self.next_id + gap,
        };
        self.next_id = task.id + 1;
        task
    }

    fn push(&mut self, priority: Priority, gap: u64) {
        let task = self.new_task(priority, gap);
        if self.backlog.overtakes_batch(priority) {
            self.backlog.recall(&mut self.batch);
        }
        let (ticket, _) = self
            .backlog
            .push(priority, task.id, ManuallyDrop::new(task));
        self.expected.insert(task);
        self.tickets.insert(task, ticket);
    }

    /// The batch comes first, with no sight of the backlog.
    fn pop(&mut self) {
        let taken = self.backlog.pop(&mut self.batch);
        assert_eq!(taken, self.expected.pop_first().map(Task::entry));
    }

    fn remove(&mut self, task: Task) {
        let ticket = self.tickets[&task];
        let held = self.batch.holds(ticket) || self.backlog.holds(ticket);
        assert_eq!(held, self.expected.contains(&task));
        let removed = self.batch.remove(ticket);
        let removed = removed.or_else(|| self.backlog.remove(ticket));
        assert_eq!(removed, self.expected.take(&task));
    }

    fn evict(&mut self, newcomer: Priority, spared: usize) {
        let exposed = self.expected.iter().copied().skip(spared);
        let outranks = |task: &Task| -task.negated_priority > i16::from(newcomer.0);
        let mut victims = Vec::from_iter(exposed.filter(|task| !outranks(task)));
        victims.sort_by_key(|task| (-task.negated_priority, task.id));
        self.backlog.recall(&mut self.batch);
        let expected = victims.iter().map(|task| (self.tickets[task], task));
        assert!(self.backlog.victims(newcomer, spared).eq(expected));
        if let Some(&victim) = victims.first() {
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

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn a_queue_that_is_dropped_drops_each_task_once(pushes in 0..600u64, pops in 0..600usize) {
        let (task, mut backlog, mut batch) = (Rc::new(()), Backlog::default(), Lane::default());
        let push = |id| backlog.push(Priority((id % 7 / 6) as i8), id, ManuallyDrop::new(task.clone())).0;
        let tickets = Vec::from_iter((0..pushes).map(push));
        let removed = tickets.iter().step_by(3).filter_map(|&at| backlog.remove(at)).count();
        let popped = iter::from_fn(|| backlog.pop(&mut batch)).take(pops).count();
        assert_eq!(Rc::strong_count(&task), 1 + tickets.len() - removed - popped);
        drop((backlog, batch));
        assert_eq!(Rc::strong_count(&task), 1);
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
        // With one more, these fill a new lane's first chunk and begin its second.
        Op::Push {
            priorities: vec![Priority::NORMAL],
            gap: 0,
            count: 4,
        },
        push(Priority::HIGH, 0),
        push(Priority::LOW, 0),
        Op::Pop(1),
        Op::Remove(1, 1),
        Op::RemoveUnqueued(Priority::NORMAL),
        Op::Evict(Priority::NORMAL, 1),
    ];
    for number in 0..steps.len().pow(5) {
        let digits = (0..5).map(|place| number / steps.len().pow(place) % steps.len());
        Checked::default().run(digits.map(|digit| steps[digit].clone()));
    }
}
