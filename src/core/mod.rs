//! The protocol: admission, workers, the queue and shutdown. `specs/protocol.md` tells it in prose.
//!
//! Locks nest only in the order main, back, front. None is held while foreign code runs (G9).

#![forbid(unsafe_code)]

mod add_worker;
mod blocked;
mod counts;
mod ctl;
mod deferred;
mod events;
mod execute;
mod get_task;
mod helper;
mod host;
mod idle;
mod inline;
mod inspect;
mod line;
mod queue_lock;
mod run_worker;
mod settings;
mod shutdown;
mod this_thread;
mod worker;
mod worker_set;

use crossbeam_utils::CachePadded;

use crate::platform::{Foreign, Lock, Platform, PoolId, RunState};
use crate::queue::Counter;
use ctl::Ctl;
use queue_lock::{Back, Front};
use worker_set::WorkerSet;

pub(crate) use blocked::{Gate, LockedQueue, Start};
pub(crate) use deferred::{Deferral, Released};
pub(crate) use events::Event;
pub(crate) use execute::{Cause, NoRoom, Refusal};
pub(crate) use host::{Host, RunMode, RunOutcome, TaskRun};
pub(crate) use inline::JoinInline;
pub(crate) use line::{RoomWaiter, WaiterKind};
pub(crate) use queue_lock::NotQueued;
pub use settings::Growth;
pub(crate) use settings::Settings;
pub(crate) use worker::Worker;

/// One pool's shared state.
pub(crate) struct Core<P: Platform, H: Host<P>> {
    pub(crate) id: PoolId,
    pub(crate) host: H,
    pub(crate) spawner: Foreign<P, P::Spawner>,
    ctl: Ctl<P>,
    main: P::Lock<WorkerSet<P>>,
    /// Where submitters work.
    back: CachePadded<P::Lock<Back<P, H::Task>>>,
    /// Where workers work. They need the back only once for each batch of tasks.
    front: CachePadded<P::Lock<Front<P, H::Task>>>,
    /// Where workers count the tasks that they claimed from a window, with no lock.
    finishes: Counter<P>,
}

impl<P: Platform, H: Host<P>> Core<P, H> {
    pub(crate) fn new(settings: Settings, spawner: P::Spawner, host: H) -> Self {
        Self {
            id: PoolId::fresh(),
            host,
            spawner: Foreign::new(spawner),
            ctl: Ctl::new(),
            main: Lock::new(WorkerSet::new()),
            back: CachePadded::new(Lock::new(Back::new(settings))),
            front: CachePadded::new(Lock::new(Front::new())),
            finishes: Counter::closed(),
        }
    }

    pub(crate) fn state(&self) -> RunState {
        self.ctl.load().state()
    }
}
