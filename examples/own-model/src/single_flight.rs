use std::collections::BTreeMap;

use crate::Version;
use crate::platform::PoolHandle;
use crate::platform::sync::{Arc, Condvar, Mutex};

/// Loads each key once, on a pool, however many callers ask for it at the same time.
pub struct Cache {
    pool: PoolHandle,
    /// `None` while a key is being loaded.
    values: Mutex<BTreeMap<u32, Option<u32>>>,
    loaded: Condvar,
    version: Version,
}

impl Cache {
    pub fn new(pool: PoolHandle, version: Version) -> Arc<Self> {
        Arc::new(Self {
            pool,
            values: Mutex::default(),
            loaded: Condvar::new(),
            version,
        })
    }

    pub fn get(self: &Arc<Self>, key: u32, load: impl FnOnce() -> u32 + Send + 'static) -> u32 {
        let mut values = self.values.lock().unwrap();
        values.entry(key).or_insert_with(|| {
            let this = self.clone();
            let task = self.pool.task().name("load");
            task.execute(move || this.publish(key, load())).unwrap();
            None
        });
        loop {
            match values[&key] {
                Some(value) => return value,
                None => values = self.loaded.wait(values).unwrap(),
            }
        }
    }

    fn publish(&self, key: u32, value: u32) {
        self.values.lock().unwrap().insert(key, Some(value));
        match self.version {
            // A second caller may have come during the load.
            Version::Racy => self.loaded.notify_one(),
            Version::Fixed => self.loaded.notify_all(),
        }
    }
}
