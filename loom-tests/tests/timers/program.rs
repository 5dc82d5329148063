//! One model: a scene, a timed task, and something that races it.

use std::fmt;

use threadwell::Job;
use threadwell_loom_tests::*;

use crate::subject::{Kind, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scene {
    /// No worker, and no timer.
    Empty,
    /// A worker that may expire, and a timer's thread that is about to leave.
    Leaving,
    /// An idle worker, and a timer's thread that only a wake-up ends the sleep of.
    Asleep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rival {
    Nothing,
    /// These follow the submission, on its thread.
    ThenCancel,
    ThenShutdown,
    ThenStop,
    /// These have a thread of their own.
    Shutdown,
    Stop,
    Timer,
}

impl Scene {
    pub const ALL: [Self; 3] = [Self::Empty, Self::Leaving, Self::Asleep];
}

impl Rival {
    pub const ALL: [Self; 7] = [
        Self::Nothing,
        Self::ThenCancel,
        Self::ThenShutdown,
        Self::ThenStop,
        Self::Shutdown,
        Self::Stop,
        Self::Timer,
    ];

    fn has_thread(self) -> bool {
        matches!(self, Self::Shutdown | Self::Stop | Self::Timer)
    }

    fn perform(self, pool: &PoolHandle) -> (Vec<Job>, Option<Subject>) {
        match self {
            Self::Nothing | Self::ThenCancel => {}
            Self::ThenShutdown | Self::Shutdown => pool.shutdown(),
            Self::ThenStop | Self::Stop => return (pool.shutdown_now(), None),
            Self::Timer => return (Vec::new(), Some(Subject::submit(Kind::Bare, pool))),
        }
        (Vec::new(), None)
    }
}

#[derive(Clone, Copy)]
pub struct Program {
    pub scene: Scene,
    pub kind: Kind,
    pub rival: Rival,
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}/{:?}+{:?}", self.scene, self.kind, self.rival)
    }
}

impl Program {
    pub fn expiries(self) -> u32 {
        (self.scene == Scene::Leaving).into()
    }

    fn set_scene(self, threads: &Threads) -> ThreadPool {
        let pool = threads.watch(sized(0, 1)).build().unwrap();
        if self.scene != Scene::Empty {
            let never = pool.task().delay(FOREVER).submit(|| ()).unwrap();
            settle();
            if self.scene == Scene::Leaving {
                never.cancel();
                settle();
            }
        }
        pool
    }

    pub fn run(self) {
        let Self { kind, rival, .. } = self;
        let threads = Threads::with_clients(rival.has_thread().into());
        let pool = self.set_scene(&threads);
        let (subject, (jobs, other)) = race(|| {
            let submit = |pool: &PoolHandle| Subject::submit(kind, pool);
            if rival.has_thread() {
                return against(&pool, submit, move |pool| rival.perform(pool));
            }
            let mut subject = submit(&pool);
            if rival == Rival::ThenCancel {
                subject.cancel();
            }
            let left = rival.perform(&pool);
            if matches!(rival, Rival::ThenShutdown | Rival::ThenStop) {
                threads.await_all(&pool);
            }
            (subject, left)
        });

        // A lost wake-up is a deadlock here, where no shutdown makes up for it.
        pool.wait_idle(FOREVER).unwrap();
        if pool.state() == RunState::Running {
            subject.assert_idle();
            pool.shutdown();
        }
        threads.await_all(&pool);

        let returned = subject.is_returned();
        assert!(
            !returned || jobs.len() == 1,
            "G15: a stop returns what it takes"
        );
        drop(jobs);
        let stopped = matches!(rival, Rival::Stop | Rival::ThenStop);
        let expired = subject.assert_accounted_for(returned, stopped);
        if let Some(other) = other {
            other.assert_accounted_for(false, false);
        }
        let stats = pool.stats();
        assert_eq!((stats.scheduled, stats.queued), (0, 0), "G12");
        assert!(stats.expired >= expired.into() && stats.expired <= 1, "G12");
    }
}
