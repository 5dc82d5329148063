//! Booking what a task's owner is told.

use threadwell::{JoinError, TaskError};

use crate::ledger::{self, Id, Mark, ROLE, Role};
use crate::lifecycle;

pub fn cancel(id: Id, cancel: impl FnOnce() -> bool) {
    ledger::mark(id, Mark::Unwanted);
    if cancel() {
        ledger::mark(id, Mark::WrittenOff);
    }
}

/// Books the result of a known task.
pub fn joined(id: Id, result: Result<Id, JoinError>) {
    match answer(result) {
        Some(answered) => assert_eq!(answered, id, "a result went to the wrong owner"),
        // G5: the task may be a job, which its holder can still run.
        None if lifecycle::is_stopping() && ROLE.get() == Role::Worker => {}
        None => ledger::mark(id, Mark::WrittenOff),
    }
}

/// Books the result of any one of a batch.
pub fn note(result: Result<Id, TaskError>, timed: bool) {
    match result {
        Ok(value) => _ = answer(Ok(value)),
        Err(TaskError::Join(error)) => _ = answer(Err(error)),
        Err(TaskError::Interrupted) => assert!(threadwell::interrupted()),
        Err(error) => assert!(timed && matches!(error, TaskError::TimedOut), "{error}"),
    }
}

/// Which task the value or the panic came from, if there is one.
fn answer(result: Result<Id, JoinError>) -> Option<Id> {
    let (id, panicked) = match result {
        Ok(id) => (id, false),
        Err(error) if error.is_cancelled() => return None,
        Err(error) => (*error.into_panic().downcast().unwrap(), true),
    };
    assert_eq!(ledger::has(id, Mark::Panicked), panicked);
    assert!(!ledger::has(id, Mark::Answered), "two results of task {id}");
    ledger::mark(id, Mark::Answered);
    Some(id)
}
