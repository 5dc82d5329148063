//! A parker that spins first, for as long as spinning pays.
//!
//! It is not `thread::park`, whose token belongs to the user's code.

use std::hint::spin_loop;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::Wake;
use std::thread;
use std::time::{Duration, Instant};

use crate::platform::Parker;

const EMPTY: u32 = 0;
const TOKEN: u32 = 1;
const ASLEEP: u32 = 2;

/// Longer than waking a thread takes, even on a virtual machine. Otherwise two threads that have
/// both fallen asleep would never get back to spinning for each other.
const SPIN_TIME: Duration = Duration::from_micros(50);
/// After `n` fruitless spins in a row, only one park in 2^n spins, up to this `n`.
const MAX_MISSES: u32 = 7;

/// The standard platform's parker.
#[derive(Debug, Default)]
pub struct SpinParker {
    state: AtomicU32,
    misses: AtomicU32,
    parks: AtomicU32,
    sleep: Mutex<()>,
    wake: Condvar,
}

impl SpinParker {
    fn spin(&self, limit: Duration) {
        let (misses, parks) = (self.misses.load(Relaxed), self.parks.load(Relaxed));
        self.parks.store((parks + 1) % (1 << MAX_MISSES), Relaxed);
        if parks % (1 << misses) != 0 {
            return;
        }
        let began = Instant::now();
        while began.elapsed() < limit {
            for _ in 0..8 {
                if self.state.load(Relaxed) == TOKEN {
                    return self.misses.store(0, Relaxed);
                }
                spin_loop();
            }
            // The thread that would wake this one may be waiting for this core.
            thread::yield_now();
        }
        self.misses.store(MAX_MISSES.min(misses + 1), Relaxed);
    }

    fn sleep(&self, timeout: Option<Duration>) {
        let guard = self.sleep.lock().unwrap_or_else(PoisonError::into_inner);
        if self
            .state
            .compare_exchange(EMPTY, ASLEEP, SeqCst, SeqCst)
            .is_ok()
        {
            match timeout {
                Some(timeout) => drop(self.wake.wait_timeout(guard, timeout)),
                None => drop(self.wake.wait(guard)),
            }
        }
    }
}

impl Parker for SpinParker {
    fn park(&self, timeout: Option<Duration>) {
        self.spin(timeout.map_or(SPIN_TIME, |timeout| timeout.min(SPIN_TIME)));
        if self.state.load(Relaxed) != TOKEN {
            self.sleep(timeout);
        }
        self.state.swap(EMPTY, SeqCst);
    }
}

impl Wake for SpinParker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.swap(TOKEN, SeqCst) == ASLEEP {
            // The sleeper holds the mutex until it waits, so the signal cannot come too early.
            drop(self.sleep.lock());
            self.wake.notify_one();
        }
    }
}
