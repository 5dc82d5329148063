//! The tasks that the real pool is given. Each reports what happens to it, and obeys orders.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use threadwell::generic::{JoinHandle, PoolHandle, interrupted, sleep};
use threadwell::{JoinError, Rejected};
use threadwell_manual::Manual;
use threadwell_manual::world::{self, Rank, ThreadId};

use super::ops::{Call, Ending, Order, Request, TaskNo};
use super::view::{Joined, Life, TaskView};

#[derive(Default)]
pub(super) struct Record {
    pub(super) view: TaskView,
    pub(super) handle: Option<JoinHandle<TaskNo, Manual>>,
    pub(super) order: Option<Order>,
    /// The worker that it occupies.
    thread: Option<ThreadId>,
}

thread_local! {
    /// By task number. All of the manual platform's threads share it.
    pub(super) static TASKS: RefCell<Vec<Record>> = RefCell::default();
    /// The tasks whose closures have been called or dropped, in that order.
    pub(super) static CONSUMED: RefCell<Vec<TaskNo>> = RefCell::default();
}

pub(super) fn with<R>(task: TaskNo, f: impl FnOnce(&mut Record) -> R) -> R {
    TASKS.with_borrow_mut(|tasks| f(&mut tasks[task]))
}

pub(super) fn submit(pool: &PoolHandle<Manual>, request: Request) {
    let task = TASKS.with_borrow_mut(|tasks| {
        tasks.push(Record::default());
        tasks.len() - 1
    });
    let body = Body {
        task,
        pool: pool.clone(),
    };
    macro_rules! with_options {
        ($on:expr, $call:ident, $body:expr) => {{
            let builder = $on.task().priority(request.priority);
            match request.wait {
                Some(timeout) => builder.wait_for_room(timeout).$call($body),
                None => builder.$call($body),
            }
        }};
    }
    match request.call {
        Call::Execute => admitted(
            task,
            with_options!(pool, execute, || _ = body.run()).map(|()| None),
        ),
        Call::Submit => admitted(task, with_options!(pool, submit, || body.run()).map(Some)),
        Call::Scope => {
            let ended = catch_unwind(AssertUnwindSafe(|| {
                pool.scope(|scope| {
                    admitted(
                        task,
                        with_options!(scope, execute, || _ = body.run()).map(|()| None),
                    );
                });
            }));
            with(task, |record| {
                record.view.scope_ended = true;
                let panic = ended
                    .err()
                    .map(|panic| *panic.downcast().expect("the task's own panic"));
                record.view.joined = panic.map(Joined::Panic);
            });
        }
    }
}

fn admitted(task: TaskNo, admission: Result<Option<JoinHandle<TaskNo, Manual>>, Rejected>) {
    let admission = admission.map_err(|rejected| {
        assert_eq!(with(task, |record| record.view.life), Life::Waiting);
        rejected.reason()
    });
    with(task, |record| {
        record.view.admission = Some(admission.map(|handle| record.handle = handle));
    });
}

pub(super) fn joined(result: Result<TaskNo, JoinError>) -> Joined {
    match result {
        Ok(value) => Joined::Value(value),
        Err(error) if error.is_cancelled() => Joined::Cancelled,
        Err(error) => Joined::Panic(*error.into_panic().downcast().expect("the task's own panic")),
    }
}

struct Body {
    task: TaskNo,
    pool: PoolHandle<Manual>,
}

impl Body {
    fn run(self) -> TaskNo {
        with(self.task, |record| record.view.life = Life::Running);
        self.note_interrupt();
        let thread = world::current_id();
        let occupied = TASKS.with_borrow(|tasks| tasks.iter().any(|task| task.thread == thread));
        // A task that is run inline or by its caller returns at once.
        if world::current_rank() == Some(Rank::Worker) && !occupied {
            with(self.task, |record| record.thread = thread);
            let ending = self.obey();
            with(self.task, |record| record.thread = None);
            world::go_to_the_back();
            if ending == Ending::Panic {
                // Unlike `panic!`, this prints nothing.
                resume_unwind(Box::new(self.task));
            }
        }
        self.task
    }

    fn obey(&self) -> Ending {
        loop {
            let order = world::wait_for(|| {
                self.note_interrupt();
                with(self.task, |record| record.order.take())
            });
            match order {
                Order::End(ending) => return ending,
                Order::Sleep(time) => {
                    with(self.task, |record| record.view.slept = None);
                    let slept = sleep::<Manual>(time);
                    with(self.task, |record| record.view.slept = Some(slept));
                }
                Order::Submit(request) => submit(&self.pool, request),
                Order::Join(other) => {
                    let handle = with(other, |record| record.handle.take());
                    let result = joined(handle.expect("the task has a handle").join());
                    with(other, |record| record.view.joined = Some(result));
                }
            }
        }
    }

    fn note_interrupt(&self) {
        let interrupted = interrupted::<Manual>();
        with(self.task, |record| record.view.interrupted = interrupted);
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        CONSUMED.with_borrow_mut(|tasks| tasks.push(self.task));
        with(self.task, |record| {
            record.view.life = match record.view.life {
                Life::Waiting => Life::Dropped,
                Life::Running => Life::Ran,
                // G1: a second drop shows as a life that no model predicts.
                Life::Ran | Life::Dropped => Life::Waiting,
            }
        });
    }
}
