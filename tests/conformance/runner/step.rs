//! One step of a case.

use std::time::Duration;

use serde::{Deserialize, Deserializer};
use threadwell::Priority;

use super::case::ensure;
use super::observation::{Observation, Reply};

pub struct Step {
    pub action: Action,
    /// The running task that makes the call; otherwise a thread outside the pool does.
    pub by: Option<String>,
    /// The name under which later steps see the call's result.
    pub name: Option<String>,
    pub expect: Option<Observation>,
    pub java: Option<Observation>,
}

#[derive(Clone)]
pub enum Action {
    Advance(Duration),
    RefuseThreads(bool),
    WakeSpuriously,
    End(String, Ending),
    Call(Call),
    Race(Vec<RacingThread>),
}

#[derive(Clone)]
pub struct RacingThread {
    pub by: Option<String>,
    /// A thread with a name may still be blocked when the pool comes to rest.
    pub name: Option<String>,
    pub steps: Vec<RacingStep>,
}

#[derive(Clone)]
pub struct RacingStep {
    pub action: Action,
    /// The results that it may give. Without a list, it must succeed.
    pub gives: Option<Vec<Reply>>,
}

/// An action that calls the pool, and so may block.
#[derive(Clone)]
pub enum Call {
    Execute(String, Options),
    Submit(String, Options),
    Scope(Vec<String>, Option<Ending>),
    Group(Vec<String>, Option<Ending>),
    Join(String),
    Cancel(String),
    RunReturned(String),
    DropReturned(String),
    Sleep(Duration),
    Prestart,
    Resize { core: usize, max: usize },
    SetKeepAlive(Duration),
    SetCoreTimeout(bool),
    SetQueueCapacity(Option<usize>),
    Shutdown,
    ShutdownNow,
    ShutdownWithin { grace: Duration, then: Duration },
    Drop,
    Detach,
    WaitIdle(Duration),
    AwaitTermination(Duration),
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub priority: Option<Priority>,
    pub wait: Option<Duration>,
    /// How the task ends by itself, if it is not held.
    pub body: Option<Ending>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Return,
    Panic,
}

/// A step as it is written. It is flat because serde loses the path inside a tagged enum.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenStep {
    r#do: String,
    task: Option<String>,
    tasks: Option<Vec<String>>,
    by: Option<String>,
    r#as: Option<String>,
    priority: Option<i8>,
    wait_ms: Option<u32>,
    body: Option<Ending>,
    ms: Option<u32>,
    then_ms: Option<u32>,
    core: Option<usize>,
    max: Option<usize>,
    allow: Option<bool>,
    #[serde(default, deserialize_with = "even_if_null")]
    capacity: Option<Option<usize>>,
    threads: Option<Vec<WrittenThread>>,
    gives: Option<Vec<Reply>>,
    expect: Option<Observation>,
    java: Option<Observation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenThread {
    by: Option<String>,
    r#as: Option<String>,
    steps: Vec<WrittenStep>,
}

fn even_if_null<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Option<usize>>, D::Error> {
    Option::deserialize(json).map(Some)
}

/// Parses each item, and puts its place before an error.
fn parse_all<T, U>(
    field: &str,
    items: Vec<T>,
    parse: fn(T) -> Result<U, String>,
) -> Result<Vec<U>, String> {
    let parse = |(index, item)| parse(item).map_err(|fault| format!("{field}[{index}].{fault}"));
    items.into_iter().enumerate().map(parse).collect()
}

impl WrittenThread {
    fn parse(self) -> Result<RacingThread, String> {
        let steps = parse_all("steps", self.steps, WrittenStep::parse_racing)?;
        Ok(RacingThread {
            by: self.by,
            name: self.r#as,
            steps,
        })
    }
}

impl WrittenStep {
    /// An error begins with the name of the field at fault.
    pub fn parse(mut self) -> Result<Step, String> {
        let action = self.take_action()?;
        ensure(self.gives.is_none(), "gives: is only for a step in a race")?;
        let is_call = matches!(action, Action::Call(_));
        let left_over = [
            ("task", self.task.is_some()),
            ("tasks", self.tasks.is_some()),
            ("by", self.by.is_some() && !is_call),
            ("as", self.r#as.is_some() && !is_call),
            ("priority", self.priority.is_some()),
            ("wait_ms", self.wait_ms.is_some()),
            ("body", self.body.is_some()),
            ("ms", self.ms.is_some()),
            ("then_ms", self.then_ms.is_some()),
            ("core", self.core.is_some()),
            ("max", self.max.is_some()),
            ("allow", self.allow.is_some()),
            ("capacity", self.capacity.is_some()),
            ("threads", self.threads.is_some()),
        ];
        if let Some((field, _)) = left_over.iter().find(|(_, present)| *present) {
            return Err(format!("{field}: `{}` takes no such field", self.r#do));
        }
        Ok(Step {
            action,
            by: self.by,
            name: self.r#as,
            expect: self.expect,
            java: self.java,
        })
    }

    fn parse_racing(mut self) -> Result<RacingStep, String> {
        ensure(self.r#do != "race", "do: races do not nest")?;
        for (field, present) in [
            ("by", self.by.is_some()),
            ("as", self.r#as.is_some()),
            ("expect", self.expect.is_some()),
            ("java", self.java.is_some()),
        ] {
            ensure(!present, format!("{field}: is not for a step in a race"))?;
        }
        let gives = self.gives.take();
        ensure(gives != Some(Vec::new()), "gives: is empty")?;
        let action = self.parse()?.action;
        Ok(RacingStep { action, gives })
    }

    fn take_options(&mut self) -> Options {
        Options {
            priority: self.priority.take().map(Priority),
            wait: self.wait_ms.take().map(millis),
            body: self.body.take(),
        }
    }

    fn take_action(&mut self) -> Result<Action, String> {
        let verb = self.r#do.clone();
        macro_rules! take {
            ($field:ident) => {
                (self.$field.take()).ok_or_else(|| {
                    format!("{}: missing, and `{verb}` needs it", stringify!($field))
                })?
            };
        }
        Ok(Action::Call(match verb.as_str() {
            "advance" => return Ok(Action::Advance(millis(take!(ms)))),
            "refuse_threads" => return Ok(Action::RefuseThreads(true)),
            "allow_threads" => return Ok(Action::RefuseThreads(false)),
            "wake_spuriously" => return Ok(Action::WakeSpuriously),
            "release" => return Ok(Action::End(take!(task), Ending::Return)),
            "panic" => return Ok(Action::End(take!(task), Ending::Panic)),
            "race" => {
                let threads = parse_all("threads", take!(threads), WrittenThread::parse)?;
                return Ok(Action::Race(threads));
            }
            "execute" => Call::Execute(take!(task), self.take_options()),
            "submit" => Call::Submit(take!(task), self.take_options()),
            "scope" => Call::Scope(take!(tasks), self.body.take()),
            "group" => Call::Group(take!(tasks), self.body.take()),
            "join" => Call::Join(take!(task)),
            "cancel" => Call::Cancel(take!(task)),
            "run_returned" => Call::RunReturned(take!(task)),
            "drop_returned" => Call::DropReturned(take!(task)),
            "sleep" => Call::Sleep(millis(take!(ms))),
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
            "shutdown_within" => Call::ShutdownWithin {
                grace: millis(take!(ms)),
                then: millis(take!(then_ms)),
            },
            "drop" => Call::Drop,
            "detach" => Call::Detach,
            "wait_idle" => Call::WaitIdle(millis(self.ms.take().unwrap_or(0))),
            "await_termination" => Call::AwaitTermination(millis(self.ms.take().unwrap_or(0))),
            unknown => return Err(format!("do: there is no step `{unknown}`")),
        }))
    }
}

pub fn millis(ms: u32) -> Duration {
    Duration::from_millis(ms.into())
}
