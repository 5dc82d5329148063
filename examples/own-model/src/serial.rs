use std::collections::VecDeque;

use crate::Version;
use crate::platform::PoolHandle;
use crate::platform::sync::atomic::{AtomicBool, Ordering::SeqCst};
use crate::platform::sync::{Arc, Mutex};

/// Runs jobs on a pool, one at a time and in order.
pub struct Serial {
    pool: PoolHandle,
    jobs: Mutex<VecDeque<Box<dyn FnOnce() + Send>>>,
    draining: AtomicBool,
    version: Version,
}

impl Serial {
    pub fn new(pool: PoolHandle, version: Version) -> Arc<Self> {
        Arc::new(Self {
            pool,
            jobs: Mutex::default(),
            draining: AtomicBool::new(false),
            version,
        })
    }

    pub fn execute(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) {
        self.jobs.lock().unwrap().push_back(Box::new(job));
        if !self.draining.swap(true, SeqCst) {
            let this = self.clone();
            let task = self.pool.task().name("drain");
            task.execute(move || this.drain()).unwrap();
        }
    }

    fn drain(&self) {
        let mut jobs = self.jobs.lock().unwrap();
        while let Some(job) = jobs.pop_front() {
            drop(jobs);
            job();
            jobs = self.jobs.lock().unwrap();
        }
        if self.version == Version::Racy {
            // A job that comes now finds `draining` still set, and nobody runs it.
            drop(jobs);
        }
        self.draining.store(false, SeqCst);
    }
}
