//! Callbacks that run when a task is interrupted.

use alloc::{sync::Arc, task::Wake};
use core::{mem, task::Waker, time::Duration};

use super::interrupt::{interrupted, listen};
use crate::core::block_on;
use crate::platform::{Lock, Platform, contain};

type Callback<'a> = &'a mut (dyn FnMut() + Send + 'a);

enum State {
    Armed(Callback<'static>),
    /// The callback runs, and this waker waits for it to return.
    Ringing(Option<Waker>),
    Off,
}

/// A waker that runs the callback, once at most.
struct Alarm<P: Platform>(P::Lock<State>);

impl<P: Platform> Wake for Alarm<P> {
    fn wake(self: Arc<Self>) {
        let mut state = self.0.lock();
        match mem::replace(&mut *state, State::Ringing(None)) {
            State::Armed(callback) => {
                drop(state);
                contain::<P>(&mut *callback);
            }
            spent => return *state = spent,
        }
        let rung = mem::replace(&mut *self.0.lock(), State::Off);
        if let State::Ringing(Some(task)) = rung {
            task.wake();
        }
    }
}

impl<P: Platform> Alarm<P> {
    /// Once this returns, the callback is not running and never will.
    fn disarm(&self) {
        block_on::<P, _>(Duration::MAX, |waker| {
            let mut state = self.0.lock();
            if let State::Ringing(task) = &mut *state {
                *task = Some(waker.clone());
                return None;
            }
            *state = State::Off;
            Some(())
        });
    }
}

/// Runs `body`, and calls `callback` if the task is [`interrupted`] meanwhile. That is how to end a
/// call that blocks where the pool cannot reach it, such as a read from a socket.
///
/// The callback runs once at most, on the thread that interrupts, or on this one if the task is
/// interrupted already. It has either ended or will never start when this returns, so it
/// may borrow. It should be short, and its panic is ignored. Outside a task it is never called.
///
/// ```no_run
/// use std::io::Read;
/// use std::net::{Shutdown, TcpListener};
///
/// let pool = threadwell::ThreadPool::new(1);
/// let (socket, _) = TcpListener::bind("127.0.0.1:0")?.accept()?;
/// let reader = pool.submit(move || {
///     threadwell::on_interrupt(
///         || _ = socket.shutdown(Shutdown::Both),
///         || (&socket).read(&mut [0; 64]),
///     )
/// })?;
/// reader.cancel(); // The read returns.
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn on_interrupt<P: Platform, R>(callback: impl FnOnce() + Send, body: impl FnOnce() -> R) -> R {
    let mut callback = Some(callback);
    let mut once = || callback.take().map_or((), |callback| callback());
    // SAFETY: the alarm gives up the reference in `disarm`, which nothing can unwind past.
    let once = unsafe { mem::transmute::<Callback<'_>, Callback<'static>>(&mut once) };
    let alarm = Arc::new(Alarm::<P>(Lock::new(State::Armed(once))));
    let result = listen::<P, _>(|subscribe| {
        let result = P::catch_panic(|| {
            let waker = Waker::from(alarm.clone());
            subscribe(&waker);
            if interrupted::<P>() {
                waker.wake();
            }
            body()
        });
        alarm.disarm();
        result
    });
    result.unwrap_or_else(|panic| P::resume_panic(panic))
}
