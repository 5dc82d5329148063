//! The manual platform's threads and clock.
//!
//! A thread runs until it waits. Then the first in line that can go on does so. The line is
//! ordered by rank and then by seniority, which lets a model say who wins where the pool may let
//! any of several threads win. After [`shuffle`], a seed orders the line instead.

use std::cell::{Cell, RefCell};
use std::{ptr::NonNull, rc::Rc, time::Duration};

use corosensei::{Coroutine, CoroutineResult, Yielder, stack::DefaultStack};
use threadwell::platform::Local;

use crate::{Manual, schedule::Schedule};

pub(super) const STACK_SIZE: usize = 8 << 20;

/// Far more turns than any step of a test needs.
const MAX_TURNS: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Worker,
    Submitter,
    Watcher,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId(usize);

/// What a thread knows of itself.
#[derive(Default)]
pub(super) struct Context {
    pub(super) local: Local<Manual>,
    /// `None` on the test's own thread.
    yielder: Option<NonNull<Yielder<(), ()>>>,
    id: Option<ThreadId>,
}

struct Thread {
    id: ThreadId,
    rank: Rank,
    /// When its timed wait runs out.
    deadline: Option<Duration>,
    /// Taken out while it runs.
    body: Option<Coroutine<(), (), ()>>,
}

thread_local! {
    static LINE: RefCell<Vec<Thread>> = RefCell::default();
    static CURRENT: RefCell<Rc<Context>> = RefCell::default();
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = RefCell::default();
    static SCHEDULE: RefCell<Option<Schedule>> = RefCell::default();
    /// The rank of each thread so far, by its id.
    static SPAWNED: RefCell<Vec<Rank>> = RefCell::default();
    /// Whether the thread that last had a turn did more than find that it must go on waiting.
    static MOVED: Cell<bool> = Cell::default();
    static NOW: Cell<Duration> = Cell::default();
    static JOLTS: Cell<u64> = Cell::default();
    static REFUSING: Cell<bool> = Cell::default();
}

/// Keeps the world for one test case, and clears away what a failed case leaves behind.
pub struct Lease;

impl Drop for Lease {
    fn drop(&mut self) {
        for mut body in LINE.take().into_iter().filter_map(|thread| thread.body) {
            // SAFETY: nothing outside these stacks points into them, once `CURRENT` is cleared.
            // What is on them leaks. Unwinding them would run into the pool's `catch_panic`.
            unsafe { body.force_reset() };
        }
        CURRENT.take();
        SCHEDULE.take();
        SPAWNED.take();
        MOVED.take();
        NOW.take();
        REFUSING.take();
    }
}

pub fn now() -> Duration {
    NOW.get()
}

/// Moves the clock at one stroke. No thread runs meanwhile.
pub fn jump(by: Duration) {
    NOW.set(NOW.get() + by);
}

/// Moves the clock from one deadline to the next, and lets the threads come to rest at each.
pub fn advance(by: Duration) {
    let end = now() + by;
    let next = || LINE.with_borrow(|line| line.iter().filter_map(|thread| thread.deadline).min());
    settle();
    while let Some(deadline) = next().filter(|&deadline| deadline <= end) {
        NOW.set(deadline);
        settle();
    }
    NOW.set(end);
}

/// From now on, `seed` orders the line, and a thread may lose its turn at any use of the platform.
pub fn shuffle(seed: u64) {
    SCHEDULE.set(Some(Schedule::new(seed)));
}

/// A scheduling point, once the world is shuffled.
pub fn preempt() {
    // An unwinding thread keeps its turn, or std would take the others to be unwinding too.
    if current_id().is_none() || std::thread::panicking() {
        return;
    }
    if let Some(demoted) = SCHEDULE.with_borrow_mut(|it| it.as_mut().map(Schedule::demotes)) {
        if demoted {
            let thread = leave_line(own_id());
            LINE.with_borrow_mut(|line| line.push(thread));
        }
        wait_for(|| Some(()));
    }
}

/// Makes every `park` in progress return for no reason.
pub fn jolt() {
    JOLTS.set(JOLTS.get() + 1);
}

pub(super) fn jolts() -> u64 {
    JOLTS.get()
}

pub fn refuse_threads(refuse: bool) {
    REFUSING.set(refuse);
}

pub(super) fn refuses_threads() -> bool {
    REFUSING.get()
}

pub(super) fn current() -> Rc<Context> {
    CURRENT.with_borrow(Rc::clone)
}

/// `None` on the test's own thread.
pub fn current_id() -> Option<ThreadId> {
    CURRENT.with_borrow(|context| context.id)
}

/// `None` on the test's own thread.
pub fn current_rank() -> Option<Rank> {
    current_id().map(|id| SPAWNED.with_borrow(|ranks| ranks[id.0]))
}

fn own_id() -> ThreadId {
    current_id().expect("a spawned thread")
}

pub(super) fn has_exited(id: ThreadId) -> bool {
    LINE.with_borrow(|line| line.iter().all(|thread| thread.id != id))
}

pub fn alive(rank: Rank) -> usize {
    LINE.with_borrow(|line| line.iter().filter(|thread| thread.rank == rank).count())
}

/// How many threads of this rank were ever started.
pub fn spawned(rank: Rank) -> usize {
    SPAWNED.with_borrow(|ranks| ranks.iter().filter(|&&other| other == rank).count())
}

pub fn spawn(rank: Rank, main: impl FnOnce() + 'static) -> ThreadId {
    let id = ThreadId(SPAWNED.with_borrow(Vec::len));
    SPAWNED.with_borrow_mut(|ranks| ranks.push(rank));
    let stack = SPARE_STACKS.with_borrow_mut(Vec::pop);
    let stack = stack.unwrap_or_else(|| DefaultStack::new(STACK_SIZE).expect("room for a stack"));
    let body = Coroutine::with_stack(stack, move |yielder, ()| {
        CURRENT.set(Rc::new(Context {
            local: Local::new(),
            yielder: Some(yielder.into()),
            id: Some(id),
        }));
        MOVED.set(true);
        main();
    });
    enter_line(Thread {
        id,
        rank,
        deadline: None,
        body: Some(body),
    });
    id
}

/// Makes this thread the most junior of its rank.
pub fn go_to_the_back() {
    enter_line(leave_line(own_id()));
}

fn enter_line(thread: Thread) {
    LINE.with_borrow_mut(|line| {
        let place = SCHEDULE.with_borrow_mut(|schedule| match schedule {
            Some(schedule) => schedule.place_among(line.len()),
            None => line.partition_point(|other| other.rank <= thread.rank),
        });
        line.insert(place, thread);
    });
}

fn leave_line(id: ThreadId) -> Thread {
    LINE.with_borrow_mut(|line| line.remove(place_of(line, id)))
}

fn place_of(line: &[Thread], id: ThreadId) -> usize {
    let place = line.iter().position(|thread| thread.id == id);
    place.expect("the thread is alive")
}

/// Lets other threads run until `ready` gives a value.
pub fn wait_for<T>(mut ready: impl FnMut() -> Option<T>) -> T {
    let context = current();
    let Some(yielder) = context.yielder else {
        return ready().unwrap_or_else(|| {
            settle();
            ready().expect("the test's own thread would wait for ever")
        });
    };
    loop {
        // SAFETY: the yielder lives as long as its coroutine, which is the one that is running.
        unsafe { yielder.as_ref() }.suspend(());
        CURRENT.set(context.clone());
        if let Some(value) = ready() {
            MOVED.set(true);
            return value;
        }
    }
}

/// Lets other threads run until `woken` holds or the clock reaches `deadline`.
pub(super) fn wait_until(deadline: Option<Duration>, mut woken: impl FnMut() -> bool) {
    let note = |deadline| {
        if let Some(id) = current_id() {
            LINE.with_borrow_mut(|line| {
                let place = place_of(line, id);
                line[place].deadline = deadline;
            });
        }
    };
    note(deadline);
    wait_for(|| (woken() || deadline.is_some_and(|deadline| now() >= deadline)).then_some(()));
    note(None);
}

/// Runs the threads until none can go on.
pub fn settle() {
    for _ in 0..MAX_TURNS {
        if !(0..LINE.with_borrow(Vec::len)).any(give_turn) {
            return;
        }
    }
    panic!("the threads never come to rest");
}

/// Tells whether the thread at this place got anywhere.
fn give_turn(place: usize) -> bool {
    let (id, body) = LINE.with_borrow_mut(|line| (line[place].id, line[place].body.take()));
    let mut body = body.expect("only one thread runs at a time");
    let own = current();
    let result = body.resume(());
    CURRENT.set(own);
    match result {
        CoroutineResult::Yield(()) => LINE.with_borrow_mut(|line| {
            let place = place_of(line, id);
            line[place].body = Some(body);
        }),
        CoroutineResult::Return(()) => {
            leave_line(id);
            SPARE_STACKS.with_borrow_mut(|stacks| stacks.push(body.into_stack()));
        }
    }
    MOVED.take()
}
