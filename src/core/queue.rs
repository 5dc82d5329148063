//! The waiting tasks, by priority and then by age, in chunks.
//!
//! A task's id is its place in a chunk, so it costs no memory, and a cancelled task is taken out
//! on the spot. Workers move chunks to the front lock, as their batch: all that there are, if they
//! are of one priority. Growing the queue never copies more than a chunk.

use alloc::collections::{BTreeMap, VecDeque};
use core::{cmp::Reverse, fmt, mem};

/// How many ids one chunk covers.
const SPAN: u64 = 128;
/// Ids that went elsewhere leave holes. More in a row than this end a chunk.
const MAX_GAP: u64 = 4;

/// Names a task within its pool. Of two tasks that were queued, the later has the greater id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub(crate) u64);

impl From<TaskId> for u64 {
    fn from(id: TaskId) -> Self {
        id.0
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How soon a waiting task runs: higher levels first, and oldest first within a level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Priority(pub i8);

impl Priority {
    /// After the tasks that state no priority.
    pub const LOW: Self = Self(-1);
    /// The level of tasks that state none.
    pub const NORMAL: Self = Self(0);
    /// Before the tasks that state no priority.
    pub const HIGH: Self = Self(1);
}

/// A task's place in the queue. Lesser tickets run first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    level: Reverse<Priority>,
    pub(crate) id: TaskId,
}

impl Ticket {
    #[inline]
    pub(crate) fn new(priority: Priority, id: TaskId) -> Self {
        Self {
            level: Reverse(priority),
            id,
        }
    }

    #[inline]
    fn plus(self, places: u64) -> Self {
        Self {
            id: TaskId(self.id.0 + places),
            ..self
        }
    }
}

/// Tasks of one priority with nearby ids.
struct Chunk<T> {
    /// The ticket of `slots[0]`.
    first: Ticket,
    slots: VecDeque<Option<T>>,
    live: usize,
}

impl<T> Default for Chunk<T> {
    fn default() -> Self {
        Self {
            first: Ticket::default(),
            slots: VecDeque::new(),
            live: 0,
        }
    }
}

impl<T> Chunk<T> {
    #[inline]
    fn pop(&mut self) -> Option<(Ticket, T)> {
        loop {
            let (ticket, slot) = (self.first, self.slots.pop_front()?);
            self.first = ticket.plus(1);
            if let Some(task) = slot {
                self.live -= 1;
                return Some((ticket, task));
            }
        }
    }

    fn remove(&mut self, ticket: Ticket) -> Option<T> {
        let task = self.slots.get_mut(self.place_of(ticket)?)?.take()?;
        self.live -= 1;
        Some(task)
    }

    fn holds(&self, ticket: Ticket) -> bool {
        let slot = self.place_of(ticket).and_then(|at| self.slots.get(at));
        slot.is_some_and(Option::is_some)
    }

    #[inline]
    fn place_of(&self, ticket: Ticket) -> Option<usize> {
        let place = ticket.id.0.wrapping_sub(self.first.id.0);
        (ticket.level == self.first.level && place < SPAN).then_some(place as usize)
    }

    /// Where the newest ticket would go, if it belongs in this chunk.
    #[inline]
    fn place_for(&self, ticket: Ticket) -> Option<usize> {
        let reach = self.slots.len() + MAX_GAP as usize;
        self.place_of(ticket).filter(|&place| place <= reach)
    }

    /// Keeps a chunk with no task from taking a ticket that belongs in another.
    fn close(&mut self) {
        self.slots.clear();
        self.first.id = TaskId(u64::MAX - 2 * SPAN);
    }

    fn tickets(&self) -> impl Iterator<Item = Ticket> {
        let places = (0..).zip(&self.slots).filter(|(_, slot)| slot.is_some());
        places.map(|(place, _)| self.first.plus(place))
    }
}

/// Chunks in order, and one that is kept out of the map so that most operations need no search.
/// As the workers' batch it holds tasks of one priority, and the open chunk is its head.
pub(crate) struct Chunks<T> {
    open: Chunk<T>,
    /// By first ticket. None is empty.
    shelf: BTreeMap<Ticket, Chunk<T>>,
}

impl<T> Default for Chunks<T> {
    fn default() -> Self {
        Self {
            open: Chunk::default(),
            shelf: BTreeMap::new(),
        }
    }
}

impl<T> Chunks<T> {
    /// Takes the head of the workers' batch.
    #[inline]
    pub(crate) fn pop(&mut self) -> Option<(Ticket, T)> {
        if self.open.live == 0 {
            self.open_next();
        }
        self.open.pop()
    }

    #[cold]
    fn open_next(&mut self) {
        if let Some((_, next)) = self.shelf.pop_first() {
            self.open = next;
        }
    }

    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<T> {
        self.open.remove(ticket).or_else(|| {
            let (&key, chunk) = self.shelf.range_mut(..=ticket).next_back()?;
            let task = chunk.remove(ticket);
            if chunk.live == 0 {
                self.shelf.remove(&key);
            }
            task
        })
    }

    pub(crate) fn holds(&self, ticket: Ticket) -> bool {
        let shelved = self.shelf.range(..=ticket).next_back();
        self.open.holds(ticket) || shelved.is_some_and(|(_, chunk)| chunk.holds(ticket))
    }

    fn shelve_open(&mut self) {
        if self.open.live > 0 {
            self.shelf
                .insert(self.open.first, mem::take(&mut self.open));
        }
        self.open.close();
    }
}

/// The waiting tasks that are not in the workers' batch.
pub(crate) struct Backlog<T> {
    /// The open chunk is the one last pushed on.
    chunks: Chunks<T>,
    /// The priority of the batch that workers were last given, unless it came back.
    lent: Option<Priority>,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self {
            chunks: Chunks::default(),
            lent: None,
        }
    }
}

impl<T> Backlog<T> {
    /// Adds a task whose id is greater than all before it.
    #[inline]
    pub(crate) fn push(&mut self, ticket: Ticket, task: T) {
        let place = self.chunks.open.place_for(ticket);
        let place = place.unwrap_or_else(|| self.turn_to(ticket));
        let tail = &mut self.chunks.open;
        while tail.slots.len() < place {
            tail.slots.push_back(None);
        }
        tail.slots.push_back(Some(task));
        tail.live += 1;
    }

    /// Opens the chunk that `ticket` belongs in, and gives its place there.
    #[cold]
    fn turn_to(&mut self, ticket: Ticket) -> usize {
        let flooded = self.chunks.open.live as u64 == SPAN;
        self.chunks.shelve_open();
        let Chunks { open, shelf } = &mut self.chunks;
        if let Some((&key, last)) = shelf.range(..ticket).next_back()
            && let Some(place) = last.place_for(ticket)
            && let Some(last) = shelf.remove(&key)
        {
            *open = last;
            return place;
        }
        open.first = ticket;
        if flooded {
            open.slots.reserve_exact(SPAN as usize);
        }
        0
    }

    /// Whether a task of this priority must run before the workers' batch.
    #[inline]
    pub(crate) fn overtakes_batch(&self, priority: Priority) -> bool {
        self.lent.is_some_and(|lent| priority > lent)
    }

    /// Takes back what is left of the workers' batch.
    pub(crate) fn recall(&mut self, batch: &mut Chunks<T>) {
        batch.shelve_open();
        // Moving the smaller into the larger keeps repeated recalls cheap.
        if batch.shelf.len() > self.chunks.shelf.len() {
            mem::swap(&mut batch.shelf, &mut self.chunks.shelf);
        }
        self.chunks.shelf.extend(mem::take(&mut batch.shelf));
        self.lent = None;
    }

    /// Takes the task that is next, through `batch`, which is refilled if it has run dry.
    pub(crate) fn pop(&mut self, batch: &mut Chunks<T>) -> Option<(Ticket, T)> {
        batch.pop().or_else(|| {
            self.refill(batch);
            let next = batch.pop()?;
            self.lent = Some(next.0.level.0);
            Some(next)
        })
    }

    fn refill(&mut self, batch: &mut Chunks<T>) {
        let Chunks { open, shelf } = &mut self.chunks;
        let lowest = shelf.keys().next_back().map(|last| last.level);
        match shelf.first_entry() {
            Some(head) if open.live == 0 || *head.key() < open.first => {
                if lowest == Some(head.key().level) {
                    mem::swap(&mut batch.shelf, shelf);
                } else {
                    batch.open = head.remove();
                }
            }
            _ => {
                mem::swap(&mut batch.open, open);
                open.close();
            }
        }
    }

    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<T> {
        self.chunks.remove(ticket)
    }

    pub(crate) fn holds(&self, ticket: Ticket) -> bool {
        self.chunks.holds(ticket)
    }

    /// The oldest task of the lowest priority, sparing the `spared` that run first.
    pub(crate) fn victim(&mut self, spared: usize) -> Option<Ticket> {
        self.chunks.shelve_open();
        let shelf = &self.chunks.shelf;
        let first_exposed = shelf.values().flat_map(Chunk::tickets).nth(spared)?;
        let lowest = Ticket {
            id: TaskId(0),
            ..*shelf.keys().next_back()?
        };
        let (_, oldest) = shelf.range(lowest..).next()?;
        oldest.tickets().next().max(Some(first_exposed))
    }
}
