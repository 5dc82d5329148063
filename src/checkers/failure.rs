//! How a failure gets out of an execution.

use alloc::{boxed::Box, format};
use std::panic::{self, AssertUnwindSafe};
use std::{sync::Once, thread};

use super::backend::Backend;
use super::report::{Cause, Failure};
use super::run::{self, Run};
use super::source::{Source, is_users};
use super::timeline::{Timeline, What};
use crate::platform::{Panic, panic_message, payload_message};

/// A panic that is still unwinding.
pub(super) struct Unwinding {
    cause: Cause,
    source: Option<Source>,
    /// How long the timeline was. What follows is only the panic's own tidying up.
    events: usize,
}

/// Loom's and shuttle's words for it.
fn is_deadlock(message: &str) -> bool {
    message.starts_with("deadlock; threads") || message.starts_with("deadlock! blocked")
}

impl Unwinding {
    fn new(run: &Run, message: &str, source: Option<Source>) -> Self {
        let cause = if is_deadlock(message) {
            Cause::deadlock(run, message)
        } else {
            Cause::Message(message.into())
        };
        let events = run.timeline.events.len();
        Self {
            cause,
            source,
            events,
        }
    }
}

/// Notes where each panic of a model begins, and prints only those of the execution that is being
/// explained. The checkers install hooks as they start, so this is called from inside them.
pub(super) fn watch_panics() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let next = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let message = payload_message(info.payload());
            // Loom ends each of its threads with a panic that has no message.
            let at = info.location().filter(|_| message.is_some());
            let at = at.map(|at| format!("{}:{}", at.file(), at.line()));
            let prints = run::try_with(|run| {
                let at = at.filter(|at| is_users(at));
                // The checker's own panics, as it unwinds the other threads, would hide the cause.
                let is_sequel = run.unwinding.is_some() && at.is_none();
                if let Some(message) = message.filter(|_| !is_sequel) {
                    run.unwinding = Some(Unwinding::new(run, message, at.map(Source::Line)));
                }
                run.is_explaining() && !is_sequel && !message.is_some_and(is_deadlock)
            });
            if prints != Some(false) {
                next(info);
            }
        }));
    });
}

/// Sees a panic that the pool caught. One with a message is likely a failed assertion in a task,
/// which the pool must not hide.
pub(super) fn caught<B: Backend>(panic: &Panic) {
    match panic_message(panic) {
        Some(message) if is_deadlock(message) => fail("", message),
        Some(message) if run::with(|run| run.plan.allow_panics) == Some(false) => {
            fail("a task or hook panicked: ", message)
        }
        _ => run::record::<B>(What::PanicCaught),
    }
}

/// Runs `f`, whose panic fails the model.
pub(super) fn or_fail<R>(f: impl FnOnce() -> R) -> R {
    panic::catch_unwind(AssertUnwindSafe(f)).unwrap_or_else(|panic| {
        if run::with(|_| ()).is_none() {
            panic::resume_unwind(panic);
        }
        fail("", panic_message(&panic).unwrap_or("a thread panicked"))
    })
}

/// As [`or_fail`], for a judge of the timeline that was taken from the run.
pub(super) fn or_fail_on<R>(timeline: Timeline, judge: impl FnOnce(&Timeline) -> R) -> R {
    panic::catch_unwind(AssertUnwindSafe(|| judge(&timeline))).unwrap_or_else(|panic| {
        run::expect(|run| {
            if let Some(unwinding) = &mut run.unwinding {
                unwinding.events = timeline.events.len();
            }
            run.timeline = timeline;
        });
        or_fail(|| panic::resume_unwind(panic))
    })
}

fn fail(prefix: &str, message: &str) -> ! {
    let (mut cause, source) = run::expect(|run| {
        let first = run.unwinding.take();
        let first = first.unwrap_or_else(|| Unwinding::new(run, message, None));
        run.timeline.events.truncate(first.events);
        (first.cause, first.source)
    });
    if let Cause::Message(message) = &mut cause {
        message.insert_str(0, prefix);
    }
    leave(cause, source)
}

/// Fails the model for a mistake that this thread has just made.
pub(super) fn abandon(cause: &str) -> ! {
    leave(Cause::Message(cause.into()), Some(Source::stack()))
}

/// The same, but also under a checker's own entry point.
pub(super) fn misuse(cause: &str) {
    if run::with(|_| ()).is_some() {
        abandon(cause);
    }
    assert!(thread::panicking(), "{cause}");
}

/// Reports the failure and leaves the execution as it stands, for good. Unwinding its threads
/// would run the pool's destructors on a checker that has given up, and abort the process.
fn leave(cause: Cause, source: Option<Source>) -> ! {
    run::expect(|run| {
        let failure = Failure {
            cause,
            source,
            timeline: run.timeline.clone(),
            spot: run.spot.clone(),
        };
        run.verdict
            .send(Err(failure.into()))
            .expect("the check waits");
    });
    loop {
        thread::park();
    }
}
