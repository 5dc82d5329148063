//! What a test can do to a pool, and how often it does.

use std::time::Duration;

use proptest::{bool::weighted, option, prelude::*, sample::select};
use threadwell::{Growth, WhenFull};

/// Tasks are numbered as they are submitted. In a generated operation the number only picks among
/// the tasks that the operation applies to, so that any sequence is valid and shrinks freely.
pub(super) type TaskNo = usize;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(super) core: usize,
    pub(super) max: usize,
    pub(super) keep_alive: Duration,
    pub(super) core_timeout: bool,
    pub(super) capacity: Option<usize>,
    pub(super) growth: Option<Growth>,
    pub(super) when_full: WhenFull,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Op {
    Submit(Call, Pace),
    Cancel(TaskNo, Pace),
    /// Gives an order to a running task.
    Tell(TaskNo, Order),
    /// Moves the clock.
    Advance(Duration),
    Prestart,
    /// To this core size and max, which need not be valid.
    Resize(usize, usize),
    SetKeepAlive(Duration),
    SetCoreTimeout(bool),
    SetCapacity(Option<usize>),
    RefuseThreads(bool),
    WakeSpuriously,
    /// Starts a thread that waits for at most this long.
    Watch(Goal, Duration),
    Shutdown,
    ShutdownNow(Returned),
}

impl Op {
    /// Whether it can come while workers have yet to act on the operation before it.
    pub(super) fn can_rush_in(self, when_full: WhenFull) -> bool {
        match self {
            Self::Submit(..) => when_full != WhenFull::Block,
            Self::Cancel(..) => true,
            _ => false,
        }
    }

    /// Whether the next operation comes before any other thread has run.
    pub(super) fn rushes_on(self, when_full: WhenFull) -> bool {
        matches!(
            self,
            Self::Submit(_, Pace::Rush) | Self::Cancel(_, Pace::Rush)
        ) && self.can_rush_in(when_full)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    Execute,
    Submit,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Pace {
    Settle,
    Rush,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Order {
    End(Ending),
    Sleep(Duration),
    Submit(Call),
    /// Joins a task that is still queued.
    Join(TaskNo),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Return,
    Panic,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Goal {
    Idle,
    Terminated,
}

/// What the caller does with the jobs that `shutdown_now` returns.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Returned {
    Run,
    Drop,
}

/// A few nanoseconds, so that the clock often lands on a deadline, or one short of it.
fn ticks() -> impl Strategy<Value = Duration> {
    (1..6u64).prop_map(Duration::from_nanos)
}

fn timeout() -> impl Strategy<Value = Duration> {
    prop_oneof![
        8 => (1..10u64).prop_map(Duration::from_nanos),
        2 => Just(Duration::ZERO),
        1 => Just(Duration::MAX),
        1 => Just(Duration::MAX - Duration::from_nanos(1)),
    ]
}

fn capacity() -> impl Strategy<Value = Option<usize>> {
    option::weighted(0.8, prop_oneof![12 => 0..4usize, 1 => Just(usize::MAX)])
}

pub(super) fn settings() -> impl Strategy<Value = Settings> {
    use WhenFull::{Block, CallerRuns, Discard, DiscardOldest, Reject};
    let growth = option::of(select(&[Growth::QueueFirst, Growth::ThreadsFirst][..]));
    let when_full = select(&[Reject, Block, Block, CallerRuns, Discard, DiscardOldest][..]);
    let sizes = (0..3usize, 0..3usize);
    let idling = (timeout(), weighted(0.3));
    (sizes, idling, capacity(), growth, when_full).prop_map(
        |((core, extra), (keep_alive, core_timeout), capacity, growth, when_full)| Settings {
            core,
            max: (core + extra).max(1),
            keep_alive,
            core_timeout,
            capacity,
            growth,
            when_full,
        },
    )
}

pub(super) fn op() -> impl Strategy<Value = Op> {
    let pick = || 0..12usize;
    let call = || select(&[Call::Submit, Call::Execute][..]);
    let pace = || select(&[Pace::Settle, Pace::Rush][..]);
    let order = prop_oneof![
        12 => Just(Order::End(Ending::Return)),
        3 => Just(Order::End(Ending::Panic)),
        1 => timeout().prop_map(Order::Sleep),
        2 => call().prop_map(Order::Submit),
        2 => pick().prop_map(Order::Join),
    ];
    let goal = select(&[Goal::Idle, Goal::Terminated][..]);
    prop_oneof![
        64 => (call(), pace()).prop_map(|(call, pace)| Op::Submit(call, pace)),
        64 => (pick(), order).prop_map(|(task, order)| Op::Tell(task, order)),
        24 => ticks().prop_map(Op::Advance),
        14 => (pick(), pace()).prop_map(|(task, pace)| Op::Cancel(task, pace)),
        10 => (0..4usize, 0..5usize).prop_map(|(core, max)| Op::Resize(core, max)),
        4 => timeout().prop_map(Op::SetKeepAlive),
        4 => any::<bool>().prop_map(Op::SetCoreTimeout),
        4 => capacity().prop_map(Op::SetCapacity),
        8 => weighted(0.4).prop_map(Op::RefuseThreads),
        3 => Just(Op::Prestart),
        3 => Just(Op::WakeSpuriously),
        4 => (goal, timeout()).prop_map(|(goal, timeout)| Op::Watch(goal, timeout)),
        1 => Just(Op::Shutdown),
        1 => select(&[Returned::Drop, Returned::Run][..]).prop_map(Op::ShutdownNow),
    ]
}
