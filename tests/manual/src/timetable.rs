//! Plays a timetable on a pool of one worker: tasks that are all submitted at time 0, and what
//! happens to them and to the pool afterwards. Times are in ticks. `specs/time.md` has the format.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use threadwell::generic::{JoinHandle, ThreadPool, sleep};

use crate::{Manual, world};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timetable {
    pub tasks: Vec<Task>,
    pub shutdown_at: Option<u32>,
    pub stop_at: Option<u32>,
    /// When it is observed.
    pub until: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub name: String,
    pub delay: Option<u32>,
    pub repeat: Option<Repeat>,
    pub expires_after: Option<u32>,
    pub timeout: Option<u32>,
    /// How long each run sleeps, unless it is interrupted. Later runs take no time.
    #[serde(default)]
    pub takes: Vec<u32>,
    #[serde(default)]
    pub panics: bool,
    pub cancel_at: Option<u32>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    FixedRate(u32),
    FixedDelay(u32),
    /// Every attempt fails.
    Retry(Vec<u32>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seen {
    /// When each run of each task began.
    pub starts: BTreeMap<String, Vec<u32>>,
    pub handles: BTreeMap<String, Resolution>,
    /// What the stop gave back, in order. The jobs are dropped.
    #[serde(default)]
    pub returned: Vec<String>,
    pub terminated_at: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    Pending,
    Value,
    Panicked,
    Cancelled,
    TimedOut,
}

fn ticks(count: u32) -> Duration {
    Duration::from_millis(count.into())
}

fn now() -> u32 {
    world::now().as_millis() as u32
}

/// A handle, whatever its task gives.
trait Handle {
    fn cancel(&self);
    fn resolution(self: Box<Self>) -> Resolution;
}

impl<T> Handle for JoinHandle<T, Manual> {
    fn cancel(&self) {
        JoinHandle::cancel(self);
    }

    fn resolution(self: Box<Self>) -> Resolution {
        match self.is_finished().then(|| self.join()) {
            None => Resolution::Pending,
            Some(Ok(_)) => Resolution::Value,
            Some(Err(error)) if error.is_panic() => Resolution::Panicked,
            Some(Err(error)) if error.is_timed_out() => Resolution::TimedOut,
            Some(Err(_)) => Resolution::Cancelled,
        }
    }
}

impl Task {
    fn submit(&self, pool: &ThreadPool<Manual>, seen: &Arc<Mutex<Seen>>) -> Box<dyn Handle> {
        let (task, seen) = (self.clone(), seen.clone());
        seen.lock()
            .unwrap()
            .starts
            .insert(task.name.clone(), Vec::new());
        let mut takes = task.takes.into_iter();
        let mut run = move || {
            let starts = |seen: &mut Seen| {
                seen.starts
                    .entry(task.name.clone())
                    .or_default()
                    .push(now())
            };
            starts(&mut seen.lock().unwrap());
            _ = sleep::<Manual>(ticks(takes.next().unwrap_or(0)));
            if task.panics {
                std::panic::resume_unwind(Box::new(()));
            }
        };
        let limit = |limit: Option<u32>| limit.map_or(Duration::MAX, ticks);
        let mut builder = pool.task().name(self.name.clone());
        builder = builder.expires_after(limit(self.expires_after));
        builder = builder.timeout(limit(self.timeout));
        if let Some(delay) = self.delay {
            builder = builder.delay(ticks(delay));
        }
        let handle = match self.repeat.clone() {
            None => builder.submit(run),
            Some(Repeat::FixedRate(period)) => builder.at_fixed_rate(ticks(period), run),
            Some(Repeat::FixedDelay(pause)) => builder.with_fixed_delay(ticks(pause), run),
            Some(Repeat::Retry(delays)) => {
                let attempt = move || {
                    run();
                    Err::<(), _>(())
                };
                return Box::new(
                    builder
                        .retry(delays.into_iter().map(ticks), attempt)
                        .unwrap(),
                );
            }
        };
        Box::new(handle.unwrap())
    }
}

/// What the user does, after the submissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    /// The task at this place in the timetable.
    Cancel(usize),
    Shutdown,
    Stop,
}

impl Timetable {
    /// In the order of their times, up to `until`.
    pub fn calls(&self) -> Vec<(u32, Call)> {
        let tasks = self.tasks.iter().enumerate();
        let cancels = tasks.map(|(place, task)| (task.cancel_at, Call::Cancel(place)));
        let all = cancels.chain([
            (self.shutdown_at, Call::Shutdown),
            (self.stop_at, Call::Stop),
        ]);
        let mut calls = Vec::from_iter(all.filter_map(|(at, call)| Some((at?, call))));
        calls.retain(|(at, _)| *at <= self.until);
        calls.sort_unstable();
        calls
    }

    pub fn play(&self) -> Seen {
        let (_lease, seen) = (world::Lease, Arc::<Mutex<Seen>>::default());
        let end = seen.clone();
        let pool = ThreadPool::<Manual>::builder().max_threads(1);
        let pool = pool.on_terminated(move || end.lock().unwrap().terminated_at = Some(now()));
        let pool = pool.build().unwrap();
        let submit = |task: &Task| (task.submit(&pool, &seen), world::settle()).0;
        let handles = Vec::from_iter(self.tasks.iter().map(submit));
        for (at, call) in self.calls() {
            world::advance(ticks(at - now()));
            match call {
                Call::Cancel(place) => handles[place].cancel(),
                Call::Shutdown => pool.shutdown(),
                Call::Stop => {
                    let jobs = pool.shutdown_now().into_iter();
                    let names = jobs.filter_map(|job| job.name().map(String::from));
                    let names = names.collect();
                    seen.lock().unwrap().returned = names;
                }
            }
        }
        world::advance(ticks(self.until - now()));
        let mut seen = seen.lock().unwrap().clone();
        for (task, handle) in self.tasks.iter().zip(handles) {
            seen.handles.insert(task.name.clone(), handle.resolution());
        }
        drop(pool.shutdown_now());
        seen
    }
}
