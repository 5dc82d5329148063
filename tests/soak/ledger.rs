//! One entry for each task of the current lifecycle: what became of it, and what its owner was told.
//!
//! It is static, so that a task needs only its number and fits in a queue entry.

use std::cell::Cell;
use std::ops::{AddAssign, Range};
use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};

pub const CAPACITY: u32 = 1 << 22;

// Relaxed, so that the ledger adds no ordering that could hide a race in the pool.
static ENTRIES: [AtomicU16; CAPACITY as usize] = [const { AtomicU16::new(0) }; CAPACITY as usize];
/// For a task of a scope, group or map that a task opened: that task, plus one.
static PARENTS: [AtomicU32; CAPACITY as usize] = [const { AtomicU32::new(0) }; CAPACITY as usize];
static OPENED: AtomicU32 = AtomicU32::new(0);

pub type Id = u32;

#[derive(Clone, Copy, Debug)]
pub enum Mark {
    // The fates, of which each task has exactly one.
    RanOnPool = 1,
    RanElsewhere = 1 << 1,
    Dropped = 1 << 2,
    NeverMade = 1 << 3,

    Panicked = 1 << 4,
    /// It met its fate as a job from `shutdown_now`.
    Returned = 1 << 5,
    /// The owner got it back and dropped it.
    Refused = 1 << 6,
    /// The owner cancels it, or gives up its group or map.
    Unwanted = 1 << 7,
    /// The owner got its value or its panic.
    Answered = 1 << 8,
    /// The owner was told that it has not run and never will.
    WrittenOff = 1 << 9,
    /// It ran during a stop, perhaps as its scope's own code, which the pool does not count.
    MaybeReclaimed = 1 << 10,
}

use Mark::*;

const FATES: u16 = Panicked as u16 - 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Outsider,
    /// Of the pool under test, and not of the one that it spills to.
    Worker,
    /// Runs or drops what `shutdown_now` returned.
    Heir,
}

thread_local! {
    /// The heir has begun on a job, whose own task has yet to meet its fate.
    pub static JOB_IN_HAND: Cell<bool> = const { Cell::new(false) };
    pub static ROLE: Cell<Role> = const { Cell::new(Role::Outsider) };
}

pub fn open(tasks: u32) -> Range<Id> {
    let first = OPENED.fetch_add(tasks, Relaxed);
    first..first + tasks
}

pub fn opened() -> u32 {
    OPENED.load(Relaxed)
}

pub fn mark(id: Id, mark: Mark) {
    let before = ENTRIES[id as usize].fetch_or(mark as u16, Relaxed);
    let doubled = before & FATES != 0 && mark as u16 & FATES != 0;
    assert!(!doubled, "G1: task {id} is {mark:?} after {before:#b}");
}

pub fn mark_all(ids: Range<Id>, with: Mark) {
    ids.for_each(|id| mark(id, with));
}

pub fn has(id: Id, mark: Mark) -> bool {
    ENTRIES[id as usize].load(Relaxed) & mark as u16 != 0
}

pub fn adopt(ids: Range<Id>, parent: Id) {
    ids.for_each(|id| PARENTS[id as usize].store(parent + 1, Relaxed));
}

/// Whether the task was cancelled, or the one whose interrupt passes down to it.
pub fn may_be_interrupted(id: Id) -> bool {
    let parent = PARENTS[id as usize].load(Relaxed).checked_sub(1);
    has(id, Unwanted) || parent.is_some_and(may_be_interrupted)
}

pub fn has_fate(id: Id) -> bool {
    ENTRIES[id as usize].load(Relaxed) & FATES != 0
}

/// Each task counts in one of the first six.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub ran_on_pool: u64,
    /// On the submitter, on the pool that takes the spill, or as a returned job.
    pub ran_elsewhere: u64,
    pub refused: u64,
    pub cancelled: u64,
    pub returned_and_dropped: u64,
    /// Only a discard policy or a job that came back empty can account for these.
    pub otherwise_dropped: u64,
    pub panicked_on_pool: u64,
    pub returned: u64,
    /// Among `ran_on_pool`.
    pub maybe_reclaimed: u64,
}

impl Totals {
    pub fn ran(&self) -> u64 {
        self.ran_on_pool + self.ran_elsewhere
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, more: Self) {
        self.ran_on_pool += more.ran_on_pool;
        self.ran_elsewhere += more.ran_elsewhere;
        self.refused += more.refused;
        self.cancelled += more.cancelled;
        self.returned_and_dropped += more.returned_and_dropped;
        self.otherwise_dropped += more.otherwise_dropped;
        self.panicked_on_pool += more.panicked_on_pool;
        self.returned += more.returned;
        self.maybe_reclaimed += more.maybe_reclaimed;
    }
}

/// Checks each entry and clears it. Every thread of the lifecycle must have been joined.
pub fn close() -> Totals {
    let mut totals = Totals::default();
    let opened = OPENED.swap(0, Relaxed) as usize;
    for (id, slot) in ENTRIES[..opened].iter().enumerate() {
        let entry = slot.load(Relaxed);
        slot.store(0, Relaxed);
        PARENTS[id].store(0, Relaxed);
        let is = |mark: Mark| entry & mark as u16 != 0;
        let check = |holds: bool, fault: &str| assert!(holds, "{fault}: task {id}, {entry:#b}");

        let ran = is(RanOnPool) || is(RanElsewhere);
        check(entry & FATES != 0, "G1: neither run nor dropped");
        check(!(ran && is(Refused)), "G1: refused, yet run");
        check(!(ran && is(WrittenOff)), "G7: cancelled, yet run");
        check(ran || !is(Answered), "G7: a result without a run");

        totals.panicked_on_pool += u64::from(is(Panicked) && is(RanOnPool));
        totals.maybe_reclaimed += u64::from(is(MaybeReclaimed) && is(RanOnPool));
        totals.returned += u64::from(is(Returned));
        *match () {
            () if is(NeverMade) => continue,
            () if is(RanOnPool) => &mut totals.ran_on_pool,
            () if is(RanElsewhere) => &mut totals.ran_elsewhere,
            () if is(Returned) => &mut totals.returned_and_dropped,
            () if is(Refused) => &mut totals.refused,
            () if is(Unwanted) => &mut totals.cancelled,
            () => &mut totals.otherwise_dropped,
        } += 1;
    }
    totals
}
