//! A view for each key, which exists only while it is in use.

use alloc::boxed::Box;
use alloc::sync::{Arc, Weak};
use core::{fmt, hash::Hash};
use std::collections::HashMap;

use sync_wrapper::SyncWrapper;

use super::handle::PoolState;
use super::{PoolHandle, View};
use crate::limit::Origin;
use crate::platform::{Foreign, Lock, Platform, contain};

/// A limit for each key, from [`keyed`](PoolHandle::keyed). A key that is behind its limit holds up
/// no other.
///
/// A key takes memory only while it has a task or a [`View`], or differs from the others in its
/// limit or its pause. The key's `Hash` and `Eq` must not use this value.
pub struct Keyed<K: Send, P: Platform>(Arc<Keys<K, P>>);

struct Keys<K: Send, P: Platform> {
    /// Has the rule that each key starts with, and no tasks.
    template: View<P>,
    /// No other lock is taken under this one. A view lives for as long as it has a task, so a key
    /// never has two views with tasks.
    views: P::Lock<HashMap<K, Weak<PoolState<P>>>>,
}

/// Removes its key as the view goes, unless the key has a new view by then.
struct Entry<K: Hash + Eq + Send, P: Platform> {
    keys: Arc<Keys<K, P>>,
    key: SyncWrapper<Foreign<P, K>>,
}

impl<P: Platform> PoolHandle<P> {
    /// A limit of `limit` for each key. With 1, the tasks of a key run in order, and those of
    /// different keys side by side. On a view, the keys also share that view's limit.
    ///
    /// ```
    /// let pool = threadwell::ThreadPool::new(4);
    /// let accounts = pool.keyed::<u64>(1);
    /// let deposit = accounts.key(42).submit(|| "first")?;
    /// let withdrawal = accounts.key(42).submit(|| "second")?;
    /// assert_eq!(withdrawal.join()?, "second");
    /// assert_eq!(deposit.join()?, "first");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Panics
    /// If `limit` is 0.
    #[track_caller]
    pub fn keyed<K: Hash + Eq + Clone + Send + 'static>(&self, limit: usize) -> Keyed<K, P> {
        let (template, views) = (self.limited(limit), Lock::new(HashMap::new()));
        Keyed(Arc::new(Keys { template, views }))
    }
}

impl<K: Hash + Eq + Clone + Send + 'static, P: Platform> Keyed<K, P> {
    /// The view of this key. Keep it, if the key is used often and is often idle.
    pub fn key(&self, key: K) -> View<P> {
        let Keys { template, .. } = &*self.0;
        let live = |views: &HashMap<_, Weak<_>>, key: &K| views.get(key)?.upgrade();
        if let Some(state) = self.0.with_views(|views| live(views, &key)) {
            return View(PoolHandle(state));
        }
        let entry = Entry {
            keys: self.0.clone(),
            key: SyncWrapper::new(Foreign::new(key.clone())),
        };
        let new = template.new_view(Origin::Key(template.id()), Box::new(entry));
        let mut key = Some(key);
        let (rival, _stale) = self.0.with_views(|views| {
            let looked_up = key.as_ref().expect("the key is there");
            if let Some(rival) = live(views, looked_up) {
                return (Some(rival), None);
            }
            let stale = views.remove_entry(looked_up);
            views.extend(key.take().map(|key| (key, Arc::downgrade(&new.0.0))));
            (None, stale)
        });
        rival.map_or(new, |state| View(PoolHandle(state)))
    }
}

impl<K: Send, P: Platform> Keyed<K, P> {
    /// The limit of a key that has not been given its own.
    pub fn limit(&self) -> usize {
        self.0.template.limit()
    }

    /// [`View::set_limit`] for every key, now and to come.
    ///
    /// # Panics
    /// If `limit` is 0.
    #[track_caller]
    pub fn set_limit(&self, limit: usize) {
        self.0.template.set_limit(limit);
    }

    /// [Pauses](PoolHandle::pause) every key, now and to come.
    pub fn pause(&self) {
        self.0.template.pause();
    }

    /// [Resumes](PoolHandle::resume) every key.
    pub fn resume(&self) {
        self.0.template.resume();
    }

    /// How many keys take memory now.
    pub fn keys_in_use(&self) -> usize {
        self.0.views.lock().len()
    }
}

impl<K: Send, P: Platform> Keys<K, P> {
    /// A key's `Hash` and `Eq` run under the lock, so their panic is passed on after it.
    fn with_views<R>(&self, f: impl FnOnce(&mut HashMap<K, Weak<PoolState<P>>>) -> R) -> R {
        let mut views = self.views.lock();
        let result = P::catch_panic(|| f(&mut views));
        drop(views);
        result.unwrap_or_else(|panic| P::resume_panic(panic))
    }
}

impl<K: Hash + Eq + Send, P: Platform> Drop for Entry<K, P> {
    fn drop(&mut self) {
        let key: &K = self.key.get_mut();
        contain::<P>(|| {
            self.keys.with_views(|views| {
                views.get(key).filter(|view| view.strong_count() == 0)?;
                let removed = views.remove_entry(key);
                let needed = views.len().max(16);
                if views.capacity() > 8 * needed {
                    views.shrink_to(2 * needed);
                }
                removed
            });
        });
    }
}

impl<K: Send, P: Platform> Clone for Keyed<K, P> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Send, P: Platform> fmt::Debug for Keyed<K, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keyed")
            .field("limit", &self.limit())
            .field("keys_in_use", &self.keys_in_use())
            .finish()
    }
}
