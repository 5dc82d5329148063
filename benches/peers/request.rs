//! The line that asks a contestant for one sample. `Peers.java` reads the same lines.
//!
//! The reply is a line of figures in nanoseconds. A summary is the p50, the p99, the worst and, from
//! a Rust pool, the mean.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail};

/// How tasks reach the pool. The reply is the time per task, unless said otherwise.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Threads submit as fast as they can. Each task does `steps` of work.
    Flood { submitters: u64, steps: u64 },
    /// A flood of closures that capture 104 bytes.
    LargeClosures,
    /// Each task submits two more.
    Tree,
    /// Submit, join, repeat.
    RoundTrip,
    /// Submit all, then join all.
    Handles,
    /// Submit `size` tasks, wait for them, repeat. The waiter yields for a while before it sleeps.
    Bursts {
        size: u64,
        steps: u64,
        yield_micros: u64,
    },
    /// Sleep after each submission. Replies with a summary of the times from submit to start.
    Paced { pause_micros: u64 },
    /// Submit while every worker is held up. Replies with the longest submission.
    Backlog,
    /// As `RoundTrip`. Replies with a summary of the trips' times.
    TimedRoundTrips,
    /// As `Bursts`, with a waiter that sleeps. Replies with a summary of the bursts' times.
    TimedBursts { size: u64, steps: u64 },
    /// Submit and read the stats now and then, while a thread at nice 19 floods the pool. Replies
    /// with a summary of the calls' times.
    BesideNiceFlood,
    /// Drop a pool with an idle worker for each task. Replies with the time until all have exited.
    Teardown,
}

#[derive(Clone, Copy)]
pub struct Request {
    pub shape: Shape,
    pub tasks: u64,
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tasks = self.tasks;
        match self.shape {
            Shape::Flood { submitters, steps } => write!(f, "flood {tasks} {submitters} {steps}"),
            Shape::LargeClosures => write!(f, "large-closures {tasks}"),
            Shape::Tree => write!(f, "tree {tasks}"),
            Shape::RoundTrip => write!(f, "round-trip {tasks}"),
            Shape::Handles => write!(f, "handles {tasks}"),
            Shape::Bursts {
                size,
                steps,
                yield_micros,
            } => write!(f, "bursts {tasks} {size} {steps} {yield_micros}"),
            Shape::Paced { pause_micros } => write!(f, "paced {tasks} {pause_micros}"),
            Shape::Backlog => write!(f, "backlog {tasks}"),
            Shape::TimedRoundTrips => write!(f, "timed-round-trips {tasks}"),
            Shape::TimedBursts { size, steps } => write!(f, "timed-bursts {tasks} {size} {steps}"),
            Shape::BesideNiceFlood => write!(f, "beside-nice-flood {tasks}"),
            Shape::Teardown => write!(f, "teardown {tasks}"),
        }
    }
}

impl FromStr for Request {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        let mut words = line.split_whitespace();
        let name = words.next().unwrap_or_default();
        let numbers: Vec<u64> = words.map(str::parse).collect::<Result<_, _>>()?;
        let shape = match (name, &numbers[..]) {
            ("flood", &[_, submitters, steps]) => Shape::Flood { submitters, steps },
            ("large-closures", [_]) => Shape::LargeClosures,
            ("tree", [_]) => Shape::Tree,
            ("round-trip", [_]) => Shape::RoundTrip,
            ("handles", [_]) => Shape::Handles,
            ("bursts", &[_, size, steps, yield_micros]) => Shape::Bursts {
                size,
                steps,
                yield_micros,
            },
            ("paced", &[_, pause_micros]) => Shape::Paced { pause_micros },
            ("backlog", [_]) => Shape::Backlog,
            ("timed-round-trips", [_]) => Shape::TimedRoundTrips,
            ("timed-bursts", &[_, size, steps]) => Shape::TimedBursts { size, steps },
            ("beside-nice-flood", [_]) => Shape::BesideNiceFlood,
            ("teardown", [_]) => Shape::Teardown,
            _ => bail!("not a request: `{line}`"),
        };
        let tasks = numbers[0];
        Ok(Self { shape, tasks })
    }
}
