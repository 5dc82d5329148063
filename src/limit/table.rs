//! The views by their ids. Unlike a slab, it gives memory back as they go.

use alloc::{boxed::Box, collections::BTreeSet, vec::Vec};
use core::ops::{Index, IndexMut};

use crate::task::ViewId;

pub(super) struct Table<T> {
    /// The last one is in use.
    slots: Vec<Option<Box<T>>>,
    vacant: BTreeSet<usize>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        let (slots, vacant) = Default::default();
        Self { slots, vacant }
    }
}

impl<T> Table<T> {
    pub(super) fn insert(&mut self, value: T) -> ViewId {
        let index = self.vacant.pop_first().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[index] = Some(Box::new(value));
        ViewId(index)
    }

    pub(super) fn remove(&mut self, ViewId(index): ViewId) {
        self.slots[index] = None;
        self.vacant.insert(index);
        while self.slots.pop_if(|slot| slot.is_none()).is_some() {
            self.vacant.pop_last();
        }
        let needed = self.slots.len().max(16);
        if self.slots.capacity() > 4 * needed {
            self.slots.shrink_to(2 * needed);
        }
    }

    pub(super) fn get_mut(&mut self, id: ViewId) -> Option<&mut T> {
        self.slots.get_mut(id.0)?.as_deref_mut()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (ViewId, &T)> {
        let slots = self.slots.iter().enumerate();
        slots.filter_map(|(index, slot)| Some((ViewId(index), slot.as_deref()?)))
    }

    pub(super) fn ids(&self) -> Vec<ViewId> {
        self.iter().map(|(id, _)| id).collect()
    }
}

impl<T> Index<ViewId> for Table<T> {
    type Output = T;

    fn index(&self, id: ViewId) -> &T {
        self.slots[id.0].as_deref().expect("the view is alive")
    }
}

impl<T> IndexMut<ViewId> for Table<T> {
    fn index_mut(&mut self, id: ViewId) -> &mut T {
        self.get_mut(id).expect("the view is alive")
    }
}
