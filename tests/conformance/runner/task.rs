//! A task that, once started, does what the steps order until one of them ends it.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

use threadwell::generic::{JoinHandle, interrupted};
use threadwell::{Job, JoinError, TaskId};
use threadwell_manual::Manual;
use threadwell_manual::world::{self, ThreadId};

use super::observation::{Resolution, Status};
use super::step::Ending;

/// The payload of a panic that the case orders.
struct Ordered;

/// Panics without a message on the terminal.
pub fn panic_as_ordered() -> ! {
    panic::resume_unwind(Box::new(Ordered))
}

/// Gives `None` for a panic that the case ordered, and lets any other go on.
pub fn catch_ordered<R>(f: impl FnOnce() -> R) -> Option<R> {
    match panic::catch_unwind(AssertUnwindSafe(f)) {
        Ok(value) => Some(value),
        Err(payload) if payload.is::<Ordered>() => None,
        Err(payload) => panic::resume_unwind(payload),
    }
}

pub enum Order {
    End(Ending),
    LookForInterrupt,
    Call(Box<dyn FnOnce() + Send>),
}

/// All the threads are coroutines, so its lock must never be held across a call of the pool.
#[derive(Default)]
pub struct Task(Mutex<Record>);

#[derive(Default)]
pub struct Record {
    /// The thread that handed the task over, or runs it by hand. `None` before its submission.
    pub caller: Option<ThreadId>,
    /// What the submission gave, once it has returned.
    pub admission: Option<Status>,
    pub id: Option<TaskId>,
    handle: Option<JoinHandle<(), Manual>>,
    pub resolution: Option<Resolution>,
    pub returned: Option<Job>,
    pub was_returned: bool,
    pub saw_interrupt: bool,
    /// Whether the case has done something that may drop or interrupt this task in particular.
    pub targeted: bool,
    /// Whether the body has started and waits for an order.
    pub held: bool,
    /// How far the body got, or that it was dropped unrun.
    pub progress: Option<Status>,
    pub dropped_by: Option<ThreadId>,
    pub orders: VecDeque<Order>,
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
        let mut record = self.0.record();
        if record.progress.is_none() {
            record.progress = Some(Status::Dropped);
            record.dropped_by = world::current_id();
        }
    }
}

impl Record {
    /// `None` before its submission.
    pub fn status(&self) -> Option<Status> {
        self.caller?;
        Some(match (self.admission, self.progress) {
            // The runner itself drops a task that comes back to it.
            (Some(back @ (Status::Refused | Status::Returned)), Some(Status::Dropped)) => back,
            (admission, progress) => progress.or(admission).unwrap_or(Status::Blocked),
        })
    }
}

impl Task {
    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.0.try_lock().expect("the record is not in use")
    }

    pub fn body(self: &Arc<Self>) -> impl FnOnce() + Send + use<> {
        self.record().caller = world::current_id();
        let body = Body(self.clone());
        move || body.run()
    }

    /// Tells whether the task was there to take the order.
    pub fn order_if_held(&self, order: Order) -> bool {
        let mut record = self.record();
        if record.held {
            record.orders.push_back(order);
        }
        record.held
    }

    /// Has the task end as soon as it can, even if it has yet to start.
    pub fn end(&self, ending: Ending) {
        self.record().orders.push_back(Order::End(ending));
    }

    pub fn keep(&self, handle: JoinHandle<(), Manual>) {
        let id = handle.id();
        let mut record = self.record();
        record.id = Some(id);
        record.handle = Some(handle);
        record.resolution = Some(Resolution::Pending);
    }

    fn with_handle<R>(&self, f: impl FnOnce(&mut JoinHandle<(), Manual>) -> R) -> Option<R> {
        let mut handle = self.record().handle.take()?;
        let result = f(&mut handle);
        self.record().handle = Some(handle);
        Some(result)
    }

    pub fn cancel(&self) -> Option<bool> {
        self.record().targeted = true;
        self.with_handle(|handle| handle.cancel())
    }

    /// Gives `None` if the task has no handle.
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
        let resolution = match joined {
            Ok(()) => Resolution::Value,
            Err(error) if error.is_cancelled() => Resolution::Cancelled,
            Err(_) => Resolution::Panicked,
        };
        self.record().resolution = Some(resolution);
    }

    fn look_for_interrupt(&self) {
        let interrupted = interrupted::<Manual>();
        self.record().saw_interrupt |= interrupted;
    }

    fn run(&self) {
        let on_caller = self.record().caller == world::current_id();
        self.record().progress = Some(if on_caller {
            Status::RunningOnCaller
        } else {
            Status::Running
        });
        self.look_for_interrupt();
        loop {
            self.record().held = true;
            let order = world::wait_for(|| self.record().orders.pop_front());
            self.record().held = false;
            match order {
                Order::LookForInterrupt => self.look_for_interrupt(),
                Order::Call(call) => call(),
                Order::End(Ending::Return) => {
                    return self.record().progress = Some(Status::Finished);
                }
                Order::End(Ending::Panic) => {
                    self.record().progress = Some(Status::Panicked);
                    panic_as_ordered();
                }
            }
        }
    }
}
