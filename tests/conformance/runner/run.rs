//! Takes the steps of one case on the pool, and compares what is seen with what the case expects.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use serde_json::json;
use threadwell_manual::world::{self, Lease, Rank};

use super::case::{Case, ensure};
use super::observation::{Observation, Reply, Word};
use super::step::{Action, Call, Ending, RacingStep, RacingThread, Step, millis};
use super::subject::{Outcome, Subject};
use super::task::Order;

/// Runs the case with no preemption, and then under so many seeded schedules. It stops at the first
/// step that goes wrong, and the error has that step's path.
pub fn run(case: &Case, schedules: u64) -> Result<(), String> {
    run_once(case, None)?;
    (0..schedules).try_for_each(|seed| {
        run_once(case, Some(seed)).map_err(|fault| format!("schedule {seed}: {fault}"))
    })
}

fn run_once(case: &Case, seed: Option<u64>) -> Result<(), String> {
    let _world = Lease;
    if let Some(seed) = seed {
        world::shuffle(seed);
    }
    // A broken pool might never end, and dropping it would wait for that.
    let subject = ManuallyDrop::new(Arc::new(Subject::new(case)));
    for (index, step) in case.steps.iter().enumerate() {
        let seen = subject.step(step);
        (subject.judge_rest(&seen)).map_err(|fault| format!("steps[{index}]: {fault}"))?;
        if let Some(expected) = &step.expect {
            (expected.compare(&seen)).map_err(|fault| format!("steps[{index}].expect.{fault}"))?;
        }
    }
    (subject.finish()).map_err(|fault| format!("after the last step: {fault}"))?;
    drop(ManuallyDrop::into_inner(subject));
    Ok(())
}

impl Subject {
    fn step(self: &Arc<Self>, step: &Step) -> Observation {
        let mut outcome = Outcome::new(Word::Ok);
        let mut must_return = Vec::new();
        match &step.action {
            Action::Advance(by) => world::advance(*by),
            Action::End(name, ending) => {
                if !self.tasks[name].order_if_held(Order::End(*ending)) {
                    outcome.set(Word::NotHeld.into());
                }
            }
            Action::Call(call) => {
                let call = call.clone();
                outcome = self.start(&step.by, &step.name, move |this, by| {
                    this.judged_call(&call, by)
                });
            }
            Action::Race(threads) => {
                for (place, thread) in threads.iter().enumerate() {
                    let outcome = self.start_racing(place, thread);
                    must_return.extend(thread.name.is_none().then_some((place, outcome)));
                }
            }
            action => drop(self.act(action, None)),
        }
        world::settle();
        for task in self.tasks.values() {
            task.order_if_held(Order::LookForInterrupt);
        }
        world::settle();
        for (place, outcome) in must_return {
            let reply = outcome.get();
            let fault = format!("threads[{place}] is {}", json!(reply));
            self.report(ensure(reply == Word::Ok.into(), fault));
        }
        self.observe(outcome.get())
    }

    /// Has `work` done by the task `by`, or else by a new thread.
    fn start(
        self: &Arc<Self>,
        by: &Option<String>,
        name: &Option<String>,
        work: impl FnOnce(&Self, Option<&str>) -> Reply + Send + 'static,
    ) -> Outcome {
        let outcome = Outcome::new(Word::Blocked);
        let named = name.clone().map(|name| (name, outcome.clone()));
        self.history().calls.extend(named);
        let (this, shared, caller) = (self.clone(), outcome.clone(), by.clone());
        let work = move || shared.set(work(&this, caller.as_deref()));
        match by {
            None => drop(world::spawn(Rank::Submitter, work)),
            Some(by) => {
                if !self.tasks[by].order_if_held(Order::Call(Box::new(work))) {
                    outcome.set(Word::NotHeld.into());
                }
            }
        }
        outcome
    }

    fn start_racing(self: &Arc<Self>, place: usize, thread: &RacingThread) -> Outcome {
        let steps = thread.steps.clone();
        self.start(&thread.by, &thread.name, move |this, by| {
            for (index, step) in steps.iter().enumerate() {
                world::preempt();
                let reply = this.act(&step.action, by);
                let fault = format!("threads[{place}].steps[{index}] gave {}", json!(reply));
                this.report(ensure(step.may_give(&reply), fault));
            }
            Word::Ok.into()
        })
    }

    /// Takes a step on this thread, without waiting for rest.
    fn act(&self, action: &Action, by: Option<&str>) -> Reply {
        match action {
            Action::Advance(by) => world::jump(*by),
            Action::RefuseThreads(refuse) => world::refuse_threads(*refuse),
            Action::WakeSpuriously => world::jolt(),
            Action::End(name, ending) => self.tasks[name].end(*ending),
            Action::Call(call) => return self.judged_call(call, by),
            Action::Race(_) => unreachable!("the reader refuses a race within a race"),
        }
        Word::Ok.into()
    }

    /// Shuts down, ends every task, and lets every timed wait run out.
    fn finish(self: &Arc<Self>) -> Result<(), String> {
        self.start(&None, &None, |this, _| this.call(&Call::Shutdown));
        self.tasks
            .values()
            .for_each(|task| task.end(Ending::Return));
        // Twice, since a `shutdown_within` whose time runs out returns jobs and waits again.
        for _ in 0..2 {
            world::advance(millis(u32::MAX));
            for task in self.tasks.values() {
                let job = task.record().returned.take();
                drop(job);
            }
        }
        world::settle();
        self.judge_end(&self.observe(Word::Ok.into()))
    }
}

impl RacingStep {
    fn may_give(&self, reply: &Reply) -> bool {
        match (&self.gives, reply) {
            (Some(allowed), _) => allowed.contains(reply),
            (None, Reply::Word(word)) => matches!(word, Word::Ok | Word::Value),
            (None, _) => true,
        }
    }
}
