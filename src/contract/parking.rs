//! The clauses on the parker. Since `park` may return for no reason, they can ask only that it does
//! return when it must.

use alloc::{sync::Arc, task::Wake};
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use core::time::Duration;

use super::Breach::*;
use super::rig::{GRACE, Rig, Verdict, ensure};
use crate::platform::{Lock, Parker, Platform};

/// Waits that only a token can end. The second is the longest that the pool can ask for.
const ENDLESS: [Option<Duration>; 2] = [None, Duration::MAX.checked_sub(Duration::from_nanos(1))];

pub(super) fn park_times_out<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    rig.alone(NoTimeout, |_| {
        for timeout in [Duration::ZERO, Duration::from_nanos(1), GRACE] {
            P::parker().park(Some(timeout));
        }
        Ok(())
    })
}

pub(super) fn token_is_kept<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    // As for a worker: its parker is made, and may be woken, before its thread exists.
    let parker = Arc::<P::Parker>::default();
    parker.wake_by_ref();
    let waker = parker.clone();
    rig.alone(TokenLost, move |_| {
        parker.park(None);
        parker.wake_by_ref();
        parker.wake_by_ref();
        parker.park(None);
        parker.clone().wake();
        parker.park(None);
        Ok(())
    })?;
    // A waker can outlive the thread that it was for.
    waker.wake();
    Ok(())
}

/// Two threads take turns. In the first turns the sleeper has time to fall fast asleep, and in the
/// rest the wake-up races with it.
pub(super) fn wake_ends_a_park<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    let parkers = Arc::<[Arc<P::Parker>; 2]>::default();
    rig.pair(WakeLost, &parkers, |rig, parkers, side| {
        for turn in (side..200).step_by(2) {
            while rig.stage() < turn {
                parkers[side].park(ENDLESS[turn / 2 % 2]);
            }
            if turn < 3 {
                (rig.sleep)(GRACE);
            }
            rig.step();
            parkers[1 - side].wake_by_ref();
        }
        Ok(())
    })
}

pub(super) fn parkers_are_independent<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    let addresses = Arc::<[AtomicUsize; 2]>::default();
    rig.pair(ParkerShared, &addresses, |rig, addresses, side| {
        let parkers = [P::parker(), Arc::default()];
        addresses[side].store(Arc::as_ptr(&parkers[0]).addr(), SeqCst);
        rig.meet(1)?;
        let distinct = addresses[0].load(SeqCst) != addresses[1].load(SeqCst);
        ensure(distinct, ParkerShared)?;
        parkers.iter().for_each(Wake::wake_by_ref);
        parkers.iter().for_each(|parker| parker.park(None));
        Ok(())
    })
}

pub(super) fn lock_leaves_the_token<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    let lock = Arc::new(P::Lock::new(()));
    rig.pair(LockTookToken, &lock, |rig, lock, _| {
        let parker = P::parker();
        parker.wake_by_ref();
        rig.meet(1)?;
        // Whichever thread comes second has to block.
        let guard = lock.lock();
        (rig.sleep)(GRACE);
        drop(guard);
        parker.park(None);
        Ok(())
    })
}
