//! The workloads: their sizes, their goals, and which pools can run them.

use crate::contestant::Entrant;
use crate::request::Shape;

/// What threadwell aims for among the Rust pools.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// This many times as fast as the best Rust peer.
    Faster(f64),
    /// This share of the speed of one thread with no pool, times the cores that workers can use.
    Scaling(f64),
    /// At most this many times that pool's figure.
    Within(Entrant, f64),
    Zero,
    /// The figure is only reported.
    Unset,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Meter {
    /// The contestant's own figure.
    Reply,
    /// The contestant's p50, p99 and worst, as three rows.
    Latency,
    /// The contestant's mean, p99 and worst, as three rows. The goal is for the mean.
    MeanAndTail,
    /// The process's CPU time per task, less that of submitting at the same pace to no pool.
    CpuPerTask,
    /// The process's CPU time per second, once its tasks are done.
    IdleCpu,
}

pub struct Workload {
    pub name: &'static str,
    pub title: &'static str,
    pub shape: Shape,
    pub tasks: u64,
    pub workers: Option<usize>,
    pub capacity: Option<usize>,
    /// How many cores the pool gets, each shared with a busy thread. `None` is all, and no such thread.
    pub busy_cores: Option<usize>,
    pub meter: Meter,
    pub goal: Goal,
    /// How many times as fast as each of the JDK's pools threadwell aims to be.
    pub jdk_goals: &'static [(Entrant, f64)],
}

impl Workload {
    /// Whether the workload is measured against a run with no pool.
    pub fn needs_baseline(&self) -> bool {
        self.meter == Meter::CpuPerTask || matches!(self.goal, Goal::Scaling(_))
    }

    fn needs_linux(&self) -> bool {
        let reads_proc = matches!(self.meter, Meter::CpuPerTask | Meter::IdleCpu);
        reads_proc || self.shape == Shape::Teardown || self.busy_cores.is_some()
    }

    pub fn admits(&self, entrant: Entrant) -> bool {
        match self.shape {
            _ if self.capacity.is_some() => entrant.has_bounded_queue(),
            _ if self.busy_cores.is_some() => {
                entrant.is_rust_peer() || entrant == Entrant::Threadwell
            }
            // `blocking` is never dropped, and rayon's idle workers each scan all the others.
            Shape::Teardown => {
                !entrant.is_jdk()
                    && !matches!(
                        entrant,
                        Entrant::Blocking | Entrant::Rayon | Entrant::NoPool
                    )
            }
            Shape::Handles => entrant.has_handles(),
            Shape::RoundTrip | Shape::Backlog => entrant != Entrant::NoPool,
            _ => true,
        }
    }
}

const FLOOD_JDK_GOALS: &[(Entrant, f64)] =
    &[(Entrant::JdkExecutor, 3.0), (Entrant::JdkForkJoin, 1.0)];

const fn flood(submitters: u64, steps: u64) -> Shape {
    Shape::Flood { submitters, steps }
}

const fn workload(name: &'static str, title: &'static str, shape: Shape, tasks: u64) -> Workload {
    Workload {
        name,
        title,
        shape,
        tasks,
        workers: None,
        capacity: None,
        busy_cores: None,
        meter: Meter::Reply,
        goal: Goal::Unset,
        jdk_goals: &[],
    }
}

/// `microsecond` is the number of steps of work that take so long.
pub fn workloads(microsecond: u64) -> Vec<Workload> {
    const MANY: u64 = 400_000;
    let paced = |pause_micros| Shape::Paced { pause_micros };
    // Waking the waiter can take longer than the burst, so bursts are timed with and without that.
    let bursts = |yield_micros| Shape::Bursts {
        yield_micros,
        size: 48,
        steps: microsecond / 10,
    };
    let mut all = vec![
        Workload {
            goal: Goal::Faster(4.0),
            jdk_goals: FLOOD_JDK_GOALS,
            ..workload("flood-1", "Flood, 1 submitter", flood(1, 0), MANY)
        },
        Workload {
            goal: Goal::Faster(3.0),
            jdk_goals: FLOOD_JDK_GOALS,
            ..workload("flood-4", "Flood, 4 submitters", flood(4, 0), MANY)
        },
        Workload {
            workers: Some(8),
            goal: Goal::Faster(4.0),
            jdk_goals: FLOOD_JDK_GOALS,
            ..workload("flood-8-workers", "Flood, 8 workers", flood(1, 0), MANY)
        },
        Workload {
            goal: Goal::Faster(1.5),
            ..workload("large", "104-byte closures", Shape::LargeClosures, MANY / 2)
        },
        Workload {
            goal: Goal::Faster(2.0),
            ..workload("tree", "Tasks that submit tasks", Shape::Tree, MANY)
        },
        Workload {
            goal: Goal::Faster(5.0),
            jdk_goals: &[(Entrant::JdkExecutor, 3.0)],
            ..workload("round-trip", "Round trip", Shape::RoundTrip, 2_000)
        },
        Workload {
            goal: Goal::Faster(6.0),
            jdk_goals: &[(Entrant::JdkExecutor, 2.0)],
            ..workload("handles", "Many handles", Shape::Handles, MANY / 4)
        },
        Workload {
            capacity: Some(1024),
            goal: Goal::Faster(2.0),
            ..workload("bounded", "Blocking queue of 1,024", flood(1, 0), MANY)
        },
        Workload {
            goal: Goal::Faster(1.2),
            ..workload(
                "bursts-yield",
                "48 × 100 ns bursts, waiter yields",
                bursts(50),
                48_000,
            )
        },
        Workload {
            goal: Goal::Faster(1.2),
            ..workload(
                "bursts-sleep",
                "48 × 100 ns bursts, waiter sleeps",
                bursts(0),
                48_000,
            )
        },
        Workload {
            goal: Goal::Scaling(0.9),
            ..workload("scaling", "Tasks of 1 µs", flood(1, microsecond), MANY / 4)
        },
        Workload {
            meter: Meter::CpuPerTask,
            goal: Goal::Within(Entrant::Tokio, 1.1),
            ..workload("trickle", "CPU per task, 1 ms apart", paced(1000), 100)
        },
        Workload {
            meter: Meter::IdleCpu,
            goal: Goal::Zero,
            ..workload("idle", "CPU per idle second", flood(1, 0), 10_000)
        },
        Workload {
            meter: Meter::Latency,
            ..workload("latency", "Submit to start, 100 µs apart", paced(100), 500)
        },
        workload(
            "backlog",
            "Longest submit, queue growing",
            Shape::Backlog,
            MANY,
        ),
        Workload {
            goal: Goal::Faster(1.0),
            ..workload(
                "teardown",
                "Dropping 5,000 idle workers",
                Shape::Teardown,
                5_000,
            )
        },
    ];
    all.extend(on_busy_cores(microsecond));
    all.retain(|workload| cfg!(target_os = "linux") || !workload.needs_linux());
    all
}

fn on_busy_cores(microsecond: u64) -> [Workload; 5] {
    let busy = |name, title, shape, tasks| Workload {
        busy_cores: Some(2),
        meter: Meter::MeanAndTail,
        goal: Goal::Faster(1.0),
        ..workload(name, title, shape, tasks)
    };
    let bursts = Shape::TimedBursts {
        size: 50,
        steps: microsecond / 10,
    };
    [
        Workload {
            busy_cores: Some(1),
            ..busy(
                "busy-trip-1",
                "Round trip, 1 busy core",
                Shape::TimedRoundTrips,
                2_000,
            )
        },
        busy(
            "busy-trip-2",
            "Round trip, 2 busy cores",
            Shape::TimedRoundTrips,
            2_000,
        ),
        busy("busy-bursts", "Burst of 50, 2 busy cores", bursts, 50_000),
        Workload {
            meter: Meter::Reply,
            goal: Goal::Faster(3.0),
            ..busy("busy-flood", "Flood, 2 busy cores", flood(1, 0), 1_000_000)
        },
        Workload {
            goal: Goal::Within(Entrant::Mutex, 1.0),
            ..busy(
                "busy-nice",
                "Call beside a nice 19 flood",
                Shape::BesideNiceFlood,
                500,
            )
        },
    ]
}

pub fn names() -> String {
    let names: Vec<_> = workloads(0).iter().map(|workload| workload.name).collect();
    names.join(", ")
}
