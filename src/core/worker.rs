//! A worker's record: its lock, its interrupt flag and its parker.

use alloc::{sync::Arc, task::Wake};

use super::ctl::Ctl;
use crate::platform::{Platform, RunState, Step, Word, WorkerId};
use crate::sync::Activity;

const NOT_STARTED: u32 = 0;
const IDLE: u32 = 1;
const BUSY: u32 = 2;
/// The interrupt flag, which sits beside `IDLE` or `BUSY`.
const INTERRUPTED: u32 = 4;

pub(crate) struct Worker<P: Platform> {
    pub(crate) id: WorkerId,
    /// Held while the worker has tasks to run, also between two that follow each other.
    lock: P::Word,
    pub(super) parker: Arc<P::Parker>,
    /// For the host. The core never looks at it.
    pub(crate) activity: Activity<P>,
}

impl<P: Platform> Worker<P> {
    pub(super) fn new(id: WorkerId) -> Self {
        Self {
            id,
            lock: Word::new(NOT_STARTED),
            parker: Arc::default(),
            activity: Activity::new(),
        }
    }

    /// Takes the lock, for the worker itself. G6: that clears an interrupt meant for an idle
    /// worker, and perhaps one from `shutdown_now`, which the look at `ctl` restores.
    pub(super) fn lock(&self, ctl: &Ctl<P>) {
        self.lock.store(BUSY);
        P::record(Step::Locked(self.id));
        if ctl.load().state() >= RunState::Stop {
            self.lock.store(BUSY | INTERRUPTED);
        }
    }

    pub(super) fn unlock(&self) {
        self.lock.store(IDLE);
        P::record(Step::Unlocked(self.id));
    }

    /// `try_lock`, interrupt and unlock in one step, so that the worker never waits for its lock.
    /// A flag that is set already may be an old one, so the worker is woken in that case too.
    pub(super) fn interrupt_if_idle(&self) {
        match self.lock.compare_exchange(IDLE, IDLE | INTERRUPTED) {
            Err(held) if held & IDLE == 0 => P::record(Step::TryLockLost(self.id)),
            _ => {
                P::record(Step::TryLockWon(self.id));
                self.parker.wake_by_ref();
            }
        }
    }

    /// For `shutdown_now`. A worker that takes its lock later, or for the first time, finds Stop
    /// in `ctl` and interrupts itself.
    pub(super) fn interrupt_if_busy(&self) {
        if self.lock.compare_exchange(BUSY, BUSY | INTERRUPTED).is_ok() {
            P::record(Step::Interrupted(self.id));
        }
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.lock.load() & INTERRUPTED != 0
    }
}
