//! Harts as threads. Hart 0 runs `main`, and each of the others runs one spawned thread at a time.

use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use core::{mem, ptr, time::Duration};

use spin::Mutex;
use threadwell::platform::{Local, ThreadMain};

use crate::board::{self, HARTS};
use crate::port::BareMetal;

// Hart 0 sets up RAM. The others wait here until it nudges them, which it does only after that.
core::arch::global_asm!(
    r#".section .init.mp_hook, "ax"
    .global _mp_hook
_mp_hook:
    beqz a0, 2f
    csrsi mie, 8
1:  wfi
    csrr t0, mip
    andi t0, t0, 8
    beqz t0, 1b
2:  seqz a0, a0
    ret"#
);

enum Duty {
    /// Hart 0, or a hart that has yet to report.
    Absent,
    Free,
    Assigned(ThreadMain),
    Running,
}

struct Hart {
    duty: Duty,
    /// How many threads it has run to their end.
    finished: u64,
}

static ROTA: [Mutex<Hart>; HARTS] = [const {
    Mutex::new(Hart {
        duty: Duty::Absent,
        finished: 0,
    })
}; HARTS];

/// Each hart reads and writes only its own.
static LOCALS: [AtomicPtr<Local<BareMetal>>; HARTS] =
    [const { AtomicPtr::new(ptr::null_mut()) }; HARTS];

/// A hart's `nth` thread. Dropping it changes nothing: the hart frees itself.
pub struct Thread {
    hart: usize,
    nth: u64,
}

/// Wakes the other harts, and waits until each is ready for a thread.
pub fn start_all() {
    for (id, hart) in ROTA.iter().enumerate().skip(1) {
        board::nudge(id);
        let reported = || matches!(hart.lock().duty, Duty::Free);
        let in_time = board::wait_until(Duration::from_secs(30), reported);
        assert!(in_time, "hart {id} did not start, and {HARTS} are needed");
    }
}

/// The whole life of each hart but the first.
pub fn serve() -> ! {
    let own = &ROTA[board::hart()];
    own.lock().duty = Duty::Free;
    loop {
        // Any hart may be waiting for this one to be free.
        (0..HARTS).for_each(board::nudge);
        board::wait_until(Duration::MAX, || {
            matches!(own.lock().duty, Duty::Assigned(_))
        });
        let duty = mem::replace(&mut own.lock().duty, Duty::Running);
        if let Duty::Assigned(main) = duty {
            as_thread(main);
        }
        let mut own = own.lock();
        own.duty = Duty::Free;
        own.finished += 1;
    }
}

/// Gives `None` if every hart is taken.
pub fn spawn(main: ThreadMain) -> Option<Thread> {
    let mut harts = ROTA.iter().map(Mutex::lock).enumerate();
    let (hart, mut free) = harts.find(|(_, hart)| matches!(hart.duty, Duty::Free))?;
    free.duty = Duty::Assigned(main);
    let nth = free.finished + 1;
    drop(free);
    board::nudge(hart);
    Some(Thread { hart, nth })
}

pub fn join(Thread { hart, nth }: Thread) {
    board::wait_until(Duration::MAX, || ROTA[hart].lock().finished >= nth);
}

/// Runs `main` with a `Local` of its own. A thread must not inherit that of the one before it.
pub fn as_thread(main: impl FnOnce()) {
    let (local, slot) = (Local::new(), &LOCALS[board::hart()]);
    slot.store(ptr::from_ref(&local).cast_mut(), Relaxed);
    main();
    slot.store(ptr::null_mut(), Relaxed);
}

pub fn with_local<R>(f: impl FnOnce(&Local<BareMetal>) -> R) -> R {
    // SAFETY: the pointer is null, or is to a local of `as_thread` further up this hart's stack.
    let local = unsafe { LOCALS[board::hart()].load(Relaxed).as_ref() };
    f(local.expect("the pool is used only within `as_thread`"))
}
