//! Turns an execution's timeline into a trace. It renames and groups, and judges nothing.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use threadwell::platform::{Leave, Step as Raw, WorkerId};
use threadwell::shuttle::{Timeline, What};
use threadwell::{RunState, TaskId};

use crate::format::{Call, Header, Line, NOBODY, State, Step, Task, Thread, Trace, VERSION, Why};
use crate::workload::Workload;

/// What a workload adds to the timeline.
#[derive(Debug)]
pub enum Mark {
    /// Until `Returns`, this thread's steps belong to this call, by a caller or else by a task.
    Calls(Option<Thread>, Call),
    Returns,
    /// An observation by a caller, or else by the task on this thread.
    Sees(Option<Thread>, Step),
    GetsBack(Vec<TaskId>),
}

/// Whom one of shuttle's threads acts for.
#[derive(Default)]
struct Role {
    call: Option<(Thread, Call)>,
    worker: Option<Thread>,
}

struct Translator {
    trace: Trace,
    /// A task gets a new id from the pool each time that it tries to get in.
    tasks: HashMap<TaskId, Task>,
}

pub fn translate(workload: &Workload, timeline: &Timeline) -> Result<Trace> {
    let header = Header {
        version: VERSION,
        settings: workload.settings,
        callers: vec![Vec::new(); workload.callers as usize],
        workers: Vec::new(),
    };
    let lines = Vec::new();
    let mut translator = Translator {
        trace: Trace { header, lines },
        tasks: HashMap::new(),
    };
    let mut roles = HashMap::<_, Role>::new();
    for event in timeline.events() {
        let role = roles.entry(event.thread).or_default();
        match &event.what {
            What::Step(step) => translator.step(role, *step),
            What::Note(note) => translator.mark(role, note.get().context("a foreign note")?),
            _ => Ok(()),
        }
        .with_context(|| format!("{event:?} in this execution:\n{timeline}"))?;
    }
    Ok(translator.trace)
}

impl Role {
    fn thread(&self) -> Result<Thread> {
        let caller = self.call.map(|(caller, _)| caller);
        caller.or(self.worker).context("nobody's step")
    }
}

impl Translator {
    fn worker(&self, id: WorkerId) -> Thread {
        (self.trace.header.callers.len() as u64 + 1 + id.0) as Thread
    }

    fn task(&self, id: TaskId) -> Result<Task> {
        self.tasks.get(&id).copied().context("an unknown task")
    }

    fn calls_of(&mut self, thread: Thread) -> &mut Vec<Call> {
        let (header, index) = (&mut self.trace.header, thread as usize - 1);
        let Some(worker) = index.checked_sub(header.callers.len()) else {
            return &mut header.callers[index];
        };
        let workers = header.workers.len().max(worker + 1);
        header.workers.resize(workers, Vec::new());
        &mut header.workers[worker]
    }

    fn last_step(&mut self, thread: Thread) -> Option<&mut Step> {
        let mut lines = self.trace.lines.iter_mut();
        Some(&mut lines.rfind(|line| line.thread == thread)?.step)
    }

    fn mark(&mut self, role: &mut Role, mark: &Mark) -> Result<()> {
        match mark {
            Mark::Calls(caller, call) => {
                let thread = caller.map_or_else(|| role.thread(), Ok)?;
                self.calls_of(thread).push(*call);
                role.call = Some((thread, *call));
            }
            Mark::Returns => role.call = None,
            // The read may lie some steps back. A flag that was clear then was clear at `Began`.
            Mark::Sees(None, step @ Step::Saw { interrupted: false }) => {
                let (thread, step) = (role.thread()?, step.clone());
                let lines = &mut self.trace.lines;
                let began = lines.iter().rposition(|line| line.thread == thread);
                lines.insert(
                    began.context("no task has begun")? + 1,
                    Line { thread, step },
                );
            }
            Mark::Sees(caller, step) => self.trace.lines.push(Line {
                thread: caller.map_or_else(|| role.thread(), Ok)?,
                step: step.clone(),
            }),
            Mark::GetsBack(ids) => {
                let tasks = ids.iter().map(|&id| self.task(id)).collect::<Result<_>>()?;
                self.mark(role, &Mark::Sees(None, Step::Returned { tasks }))?;
            }
        }
        Ok(())
    }

    fn step(&mut self, role: &mut Role, raw: Raw) -> Result<()> {
        match (raw, role.call) {
            (Raw::Started(id) | Raw::Locked(id), None) => {
                role.worker.get_or_insert(self.worker(id));
            }
            (Raw::Queued(id) | Raw::Grow(id, _), Some((_, Call::Execute(submission)))) => {
                self.tasks.insert(id, submission.task);
            }
            (Raw::Waits(_) | Raw::OpenedWindow(_), _) => return Ok(()),
            _ => {}
        }
        let thread = role.thread()?;
        if !self.amend(thread, raw)? {
            let step = self.rename(raw)?;
            self.trace.lines.push(Line { thread, step });
        }
        Ok(())
    }

    /// Folds in what only goes on with the thread's last line, and tells whether `raw` was such.
    fn amend(&mut self, thread: Thread, raw: Raw) -> Result<bool> {
        match raw {
            Raw::Inline(_) => {}
            Raw::Woke(id) => {
                let worker = self.worker(id);
                match self.last_step(thread) {
                    Some(
                        Step::Queued { woke, .. }
                        | Step::Evicted { woke, .. }
                        | Step::Took { woke, .. }
                        | Step::Left { woke, .. },
                    ) if *woke == NOBODY => *woke = worker,
                    other => bail!("a wake-up after {other:?}"),
                }
            }
            Raw::Evicted(id) => {
                let victim = self.task(id)?;
                match self.last_step(thread) {
                    Some(Step::Evicted { victims, .. }) => victims.push(victim),
                    Some(full @ Step::Full {}) => {
                        *full = Step::Evicted {
                            task: 0,
                            victims: vec![victim],
                            woke: NOBODY,
                        }
                    }
                    other => bail!("an eviction after {other:?}"),
                }
            }
            Raw::Queued(id) => {
                let queued = self.task(id)?;
                let Some(Step::Evicted { task: task @ 0, .. }) = self.last_step(thread) else {
                    return Ok(false);
                };
                *task = queued;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[rustfmt::skip]
    fn rename(&self, raw: Raw) -> Result<Step> {
        let woke = NOBODY;
        Ok(match raw {
            Raw::Queued(id) => Step::Queued { task: self.task(id)?, woke },
            Raw::Grow(id, limit) => Step::Grow { task: self.task(id)?, limit },
            Raw::AwaitSpawn => Step::AwaitSpawn {},
            Raw::Full => Step::Full {},
            Raw::RefusedShutDown => Step::RefusedShutDown {},
            Raw::RefusedNoThread => Step::RefusedNoThread {},
            Raw::Withdrawn(id) => Step::Withdrawn { task: self.task(id)? },
            Raw::CasFailed => Step::CasFailed {},
            Raw::Reserved(count) => Step::Reserved { count },
            Raw::NotReserved => Step::NotReserved {},
            Raw::Registered(id) => Step::Registered { worker: self.worker(id) },
            Raw::NotRegistered => Step::NotRegistered {},
            Raw::Enrolled(id) => Step::Enrolled { worker: self.worker(id) },
            Raw::SpawnRefused(id) => Step::SpawnRefused { worker: self.worker(id) },
            Raw::RolledBack => Step::RolledBack {},
            Raw::Started(id) => Step::Started { worker: self.worker(id) },
            Raw::Locked(_) => Step::Locked {},
            Raw::Unlocked(_) => Step::Unlocked {},
            Raw::Took(_, id) => Step::Took { task: self.task(id)?, woke },
            Raw::Finished(id) => Step::Finished { task: self.task(id)? },
            Raw::Idle(_) => Step::Idle {},
            Raw::Left(_, Leave::AboveMax) => Step::Left { why: Why::AboveMax, woke },
            Raw::Left(_, Leave::Closed) => Step::Left { why: Why::Closed, woke },
            Raw::Left(_, Leave::TimedOut) => Step::Left { why: Why::TimedOut, woke },
            Raw::Replaced(_) => Step::Replaced {},
            Raw::Unregistered(id) => Step::Unregistered { worker: self.worker(id) },
            Raw::TryLockWon(id) => Step::TryLockWon { worker: self.worker(id) },
            Raw::TryLockLost(id) => Step::TryLockLost { worker: self.worker(id) },
            Raw::Interrupted(id) => Step::Interrupted { worker: self.worker(id) },
            Raw::Configured(core, max) => Step::Configured { core, max },
            Raw::Advanced(RunState::Shutdown) => Step::Advanced { to: State::Shutdown },
            Raw::Advanced(RunState::Stop) => Step::Advanced { to: State::Stop },
            Raw::Advanced(RunState::Tidying) => Step::Advanced { to: State::Tidying },
            Raw::Advanced(RunState::Terminated) => Step::Advanced { to: State::Terminated },
            _ => bail!("the trace format has no line for this step"),
        })
    }
}
