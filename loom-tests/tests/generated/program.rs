//! One generated model: a scene, two operations, and the winding down of what they leave.

use std::sync::Arc;
use std::{fmt, mem};

use threadwell_loom_tests::judge::{Call, Change, judge_so_far};
use threadwell_loom_tests::*;

use crate::actor::{Actor, Work};
use crate::operations::{self, Operation, Trait};
use crate::scenes::{Part, Scene};
use crate::world::World;

/// What may go wrong in a program. The search tries it nowhere, and at each place where it can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// A keep-alive expiry, a refused thread, or one of each. Few places have either.
    ExpiryOrRefusal,
    Panic,
    SpuriousWakeup,
}

#[derive(Clone, Copy)]
pub struct Program {
    pub scene: &'static Scene,
    pub operations: [&'static Operation; 2],
    pub mishap: Mishap,
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b] = self.operations.map(|it| it.name);
        write!(f, "{}/{a}+{b}/{:?}", self.scene.name, self.mishap)
    }
}

/// An execution in progress.
pub struct Run {
    pub world: Arc<World>,
    pub clients: Vec<Thread<()>>,
    /// They open as the race begins.
    starts: Vec<Gate>,
}

impl Program {
    pub fn run(&self) {
        let mut run = Run::new(World::new(self.scene.settings, self.scene.parts));
        let (world, panics) = (run.world.clone(), u32::from(self.mishap == Mishap::Panic));
        let actors = ["a", "b"].map(|name| Actor::new(&world, name));
        if self.scene.has(Part::Unstaged) {
            run.begin(panics);
            self.perform(&mut run, &actors);
            run.release_long_tasks();
            let jobs = mem::take(&mut world.shared().jobs);
            drop(jobs);
            return run.finish();
        }
        let stagehand = Actor::new(&world, "scene");
        for part in self.scene.parts {
            run.set(*part, &stagehand, (&actors[0], self.operations[0]));
            settle();
        }
        race(|| {
            run.begin(panics);
            self.perform(&mut run, &actors);
        });
        run.wind_down();
    }

    fn waits(&self, operation: &Operation) -> bool {
        let policy = self.scene.settings.when_full;
        let submitters_wait = matches!(policy, WhenFull::Block | WhenFull::CallerRuns);
        operation.is(Trait::Waits) || operation.is(Trait::Submits) && submitters_wait
    }

    /// Gives each operation a thread, so that either can go first without a preemption. Where
    /// loom's threads are short, this thread takes one that cannot keep it waiting.
    fn perform(&self, run: &mut Run, actors: &[Actor; 2]) {
        let outside = usize::from(self.scene.has(Part::Acting));
        let roles = actors.iter().zip(self.operations).skip(outside);
        let mut roles: Vec<_> = roles.filter(|(_, it)| !it.is(Trait::Absent)).collect();
        let short = run.world.system.spare_threads() <= roles.len();
        let own = roles.iter().position(|(_, it)| short && !self.waits(it));
        let own = own.map(|place| roles.remove(place));
        run.world.system.claim_threads(roles.len());
        for (actor, operation) in roles {
            run.start_client(actor, operation);
        }
        if let Some((actor, operation)) = own {
            (operation.run)(actor);
        }
    }
}

impl Run {
    pub fn new(world: Arc<World>) -> Self {
        let (clients, starts) = Default::default();
        Self {
            world,
            clients,
            starts,
        }
    }

    fn start_client(&mut self, actor: &Actor, operation: &'static Operation) {
        let actor = actor.clone();
        self.clients.push(spawn(move || (operation.run)(&actor)));
    }

    fn start_gate(&mut self) -> Gate {
        let gate = Gate::default();
        self.starts.push(gate.clone());
        gate
    }

    /// `first` is the program's first operation, and who performs it.
    fn set(&mut self, part: Part, it: &Actor, first: (&Actor, &'static Operation)) {
        let running = |work| {
            let handle = it.submit(work).map(Arc::new);
            it.world.shared().running = handle;
        };
        let mut in_race = |work| Work::After(self.start_gate(), Box::new(work));
        match part {
            Part::Idle(workers) => {
                let gates: Vec<_> = (0..workers).map(|_| Gate::default()).collect();
                for gate in &gates {
                    it.execute(Work::After(
                        gate.clone(),
                        Box::new(Work::Calls(Box::new(|| ()))),
                    ));
                }
                gates.iter().for_each(Gate::open);
            }
            Part::Busy => running(Work::Long),
            Part::Ending => it.execute(in_race(Work::Brief)),
            Part::Panicking => it.execute(in_race(Work::Panic)),
            Part::Resolving => running(in_race(Work::Brief)),
            Part::Sleeping => running(Work::Sleep),
            Part::Acting => {
                let (actor, operation) = (first.0.clone(), first.1);
                running(in_race(Work::Calls(Box::new(move || {
                    (operation.run)(&actor)
                }))));
            }
            Part::Ended => {
                let handle = it.submit(Work::Brief);
                it.world.shared().ended.extend(handle);
            }
            Part::Queued | Part::QueuedLong => {
                let work = if part == Part::Queued {
                    Work::Brief
                } else {
                    Work::Long
                };
                let handle = it.submit(work).map(Arc::new);
                let mut shared = it.world.shared();
                (shared.last_queued, shared.queued) = (handle.as_ref().map(|it| it.0), handle);
            }
            Part::Handed => {
                it.set(Change::Capacity(Some(0)));
                self.set(Part::Queued, it, first);
                it.set(Change::Capacity(None));
            }
            Part::ThreadsRefused => it.world.system.refuse_threads(),
            Part::Set(change) => it.set(change),
            Part::After(name) => (operations::named(name).run)(it),
            Part::Blocked(name) | Part::Spawning(name) => {
                if part == Part::Spawning(name) {
                    *it.world.system.slow_spawn.lock().unwrap() = Some(self.start_gate());
                }
                it.world.system.claim_threads(1);
                self.start_client(&Actor::new(&it.world, "other"), operations::named(name));
            }
            Part::Costly | Part::Crowded | Part::NoInlineStack | Part::Unfused | Part::Unstaged => {
            }
        }
    }

    /// From here on, `panics` tasks may panic.
    pub fn begin(&mut self, panics: u32) {
        self.world.shared().panics = panics;
        self.world.system.set_racing(true);
        self.starts.iter().for_each(Gate::open);
    }

    fn release_long_tasks(&self) -> bool {
        let holds = self.world.shared().holds.take().unwrap_or_default();
        holds.iter().for_each(Gate::open);
        !holds.is_empty()
    }

    /// Takes away each reason to wait in turn. The judge sees the pool at rest after each.
    pub fn wind_down(self) {
        let world = &self.world;
        world.shared().panics = 0;
        world.system.set_racing(false);
        let ended = mem::take(&mut world.shared().ended);
        drop(ended);
        world.rest();
        let running = world.shared().running.clone();
        let unfinished = running.filter(|handle| !handle.1.is_finished());
        let released = self.release_long_tasks();
        unfinished
            .iter()
            .for_each(|it| Actor::new(world, "end").cancel(it));
        if released || unfinished.is_some() {
            world.rest();
        }
        let mut jobs = mem::take(&mut world.shared().jobs);
        jobs.extend(world.system.take_job());
        if !jobs.is_empty() {
            drop(jobs);
            world.rest();
        }
        // A pool that still has work is stuck, and the drop would only say "deadlock".
        if world.pool.stats().active > 0 {
            judge_so_far();
        }
        self.finish();
    }

    fn finish(self) {
        let it = Actor::new(&self.world, "end");
        operations::drop_pool(&it);
        self.clients.into_iter().for_each(Thread::join);
        it.call(Call::AwaitTermination, || {
            it.pool().await_termination(FOREVER)
        });
        self.world.rest();
    }
}
