//! A seeded schedule, in the manner of PCT: threads get random priorities, the highest that can go
//! on does so, and now and then the running one drops to the lowest. That stalls a thread for long,
//! which a fresh draw at each step almost never does.

use fastrand::Rng;

pub(crate) struct Schedule {
    random: Rng,
    /// One scheduling point in this many demotes its thread.
    odds: u32,
}

impl Schedule {
    pub(crate) fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let odds = 1 << random.u32(2..7);
        Self { random, odds }
    }

    pub(crate) fn demotes(&mut self) -> bool {
        self.random.u32(..self.odds) == 0
    }

    /// Where a new thread goes, in a line of `others`.
    pub(crate) fn place_among(&mut self, others: usize) -> usize {
        self.random.usize(..=others)
    }
}
