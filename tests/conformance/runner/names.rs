//! Checks that each step names only what the steps before it have introduced.

use std::collections::BTreeSet;

use super::case::ensure;
use super::step::{Action, Call, Step};

#[derive(Default)]
pub struct Names {
    tasks: BTreeSet<String>,
    /// The tasks with a handle that no `join` has used up.
    handles: BTreeSet<String>,
    joined: BTreeSet<String>,
    calls: BTreeSet<String>,
}

impl Names {
    pub fn into_tasks(self) -> BTreeSet<String> {
        self.tasks
    }

    pub fn check(&mut self, step: &Step) -> Result<(), String> {
        self.check_caller(&step.by, &step.name)?;
        self.check_action(&step.action)?;
        for (part, observation) in [("expect", &step.expect), ("java", &step.java)] {
            let Some(observation) = observation else {
                continue;
            };
            let stated = !observation.fields().is_empty();
            ensure(stated, format!("{part}: states nothing"))?;
            for (field, task) in observation.named_tasks() {
                self.known(&format!("{part}.{field}"), task)?;
            }
            for call in observation.calls.keys() {
                let fault = format!("{part}.calls: no step so far is named `{call}`");
                ensure(self.calls.contains(call), fault)?;
            }
        }
        Ok(())
    }

    fn check_caller(&mut self, by: &Option<String>, name: &Option<String>) -> Result<(), String> {
        by.iter().try_for_each(|by| self.known("by", by))?;
        (name.iter()).try_for_each(|name| introduce(&mut self.calls, "as", name))
    }

    fn check_action(&mut self, action: &Action) -> Result<(), String> {
        match action {
            Action::Call(Call::Execute(task, _)) => introduce(&mut self.tasks, "task", task)?,
            Action::Call(Call::Submit(task, _)) => {
                introduce(&mut self.tasks, "task", task)?;
                self.handles.insert(task.clone());
            }
            Action::Call(Call::Scope(tasks, _) | Call::Group(tasks, _)) => {
                for task in tasks {
                    introduce(&mut self.tasks, "tasks", task)?;
                }
            }
            Action::Call(Call::RunReturned(task) | Call::DropReturned(task))
                if self.joined.contains(task) => {}
            Action::Call(
                Call::Cancel(task) | Call::RunReturned(task) | Call::DropReturned(task),
            ) => self.has_handle(task)?,
            Action::Call(Call::Join(task)) => {
                self.has_handle(task)?;
                self.joined.extend(self.handles.take(task));
            }
            Action::End(task, _) => self.known("task", task)?,
            Action::Race(threads) => {
                for (index, thread) in threads.iter().enumerate() {
                    let within = |fault| format!("threads[{index}].{fault}");
                    self.check_caller(&thread.by, &thread.name)
                        .map_err(within)?;
                    for (index, step) in thread.steps.iter().enumerate() {
                        self.check_action(&step.action)
                            .map_err(|fault| within(format!("steps[{index}].{fault}")))?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn known(&self, field: &str, task: &str) -> Result<(), String> {
        ensure(
            self.tasks.contains(task),
            format!("{field}: no step so far has introduced `{task}`"),
        )
    }

    fn has_handle(&self, task: &str) -> Result<(), String> {
        ensure(
            self.handles.contains(task),
            format!("task: `{task}` has no handle, which `submit` gives and `join` uses up"),
        )
    }
}

fn introduce(names: &mut BTreeSet<String>, field: &str, name: &str) -> Result<(), String> {
    let plain = |c| matches!(c, 'a'..='z' | '0'..='9' | '_');
    ensure(
        !name.is_empty() && name.chars().all(plain),
        format!("{field}: `{name}` is not made of a-z, 0-9 and _"),
    )?;
    ensure(
        names.insert(name.into()),
        format!("{field}: `{name}` is in use already"),
    )
}
