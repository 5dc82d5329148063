//! A list whose items keep their key, and can be reached or unlinked by it in constant time.

use alloc::boxed::Box;
use core::iter;

use slab::Slab;

struct Link<T> {
    /// Boxed, so that growing the slab copies little.
    item: Box<T>,
    earlier: Option<u32>,
    later: Option<u32>,
}

pub(super) struct Chain<T> {
    links: Slab<Link<T>>,
    first: Option<u32>,
    last: Option<u32>,
}

impl<T> Default for Chain<T> {
    fn default() -> Self {
        Self {
            links: Slab::new(),
            first: None,
            last: None,
        }
    }
}

impl<T> Chain<T> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.links.len()
    }

    /// How many items it has memory for.
    pub(super) fn capacity(&self) -> usize {
        self.links.capacity()
    }

    pub(super) fn get(&self, key: u32) -> Option<&T> {
        Some(&self.links.get(key as usize)?.item)
    }

    pub(super) fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        Some(&mut self.links.get_mut(key as usize)?.item)
    }

    pub(super) fn first(&self) -> Option<u32> {
        self.first
    }

    pub(super) fn after(&self, key: u32) -> Option<u32> {
        self.links[key as usize].later
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = u32> {
        iter::successors(self.first, |&key| self.after(key))
    }

    pub(super) fn push(&mut self, item: T) -> u32 {
        let earlier = self.last;
        let key = self.links.insert(Link {
            item: Box::new(item),
            earlier,
            later: None,
        }) as u32;
        self.join(earlier, Some(key));
        self.last = Some(key);
        key
    }

    pub(super) fn remove(&mut self, key: u32) {
        let Link { earlier, later, .. } = self.links.remove(key as usize);
        self.join(earlier, later);
    }

    /// Makes two items neighbours. `None` is the list's end on that side.
    fn join(&mut self, earlier: Option<u32>, later: Option<u32>) {
        match earlier {
            Some(key) => self.links[key as usize].later = later,
            None => self.first = later,
        }
        match later {
            Some(key) => self.links[key as usize].earlier = earlier,
            None => self.last = earlier,
        }
    }
}
