//! The `ctl` word behaves as a pair of a state and a count, also when it loses races.

use std::{cell::RefCell, sync::Mutex};

use proptest::{collection::vec, option, prelude::*, sample::select};

use crate::shipped_ctl::{Ctl, Snapshot};
use platform::RunState::{self, Running, Shutdown, Stop, Terminated, Tidying};
use platform::{MAX_WORKERS, Platform, Step, Word};

/// As much of a platform as `ctl` and the queue use.
pub(crate) mod platform {
    pub(crate) use threadwell::platform::{RunState, Word, WorkerId};

    pub(crate) const MAX_WORKERS: u32 = (1 << 29) - 1;

    pub(crate) trait Platform {
        const SMALL_THRESHOLDS: bool = false;
        type Word: Word;
        fn record(step: Step);
    }

    #[derive(Debug, PartialEq)]
    pub(crate) enum Step {
        CasFailed,
        Advanced(RunState),
    }
}

type Pair = (RunState, u32);

#[derive(Clone, Copy, Debug)]
enum Transition {
    Reserve { limit: u32, latest: RunState },
    Release,
    Advance(RunState),
    Tidy,
}

impl Transition {
    fn on_word(self, word: Snapshot) -> Option<Snapshot> {
        match self {
            Self::Reserve { limit, latest } => word.reserved(limit, latest),
            Self::Release => word.released(),
            Self::Advance(target) => word.advanced(target),
            Self::Tidy => word.tidied(),
        }
    }

    fn on_pair(self, (state, count): Pair) -> Option<Pair> {
        match self {
            Self::Reserve { limit, latest } if count >= limit || state > latest => None,
            Self::Reserve { .. } => Some((state, count + 1)),
            Self::Release => (count > 0).then(|| (state, count - 1)),
            Self::Advance(target) => (target > state).then_some((target, count)),
            Self::Tidy => matches!((state, count), (Shutdown | Stop, 0)).then_some((Tidying, 0)),
        }
    }
}

fn pair(word: Snapshot) -> Pair {
    (word.state(), word.count())
}

fn state() -> impl Strategy<Value = RunState> {
    select(&[Running, Shutdown, Stop, Tidying, Terminated][..])
}

/// Mostly near the two ends, where a carry or a borrow would reach the state's bits.
fn count() -> impl Strategy<Value = u32> {
    prop_oneof![0..3u32, MAX_WORKERS - 2..=MAX_WORKERS, 0..=MAX_WORKERS]
}

fn transition() -> impl Strategy<Value = Transition> {
    prop_oneof![
        4 => (count(), state()).prop_map(|(limit, latest)| Transition::Reserve { limit, latest }),
        3 => Just(Transition::Release),
        1 => state().prop_map(Transition::Advance),
        1 => Just(Transition::Tidy),
    ]
}

thread_local! {
    /// What another thread does just before the next compare-and-swap.
    static RIVAL: RefCell<Option<Box<dyn FnOnce()>>> = RefCell::default();
    static STEPS: RefCell<Vec<Step>> = RefCell::default();
}

struct Contested(Mutex<u32>);

impl Platform for Contested {
    type Word = Self;

    fn record(step: Step) {
        STEPS.with_borrow_mut(|steps| steps.push(step));
    }
}

impl Word for Contested {
    fn new(value: u32) -> Self {
        Self(Mutex::new(value))
    }

    fn load(&self) -> u32 {
        *self.0.lock().unwrap()
    }

    fn store(&self, value: u32) {
        *self.0.lock().unwrap() = value;
    }

    fn compare_exchange(&self, current: u32, new: u32) -> Result<(), u32> {
        if let Some(rival) = RIVAL.take() {
            rival();
        }
        match self.load() {
            actual if actual != current => return Err(actual),
            _ => self.store(new),
        }
        Ok(())
    }
}

fn apply(ctl: &Ctl<Contested>, transition: Transition) -> Option<Pair> {
    ctl.update(ctl.load(), |word| transition.on_word(word))
        .map(pair)
}

#[test]
fn the_count_has_29_bits() {
    assert_eq!(MAX_WORKERS, 536_870_911);
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn state_and_count_come_back_as_they_were_packed(state in state(), count in count()) {
        prop_assert_eq!(pair(Snapshot::new(state, count)), (state, count));
    }

    #[test]
    fn transitions_treat_the_word_as_a_pair(
        mut expected in (state(), count()),
        transitions in vec(transition(), 1..8),
    ) {
        let mut word = Snapshot::new(expected.0, expected.1);
        for transition in transitions {
            let next = transition.on_word(word);
            prop_assert_eq!(next.map(pair), transition.on_pair(expected));
            word = next.unwrap_or(word);
            prop_assert!(word.state() >= expected.0, "the state went back");
            expected = pair(word);
        }
    }

    /// G2: a slot is never reserved on the strength of a reading that has gone stale.
    #[test]
    fn an_update_that_loses_a_race_judges_again(
        races in vec((transition(), option::of(transition())), 1..8),
    ) {
        let ctl = std::rc::Rc::new(Ctl::<Contested>::new());
        let mut expected = (Running, 0);
        for (own, rival) in races {
            let other = ctl.clone();
            RIVAL.set(rival.map(|rival| Box::new(move || _ = apply(&other, rival)) as _));
            STEPS.take();
            let outcome = apply(&ctl, own);
            RIVAL.take();

            // The rival gets its turn only if the first judgement leads to a compare-and-swap.
            let overtaken = own.on_pair(expected).and(rival).and_then(|r| r.on_pair(expected));
            expected = overtaken.unwrap_or(expected);
            prop_assert_eq!(outcome, own.on_pair(expected));
            prop_assert_eq!(STEPS.take(), Vec::from_iter(overtaken.map(|_| Step::CasFailed)));
            expected = outcome.unwrap_or(expected);
            prop_assert_eq!(pair(ctl.load()), expected);
        }
    }

    #[test]
    fn advancing_reaches_the_furthest_state_and_keeps_the_count(
        count in count(),
        targets in vec(state(), 1..5),
    ) {
        let ctl = Ctl::<Contested>::new();
        ctl.update(ctl.load(), |_| Some(Snapshot::new(Running, count)));
        targets.iter().for_each(|&target| ctl.advance(target));
        prop_assert_eq!(Some(ctl.load().state()), targets.into_iter().max());
        prop_assert_eq!(ctl.load().count(), count);
    }
}
