//! Workers that finish and take tasks with no lock, against each call that needs exact counts.

use std::assert_matches;

use threadwell::Priority;
use threadwell_loom_tests::*;

/// Two busy workers, of which the second holds an open window on the tasks that wait.
struct Crowded<T> {
    pool: ThreadPool,
    gates: [Gate; 2],
    queued: T,
}

/// How many tasks have been completed once the gates' have.
const BEFORE: u64 = 4;

fn crowded<T>(builder: Builder, queue: impl FnOnce(&PoolHandle) -> T) -> Crowded<T> {
    let pool = builder.build().unwrap();
    let first = [occupy(&pool), occupy(&pool)];
    let gates = [Gate::default(), Gate::default()];
    for gate in &gates {
        pool.execute(gate.task()).unwrap();
    }
    let queued = queue(&pool);
    for gate in first {
        gate.open();
        settle();
    }
    let opened = steps![Step::OpenedWindow(_)];
    assert!(opened(&timeline()), "the scene is as it was meant");
    Crowded {
        pool,
        gates,
        queued,
    }
}

impl<T> Crowded<T> {
    fn release_both(&self) {
        self.gates.iter().for_each(Gate::open);
    }

    fn release_holder(&self) {
        self.gates[1].open();
    }

    /// Lets every task run, and gives how many of those that waited were completed.
    fn drain(&self) -> u64 {
        self.release_both();
        settle();
        let stats = self.pool.stats();
        assert_eq!((stats.active, stats.queued), (0, 0));
        stats.completed - BEFORE
    }
}

fn probes<const N: usize>(pool: &PoolHandle) -> [Probe; N] {
    let probes = [(); N].map(|()| Probe::new("queued"));
    for probe in &probes {
        pool.execute(probe.task()).unwrap();
    }
    probes
}

fn taken(timeline: &Timeline) -> Vec<u64> {
    let took = |step| match step {
        Step::Took(_, task) => Some(u64::from(task)),
        _ => None,
    };
    timeline.steps().filter_map(took).collect()
}

#[test]
fn tasks_in_and_beyond_a_window_run_once_and_in_order() {
    bounded().covers(&[G1, G2], || {
        let scene = crowded(sized(2, 2), probes::<4>);
        race(|| scene.release_both());
        scene.queued.iter().for_each(Probe::assert_ran);
        assert!(taken(&timeline()).is_sorted());
        assert_eq!(scene.drain(), 4);
    });
}

/// No call takes both locks in between, so the workers alone close one window and open the next.
#[test]
fn counts_carry_over_from_one_window_to_the_next() {
    let twice = steps![Step::OpenedWindow(_), Step::OpenedWindow(_)];
    bounded().reaches("two windows", twice).covers(&[G12], || {
        let scene = crowded(sized(2, 2), |pool| {
            let gates = [(); 4].map(|()| Gate::default());
            gates.iter().for_each(|it| pool.execute(it.task()).unwrap());
            (gates, probes::<3>(pool))
        });
        let (gates, last) = &scene.queued;
        for gate in scene.gates.iter().chain(&gates[..2]) {
            gate.open();
            settle();
        }
        race(|| gates[2..].iter().for_each(Gate::open));
        last.iter().for_each(Probe::assert_ran);
        assert_eq!(scene.drain(), 7);
    });
}

#[test]
fn stats_add_up_while_tasks_are_claimed() {
    bounded().covers(&[G12], || {
        let scene = crowded(sized(2, 2), probes::<2>);
        let stats = race(|| {
            scene.release_both();
            scene.pool.stats()
        });
        assert_eq!(stats.queued + stats.active + stats.completed as usize, 6);
        assert!(stats.active <= 2);
        assert_eq!(scene.drain(), 2);
    });
}

#[test]
fn cancel_racing_a_claim_succeeds_only_if_it_frees_the_place() {
    exhaustive()
        .reaches("a cancel", steps![Step::Withdrawn(_)])
        .covers(&[G7, G8], || {
            let task = Probe::new("task");
            let scene = crowded(sized(2, 2), |pool| pool.submit(task.task()).unwrap());
            let cancelled = race(|| {
                scene.release_holder();
                scene.queued.cancel()
            });
            assert_eq!(cancelled, steps![Step::Withdrawn(_)](&timeline()));
            assert_eq!(scene.drain(), u64::from(!cancelled));
            task.assert_ran_if(!cancelled);
        });
}

#[test]
fn shutdown_now_returns_exactly_the_unclaimed_tasks() {
    bounded().covers(&[G1, G5], || {
        let scene = crowded(sized(2, 2), probes::<2>);
        let returned = race(|| {
            scene.release_both();
            scene.pool.shutdown_now().len()
        });
        for (place, probe) in scene.queued.iter().enumerate() {
            probe.assert_ran_if(place + returned < 2);
        }
    });
}

#[test]
fn urgent_task_overtakes_a_window() {
    exhaustive().covers(&[G2], || {
        let scene = crowded(sized(2, 2), probes::<2>);
        race(|| {
            scene.release_holder();
            let urgent = scene.pool.task().priority(Priority::HIGH);
            urgent.execute(|| ()).unwrap();
        });
        let steps = Vec::from_iter(timeline().steps());
        let queued = steps.iter().rposition(|it| matches!(it, Step::Queued(_)));
        let mut since = steps[queued.unwrap()..].iter();
        let next = since.find(|it| matches!(it, Step::Took(..)));
        assert_matches!(next, Some(&Step::Took(_, id)) if u64::from(id) == BEFORE + 2);
        assert_eq!(scene.drain(), 3);
    });
}

#[test]
fn task_that_ends_with_no_lock_leaves_no_submitter_blocked() {
    let blocking = || sized(2, 2).queue_capacity(3).when_full(WhenFull::Block);
    exhaustive()
        .reaches("a full queue", steps![Step::Full])
        .covers(&[G8], move || {
            // No worker goes idle, so only the end of a task can tell of room.
            let stall = Gate::default();
            let scene = crowded(blocking(), |pool| pool.execute(stall.task()).unwrap());
            race(|| {
                scene.release_holder();
                probes::<3>(&scene.pool)
            });
            stall.open();
            assert_eq!(scene.drain(), 4);
        });
}

#[test]
fn no_window_opens_while_a_submitter_is_blocked() {
    bounded().covers(&[G8], || {
        let blocking = sized(2, 2).queue_capacity(3).when_full(WhenFull::Block);
        let pool = blocking.build().unwrap();
        let first = [occupy(&pool), occupy(&pool)];
        let stalls = [(); 3].map(|()| Gate::default());
        for stall in &stalls {
            pool.execute(stall.task()).unwrap();
        }
        let mut submissions = [(); 3].map(|()| Box::pin(pool.submit_async(|| ())));
        let woken = submissions.each_mut().map(|submission| {
            let gate = Gate::default();
            let waker = std::task::Waker::from(std::sync::Arc::new(Opens(gate.clone())));
            let mut context = std::task::Context::from_waker(&waker);
            assert!(submission.as_mut().poll(&mut context).is_pending());
            gate
        });
        for gate in &first {
            gate.open();
            settle();
        }
        race(|| {
            stalls[1].open();
            woken[2].wait();
        });
        stalls.iter().for_each(Gate::open);
    });
}

struct Opens(Gate);

impl std::task::Wake for Opens {
    fn wake(self: std::sync::Arc<Self>) {
        self.0.open();
    }
}

#[test]
fn worker_above_max_claims_nothing() {
    exhaustive().covers(&[G2], || {
        let scene = crowded(sized(1, 2), probes::<2>);
        race(|| {
            scene.release_holder();
            scene.pool.resize(1, 1).unwrap();
        });
        let took_late = steps![Step::Configured(..), Step::Took(WorkerId(1), _)];
        assert!(!took_late(&timeline()));
        assert_eq!(scene.drain(), 2);
    });
}
