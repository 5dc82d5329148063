//! Small random uses of a pool.

use fastrand::Rng;

use crate::format::{
    Call, Change, Growth, Scoped, Settings, Submission, Task, Thread, UNBOUNDED, WhenFull,
};

/// The thread that builds the pool, waits for each round and drops the pool.
pub const MAIN: Thread = 1;

pub struct Workload {
    pub settings: Settings,
    pub when_full: WhenFull,
    /// A round's callers race each other. The pool comes to rest between rounds.
    pub rounds: Vec<Vec<Caller>>,
    /// How many callers there are, with the main thread.
    pub callers: Thread,
}

#[derive(Clone)]
pub struct Caller {
    pub thread: Thread,
    pub deeds: Vec<Deed>,
}

#[derive(Clone, Copy)]
pub enum Deed {
    Execute(Submission, Body),
    SubmitAndCancel(Submission),
    /// Polls a submission once, and so gives up at once if it has to wait.
    PollOnce(Submission),
    /// Any call that is about no task.
    Steer(Call),
}

#[derive(Clone, Copy)]
pub enum Body {
    Returns,
    Panics,
    Submits(Submission),
    /// It submits this task and waits for it, by its handle or by its scope.
    Joins(Submission),
}

struct Dice {
    rng: Rng,
    when_full: WhenFull,
    /// Whether there is a `shutdown_now`.
    stops: bool,
    tasks: Task,
    callers: Thread,
}

impl Workload {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let policies = [WhenFull::Refuse, WhenFull::Block, WhenFull::Evict];
        let mut dice = Dice {
            when_full: policies[rng.usize(..policies.len())],
            stops: rng.u32(..3) == 0,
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
        let endings = [
            (Call::Shutdown {}, dice.one_in(3)),
            (Call::ShutdownNow {}, dice.stops),
            (Call::Drain {}, dice.one_in(3)),
        ];
        for (call, wanted) in endings {
            if wanted {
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

    fn submission(&mut self, when_full: WhenFull) -> Submission {
        self.tasks += 1;
        Submission {
            task: self.tasks,
            when_full,
            priority: self.pick(&[None, None, None, None, Some(-1), Some(1)]),
            scope: None,
        }
    }

    /// A task that a worker or a scope runs outside the queue has no line. So a subtask does not
    /// wait for room, and one that its scope must run is never evicted or stopped.
    fn subtask(&mut self, scope: Option<Scoped>) -> Submission {
        let evicts = self.when_full == WhenFull::Evict && scope != Some(Scoped::WithoutHandle);
        let when_full = if evicts {
            WhenFull::Evict
        } else {
            WhenFull::Refuse
        };
        Submission {
            scope,
            ..self.submission(when_full)
        }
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
        match self.rng.u32(..14) {
            0 => Deed::Steer(Call::Prestart {}),
            1 | 2 => Deed::Steer(Call::Configure {
                changes: self.change(),
            }),
            3 => Deed::SubmitAndCancel(self.submission(self.when_full)),
            4 => Deed::PollOnce(self.submission(WhenFull::Wait)),
            _ => Deed::Execute(self.submission(self.when_full), self.body()),
        }
    }

    fn body(&mut self) -> Body {
        match self.rng.u32(..10) {
            0 => Body::Panics,
            1 | 2 => Body::Submits(self.subtask(None)),
            3 => Body::Joins(self.subtask(None)),
            4 if self.stops || self.one_in(2) => {
                Body::Joins(self.subtask(Some(Scoped::WithHandle)))
            }
            4 => Body::Joins(self.subtask(Some(Scoped::WithoutHandle))),
            _ => Body::Returns,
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
