//! `ctl`: the run state and the worker count in one atomic word.

use crate::platform::{MAX_WORKERS, Platform, RunState, Step, Word};

const COUNT_BITS: u32 = MAX_WORKERS.count_ones();

/// One reading of `ctl`. The count includes slots reserved for threads that have yet to start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Snapshot(u32);

impl Snapshot {
    #[inline]
    pub(crate) fn new(state: RunState, count: u32) -> Self {
        debug_assert!(count <= MAX_WORKERS);
        Self((state as u32) << COUNT_BITS | count)
    }

    #[inline]
    pub(crate) fn state(self) -> RunState {
        match self.0 >> COUNT_BITS {
            0 => RunState::Running,
            1 => RunState::Shutdown,
            2 => RunState::Stop,
            3 => RunState::Tidying,
            _ => RunState::Terminated,
        }
    }

    #[inline]
    pub(crate) fn count(self) -> u32 {
        self.0 & MAX_WORKERS
    }

    /// One more worker, if that stays within `limit` and the state is not past `latest`.
    pub(crate) fn reserved(self, limit: u32, latest: RunState) -> Option<Self> {
        (self.state() <= latest && self.count() < limit)
            .then(|| Self::new(self.state(), self.count() + 1))
    }

    /// One worker fewer.
    pub(crate) fn released(self) -> Option<Self> {
        Some(Self::new(self.state(), self.count().checked_sub(1)?))
    }

    /// The state moved on to `target`, unless it is that far already.
    pub(crate) fn advanced(self, target: RunState) -> Option<Self> {
        (self.state() < target).then(|| Self::new(target, self.count()))
    }

    /// Tidying, if the pool is shut down and has no worker. By G3 no task waits then.
    pub(crate) fn tidied(self) -> Option<Self> {
        let done = self.state() != RunState::Running && self.count() == 0;
        self.advanced(RunState::Tidying).filter(|_| done)
    }
}

pub(crate) struct Ctl<P: Platform>(P::Word);

impl<P: Platform> Ctl<P> {
    pub(crate) fn new() -> Self {
        Self(Word::new(Snapshot::new(RunState::Running, 0).0))
    }

    #[inline]
    pub(crate) fn load(&self) -> Snapshot {
        Snapshot(self.0.load())
    }

    /// Applies `transition`, starting from the reading `seen` and judging again after each lost
    /// race. Gives the new value, or `None` once the transition declines.
    pub(crate) fn update(
        &self,
        mut seen: Snapshot,
        transition: impl Fn(Snapshot) -> Option<Snapshot>,
    ) -> Option<Snapshot> {
        loop {
            let next = transition(seen)?;
            match self.0.compare_exchange(seen.0, next.0) {
                Ok(()) => return Some(next),
                Err(actual) => seen = Snapshot(actual),
            }
            P::record(Step::CasFailed);
        }
    }

    pub(crate) fn advance(&self, target: RunState) {
        self.update(self.load(), |ctl| ctl.advanced(target));
        P::record(Step::Advanced(target));
    }
}
