//! One step of a case.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use crate::observation::Observation;

pub struct Step {
    pub action: Action,
    /// The running task that makes the call; otherwise a thread outside the pool does.
    pub by: Option<String>,
    pub expect: Option<Observation>,
    pub java: Option<Observation>,
}

#[derive(Clone)]
pub enum Action {
    Advance(Duration),
    RefuseThreads,
    AllowThreads,
    Release(String),
    Panic(String),
    Call(Call),
}

/// An action that calls the pool, and so may block.
#[derive(Clone)]
pub enum Call {
    Execute(String),
    Submit(String),
    Join(String),
    Cancel(String),
    RunReturned(String),
    DropReturned(String),
    Prestart,
    Resize { core: usize, max: usize },
    SetKeepAlive(Duration),
    SetCoreTimeout(bool),
    SetQueueCapacity(Option<usize>),
    Shutdown,
    ShutdownNow,
    AwaitTermination,
}

/// A step as it is written. It is flat because serde loses the path inside a tagged enum.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenStep {
    r#do: String,
    task: Option<String>,
    by: Option<String>,
    ms: Option<u32>,
    core: Option<usize>,
    max: Option<usize>,
    allow: Option<bool>,
    #[serde(default, deserialize_with = "even_if_null")]
    capacity: Option<Option<usize>>,
    expect: Option<Observation>,
    java: Option<Observation>,
}

fn even_if_null<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Option<usize>>, D::Error> {
    Option::deserialize(json).map(Some)
}

impl WrittenStep {
    /// An error begins with the name of the field at fault.
    pub fn parse(mut self) -> Result<Step, String> {
        let action = self.take_action()?;
        let takes_by = matches!(
            action,
            Action::Call(
                Call::Execute(_)
                    | Call::Submit(_)
                    | Call::Join(_)
                    | Call::Shutdown
                    | Call::ShutdownNow
                    | Call::AwaitTermination
            )
        );
        let left_over = [
            ("task", self.task.is_some()),
            ("by", self.by.is_some() && !takes_by),
            ("ms", self.ms.is_some()),
            ("core", self.core.is_some()),
            ("max", self.max.is_some()),
            ("allow", self.allow.is_some()),
            ("capacity", self.capacity.is_some()),
        ];
        if let Some((field, _)) = left_over.iter().find(|(_, present)| *present) {
            return Err(format!("{field}: `{}` takes no such field", self.r#do));
        }
        Ok(Step {
            action,
            by: self.by,
            expect: self.expect,
            java: self.java,
        })
    }

    fn take_action(&mut self) -> Result<Action, String> {
        macro_rules! take {
            ($field:ident) => {
                self.$field.take().ok_or_else(|| {
                    format!(
                        "{}: missing, and `{}` needs it",
                        stringify!($field),
                        self.r#do
                    )
                })?
            };
        }
        Ok(Action::Call(match self.r#do.as_str() {
            "advance" => return Ok(Action::Advance(millis(take!(ms)))),
            "refuse_threads" => return Ok(Action::RefuseThreads),
            "allow_threads" => return Ok(Action::AllowThreads),
            "release" => return Ok(Action::Release(take!(task))),
            "panic" => return Ok(Action::Panic(take!(task))),
            "execute" => Call::Execute(take!(task)),
            "submit" => Call::Submit(take!(task)),
            "join" => Call::Join(take!(task)),
            "cancel" => Call::Cancel(take!(task)),
            "run_returned" => Call::RunReturned(take!(task)),
            "drop_returned" => Call::DropReturned(take!(task)),
            "prestart" => Call::Prestart,
            "resize" => Call::Resize {
                core: take!(core),
                max: take!(max),
            },
            "set_keep_alive" => Call::SetKeepAlive(millis(take!(ms))),
            "set_core_timeout" => Call::SetCoreTimeout(take!(allow)),
            "set_queue_capacity" => Call::SetQueueCapacity(take!(capacity)),
            "shutdown" => Call::Shutdown,
            "shutdown_now" => Call::ShutdownNow,
            "await_termination" => Call::AwaitTermination,
            unknown => return Err(format!("do: there is no step `{unknown}`")),
        }))
    }
}

pub fn millis(ms: u32) -> Duration {
    Duration::from_millis(ms.into())
}
