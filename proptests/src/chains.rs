//! Chains of continuations over two pools, against a model of where each task is. The pools are read
//! through their snapshots. Each has one worker, and room for one task more.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use proptest::{collection::vec, prelude::*, sample::Index};
use threadwell::generic::{CancelHandle, JoinHandle, ThreadPool};
use threadwell::{JoinError, RunState, TaskSnapshot};
use threadwell_manual::{Manual, world};

#[derive(Clone, Copy, Debug)]
enum Op {
    Submit(usize),
    Then(usize, Index),
    /// Lets the pool's running task end.
    Finish(usize),
    Cancel(Index),
    Shutdown(usize),
    /// The jobs are dropped.
    Stop(usize),
}

fn op() -> impl Strategy<Value = Op> {
    let pool = || 0..2_usize;
    prop_oneof![
        8 => pool().prop_map(Op::Submit),
        20 => (pool(), any::<Index>()).prop_map(|(pool, task)| Op::Then(pool, task)),
        10 => pool().prop_map(Op::Finish),
        5 => any::<Index>().prop_map(Op::Cancel),
        1 => pool().prop_map(Op::Shutdown),
        1 => pool().prop_map(Op::Stop),
    ]
}

#[derive(Default)]
struct PoolModel {
    closed: bool,
    running: Option<usize>,
    queue: VecDeque<usize>,
    /// Each continuation, and the task before it.
    held: Vec<(usize, usize)>,
}

#[derive(Default)]
struct Model {
    pools: [PoolModel; 2],
    before: Vec<Option<usize>>,
    /// Once a task has ended: how many in a row have run up to it, which is 0 if it was cancelled.
    ended: Vec<Option<u32>>,
}

impl Model {
    fn accept(&mut self, pool: usize, before: Option<usize>) -> bool {
        let (pool, task) = (&mut self.pools[pool], self.ended.len());
        match before {
            _ if pool.closed => return false,
            None if !pool.queue.is_empty() => return false,
            Some(before) if self.ended[before].is_none() => pool.held.push((task, before)),
            _ => pool.queue.push_back(task),
        }
        self.before.push(before);
        self.ended.push(None);
        true
    }

    fn end(&mut self, task: usize, links: u32) {
        self.ended[task] = Some(links);
        for pool in &mut self.pools {
            pool.queue.retain(|&other| other != task);
            pool.held.retain(|&(other, _)| other != task);
            let due = pool.held.extract_if(.., |&mut (_, before)| before == task);
            pool.queue.extend(due.map(|(next, _)| next));
        }
    }

    fn finish(&mut self, pool: usize) -> Option<usize> {
        let task = self.pools[pool].running.take()?;
        let before = self.before[task].and_then(|before| self.ended[before]);
        self.end(task, before.unwrap_or(0) + 1);
        Some(task)
    }

    fn cancel(&mut self, task: usize) -> bool {
        let runs = self.pools.iter().any(|pool| pool.running == Some(task));
        if !runs && self.ended[task].is_none() {
            self.end(task, 0);
        }
        self.ended[task] == Some(0)
    }

    fn stop(&mut self, pool: usize) -> Vec<usize> {
        let pool = &mut self.pools[pool];
        pool.closed = true;
        let held = pool.held.drain(..).map(|(task, _)| task);
        let jobs: Vec<_> = pool.queue.drain(..).chain(held).collect();
        jobs.iter().for_each(|&task| self.end(task, 0));
        jobs
    }

    fn settle(&mut self) {
        for pool in &mut self.pools {
            pool.running = pool.running.or_else(|| pool.queue.pop_front());
        }
    }
}

struct Task {
    /// Until a continuation takes it.
    handle: Option<JoinHandle<u32, Manual>>,
    stop: CancelHandle<Manual>,
    may_end: Arc<AtomicBool>,
}

struct System {
    model: Model,
    tasks: Vec<Task>,
    pools: Vec<ThreadPool<Manual>>,
}

impl System {
    fn add(&mut self, pool: usize, before: Option<usize>) {
        let may_end = Arc::new(AtomicBool::new(false));
        let told = may_end.clone();
        let body = move |before: Result<u32, JoinError>| {
            world::wait_for(|| told.load(Relaxed).then_some(()));
            before.unwrap_or(0) + 1
        };
        let handle = match before {
            None => self.pools[pool].submit(move || body(Ok(0))).ok(),
            Some(before) => {
                let slot = &mut self.tasks[before].handle;
                let next = slot.take().unwrap().then(&self.pools[pool], body);
                next.map_err(|error| *slot = Some(error.into_handle())).ok()
            }
        };
        assert_eq!(handle.is_some(), self.model.accept(pool, before));
        self.tasks.extend(handle.map(|handle| Task {
            stop: handle.cancel_handle(),
            handle: Some(handle),
            may_end,
        }));
    }

    fn perform(&mut self, op: Op) {
        let tails = (0..self.tasks.len()).filter(|&task| self.tasks[task].handle.is_some());
        let tails: Vec<_> = tails.collect();
        match op {
            Op::Then(..) | Op::Cancel(_) if tails.is_empty() => {}
            Op::Submit(pool) => self.add(pool, None),
            Op::Then(pool, task) => self.add(pool, Some(*task.get(&tails))),
            Op::Finish(pool) => {
                if let Some(task) = self.model.finish(pool) {
                    self.tasks[task].may_end.store(true, Relaxed);
                }
            }
            Op::Cancel(task) => {
                let task = task.index(self.tasks.len());
                assert_eq!(self.tasks[task].stop.cancel(), self.model.cancel(task));
            }
            Op::Shutdown(pool) => {
                self.model.pools[pool].closed = true;
                self.pools[pool].shutdown();
            }
            Op::Stop(pool) => {
                let (jobs, expected) = (self.pools[pool].shutdown_now(), self.model.stop(pool));
                let expected = expected.iter().map(|&task| self.tasks[task].stop.id());
                assert!(jobs.iter().map(|job| job.id()).eq(expected));
            }
        }
        world::settle();
        self.model.settle();
        self.compare();
    }

    fn compare(&self) {
        let number = |id| self.tasks.iter().position(|it| it.stop.id() == id).unwrap();
        let numbers = |tasks: &[TaskSnapshot]| Vec::from_iter(tasks.iter().map(|it| number(it.id)));
        for (pool, model) in self.pools.iter().zip(&self.model.pools) {
            let seen = pool.snapshot();
            assert_eq!(numbers(&seen.running), model.running.as_slice());
            assert_eq!(model.queue, numbers(&seen.waiting));
            let link = |task: &TaskSnapshot| (number(task.id), number(task.waits_for[0]));
            assert_eq!(Vec::from_iter(seen.scheduled.iter().map(link)), model.held);
            let counts = (seen.stats.queued, seen.stats.scheduled);
            assert_eq!(counts, (model.queue.len(), model.held.len()));
            let done = model.closed && model.running.is_none() && model.held.is_empty();
            assert_eq!(seen.state == RunState::Terminated, done);
        }
        for (task, ended) in self.tasks.iter().zip(&self.model.ended) {
            assert_eq!(task.stop.is_finished(), ended.is_some());
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn continuations_and_snapshots_follow_the_model(ops in vec(op(), 0..60)) {
        let _world = world::Lease;
        let pool = |_| ThreadPool::builder().core_threads(1).queue_capacity(1).build().unwrap();
        let pools = (0..2).map(pool).collect();
        let mut system = System { model: Model::default(), tasks: Vec::new(), pools };
        ops.into_iter().for_each(|op| system.perform(op));
        while let Some(pool) = system.model.pools.iter().position(|it| it.running.is_some()) {
            system.perform(Op::Finish(pool));
        }
        for (task, ended) in system.tasks.into_iter().zip(system.model.ended) {
            let links = task.handle.map(|handle| handle.join().unwrap_or(0));
            assert!(ended.is_some() && (links.is_none() || links == ended));
        }
    }
}
