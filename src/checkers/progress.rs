//! Telling the user how a long check is getting on.

use alloc::{format, string::String};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use core::time::Duration;
use std::io::{self, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::{sync::Mutex, thread, time::Instant};

/// The pause between reports doubles from the first to the second.
const PAUSES: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(60)];

/// Writes past the test harness, which would keep `eprintln!` until the test fails.
pub(super) fn tell(text: &str) {
    let line = format!("{}: {text}\n", thread::current().name().unwrap_or("model"));
    _ = io::stderr().write_all(line.as_bytes());
}

#[derive(Default)]
pub(super) struct Progress {
    executions: AtomicU64,
    pass: Mutex<String>,
}

impl Progress {
    pub(super) fn begin_pass(&self, about: &str) {
        *self.pass.lock().expect("nothing panics under it") = about.into();
    }

    pub(super) fn begin_execution(&self) {
        self.executions.fetch_add(1, Relaxed);
    }

    pub(super) fn watch<T>(&self, verdict: &Receiver<T>) -> T {
        let (began, mut pause, mut before) = (Instant::now(), PAUSES[0], 0);
        loop {
            match verdict.recv_timeout(pause) {
                Err(RecvTimeoutError::Timeout) => pause = PAUSES[1].min(pause * 2),
                verdict => return verdict.expect("the checker gives a verdict"),
            }
            let (executions, seconds) = (self.executions.load(Relaxed), began.elapsed().as_secs());
            let pass = self.pass.lock().expect("nothing panics under it").clone();
            tell(&if executions == before {
                format!(
                    "still in execution {executions} after {seconds} s. A model's threads share \
                     one real thread, so a lock, channel or sleep from std stops them all"
                )
            } else {
                format!("{executions} executions in {seconds} s, now at: {pass}")
            });
            before = executions;
        }
    }
}
