//! The pool as a sequential program, with lists where the real one has threads and locks.

mod admission;
mod rest;
mod tasks;

use std::{collections::VecDeque, fmt, mem, time::Duration};

use threadwell::RunState;

use super::ops::{Call, Ending, Goal, Op, Order, Request, Returned, Settings, TaskNo};
use super::view::{Life, Reply, View};
use admission::Submitter;

#[derive(Clone)]
pub(crate) struct Model {
    pub(super) settings: Settings,
    pub(super) view: View,
    /// The last operation with its picks resolved, unless it had nothing to apply to.
    pub(super) last_op: Option<Op>,
    now: Duration,
    refusing_threads: bool,
    follow_ups: FollowUps,
    /// Whether a task has been let in since the shutdown.
    took_follow_up: bool,
    /// By task number, with the time at which each was made.
    requests: Vec<(Request, Duration)>,
    queue: VecDeque<TaskNo>,
    /// By priority, and then by age.
    blocked: Vec<TaskNo>,
    /// The tasks whose handles a join has used up.
    joined: Vec<TaskNo>,
    /// The workers that have a task.
    busy: Vec<Busy>,
    /// When each idle worker went idle, earliest first.
    idle: VecDeque<Duration>,
    /// The workers that are about to look for a task: new ones, and those just done with one.
    looking: usize,
    /// Whether a setter has woken all the idle workers.
    roused: bool,
    /// Threads that have been started and have yet to run.
    unborn: usize,
    /// Each watcher's goal and deadline.
    watchers: Vec<(Goal, Duration)>,
}

/// Which of their own tasks' submissions a pool that is shut down accepts (G13).
#[derive(Clone, Copy, PartialEq)]
enum FollowUps {
    All,
    Scoped,
}

#[derive(Clone, Copy)]
struct Busy {
    task: TaskNo,
    interrupted: bool,
    asleep_until: Option<Duration>,
    /// The task that it joins, or that its scope waits for.
    awaits: Option<TaskNo>,
}

impl Model {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            settings,
            view: View::default(),
            last_op: None,
            now: Duration::ZERO,
            refusing_threads: false,
            follow_ups: FollowUps::All,
            took_follow_up: false,
            requests: Vec::new(),
            queue: VecDeque::new(),
            blocked: Vec::new(),
            joined: Vec::new(),
            busy: Vec::new(),
            idle: VecDeque::new(),
            looking: 0,
            roused: false,
            unborn: 0,
            watchers: Vec::new(),
        }
    }

    pub(super) fn step(&mut self, op: Op) -> Option<Op> {
        // An operation with nothing to apply to is skipped whole, settling included.
        let mut next = self.clone();
        let when_full = self.settings.when_full;
        if !op.can_rush_in(when_full) {
            next.settle();
        }
        self.last_op = next.resolve(op);
        if let Some(op) = self.last_op {
            next.last_op = Some(op);
            next.view.pool.reply = next.perform(op);
            if !op.rushes_on(when_full) {
                next.settle();
            }
            next.count();
            *self = next;
        }
        self.last_op
    }

    fn resolve(&self, op: Op) -> Option<Op> {
        let pick = |n: usize, among: Vec<TaskNo>| among.get(n.checked_rem(among.len())?).copied();
        Some(match op {
            Op::Cancel(n, pace) => {
                // Any that waits, one that runs, or the latest, whatever has become of it.
                let all = (0..self.requests.len())
                    .rev()
                    .filter(|&task| self.has_handle(task));
                let waiting = all
                    .clone()
                    .filter(|&t| self.view.tasks[t].life == Life::Waiting);
                let running = self.busy.iter().map(|busy| busy.task);
                let others = all
                    .take(1)
                    .chain(running.filter(|&t| self.has_handle(t)).take(1));
                Op::Cancel(pick(n, waiting.chain(others).collect())?, pace)
            }
            Op::Tell(n, mut order) => {
                if let Order::Join(other) = &mut order {
                    let queued = self.queue.iter().copied();
                    *other = pick(*other, queued.filter(|&t| self.has_handle(t)).collect())?;
                }
                let awake = self
                    .busy
                    .iter()
                    .filter(|busy| busy.asleep_until.is_none() && busy.awaits.is_none());
                Op::Tell(pick(n, awake.map(|busy| busy.task).collect())?, order)
            }
            // Nothing tells a blocked submitter that threads can be had again, so whether it finds
            // out depends on wake-ups that the pool is free to make or not.
            Op::RefuseThreads(false) if !self.blocked.is_empty() => return None,
            op => op,
        })
    }

    fn perform(&mut self, op: Op) -> Reply {
        match op {
            Op::Submit(request, _) => _ = self.submit(request, Submitter::Outsider),
            Op::Cancel(task, _) => return Reply::Cancelled(self.cancel(task)),
            Op::Tell(task, order) => self.obey(task, order),
            Op::Advance(by) => self.now += by,
            Op::Prestart => return Reply::Prestarted(self.prestart()),
            Op::Resize(core, max, _) if max == 0 || core > max => return Reply::Resized(false),
            Op::Resize(core, max, _) => {
                self.configure(|settings| (settings.core, settings.max) = (core, max));
                return Reply::Resized(true);
            }
            Op::SetKeepAlive(time) => self.configure(|settings| settings.keep_alive = time),
            Op::SetCoreTimeout(allow) => self.configure(|settings| settings.core_timeout = allow),
            Op::SetCapacity(bound) => self.configure(|settings| settings.capacity = bound),
            Op::RefuseThreads(refuse) => self.refusing_threads = refuse,
            Op::WakeSpuriously => {}
            Op::Watch(goal, timeout) => {
                self.watchers.push((goal, self.now.saturating_add(timeout)));
                self.view.pool.waits.push(None);
            }
            Op::Detach => self.advance(RunState::Shutdown),
            Op::Shutdown => {
                self.follow_ups = FollowUps::Scoped;
                self.advance(RunState::Shutdown);
            }
            Op::ShutdownNow(returned) => return Reply::Returned(self.stop(returned)),
        }
        Reply::Nothing
    }

    fn configure(&mut self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.settings);
        self.roused = true;
        self.grow_for_backlog();
    }

    fn advance(&mut self, state: RunState) {
        self.view.pool.state = self.view.pool.state.max(state);
    }

    fn stop(&mut self, returned: Returned) -> Vec<TaskNo> {
        self.advance(RunState::Stop);
        self.busy.iter_mut().for_each(|b| b.interrupted = true);
        let queue = mem::take(&mut self.queue).into_iter();
        let (scoped, tasks): (Vec<_>, _) = queue.partition(|&task| self.is_scoped(task));
        // G1: their scopes run them.
        for task in scoped {
            self.view.tasks[task].interrupted = true;
            self.end(task, Ending::Return);
        }
        for &task in &tasks {
            match returned {
                Returned::Run => self.end(task, Ending::Return),
                Returned::Drop => self.drop_unrun(task),
            }
        }
        tasks
    }

    fn request(&self, task: TaskNo) -> Request {
        self.requests[task].0
    }

    fn is_scoped(&self, task: TaskNo) -> bool {
        self.request(task).call == Call::Scope
    }

    fn has_handle(&self, task: TaskNo) -> bool {
        self.had_handle(task) && !self.joined.contains(&task)
    }

    fn had_handle(&self, task: TaskNo) -> bool {
        self.request(task).call == Call::Submit && self.view.tasks[task].admission == Some(Ok(()))
    }

    fn workers(&self) -> usize {
        self.busy.len() + self.idle.len() + self.looking
    }

    fn worker_of(&mut self, task: TaskNo) -> Option<&mut Busy> {
        self.busy.iter_mut().find(|busy| busy.task == task)
    }

    fn occupy_worker(&mut self, task: TaskNo) {
        self.busy.push(Busy {
            task,
            // G6: the scope of an interrupted task has passed that on already.
            interrupted: self.view.tasks[task].interrupted,
            asleep_until: None,
            awaits: None,
        });
    }

    fn free_worker_of(&mut self, task: TaskNo) {
        self.looking += self.busy.extract_if(.., |busy| busy.task == task).count();
    }

    /// G12.
    fn count(&mut self) {
        let workers = self.workers();
        let pool = &mut self.view.pool;
        pool.live_threads = workers;
        pool.stats.threads = workers;
        pool.stats.active = self.busy.len();
        pool.stats.queued = self.queue.len();
    }
}

/// A failure prints the model as it was before the first operation.
impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.fmt(f)
    }
}
