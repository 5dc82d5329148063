//! The ways to submit, and what each promises of the results that it gives.

use std::panic::{AssertUnwindSafe, catch_unwind};

use threadwell::{JoinError, TaskError};
use threadwell_loom_tests::*;

use crate::ledger::Token;
use crate::program::{Caller, HOUR, Program, Target, Time, World};
use Trait::*;

pub struct Way {
    pub name: &'static str,
    traits: &'static [Trait],
    pub run: fn(&World),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Trait {
    /// It gets the most of the search.
    Basic,
    /// In a task it could wait for itself, by the user's own fault.
    Outside,
    /// It takes no delay and no deadline.
    Untimed,
    /// Only a pool of one batches so few items, and no view does.
    Batches,
}

impl Way {
    pub fn is_basic(&self) -> bool {
        self.traits.contains(&Basic)
    }

    pub fn suits(&self, program: &Program) -> bool {
        self.traits.iter().all(|it| match it {
            Basic => true,
            Outside => program.caller == Caller::Outside,
            Untimed => program.time == Time::Now,
            Batches => program.target == Target::Pool && program.scene.sizes.1 == 1,
        })
    }
}

macro_rules! ways {
    ($($name:ident $traits:tt $run:expr;)*) => {
        pub const WAYS: &[Way] = &[$(Way { name: stringify!($name), traits: &$traits, run: $run }),*];
    };
}

ways! {
    execute [] execute;
    execute_twice [Basic, Untimed] |it| (execute(it), execute(it)).1;
    submit_and_join [Basic] |it| it.join(submit(it));
    submit_and_cancel [Basic] |it| it.cancel_and_join(submit(it));
    wait_briefly_for_room [] wait_briefly_for_room;
    submit_async [Outside] |it| submit_async(it, FOREVER);
    submit_async_briefly [Outside] |it| submit_async(it, FINITE);
    then_and_join [] |it| it.join(then(it));
    then_and_cancel [] |it| it.cancel_and_join(then(it));
    retry_and_join [] |it| it.join(retry(it));
    retry_and_cancel [Basic] retry_and_cancel;
    retry_and_cancel_an_attempt [Basic, Outside] retry_and_cancel_an_attempt;
    scope [Untimed] scope;
    group [] |it| group(it, FOREVER);
    group_with_deadline [] |it| group(it, HOUR);
    group_async [Outside] group_async;
    map [] |it| map(it, 2, FOREVER);
    map_briefly [] |it| map(it, 2, FINITE);
    map_in_batches [Outside, Untimed, Batches] |it| map(it, 7, FOREVER);
}

/// A builder with the program's times.
macro_rules! timed {
    ($world:expr, $on:expr) => {
        match ($on.task(), $world.program.time) {
            (task, Time::Now) => task,
            (task, Time::Delay) => task.delay(HOUR),
            (task, Time::Expiry) => task.expires_after(HOUR),
            (task, Time::Timeout) => task.timeout(HOUR).name("timed"),
        }
    };
}

type Submitted<T> = Option<(usize, JoinHandle<T>)>;

impl World {
    fn timed_token(&self) -> (usize, Token) {
        let token = self.token(self.program.time);
        (token.1, token)
    }

    fn excuse(&self, task: usize) {
        self.ledger.book().tasks[task].excused = true;
    }

    fn may_expire(&self) -> bool {
        matches!(self.program.time, Time::Expiry | Time::Timeout)
    }

    /// Whether the submitter has the permit that its tasks need.
    fn may_deadlock(&self) -> bool {
        self.program.caller == Caller::Target && self.program.target != Target::Pool
    }

    fn resolved(&self, task: usize, error: Option<&JoinError>) {
        let entry = &mut self.ledger.book().tasks[task];
        match error {
            None => assert!(entry.runs > 0, "G7: a value comes from a run"),
            Some(error) if error.is_deadlock() => {
                assert!(
                    self.may_deadlock(),
                    "G16: a wait fails that could have ended"
                );
            }
            Some(error) => {
                assert!(
                    self.may_expire() || !error.is_timed_out(),
                    "G14: it had no deadline"
                );
                entry.written_off = true;
            }
        }
    }

    fn join<T>(&self, submitted: Submitted<T>) {
        if let Some((task, handle)) = submitted {
            let result = handle.join();
            self.resolved(task, result.as_ref().err());
            let is_alone = || self.ledger.book().tasks_since_scene() == 1;
            if result.is_ok() && is_alone() {
                let now = self.pool.snapshot();
                let held = now.stats.active + now.views.iter().map(|it| it.running).sum::<usize>();
                assert!(
                    held == 0 || !is_alone(),
                    "G8: a task that has ended holds nothing"
                );
            }
        }
    }

    pub fn cancel(&self, task: usize, handle: &CancelHandle) {
        if handle.cancel() {
            assert!(handle.is_finished(), "G7: a cancelled task has resolved");
            self.excuse(task);
            self.ledger.book().tasks[task].written_off = true;
            let stats = self.pool.stats();
            let others = self.ledger.book().tasks_since_scene() - 1;
            let load = stats.active + stats.queued;
            // A retry's last attempt may have yet to be counted, and so may a task that expired on its way in.
            let lingers = self.ledger.book().tasks[task].runs > 0 || self.may_expire();
            // After a stop there are no places, and a worker may hold a turn whose task the stop took.
            assert!(
                load <= others || lingers || self.pool.state() >= RunState::Stop,
                "G8: a cancelled task has freed its place"
            );
        }
    }

    fn cancel_and_join<T>(&self, submitted: Submitted<T>) {
        if let Some((task, handle)) = &submitted {
            self.cancel(*task, &handle.cancel_handle());
            note(format!(
                "{handle:?}, interrupted: {}",
                handle.was_interrupted()
            ));
        }
        self.join(submitted);
    }

    /// Follows a result of a group or a map.
    fn gave(&self, task: usize, result: Result<usize, TaskError>) {
        match result {
            Ok(value) => assert_eq!(value, task, "G7: each task gives its own value"),
            Err(TaskError::Join(error)) => {
                error.is_deadlock().then(|| self.excuse(task));
                self.resolved(task, Some(&error));
            }
            Err(TaskError::Interrupted) => {
                assert!(
                    self.ledger.book().may_interrupt(),
                    "G6: nobody interrupted it"
                );
                self.excuse(task);
            }
            Err(_) => self.excuse(task),
        }
    }
}

fn execute(it: &World) {
    let (task, token) = it.timed_token();
    it.submitted(
        task,
        timed!(it, it.target()).execute(move || token.run(|| ())),
    );
}

fn submit(it: &World) -> Submitted<usize> {
    let (task, token) = it.timed_token();
    Some((
        task,
        it.submitted(task, timed!(it, it.target()).submit(token.task()))?,
    ))
}

fn wait_briefly_for_room(it: &World) {
    let ((task, token), target) = (it.timed_token(), it.target());
    it.submitted(
        task,
        timed!(it, target)
            .wait_for_room(FINITE)
            .submit(token.task()),
    );
}

fn submit_async(it: &World, patience: Duration) {
    let ((task, token), target) = (it.timed_token(), it.target());
    let submission = timed!(it, target)
        .wait_for_room(patience)
        .submit_async(token.task());
    if let Some(handle) = it.submitted(task, block_on(submission)) {
        it.resolved(task, block_on(handle).err().as_ref());
    }
}

/// For a task that joins the line only when it falls due.
fn out_of_order(it: &World, token: Token) -> (usize, Token) {
    let entry = &mut it.ledger.book().tasks[token.1];
    (entry.keeps_order, entry.behind) = (false, Vec::new());
    (token.1, token)
}

fn then(it: &World) -> Submitted<usize> {
    let (_, first) = submit(it)?;
    let (task, token) = out_of_order(it, it.token(Time::Now));
    let next = first.then(&it.target(), |_| token.task()());
    Some((task, it.submitted(task, next)?))
}

fn retry(it: &World) -> Submitted<Result<(), ()>> {
    let (task, token) = out_of_order(it, it.token(it.program.time));
    let attempt = move || (token.run(|| ()), Err(())).1;
    Some((
        task,
        it.submitted(task, timed!(it, it.target()).retry([HOUR], attempt))?,
    ))
}

/// An attempt outlasts the cancel, and the next is never due.
fn retry_and_cancel(it: &World) {
    let ((task, token), cancelled) = (out_of_order(it, it.token(it.program.time)), Gate::default());
    let gate = cancelled.clone();
    let attempt = move || (token.run(|| gate.wait()), Err::<(), ()>(())).1;
    let handle = it.submitted(task, timed!(it, it.target()).retry([FOREVER], attempt));
    handle
        .iter()
        .for_each(|handle| it.cancel(task, &handle.cancel_handle()));
    cancelled.open();
    it.join(handle.map(|handle| (task, handle)));
}

/// The next attempt is never due, so only the cancel can take it off the timer.
fn retry_and_cancel_an_attempt(it: &World) {
    let ((task, token), began) = (out_of_order(it, it.token(it.program.time)), Gate::default());
    let (opener, never_begins) = (began.clone(), began.clone());
    let never_begins = OnDrop(move || never_begins.open());
    let attempt = move || {
        (
            &never_begins,
            token.run(|| opener.open()),
            Err::<(), ()>(()),
        )
            .2
    };
    let handle = it.submitted(task, timed!(it, it.target()).retry([FOREVER], attempt));
    began.wait();
    it.cancel_and_join(handle.map(|handle| (task, handle)));
}

fn scope(it: &World) {
    let ((task, token), target) = (it.timed_token(), it.target());
    let submit = || target.scope(|s| it.submitted(task, s.execute(move || token.run(|| ()))));
    match catch_unwind(AssertUnwindSafe(submit)) {
        Ok(accepted) => {
            let ran = it.ledger.book().tasks[task].runs > 0;
            assert_eq!(ran, accepted.is_some(), "G1: a scope runs what it accepts");
        }
        Err(_) => {
            assert!(it.may_deadlock(), "G16: a wait fails that could have ended");
            it.excuse(task);
        }
    }
}

fn gather(it: &World, group: Group<usize>, tasks: Vec<usize>) {
    let results = group.join_all();
    assert_eq!(
        results.len(),
        tasks.len(),
        "G7: a group gives each result once"
    );
    tasks
        .into_iter()
        .zip(results)
        .for_each(|(task, result)| it.gave(task, result));
}

fn group(it: &World, timeout: Duration) {
    let mut group = it.target().group().timeout(timeout);
    let tasks = (0..2).filter_map(|_| {
        let (task, token) = it.timed_token();
        it.submitted(task, timed!(it, group).submit(token.task()))
            .and(Some(task))
    });
    let tasks = tasks.collect();
    gather(it, group, tasks);
}

fn group_async(it: &World) {
    let (mut group, (task, token)) = (it.target().group(), it.timed_token());
    let verdict = block_on(timed!(it, group).submit_async(token.task()));
    let tasks = Vec::from_iter(it.submitted(task, verdict).and(Some(task)));
    gather(it, group, tasks);
}

fn map(it: &World, items: usize, patience: Duration) {
    let (tasks, tokens): (Vec<_>, Vec<_>) = (0..items).map(|_| it.timed_token()).unzip();
    // The map submits them later, and not at all after a refusal.
    for &task in &tasks {
        let entry = &mut it.ledger.book().tasks[task];
        (entry.excused, entry.behind) = (true, Vec::from_iter(tasks[0]..task));
        entry
            .behind
            .retain(|other| tasks.contains(other) && it.program.time == Time::Now);
    }
    let target = it.target();
    let map = timed!(it, target)
        .wait_for_room(patience)
        .map(tokens, |it| it.task()());
    let mut tasks = tasks.into_iter();
    let mut cut_short = false;
    for result in map.window(4) {
        cut_short |= matches!(result, Err(TaskError::Rejected(_) | TaskError::Interrupted));
        match tasks.next() {
            Some(task) => it.gave(task, result),
            None => assert!(cut_short, "G7: a map gives each result once"),
        }
    }
    assert!(
        cut_short || tasks.len() == 0,
        "G7: a map that ends early says why"
    );
}
