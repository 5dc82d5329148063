//! One execution, as what each thread did and in which order.

use alloc::{format, string::String, sync::Arc, vec::Vec};
use core::{any::Any, fmt};

use super::script::Fault;
use crate::platform::Step;

trait Noted: Any + fmt::Debug + Send + Sync {}

impl<T: Any + fmt::Debug + Send + Sync> Noted for T {}

/// A value that a model put on its timeline.
#[derive(Clone, Debug)]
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

/// What a thread did, or what befell it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum What {
    /// It took a step of the protocol.
    Step(Step),
    /// It called `note`.
    Note(Note),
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

impl What {
    fn text(&self) -> String {
        match self {
            Self::Step(step) => format!("{step:?}"),
            Self::Note(note) => format!("* {:?}", note.0),
            Self::Chose(name, yes) => format!("? {name}: {yes}"),
            Self::Fault(fault) => format!("! {fault:?}"),
            Self::WaitRanOut | Self::PanicCaught => format!("! {self:?}"),
            Self::Returned => "-- returns --".into(),
            Self::Ended => "-- ends --".into(),
            Self::RaceBegins => "-- race begins --".into(),
            Self::RaceEnds => "-- race ends --".into(),
        }
    }
}

/// One entry of a timeline.
#[derive(Clone, Debug)]
pub struct Event {
    /// Threads are numbered from 0, the model's first, as they become known.
    pub thread: usize,
    /// What happened on it.
    pub what: What,
}

/// One execution's events, in order. It displays as a table with a column for each thread.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub(super) events: Vec<Event>,
    /// Each column's thread name, if it was given one.
    pub(super) names: Vec<Option<String>>,
}

impl Timeline {
    pub(super) fn add_column(&mut self) -> usize {
        self.names.push(None);
        self.names.len() - 1
    }

    /// Ends the threads that nobody joined.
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

    fn title(&self, thread: usize) -> String {
        if let Some(name) = &self.names[thread] {
            return name.clone();
        }
        let mut own = self.events.iter().filter(|event| event.thread == thread);
        let worker = own.find_map(|event| match event.what {
            What::Step(Step::Locked(worker)) => Some(worker.0),
            _ => None,
        });
        match (worker, thread) {
            (Some(worker), _) => format!("worker {worker}"),
            (None, 0) => "main".into(),
            (None, _) => format!("thread {thread}"),
        }
    }
}

impl fmt::Display for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let titles: Vec<_> = (0..self.names.len())
            .map(|thread| self.title(thread))
            .collect();
        let cell = |event: &Event| (event.thread, event.what.text());
        let cells: Vec<_> = self.events.iter().map(cell).collect();
        let mut widths: Vec<_> = titles.iter().map(String::len).collect();
        for (thread, text) in &cells {
            widths[*thread] = widths[*thread].max(text.chars().count());
        }
        let mut row = |text: &dyn Fn(usize) -> String| {
            let padded = |(column, width)| format!("{:1$}", text(column), width);
            let row: Vec<_> = widths.iter().copied().enumerate().map(padded).collect();
            writeln!(f, "{}", row.join(" | ").trim_end())
        };
        row(&|column| titles[column].clone())?;
        row(&|column| "-".repeat(widths[column]))?;
        cells.iter().try_for_each(|(thread, text)| {
            row(&|column| if column == *thread { text } else { "" }.into())
        })
    }
}
