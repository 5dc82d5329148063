//! A parker that spins first, for as long as spinning pays.
//!
//! It is not `thread::park`, whose token belongs to the user's code.

use std::hint::spin_loop;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::Wake;
use std::time::{Duration, Instant};

use super::yielding::{switch_time, yield_if_cheap};
use crate::platform::Parker;

const EMPTY: u32 = 0;
const TOKEN: u32 = 1;
const ASLEEP: u32 = 2;

/// Longer than waking a thread takes, even on a virtual machine. Otherwise two threads that have
/// both fallen asleep would never get back to spinning for each other.
const SPIN_TIME: Duration = Duration::from_micros(50);
/// How long a spin polls between yields. That covers a reply from another core, and is less
/// than a switch to another thread and back takes.
const POLL_TIME: Duration = Duration::from_micros(1);
/// The most parks that go straight to sleep after a fruitless spin. Every spin is fruitless if the
/// waker needs this thread's core and cannot have it.
const MAX_BACKOFF: u32 = 1023;

/// Two threads that yield to each other stay on one core, however idle the others are. It is a
/// wake-up that moves a thread, so after this many turns one of them sleeps.
const MAX_SHARED: u32 = 128;

/// Linux ends a sleep this much later than it was asked to.
const TIMER_SLACK: Duration = Duration::from_micros(50);
/// A shorter time-out may have passed before the thread sleeps, and the caller would poll.
const SHORTEST_SLEEP: Duration = Duration::from_micros(10);

/// The standard platform's parker.
#[derive(Debug, Default)]
pub struct SpinParker {
    state: AtomicU32,
    /// How many parks the last fruitless spin cost. The next doubles it, and it takes about five
    /// good ones to halve it, since a spin wastes that much more than it can save.
    backoff: AtomicU32,
    /// How many parks go straight to sleep before the next spin.
    skips: AtomicU32,
    /// How many tokens in a row came while another thread had this core. Polling would only delay the next.
    shared: AtomicU32,
    sleep: Mutex<()>,
    wake: Condvar,
}

impl SpinParker {
    fn has_token(&self) -> bool {
        self.state.load(Relaxed) == TOKEN
    }

    /// Spins for the token, if this park is one that does. The error is the time spent in vain.
    fn spin(&self, limit: Duration) -> Result<(), Duration> {
        if let Some(skips) = self.skips.load(Relaxed).checked_sub(1) {
            self.skips.store(skips, Relaxed);
            return Err(Duration::ZERO);
        }
        let (backoff, shared) = (self.backoff.load(Relaxed), self.shared.load(Relaxed));
        let poll_time = if shared > 0 {
            Duration::ZERO
        } else {
            POLL_TIME
        };
        let (began, mut spun) = (Instant::now(), Duration::ZERO);
        let mut next_yield = poll_time;
        while spun < limit {
            let before = spun;
            if before < next_yield {
                spin_loop();
                spun = began.elapsed();
            } else {
                yield_if_cheap();
                spun = began.elapsed();
                next_yield = spun + poll_time;
            }
            if spun < limit && self.has_token() {
                let shares_core = spun - before > switch_time();
                let turns = if shares_core {
                    shared % MAX_SHARED + 1
                } else {
                    0
                };
                self.shared.store(turns, Relaxed);
                self.skips.store(turns / MAX_SHARED, Relaxed);
                self.backoff.store(backoff * 7 / 8, Relaxed);
                return Ok(());
            }
        }
        self.backoff
            .store(MAX_BACKOFF.min(2 * backoff + 1), Relaxed);
        self.skips.store(backoff, Relaxed);
        Err(spun)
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
        let limit = timeout.map_or(SPIN_TIME, |timeout| timeout.min(SPIN_TIME));
        if !self.has_token()
            && let Err(spun) = self.spin(limit)
        {
            // If it returns too early for that, the caller parks again.
            let shortened = |it: Duration| it.saturating_sub(spun + TIMER_SLACK);
            self.sleep(timeout.map(|it| shortened(it).max(it.min(SHORTEST_SLEEP))));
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
