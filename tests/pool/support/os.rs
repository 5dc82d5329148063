//! An operating system that refuses threads when a test says so.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use threadwell::{Builder, ThreadPool};

use super::{Counter, Gate, at_thread_exit};

/// Stands between a pool and the operating system: counts its threads, and refuses them on demand.
#[derive(Clone, Default)]
pub struct Os {
    refusing: Arc<AtomicBool>,
    pub attempts: Counter,
    pub started: Counter,
    /// Counted by a thread-local destructor.
    pub exited: Counter,
}

impl Os {
    pub fn refuse(&self) {
        self.refusing.store(true, SeqCst);
    }

    pub fn allow(&self) {
        self.refusing.store(false, SeqCst);
    }

    pub fn build(&self, builder: Builder) -> ThreadPool {
        self.build_scripted(builder, |_| Ok(()))
    }

    /// `script` hears of each attempt, numbered from 0, and may delay or refuse it.
    pub fn build_scripted(
        &self,
        builder: Builder,
        script: impl Fn(usize) -> io::Result<()> + Send + Sync + 'static,
    ) -> ThreadPool {
        let os = self.clone();
        let builder = builder.spawn_with(move |thread, main| {
            script(os.attempts.bump())?;
            if os.refusing.load(SeqCst) {
                return out_of_threads();
            }
            os.started.bump();
            let exited = os.exited.task();
            thread.spawn(move || {
                at_thread_exit(exited);
                main();
            })
        });
        builder.build().unwrap()
    }
}

pub fn out_of_threads<T>() -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::WouldBlock, "out of threads"))
}

/// A script that holds one attempt at `gate` and then ends it with `verdict`.
pub fn hold(
    held: usize,
    gate: &Gate,
    verdict: fn() -> io::Result<()>,
) -> impl Fn(usize) -> io::Result<()> + use<> {
    let gate = gate.clone();
    move |attempt| {
        if attempt == held {
            gate.then(verdict)()
        } else {
            Ok(())
        }
    }
}
