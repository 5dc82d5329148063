//! The broken platform's word, lock and parker.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::task::Wake;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use threadwell::platform::{Lock, Parker, Platform, Word};

use crate::Fault::*;
use crate::broken::{Broken, has};

pub struct BrokenWord(Mutex<WordState>);

struct WordState {
    value: u32,
    /// A store that only its own thread can see yet.
    buffered: Option<(ThreadId, u32)>,
}

impl BrokenWord {
    fn state(&self) -> MutexGuard<'_, WordState> {
        let mut state = self.0.lock().unwrap();
        let own = |store: &mut (ThreadId, u32)| store.0 == thread::current().id();
        if let Some((_, value)) = state.buffered.take_if(own) {
            state.value = value;
        }
        if has(NarrowWord) {
            state.value &= u32::MAX >> 1;
        }
        state
    }
}

impl Word for BrokenWord {
    fn new(value: u32) -> Self {
        let buffered = None;
        Self(Mutex::new(WordState { value, buffered }))
    }

    fn load(&self) -> u32 {
        self.state().value
    }

    fn store(&self, value: u32) {
        if has(BufferedStore) {
            self.state().buffered = Some((thread::current().id(), value));
        } else {
            self.state().value = value;
        }
    }

    fn compare_exchange(&self, current: u32, new: u32) -> Result<(), u32> {
        let mut state = self.state();
        if state.value != current || (has(WeakExchange) && new == 1 << 20) {
            return Err(state.value);
        }
        if has(SplitExchange) {
            drop(state);
            thread::sleep(Duration::from_micros(1));
            state = self.state();
        }
        state.value = new;
        Ok(())
    }
}

pub struct BrokenLock<T> {
    mutex: Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: a mutex guards the value. The fault that takes it away is refused by a clause that makes
// only shared references, to an atomic.
unsafe impl<T: Send> Sync for BrokenLock<T> {}

pub struct BrokenGuard<'a, T> {
    value: &'a UnsafeCell<T>,
    _held: Option<MutexGuard<'a, ()>>,
}

impl<T> Deref for BrokenGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: as for `Sync`.
        unsafe { &*self.value.get() }
    }
}

impl<T> DerefMut for BrokenGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `Sync`.
        unsafe { &mut *self.value.get() }
    }
}

impl<T: Send> Lock<T> for BrokenLock<T> {
    type Guard<'a>
        = BrokenGuard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        Self {
            mutex: Mutex::new(()),
            value: value.into(),
        }
    }

    fn lock(&self) -> BrokenGuard<'_, T> {
        static GLOBAL: Mutex<()> = Mutex::new(());
        let mutex = if has(GlobalLock) {
            &GLOBAL
        } else {
            &self.mutex
        };
        while has(LockParks) && mutex.try_lock().is_err() {
            Broken::parker().park(Some(Duration::from_millis(1)));
        }
        BrokenGuard {
            value: &self.value,
            _held: (!has(NoExclusion)).then(|| mutex.lock().unwrap()),
        }
    }

    fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

#[derive(Default)]
pub struct BrokenParker {
    token: Mutex<bool>,
    signal: Condvar,
}

impl Parker for BrokenParker {
    fn park(&self, mut timeout: Option<Duration>) {
        if has(DeadlineOverflows) {
            timeout = timeout.map(|timeout| (Instant::now() + timeout) - Instant::now());
        }
        let timeout = timeout.filter(|_| !has(TimeoutIgnored));
        let mut token = self.token.lock().unwrap();
        *token &= !has(NoToken);
        let timeout = timeout.unwrap_or(Duration::MAX);
        let waited = self.signal.wait_timeout_while(token, timeout, |set| !*set);
        *waited.unwrap().0 = false;
    }
}

impl Wake for BrokenParker {
    fn wake(self: Arc<Self>) {
        *self.token.lock().unwrap() = true;
        if !has(NoSignal) {
            self.signal.notify_all();
        }
    }
}
