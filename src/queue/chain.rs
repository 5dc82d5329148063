//! A list whose items keep their key, and can be reached or unlinked by it in constant time.

use core::iter;

use slab::Slab;

struct Link<T> {
    item: T,
    earlier: Option<u32>,
    later: Option<u32>,
}

pub(crate) struct Chain<T> {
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
    pub(crate) fn len(&self) -> usize {
        self.links.len()
    }

    pub(crate) fn get_mut(&mut self, key: u32) -> Option<&mut T> {
        Some(&mut self.links.get_mut(key as usize)?.item)
    }

    pub(crate) fn first(&self) -> Option<u32> {
        self.first
    }

    pub(crate) fn after(&self, key: u32) -> Option<u32> {
        self.links[key as usize].later
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = u32> {
        iter::successors(self.first, |&key| self.after(key))
    }

    /// The key that the next `push` gives.
    pub(crate) fn next_key(&self) -> u32 {
        u32::try_from(self.links.vacant_key()).expect("a chain holds fewer than 2^32 items")
    }

    pub(crate) fn push(&mut self, item: T) -> u32 {
        let (earlier, later) = (None, None);
        let key = self.next_key();
        self.links.insert(Link {
            item,
            earlier,
            later,
        });
        self.append(key);
        key
    }

    pub(crate) fn remove(&mut self, key: u32) -> T {
        let link = self.links.remove(key as usize);
        self.join(link.earlier, link.later);
        link.item
    }

    pub(crate) fn move_to_end(&mut self, key: u32) {
        let Link { earlier, later, .. } = self.links[key as usize];
        self.join(earlier, later);
        self.append(key);
    }

    fn append(&mut self, key: u32) {
        self.join(self.last, Some(key));
        self.join(Some(key), None);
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

impl<T> core::ops::Index<u32> for Chain<T> {
    type Output = T;

    fn index(&self, key: u32) -> &T {
        &self.links[key as usize].item
    }
}
