//! The pool under test, with all that a case has given it, and what can be seen of it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};

use threadwell::generic::{Builder, PoolHandle, ThreadPool};
use threadwell::{Growth, RunState, WhenFull};
use threadwell_manual::Manual;
use threadwell_manual::world::{self, Rank};

use super::case::{self, Case, Hook, Settings};
use super::observation::{Observation, Reply, State, Word};
use super::step::millis;
use super::task::{Task, panic_as_ordered};

pub struct Subject {
    pub pool: PoolHandle<Manual>,
    pub tasks: BTreeMap<String, Arc<Task>>,
    /// Indexed by [`Hook`].
    hook_calls: Arc<[AtomicUsize; 3]>,
    history: Mutex<History>,
}

/// What the steps have done so far.
#[derive(Default)]
pub struct History {
    /// Until `drop` or `detach` uses it up.
    pub owner: Option<ThreadPool<Manual>>,
    /// The results of the named calls.
    pub calls: BTreeMap<String, Outcome>,
    pub highest_max: usize,
    /// Whether a call that may stop the pool has begun.
    pub may_stop: bool,
    /// Whether a `shutdown_within` has timed out.
    pub gave_up: bool,
    /// The first thing to go wrong while threads ran.
    pub fault: Option<String>,
}

/// What a call or a racing thread has given so far.
#[derive(Clone)]
pub struct Outcome(Arc<Mutex<Reply>>);

impl Outcome {
    pub fn new(word: Word) -> Self {
        Self(Arc::new(Mutex::new(word.into())))
    }

    pub fn get(&self) -> Reply {
        self.0.lock().unwrap().clone()
    }

    pub fn set(&self, reply: Reply) {
        *self.0.lock().unwrap() = reply;
    }
}

impl Subject {
    pub fn new(case: &Case) -> Self {
        let hook_calls = Arc::<[AtomicUsize; 3]>::default();
        let hook = |hook: Hook| {
            let (calls, panics) = (hook_calls.clone(), case.pool.panicking_hook == Some(hook));
            move || {
                world::preempt();
                calls[hook as usize].fetch_add(1, SeqCst);
                if panics {
                    panic_as_ordered();
                }
            }
        };
        let (before, after) = (hook(Hook::Before), hook(Hook::After));
        let owner = configure(&case.pool)
            .before_task(move |_| before())
            .after_task(move |_| after())
            .on_terminated(hook(Hook::Terminated))
            .build()
            .expect("the reader has checked the sizes");
        let new_task = |name: &String| (name.clone(), Arc::default());
        Self {
            pool: owner.handle(),
            tasks: case.tasks.iter().map(new_task).collect(),
            hook_calls,
            history: Mutex::new(History {
                owner: Some(owner),
                highest_max: case.pool.max,
                ..History::default()
            }),
        }
    }

    /// Like a task's record, it must not be held across a call of the pool.
    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.try_lock().expect("the history is not in use")
    }

    pub fn hook_calls(&self, hook: Hook) -> usize {
        self.hook_calls[hook as usize].load(SeqCst)
    }

    pub fn observe(&self, result: Reply) -> Observation {
        let stats = self.pool.stats();
        let tasks = || self.tasks.iter().map(|(name, task)| (name.clone(), task));
        let interrupted = tasks().filter(|(_, task)| task.record().saw_interrupt);
        let calls = (self.history().calls.iter())
            .map(|(name, outcome)| (name.clone(), outcome.get()))
            .collect();
        Observation {
            result: Some(result),
            state: match self.pool.state() {
                RunState::Running => Some(State::Running),
                RunState::Shutdown => Some(State::Shutdown),
                RunState::Stop => Some(State::Stop),
                RunState::Terminated => Some(State::Terminated),
                // Tidying, which no pool is at rest in.
                _ => None,
            },
            threads: Some(stats.threads),
            active: Some(stats.active),
            largest: Some(stats.largest),
            queued: Some(stats.queued),
            completed: Some(stats.completed),
            panicked: Some(stats.panicked),
            rejected: Some(stats.rejected),
            discarded: Some(stats.discarded),
            spawned: Some(world::spawned(Rank::Worker)),
            before_hooks: Some(self.hook_calls(Hook::Before)),
            after_hooks: Some(self.hook_calls(Hook::After)),
            terminated_hooks: Some(self.hook_calls(Hook::Terminated)),
            interrupted: Some(interrupted.map(|(name, _)| name).collect()),
            tasks: tasks()
                .filter_map(|(name, task)| Some((name, task.record().status()?)))
                .collect(),
            handles: tasks()
                .filter_map(|(name, task)| Some((name, task.resolution()?)))
                .collect(),
            calls,
        }
    }
}

/// What the case leaves unset stays unset, so that the defaults are tested too.
fn configure(settings: &Settings) -> Builder<Manual> {
    let mut builder = ThreadPool::builder()
        .core_threads(settings.core)
        .max_threads(settings.max);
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
    builder
}
