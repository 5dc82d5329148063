//! A task that, once started, does what the steps order until one of them ends it.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, ThreadId};

use threadwell::generic::{JoinHandle, interrupted};
use threadwell::platform::Parker;
use threadwell::{Job, JoinError, TaskId};

use crate::observation::{Resolution, Status};
use crate::platform::Watched;
use crate::world::{Bed, panic_as_ordered};

pub enum Order {
    Finish,
    Panic,
    LookForInterrupt,
    Call(Box<dyn FnOnce() + Send>),
}

#[derive(Default)]
pub struct Task {
    record: Mutex<Record>,
    bed: Arc<Bed>,
}

#[derive(Default)]
pub struct Record {
    /// The thread that handed the task over, or runs it by hand.
    caller: Option<ThreadId>,
    /// What the submission gave, once it has returned.
    pub admission: Option<Status>,
    pub id: Option<TaskId>,
    handle: Option<JoinHandle<(), Watched>>,
    resolution: Option<Resolution>,
    pub returned: Option<Job>,
    pub saw_interrupt: bool,
    /// Whether the body has started and waits for an order.
    held: bool,
    /// How far the body got, or that it was dropped unrun.
    pub progress: Option<Status>,
    order: Option<Order>,
}

/// The closure's hold on its task, which notes when the pool lets go of it unrun.
struct Body(Arc<Task>);

impl Body {
    fn run(self) {
        self.0.run();
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        self.0.record().progress.get_or_insert(Status::Dropped);
    }
}

impl Record {
    pub fn status(&self) -> Status {
        match (self.admission, self.progress) {
            // The runner itself drops a task that comes back to it.
            (Some(back @ (Status::Refused | Status::Returned)), Some(Status::Dropped)) => back,
            (admission, progress) => progress.or(admission).unwrap_or(Status::Blocked),
        }
    }
}

impl Task {
    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap()
    }

    pub fn body(self: &Arc<Self>) -> impl FnOnce() + Send + use<> {
        let body = Body(self.clone());
        move || body.run()
    }

    pub fn called_from_here(&self) {
        self.record().caller = Some(thread::current().id());
    }

    /// Tells whether the task was there to take the order.
    pub fn order(&self, order: Order) -> bool {
        let mut record = self.record();
        if !record.held {
            return false;
        }
        record.held = false;
        record.order = Some(order);
        self.bed.wake_by_ref();
        true
    }

    pub fn keep(&self, handle: JoinHandle<(), Watched>) {
        let mut record = self.record();
        record.id = Some(handle.id());
        record.handle = Some(handle);
        record.resolution = Some(Resolution::Pending);
    }

    /// Uses the handle outside the record's lock, which the task's body and its drop take too.
    fn with_handle<R>(&self, f: impl FnOnce(&mut JoinHandle<(), Watched>) -> R) -> Option<R> {
        let mut handle = self.record().handle.take()?;
        let result = f(&mut handle);
        self.record().handle = Some(handle);
        Some(result)
    }

    pub fn cancel(&self) -> Option<bool> {
        self.with_handle(|handle| handle.cancel())
    }

    /// Gives `None` if the task never had a handle.
    pub fn join(&self) -> Option<Resolution> {
        let handle = self.record().handle.take()?;
        if self.record().resolution == Some(Resolution::Pending) {
            let joined = handle.join();
            self.resolve(joined);
        }
        self.record().resolution
    }

    /// Polls the handle, which unlike `join` leaves it there for a later `cancel`.
    pub fn resolution(&self) -> Option<Resolution> {
        if self.record().resolution == Some(Resolution::Pending) {
            let mut context = Context::from_waker(Waker::noop());
            let polled = self.with_handle(|handle| Pin::new(handle).poll(&mut context));
            if let Some(Poll::Ready(joined)) = polled {
                self.resolve(joined);
            }
        }
        self.record().resolution
    }

    fn resolve(&self, joined: Result<(), JoinError>) {
        self.record().resolution = Some(match joined {
            Ok(()) => Resolution::Value,
            Err(error) if error.is_cancelled() => Resolution::Cancelled,
            Err(_) => Resolution::Panicked,
        });
    }

    fn run(&self) {
        let on_caller = self.record().caller == Some(thread::current().id());
        self.record().progress = Some(if on_caller {
            Status::RunningOnCaller
        } else {
            Status::Running
        });
        loop {
            self.record().held = true;
            self.bed.park(None);
            let order = self
                .record()
                .order
                .take()
                .expect("only an order wakes a task");
            match order {
                Order::LookForInterrupt => self.record().saw_interrupt |= interrupted::<Watched>(),
                Order::Call(call) => call(),
                Order::Finish => return self.record().progress = Some(Status::Finished),
                Order::Panic => {
                    self.record().progress = Some(Status::Panicked);
                    panic_as_ordered();
                }
            }
        }
    }
}
