//! A timed task that keeps account of itself, and what must be true of it in the end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use threadwell::Rejected;
use threadwell::platform::Platform;
use threadwell_loom_tests::*;

const HOUR: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bare,
    Delayed,
    Expiring,
    /// Only an interrupt ends it.
    Timeout,
    /// Two attempts, each of which fails.
    Retry,
    /// Its second run shuts the pool down.
    Periodic,
    /// Only an interrupt ends its first run, and the second is never due.
    PeriodicWithTimeout,
}

/// Out of the checker's sight.
#[derive(Default)]
struct Account {
    runs: AtomicU32,
    running: AtomicBool,
    drops: AtomicU32,
    /// A cancel has said that it never runs again.
    written_off: AtomicBool,
}

/// What the task's closure owns.
struct Token(Arc<Account>, Duration);

impl Token {
    /// Run `n`, from 0, is due `first + n` hours after the submission. Gives `n`.
    fn run(&self, first: u32, work: impl FnOnce()) -> u32 {
        let Self(account, submitted) = self;
        assert!(!account.running.swap(true, Relaxed), "G14: runs overlap");
        assert!(
            !account.written_off.load(Relaxed),
            "G7: a cancelled task runs"
        );
        let n = account.runs.fetch_add(1, Relaxed);
        assert!(
            Checker::now() >= *submitted + HOUR * (first + n),
            "G14: it is early"
        );
        work();
        account.running.store(false, Relaxed);
        n
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        assert_eq!(locks_held(), 0, "G9: a closure is dropped under a lock");
        self.0.drops.fetch_add(1, Relaxed);
    }
}

enum Handle {
    None,
    Unit(JoinHandle<()>),
    Retry(JoinHandle<Result<(), u32>>),
}

pub struct Subject {
    kind: Kind,
    account: Arc<Account>,
    verdict: Result<Handle, RejectReason>,
    stop: Option<CancelHandle>,
    cancelled: bool,
}

impl Subject {
    pub fn submit(kind: Kind, pool: &PoolHandle) -> Self {
        let account = Arc::<Account>::default();
        let verdict = Self::send(kind, pool, Token(account.clone(), Checker::now()));
        let stop = match &verdict {
            Ok(Handle::Unit(handle)) => Some(handle.cancel_handle()),
            Ok(Handle::Retry(handle)) => Some(handle.cancel_handle()),
            Ok(Handle::None) | Err(_) => None,
        };
        Self {
            kind,
            account,
            verdict: verdict.map_err(|refusal| refusal.reason()),
            stop,
            cancelled: false,
        }
    }

    fn send(kind: Kind, pool: &PoolHandle, token: Token) -> Result<Handle, Rejected> {
        let (task, own) = (pool.task(), pool.clone());
        let stuck = || _ = sleep(FOREVER);
        Ok(Handle::Unit(match kind {
            Kind::Bare => {
                task.delay(HOUR).execute(move || _ = token.run(1, || ()))?;
                return Ok(Handle::None);
            }
            Kind::Retry => {
                let attempt = move || Err(token.run(0, || ()));
                return Ok(Handle::Retry(task.retry([HOUR], attempt)?));
            }
            Kind::Delayed => task.delay(HOUR).submit(move || _ = token.run(1, || ()))?,
            Kind::Expiring => (task.expires_after(HOUR)).submit(move || _ = token.run(0, || ()))?,
            Kind::Timeout => task.timeout(HOUR).submit(move || _ = token.run(0, stuck))?,
            Kind::Periodic => task.at_fixed_rate(HOUR, move || {
                if token.run(0, || ()) == 1 {
                    own.shutdown();
                }
            })?,
            Kind::PeriodicWithTimeout => {
                (task.timeout(HOUR)).at_fixed_rate(FOREVER, move || _ = token.run(0, stuck))?
            }
        }))
    }

    pub fn cancel(&mut self) {
        let Some(stop) = &self.stop else { return };
        self.cancelled = true;
        if stop.cancel() {
            self.account.written_off.store(true, Relaxed);
            assert!(stop.is_finished(), "G7: a cancelled task has resolved");
        }
    }

    fn is_periodic(&self) -> bool {
        matches!(self.kind, Kind::Periodic | Kind::PeriodicWithTimeout)
    }

    /// For a pool that is idle, and has not been shut down.
    pub fn assert_idle(&self) {
        let finished = self.stop.as_ref().is_some_and(|it| it.is_finished());
        if self.is_periodic() {
            assert!(
                !finished || self.cancelled,
                "G15: a schedule has ended by itself"
            );
        } else if matches!(self.kind, Kind::Bare | Kind::Delayed) && self.verdict.is_ok() {
            let ran = self.account.runs.load(Relaxed) == 1;
            assert!(
                ran || self.cancelled,
                "G15: the pool is idle before the task has run"
            );
        }
    }

    /// For a pool that has terminated, while a stop's jobs are kept. Whether it must be among them.
    pub fn is_returned(&self) -> bool {
        let kept = self.account.drops.load(Relaxed) == 0;
        assert!(
            !(kept && self.is_periodic()),
            "G15: a periodic task outlasts a shutdown"
        );
        kept
    }

    /// For when the jobs have been dropped too. Gives whether it has expired.
    pub fn assert_accounted_for(self, returned: bool, stopped: bool) -> bool {
        let (runs, periodic) = (self.account.runs.load(Relaxed), self.is_periodic());
        assert_eq!(
            self.account.drops.load(Relaxed),
            1,
            "G14: drops of the closure"
        );
        assert!(
            self.stop.is_none_or(|it| it.is_finished()),
            "G7: the handle has resolved"
        );
        let excused = returned || self.cancelled;
        let result = match self.verdict {
            Err(reason) => {
                assert_eq!(runs, 0, "G1: a refused task runs");
                assert_ne!(reason, RejectReason::Full, "G15: a timer needs no room");
                return false;
            }
            Ok(Handle::None) => {
                assert_eq!(runs, u32::from(!returned), "G15: runs of a delayed task");
                return false;
            }
            Ok(Handle::Unit(handle)) => handle.join().map(|()| 1),
            Ok(Handle::Retry(handle)) => handle.join().map(|last| {
                assert!(
                    runs == 2 || stopped || self.cancelled,
                    "G15: a retry is lost"
                );
                last.unwrap_err() + 1
            }),
        };
        match result {
            Ok(value) => assert!(
                value == runs && !periodic,
                "G7: the last run gives the value"
            ),
            Err(_) if periodic => assert!(runs <= 2, "G15: a run begins after a shutdown"),
            Err(error) => {
                let timed_out = error.is_timed_out();
                assert!(excused || timed_out, "G15: an accepted task is lost");
                assert!(
                    runs <= u32::from(self.kind == Kind::Retry),
                    "G7: its value is lost"
                );
                return timed_out;
            }
        }
        false
    }
}
