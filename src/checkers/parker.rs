//! A parker that can time out and wake for no reason, which the checkers' own waits never do.

use alloc::{boxed::Box, sync::Arc, task::Wake};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use core::{fmt, mem, time::Duration};
use std::sync::{Mutex, MutexGuard};

use super::backend::{Backend, Bed};
use super::model::TimedWaits;
use super::script::{self, Fault};
use super::thread::{bump, column, with_context};
use super::{clock, run, stage, timeline::What};
use crate::platform::{self, Word};

/// A thread that has timed out this often may be polling, so it makes way for the others.
const POLLING: u32 = 3;

/// What a park's time-out stands for.
#[derive(Clone, Copy)]
enum Timeout {
    Never,
    KeepAlive,
    /// A caller's or a timer's, which ends at this time.
    Deadline(Duration),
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
    /// The thread in this column sleeps.
    Asleep(usize),
    Due(End),
}

/// The checkers' parker.
pub struct Parker<B: Backend>(Arc<Inner<B>>);

struct Inner<B: Backend> {
    /// Read just before each use of `state`, so that the checker sees those uses race.
    point: B::Word,
    state: Mutex<State>,
    /// How often the sleeper has gone to bed.
    naps: AtomicU32,
    bed: B::Bed,
    faults: Faults,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Faults {
    Strike,
    Spare,
}

impl<B: Backend> Parker<B> {
    fn new(faults: Faults) -> Self {
        Self(Arc::new(Inner {
            point: Word::new(0),
            state: Mutex::new(State::Empty),
            naps: AtomicU32::new(0),
            bed: B::Bed::default(),
            faults,
        }))
    }

    pub(super) fn steady() -> Self {
        Self::new(Faults::Spare)
    }
}

/// The rule for `thread`'s timed waits at this point of the execution.
fn timed_waits(thread: usize) -> TimedWaits {
    let rule = |run: &mut run::Run| match (run.plan.timed_waits, run.stage.activity(thread)) {
        (TimedWaits::Patient, _) => TimedWaits::Patient,
        // The checker's own threads are joined out of sight, so rest might never seem to come.
        (_, None) => TimedWaits::RunOut,
        (rule, Some(_)) if run.stage.racing => rule,
        (_, Some(_)) => TimedWaits::AtRest,
    };
    run::with(rule).unwrap_or(TimedWaits::RunOut)
}

impl Timeout {
    /// What ends a park that nobody ends, given which faults strike it.
    fn early_end(self, thread: usize, mut strikes: impl FnMut(Fault) -> bool) -> Option<End> {
        let mut fault = |fault| strikes(fault).then_some(End::Fault(fault));
        match self {
            Self::Deadline(_) if timed_waits(thread) == TimedWaits::RunOut => Some(End::RanOut),
            Self::KeepAlive => fault(Fault::KeepAliveExpiry),
            Self::Deadline(_) | Self::Never => None,
        }
        .or_else(|| fault(Fault::SpuriousWakeup))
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

    fn sleep(self: &Arc<Self>, thread: usize, timeout: Timeout) -> End {
        *self.state() = State::Asleep(thread);
        let nap = self.naps.fetch_add(1, Relaxed) + 1;
        // A thread that fell asleep as the scene was set meets its faults as the race begins.
        stage::at_start_of_race(|| {
            let path = with_context::<B, _>(|context| context.identity().path.clone());
            let this = self.clone();
            Box::new(move || {
                let strikes =
                    |fault| this.faults == Faults::Strike && script::strikes::<B>(fault, &path, 0);
                if *this.state() == State::Asleep(thread)
                    && this.naps.load(Relaxed) == nap
                    && let Some(end) = timeout.early_end(thread, strikes)
                {
                    this.rouse(thread, end);
                }
            })
        });
        if let Timeout::Deadline(deadline) = timeout
            && timed_waits(thread) == TimedWaits::AtRest
        {
            let this = self.clone();
            let run_out = move || this.rouse(thread, End::RanOut);
            stage::at_deadline(deadline, thread, Box::new(run_out));
        }
        stage::sleeps(thread);
        self.bed.sleep();
        match self.replace(State::Empty) {
            State::Due(end) => end,
            State::Empty | State::Asleep(_) => unreachable!("a sleeper is roused for a reason"),
        }
    }

    fn rouse(&self, thread: usize, end: End) {
        *self.state() = State::Due(end);
        stage::woke(thread);
        self.bed.rouse();
    }
}

impl<B: Backend> platform::Parker for Parker<B> {
    fn park(&self, timeout: Option<Duration>) {
        let thread = column::<B>();
        let idle = with_context::<B, _>(|it| !it.waits.take() && it.idle.take());
        let deadline = timeout.map(clock::deadline);
        let timeout = match deadline {
            None => Timeout::Never,
            Some(_) if idle => Timeout::KeepAlive,
            Some(deadline) => Timeout::Deadline(deadline),
        };
        let strikes = |fault| self.0.faults == Faults::Strike && script::strikes_here::<B>(fault);
        let end = match self.0.replace(State::Empty) {
            State::Due(end) => end,
            State::Empty | State::Asleep(_) => timeout
                .early_end(thread, strikes)
                .unwrap_or_else(|| self.0.sleep(thread, timeout)),
        };
        match end {
            End::Token => return,
            End::RanOut => run::record::<B>(What::WaitRanOut),
            End::Fault(fault) => run::record::<B>(What::Fault(fault)),
        }
        if let Some(deadline) = deadline.filter(|_| end != End::Fault(Fault::SpuriousWakeup)) {
            clock::advance_to::<B>(deadline);
            if with_context::<B, _>(|context| bump(&context.timeouts)) >= POLLING {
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
            State::Asleep(thread) => self.0.rouse(thread, End::Token),
            // The sleeper has yet to return, so it takes the token along with what woke it.
            earlier @ State::Due(_) => *self.0.state() = earlier,
            State::Empty => {}
        }
    }
}

impl<B: Backend> Default for Parker<B> {
    fn default() -> Self {
        Self::new(Faults::Strike)
    }
}

impl<B: Backend> fmt::Debug for Parker<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parker").finish_non_exhaustive()
    }
}
