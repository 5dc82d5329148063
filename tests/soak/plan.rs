//! What the seed decides: each pool's settings, its load, and how it ends.

use std::{env, fmt, str::FromStr, time::Duration};

use fastrand::Rng;
use threadwell::{Growth, WhenFull};

use crate::ledger;

#[derive(Clone, Copy)]
pub struct Settings {
    seed: u64,
    pub tasks: u64,
    pub lifecycles: u64,
    workers: usize,
    pub from: usize,
}

impl Settings {
    pub fn from_env() -> Self {
        let settings = Self {
            seed: variable("SOAK_SEED", fastrand::u32(..).into()),
            tasks: variable("SOAK_TASKS", 1_000_000),
            lifecycles: variable("SOAK_LIFECYCLES", 500),
            workers: variable("SOAK_WORKERS", 8),
            from: variable("SOAK_FROM", 0),
        };
        assert!(settings.workers > 0, "SOAK_WORKERS must be at least 1");
        assert!(
            settings.lifecycles > 0,
            "SOAK_LIFECYCLES must be at least 1"
        );
        settings
    }

    /// Most lifecycles are small and use everything. A flood comes whenever they have fallen far
    /// enough behind the number of tasks that is asked for.
    pub fn plans(self) -> impl Iterator<Item = Plan> {
        let (mut rng, mut planned) = (Rng::with_seed(self.seed), 0);
        let biggest = (self.tasks / 8).clamp(1, u64::from(ledger::CAPACITY / 2)) as u32;
        let mut next_flood = rng.u32(1..=biggest);
        (0..).map(move |number| {
            let due = u128::from(self.tasks) * u128::from(number + 1) / u128::from(self.lifecycles);
            let plan = if due >= planned + u128::from(next_flood) {
                let tasks = std::mem::replace(&mut next_flood, rng.u32(1..=biggest));
                Plan::draw(&mut rng, number, Load::Flood, tasks, self.workers)
            } else {
                // Enough that the pool can fill all its workers.
                let tasks = any_scale(&mut rng, 512.max(4 * self.workers as u32));
                Plan::draw(&mut rng, number, Load::Mixed, tasks, self.workers)
            };
            planned += u128::from(plan.tasks);
            plan
        })
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "SOAK_SEED={} SOAK_TASKS={} SOAK_LIFECYCLES={} SOAK_WORKERS={}",
            self.seed, self.tasks, self.lifecycles, self.workers
        )
    }
}

fn variable<T: FromStr<Err: fmt::Display>>(name: &str, default: T) -> T {
    let Some(text) = env::var_os(name) else {
        return default;
    };
    let number = text.to_string_lossy().replace('_', "").parse();
    number.unwrap_or_else(|error| panic!("{name} is {text:?}: {error}"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// Small batches of tasks that do all sorts of things, on tight settings.
    Mixed,
    /// Large batches of empty tasks on a roomy queue, with some of the above between them.
    Flood,
}

#[derive(Clone, Copy, Debug)]
pub enum Full {
    Policy(WhenFull),
    HandlerSpills,
    HandlerRefuses,
}

#[derive(Clone, Copy, Debug)]
pub enum Ending {
    Drop,
    DropInOwnTask,
    Detach,
    Shutdown,
    ShutdownNow,
    ShutdownWithin,
}

/// One pool's life.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub number: u64,
    pub seed: u64,
    pub load: Load,
    /// The ending begins as this many tasks have been made,
    pub tasks: u32,
    /// and the clients race it with this many more.
    pub late_tasks: u32,
    pub ending: Ending,
    pub clients: usize,
    /// No resize goes above it.
    pub max: usize,
    pub growth: Option<Growth>,
    pub full: Full,
    /// Of 100 attempts to start a thread.
    pub refused_spawns: u32,
    pub task_hooks: bool,
    pub time_tasks: bool,
}

impl Plan {
    fn draw(rng: &mut Rng, number: u64, load: Load, tasks: u32, workers: usize) -> Self {
        use {Ending::*, Full::*, WhenFull::*};
        let lossless = [Policy(Block), Policy(CallerRuns), HandlerSpills];
        let lossy = [Reject, Discard, DiscardOldest].map(Policy);
        let full = match load {
            Load::Mixed => pick(rng, &[&lossless[..], &lossy, &[HandlerRefuses]].concat()),
            Load::Flood => pick(rng, &lossless),
        };
        let endings = [
            Drop,
            DropInOwnTask,
            Detach,
            Shutdown,
            ShutdownNow,
            ShutdownWithin,
        ];
        let growths = [None, Some(Growth::QueueFirst), Some(Growth::ThreadsFirst)];
        Self {
            number,
            seed: rng.u64(..),
            load,
            tasks,
            late_tasks: any_scale(rng, 64),
            ending: pick(rng, &endings),
            clients: rng.usize(1..=3),
            max: match rng.u8(..4) {
                0 => workers,
                _ => any_scale(rng, workers as u32) as usize,
            },
            growth: pick(rng, &growths),
            full,
            refused_spawns: match load {
                Load::Mixed => pick(rng, &[0, 0, 10, 50, 90]),
                Load::Flood => pick(rng, &[0, 0, 10]),
            },
            task_hooks: rng.u8(..4) == 0,
            time_tasks: rng.u8(..16) == 0,
        }
    }

    /// A core size and a max.
    pub fn sizes(&self, rng: &mut Rng) -> (usize, usize) {
        let some = rng.usize(1..=self.max);
        let max = pick(rng, &[some, self.max]);
        let some = rng.usize(..=max);
        (pick(rng, &[0, some, max]), max)
    }

    pub fn capacity(&self, rng: &mut Rng) -> Option<usize> {
        match self.load {
            Load::Mixed => pick(rng, &[None, Some(0), Some(1), Some(4), Some(200)]),
            Load::Flood => pick(rng, &[None, None, Some(1 << 12), Some(1 << 16)]),
        }
    }
}

pub fn keep_alive(rng: &mut Rng) -> Duration {
    let tiny = moment(rng);
    pick(rng, &[Duration::ZERO, tiny, tiny, Duration::MAX])
}

/// About as long as the races that it should fall into.
pub fn moment(rng: &mut Rng) -> Duration {
    Duration::from_micros((any_scale(rng, 256) - 1).into())
}

/// From 1 to `most`, with each power of two about as likely as any other.
pub fn any_scale(rng: &mut Rng, most: u32) -> u32 {
    let scale = most >> rng.u32(..=most.ilog2());
    rng.u32(scale / 2 + 1..=scale)
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
