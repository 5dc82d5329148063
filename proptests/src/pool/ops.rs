//! What a test can do to a pool, and how often it does.

use std::time::Duration;

use proptest::{bool::weighted, option, prelude::*, sample::select};
use threadwell::{Growth, Priority, WhenFull};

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
    Submit(Request, Pace),
    Cancel(TaskNo, Pace),
    /// Gives an order to a running task.
    Tell(TaskNo, Order),
    /// Moves the clock.
    Advance(Duration),
    Prestart,
    /// To this core size and max, which need not be valid.
    Resize(usize, usize, Pace),
    SetKeepAlive(Duration),
    SetCoreTimeout(bool),
    SetCapacity(Option<usize>),
    RefuseThreads(bool),
    WakeSpuriously,
    /// Starts a thread that waits for at most this long.
    Watch(Goal, Duration),
    /// Lets go of the owner, so that the pool drains.
    Detach,
    Shutdown,
    ShutdownNow(Returned),
}

impl Op {
    /// Whether it can come while workers have yet to act on the operation before it.
    pub(super) fn can_rush_in(self, when_full: WhenFull) -> bool {
        match self {
            Self::Submit(request, _) => !request.may_wait(when_full),
            Self::Cancel(..) => true,
            _ => false,
        }
    }

    /// Whether the next operation comes before any other thread has run.
    pub(super) fn rushes_on(self, when_full: WhenFull) -> bool {
        match self {
            Self::Submit(_, Pace::Rush) => self.can_rush_in(when_full),
            Self::Cancel(_, Pace::Rush) | Self::Resize(_, _, Pace::Rush) => true,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub(super) call: Call,
    pub(super) priority: Priority,
    /// How long to wait for room, whatever the pool's policy.
    pub(super) wait: Option<Duration>,
}

impl Request {
    pub(super) fn policy(self, of_pool: WhenFull) -> WhenFull {
        match self.wait {
            None => of_pool,
            Some(Duration::ZERO) => WhenFull::Reject,
            Some(_) => WhenFull::Block,
        }
    }

    /// Whether an outsider needs a thread of its own to make it.
    pub(super) fn may_wait(self, of_pool: WhenFull) -> bool {
        self.call == Call::Scope || self.policy(of_pool) == WhenFull::Block
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    Execute,
    Submit,
    /// Executes the task in a scope of its own, and so waits for it.
    Scope,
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
    Submit(Request),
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
    let when_full = select(&[Reject, Block, CallerRuns, Discard, DiscardOldest][..]);
    let sizes = (0..4usize, 0..3usize);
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

fn pick() -> impl Strategy<Value = TaskNo> {
    0..12usize
}

fn request() -> impl Strategy<Value = Request> {
    let call =
        prop_oneof![6 => Just(Call::Submit), 3 => Just(Call::Execute), 1 => Just(Call::Scope)];
    let priority = select(&[0, 0, 0, 0, 1, -1][..]).prop_map(Priority);
    let wait = option::weighted(0.15, timeout());
    (call, priority, wait).prop_map(|(call, priority, wait)| Request {
        call,
        priority,
        wait,
    })
}

fn pace(rush: f64) -> impl Strategy<Value = Pace> {
    weighted(rush).prop_map(|rush| if rush { Pace::Rush } else { Pace::Settle })
}

/// Goes on with a burst, during which idle workers are spoken for but have taken nothing yet.
pub(super) fn rushed_op() -> impl Strategy<Value = Op> {
    prop_oneof![
        3 => (request(), pace(0.8)).prop_map(|(request, pace)| Op::Submit(request, pace)),
        2 => (pick(), pace(0.8)).prop_map(|(task, pace)| Op::Cancel(task, pace)),
    ]
}

/// Submissions are frequent enough to fill the pool, or rare enough to leave workers idle.
#[derive(Clone, Copy)]
pub(super) enum Load {
    Heavy = 140,
    Light = 45,
}

pub(super) fn op(load: Load) -> impl Strategy<Value = Op> {
    let order = prop_oneof![
        16 => Just(Order::End(Ending::Return)),
        4 => Just(Order::End(Ending::Panic)),
        1 => timeout().prop_map(Order::Sleep),
        4 => request().prop_map(Order::Submit),
        1 => request().prop_map(|request| Order::Submit(Request { call: Call::Scope, ..request })),
        2 => pick().prop_map(Order::Join),
    ];
    let resize = (0..4usize, 0..5usize, pace(0.5));
    let goal = select(&[Goal::Idle, Goal::Terminated][..]);
    prop_oneof![
        load as u32 => (request(), pace(0.25)).prop_map(|(request, pace)| Op::Submit(request, pace)),
        90 => (pick(), order).prop_map(|(task, order)| Op::Tell(task, order)),
        24 => ticks().prop_map(Op::Advance),
        8 => (pick(), pace(0.25)).prop_map(|(task, pace)| Op::Cancel(task, pace)),
        12 => resize.prop_map(|(core, max, pace)| Op::Resize(core, max, pace)),
        4 => timeout().prop_map(Op::SetKeepAlive),
        4 => any::<bool>().prop_map(Op::SetCoreTimeout),
        4 => capacity().prop_map(Op::SetCapacity),
        12 => weighted(0.4).prop_map(Op::RefuseThreads),
        6 => Just(Op::Prestart),
        3 => Just(Op::WakeSpuriously),
        4 => (goal, timeout()).prop_map(|(goal, timeout)| Op::Watch(goal, timeout)),
        2 => Just(Op::Detach),
        1 => Just(Op::Shutdown),
        1 => select(&[Returned::Drop, Returned::Run][..]).prop_map(Op::ShutdownNow),
    ]
}
