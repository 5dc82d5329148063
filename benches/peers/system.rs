//! What the benchmark asks of Linux: cores that other threads keep busy, and a low priority.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

use anyhow::Result;

pub use os::lower_own_priority;
use os::{allowed_cores, confine_to};

/// While this lives, the calling thread and the processes that it starts have only a few cores,
/// and share each with a thread that never sleeps.
pub struct BusyCores {
    allowed_before: Vec<usize>,
    stop: Arc<AtomicBool>,
    spinners: Vec<JoinHandle<()>>,
}

impl BusyCores {
    /// Takes fewer cores if there are not that many.
    pub fn occupy(count: usize) -> Result<Self> {
        let mut busy = Self {
            allowed_before: allowed_cores()?,
            stop: Arc::default(),
            spinners: Vec::new(),
        };
        let cores = Vec::from_iter(busy.allowed_before.iter().copied().take(count));
        for &core in &cores {
            // A new thread inherits this.
            confine_to(&[core])?;
            let stop = Arc::clone(&busy.stop);
            let spinner = thread::spawn(move || while !stop.load(Relaxed) {});
            busy.spinners.push(spinner);
        }
        confine_to(&cores)?;
        Ok(busy)
    }
}

impl Drop for BusyCores {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        for spinner in self.spinners.drain(..) {
            spinner.join().expect("a spinner only spins");
        }
        confine_to(&self.allowed_before).expect("these cores were allowed before");
    }
}

/// How many threads this process has.
pub fn thread_count() -> usize {
    let status = fs::read_to_string("/proc/self/status").expect("/proc is mounted");
    let count = status
        .lines()
        .find_map(|line| line.strip_prefix("Threads:"));
    let count = count.and_then(|count| count.trim().parse().ok());
    count.expect("the status has a count of threads")
}

#[cfg(target_os = "linux")]
mod os {
    use anyhow::Result;
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    pub fn allowed_cores() -> Result<Vec<usize>> {
        let set = sched_getaffinity(None)?;
        Ok(Vec::from_iter(
            (0..CpuSet::MAX_CPU).filter(|&core| set.is_set(core)),
        ))
    }

    pub fn confine_to(cores: &[usize]) -> Result<()> {
        let mut set = CpuSet::new();
        cores.iter().for_each(|&core| set.set(core));
        Ok(sched_setaffinity(None, &set)?)
    }

    /// Gives the calling thread nice 19.
    pub fn lower_own_priority() -> Result<()> {
        Ok(rustix::process::setpriority_process(None, 19)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod os {
    use anyhow::{Result, bail};

    pub fn allowed_cores() -> Result<Vec<usize>> {
        bail!("only Linux can run this workload")
    }

    pub fn confine_to(_: &[usize]) -> Result<()> {
        allowed_cores().map(drop)
    }

    pub fn lower_own_priority() -> Result<()> {
        allowed_cores().map(drop)
    }
}
