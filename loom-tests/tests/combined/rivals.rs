//! What races a submission.

use std::sync::atomic::Ordering::Relaxed;

use threadwell::Priority;
use threadwell_loom_tests::note;

use crate::ledger::Entry;
use crate::program::{Caller, Filler, Program, Target, Time, World};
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
    NeedsTask,
}

impl Rival {
    pub fn waits(&self) -> bool {
        self.traits.contains(&Waits)
    }

    pub fn suits(&self, program: &Program) -> bool {
        self.traits.iter().all(|it| match it {
            Waits => true,
            NeedsLimit => program.target != Target::Pool,
            NeedsTask => program.caller != Caller::Outside,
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
    cancel_caller [NeedsTask] cancel_caller;
    pause_target [NeedsLimit] |it| (it.target().pause(), it.target().resume()).1;
    pause_pool [] |it| (it.pool.pause(), it.pool.resume()).1;
    look [] look;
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

fn cancel_caller(it: &World) {
    it.ledger.book().caller_cancelled = true;
    let caller = it.caller.lock().unwrap().clone();
    caller.inspect(|task| _ = (task.cancel(), task.was_interrupted()));
}

fn look(it: &World) {
    let limit = it.keys.as_ref().map(|keys| keys.limit());
    assert!(limit.is_none_or(|limit| limit == 1) && !it.target().is_paused());
    note(format!("{:?} {:?}", it.pool, it.pool.snapshot().waiting));
}

fn stop(it: &World) {
    it.ledger.book().stop_called = true;
    for job in it.pool.shutdown_now() {
        _ = it.pool.resubmit(job);
    }
}
