//! The judge, which holds an execution to every guarantee that its timeline shows.
//!
//! Every model's timeline has the pool's steps, which [`replica`] replays. A generated model also
//! notes each call, reply, task and hook as a [`Fact`], and the other rules go by those.

/// Fails the execution unless the rule holds.
macro_rules! rule {
    ($holds:expr, $($rule:tt)+) => {
        if !$holds {
            return Err(format!($($rule)+));
        }
    };
}

mod admission;
mod calls;
mod facts;
mod ledger;
mod replica;
mod rest;

use threadwell::platform::Wait;

use crate::{Event, Fault, RunState, Step, Timeline, What, timeline};
use calls::Frame;
pub use facts::{Call, Change, Fact, Hook, Kind, Offer, Outcome, Patience, Reply, Settings, Task};
use ledger::Ledger;
use replica::Replica;

/// The rule that was broken, if any.
type Verdict = Result<(), String>;

#[derive(Default)]
struct Judge {
    pool: Replica,
    ledger: Ledger,
    threads: Vec<ThreadState>,
    /// A call of `shutdown_now` has returned, so it has interrupted every running task.
    stop_returned: bool,
    /// How far the furthest call of `shutdown` has got.
    shutdown: Progress,
    /// `shutdown_within` has been called, so a drop may not wait.
    may_have_given_up: bool,
    /// How many submissions have found the pool full.
    arrivals: u32,
    /// For each deferred task that has begun, its id in the queue.
    aliases: std::collections::BTreeMap<threadwell::TaskId, threadwell::TaskId>,
    /// How many more deferred tasks may begin under a new id.
    anonymous: i32,
    terminated_hooks: u32,
    freed: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    #[default]
    NotCalled,
    Called,
    TookEffect,
}

#[derive(Default)]
struct ThreadState {
    /// Its calls in progress, the innermost last. They nest where a task runs inline.
    calls: Vec<Frame>,
    /// The tasks that it is in, likewise.
    tasks: Vec<Task>,
    life: Life,
    replacement: Replacement,
    /// The task whose before hook has run here, and whose body has yet to begin.
    announced: Option<threadwell::TaskId>,
    /// The last task that it took, by its id in the queue.
    taken: Option<threadwell::TaskId>,
}

/// Whether a worker may be having itself replaced.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Replacement {
    #[default]
    None,
    Alone,
    /// Another worker was at it too, at some moment.
    Contended,
}

/// How far a thread has got through a worker's hooks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Life {
    #[default]
    NoWorker,
    Timer,
    Working,
    Stopped,
    Ended,
}

impl Judge {
    fn event(
        &mut self,
        &Event {
            thread, ref what, ..
        }: &Event,
    ) -> Verdict {
        if self.threads.len() <= thread {
            self.threads.resize_with(thread + 1, ThreadState::default);
        }
        match what {
            What::Step(step) => self.step(thread, *step),
            What::Note(note) => note.get().map_or(Ok(()), |fact| self.fact(thread, fact)),
            What::Fault(Fault::KeepAliveExpiry) => self.pool.keep_alive_ran_out(thread),
            What::WaitRanOut => self.pool.time_passed(),
            What::Returned => {
                self.threads[thread].replacement = Replacement::None;
                Ok(())
            }
            What::Ended => {
                let life = &mut self.threads[thread].life;
                rule!(*life != Life::Working, "G9: a worker runs its stop hook");
                *life = Life::Ended;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// A thread that stands in for a worker counts too.
    fn is_worker(&self, thread: usize) -> bool {
        self.pool.is_worker(thread) || self.threads[thread].life == Life::Working
    }

    fn step(&mut self, thread: usize, step: Step) -> Verdict {
        self.admission(thread, step)?;
        let priority = self.offer(thread).map(|offer| offer.priority);
        self.pool.step(thread, step, priority.unwrap_or_default())?;
        self.attribute(thread, step);
        if let Step::Took(_, task) | Step::Inline(task) = step {
            self.threads[thread].taken = Some(task);
        }
        if step == Step::Waits(Wait::Timer) {
            self.threads[thread].life = Life::Timer;
        }
        let replacement = &mut self.threads[thread].replacement;
        if let Step::Took(..) | Step::Unlocked(_) = step {
            *replacement = Replacement::None;
        }
        let alone = *replacement == Replacement::Alone && step == Step::Waits(Wait::Replacement);
        rule!(!alone, "G2: a replacement waits only for another");
        if let Step::Replaced(_) = step {
            let leaving = self
                .pool
                .replaced_threads()
                .filter(|it| self.threads[*it].life == Life::Working);
            rule!(
                leaving.count() <= 1,
                "G2: replaced threads leave one at a time"
            );
        }
        Ok(())
    }

    fn fact(&mut self, thread: usize, fact: &Fact) -> Verdict {
        match *fact {
            Fact::Built(settings) => self.pool.configure(settings),
            Fact::Calls(call) => self.call(thread, call),
            Fact::Returns(reply) => return self.reply(thread, reply),
            Fact::Made(task, kind) => {
                let parent = self.threads[thread].tasks.last().copied();
                self.ledger.open(task, kind, parent);
                if let Some(frame) = self.threads[thread].calls.last_mut() {
                    frame.tasks.push(task);
                }
            }
            Fact::MayBeCancelled(task) => self.ledger[task].cancel_called = true,
            Fact::Began(task) => return self.began(thread, task),
            Fact::Ended(task, outcome) => {
                self.threads[thread].tasks.pop();
                self.ledger[task].outcome = Some(outcome);
            }
            Fact::Dropped(task) => return self.ledger[task].drop_once(),
            Fact::Resolved(task, outcome) => return self.resolved(thread, task, outcome),
            Fact::Handed => {
                let offer = self.offer(thread).expect("a handler runs in a submission");
                self.ledger[offer.task].handed = true;
            }
            Fact::CutShort => return self.was_interrupted(thread),
            Fact::Hook(hook) => return self.hook(thread, hook),
            Fact::Anonymous => self.anonymous += 1,
            Fact::Spawns => rule!(
                self.pool.state() < RunState::Tidying,
                "G5: no thread starts after termination"
            ),
            Fact::AtRest(stats, state) => return self.at_rest(stats, state),
            Fact::Freed => self.freed = true,
        }
        Ok(())
    }

    fn hook(&mut self, thread: usize, hook: Hook) -> Verdict {
        rule!(
            self.terminated_hooks == 0,
            "G5: the terminated hook runs once, and last"
        );
        if let (Hook::Before(id), Some(taken)) = (hook, self.threads[thread].taken) {
            let deferred = self.pool.deferred_ids.contains(&id);
            let renamed = deferred != self.pool.released.contains(&taken);
            self.anonymous -= i32::from(renamed);
            rule!(
                self.anonymous >= 0,
                "G15: a deferred task keeps the id that it was accepted with"
            );
            self.aliases.extend(deferred.then_some((id, taken)));
        }
        let in_queue = |id| self.aliases.get(&id).copied().unwrap_or(id);
        let (life, announced) = {
            let thread = &mut self.threads[thread];
            (&mut thread.life, &mut thread.announced)
        };
        match hook {
            Hook::ThreadStart => {
                rule!(
                    *life == Life::NoWorker,
                    "G9: a worker runs its start hook once"
                );
                *life = Life::Working;
            }
            Hook::ThreadStop => {
                rule!(
                    *life == Life::Working,
                    "G9: the stop hook follows the start hook"
                );
                *life = Life::Stopped;
            }
            Hook::Before(id) => *announced = Some(in_queue(id)),
            Hook::After(id, outcome) => {
                self.ledger.after_hook(in_queue(id), outcome)?;
                if outcome == Outcome::Panic {
                    self.may_replace(thread);
                }
            }
            Hook::Terminated => {
                rule!(
                    self.pool.state() == RunState::Tidying,
                    "G5: the hook runs while tidying"
                );
                self.terminated_hooks += 1;
                let working = self.threads.iter().any(|it| it.life == Life::Working);
                rule!(!working, "G5: the terminated hook follows every stop hook");
            }
        }
        Ok(())
    }

    fn may_replace(&mut self, thread: usize) {
        self.threads[thread].replacement = Replacement::Alone;
        let at_it = |it: &ThreadState| it.replacement != Replacement::None;
        if self.threads.iter().filter(|it| at_it(it)).count() > 1 {
            let rivals = self.threads.iter_mut().filter(|it| at_it(it));
            rivals.for_each(|it| it.replacement = Replacement::Contended);
        }
    }

    fn replay(timeline: &Timeline) -> Self {
        let mut judge = Self::default();
        for (index, event) in timeline.events().iter().enumerate() {
            if let Err(rule) = judge.event(event) {
                let (thread, what) = (event.thread, &event.what);
                panic!("{rule}\nThat is broken by event {index}, on thread {thread}: {what:?}");
            }
        }
        judge
    }

    fn at_end(&self) -> Verdict {
        let terminated = self.pool.state() == RunState::Terminated;
        rule!(
            terminated,
            "G5: every thread has ended, and the pool has not terminated"
        );
        if self.pool.settings.is_some() {
            rule!(self.terminated_hooks == 1, "G5: the terminated hook runs");
            rule!(self.freed, "a pool that nobody holds is freed");
        }
        self.ledger.balance(&self.pool)
    }
}

/// Judges an execution of one pool, in which every thread has ended.
pub fn judge(timeline: &Timeline) {
    if let Err(rule) = Judge::replay(timeline).at_end() {
        panic!("{rule}");
    }
}

/// Judges this execution so far. That names the rule where going on would only deadlock.
pub fn judge_so_far() {
    Judge::replay(&timeline());
}
