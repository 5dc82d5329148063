//! The ways in which a platform can fail the test.

use core::{error::Error, fmt};

macro_rules! breaches {
    ($($name:ident: $text:literal,)*) => {
        /// A rule that a platform broke.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Breach {
            $(#[doc = $text] $name,)*
        }

        impl Breach {
            /// Indexed by discriminant, which is how a breach gets from one thread to another.
            pub(super) const ALL: &[Self] = &[$(Self::$name,)*];
        }

        impl fmt::Display for Breach {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$name => $text,)*
                })
            }
        }
    };
}

breaches! {
    DefaultSpawnerRefused: "`check` refused the default `Spawner`",
    NoCpus: "`cpus` gave 0",
    TooFewThreads: "`spawn` refused a thread while fewer than two were unjoined",
    ThreadStalled: "a spawned thread did not run to its end",
    SpawnWaited: "`spawn` did not return while `main` was running",
    RefusedMainKept: "`spawn` gave an error, but ran or kept `main`",
    JoinReturnedEarly: "`join` returned before the thread had ended",
    JoinStalled: "`join` did not return on a thread other than the spawner",
    DroppedThreadStopped: "dropping a `Thread` stopped it, or waited for it",
    ClockWentBack: "`now` went back",
    ClockTooSlow: "`now` did not keep up with `sleep`",
    PanicNotCaught: "`catch_panic` or `resume_panic` lost a value, a panic or its payload",
    WrongPanicking: "`panicking` did not tell whether this thread was unwinding",
    WrongWordValue: "a `Word` did not give the value last written to it",
    SpuriousFailure: "`compare_exchange` failed though the word held `current`",
    WordNotAtomic: "two `compare_exchange` calls won against the same value",
    WordReordered: "a `load` overtook an earlier `store`: `Word` is not sequentially consistent",
    LockNotExclusive: "two threads held a `Lock` at once, or one missed the other's writes",
    LockStalled: "`lock` did not return though that lock was free",
    LocalShared: "`with_local` lent one `Local` to two threads",
    LocalNotKept: "`with_local` lent different values to one thread, or its calls did not nest",
    LocalNotFresh: "a new thread got the `Local` of an earlier one",
    NoTimeout: "`park` did not return after its time-out",
    TokenLost: "`park` did not return though a token had been left before it",
    WakeLost: "`park` panicked, or did not return when another thread woke it",
    ParkerShared: "two parkers shared a token, or `parker` gave two threads the same one",
    LockTookToken: "`lock` took a parker's token",
    PoolFailed: "a small pool did not run its tasks and terminate",
}

impl Error for Breach {}
