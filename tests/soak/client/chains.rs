//! Chains of continuations.

use std::sync::atomic::Ordering::Relaxed;

use threadwell::JoinError;

use super::Client;
use super::results::{cancel, joined};
use crate::ledger::{self, Mark};

impl Client<'_> {
    pub(super) fn chain(&mut self) {
        let (pool, mut batch) = (&self.world.pool, self.batch());
        let head = batch.next().expect("no batch is empty");
        let mut last = head.id();
        let Some(mut tail) = self.accepted(last, pool.submit(|| head.run())) else {
            return;
        };
        let mut links = vec![(last, tail.cancel_handle())];
        for task in batch {
            let (id, before) = (task.id(), last);
            let next = move |result: Result<_, JoinError>| {
                let cancelled = result.as_ref().is_err_and(JoinError::is_cancelled);
                joined(before, result);
                if cancelled {
                    // G7: its closure may not be gone yet, but it never runs, even in a stop.
                    ledger::mark(before, Mark::WrittenOff);
                } else {
                    assert!(ledger::has_fate(before), "task {id} came before {before}");
                }
                task.run()
            };
            tail = match tail.then(pool, next) {
                Ok(next) => {
                    last = id;
                    links.push((id, next.cancel_handle()));
                    next
                }
                Err(refusal) => {
                    self.world.refusals.fetch_add(1, Relaxed);
                    ledger::mark(id, Mark::Refused);
                    refusal.into_handle()
                }
            };
        }
        for (id, link) in links {
            if self.sometimes(8) {
                cancel(id, || link.cancel());
            }
        }
        if self.sometimes(8) {
            ledger::mark(last, Mark::Unwanted);
            drop(tail.cancel_on_drop());
        } else {
            joined(last, tail.join());
        }
    }
}
