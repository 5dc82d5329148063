//! The clauses on threads, the clock and panics.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::sync::atomic::{AtomicBool, Ordering::SeqCst};
use core::{cell::Cell, marker::PhantomData, time::Duration};

use super::Breach::*;
use super::rig::{GRACE, Rig, Verdict, ensure};
use crate::error::WaitError;
use crate::platform::Platform;
use crate::pool::ThreadPool;

pub(super) fn options_are_usable<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    ensure(P::check(&rig.spawner).is_ok(), DefaultSpawnerRefused)?;
    ensure(P::cpus() > 0, NoCpus)
}

pub(super) fn spawn_runs_beside_its_caller<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    let helper = rig.start(|rig| rig.until(|| rig.stage() == 1, SpawnWaited))?;
    rig.step();
    rig.finish(helper, ThreadStalled)?;
    // Workers start workers too.
    rig.alone(ThreadStalled, |rig| rig.alone(ThreadStalled, |_| Ok(())))
}

pub(super) fn join_waits<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    let slow = rig.start(|rig| {
        rig.await_stage(1)?;
        (rig.sleep)(GRACE);
        rig.step();
        Ok(())
    })?;
    rig.alone(JoinStalled, |rig| {
        rig.step();
        P::join(slow.thread);
        ensure(rig.stage() == 2, JoinReturnedEarly)
    })
}

/// Two threads spawn at once, and more than a small system has room for.
pub(super) fn spawn_runs_or_drops<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    fn flood<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
        rig.meet(1)?;
        let spawns = Vec::from_iter((0..8).map(|_| {
            let ran = Arc::new(AtomicBool::new(false));
            let (script, mark) = (rig.clone(), ran.clone());
            let main = Box::new(move || {
                // It keeps its thread until the second meeting, when all have been asked for.
                _ = script.await_stage(4);
                mark.store(true, SeqCst);
            });
            (P::spawn(&rig.spawner, main), ran)
        }));
        rig.meet(2)?;
        spawns.into_iter().try_for_each(|(spawned, ran)| {
            let Ok(thread) = spawned else {
                let dropped = Arc::into_inner(ran).is_some_and(|ran| !ran.into_inner());
                return ensure(dropped, RefusedMainKept);
            };
            rig.until(|| ran.load(SeqCst), ThreadStalled)?;
            P::join(thread);
            Ok(())
        })
    }
    let helper = rig.start(flood)?;
    flood(rig).and(rig.finish(helper, ThreadStalled))
}

pub(super) fn dropped_thread_runs_on<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    let helper = rig.start(|rig| {
        rig.await_stage(1)?;
        rig.step();
        Ok(())
    })?;
    drop(helper.thread);
    rig.step();
    rig.until(|| rig.stage() == 2, DroppedThreadStopped)
}

pub(super) fn clock_advances<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    let began = P::now();
    (rig.sleep)(2 * GRACE);
    let mut last = P::now();
    ensure(last >= began, ClockWentBack)?;
    // The other half allows for a coarse tick.
    ensure(last - began >= GRACE, ClockTooSlow)?;
    rig.alone(ThreadStalled, move |_| {
        (0..1000).try_for_each(|_| {
            let earlier = core::mem::replace(&mut last, P::now());
            ensure(last >= earlier, ClockWentBack)
        })
    })
}

pub(super) fn panics_are_caught<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    struct Witness<'a, P: Platform>(&'a Cell<bool>, PhantomData<P>);

    impl<P: Platform> Drop for Witness<'_, P> {
        fn drop(&mut self) {
            self.0.set(P::panicking());
        }
    }

    rig.alone(PanicNotCaught, |_| {
        ensure(P::catch_panic(|| 7).ok() == Some(7), PanicNotCaught)?;
        if cfg!(panic = "unwind") {
            let told = Cell::new(false);
            let inner = || {
                let _witness = Witness::<P>(&told, PhantomData);
                panic!("the platform test raises this panic on purpose");
            };
            let first = P::catch_panic(inner).err().ok_or(PanicNotCaught)?;
            ensure(told.get(), WrongPanicking)?;
            let second = P::catch_panic(|| P::resume_panic(first)).err();
            let intact = second.is_some_and(|payload| payload.is::<&str>());
            ensure(intact, PanicNotCaught)?;
        }
        ensure(!P::panicking(), WrongPanicking)
    })
}

pub(super) fn pool_works_and_leaves_no_local<P: Platform>(rig: &Arc<Rig<P>>) -> Verdict {
    let builder = ThreadPool::<P>::builder().core_threads(2).max_threads(2);
    let owner = builder.build().map_err(|_| PoolFailed)?;
    let pool = Arc::new(owner.handle());
    let tasks = Vec::from_iter((0..100).map(|n| pool.submit(move || n).ok()));
    owner.detach();
    let terminated = || pool.await_termination(Duration::ZERO).is_ok();
    rig.until(terminated, PoolFailed)?;
    let values = tasks.into_iter().map(|task| task?.join().ok());
    ensure(values.eq((0..100).map(Some)), PoolFailed)?;

    // A thread with a former worker's `Local` would take itself for one of that pool's own.
    rig.pair(ThreadStalled, &pool, |rig, pool, _| {
        rig.meet(1)?;
        let wait = pool.wait_idle(Duration::ZERO);
        ensure(wait != Err(WaitError::OwnWorker), LocalNotFresh)
    })
}
