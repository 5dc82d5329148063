//! A user of the pool that tells the judge of each call, reply and task. It asserts nothing itself.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use threadwell::{JoinError, Priority, Rejected, TaskBuilder};
use threadwell_loom_tests::judge::{
    Call, Change, Fact, Kind, Offer, Outcome, Patience, Reply, Task,
};
use threadwell_loom_tests::*;

use crate::world::{System, World};

#[derive(Clone)]
pub struct Actor {
    pub world: Arc<World>,
    name: &'static str,
    tasks: Arc<AtomicU32>,
}

/// What a task does between its beginning and its end.
pub enum Work<'a> {
    /// It looks for an interrupt.
    Brief,
    /// It keeps its thread until the race is over.
    Long,
    /// It panics.
    Panic,
    /// It waits for an interrupt.
    Sleep,

    /// It waits at a gate, and then does some more.
    After(Gate, Box<Work<'a>>),
    /// It uses the pool.
    Calls(Box<dyn FnOnce() + Send + 'a>),
}

/// What a task owns, and gives as its value.
pub struct Token(Task, Arc<System>);

impl Drop for Token {
    fn drop(&mut self) {
        self.1.witness(Fact::Dropped(self.0));
    }
}

pub type Body<'a> = Box<dyn FnOnce() -> Token + Send + 'a>;

/// A task that has not been submitted yet.
pub struct Draft<'a> {
    pub offer: Offer,
    pub body: Body<'a>,
}

impl Draft<'_> {
    pub fn priority(mut self, priority: Priority) -> Self {
        self.offer.priority = priority;
        self
    }

    pub fn patience(mut self, patience: Patience) -> Self {
        self.offer.patience = patience;
        self
    }
}

/// A task's body without its value.
pub fn bare(body: Body) -> impl FnOnce() + Send {
    || drop(body())
}

pub struct Handle(pub Task, pub JoinHandle<Token>);

/// What a call's result tells the judge.
pub trait Replies {
    fn reply(&self) -> Reply;
}

impl Replies for () {
    fn reply(&self) -> Reply {
        Reply::Done
    }
}

impl Replies for Reply {
    fn reply(&self) -> Reply {
        *self
    }
}

impl Replies for bool {
    fn reply(&self) -> Reply {
        Reply::Answer(*self)
    }
}

impl Replies for Vec<threadwell::Job> {
    fn reply(&self) -> Reply {
        Reply::Jobs(self.len())
    }
}

impl<T> Replies for Result<T, Rejected> {
    fn reply(&self) -> Reply {
        self.as_ref()
            .map_or_else(|it| Reply::Refused(it.reason()), |_| Reply::Done)
    }
}

impl Replies for Result<(), WaitError> {
    fn reply(&self) -> Reply {
        self.map_or_else(Reply::Failed, |()| Reply::Done)
    }
}

impl<T, U> Replies for Result<T, ThenError<U>> {
    fn reply(&self) -> Reply {
        self.as_ref()
            .map_or_else(|it| Reply::Refused(it.reason()), |_| Reply::Done)
    }
}

/// `None` is a future that was dropped unfinished.
impl<T: Replies> Replies for Option<T> {
    fn reply(&self) -> Reply {
        self.as_ref().map_or(Reply::Abandoned, T::reply)
    }
}

impl Actor {
    pub fn new(world: &Arc<World>, name: &'static str) -> Self {
        let (world, tasks) = (world.clone(), Arc::default());
        Self { world, name, tasks }
    }

    pub fn pool(&self) -> &PoolHandle {
        &self.world.pool
    }

    /// Makes a call. Gives `None` if a task's panic came out of it.
    pub fn call<T: Replies>(&self, call: Call, make: impl FnOnce() -> T) -> Option<T> {
        note(Fact::Calls(call));
        let result = match catch_unwind(AssertUnwindSafe(make)) {
            Err(panic) if !panic.is::<()>() => resume_unwind(panic),
            result => result.ok(),
        };
        let returns = Fact::Returns(result.as_ref().map_or(Reply::Panicked, T::reply));
        match call {
            Call::Await(_)
            | Call::Gather
            | Call::WaitIdle
            | Call::AwaitTermination
            | Call::Drop => {
                self.world.learn(returns);
            }
            _ => note(returns),
        }
        result
    }

    pub fn draft<'a>(&self, kind: Kind, work: Work<'a>) -> Draft<'a> {
        let task = Task(self.name, self.tasks.fetch_add(1, Relaxed));
        note(Fact::Made(task, kind));
        let (this, token) = (self.clone(), Token(task, self.world.system.clone()));
        let body = Box::new(move || {
            note(Fact::Began(task));
            let panics = this.work(task, work) == Outcome::Panic || this.panics();
            let outcome = if panics {
                Outcome::Panic
            } else {
                Outcome::Value
            };
            this.world.system.witness(Fact::Ended(task, outcome));
            panics.then(blow_up);
            token
        });
        let (priority, patience) = (Priority::NORMAL, Patience::Policy);
        let offer = Offer {
            task,
            priority,
            patience,
        };
        Draft { offer, body }
    }

    /// A task that belongs to no scope or group.
    pub fn task(&self, work: Work<'static>) -> Draft<'static> {
        self.draft(Kind::Free, work)
    }

    fn work(&self, task: Task, work: Work) -> Outcome {
        match work {
            Work::Brief => drop(self.call(Call::Interrupted(task), interrupted)),
            Work::Long => {
                self.hold();
                return self.work(task, Work::Brief);
            }
            Work::Panic => return Outcome::Panic,
            Work::Sleep => drop(self.call(Call::Sleep(task), || _ = sleep(FOREVER))),
            Work::After(gate, work) => {
                self.call(Call::Hold, || gate.wait());
                return self.work(task, *work);
            }
            Work::Calls(calls) => calls(),
        }
        Outcome::Value
    }

    /// Waits until the race is over.
    pub fn hold(&self) {
        let gate = Gate::default();
        let held = self
            .world
            .shared()
            .holds
            .as_mut()
            .map(|it| it.push(gate.clone()));
        held.and_then(|()| self.call(Call::Hold, || gate.wait()));
    }

    /// Blocks where only an interrupt's callback can reach it.
    pub fn read_socket(&self) {
        let (socket, calls) = (Gate::default(), AtomicU32::new(0));
        let close = || {
            socket.open();
            self.world.system.foreign_code();
            calls.fetch_add(1, Relaxed);
        };
        on_interrupt(close, || socket.wait());
        self.world.system.foreign_code();
        assert_eq!(
            calls.load(Relaxed),
            1,
            "G6: a callback runs once, and its task waits for it"
        );
    }

    fn panics(&self) -> bool {
        let panics = self.world.shared().panics > 0 && either(self.name);
        let left = &mut self.world.shared().panics;
        *left = left.saturating_sub(panics.into());
        panics
    }

    /// Submits `draft` in the way that `send` does, and gives what a success gave.
    pub fn offer<'a, T>(
        &self,
        draft: Draft<'a>,
        send: impl FnOnce(Body<'a>) -> Result<T, Rejected>,
    ) -> Option<T> {
        self.call(Call::Submit(draft.offer), || send(draft.body))?
            .ok()
    }

    pub fn execute(&self, work: Work<'static>) {
        self.offer(self.task(work), |body| self.pool().execute(bare(body)));
    }

    /// As [`offer`](Self::offer), for a way that gives a handle.
    pub fn submit_by(
        &self,
        draft: Draft<'static>,
        send: impl FnOnce(Body<'static>) -> Result<JoinHandle<Token>, Rejected>,
    ) -> Option<Handle> {
        let task = draft.offer.task;
        Some(Handle(task, self.offer(draft, send)?))
    }

    pub fn submit(&self, work: Work<'static>) -> Option<Handle> {
        self.submit_by(self.task(work), |body| self.pool().submit(body))
    }

    pub fn delayed(&self) -> TaskBuilder<&PoolHandle> {
        self.pool().task().delay(FINITE)
    }

    pub fn then(&self, first: Option<Handle>) -> Option<Handle> {
        self.then_do(first, Work::Brief)
    }

    /// Gives the continuation's handle or, if that is refused, the first one again.
    pub fn then_do(&self, first: Option<Handle>, work: Work<'static>) -> Option<Handle> {
        let (Handle(before, first), this) = (first?, self.clone());
        let Draft { offer, body } = self.task(work);
        let next = move |result: Result<Token, JoinError>| {
            this.resolved(before, result.as_ref().err());
            body()
        };
        Some(
            match self.call(Call::Submit(offer), || first.then(self.pool(), next))? {
                Ok(next) => Handle(offer.task, next),
                Err(refused) => Handle(before, refused.into_handle()),
            },
        )
    }

    /// Waits for a task's result in the way that `wait` does.
    pub fn resolve(&self, call: Call, task: Task, wait: impl FnOnce() -> Result<Token, JoinError>) {
        self.call(call, || {
            let result = wait();
            self.resolved(task, result.as_ref().err());
        });
    }

    pub fn resolved(&self, task: Task, error: Option<&JoinError>) {
        let outcome = match error {
            None => Outcome::Value,
            Some(error) if error.is_panic() => Outcome::Panic,
            Some(_) => Outcome::Cancelled,
        };
        self.world.learn(Fact::Resolved(task, outcome));
    }

    pub fn join(&self, handle: Option<Handle>) {
        if let Some(Handle(task, handle)) = handle {
            self.resolve(Call::Join(task), task, || handle.join());
        }
    }

    pub fn cancel(&self, Handle(task, handle): &Handle) {
        if self.call(Call::Cancel(*task), || handle.cancel()) == Some(true) {
            assert!(
                handle.is_finished(),
                "G7: a cancelled task's handle has resolved"
            );
        }
    }

    pub fn wait_for(&self, Handle(task, handle): &Handle, timeout: Duration) {
        let wait = || {
            handle
                .wait_timeout(timeout)
                .then_some(())
                .ok_or(WaitError::TimedOut)
        };
        self.call(Call::Await(*task), wait);
    }

    pub fn running(&self) -> Arc<Handle> {
        let handle = self.world.shared().running.clone();
        handle.expect("the operation needs a running task")
    }

    /// `None` once a join has taken it.
    pub fn queued(&self) -> Option<Arc<Handle>> {
        self.world.shared().queued.clone()
    }

    pub fn set(&self, change: Change) {
        let pool = self.pool();
        self.call(Call::Set(change), || match change {
            Change::Sizes(core, max) => pool.resize(core, max).unwrap(),
            Change::Capacity(capacity) => pool.set_queue_capacity(capacity),
            Change::KeepAlive(keep_alive) => pool.set_keep_alive(keep_alive),
            Change::CoreTimeout(allow) => pool.set_allow_core_timeout(allow),
        });
    }

    pub fn stop(&self) -> Vec<threadwell::Job> {
        let jobs = self.call(Call::ShutdownNow, || self.pool().shutdown_now());
        jobs.expect("it runs no task")
    }
}
