//! What the model's threads do by themselves, until all of them wait.
//!
//! Where several may win, the manual platform lets workers go first, the longest idle before the
//! others, then submitters, then watchers.

use std::{iter, mem};

use threadwell::{Interrupted, RunState, WaitError};

use super::{Model, Submitter};
use crate::pool::ops::Goal;
use crate::pool::view::Life;

impl Model {
    pub(super) fn settle(&mut self) {
        self.settle_workers();
        // Every blocked submitter tries again, so one that the pool forgets to wake is noticed.
        while self.a_blocked_submitter_goes_on() {
            self.settle_workers();
        }
        if matches!(self.view.pool.state, RunState::Shutdown | RunState::Stop)
            && self.workers() == 0
        {
            self.advance(RunState::Terminated);
            self.view.pool.hooks.terminated += 1;
        }
        self.settle_watchers();
    }

    /// They try in order of arrival, which decides who gets a new worker and nothing else (G8).
    fn a_blocked_submitter_goes_on(&mut self) -> bool {
        let mut by_arrival = self.blocked.clone();
        by_arrival.sort_unstable();
        by_arrival.into_iter().any(|task| {
            let place = self.blocked.iter().position(|&other| other == task);
            let behind = self.blocked.split_off(place.expect("it is blocked"));
            self.admit(task, Submitter::Outsider);
            self.blocked.extend(&behind[1..]);
            !self.blocked.contains(&task)
        })
    }

    fn settle_workers(&mut self) {
        self.view.pool.hooks.thread_start += mem::take(&mut self.unborn);
        while self.workers() > self.settings.max && self.workers() > self.busy.len() {
            self.retire();
        }
        let roused = mem::take(&mut self.roused);
        while self.workers() > self.busy.len()
            && let Some(task) = self.queue.pop_front()
        {
            // G11: the most recently idle worker is the one to be woken, unless all are awake.
            let taker = if roused {
                self.idle.pop_front()
            } else {
                self.idle.pop_back()
            };
            if taker.is_none() {
                self.looking -= 1;
            }
            self.occupy_worker(task);
        }
        let newly_idle = iter::repeat_n(self.now, mem::take(&mut self.looking));
        self.idle.extend(newly_idle);
        while self.longest_idle_leaves() {
            self.retire();
        }
        self.settle_tasks();
    }

    /// G2: keep-alive neither fires early nor takes the pool below its core size.
    fn longest_idle_leaves(&self) -> bool {
        let above_floor = self.settings.core_timeout || self.workers() > self.settings.core;
        // G8: a worker stays for the submitter to whom its place is promised.
        let spare = above_floor && self.blocked.is_empty();
        let closed = match self.view.pool.state {
            RunState::Running => false,
            // G13: after one follow-up, the workers stay for more.
            RunState::Shutdown => !self.took_follow_up || self.busy.is_empty(),
            _ => true,
        };
        self.idle
            .front()
            .is_some_and(|&since| closed || (spare && self.now - since >= self.settings.keep_alive))
    }

    fn retire(&mut self) {
        if self.idle.pop_front().is_none() {
            self.looking -= 1;
        }
        self.view.pool.hooks.thread_stop += 1;
    }

    fn settle_tasks(&mut self) {
        for busy in &mut self.busy {
            let task = &mut self.view.tasks[busy.task];
            if mem::replace(&mut task.life, Life::Running) == Life::Waiting {
                self.view.pool.hooks.before += 1;
            }
            // A task that waits for another does not look.
            if busy.awaits.is_none() {
                task.interrupted = busy.interrupted;
            }
            let wakes = |until: &mut _| busy.interrupted || self.now >= *until;
            if busy.asleep_until.take_if(wakes).is_some() {
                task.slept = Some(busy.interrupted.then_some(Interrupted).map_or(Ok(()), Err));
            }
        }
    }

    fn settle_watchers(&mut self) {
        let pool = &mut self.view.pool;
        for (&(goal, deadline), wait) in self.watchers.iter().zip(&mut pool.waits) {
            let reached = match goal {
                Goal::Idle => self.busy.is_empty() && self.queue.is_empty(),
                Goal::Terminated => pool.state == RunState::Terminated,
            };
            let timed_out = (self.now >= deadline).then_some(Err(WaitError::TimedOut));
            *wait = wait.or(reached.then_some(Ok(()))).or(timed_out);
        }
    }
}
