//! Small random uses of a pool.

use fastrand::Rng;

use crate::format::{Call, Change, Growth, Settings, Task, Thread, UNBOUNDED, WhenFull};

/// The thread that builds the pool, waits for each round and drops the pool.
pub const MAIN: Thread = 1;

pub struct Workload {
    pub settings: Settings,
    pub when_full: WhenFull,
    /// A round's callers race each other. The pool comes to rest between rounds.
    pub rounds: Vec<Vec<Caller>>,
    /// How many callers there are, with the main thread and the tasks that call the pool.
    pub callers: Thread,
}

#[derive(Clone)]
pub struct Caller {
    pub thread: Thread,
    pub deeds: Vec<Deed>,
}

#[derive(Clone, Copy)]
pub enum Deed {
    Execute(Task, Body),
    SubmitAndCancel(Task),
    /// Any call that is about no task.
    Steer(Call),
}

#[derive(Clone, Copy)]
pub enum Body {
    Returns,
    Panics,
    /// It submits this task, as this caller, and joins it.
    Joins(Task, Thread),
}

struct Dice {
    rng: Rng,
    when_full: WhenFull,
    tasks: Task,
    callers: Thread,
}

impl Workload {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let policies = [WhenFull::Refuse, WhenFull::Block, WhenFull::Evict];
        let mut dice = Dice {
            when_full: policies[rng.usize(..policies.len())],
            rng,
            tasks: 0,
            callers: MAIN,
        };
        let (core, max) = dice.size();
        let settings = Settings {
            core,
            max,
            capacity: dice.capacity(),
            growth: dice.pick(&[Growth::Auto, Growth::QueueFirst, Growth::ThreadsFirst]),
            core_timeout: dice.one_in(4),
            expires: !dice.one_in(4),
        };
        let mut rounds = Vec::new();
        if dice.one_in(2) {
            rounds.push(dice.callers(1));
        }
        let racers = dice.rng.usize(2..=3);
        let mut race = dice.callers(racers);
        for call in [Call::Shutdown {}, Call::ShutdownNow {}] {
            if dice.one_in(3) {
                let deeds = &mut race[dice.rng.usize(..racers)].deeds;
                deeds.push(Deed::Steer(call));
                match dice.rng.u32(..4) {
                    0 => deeds.push(Deed::Steer(Call::Prestart {})),
                    1 => deeds.push(dice.deed()),
                    _ => {}
                }
            }
        }
        rounds.push(race);
        Self {
            settings,
            when_full: dice.when_full,
            rounds,
            callers: dice.callers,
        }
    }
}

impl Dice {
    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn size(&mut self) -> (u32, u32) {
        let max = self.pick(&[1, 1, 2, 2, 3]);
        (self.rng.u32(0..=max), max)
    }

    fn capacity(&mut self) -> i32 {
        self.pick(&[0, 1, 1, 2, UNBOUNDED])
    }

    fn task(&mut self) -> Task {
        self.tasks += 1;
        self.tasks
    }

    fn thread(&mut self) -> Thread {
        self.callers += 1;
        self.callers
    }

    fn callers(&mut self, count: usize) -> Vec<Caller> {
        let caller = |_| Caller {
            thread: self.thread(),
            deeds: (0..self.rng.u32(1..=3)).map(|_| self.deed()).collect(),
        };
        (0..count).map(caller).collect()
    }

    fn deed(&mut self) -> Deed {
        match self.rng.u32(..12) {
            0 => Deed::Steer(Call::Prestart {}),
            1 | 2 => Deed::Steer(Call::Configure {
                changes: self.change(),
            }),
            3 => Deed::SubmitAndCancel(self.task()),
            4 => Deed::Execute(self.task(), Body::Panics),
            // A worker that would block runs the task outside the protocol, which has no line.
            5 if self.when_full != WhenFull::Block => {
                Deed::Execute(self.task(), Body::Joins(self.task(), self.thread()))
            }
            _ => Deed::Execute(self.task(), Body::Returns),
        }
    }

    fn change(&mut self) -> Change {
        let ((core, max), capacity, on) = (self.size(), self.capacity(), self.rng.bool());
        self.pick(&[
            Change::Size { core, max },
            Change::Size { core: 1, max: 1 },
            Change::Capacity { capacity },
            Change::CoreTimeout { core_timeout: on },
            Change::KeepAlive { expires: on },
        ])
    }
}
