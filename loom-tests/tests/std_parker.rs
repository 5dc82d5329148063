//! The standard platform's parker, compiled from its own source against the checker's primitives.
//!
//! This crate poses as `std` for that file. Its clock lets a spin go four rounds, and a timed wait
//! either returns at once or lasts until it is signalled.

#![no_std]

extern crate self as std;
extern crate std as real;

#[path = "../../src/std_platform/parker.rs"]
mod parker;

#[cfg(loom)]
use loom as checker;
use real::task;
#[cfg(not(loom))]
use shuttle as checker;
use threadwell::platform;

mod hint {
    pub fn spin_loop() {}
}

mod yielding {
    pub fn yield_if_cheap() {}

    pub fn switch_time() -> core::time::Duration {
        core::time::Duration::from_micros(1)
    }
}

mod time {
    use core::cell::Cell;
    pub use core::time::Duration;

    pub struct Instant(Cell<Duration>);

    impl Instant {
        pub fn now() -> Self {
            Self(Cell::default())
        }

        pub fn elapsed(&self) -> Duration {
            self.0.update(|time| time + Duration::from_micros(8));
            self.0.get()
        }
    }
}

mod sync {
    pub use real::sync::{Arc, PoisonError};
    use real::{sync::LockResult, time::Duration};

    use crate::checker::sync::{self, MutexGuard};
    pub use crate::checker::sync::{Mutex, atomic};

    #[derive(Debug, Default)]
    pub struct Condvar(sync::Condvar);

    type Guard<'a> = MutexGuard<'a, ()>;

    impl Condvar {
        pub fn wait<'a>(&self, guard: Guard<'a>) -> LockResult<Guard<'a>> {
            self.0.wait(guard)
        }

        pub fn wait_timeout<'a>(&self, guard: Guard<'a>, _: Duration) -> LockResult<Guard<'a>> {
            if threadwell_loom_tests::either("timed waits run out") {
                return Ok(guard);
            }
            self.wait(guard)
        }

        pub fn notify_one(&self) {
            self.0.notify_one();
        }
    }
}

mod models {
    use real::task::Wake;
    use threadwell_loom_tests::*;

    use crate::checker::sync::atomic::{AtomicU32, Ordering::Relaxed};
    use crate::{parker::SpinParker, platform::Parker, sync::Arc};

    /// Another thread counts up and wakes this one each time. The count is relaxed, so only the
    /// token can make it visible, and a lost token is a deadlock.
    fn count_up_to(last: u32, first_timeout: Option<Duration>) {
        let shared = Arc::new((Arc::<SpinParker>::default(), AtomicU32::new(0)));
        let theirs = shared.clone();
        let waker = spawn(move || {
            for count in 1..=last {
                theirs.1.swap(count, Relaxed);
                theirs.0.wake_by_ref();
            }
        });
        shared.0.park(first_timeout);
        while shared.1.load(Relaxed) < last {
            shared.0.park(None);
        }
        waker.join();
    }

    #[test]
    fn std_parker_loses_no_token_to_its_spin_or_its_time_out() {
        let model = Model::new().preemptions(None);
        model.covers(&[G4], || count_up_to(1, Some(Duration::from_secs(1))));
    }

    #[test]
    fn std_parker_loses_neither_of_two_tokens() {
        Model::new().covers(&[G4], || count_up_to(2, None));
    }
}
