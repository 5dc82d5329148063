//! The ways in that own their tasks: scopes, maps and groups.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use threadwell::TaskError;

use super::Client;
use super::results::{cancel, joined, note};
use crate::ledger::{self, Id, Mark};
use crate::lifecycle;
use crate::plan::{moment, pick};
use crate::task::{Task, survive};

#[derive(Clone, Copy, PartialEq, Eq)]
enum GroupEnd {
    Iterate,
    JoinAll,
    CancelAll,
    TryJoinAll,
    FirstOk,
    Abandon,
}

/// After `shutdown_now` or an interrupt, a group or a map cancels its tasks that have not started.
struct Owner(Range<Id>);

impl Drop for Owner {
    fn drop(&mut self) {
        if lifecycle::is_stopping() || threadwell::interrupted() {
            ledger::mark_all(self.0.clone(), Mark::Unwanted);
        }
    }
}

impl Client<'_> {
    fn adopt(&self, ids: &Range<Id>) {
        self.task
            .inspect(|&parent| ledger::adopt(ids.clone(), parent));
    }

    pub(super) fn scope(&mut self) {
        let (world, batch) = (self.world, self.batch());
        let ids = batch.ids.clone();
        self.adopt(&ids);
        let mut borrowed = vec![None; ids.len()];
        survive(|| {
            world.pool.scope(|scope| {
                for (task, slot) in batch.zip(&mut borrowed) {
                    let (id, builder) = (task.id(), self.with_options(scope.task()));
                    if !self.sometimes(3) {
                        let call = move || {
                            if lifecycle::is_stopping() && threadwell::interrupted() {
                                ledger::mark(id, Mark::MaybeReclaimed);
                            }
                            *slot = Some(task.run());
                        };
                        self.accepted(id, builder.execute(call));
                        continue;
                    }
                    let verdict = builder.submit(|| *slot.insert(task.run()));
                    let Some(handle) = self.accepted(id, verdict) else {
                        continue;
                    };
                    if self.sometimes(4) {
                        cancel(id, || handle.cancel());
                    }
                    if self.sometimes(2) {
                        joined(id, handle.join());
                    }
                }
            });
        });
        for (id, slot) in ids.zip(borrowed) {
            assert!(ledger::has_fate(id), "task {id} has outlived its scope");
            let ran = ledger::has(id, Mark::RanOnPool) || ledger::has(id, Mark::RanElsewhere);
            let wrote = ran && !ledger::has(id, Mark::Panicked);
            assert_eq!(slot, wrote.then_some(id));
        }
    }

    pub(super) fn map(&mut self) {
        let batch = self.batch();
        let (ordered, timed, cut) = (self.rng.bool(), self.sometimes(6), self.sometimes(6));
        if timed || cut {
            ledger::mark_all(batch.ids.clone(), Mark::Unwanted);
        }
        self.adopt(&batch.ids);
        let _owner = Owner(batch.ids.clone());
        let (first, window) = (batch.ids.start, self.rng.usize(1..=batch.ids.len()));
        let taken = Cell::new(first);
        let tasks = batch.inspect(|task| taken.set(task.id() + 1));
        let mut results = self.world.pool.map(tasks, Task::run).window(window);
        if !ordered {
            results = results.unordered();
        }
        if timed {
            results = results.timeout(moment(&mut self.rng));
        }

        let mut given = first;
        for result in results {
            match result {
                Err(TaskError::Rejected(refusal)) => {
                    self.world.drop_refused(taken.get() - 1, refusal);
                }
                Err(TaskError::Join(error)) if ordered => joined(given, Err(error)),
                Ok(value) if ordered => joined(given, Ok(value)),
                result => note(result, timed),
            }
            assert!((taken.get().saturating_sub(given)) as usize <= window);
            given += 1;
            if cut && self.sometimes(2) {
                self.world.maps_cut_short.fetch_add(1, Relaxed);
                return;
            }
        }
        // At a deadline or an interrupt, one more result says that the input was not used up.
        let cut_off = timed || threadwell::interrupted();
        assert!((taken.get()..=taken.get() + u32::from(cut_off)).contains(&given));
    }

    pub(super) fn group(&mut self) {
        use GroupEnd::*;
        let batch = self.batch();
        let way = match self.sometimes(2) {
            true => pick(&mut self.rng, &[CancelAll, TryJoinAll, FirstOk, Abandon]),
            false => pick(&mut self.rng, &[Iterate, JoinAll]),
        };
        let timed = self.sometimes(6);
        if timed || !matches!(way, Iterate | JoinAll) {
            ledger::mark_all(batch.ids.clone(), Mark::Unwanted);
        }
        self.adopt(&batch.ids);
        let _owner = Owner(batch.ids.clone());
        let mut group = self.world.pool.group();
        if timed {
            group = group.timeout(moment(&mut self.rng));
        }
        if way == TryJoinAll && self.rng.bool() {
            group = group.fail_fast();
        }
        let mut members = Vec::new();
        for task in batch {
            let (id, fails) = (task.id(), self.sometimes(8));
            let call = move || [Ok, Err][usize::from(fails)](task.run());
            let verdict = self.with_options(group.task()).submit(call);
            members.extend(self.accepted(id, verdict).map(|_| id));
        }
        assert_eq!(group.len(), members.len());

        let either = |(Ok(id) | Err(id)): Result<Id, Id>| id;
        if way == CancelAll {
            group.cancel_all();
        }
        match way {
            Iterate => {
                let results = group.map(|result| note(result.map(either), timed));
                assert_eq!(results.count(), members.len());
            }
            JoinAll | CancelAll => {
                let results = group.join_all();
                assert_eq!(results.len(), members.len());
                for (id, result) in members.into_iter().zip(results) {
                    match result.map(either) {
                        Ok(value) => joined(id, Ok(value)),
                        Err(TaskError::Join(error)) => joined(id, Err(error)),
                        result => note(result, timed),
                    }
                }
            }
            TryJoinAll => assert!(group.try_join_all().ok().is_none_or(|ids| ids == members)),
            FirstOk => assert!(group.first_ok().ok().is_none_or(|id| members.contains(&id))),
            Abandon => _ = group.wait_timeout(moment(&mut self.rng)),
        }
    }
}
