//! The pool that people write for themselves: a queue under std's `Mutex`, and a `Condvar`.

use std::collections::VecDeque;
use std::hint::black_box;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use crate::pools::{Pool, Task};

#[derive(Default)]
struct State {
    queue: VecDeque<Box<dyn FnOnce() + Send>>,
    idle: usize,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    wake: Condvar,
}

pub struct MutexPool(Arc<Shared>);

impl MutexPool {
    pub fn new(workers: usize) -> Self {
        let shared = Arc::<Shared>::default();
        for _ in 0..workers {
            let shared = Arc::clone(&shared);
            thread::spawn(move || {
                while let Some(task) = shared.next_task() {
                    task();
                }
            });
        }
        Self(shared)
    }
}

impl Shared {
    fn next_task(&self) -> Option<Box<dyn FnOnce() + Send>> {
        let mut state = self.state.lock().unwrap();
        while state.queue.is_empty() && !state.closed {
            state.idle += 1;
            state = self.wake.wait(state).unwrap();
            state.idle -= 1;
        }
        state.queue.pop_front()
    }
}

impl Pool for MutexPool {
    fn execute(&self, task: impl Task) {
        let task = Box::new(task);
        let mut state = self.0.state.lock().unwrap();
        state.queue.push_back(task);
        if state.idle > 0 {
            drop(state);
            self.0.wake.notify_one();
        }
    }

    fn read_stats(&self) {
        black_box(self.0.state.lock().unwrap().queue.len());
    }
}

impl Drop for MutexPool {
    fn drop(&mut self) {
        self.0.state.lock().unwrap().closed = true;
        self.0.wake.notify_all();
    }
}
