//! Takes the steps of one case on the pool, and compares what is seen with what the case expects.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use threadwell::generic::ThreadPool;
use threadwell::{Growth, RunState, WhenFull};

use crate::calls::{Tasks, call};
use crate::case::{self, Case, Hook, Settings};
use crate::observation::{Observation, Reply, Resolution, State, Status, Word};
use crate::platform::{Spawner, Watched};
use crate::step::{Action, Call, Step, millis};
use crate::task::Order;
use crate::world::{World, catch_ordered, panic_as_ordered};

/// Stops at the first step that goes wrong. The error begins with that step's path.
pub fn run(case: &Case) -> Result<(), String> {
    let mut run = Run::new(&case.pool);
    let outcome = case.steps.iter().enumerate().try_for_each(|(index, step)| {
        let seen = run
            .step(step)
            .map_err(|fault| format!("steps[{index}]: {fault}"))?;
        compare(step.expect.as_ref(), &seen)
            .map_err(|fault| format!("steps[{index}].expect.{fault}"))
    });
    let ending = run
        .finish()
        .map_err(|fault| format!("after the last step: {fault}"));
    // A broken pool might never end, and dropping it would wait for that.
    run.pool.detach();
    outcome.and(ending)
}

fn compare(expected: Option<&Observation>, seen: &Observation) -> Result<(), String> {
    let seen = seen.fields();
    let wrong = |(field, value): (String, Value)| {
        let found = seen.get(&field).unwrap_or(&Value::Null);
        (*found != value).then(|| format!("{field}: expected {value}, found {found}"))
    };
    let faults: Vec<_> = expected
        .into_iter()
        .flat_map(Observation::fields)
        .filter_map(wrong)
        .collect();
    if faults.is_empty() {
        Ok(())
    } else {
        Err(faults.join("; "))
    }
}

struct Run {
    world: Arc<World>,
    pool: ThreadPool<Watched>,
    spawner: Arc<Spawner>,
    /// Indexed by [`Hook`].
    hook_calls: Arc<[AtomicUsize; 3]>,
    tasks: Tasks,
}

impl Run {
    fn new(settings: &Settings) -> Self {
        let world = World::begin();
        let spawner = Arc::<Spawner>::default();
        let hook_calls = Arc::<[AtomicUsize; 3]>::default();
        let hook = |hook: Hook| {
            let (calls, panics) = (hook_calls.clone(), settings.panicking_hook == Some(hook));
            move || {
                calls[hook as usize].fetch_add(1, SeqCst);
                if panics {
                    panic_as_ordered();
                }
            }
        };
        let (before, after) = (hook(Hook::Before), hook(Hook::After));
        let mut builder = ThreadPool::builder()
            .spawner(spawner.clone())
            .core_threads(settings.core)
            .max_threads(settings.max)
            .before_task(move |_| before())
            .after_task(move |_| after())
            .on_terminated(hook(Hook::Terminated));
        // What the case leaves unset stays unset, so that the defaults are tested too.
        if let Some(capacity) = settings.queue_capacity {
            builder = builder.queue_capacity(capacity);
        }
        if let Some(ms) = settings.keep_alive_ms {
            builder = builder.keep_alive(millis(ms));
        }
        if let Some(allow) = settings.core_timeout {
            builder = builder.allow_core_timeout(allow);
        }
        if let Some(growth) = settings.growth {
            builder = builder.growth(match growth {
                case::Growth::QueueFirst => Growth::QueueFirst,
                case::Growth::ThreadsFirst => Growth::ThreadsFirst,
            });
        }
        if let Some(when_full) = settings.when_full {
            builder = builder.when_full(match when_full {
                case::WhenFull::Reject => WhenFull::Reject,
                case::WhenFull::Block => WhenFull::Block,
                case::WhenFull::CallerRuns => WhenFull::CallerRuns,
                case::WhenFull::Discard => WhenFull::Discard,
                case::WhenFull::DiscardOldest => WhenFull::DiscardOldest,
            });
        }
        let pool = builder.build().expect("the reader has checked the sizes");
        Self {
            world,
            pool,
            spawner,
            hook_calls,
            tasks: Tasks::new(),
        }
    }

    fn step(&mut self, step: &Step) -> Result<Observation, String> {
        if let Action::Call(Call::Execute(name) | Call::Submit(name)) = &step.action {
            self.tasks.insert(name.clone(), Arc::default());
        }
        let mut pending = None;
        let mut held = true;
        match &step.action {
            Action::Advance(by) => self.world.advance(*by)?,
            Action::RefuseThreads => self.spawner.refusing.store(true, SeqCst),
            Action::AllowThreads => self.spawner.refusing.store(false, SeqCst),
            Action::Release(name) => held = self.tasks[name].order(Order::Finish),
            Action::Panic(name) => held = self.tasks[name].order(Order::Panic),
            Action::Call(what) => {
                let reply = Arc::<OnceLock<Reply>>::clone(pending.insert(Arc::default()));
                let (pool, tasks, what) = (self.pool.handle(), self.tasks.clone(), what.clone());
                let make_call = move || {
                    let given = catch_ordered(|| call(&pool, &tasks, what));
                    reply.get_or_init(|| given.unwrap_or(Word::Panicked.into()));
                };
                match &step.by {
                    Some(by) => held = self.tasks[by].order(Order::Call(Box::new(make_call))),
                    None => drop(self.world.spawn(make_call)),
                }
            }
        }
        self.world.await_rest()?;
        self.order_all_held(|| Order::LookForInterrupt)?;
        Ok(self.observe(match pending {
            _ if !held => Word::NotHeld.into(),
            Some(reply) => reply.get().cloned().unwrap_or(Word::Blocked.into()),
            None => Word::Ok.into(),
        }))
    }

    /// Tells how many tasks took the order.
    fn order_all_held(&self, order: fn() -> Order) -> Result<usize, String> {
        let held = self
            .tasks
            .values()
            .filter(|task| task.order(order()))
            .count();
        self.world.await_rest().map(|()| held)
    }

    fn observe(&self, result: Reply) -> Observation {
        let stats = self.pool.stats();
        let calls = |hook: Hook| Some(self.hook_calls[hook as usize].load(SeqCst));
        let tasks = || self.tasks.iter().map(|(name, task)| (name.clone(), task));
        let interrupted = tasks().filter(|(_, task)| task.record().saw_interrupt);
        Observation {
            result: Some(result),
            state: match self.pool.state() {
                RunState::Running => Some(State::Running),
                RunState::Shutdown => Some(State::Shutdown),
                RunState::Stop => Some(State::Stop),
                RunState::Tidying => None,
                RunState::Terminated => Some(State::Terminated),
            },
            threads: Some(stats.threads),
            active: Some(stats.active),
            largest: Some(stats.largest),
            queued: Some(stats.queued),
            completed: Some(stats.completed),
            panicked: Some(stats.panicked),
            rejected: Some(stats.rejected),
            discarded: Some(stats.discarded),
            spawned: Some(self.spawner.spawned.load(SeqCst)),
            before_hooks: calls(Hook::Before),
            after_hooks: calls(Hook::After),
            terminated_hooks: calls(Hook::Terminated),
            interrupted: Some(interrupted.map(|(name, _)| name).collect()),
            tasks: tasks()
                .map(|(name, task)| (name, task.record().status()))
                .collect(),
            handles: tasks()
                .filter_map(|(name, task)| Some((name, task.resolution()?)))
                .collect(),
        }
    }

    /// Shuts down and ends every task. Whatever the case did, nothing may be left (G1, G5, G7).
    fn finish(&mut self) -> Result<(), String> {
        self.step(&Step {
            action: Action::Call(Call::Shutdown),
            by: None,
            expect: None,
            java: None,
        })?;
        for task in self.tasks.values() {
            let job = task.record().returned.take();
            drop(job);
        }
        self.world.await_rest()?;
        while self.order_all_held(|| Order::Finish)? > 0 {}
        let seen = self.observe(Word::Ok.into());
        let ended = matches!(seen.state, Some(State::Terminated))
            && seen.terminated_hooks == Some(1)
            && self.world.threads() == 0
            && seen.tasks.values().all(|&task| task != Status::Waiting)
            && seen
                .handles
                .values()
                .all(|&handle| handle != Resolution::Pending);
        if ended {
            Ok(())
        } else {
            Err(format!("the pool did not end cleanly: {seen:?}"))
        }
    }
}
