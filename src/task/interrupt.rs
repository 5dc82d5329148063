//! How a task learns that it should stop.

use core::{task::Waker, time::Duration};

use crate::core::{Event, Local, Watch, block_on};
use crate::error::Interrupted;
use crate::platform::Platform;

/// Whether the task that calls this was cancelled, or its pool stopped by `shutdown_now`. False
/// outside a task. Reading does not clear it.
pub fn interrupted<P: Platform>() -> bool {
    P::with_local(Local::is_interrupted)
}

/// Sleeps for `duration`.
///
/// # Errors
/// As soon as the task that calls this is [`interrupted`].
pub fn sleep<P: Platform>(duration: Duration) -> Result<(), Interrupted> {
    let woken = listen::<P, _>(|subscribe| {
        block_on::<P, _>(duration, |waker| {
            subscribe(waker);
            interrupted::<P>().then_some(Interrupted)
        })
    });
    woken.map_or(Ok(()), Err)
}

/// Lends `f` a way to have a waker woken by this task's next interrupt, and by nothing else. An
/// earlier interrupt wakes nobody, so `f` must look at [`interrupted`] after it has subscribed.
pub(super) fn listen<P: Platform, R>(f: impl FnOnce(&mut dyn FnMut(&Waker)) -> R) -> R {
    P::with_local(|local| {
        let (core, bit) = (local.running_for(), local.cancel_bit());
        let mut stop = core.as_deref().map(|core| Watch::new(core, Event::Stop));
        let mut key = None;
        let result = f(&mut |waker| {
            if let Some(stop) = &mut stop {
                stop.subscribe(waker);
            }
            if let Some(bit) = bit {
                bit.subscribe(&mut key, waker);
            }
        });
        if let Some((bit, key)) = bit.zip(key) {
            bit.unsubscribe(key);
        }
        result
    })
}
