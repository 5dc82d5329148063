//! The checker platforms themselves: that they fail when they should, and say why.

mod clock;
mod exploring;
mod reports;
mod sync;

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

use threadwell_loom_tests::*;

const HOUR: Duration = Duration::from_hours(1);

#[track_caller]
fn failure(model: Model, body: impl Fn() + Send + Sync + 'static) -> String {
    let checked = panic::catch_unwind(AssertUnwindSafe(|| model.check(body)));
    *checked.expect_err("the model fails").downcast().unwrap()
}

/// Every value that `body` gives in some execution.
fn outcomes<T>(model: Model, body: impl Fn() -> T + Send + Sync + 'static) -> Vec<T>
where
    T: Clone + Ord + Send + 'static,
{
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let shared = seen.clone();
    model.check(move || {
        let outcome = body();
        shared.lock().unwrap().insert(outcome);
    });
    seen.lock().unwrap().iter().cloned().collect()
}
