//! The pool's methods behind each step that calls it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use threadwell::generic::PoolHandle;
use threadwell::{Job, RejectReason, Rejected, WaitError};

use crate::observation::{Reply, Resolution, Status, Word};
use crate::platform::Watched;
use crate::step::Call;
use crate::task::Task;

pub type Tasks = BTreeMap<String, Arc<Task>>;

pub fn call(pool: &PoolHandle<Watched>, tasks: &Tasks, call: Call) -> Reply {
    match call {
        Call::Execute(name) => {
            let task = &tasks[&name];
            return admit(task, || pool.execute(task.body()));
        }
        Call::Submit(name) => {
            let task = &tasks[&name];
            return admit(task, || {
                pool.submit(task.body()).map(|handle| task.keep(handle))
            });
        }
        Call::Join(name) => {
            return Reply::Word(match tasks[&name].join() {
                Some(Resolution::Value) => Word::Value,
                Some(Resolution::Panicked) => Word::Panicked,
                Some(Resolution::Cancelled) => Word::Cancelled,
                Some(Resolution::Pending) | None => Word::NotHeld,
            });
        }
        Call::Cancel(name) => {
            return tasks[&name]
                .cancel()
                .map_or(Word::NotHeld.into(), Reply::NeverRuns);
        }
        Call::RunReturned(name) => return with_returned(&tasks[&name], Job::run),
        Call::DropReturned(name) => return with_returned(&tasks[&name], drop),
        Call::Prestart => return Reply::Started(pool.prestart()),
        Call::Resize { core, max } => {
            if pool.resize(core, max).is_err() {
                return Word::Invalid.into();
            }
        }
        Call::SetKeepAlive(keep_alive) => pool.set_keep_alive(keep_alive),
        Call::SetCoreTimeout(allow) => pool.set_allow_core_timeout(allow),
        Call::SetQueueCapacity(capacity) => pool.set_queue_capacity(capacity),
        Call::Shutdown => pool.shutdown(),
        Call::ShutdownNow => {
            let jobs = pool.shutdown_now().into_iter();
            return Reply::Returned(jobs.map(|job| identify(job, tasks)).collect());
        }
        Call::AwaitTermination => match pool.await_termination(Duration::ZERO) {
            Ok(()) => {}
            Err(WaitError::TimedOut) => return Word::TimedOut.into(),
            Err(WaitError::OwnWorker) => return Word::OwnWorker.into(),
        },
    }
    Word::Ok.into()
}

fn admit(task: &Task, submission: impl FnOnce() -> Result<(), Rejected>) -> Reply {
    task.called_from_here();
    let (admission, word) = match submission().map_err(|refusal| refusal.reason()) {
        Ok(()) => (Status::Waiting, Word::Ok),
        Err(RejectReason::Full) => (Status::Refused, Word::Full),
        Err(RejectReason::ShutDown) => (Status::Refused, Word::ShutDown),
        Err(RejectReason::NoThread) => (Status::Refused, Word::NoThread),
    };
    task.record().admission = Some(admission);
    word.into()
}

/// Names a returned job: by its handle's id, or else by which task notices that it is dropped.
fn identify(job: Job, tasks: &Tasks) -> String {
    let by_id = tasks
        .iter()
        .find(|(_, task)| task.record().id == Some(job.id()));
    let (name, task) = match by_id {
        Some((name, task)) => {
            task.record().returned = Some(job);
            (name, task)
        }
        None => {
            let unstarted = |task: &Task| task.record().progress.is_none();
            let suspects: Vec<_> = tasks.iter().filter(|(_, task)| unstarted(task)).collect();
            drop(job);
            let dropped = suspects.into_iter().find(|(_, task)| !unstarted(task));
            dropped.expect("a returned job is a task that has not started")
        }
    };
    task.record().admission = Some(Status::Returned);
    name.clone()
}

fn with_returned(task: &Task, use_up: fn(Job)) -> Reply {
    let Some(job) = task.record().returned.take() else {
        return Word::NotHeld.into();
    };
    task.record().admission = None;
    task.called_from_here();
    use_up(job);
    Word::Ok.into()
}
