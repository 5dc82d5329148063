//! A task's state word, and its transitions as pure functions.
//!
//! A task waits until one thread starts or cancels it, and that thread then has the closure to
//! itself. Once the task is complete, its output belongs to the handle if there still is one. A
//! periodic task or a retry goes from running back to waiting.

const RUNNING: u32 = 1;
const COMPLETE: u32 = 2;
const CANCELLED: u32 = 4;
const INTERRUPTED: u32 = 8;
const HAS_HANDLE: u32 = 16;
/// Somebody has registered with the header, so a change needs its lock.
const WATCHED: u32 = 32;
/// A wait for it has failed, since it could never have ended.
const DEADLOCK: u32 = 1 << 30;
/// Two bits: 0, or a [`JobOrigin`].
const JOB: u32 = 64 | 128;
/// This run has been given a deadline.
const LIMITED: u32 = 1 << 12;
/// Its deadline passed while it waited, so this run never starts.
const EXPIRED: u32 = 1 << 13;
/// A repeating task was cancelled, so it never waits again.
const LAST_RUN: u32 = 1 << 14;
/// A handler has taken charge of it, so its submission succeeds even if another pool refuses it.
const HANDLED: u32 = 1 << 31;

/// How a task came to be a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JobOrigin {
    Refused = 64,
    /// It was given to the pool's `on_full` handler.
    Handler = 128,
    /// `shutdown_now` took it from the queue.
    Stop = 192,
}

/// One reading of the word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct State(pub(super) u32);

impl State {
    pub(super) fn new(has_handle: bool) -> Self {
        Self(if has_handle { HAS_HANDLE } else { 0 })
    }

    pub(crate) fn is_waiting(self) -> bool {
        !self.has(RUNNING | COMPLETE | CANCELLED)
    }

    pub(super) fn is_running(self) -> bool {
        self.has(RUNNING)
    }

    pub(super) fn is_complete(self) -> bool {
        self.has(COMPLETE)
    }

    pub(crate) fn is_cancelled(self) -> bool {
        self.has(CANCELLED)
    }

    pub(crate) fn is_resolved(self) -> bool {
        self.has(COMPLETE | CANCELLED)
    }

    pub(super) fn is_interrupted(self) -> bool {
        self.has(INTERRUPTED)
    }

    pub(super) fn has_handle(self) -> bool {
        self.has(HAS_HANDLE)
    }

    pub(super) fn is_watched(self) -> bool {
        self.has(WATCHED)
    }

    pub(super) fn job_origin(self) -> Option<JobOrigin> {
        let origins = [JobOrigin::Refused, JobOrigin::Handler, JobOrigin::Stop];
        origins.into_iter().find(|&it| it as u32 == self.0 & JOB)
    }

    /// As a handle's `Debug` shows it.
    pub(super) fn name(self) -> &'static str {
        match self {
            _ if self.is_cancelled() => "Cancelled",
            _ if self.is_complete() => "Finished",
            _ if self.is_running() && self.is_interrupted() => "Interrupted",
            _ if self.is_running() => "Running",
            _ if self.job_origin().is_some() => "Returned",
            _ => "Waiting",
        }
    }

    pub(crate) fn is_job(self) -> bool {
        self.has(JOB)
    }

    pub(crate) fn is_limited(self) -> bool {
        self.has(LIMITED)
    }

    pub(crate) fn is_expired(self) -> bool {
        self.has(EXPIRED)
    }

    pub(super) fn started(self) -> Option<Self> {
        (self.is_waiting() && !self.is_expired()).then_some(Self(self.0 & !JOB | RUNNING))
    }

    pub(super) fn limited(self) -> Option<Self> {
        self.is_waiting().then_some(Self(self.0 | LIMITED))
    }

    pub(super) fn expired(self) -> Option<Self> {
        let expires = self.is_waiting() && self.is_limited() && !self.is_expired();
        expires.then_some(Self(self.0 | EXPIRED))
    }

    /// The deadline of one run does not reach the next.
    pub(super) fn timed_out(self) -> Option<Self> {
        self.interrupted()
            .filter(|_| self.is_running() && self.is_limited())
    }

    /// An expired run counts as one that has ended, with no call of the closure.
    pub(super) fn skipped(self) -> Option<Self> {
        let skips = self.is_waiting() && self.is_expired() && !self.has(LAST_RUN);
        skips.then_some(Self(self.0 & !EXPIRED | RUNNING))
    }

    pub(super) fn last_run(self) -> Option<Self> {
        Some(Self(self.0 | LAST_RUN))
    }

    pub(super) fn rescheduled(self) -> Option<Self> {
        (!self.has(LAST_RUN)).then_some(Self(self.0 & !(RUNNING | INTERRUPTED | LIMITED)))
    }

    pub(super) fn abandoned(self) -> Option<Self> {
        Some(Self(self.0 & !RUNNING | CANCELLED))
    }

    pub(super) fn cancelled(self) -> Option<Self> {
        self.is_waiting().then_some(Self(self.0 & !JOB | CANCELLED))
    }

    pub(super) fn completed(self) -> Option<Self> {
        Some(Self(self.0 & !RUNNING | COMPLETE))
    }

    /// A waiting task can be interrupted too, by its scope. It still runs.
    pub(super) fn interrupted(self) -> Option<Self> {
        (!self.has(COMPLETE | CANCELLED | INTERRUPTED)).then_some(Self(self.0 | INTERRUPTED))
    }

    pub(super) fn moved(self, job: Option<JobOrigin>) -> Option<Self> {
        self.is_waiting()
            .then_some(Self(self.0 & !JOB | job.map_or(0, |it| it as u32)))
    }

    pub(super) fn is_handled(self) -> bool {
        self.has(HANDLED)
    }

    pub(super) fn handled(self, handled: bool) -> Option<Self> {
        Some(Self(self.0 & !HANDLED | if handled { HANDLED } else { 0 }))
    }

    pub(super) fn deadlocked(self) -> Option<Self> {
        self.is_waiting().then_some(Self(self.0 | DEADLOCK))
    }

    pub(super) fn is_deadlocked(self) -> bool {
        self.has(DEADLOCK)
    }

    pub(super) fn watched(self) -> Option<Self> {
        (!self.has(COMPLETE | CANCELLED | WATCHED)).then_some(Self(self.0 | WATCHED))
    }

    pub(super) fn handle_dropped(self) -> Option<Self> {
        self.has_handle().then_some(Self(self.0 & !HAS_HANDLE))
    }

    fn has(self, bits: u32) -> bool {
        self.0 & bits != 0
    }
}
