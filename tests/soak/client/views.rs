//! Views: any turn may go through one, and a serial one is held to its order.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use threadwell::PoolHandle;

use super::Client;
use super::results::{cancel, joined};
use crate::ledger::{ROLE, Role};

impl Client<'_> {
    /// Each view is new, so no task waits for a permit that it has itself.
    pub(super) fn pool_or_view(&mut self) -> PoolHandle {
        let (pool, limit) = (&self.world.pool, self.rng.usize(1..4));
        match self.rng.u8(..12) {
            0 | 1 => pool.limited(limit).handle(),
            2 => pool.limited(2).keyed(limit).key(()).handle(),
            _ => pool.handle(),
        }
    }

    pub(super) fn in_order(&mut self) {
        let (keys, last) = (self.world.pool.keyed(1), Arc::new(AtomicU32::new(0)));
        let mut handles = Vec::new();
        for (task, place) in self.batch().zip(1..) {
            let (id, last) = (task.id(), last.clone());
            let verdict = keys.key(()).submit(move || {
                // A job that a stop has returned is its holder's own code, outside the view.
                if ROLE.get() == Role::Heir {
                    return task.run();
                }
                assert!(last.swap(place, Relaxed) < place, "G16: task {id} is late");
                let _alone = Alone(&last, place);
                task.run()
            });
            match verdict {
                Ok(handle) => handles.push((id, handle)),
                Err(refusal) => self.world.drop_refused(id, refusal),
            }
            if self.sometimes(16) {
                keys.pause();
                keys.resume();
            }
        }
        for (id, handle) in handles {
            if self.sometimes(8) {
                cancel(id, || handle.cancel());
            }
            joined(id, handle.join());
        }
    }
}

struct Alone<'a>(&'a AtomicU32, u32);

impl Drop for Alone<'_> {
    fn drop(&mut self) {
        assert_eq!(
            self.0.load(Relaxed),
            self.1,
            "G16: tasks of one key overlap"
        );
    }
}
