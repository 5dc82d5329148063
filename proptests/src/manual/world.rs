//! The manual platform's threads and clock.
//!
//! A thread runs until it waits. Then the first in line that can go on does so. The line is
//! ordered by rank and then by seniority, which lets a model say who wins where the pool may let
//! any of several threads win.

use std::cell::{Cell, RefCell};
use std::{ptr::NonNull, rc::Rc, time::Duration};

use corosensei::{Coroutine, CoroutineResult, Yielder, stack::DefaultStack};
use threadwell::platform::Local;

use super::Manual;

/// Far more turns than any step of a test needs.
const MAX_TURNS: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    Worker,
    Submitter,
    Watcher,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ThreadId(u64);

/// What a thread knows of itself.
#[derive(Default)]
pub(crate) struct Context {
    pub(super) local: Local<Manual>,
    /// `None` on the test's own thread.
    yielder: Option<NonNull<Yielder<(), ()>>>,
    pub(crate) id: Option<ThreadId>,
}

struct Thread {
    id: ThreadId,
    rank: Rank,
    /// Taken out while it runs.
    body: Option<Coroutine<(), (), ()>>,
}

thread_local! {
    static LINE: RefCell<Vec<Thread>> = RefCell::default();
    static CURRENT: RefCell<Rc<Context>> = RefCell::default();
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = RefCell::default();
    static SPAWNED: Cell<u64> = Cell::default();
    /// Whether the thread that last had a turn did more than find that it must go on waiting.
    static MOVED: Cell<bool> = Cell::default();
    static NOW: Cell<Duration> = Cell::default();
    static JOLTS: Cell<u64> = Cell::default();
    static REFUSING: Cell<bool> = Cell::default();
}

/// Keeps the world for one test case, and clears away what a failed case leaves behind.
pub(crate) struct Lease;

impl Drop for Lease {
    fn drop(&mut self) {
        for mut body in LINE.take().into_iter().filter_map(|thread| thread.body) {
            // SAFETY: nothing outside these stacks points into them, once `CURRENT` is cleared.
            // What is on them leaks. Unwinding them would run into the pool's `catch_panic`.
            unsafe { body.force_reset() };
        }
        CURRENT.take();
        NOW.take();
        REFUSING.take();
    }
}

pub(crate) fn now() -> Duration {
    NOW.get()
}

pub(crate) fn advance(by: Duration) {
    NOW.set(NOW.get() + by);
}

/// Makes every `park` in progress return for no reason.
pub(crate) fn jolt() {
    JOLTS.set(JOLTS.get() + 1);
}

pub(super) fn jolts() -> u64 {
    JOLTS.get()
}

pub(crate) fn refuse_threads(refuse: bool) {
    REFUSING.set(refuse);
}

pub(super) fn refuses_threads() -> bool {
    REFUSING.get()
}

pub(crate) fn current() -> Rc<Context> {
    CURRENT.with_borrow(Rc::clone)
}

pub(super) fn has_exited(id: ThreadId) -> bool {
    LINE.with_borrow(|line| line.iter().all(|thread| thread.id != id))
}

pub(crate) fn alive(rank: Rank) -> usize {
    LINE.with_borrow(|line| line.iter().filter(|thread| thread.rank == rank).count())
}

pub(crate) fn spawn(rank: Rank, main: impl FnOnce() + 'static) -> ThreadId {
    let id = ThreadId(SPAWNED.replace(SPAWNED.get() + 1));
    let stack = SPARE_STACKS.with_borrow_mut(Vec::pop).unwrap_or_default();
    let body = Coroutine::with_stack(stack, move |yielder, ()| {
        CURRENT.set(Rc::new(Context {
            local: Local::new(),
            yielder: Some(yielder.into()),
            id: Some(id),
        }));
        MOVED.set(true);
        main();
    });
    let body = Some(body);
    enter_line(Thread { id, rank, body });
    id
}

/// Makes this thread the most junior of its rank.
pub(crate) fn go_to_the_back() {
    enter_line(leave_line(current().id.expect("a spawned thread")));
}

fn enter_line(thread: Thread) {
    LINE.with_borrow_mut(|line| {
        let place = line.partition_point(|other| other.rank <= thread.rank);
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
pub(crate) fn wait_for<T>(mut ready: impl FnMut() -> Option<T>) -> T {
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

/// Runs the threads until none can go on.
pub(crate) fn settle() {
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
