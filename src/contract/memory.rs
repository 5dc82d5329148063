//! The clauses on the word, the lock and the per-thread slot.

use alloc::{sync::Arc, vec::Vec};
use core::ptr;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use super::Breach::*;
use super::rig::{GRACE, Rig, Verdict, ensure};
use crate::platform::{Lock, Platform, Word};

/// How often two threads get in step before they race, and how many races follow each time.
const ROUNDS: usize = 16;
const RACES: usize = 128;

pub(super) fn word_holds_values<P: Platform>(_: &Arc<Rig<P>>) -> Verdict {
    (0..1024).try_for_each(|bit| {
        let value = 1u32.rotate_left(bit);
        let word = P::Word::new(value);
        ensure(word.load() == value, WrongWordValue)?;
        word.store(!value);
        let mismatch = word.compare_exchange(value, 0);
        ensure(mismatch == Err(!value), WrongWordValue)?;
        ensure(word.load() == !value, WrongWordValue)?;
        let exchange = word.compare_exchange(!value, value);
        ensure(exchange.is_ok(), SpuriousFailure)?;
        ensure(word.load() == value, WrongWordValue)
    })
}

/// Calls `race` with each number below `ROUNDS * RACES`, in step with one other thread.
fn in_step<P: Platform>(rig: &Rig<P>, mut race: impl FnMut(usize)) -> Verdict {
    (0..ROUNDS).try_for_each(|round| {
        rig.meet(round + 1)?;
        (round * RACES..).take(RACES).for_each(&mut race);
        Ok(())
    })
}

pub(super) fn word_is_atomic<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    let word = Arc::new(P::Word::new(0));
    rig.pair(ThreadStalled, &word, |rig, word, _| {
        in_step(rig, |_| {
            let mut seen = word.load();
            while let Err(actual) = word.compare_exchange(seen, seen + 1) {
                seen = actual;
            }
        })
    })?;
    ensure(word.load() as usize == 2 * ROUNDS * RACES, WordNotAtomic)
}

/// Each thread writes its own word and then reads the other's. At least one must see a write, as
/// a worker that unlocks and reads `ctl` must meet a shutdown that does the reverse.
pub(super) fn word_is_sequentially_consistent<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    let race = |_| [0, 1].map(|_| (P::Word::new(0), AtomicBool::new(false)));
    let races = Arc::new(Vec::from_iter((0..ROUNDS * RACES).map(race)));
    rig.pair(ThreadStalled, &races, |rig, races, side| {
        in_step(rig, |n| {
            let ((own, saw_write), (other, _)) = (&races[n][side], &races[n][1 - side]);
            own.store(1);
            saw_write.store(other.load() == 1, Relaxed);
        })
    })?;
    let met = |race: &[(_, AtomicBool); 2]| race.iter().any(|(_, saw)| saw.load(Relaxed));
    ensure(races.iter().all(met), WordReordered)
}

pub(super) fn lock_excludes<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    // Relaxed atomics get their order from the lock alone, and are sound even if it is broken.
    fn add_one(count: &AtomicU32, meanwhile: impl FnOnce()) {
        let seen = count.load(Relaxed);
        meanwhile();
        count.store(seen + 1, Relaxed);
    }
    let lock = Arc::new(P::Lock::new(AtomicU32::new(0)));
    rig.pair(LockStalled, &lock, |rig, lock, _| {
        in_step(rig, |n| {
            // Once it is held for long, so that even on one core the other thread comes to it.
            add_one(&lock.lock(), || {
                if n == 0 {
                    (rig.sleep)(GRACE);
                }
            });
        })
    })?;
    let mut lock = Arc::into_inner(lock).ok_or(ThreadStalled)?;
    let count = *lock.get_mut().get_mut() as usize;
    ensure(count == 2 * ROUNDS * RACES, LockNotExclusive)
}

/// Each thread holds two locks, and waits for the other thread to do the same.
pub(super) fn locks_are_independent<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    rig.pair(LockStalled, &Arc::new(()), |rig, (), _| {
        let locks = [P::Lock::new(()), P::Lock::new(())];
        let _held = locks.each_ref().map(Lock::lock);
        rig.meet(1).or(Err(LockStalled))
    })
}

pub(super) fn local_is_per_thread<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    fn address<P: Platform>() -> usize {
        P::with_local(|local| ptr::from_ref(local).addr())
    }
    let addresses = Arc::new([address::<P>(), 0, 0].map(AtomicUsize::new));
    rig.pair(LocalNotKept, &addresses, |rig, addresses, side| {
        let own = address::<P>();
        addresses[1 + side].store(own, SeqCst);
        rig.meet(1)?;
        let nested = P::with_local(|_| address::<P>());
        ensure(nested == own && address::<P>() == own, LocalNotKept)
    })?;
    let [caller, first, second] = addresses.each_ref().map(|address| address.load(SeqCst));
    let distinct = caller != first && caller != second && first != second;
    ensure(distinct, LocalShared)
}
