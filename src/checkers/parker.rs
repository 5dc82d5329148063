//! A parker that can time out and wake for no reason, which the checkers' own waits never do.

use alloc::{boxed::Box, sync::Arc, task::Wake};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use core::{fmt, mem, time::Duration};
use std::sync::{Mutex, MutexGuard};

use super::backend::{Backend, Bed};
use super::model::TimedWaits;
use super::script::{self, Fault};
use super::thread::{bump, with_context};
use super::{run, stage, timeline::What};
use crate::platform::{self, Word};

/// A thread that has timed out this often may be polling, so it makes way for the others.
const POLLING: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sleeper {
    /// Its time-out is the keep-alive.
    IdleWorker,
    /// Its time-out is one that a caller passed.
    Caller,
}

/// Why a park ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Token,
    RanOut,
    Fault(Fault),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Empty,
    Asleep,
    Due(End),
}

/// The checkers' parker.
pub struct Parker<B: Backend>(Arc<Inner<B>>);

struct Inner<B: Backend> {
    sleeper: Sleeper,
    /// Read just before each use of `state`, so that the checker sees those uses race.
    point: B::Word,
    state: Mutex<State>,
    /// How often the sleeper has gone to bed.
    naps: AtomicU32,
    bed: B::Bed,
}

impl<B: Backend> Parker<B> {
    pub(super) fn new(sleeper: Sleeper) -> Self {
        Self(Arc::new(Inner {
            sleeper,
            point: Word::new(0),
            state: Mutex::new(State::Empty),
            naps: AtomicU32::new(0),
            bed: B::Bed::default(),
        }))
    }
}

impl<B: Backend> Inner<B> {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under it")
    }

    fn replace(&self, state: State) -> State {
        self.point.load();
        mem::replace(&mut self.state(), state)
    }

    /// What ends a park that nobody ends, given which faults strike it.
    fn early_end(&self, timed: bool, mut strikes: impl FnMut(Fault) -> bool) -> Option<End> {
        let patient = || run::with(|run| run.plan.timed_waits) == Some(TimedWaits::Patient);
        let mut fault = |fault| strikes(fault).then_some(End::Fault(fault));
        match self.sleeper {
            Sleeper::Caller if timed && !patient() => Some(End::RanOut),
            Sleeper::IdleWorker if timed => fault(Fault::KeepAliveExpiry),
            Sleeper::Caller | Sleeper::IdleWorker => None,
        }
        .or_else(|| fault(Fault::SpuriousWakeup))
    }

    fn sleep(self: &Arc<Self>, timed: bool) -> End {
        *self.state() = State::Asleep;
        let nap = self.naps.fetch_add(1, Relaxed) + 1;
        // A thread that fell asleep as the scene was set meets its faults as the race begins.
        stage::at_start_of_race(|| {
            let path = with_context::<B, _>(|context| context.identity().path.clone());
            let this = self.clone();
            Box::new(move || {
                let asleep = *this.state() == State::Asleep && this.naps.load(Relaxed) == nap;
                let strikes = |fault| asleep && script::strikes::<B>(fault, &path, 0);
                if let Some(end) = this.early_end(timed, strikes) {
                    *this.state() = State::Due(end);
                    this.rouse();
                }
            })
        });
        stage::rests();
        self.bed.sleep();
        match self.replace(State::Empty) {
            State::Due(end) => end,
            State::Empty | State::Asleep => unreachable!("a sleeper is roused for a reason"),
        }
    }

    fn rouse(&self) {
        stage::woke();
        self.bed.rouse();
    }
}

impl<B: Backend> platform::Parker for Parker<B> {
    fn park(&self, timeout: Option<Duration>) {
        let timed = timeout.is_some();
        let end = match self.0.replace(State::Empty) {
            State::Due(end) => end,
            State::Empty | State::Asleep => self
                .0
                .early_end(timed, script::strikes_here::<B>)
                .unwrap_or_else(|| self.0.sleep(timed)),
        };
        match end {
            End::Token => return,
            End::RanOut => run::record::<B>(What::WaitRanOut),
            End::Fault(fault) => run::record::<B>(What::Fault(fault)),
        }
        if let Some(timeout) = timeout.filter(|_| end != End::Fault(Fault::SpuriousWakeup)) {
            let timeouts = with_context::<B, _>(|context| {
                context.clock.update(|now| now.saturating_add(timeout));
                bump(&context.timeouts)
            });
            if timeouts >= POLLING {
                B::yield_now();
            }
        }
    }
}

impl<B: Backend> Wake for Parker<B> {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        match self.0.replace(State::Due(End::Token)) {
            State::Asleep => self.0.rouse(),
            // The sleeper has yet to return, so it takes the token along with what woke it.
            earlier @ State::Due(_) => *self.0.state() = earlier,
            State::Empty => {}
        }
    }
}

impl<B: Backend> Default for Parker<B> {
    fn default() -> Self {
        Self::new(Sleeper::IdleWorker)
    }
}

impl<B: Backend> fmt::Debug for Parker<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parker").finish_non_exhaustive()
    }
}
