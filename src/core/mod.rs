//! The protocol: admission, workers, the queue and shutdown. `specs/protocol.md` tells it in prose.
//!
//! Locks nest only in this order: main, then either `unjoined` or back and front.
//! None is held while foreign code runs (G9).

#![forbid(unsafe_code)]

mod add_worker;
mod books;
mod ctl;
mod execute;
mod get_task;
mod hooks;
mod idle;
mod local;
mod roster;
mod run_worker;
mod settings;
mod shutdown;
mod task;
mod wait;
mod worker;

use alloc::vec::Vec;

use crossbeam_utils::CachePadded;

use crate::platform::{Foreign, Lock, Platform};
use books::{Back, Front};
use ctl::Ctl;
use local::PoolId;
use roster::Roster;

pub(crate) use crate::queue::Ticket;
pub use crate::queue::{Priority, TaskId};
pub(crate) use books::Tally;
pub(crate) use ctl::MAX_WORKERS;
pub use ctl::RunState;
pub(crate) use execute::{Cause, NoRoom, Refusal};
pub(crate) use hooks::{Hooks, TerminatedHook};
pub(crate) use local::CancelBit;
pub use local::Local;
pub use settings::Growth;
pub(crate) use settings::Settings;
pub(crate) use task::{Entry, Label, Runner, Task};
pub(crate) use wait::{Event, Key, Waiters, Watch, block_on, countdown};

/// One pool's shared state.
pub(crate) struct Core<P: Platform> {
    id: PoolId,
    ctl: Ctl<P>,
    hooks: Hooks<P>,
    spawner: Foreign<P, P::Spawner>,
    main: P::Lock<Roster<P>>,
    /// Where submitters work.
    back: CachePadded<P::Lock<Back<P>>>,
    /// Where workers work. They need the back only once for each batch of tasks.
    front: CachePadded<P::Lock<Front>>,
    /// Threads on their way out that nobody joins yet.
    unjoined: P::Lock<Vec<P::Thread>>,
}

impl<P: Platform> Core<P> {
    pub(crate) fn new(
        settings: Settings,
        spawner: P::Spawner,
        hooks: Hooks<P>,
        on_terminated: Vec<TerminatedHook>,
    ) -> Self {
        Self {
            id: PoolId::fresh(),
            ctl: Ctl::new(),
            hooks,
            spawner: Foreign::new(spawner),
            main: Lock::new(Roster::new(on_terminated)),
            back: CachePadded::new(Lock::new(Back::new(settings))),
            front: CachePadded::new(Lock::new(Front::default())),
            unjoined: Lock::new(Vec::new()),
        }
    }

    pub(crate) fn state(&self) -> RunState {
        self.ctl.load().state()
    }
}
