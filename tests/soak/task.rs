//! A task that writes its own fate into the ledger.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};
use std::{mem, thread, time::Duration};

use fastrand::Rng;

use crate::client::Client;
use crate::ledger::{self, Id, Mark, ROLE, Role};
use crate::lifecycle::{self, World};
use crate::plan::moment;

/// What a task does on one of the pool's workers. Anywhere else it can only panic.
#[derive(Clone)]
pub enum Body {
    Empty,
    Panic,
    Yield,
    Nap,
    SleepUntilInterrupted,
    BlockUntilCallback,
    UsePool(Arc<World>),
}

/// Its closure is three words, so the pool does not box it.
pub struct Task {
    entry: Entry,
    body: Body,
}

struct Entry(Id);

impl Entry {
    fn settle(&self, fate: Mark) {
        ledger::mark(self.0, fate);
        // A job's end may cancel the rest of its group, which are no jobs.
        if ROLE.get() == Role::Heir && ledger::JOB_IN_HAND.take() {
            ledger::mark(self.0, Mark::Returned);
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.settle(Mark::Dropped);
    }
}

impl Task {
    pub fn new(body: Body) -> Self {
        let entry = Entry(ledger::open(1).start);
        Self { entry, body }
    }

    pub fn id(&self) -> Id {
        self.entry.0
    }

    pub fn run(self) -> Id {
        let (id, on_pool) = (self.id(), ROLE.get() == Role::Worker);
        let Self { entry, body } = self;
        entry.settle(match on_pool {
            true => Mark::RanOnPool,
            false => Mark::RanElsewhere,
        });
        mem::forget(entry);

        match body {
            Body::Panic => {
                ledger::mark(id, Mark::Panicked);
                panic::resume_unwind(Box::new(id));
            }
            _ if !on_pool => {}
            Body::Empty => {}
            Body::Yield => thread::yield_now(),
            Body::Nap => _ = threadwell::sleep(moment(&mut Rng::with_seed(id.into()))),
            Body::SleepUntilInterrupted => _ = threadwell::sleep(Duration::MAX).unwrap_err(),
            Body::BlockUntilCallback => {
                let (sender, receiver) = mpsc::channel();
                threadwell::on_interrupt(|| sender.send(()).unwrap(), || receiver.recv().unwrap());
            }
            Body::UsePool(world) => Client::in_task(&world, id).take_turn(),
        }
        if threadwell::interrupted() {
            let has_cause = ledger::may_be_interrupted(id) || lifecycle::is_stopping();
            assert!(has_cause, "G6: task {id} was interrupted without cause");
        }
        id
    }
}

/// Tasks with consecutive ids, made as they are asked for.
pub struct Batch<F> {
    pub ids: Range<Id>,
    body: F,
}

impl<F> Batch<F> {
    pub fn new(tasks: u32, body: F) -> Self {
        let ids = ledger::open(tasks);
        Self { ids, body }
    }
}

impl<F: FnMut() -> Body> Iterator for Batch<F> {
    type Item = Task;

    fn next(&mut self) -> Option<Task> {
        let (entry, body) = (Entry(self.ids.next()?), (self.body)());
        Some(Task { entry, body })
    }
}

impl<F> Drop for Batch<F> {
    fn drop(&mut self) {
        ledger::mark_all(self.ids.clone(), Mark::NeverMade);
    }
}

/// For code to which a task's panic may come: a submitter that runs tasks, a scope, a job.
pub fn survive(call: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(call)) {
        let &id = payload.downcast_ref().expect("only tasks panic here");
        assert!(ledger::has(id, Mark::Panicked));
    }
}
