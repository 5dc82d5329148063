//! The word that std and bare-metal ports use, compiled from its own source.
//!
//! This crate poses as `core` for that file. Neither checker tells `SeqCst` from weaker orderings,
//! so its atomic is the checker's sequentially consistent word, and refuses to stand for less.

extern crate self as core;

#[path = "../../src/platform/word.rs"]
mod word;

// For the standard macros, which look for their helpers in `core`.
pub use std::*;

use threadwell::platform::Word;

pub mod sync {
    pub mod atomic {
        pub use std::sync::atomic::Ordering;

        use threadwell::platform::{Platform, Word};
        use threadwell_loom_tests::Checker;

        pub struct AtomicU32(<Checker as Platform>::Word);

        #[track_caller]
        fn require_seq_cst(ordering: Ordering) {
            assert_eq!(ordering, Ordering::SeqCst, "the ordering of a `Word`");
        }

        impl AtomicU32 {
            pub fn new(value: u32) -> Self {
                Self(Word::new(value))
            }

            pub fn load(&self, ordering: Ordering) -> u32 {
                require_seq_cst(ordering);
                self.0.load()
            }

            pub fn store(&self, value: u32, ordering: Ordering) {
                require_seq_cst(ordering);
                self.0.store(value);
            }

            pub fn fetch_add(&self, value: u32, ordering: Ordering) -> u32 {
                require_seq_cst(ordering);
                self.0.fetch_add(value)
            }

            pub fn compare_exchange(
                &self,
                current: u32,
                new: u32,
                success: Ordering,
                failure: Ordering,
            ) -> Result<u32, u32> {
                require_seq_cst(success);
                require_seq_cst(failure);
                self.0.compare_exchange(current, new).map(|()| current)
            }
        }
    }
}

mod models {
    use std::sync::Arc;

    use threadwell_loom_tests::*;

    use crate::{Word, sync::atomic::AtomicU32};

    /// Runs `side` on two threads, as 0 and as 1.
    fn both<W: Word + 'static, T: Send + 'static>(side: fn(&[W; 2], usize) -> T) -> [T; 2] {
        let words = Arc::new([W::new(0), W::new(0)]);
        let theirs = words.clone();
        let other = spawn(move || side(&theirs, 1));
        [side(&words, 0), other.join()]
    }

    #[test]
    fn std_word_lets_no_load_overtake_a_store() {
        Model::new().preemptions(None).covers(&[G6], || {
            let seen = both::<AtomicU32, _>(|words, own| {
                Word::store(&words[own], 1);
                Word::load(&words[1 - own])
            });
            assert_ne!(seen, [0, 0]);
        });
    }

    #[test]
    fn std_word_gives_each_of_two_additions_its_own_value() {
        Model::new().preemptions(None).covers(&[G1], || {
            let seen = both::<AtomicU32, _>(|words, _| Word::fetch_add(&words[0], 1));
            core::assert_matches!(seen, [0, 1] | [1, 0]);
        });
    }

    #[test]
    fn std_word_lets_one_of_two_exchanges_win() {
        Model::new().preemptions(None).covers(&[G2], || {
            let results = both::<AtomicU32, _>(|words, own| {
                Word::compare_exchange(&words[0], 0, own as u32 + 1)
            });
            core::assert_matches!(results, [Ok(()), Err(1)] | [Err(2), Ok(())]);
        });
    }
}
