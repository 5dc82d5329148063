//! What races a submission.

use std::sync::atomic::Ordering::Relaxed;

use threadwell::Priority;

use crate::ledger::Entry;
use crate::program::{Filler, Program, Target, Time, World};
use Trait::*;

pub struct Rival {
    pub name: &'static str,
    traits: &'static [Trait],
    pub run: fn(&World),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Trait {
    /// It may wait for another thread, so it gets one of its own.
    Waits,
    NeedsLimit,
    NeedsQueued,
}

impl Rival {
    pub fn waits(&self) -> bool {
        self.traits.contains(&Waits)
    }

    pub fn suits(&self, program: &Program) -> bool {
        self.traits.iter().all(|it| match it {
            Waits => true,
            NeedsLimit => program.target != Target::Pool,
            NeedsQueued => program.scene.fillers.contains(&Filler::Brief),
        })
    }
}

macro_rules! rivals {
    ($($name:ident $traits:tt $run:expr;)*) => {
        pub const RIVALS: &[Rival] = &[$(Rival { name: stringify!($name), traits: &$traits, run: $run }),*];
    };
}

rivals! {
    nothing [] |_| ();
    submit [Waits] |it| submit(it, Priority::NORMAL);
    submit_urgent [Waits, NeedsLimit] |it| submit(it, Priority::HIGH);
    execute_on_pool [Waits] execute_on_pool;
    cancel_queued [NeedsQueued] cancel_queued;
    pause_target [NeedsLimit] |it| (it.target().pause(), it.target().resume()).1;
    pause_pool [] |it| (it.pool.pause(), it.pool.resume()).1;
    snapshot [] |it| drop(it.pool.snapshot());
    shutdown [] |it| (it.pool.shutdown(), it.target().pause()).1;
    pause_and_shut_down [] |it| (it.target().pause(), it.pool.shutdown()).1;
    stop [] stop;
}

fn submit(it: &World, priority: Priority) {
    let token = it.token(Time::Now);
    let number = token.1;
    if priority != Priority::NORMAL {
        let task = &mut it.ledger.book().tasks[number];
        (task.keeps_order, task.behind) = (false, Vec::new());
    }
    it.submitted(
        number,
        it.target().task().priority(priority).submit(token.task()),
    );
}

fn execute_on_pool(it: &World) {
    let token = it.ledger.open(Entry::default());
    it.submits_to_pool.store(true, Relaxed);
    it.submitted(token.1, it.pool.execute(move || token.run(|| ())));
    it.submits_to_pool.store(false, Relaxed);
}

fn cancel_queued(it: &World) {
    let queued = it.queued.lock().unwrap().clone();
    queued.inspect(|(number, handle)| it.cancel(*number, handle));
}

fn stop(it: &World) {
    it.ledger.book().stop_called = true;
    drop(it.pool.shutdown_now());
}
