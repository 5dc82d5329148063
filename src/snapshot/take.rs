//! Taking a snapshot. It holds one part's lock at a time, and only to copy a bounded list.

use alloc::{borrow::Cow, collections::BTreeSet, format, string::String, vec, vec::Vec};
use core::{cmp::Reverse, time::Duration};

use super::{Settings, Snapshot, TaskSnapshot, ViewSnapshot};
use crate::core::Worker;
use crate::limit::Summary;
use crate::platform::{Platform, TaskId, Wait};
use crate::pool::{Listed, Listing, PoolHandle, Trigger};
use crate::sync::Frame;

/// How far into the queue it looks for tasks, past the turns of views.
const MOST_VISITS: usize = 10_000;

impl<P: Platform> PoolHandle<P> {
    /// Shows what the pool is doing, and which task waits for which. It needs no setting made
    /// beforehand, waits for no task, and works from anywhere, the pool's own tasks included.
    ///
    /// ```
    /// let pool = threadwell::ThreadPool::new(1);
    /// let own = pool.handle();
    /// let snapshot = pool.task().name("look").submit(move || own.snapshot())?.join()?;
    /// assert_eq!(snapshot.running[0].name.as_deref(), Some("look"));
    /// println!("{snapshot}");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn snapshot(&self) -> Snapshot {
        let (core, mut listing, mut queued) = (self.core(), Listing::new(), Vec::new());
        // Each look is at where tasks go from the one before, so that few are missed.
        for holder in core.holders() {
            holder.list(&mut listing);
        }
        let mut views = core.list_views();
        views.sort_by_key(|view| Reverse(view.unstarted + view.running));
        views.truncate(Listing::<P>::LIMIT);
        let mut visits = 0..MOST_VISITS;
        core.visit_queued(|number, task| {
            if task.as_turn().is_none() {
                queued.push(Listed::new(task, core.id.task(number)));
            }
            queued.len() < Listing::<P>::LIMIT && visits.next().is_some()
        });
        let (stats, workers) = (self.stats(), core.workers());
        let running: Vec<_> = workers.iter().flat_map(|it| self.running(it)).collect();

        // A task that was seen twice is where it was seen last.
        let mut seen: BTreeSet<_> = running.iter().map(|task| task.id).collect();
        let in_views = views.iter().flat_map(|view| &view.tasks).map(|it| &it.1);
        let waiting = queued.iter().chain(in_views).map(unstarted);
        let waiting = waiting.filter(|task| seen.insert(task.id));
        let waiting = waiting.take(Listing::<P>::LIMIT).collect();
        let scheduled = listing.scheduled.iter().map(scheduled);
        let scheduled = scheduled.filter(|task| seen.insert(task.id)).collect();
        Snapshot {
            pool: core.id,
            state: self.state(),
            settings: self.settings(),
            stats,
            waiting_submitters: core.in_line(),
            running,
            waiting,
            scheduled,
            views: views.iter().map(view).collect(),
        }
    }

    fn settings(&self) -> Settings {
        let settings = self.core().settings();
        Settings {
            core_threads: settings.core as usize,
            max_threads: settings.max as usize,
            keep_alive: settings.keep_alive,
            allow_core_timeout: settings.allow_core_timeout,
            queue_capacity: settings.capacity,
            growth: settings.growth(),
            when_full: self.when_full(),
            paused: settings.paused,
        }
    }

    fn running(&self, worker: &Worker<P>) -> Vec<TaskSnapshot> {
        let (plain, details) = worker.activity.read();
        let plain = plain.map(|number| Frame {
            id: self.core().id.task(number),
            name: None,
            started_at: None,
        });
        let thread = details.thread;
        let thread = thread.unwrap_or_else(|| format!("worker {}", worker.id.0));
        let mut tasks: Vec<TaskSnapshot> = Vec::new();
        for frame in plain.into_iter().chain(details.frames) {
            if let Some(outer) = tasks.last_mut() {
                outer.waits_for.push(frame.id);
            }
            let mut task = entry::<P>(frame.id, frame.name.map(Cow::into_owned), frame.started_at);
            task.thread = Some(thread.clone());
            tasks.push(task);
        }
        if let Some(innermost) = tasks.last_mut() {
            innermost.blocked_on = details.wait;
            innermost.waits_for = match (details.wait, details.awaited) {
                (Some(Wait::Task(id)), _) => vec![id],
                (Some(Wait::Tasks), Some(set)) => set.ids(Listing::<P>::LIMIT),
                _ => Vec::new(),
            };
        }
        tasks
    }
}

fn entry<P: Platform>(id: TaskId, name: Option<String>, since: Option<Duration>) -> TaskSnapshot {
    TaskSnapshot {
        id,
        name,
        age: since.map(|since| P::now().saturating_sub(since)),
        thread: None,
        due_in: None,
        blocked_on: None,
        waits_for: Vec::new(),
    }
}

fn unstarted<P: Platform>(task: &Listed<P>) -> TaskSnapshot {
    match task {
        Listed::Bare(id, name) => {
            let text = name.as_ref().map(|name| String::from(&*name.text));
            entry::<P>(*id, text, name.as_ref().map(|name| name.created_at))
        }
        Listed::Cell(task, id) => {
            let (id, label) = (task.header.id().unwrap_or(*id), task.label());
            let name = label.and_then(|label| label.name.as_deref().map(String::from));
            entry::<P>(id, name, label.and_then(|label| label.created_at))
        }
    }
}

fn view<P: Platform>(view: &Summary<Listed<P>>) -> ViewSnapshot {
    ViewSnapshot {
        limit: view.rule.limit,
        paused: view.rule.paused,
        keys: view.keys,
        running: view.running,
        backlog: view.unstarted,
        waiting: view.tasks.iter().map(|it| unstarted(&it.1).id).collect(),
    }
}

fn scheduled<P: Platform>((task, trigger): &(Listed<P>, Trigger<P>)) -> TaskSnapshot {
    let mut task = unstarted(task);
    match trigger {
        Trigger::End(antecedent) => task.waits_for.extend(antecedent.header.id()),
        Trigger::Time(due) => task.due_in = Some(due.time_left::<P>()),
    }
    task
}
