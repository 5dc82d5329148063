//! The standard platform's lock, compiled from its own source against the checker's primitives.
//!
//! This crate poses as `std` and as `spin` for that file. Its clock lets a waiter look twice before
//! it sleeps. The counts by which a waiter judges the others' pace say either "slow" or "brisk".

#![no_std]

extern crate self as spin;
extern crate self as std;
extern crate std as real;

#[path = "../../src/std_platform/lock.rs"]
mod lock;

use real::ops;
use threadwell::platform::{self, Platform};
use threadwell_loom_tests::Checker;

type CheckedWord = <Checker as Platform>::Word;

real::thread_local! {
    /// All the threads of a model share this, since they take turns on one real thread.
    static UNLOCKS: core::cell::Cell<Unlocks> = const { core::cell::Cell::new(Unlocks::SeeSleepers) };
}

#[derive(Clone, Copy, PartialEq)]
enum Unlocks {
    /// No sleep times out, so a missed wake-up is a deadlock.
    SeeSleepers,
    /// The worst that an unlock's unfenced load can do. A sleep times out once all threads rest.
    MissSleepers,
}

mod hint {
    pub fn spin_loop() {}
}

mod yielding {
    pub fn yield_if_cheap() {}
}

mod time {
    use core::cell::Cell;
    pub use core::time::Duration;

    pub struct Instant(Cell<Duration>);

    impl Instant {
        pub fn now() -> Self {
            Self(Cell::new(Duration::from_micros(5)))
        }

        pub fn elapsed(&self) -> Duration {
            self.0.replace(self.0.get() * 10)
        }
    }
}

mod mutex {
    use core::ops::{Deref, DerefMut};
    use real::sync::{Mutex, MutexGuard};

    use crate::{CheckedWord, platform::Word};

    pub struct SpinMutex<T>(CheckedWord, Mutex<T>);

    pub struct SpinMutexGuard<'a, T>(Option<MutexGuard<'a, T>>, &'a CheckedWord);

    impl<T> SpinMutex<T> {
        pub fn new(value: T) -> Self {
            Self(Word::new(0), Mutex::new(value))
        }

        pub fn try_lock(&self) -> Option<SpinMutexGuard<'_, T>> {
            self.0.compare_exchange(0, 1).ok()?;
            Some(SpinMutexGuard(self.1.try_lock().ok(), &self.0))
        }

        pub fn is_locked(&self) -> bool {
            self.0.load() == 1
        }

        pub fn get_mut(&mut self) -> &mut T {
            self.1.get_mut().unwrap()
        }
    }

    impl<T> Deref for SpinMutexGuard<'_, T> {
        type Target = T;

        fn deref(&self) -> &T {
            self.0.as_ref().expect("it has one holder")
        }
    }

    impl<T> DerefMut for SpinMutexGuard<'_, T> {
        fn deref_mut(&mut self) -> &mut T {
            self.0.as_mut().expect("it has one holder")
        }
    }

    impl<T> Drop for SpinMutexGuard<'_, T> {
        fn drop(&mut self) {
            self.0 = None;
            self.1.store(0);
        }
    }
}

mod sync {
    pub use real::sync::PoisonError;
    use real::sync::{Arc, LockResult};
    use real::{collections::VecDeque, task::Wake, time::Duration};

    use crate::platform::{Lock, Parker, Platform};
    use crate::{Checker, UNLOCKS, Unlocks};

    type CheckedLock<T> = <Checker as Platform>::Lock<T>;
    type Guard<'a> = <CheckedLock<()> as Lock<()>>::Guard<'a>;

    pub struct Mutex<T: Send>(CheckedLock<T>);

    impl Mutex<()> {
        pub fn new((): ()) -> Self {
            Self(Lock::new(()))
        }

        pub fn lock(&self) -> LockResult<Guard<'_>> {
            Ok(self.0.lock())
        }
    }

    pub struct Condvar(CheckedLock<VecDeque<Arc<<Checker as Platform>::Parker>>>);

    impl Condvar {
        pub fn new() -> Self {
            Self(Lock::new(VecDeque::new()))
        }

        /// Gives no guard back, which the lock would drop at once.
        pub fn wait_timeout(&self, guard: Guard<'_>, timeout: Duration) -> impl Sized {
            let parker = threadwell_loom_tests::steady_parker();
            self.0.lock().push_back(parker.clone());
            drop(guard);
            parker.park((UNLOCKS.get() == Unlocks::MissSleepers).then_some(timeout));
            self.0.lock().retain(|other| !Arc::ptr_eq(other, &parker));
            parker
        }

        pub fn notify_one(&self) {
            let first = self.0.lock().pop_front();
            first.iter().for_each(Wake::wake_by_ref);
        }
    }

    pub mod atomic {
        use real::sync::atomic as unchecked;
        pub use real::sync::atomic::{Ordering, compiler_fence, fence};

        use crate::{CheckedWord, UNLOCKS, Unlocks, platform::Word};

        /// A hint. To say "brisk", it changes fast, near the most patience that there is.
        pub struct AtomicU16(unchecked::AtomicU16);

        impl AtomicU16 {
            pub fn new(_: u16) -> Self {
                Self(0.into())
            }

            pub fn load(&self, ordering: Ordering) -> u16 {
                let brisk = threadwell_loom_tests::either("the others are brisk");
                (20_000 + self.0.fetch_add(100, ordering) % 5_000) * u16::from(brisk)
            }

            pub fn store(&self, _: u16, _: Ordering) {}
        }

        pub struct AtomicU32(CheckedWord);

        impl AtomicU32 {
            pub fn new(value: u32) -> Self {
                Self(Word::new(value))
            }

            pub fn load(&self, _: Ordering) -> u32 {
                match UNLOCKS.get() {
                    Unlocks::SeeSleepers => self.0.load(),
                    Unlocks::MissSleepers => 0,
                }
            }

            pub fn try_update(
                &self,
                _: Ordering,
                _: Ordering,
                update: impl Fn(u32) -> Option<u32>,
            ) -> Result<u32, u32> {
                let mut old = self.0.load();
                while let Err(seen) = self.0.compare_exchange(old, update(old).ok_or(old)?) {
                    old = seen;
                }
                Ok(old)
            }

            fn apply(&self, ordering: Ordering, update: impl Fn(u32) -> u32) -> u32 {
                let updated = self.try_update(ordering, ordering, |old| Some(update(old)));
                updated.unwrap()
            }

            pub fn fetch_add(&self, value: u32, ordering: Ordering) -> u32 {
                self.apply(ordering, |old| old + value)
            }

            pub fn fetch_sub(&self, value: u32, ordering: Ordering) -> u32 {
                self.apply(ordering, |old| old - value)
            }

            pub fn fetch_and(&self, value: u32, ordering: Ordering) -> u32 {
                self.apply(ordering, |old| old & value)
            }

            pub fn fetch_or(&self, value: u32, ordering: Ordering) -> u32 {
                self.apply(ordering, |old| old | value)
            }
        }
    }
}

mod models {
    use real::{sync::Arc, vec::Vec};
    use threadwell_loom_tests::*;

    use crate::{UNLOCKS, Unlocks, lock::PatientLock, platform::Lock};

    /// This thread holds the lock as the others come for it, and then takes it `again` times.
    fn contend(unlocks: Unlocks, others: usize, again: usize) {
        UNLOCKS.set(unlocks);
        let mut count = Arc::new(PatientLock::new(0));
        let held = count.lock();
        let threads = Vec::from_iter((0..others).map(|_| {
            let count = count.clone();
            spawn(move || *count.lock() += 1)
        }));
        drop(held);
        (0..again).for_each(|_| *count.lock() += 1);
        threads.into_iter().for_each(Thread::join);
        assert_eq!(*Arc::get_mut(&mut count).unwrap().get_mut(), others + again);
    }

    #[test]
    fn std_lock_wakes_a_waiter_that_falls_asleep_as_it_is_released() {
        let model = Model::new().preemptions(None);
        model.covers(&[G4], || contend(Unlocks::SeeSleepers, 1, 0));
    }

    #[test]
    fn std_lock_wakes_a_waiter_that_its_last_holder_overtakes() {
        Model::new().covers(&[G4], || contend(Unlocks::SeeSleepers, 1, 2));
    }

    #[test]
    fn std_lock_passes_the_wake_up_from_waiter_to_waiter() {
        Model::new().covers(&[G4], || contend(Unlocks::SeeSleepers, 2, 0));
    }

    #[test]
    fn std_lock_outlasts_an_unlock_that_misses_the_sleepers() {
        let model = Model::new().timed_waits(TimedWaits::AtRest);
        model.covers(&[G4], || contend(Unlocks::MissSleepers, 2, 0));
    }
}
