//! One execution, as what each thread did and in which order.

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::{any::Any, fmt};

use super::script::Fault;
use super::source::Source;
use crate::TaskId;
use crate::platform::Step;

trait Noted: Any + fmt::Debug + Send + Sync {}

impl<T: Any + fmt::Debug + Send + Sync> Noted for T {}

/// A value that a model put on its timeline.
#[derive(Clone)]
pub struct Note(Arc<dyn Noted>);

impl Note {
    pub(super) fn new(value: impl Any + fmt::Debug + Send + Sync) -> Self {
        Self(Arc::new(value))
    }

    /// The value, if it is a `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }
}

impl fmt::Debug for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a thread did, or what befell it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum What {
    /// It took a step of the protocol.
    Step(Step),
    /// It called `note`.
    Note(Note),
    /// It used a type from `sync`, as this says.
    Synced(String),
    /// It waits on this type from `sync`, which that thread holds, if any does.
    WaitsOn(String, Option<usize>),
    /// It waits for this thread to end.
    Joins(usize),
    /// It called `either`, and got this answer.
    Chose(&'static str, bool),
    /// A fault struck it.
    Fault(Fault),
    /// A wait that it had given a time-out ran out.
    WaitRanOut,
    /// The pool caught a panic on it.
    PanicCaught,
    /// Its function returned. Only the pool's threads and those from `spawn` say so.
    Returned,
    /// It has ended. A thread that has returned lingers for as long as it can: until it is joined,
    /// or the execution is over.
    Ended,
    /// It called `race`.
    RaceBegins,
    /// The race came to rest.
    RaceEnds,
}

/// One entry of a timeline.
#[derive(Clone, Debug)]
pub struct Event {
    /// Threads are numbered from 0, the model's first, as they become known.
    pub thread: usize,
    /// What happened on it.
    pub what: What,
}

/// One execution's events, in order.
///
/// It displays as a table with a column for each thread: with `{}` the model's own events and what
/// became of its tasks, and with `{:#}` each of the pool's steps.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub(super) events: Vec<Event>,
    /// Each after its event's index, in order.
    pub(super) sources: Vec<(usize, Source)>,
    /// Each column's thread name, if it was given one.
    pub(super) names: Vec<Option<String>>,
    pub(super) task_names: BTreeMap<TaskId, String>,
    /// How many values of each kind from `sync` there have been.
    kinds: BTreeMap<String, usize>,
}

impl Timeline {
    pub(super) fn add_column(&mut self) -> usize {
        self.names.push(None);
        self.names.len() - 1
    }

    /// Counts a new value of this kind, and gives how many there were before it.
    pub(super) fn add_kind(&mut self, kind: &str) -> usize {
        let count = self.kinds.entry(kind.into()).or_default();
        *count += 1;
        *count - 1
    }

    /// Ends the threads that nobody joined.
    #[inline]
    pub(super) fn end_unjoined(&mut self) {
        for thread in 0..self.names.len() {
            let last = self.events.iter().rfind(|event| event.thread == thread);
            if last.is_some_and(|event| matches!(event.what, What::Returned)) {
                let what = What::Ended;
                self.events.push(Event { thread, what });
            }
        }
    }

    /// All events.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The protocol's steps alone.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.events.iter().filter_map(|event| match event.what {
            What::Step(step) => Some(step),
            _ => None,
        })
    }

    /// The notes that are a `T`.
    pub fn notes<T: Any>(&self) -> impl Iterator<Item = &T> {
        self.events.iter().filter_map(|event| match &event.what {
            What::Note(note) => note.get(),
            _ => None,
        })
    }
}
