//! One clock for all of a model's threads. It moves only when a timed wait runs out.

use alloc::rc::Rc;
use core::{array, cell::Cell, time::Duration};

use super::backend::Backend;
use super::{run, thread::column};
use crate::platform::Word;

/// As many as loom has threads.
const WORDS: usize = 5;

/// Reads one of the words through which the checker sees the clock.
///
/// A reading uses its thread's word and an advance uses all. So the checker tries a reading on
/// both sides of an advance, and wastes no execution on the order of two readings.
pub(super) type Probe = Rc<dyn Fn(usize)>;

thread_local! {
    static NOW: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Sets the clock to zero for a new execution.
pub(super) fn start<B: Backend>() -> Probe {
    NOW.set(Duration::ZERO);
    let words: [B::Word; WORDS] = array::from_fn(|_| Word::new(0));
    Rc::new(move |word| _ = words[word % WORDS].load())
}

fn probe() -> Option<Probe> {
    run::with(|run| run.clock.clone()).flatten()
}

pub(super) fn now<B: Backend>() -> Duration {
    if let Some(probe) = probe() {
        probe(column::<B>());
    }
    NOW.get()
}

/// When a wait that begins now runs out. It is no scheduling point.
pub(super) fn deadline(timeout: Duration) -> Duration {
    NOW.get().saturating_add(timeout)
}

pub(super) fn advance_to<B: Backend>(deadline: Duration) {
    if deadline > NOW.get() {
        NOW.set(deadline);
        if let Some(probe) = probe() {
            B::as_one_step(|| (0..WORDS).for_each(&*probe));
        }
    }
}
