//! The contract test passes the std platform, and names the fault of each broken one.

#![cfg(not(loom))]

#[path = "contract/broken.rs"]
mod broken;
#[path = "contract/primitives.rs"]
mod primitives;

use std::{thread, time::Duration};

use broken::{Broken, FAULT};
use threadwell::platform::Std;
use threadwell::platform::contract::{Breach, check};

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn the_std_platform_passes() {
    assert_eq!(check::<Std>(thread::sleep, PATIENCE), Ok(()));
}

#[test]
fn the_broken_platform_passes_when_it_is_given_no_fault() {
    assert_eq!(check::<Broken>(thread::sleep, PATIENCE), Ok(()));
}

#[test]
fn a_breach_says_which_rule_was_broken() {
    assert_eq!(Breach::ClockWentBack.to_string(), "`now` went back");
}

/// Many faults hang, which takes the whole patience to show, so it starts out short. On a busy
/// machine that can run out too early, and a race can fail to happen. Both call for another try.
fn assert_refused(fault: Fault, breach: Breach) {
    FAULT.set(Some(fault));
    let mut verdicts = Vec::new();
    for doublings in 0..9 {
        let patience = Duration::from_millis(250 << doublings);
        match check::<Broken>(thread::sleep, patience) {
            verdict if verdict == Err(breach) => return,
            verdict => verdicts.push(verdict),
        }
    }
    panic!("{fault:?} must give {breach:?}, but gave {verdicts:?}");
}

macro_rules! faults {
    ($($test:ident: $fault:ident => $breach:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        enum Fault {
            $($fault,)*
        }

        mod refuses {
            $(#[test]
            fn $test() {
                super::assert_refused(super::Fault::$fault, super::Breach::$breach);
            })*
        }
    };
}

faults! {
    unusable_default_options: BadOptions => DefaultSpawnerRefused,
    zero_cpus: ZeroCpus => NoCpus,
    a_spawn_that_workers_cannot_call: OnlyMainSpawns => TooFewThreads,
    a_spawn_that_starts_nothing: SpawnDropsMain => ThreadStalled,
    a_spawn_that_runs_main_on_the_caller: SpawnRunsInline => SpawnWaited,
    a_refusal_that_leaks_main: RefusalLeaksMain => RefusedMainKept,
    a_join_that_does_not_wait: JoinDetaches => JoinReturnedEarly,
    a_join_that_only_the_spawner_can_call: OnlySpawnerJoins => JoinStalled,
    a_thread_that_joins_when_dropped: DropJoins => DroppedThreadStopped,
    a_clock_for_each_thread: ClockPerThread => ClockWentBack,
    a_clock_in_the_wrong_unit: ClockInWrongUnit => ClockTooSlow,
    a_catch_that_does_not_catch: PanicEscapes => PanicNotCaught,
    a_resume_that_loses_the_payload: PayloadReplaced => PanicNotCaught,
    a_thread_that_never_knows_it_panics: NeverPanicking => WrongPanicking,
    a_word_of_31_bits: NarrowWord => WrongWordValue,
    a_weak_exchange: WeakExchange => SpuriousFailure,
    an_exchange_made_of_a_load_and_a_store: SplitExchange => WordNotAtomic,
    a_store_that_waits_in_a_buffer: BufferedStore => WordReordered,
    a_lock_that_excludes_nobody: NoExclusion => LockNotExclusive,
    one_lock_behind_all_locks: GlobalLock => LockStalled,
    a_lock_that_sleeps_on_the_parker: LockParks => LockTookToken,
    one_local_for_all_threads: GlobalLocal => LocalShared,
    a_new_local_for_each_call: LocalPerCall => LocalNotKept,
    a_local_that_passes_to_the_next_thread: LocalReused => LocalNotFresh,
    a_local_lent_in_a_critical_section: LocalBarsSpawn => PoolFailed,
    a_park_that_never_times_out: TimeoutIgnored => NoTimeout,
    a_bare_condition_variable: NoToken => TokenLost,
    a_wake_that_rouses_no_sleeper: NoSignal => WakeLost,
    a_deadline_that_overflows: DeadlineOverflows => WakeLost,
    one_parker_for_all_threads: GlobalParker => ParkerShared,
}
