//! G16: limits above one, and several threads that wait for one view.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use threadwell_loom_tests::*;

#[test]
fn one_of_two_tasks_that_join_behind_their_own_limit_fails() {
    unjudged().covers(&[G10, G16], || {
        let pool = warm(sized(2, 2), 2);
        let (view, gates) = (pool.limited(2), [Gate::default(), Gate::default()]);
        let tasks = gates.clone().map(|gate| {
            let own = view.clone();
            let join = move || (gate.wait(), own.submit(|| {}).unwrap().join()).1;
            view.submit(join).unwrap()
        });
        settle();
        race(|| gates.iter().for_each(Gate::open));
        let errors = tasks.into_iter().filter_map(|it| it.join().unwrap().err());
        let errors: Vec<_> = errors.map(|error| error.is_deadlock()).collect();
        assert_eq!(errors, [true]);
    });
}

#[test]
fn workers_that_wait_for_room_in_a_view_come_to_rest() {
    unjudged().covers(&[G8, G16], || {
        let builder = sized(3, 3).queue_capacity(0);
        let pool = warm(builder.when_full(WhenFull::Block), 3);
        let (serial, starts) = (pool.limited(1), [Gate::default(), Gate::default()]);
        let holder = occupy(&serial);
        let tasks = [Probe::new("first"), Probe::new("second")];
        for (task, start) in tasks.iter().zip(&starts) {
            let (serial, wait, task) = (serial.clone(), start.task(), task.task());
            pool.execute(move || (wait(), serial.execute(task).unwrap()).1)
                .unwrap();
        }
        race(|| starts.iter().for_each(Gate::open));
        holder.open();
        settle();
        tasks.iter().for_each(|task| task.assert_ran_if(true));
    });
}

#[test]
fn lowered_limit_takes_back_a_turn_that_no_worker_has() {
    bounded()
        .reaches("a turn that is taken back", steps![Step::Withdrawn(_)])
        .covers(&[G16], || {
            let pool = warm(sized(2, 2), 2);
            let view = pool.limited(2);
            let (other, holder, task) = (occupy(&pool), occupy(&view), Probe::new("task"));
            view.execute(task.task()).unwrap();
            let withdrawn = race(|| {
                other.open();
                view.set_limit(1);
                steps![Step::Withdrawn(_)](&timeline())
            });
            assert_eq!(task.has_begun(), !withdrawn);
            holder.open();
            settle();
            task.assert_ran();
        });
}

#[test]
fn earlier_task_that_joins_its_host_gets_an_error_only_if_it_runs_inline() {
    unjudged().covers(&[G10, G16], || {
        let pool = warm(sized(2, 2), 2);
        let (view, other, start) = (pool.limited(3), occupy(&pool), Gate::default());
        let (own, wait) = (view.clone(), start.task());
        let host = view.submit(move || (wait(), own.submit(|| {}).unwrap().join().unwrap()).1);
        let mut host = host.unwrap();
        if either("through a continuation") {
            host = host.then(&pool, drop).unwrap();
        }
        settle();
        let earlier = view.submit(|| host.join()).unwrap();
        race(|| (other.open(), start.open()));
        let failed = earlier.join().unwrap().is_err_and(|it| it.is_deadlock());
        assert!(!failed || steps![Step::Inline(_)](&timeline()));
    });
}

#[test]
fn shutdown_racing_the_cancel_of_the_last_paused_task_terminates() {
    let model = unjudged().preemptions(Some(3));
    model.covers(&[G5, G16], || {
        let (pool, task) = (warm(sized(1, 1), 1), Probe::new("task"));
        let view = pool.limited(1);
        view.pause();
        let handle = view.submit(task.task()).unwrap();
        let (cancelled, ()) = race(|| against(&pool, |_| handle.cancel(), PoolHandle::shutdown));
        assert_eq!(pool.state(), RunState::Terminated);
        task.assert_ran_if(!cancelled);
    });
}

/// A worker that ends a view's task goes straight on to the next, with no turn in the queue.
#[test]
fn permit_is_not_handed_on_after_a_stop() {
    let model = unjudged().preemptions(Some(3)).show_pool_steps();
    let handed_on = steps![Step::Took(..), Step::Advanced(RunState::Stop)];
    let model = model.reaches("a task that is handed the permit", handed_on);
    model.covers(&[G5, G16], || {
        let pool = warm(sized(1, 1), 1);
        let (view, tasks) = (pool.limited(1), ["first", "second"].map(Probe::new));
        let holder = occupy(&view);
        let inner = view.limited(1);
        let target = if either("an inner view") {
            &inner
        } else {
            &view
        };
        tasks
            .iter()
            .for_each(|it| target.execute(it.task()).unwrap());
        let jobs = race(|| (holder.open(), pool.shutdown_now()).1).len();
        assert!(!steps![Step::Advanced(RunState::Stop), Step::Took(..)](
            &timeline()
        ));
        tasks[0].assert_ran_if(jobs < 2);
        tasks[1].assert_ran_if(jobs < 1);
    });
}

#[test]
fn permit_is_handed_on_only_where_a_turn_would_be_taken() {
    unjudged().covers(&[G2, G16], || {
        let pool = warm(sized(2, 2), 2);
        let (view, next) = (pool.limited(2), Probe::new("next"));
        let [ending, staying] = [(); 2].map(|()| occupy(&view));
        view.execute(next.task()).unwrap();
        match [either("a pause"), either("of the pool")] {
            [true, true] => pool.pause(),
            [true, false] => view.pause(),
            [false, true] => pool.resize(1, 1).unwrap(),
            [false, false] => view.set_limit(1),
        }
        race(|| ending.open());
        assert!(!next.has_begun());
        race(|| (staying.open(), pool.shutdown()));
        next.assert_ran();
    });
}

/// One call changes both keys, and the other has no permit to spare even then.
#[test]
fn change_to_every_key_lets_in_the_submitter_of_any() {
    unjudged().covers(&[G8, G16], || {
        let builder = sized(2, 2).queue_capacity(0).when_full(WhenFull::Block);
        let (pool, task) = (warm(builder, 2), Probe::new("task"));
        let keys = pool.keyed(1);
        let views = [keys.key(0), keys.key(1)];
        let busy = usize::from(either("the later key is busy"));
        let holder = occupy(&views[busy]);
        keys.pause();
        let (view, body) = (views[1 - busy].handle(), task.task());
        race(|| against(&view, |_| keys.resume(), |view| view.execute(body).unwrap()));
        task.assert_ran();
        holder.open();
    });
}

/// The worker has no first task, and a keep-alive of zero.
#[test]
fn worker_that_is_started_for_a_view_waits_for_its_task() {
    unjudged().covers(&[G3, G16], || {
        let (starts, task) = (Arc::new(AtomicUsize::new(0)), Probe::new("task"));
        let count = starts.clone();
        let builder = sized(0, 1).keep_alive(Duration::ZERO);
        let builder = builder.on_thread_start(move || _ = count.fetch_add(1, Relaxed));
        let pool = builder.build().unwrap();
        let view = pool.limited(1);
        race(|| view.execute(task.task()).unwrap());
        task.assert_ran();
        assert_eq!(starts.load(Relaxed), 1);
    });
}

#[test]
fn full_view_is_refused_only_if_its_thread_is() {
    let model = unjudged().faults(Fault::RefusedSpawn, 1);
    let model = model.reaches("a refused thread", |it| faults(it, Fault::RefusedSpawn) > 0);
    model.covers(&[G3, G8, G16], || {
        let pool = sized(1, 2).queue_capacity(1).build().unwrap();
        let limit = if either("a permit is free") { 2 } else { 1 };
        let (view, busy, task) = (pool.limited(limit), occupy(&pool), Probe::new("task"));
        view.execute(|| {}).unwrap();
        let verdict = race(|| view.execute(task.task()).map_err(|it| it.reason()));
        let refused = faults(&timeline(), Fault::RefusedSpawn) > 0;
        assert_eq!(verdict.err(), refused.then_some(RejectReason::Full));
        task.assert_ran_if(!refused);
        busy.open();
    });
}

#[test]
fn view_leaves_a_freed_place_to_the_submitter_that_waited_for_it() {
    unjudged().covers(&[G8, G16], || {
        let builder = sized(1, 1).queue_capacity(1).when_full(WhenFull::Block);
        let pool = builder.build().unwrap();
        let (view, busy, task) = (pool.limited(1), occupy(&pool), Probe::new("patient"));
        let filler = pool.submit(|| {}).unwrap();
        let (own, run) = (pool.handle(), task.task());
        let patient = spawn(move || own.execute(run).unwrap());
        settle();
        let newcomer = race(|| (filler.cancel(), view.task().no_wait().execute(|| {})).1);
        assert_eq!(newcomer.unwrap_err().reason(), RejectReason::Full);
        patient.join();
        busy.open();
        drop(pool);
        task.assert_ran();
    });
}
