//! The pool's methods behind each step that calls it.

use std::time::Duration;

use threadwell::generic::{PoolHandle, sleep};
use threadwell::{Job, RejectReason, Rejected, ShutdownOutcome, TaskBuilder, TaskError, WaitError};
use threadwell_manual::{Manual, world};

use super::observation::{Reply, Resolution, Status, Word};
use super::step::{Call, Ending, Options};
use super::subject::Subject;
use super::task::Task;

impl Subject {
    pub fn call(&self, call: &Call) -> Reply {
        let (pool, tasks) = (&self.pool, &self.tasks);
        match call {
            Call::Execute(name, options) => {
                let task = &tasks[name];
                let admission = match self.prepare(task, *options) {
                    Some(builder) => builder.execute(task.body()),
                    None => pool.execute(task.body()),
                };
                return admit(task, admission).into();
            }
            Call::Submit(name, options) => {
                let task = &tasks[name];
                let builder = self.prepare(task, *options);
                let admission = builder.unwrap_or(pool.task()).submit(task.body());
                return admit(task, admission.map(|handle| task.keep(handle))).into();
            }
            Call::Scope(names, body) => return self.scope(names, *body).into(),
            Call::Group(names, body) => return self.group(names, *body).into(),
            Call::Join(name) => {
                return Reply::Word(match tasks[name].join() {
                    Some(Resolution::Value) => Word::Value,
                    Some(Resolution::Panicked) => Word::Panicked,
                    Some(Resolution::Cancelled) => Word::Cancelled,
                    Some(Resolution::Pending) | None => Word::NotHeld,
                });
            }
            Call::Cancel(name) => {
                return (tasks[name].cancel()).map_or(Word::NotHeld.into(), Reply::NeverRuns);
            }
            Call::RunReturned(name) => return with_returned(&tasks[name], Job::run),
            Call::DropReturned(name) => return with_returned(&tasks[name], drop),
            Call::Sleep(time) => {
                if sleep::<Manual>(*time).is_err() {
                    return Word::Interrupted.into();
                }
            }
            Call::Prestart => return Reply::Started(pool.prestart()),
            &Call::Resize { core, max } => {
                let highest = self.history().highest_max.max(max);
                self.history().highest_max = highest;
                if pool.resize(core, max).is_err() {
                    return Word::Invalid.into();
                }
            }
            Call::SetKeepAlive(keep_alive) => pool.set_keep_alive(*keep_alive),
            Call::SetCoreTimeout(allow) => pool.set_allow_core_timeout(*allow),
            Call::SetQueueCapacity(capacity) => pool.set_queue_capacity(*capacity),
            Call::Shutdown => pool.shutdown(),
            Call::ShutdownNow => {
                self.history().may_stop = true;
                return Reply::Returned(self.receive(pool.shutdown_now()));
            }
            &Call::ShutdownWithin { grace, then } => return self.wind_down(grace, then).into(),
            Call::Drop | Call::Detach => {
                let owner = self.history().owner.take();
                match (owner, call) {
                    (None, _) => return Word::NotHeld.into(),
                    (Some(owner), Call::Detach) => owner.detach(),
                    (Some(owner), _) => drop(owner),
                }
            }
            Call::WaitIdle(timeout) => return waited(pool.wait_idle(*timeout)).into(),
            Call::AwaitTermination(timeout) => {
                return waited(pool.await_termination(*timeout)).into();
            }
        }
        Word::Ok.into()
    }

    /// Gives no builder for a task without options, so that the plain call is tested too.
    fn prepare(&self, task: &Task, options: Options) -> Option<TaskBuilder<&PoolHandle<Manual>>> {
        if let Some(ending) = options.body {
            task.end(ending);
        }
        let mut builder = options.priority.map(|it| self.pool.task().priority(it));
        if let Some(wait) = options.wait {
            builder = Some(builder.unwrap_or(self.pool.task()).wait_for_room(wait));
        }
        builder
    }

    /// Submits each task until one is refused, and gives that refusal.
    fn admit_all(
        &self,
        names: &[String],
        body: Option<Ending>,
        mut submit: impl FnMut(&String) -> Result<(), Rejected>,
    ) -> Option<Word> {
        let admit = |name| {
            // An interrupt of the caller passes down to it.
            self.tasks[name].record().targeted = true;
            body.inspect(|&ending| self.tasks[name].end(ending));
            admit(&self.tasks[name], submit(name))
        };
        names.iter().map(admit).find(|&word| word != Word::Ok)
    }

    fn scope(&self, names: &[String], body: Option<Ending>) -> Word {
        let refusal = self.pool.scope(|scope| {
            self.admit_all(names, body, |name| {
                let body = self.tasks[name].body();
                scope.task().name(name.clone()).execute(body)
            })
        });
        refusal.unwrap_or(Word::Ok)
    }

    fn group(&self, names: &[String], body: Option<Ending>) -> Word {
        let mut group = self.pool.group();
        let refusal = self.admit_all(names, body, |name| {
            let body = self.tasks[name].body();
            group.task().name(name.clone()).submit(body).map(drop)
        });
        let failure = group.join_all().into_iter().find_map(Result::err);
        refusal.unwrap_or(match failure {
            None => Word::Ok,
            Some(TaskError::Interrupted) => Word::Interrupted,
            Some(TaskError::Join(error)) if error.is_cancelled() => Word::Cancelled,
            Some(_) => Word::Panicked,
        })
    }

    fn wind_down(&self, grace: Duration, then: Duration) -> Word {
        self.history().may_stop = true;
        let report = match self.pool.shutdown_within(grace, then) {
            Ok(report) => report,
            Err(error) => return waited(Err(error)),
        };
        self.receive(report.never_started);
        match report.outcome {
            ShutdownOutcome::Drained => Word::Ok,
            ShutdownOutcome::Interrupted => Word::Interrupted,
            _ => {
                self.history().gave_up = true;
                Word::TimedOut
            }
        }
    }

    /// Names the returned jobs, and keeps those that a later step can use.
    fn receive(&self, jobs: Vec<Job>) -> Vec<String> {
        let receive = |job: Job| {
            let id = Some(job.id());
            let known = (self.tasks.iter())
                .find(|(name, task)| job.name() == Some(name) || task.record().id == id);
            let (name, task) = match known {
                Some((name, task)) => {
                    task.record().returned = Some(job);
                    (name, task)
                }
                // It is the task that notices when this thread drops it.
                None => {
                    let dropped_here =
                        |task: &Task| task.record().dropped_by == world::current_id();
                    let others = self.tasks.iter().filter(|(_, task)| !dropped_here(task));
                    let suspects: Vec<_> = others.collect();
                    drop(job);
                    let dropped = suspects.into_iter().find(|(_, task)| dropped_here(task));
                    dropped.expect("a returned job is a task that has not started")
                }
            };
            task.record().admission = Some(Status::Returned);
            task.record().was_returned = true;
            task.record().targeted = true;
            name.clone()
        };
        jobs.into_iter().map(receive).collect()
    }
}

fn waited(outcome: Result<(), WaitError>) -> Word {
    match outcome {
        Ok(()) => Word::Ok,
        Err(WaitError::OwnWorker) => Word::OwnWorker,
        Err(_) => Word::TimedOut,
    }
}

fn admit(task: &Task, admission: Result<(), Rejected>) -> Word {
    let (status, word) = match admission.map_err(|refusal| refusal.reason()) {
        Ok(()) => (Status::Waiting, Word::Ok),
        Err(RejectReason::Full) => (Status::Refused, Word::Full),
        Err(RejectReason::ShutDown) => (Status::Refused, Word::ShutDown),
        Err(RejectReason::NoThread) => (Status::Refused, Word::NoThread),
        Err(RejectReason::Interrupted) => (Status::Refused, Word::Interrupted),
        Err(other) => panic!("the cases have no word for the refusal {other:?}"),
    };
    // A stop may have returned the task before its submission did.
    task.record().admission.get_or_insert(status);
    word
}

fn with_returned(task: &Task, use_up: fn(Job)) -> Reply {
    let Some(job) = task.record().returned.take() else {
        return Word::NotHeld.into();
    };
    task.record().admission = Some(Status::Waiting);
    task.record().caller = world::current_id();
    use_up(job);
    Word::Ok.into()
}
