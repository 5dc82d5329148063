//! Races at the seams of the queue's chunks.

use std::assert_matches;

use threadwell::Priority;
use threadwell_loom_tests::*;

/// A new queue's first chunk holds four tasks, so the last two of these lie in a second.
const SIX: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// A pool of one whose worker is held up at the gate, with [`SIX`] queued behind it.
fn two_chunks() -> (ThreadPool, Gate, [Probe; 6], [JoinHandle<()>; 6]) {
    let pool = ThreadPool::new(1);
    let busy = occupy(&pool);
    let probes = SIX.map(Probe::new);
    let handles = probes.each_ref().map(|it| pool.submit(it.task()).unwrap());
    (pool, busy, probes, handles)
}

fn begun() -> Vec<&'static str> {
    let timeline = timeline();
    let names = timeline.notes().filter_map(|mark| match mark {
        Mark::Began(name) => Some(*name),
        Mark::Ended(_) => None,
    });
    names.collect()
}

#[test]
fn cancel_finds_a_task_in_either_chunk_while_the_worker_drains_them() {
    exhaustive()
        .reaches(
            "a cancel in the workers' batch",
            steps![Step::Queued(_), Step::Took(..), Step::Withdrawn(_)],
        )
        .covers(&[G1, G2, G8], || {
            let (pool, busy, probes, handles) = two_chunks();
            let target = if either("it is in the second") { 4 } else { 3 };
            let cancelled = race(|| {
                busy.open();
                handles[target].cancel()
            });
            let withdrawn = timeline()
                .steps()
                .any(|it| matches!(it, Step::Withdrawn(_)));
            assert_eq!(withdrawn, cancelled, "a cancelled task gives up its place");
            for (n, probe) in probes.iter().enumerate() {
                probe.assert_ran_if(n != target || !cancelled);
            }
            assert!(begun().is_sorted());
            assert_eq!(pool.stats().queued, 0);
        });
}

#[test]
fn urgent_task_overtakes_a_half_drained_batch_and_leaves_it_in_order() {
    exhaustive().covers(&[G1, G2], || {
        let (pool, busy, probes, _handles) = two_chunks();
        let (urgent, later) = (Probe::new("urgent"), Probe::new("g"));
        race(|| {
            busy.open();
            pool.execute(later.task()).unwrap();
            let first = pool.task().priority(Priority::HIGH);
            first.execute(urgent.task()).unwrap();
        });
        probes
            .iter()
            .chain([&urgent, &later])
            .for_each(Probe::assert_ran);
        assert!(begun().iter().filter(|&&name| name != "urgent").is_sorted());
        let timeline = timeline();
        let queued = timeline.steps().filter_map(|step| match step {
            Step::Queued(task) => Some(task),
            _ => None,
        });
        let urgent = queued.last().unwrap();
        let mut since = timeline
            .steps()
            .skip_while(|&step| step != Step::Queued(urgent));
        let next = since.find(|step| matches!(step, Step::Took(..)));
        assert_matches!(next, Some(Step::Took(_, task)) if task == urgent);
    });
}

#[test]
fn old_handle_does_not_cancel_the_task_that_has_its_place_now() {
    exhaustive().covers(&[G1, G7], || {
        let pool = ThreadPool::new(1);
        let busy = occupy(&pool);
        let (old, new) = (Probe::new("old"), Probe::new("new"));
        let handle = pool.submit(old.task()).unwrap();
        let handle = std::sync::Arc::new(handle);
        let (same, task) = (handle.clone(), new.task());
        let cancel_and_submit = move |pool: &PoolHandle| {
            assert!(same.cancel());
            pool.execute(task).unwrap();
        };
        race(|| against(&pool, |_| assert!(handle.cancel()), cancel_and_submit));
        busy.open();
        settle();
        old.assert_ran_if(false);
        new.assert_ran();
    });
}
