//! `snapshot`.

use std::time::Duration;

use threadwell::{Growth, PoolHandle, Priority, Snapshot, TaskId, TaskSnapshot, Wait, WhenFull};

use crate::stuck;
use crate::support::*;

fn ids(tasks: &[TaskSnapshot]) -> Vec<TaskId> {
    tasks.iter().map(|task| task.id).collect()
}

/// The first snapshot in which a task is parked for `wait`, and that task.
#[track_caller]
fn blocked_on(pool: &PoolHandle, wait: Wait) -> (Snapshot, TaskSnapshot) {
    let mut found = None;
    eventually("a task is blocked", || {
        let snapshot = pool.snapshot();
        let mut running = snapshot.running.iter();
        let task = running.find(|task| task.blocked_on == Some(wait)).cloned();
        found = task.map(|task| (snapshot, task));
        found.is_some()
    });
    found.unwrap()
}

#[test]
fn settings_are_those_in_force_and_an_ended_task_is_in_no_list() {
    let pool = single(3, WhenFull::Block).build().unwrap();
    pool.resize(1, 2).unwrap();
    pool.set_keep_alive(Duration::MAX);
    run(&pool, || {});
    let snapshot = pool.snapshot();
    assert_eq!(snapshot.settings.growth, Growth::QueueFirst);
    assert_eq!(snapshot.stats, pool.stats());
    assert_eq!(
        snapshot.to_string(),
        "Running pool: core 1, max 2, QueueFirst, keep-alive for ever, capacity 3, then Block\n\
         threads 1, active 0, queued 0, scheduled 0, completed 1, waiting submitters 0"
    );
}

#[test]
fn running_tasks_have_their_id_and_thread_and_named_ones_an_age() {
    let pool = sized(3, 3).thread_name("io").build().unwrap();
    let gate = occupy(&pool, 1);
    let plain = pool.submit(gate.task()).unwrap();
    let named = pool.task().name("named").submit(gate.task()).unwrap();
    gate.await_arrivals(3);
    std::thread::sleep(MOMENT);
    let running = pool.snapshot().running;
    assert_eq!(u64::from(running[0].id), 0);
    assert_eq!(ids(&running[1..]), [plain.id(), named.id()]);
    let threads: Vec<_> = running.iter().flat_map(|task| &task.thread).collect();
    assert_eq!(threads, ["io-0", "io-1", "io-2"]);
    assert_eq!((running[1].age, &running[1].name), (None, &None));
    assert!(running[2].age >= Some(MOMENT) && running[2].name.as_deref() == Some("named"));
    gate.open();
}

#[test]
fn pool_that_times_its_tasks_gives_each_an_age() {
    let pool = sized(1, 1).time_tasks(true).build().unwrap();
    let gate = occupy(&pool, 1);
    pool.execute(|| {}).unwrap();
    let snapshot = pool.snapshot();
    assert!(snapshot.running[0].age.is_some() && snapshot.waiting[0].age.is_some());
    gate.open();
}

#[test]
fn waiting_tasks_come_in_run_order_and_are_counted_past_a_hundred() {
    let (pool, gate) = stalled();
    let mut tasks: Vec<_> = (0..250).map(|_| pool.submit(|| {}).unwrap()).collect();
    let urgent = pool.task().name("a\nb").priority(Priority::HIGH);
    tasks.insert(0, urgent.submit(|| {}).unwrap());
    tasks.remove(5).cancel();
    let snapshot = pool.snapshot();
    let expected: Vec<_> = tasks.iter().take(100).map(|task| task.id()).collect();
    assert_eq!(ids(&snapshot.waiting), expected);
    assert!(snapshot.waiting[0].age.is_some());
    let text = snapshot.to_string();
    assert_eq!(text.lines().count(), 2 + 1 + 101 + 1, "{text}");
    assert!(text.ends_with("\nand 150 more waiting"), "{text}");
    gate.open();
}

#[test]
fn first_task_of_a_worker_that_is_stuck_in_its_start_hook_is_waiting() {
    let gate = Gate::default();
    let pool = sized(1, 1).on_thread_start(gate.task()).build().unwrap();
    let task = pool.submit(|| {}).unwrap();
    assert_eq!(ids(&pool.snapshot().waiting), [task.id()]);
    gate.open();
}

#[test]
fn table_shows_which_task_waits_for_which() {
    let ((other, gate), pool) = (stalled(), sized(1, 1).thread_name("w").build().unwrap());
    let (own, far) = (pool.handle(), other.submit(|| {}).unwrap());
    let far_id = far.id();
    let outer = pool.submit(move || own.submit(|| far.join()).unwrap().join());
    let (outer, (_, inner)) = (outer.unwrap(), blocked_on(&pool, Wait::Task(far_id)));
    assert_eq!(inner.waits_for, [far_id]);
    let next = outer.then(&pool, drop).unwrap();
    pool.execute(|| {}).unwrap();
    let snapshot = pool.snapshot();
    assert_eq!(ids(&snapshot.scheduled), [next.id()]);
    let text = snapshot.to_string();
    let table = [
        "STATE      ID  NAME  AGE  THREAD  WAITS FOR",
        "running    0   -     -    w-0     task 1",
        "running    1   -     -    w-0     task 1 of another pool",
        "waiting    3   -     -    -       -",
        "scheduled  2   -     -    -       task 0",
    ];
    assert_eq!(text.lines().skip(2).collect::<Vec<_>>(), table);
    gate.open();
}

#[test]
fn task_that_waits_for_its_group_or_scope_names_their_tasks() {
    let waits: [fn(&PoolHandle); 2] = [
        |pool| {
            let mut group = pool.group();
            (0..2).for_each(|_| _ = group.submit(|| {}).unwrap());
            group.join_all();
        },
        |pool| pool.scope(|scope| (0..2).for_each(|_| drop(scope.submit(|| {})))),
    ];
    for wait in waits {
        let ((other, gate), pool) = (stalled(), sized(1, 1).build().unwrap());
        let far = other.handle();
        pool.execute(move || wait(&far)).unwrap();
        let (_, owner) = blocked_on(&pool, Wait::Tasks);
        assert_eq!(owner.waits_for.len(), 2);
        assert_eq!(owner.waits_for, ids(&other.snapshot().waiting));
        gate.open();
    }
}

#[test]
fn wait_for_room_shows_on_both_pools() {
    let ((full, gate), pool) = (busy(0, WhenFull::Block), sized(1, 1).build().unwrap());
    let far = full.handle();
    pool.execute(move || far.execute(|| {}).unwrap()).unwrap();
    let (snapshot, _) = blocked_on(&pool, Wait::Room);
    assert!(snapshot.to_string().ends_with("room in a queue"));
    assert_eq!(full.snapshot().waiting_submitters, 1);
    gate.open();
    settle(&pool);
}

#[test]
fn task_keeps_its_id_on_another_pool_and_shows_after_a_stop() {
    let ((first, gate), second) = (stalled(), sized(1, 1).build().unwrap());
    let task = first.submit(stuck).unwrap();
    second.resubmit(first.shutdown_now().remove(0)).unwrap();
    assert_eq!(blocked_on(&second, Wait::Sleep).1.id, task.id());
    assert_eq!(first.snapshot().running.len(), 1);
    task.cancel();
    gate.open();
}

#[test]
fn inline_runs_show_to_any_depth_and_on_any_stack() {
    fn descend(pool: PoolHandle, depth: usize) -> Snapshot {
        let own = pool.clone();
        match depth {
            0 => pool.snapshot(),
            _ => (pool.submit(move || descend(own, depth - 1)).unwrap().join()).unwrap(),
        }
    }
    let pool = sized(1, 1).stack_size(128 << 10).build().unwrap();
    let running = on_worker(&pool, |own| descend(own.clone(), 200)).running;
    assert_eq!(running.len(), 201);
    let joins = |pair: &[TaskSnapshot]| pair[0].waits_for == [pair[1].id];
    assert!(running.windows(2).all(joins));
    assert_eq!(pool.snapshot().running, []);
}

#[test]
fn delayed_tasks_come_earliest_first_with_the_time_that_is_left() {
    const HOUR: Duration = Duration::from_hours(1);
    let pool = sized(1, 1).build().unwrap();
    let never = pool.task().delay(Duration::MAX).submit(|| {}).unwrap();
    pool.task().delay(2 * HOUR).execute(|| {}).unwrap();
    let soon = pool.task().name("soon").delay(HOUR).timeout(HOUR);
    let soon = soon.submit(|| {}).unwrap();
    let snapshot = pool.snapshot();
    let [first, second, third] = &snapshot.scheduled[..] else {
        panic!("{snapshot}");
    };
    assert_eq!((first.id, third.id), (soon.id(), never.id()));
    assert!(first.age.is_some() && (HOUR / 2..=HOUR).contains(&first.due_in.unwrap()));
    assert!(second.due_in > Some(HOUR) && snapshot.to_string().ends_with("never due"));

    (0..200).for_each(|_| pool.task().delay(HOUR).execute(|| {}).unwrap());
    let text = pool.snapshot().to_string();
    drop(pool.shutdown_now());
    assert!(text.ends_with("and 103 more scheduled"), "{text}");
}
