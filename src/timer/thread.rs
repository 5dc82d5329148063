//! The timer's thread: starting it, its sleep, waking it, and its leaving.

use alloc::{sync::Arc, task::Wake};
use core::time::Duration;

use super::entries::{Entry, Key};
use super::{Destination, Timer, TimerState};
use crate::core::Cause;
use crate::platform::{CallbackThread, Guard, Lock, Platform, RunState, Step, Wait};
use crate::platform::{contain, with_value};
use crate::sync::{Deadline, park_for, wake_all};

/// How long the thread outlasts the last timer, so that timers which come and go one at a time do
/// not cost a thread each.
const LINGER: Duration = Duration::from_millis(100);

pub(super) type TimerGuard<'a, P, D> = Guard<'a, P, TimerState<P, D>>;

pub(super) struct Sleeper<P: Platform> {
    parker: Arc<P::Parker>,
    /// When it wakes by itself. `None` if it is going to look at the entries before it sleeps.
    until: Option<Deadline>,
    /// The timer has become unused since the thread last looked.
    emptied: bool,
    /// Its sleep is short enough that the timer's becoming unused need not end it.
    lingers: bool,
}

impl<P: Platform> Sleeper<P> {
    fn new(parker: &Arc<P::Parker>) -> Self {
        Self {
            parker: parker.clone(),
            until: None,
            emptied: false,
            lingers: false,
        }
    }

    fn unpark(&mut self) {
        if self.until.take().is_some() {
            self.parker.wake_by_ref();
        }
    }
}

impl<P: Platform, D: Destination<P>> TimerState<P, D> {
    fn is_unused(&self) -> bool {
        self.entries.is_empty() && self.series.is_empty() && self.starters == 0
    }

    pub(super) fn unpark_thread(&mut self) {
        self.thread.iter_mut().for_each(Sleeper::unpark);
    }

    /// G14: a new earliest entry wakes the thread.
    pub(super) fn insert(&mut self, key: Key, entry: Entry<P, D>) {
        self.entries.insert(key, entry);
        let sleeps_past = |thread: &&mut Sleeper<P>| thread.until > Some(key.due);
        if let Some(thread) = self.thread.as_mut().filter(sleeps_past) {
            thread.unpark();
        }
    }
}

impl<P: Platform, D: Destination<P>> Timer<P, D> {
    /// Follows anything that may have left the timer unused, so that its thread leaves.
    pub(super) fn notify_if_unused(&self, state: &mut TimerState<P, D>) {
        if state.is_unused()
            && let Some(thread) = &mut state.thread
        {
            thread.emptied = true;
            if !thread.lingers || self.core.state() != RunState::Running {
                thread.unpark();
            }
        }
    }

    /// Locks the timer, which then has a thread and is in a state before `closed`. The caller adds
    /// an entry or a series.
    pub(super) fn lock_running(
        self: &Arc<Self>,
        closed: RunState,
    ) -> Result<TimerGuard<'_, P, D>, Cause> {
        let mut state = self.state.lock();
        let mut refusal = None;
        if state.thread.is_none() && self.core.state() < closed {
            // Nobody waits for another's spawn, which may be refused. A spare thread leaves at once.
            state.starters += 1;
            drop(state);
            let parker = Arc::<P::Parker>::default();
            let (timer, own) = (self.clone(), parker.clone());
            refusal = self.core.spawn_helper(move || timer.run(&own)).err();
            state = self.state.lock();
            state.starters -= 1;
            if refusal.is_none() {
                state.thread.get_or_insert_with(|| Sleeper::new(&parker));
            } else if state.thread.is_some() {
                // The error is foreign, so it is dropped with no lock held.
                self.notify_if_unused(&mut state);
                drop(state);
                contain::<P>(|| drop(refusal));
                return self.lock_running(closed);
            }
        }
        if state.thread.is_some() && self.core.state() < closed {
            return Ok(state);
        }
        self.notify_if_unused(&mut state);
        Err(refusal.unwrap_or(Cause::ShutDown))
    }

    fn run(self: &Arc<Self>, parker: &Arc<P::Parker>) {
        // G14: a callback that blocks must not make other timers late.
        let serve = || self.serve(parker);
        P::with_local(|local| with_value(&local.callback_thread, CallbackThread::New, serve));
    }

    fn serve(self: &Arc<Self>, parker: &Arc<P::Parker>) {
        let (mut now, mut linger) = (Deadline::now::<P>(), None);
        loop {
            let mut state = self.state.lock();
            let (run_state, first) = (self.core.state(), state.entries.first());
            let unused = first.is_none() && state.is_unused();
            let thread = state.thread.get_or_insert_with(|| Sleeper::new(parker));
            if !Arc::ptr_eq(&thread.parker, parker) {
                return;
            }
            thread.until = None;
            if first.is_none_or(|key| key.due > now) {
                now = Deadline::now::<P>();
            }
            let emptied = core::mem::take(&mut thread.emptied);
            linger = match linger {
                Some(end) if unused && !emptied => Some(end),
                _ => (unused || emptied).then(|| now.plus(LINGER)),
            };
            let has_lingered = run_state != RunState::Running || linger <= Some(now);
            // G15: the thread keeps the timer alive until a stop has taken its tasks.
            let stopped = run_state >= RunState::Stop;
            if (stopped && first.is_none()) || (unused && has_lingered) {
                state.thread = None;
                return;
            }
            let first = first.filter(|_| !stopped);
            if let Some(key) = first.filter(|key| key.due <= now) {
                self.fire(state, key);
                continue;
            }
            let until = first.map(|key| key.due).into_iter().chain(linger).min();
            let until = until.unwrap_or(Deadline::NEVER);
            (thread.until, thread.lingers) = (Some(until), linger.is_some());
            P::record(Step::Waits(Wait::Timer));
            drop(state);
            park_for::<P>(parker, until.time_left::<P>());
        }
    }

    fn fire(self: &Arc<Self>, mut state: TimerGuard<'_, P, D>, key: Key) {
        match state.entries.remove(key).expect("the entry is the first") {
            Entry::Bare(task) => self.release_bare(state, key, task),
            Entry::Delayed(delayed) => self.release(state, key, delayed),
            Entry::Limit(task, if_running) => {
                drop(state);
                self.keeping_a_worker(&task, || task.time_out(if_running));
            }
            Entry::Interrupt(set) => {
                drop(state);
                set.wake();
            }
            Entry::Wake(waker) => {
                drop(state);
                wake_all::<P>([waker]);
            }
        }
    }
}
