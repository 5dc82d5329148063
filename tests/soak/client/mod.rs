//! Every way to give a pool work, chosen at random.

mod chains;
mod results;
mod structured;
mod views;

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use futures::FutureExt;
use futures::executor::block_on;
use threadwell::{Priority, Rejected, TaskBuilder};

use results::{cancel, joined};

use crate::ledger::{self, Id, Mark, ROLE, Role};
use crate::lifecycle::World;
use crate::plan::{Load, any_scale, moment};
use crate::task::{Batch, Body, Task, survive};

/// A thread that uses the pool, or a task that does.
pub struct Client<'a> {
    world: &'a Arc<World>,
    rng: Rng,
    load: Load,
    task: Option<Id>,
}

impl<'a> Client<'a> {
    pub fn new(world: &'a Arc<World>, seed: u64) -> Self {
        let (rng, load) = (Rng::with_seed(world.plan.seed ^ seed), Load::Mixed);
        Self {
            world,
            rng,
            load,
            task: None,
        }
    }

    pub fn in_task(world: &'a Arc<World>, task: Id) -> Self {
        Self {
            task: Some(task),
            ..Self::new(world, task.into())
        }
    }

    /// Submits one batch in one way.
    pub fn take_turn(&mut self) {
        let outside = ROLE.get() != Role::Worker;
        let flood = outside && self.world.plan.load == Load::Flood && self.rng.u8(..4) > 0;
        self.load = if flood { Load::Flood } else { Load::Mixed };
        // The higher rolls go to the cheapest way in.
        let roll = self.rng.u8(..if flood { 160 } else { 21 });
        survive(|| match roll {
            0..3 => self.execute(),
            3..7 => self.submit(),
            7..10 => self.scope(),
            10..13 => self.map(),
            13..16 => self.group(),
            // G10 does not cover `.await` on a worker.
            16 if outside => self.submit_async(),
            17 => self.interrupt(),
            18 => self.chain(),
            19 => self.in_order(),
            _ => self.execute_plainly(),
        });
    }

    fn batch(&mut self) -> Batch<impl FnMut() -> Body + use<'a>> {
        let (world, load, mut rng) = (self.world, self.load, self.rng.fork());
        let outside = ROLE.get() != Role::Worker;
        let tasks = match load {
            Load::Flood => any_scale(&mut rng, 1 << 14).max(256),
            Load::Mixed if outside => any_scale(&mut rng, 32.max(world.plan.max as u32)),
            Load::Mixed => any_scale(&mut rng, 8),
        };
        let batch = Batch::new(tasks, move || match (load, rng.u8(..32)) {
            (Load::Mixed, 0) => Body::Panic,
            (Load::Mixed, 1) => Body::Nap,
            (Load::Mixed, 2 | 3) => Body::Yield,
            (Load::Mixed, 4 | 5) if outside => Body::UsePool(world.clone()),
            _ => Body::Empty,
        });
        world.note_progress();
        batch
    }

    /// True once in `odds` times, but never in a flood, whose tasks are there to be run.
    fn sometimes(&mut self, odds: u8) -> bool {
        self.load == Load::Mixed && self.rng.u8(..odds) == 0
    }

    fn with_options<On>(&mut self, task: TaskBuilder<On>) -> TaskBuilder<On> {
        match (self.load, self.rng.u8(..16)) {
            (_, 0 | 1) => task.priority(Priority(self.rng.i8(-2..=2))),
            (_, 2) => task.name("named"),
            (_, 3) => task.wait_for_room(Duration::MAX),
            (Load::Mixed, 4) => task.wait_for_room(moment(&mut self.rng)),
            (Load::Mixed, 5) => task.no_wait(),
            _ => task,
        }
    }

    /// If the task was refused, this drops it, runs it or submits it again.
    fn accepted<T>(&mut self, id: Id, verdict: Result<T, Rejected>) -> Option<T> {
        let refusal = match verdict {
            Ok(accepted) => return Some(accepted),
            Err(refusal) => refusal,
        };
        if self.sometimes(4) {
            let job = self.world.take_back(id, refusal);
            self.accepted(id, self.world.pool.resubmit(job));
        } else if self.sometimes(4) && ROLE.get() != Role::Worker {
            survive(|| self.world.take_back(id, refusal).run());
        } else {
            self.world.drop_refused(id, refusal);
        }
        None
    }

    fn execute_plainly(&mut self) {
        for task in self.batch() {
            let id = task.id();
            self.accepted(id, self.world.pool.execute(|| _ = task.run()));
        }
    }

    /// With options, and a closure too big for a queue entry.
    fn execute(&mut self) {
        let pool = self.pool_or_view();
        for task in self.batch() {
            let (id, ballast) = (task.id(), [task.id(); 24]);
            let builder = self.with_options(pool.task());
            let call = move || assert_eq!(black_box(ballast), [task.run(); 24]);
            self.accepted(id, builder.execute(call));
        }
    }

    fn submit(&mut self) {
        let (pool, mut handles) = (self.pool_or_view(), Vec::new());
        for task in self.batch() {
            let (id, builder) = (task.id(), self.with_options(pool.task()));
            let handle = self.accepted(id, builder.submit(|| task.run()));
            handles.extend(handle.map(|handle| (id, handle)));
        }
        self.rng.shuffle(&mut handles);
        for (id, handle) in handles {
            if self.sometimes(4) {
                cancel(id, || handle.cancel());
            }
            if self.sometimes(16) && handle.wait_timeout(moment(&mut self.rng)) {
                // G5: a stopped worker does not wait for a job, which its holder may then start.
                let stopped = crate::lifecycle::is_stopping() && ROLE.get() == Role::Worker;
                assert!(handle.is_finished() || stopped);
            }
            if !self.sometimes(8) {
                joined(id, handle.join());
            }
        }
    }

    fn submit_async(&mut self) {
        let mut handles = Vec::new();
        for task in self.batch() {
            let id = task.id();
            let mut submission = self.world.pool.task().submit_async(|| task.run());
            let verdict = match self.sometimes(3) {
                true => (&mut submission).now_or_never(),
                false => Some(block_on(&mut submission)),
            };
            match verdict {
                Some(verdict) => handles.extend(self.accepted(id, verdict).map(|it| (id, it))),
                None if self.sometimes(2) => survive(|| submission.into_job().unwrap().run()),
                None => ledger::mark(id, Mark::Refused),
            }
        }
        for (id, handle) in handles {
            joined(id, block_on(handle));
        }
    }

    /// A task that only its cancellation can end.
    fn interrupt(&mut self) {
        let task = Task::new(match self.rng.bool() {
            true => Body::SleepUntilInterrupted,
            false => Body::BlockUntilCallback,
        });
        let id = task.id();
        match self.world.pool.task().no_wait().submit(|| task.run()) {
            Ok(handle) => {
                handle.wait_timeout(moment(&mut self.rng));
                cancel(id, || handle.cancel());
                joined(id, handle.join());
            }
            Err(refusal) => self.world.drop_refused(id, refusal),
        }
    }
}
