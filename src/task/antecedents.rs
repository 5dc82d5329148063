//! G10: a worker that joins a continuation waits for the tasks before it too, and any of them may
//! come to need this very worker.

use alloc::{sync::Arc, task::Wake, vec::Vec};
use core::{iter, task::Waker};

use super::{InlineRun, Location, TaskRef};
use crate::platform::{Lock, Platform, Wait};
use crate::sync::{Deadline, park_once, wake_all};

/// Woken when a task of the chain is cancelled or returned, so that those before it no longer count.
struct Break<P: Platform>(P::Lock<BreakState>);

#[derive(Default)]
struct BreakState {
    broken: bool,
    parker: Option<Waker>,
}

impl<P: Platform> Break<P> {
    fn poll(&self, parker: Option<&Waker>) -> bool {
        let mut state = self.0.lock();
        state.parker = parker.cloned();
        state.broken
    }
}

impl<P: Platform> Wake for Break<P> {
    fn wake(self: Arc<Self>) {
        let mut state = self.0.lock();
        state.broken = true;
        let parker = state.parker.take();
        drop(state);
        wake_all::<P>(parker);
    }
}

/// Sees each task before the continuation at `last` to its end, earliest first, running it here if
/// that is called for. It gives up once `ready`.
pub(crate) fn help_antecedents<P: Platform>(
    last: &dyn Location<P>,
    ready: &mut dyn FnMut(&Waker) -> bool,
) -> InlineRun {
    let broken = Arc::new(Break::<P>(Lock::new(BreakState::default())));
    let on_break = Waker::from(broken.clone());
    let before = |task: &TaskRef<P>| task.header.location()?.0.antecedent(&on_break);
    let chain: Vec<_> = iter::successors(last.antecedent(&on_break), before).collect();
    let mut ready = |parker: &Waker| ready(parker) || broken.poll(Some(parker));
    for task in chain.iter().rev() {
        while !task.header.state().is_resolved() {
            if broken.poll(None) {
                return InlineRun::TryAgain;
            }
            let tried = task.header.links.lock().place();
            match task.run_inline(&mut ready) {
                InlineRun::TryAgain => continue,
                InlineRun::Deadlock => return InlineRun::Deadlock,
                InlineRun::Done if task.header.state().is_resolved() => break,
                InlineRun::Done => {}
            }
            if task.encloses_caller() {
                return InlineRun::Deadlock;
            }
            let (id, mut key) = (task.header.id().unwrap_or_default(), None);
            let mut watch = |parker: Option<&Waker>| {
                let (state, (_old, place)) = task.header.watch(|links| {
                    let old = links.watchers().wakers.set(&mut key, parker.cloned());
                    (old, links.place())
                });
                state.is_resolved() || place != tried
            };
            let mut given_up = false;
            park_once::<P>(Wait::Task(id), Deadline::NEVER, |parker| {
                given_up = ready(parker);
                given_up || watch(Some(parker))
            });
            watch(None);
            if given_up {
                return InlineRun::TryAgain;
            }
        }
    }
    InlineRun::Done
}
