//! How the test starts threads and waits for them. It coordinates through `core`'s atomics and the
//! caller's `sleep`, and leaves whatever may hang to a helper thread, so a hang becomes a breach.

use alloc::{boxed::Box, sync::Arc};
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use core::{hint::spin_loop, time::Duration};

use super::Breach;
use crate::platform::Platform;

pub(super) type Verdict = Result<(), Breach>;
pub(super) type Clause<P> = fn(&Arc<Rig<P>>) -> Verdict;

/// The pause between two looks at a condition.
const NAP: Duration = Duration::from_millis(1);
/// How long something that must not happen is given to happen.
pub(super) const GRACE: Duration = Duration::from_millis(20);

const UNFINISHED: usize = usize::MAX;
const DIED: usize = usize::MAX - 1;
const PASSED: usize = usize::MAX - 2;

pub(super) fn ensure(holds: bool, otherwise: Breach) -> Verdict {
    holds.then_some(()).ok_or(otherwise)
}

/// What the threads of one clause share.
pub(super) struct Rig<P: Platform> {
    pub(super) spawner: P::Spawner,
    pub(super) sleep: fn(Duration),
    patience: Duration,
    /// How far the clause's script has got.
    stage: AtomicUsize,
}

pub(super) struct Helper<P: Platform> {
    pub(super) thread: P::Thread,
    outcome: Arc<AtomicUsize>,
}

/// Tells of a helper that panics or is dropped unrun.
struct Report(Arc<AtomicUsize>);

impl Drop for Report {
    fn drop(&mut self) {
        _ = self.0.compare_exchange(UNFINISHED, DIED, SeqCst, SeqCst);
    }
}

impl<P: Platform> Rig<P> {
    pub(super) fn new(sleep: fn(Duration), patience: Duration) -> Arc<Self> {
        Arc::new(Self {
            spawner: P::Spawner::default(),
            sleep,
            patience,
            stage: AtomicUsize::new(0),
        })
    }

    pub(super) fn until(&self, holds: impl Fn() -> bool, otherwise: Breach) -> Verdict {
        // Spinning first keeps two threads close enough in step to race.
        for _ in 0..1000 {
            if holds() {
                return Ok(());
            }
            spin_loop();
        }
        let mut left = self.patience;
        while !holds() {
            left = left.checked_sub(NAP).ok_or(otherwise)?;
            (self.sleep)(NAP);
        }
        Ok(())
    }

    pub(super) fn stage(&self) -> usize {
        self.stage.load(SeqCst)
    }

    /// Moves the script on by one stage.
    pub(super) fn step(&self) {
        self.stage.fetch_add(1, SeqCst);
    }

    pub(super) fn await_stage(&self, stage: usize) -> Verdict {
        self.until(|| self.stage() >= stage, Breach::ThreadStalled)
    }

    /// Where two threads that move the stage in no other way meet for the `nth` time, from 1.
    pub(super) fn meet(&self, nth: usize) -> Verdict {
        self.step();
        self.await_stage(2 * nth)
    }

    pub(super) fn start(
        self: &Arc<Self>,
        body: impl FnOnce(&Arc<Self>) -> Verdict + Send + 'static,
    ) -> Result<Helper<P>, Breach> {
        let outcome = Arc::new(AtomicUsize::new(UNFINISHED));
        let (rig, report) = (self.clone(), Report(outcome.clone()));
        let main = Box::new(move || {
            let verdict = body(&rig).map_or_else(|breach| breach as usize, |()| PASSED);
            report.0.store(verdict, SeqCst);
        });
        let thread = P::spawn(&self.spawner, main).map_err(|_| Breach::TooFewThreads)?;
        Ok(Helper { thread, outcome })
    }

    /// Gives the helper's verdict, or `stuck` if it hangs or panics.
    pub(super) fn finish(&self, helper: Helper<P>, stuck: Breach) -> Verdict {
        let outcome = || helper.outcome.load(SeqCst);
        self.until(|| outcome() != UNFINISHED, stuck)?;
        P::join(helper.thread);
        match outcome() {
            PASSED => Ok(()),
            DIED => Err(stuck),
            breach => Err(Breach::ALL[breach]),
        }
    }

    pub(super) fn alone(
        self: &Arc<Self>,
        stuck: Breach,
        body: impl FnOnce(&Arc<Self>) -> Verdict + Send + 'static,
    ) -> Verdict {
        self.finish(self.start(body)?, stuck)
    }

    /// Runs `body` on two helpers at once, with `shared` and with 0 or 1 to tell them apart.
    pub(super) fn pair<S: Send + Sync + 'static>(
        self: &Arc<Self>,
        stuck: Breach,
        shared: &Arc<S>,
        body: fn(&Arc<Self>, &S, usize) -> Verdict,
    ) -> Verdict {
        let start = |side| {
            let shared = shared.clone();
            self.start(move |rig| body(rig, &shared, side))
        };
        let (first, second) = (start(0)?, start(1)?);
        match (self.finish(first, stuck), self.finish(second, stuck)) {
            // One that gave up on the other is not the cause.
            (Ok(()) | Err(Breach::ThreadStalled), Err(breach)) => Err(breach),
            (first, _) => first,
        }
    }
}
