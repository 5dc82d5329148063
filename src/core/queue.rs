//! The waiting tasks, by priority and then by age, in chunks.
//!
//! A task's id is its place in a chunk, so it costs no memory, and a cancelled task is taken out
//! on the spot. Workers move one chunk at a time to the front lock, as their batch. No operation
//! copies more than a chunk.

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
pub(crate) struct Chunk<T> {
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
    pub(crate) fn pop(&mut self) -> Option<(Ticket, T)> {
        loop {
            let (ticket, slot) = (self.first, self.slots.pop_front()?);
            self.first = ticket.plus(1);
            if let Some(task) = slot {
                self.live -= 1;
                return Some((ticket, task));
            }
        }
    }

    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<T> {
        let task = self.slots.get_mut(self.place_of(ticket)?)?.take()?;
        self.live -= 1;
        Some(task)
    }

    pub(crate) fn holds(&self, ticket: Ticket) -> bool {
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

    fn tickets(&self) -> impl Iterator<Item = Ticket> {
        let places = (0..).zip(&self.slots).filter(|(_, slot)| slot.is_some());
        places.map(|(place, _)| self.first.plus(place))
    }
}

/// The waiting tasks that are not in the workers' batch.
pub(crate) struct Backlog<T> {
    /// By first ticket. None is empty.
    chunks: BTreeMap<Ticket, Chunk<T>>,
    /// The chunk last pushed on, kept out of the map so that most pushes need no search.
    tail: Chunk<T>,
    /// The priority of the batch that workers were last given, unless it came back.
    lent: Option<Priority>,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self {
            chunks: BTreeMap::new(),
            tail: Chunk::default(),
            lent: None,
        }
    }
}

impl<T> Backlog<T> {
    /// Adds a task whose id is greater than all before it.
    #[inline]
    pub(crate) fn push(&mut self, ticket: Ticket, task: T) {
        let place = self
            .tail
            .place_for(ticket)
            .unwrap_or_else(|| self.turn_to(ticket));
        while self.tail.slots.len() < place {
            self.tail.slots.push_back(None);
        }
        self.tail.slots.push_back(Some(task));
        self.tail.live += 1;
    }

    /// Makes the tail the chunk that `ticket` belongs in, and gives its place there.
    #[cold]
    fn turn_to(&mut self, ticket: Ticket) -> usize {
        let flooded = self.tail.live as u64 > SPAN / 2;
        self.shelve_tail();
        if let Some((&key, last)) = self.chunks.range(..ticket).next_back()
            && let Some(place) = last.place_for(ticket)
            && let Some(last) = self.chunks.remove(&key)
        {
            self.tail = last;
            return place;
        }
        self.tail.first = ticket;
        if flooded {
            self.tail.slots.reserve_exact(SPAN as usize);
        }
        0
    }

    fn shelve(chunks: &mut BTreeMap<Ticket, Chunk<T>>, chunk: &mut Chunk<T>) {
        if chunk.live > 0 {
            chunks.insert(chunk.first, mem::take(chunk));
        }
        chunk.slots.clear();
    }

    fn shelve_tail(&mut self) {
        Self::shelve(&mut self.chunks, &mut self.tail);
        self.close_tail();
    }

    /// Keeps an empty tail from taking a ticket that would overlap a shelved chunk.
    fn close_tail(&mut self) {
        self.tail.first.id = TaskId(u64::MAX - 2 * SPAN);
    }

    /// Whether a task of this priority must run before the workers' batch.
    #[inline]
    pub(crate) fn overtakes_batch(&self, priority: Priority) -> bool {
        self.lent.is_some_and(|lent| priority > lent)
    }

    /// Takes back what is left of the workers' batch.
    pub(crate) fn recall(&mut self, batch: &mut Chunk<T>) {
        Self::shelve(&mut self.chunks, batch);
        self.lent = None;
    }

    /// Takes the task that is next, through `batch`, which is refilled if it has run dry.
    pub(crate) fn pop(&mut self, batch: &mut Chunk<T>) -> Option<(Ticket, T)> {
        batch.pop().or_else(|| {
            match self.chunks.first_entry() {
                Some(head) if self.tail.live == 0 || *head.key() < self.tail.first => {
                    *batch = head.remove();
                }
                _ => {
                    mem::swap(batch, &mut self.tail);
                    self.close_tail();
                }
            }
            self.lent = Some(batch.first.level.0);
            batch.pop()
        })
    }

    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<T> {
        self.tail.remove(ticket).or_else(|| {
            let (&key, chunk) = self.chunks.range_mut(..=ticket).next_back()?;
            let task = chunk.remove(ticket);
            if chunk.live == 0 {
                self.chunks.remove(&key);
            }
            task
        })
    }

    pub(crate) fn holds(&self, ticket: Ticket) -> bool {
        let shelved = self.chunks.range(..=ticket).next_back();
        self.tail.holds(ticket) || shelved.is_some_and(|(_, chunk)| chunk.holds(ticket))
    }

    /// The oldest task of the lowest priority, sparing the `spared` that run first.
    pub(crate) fn victim(&mut self, spared: usize) -> Option<Ticket> {
        self.shelve_tail();
        let first_exposed = self.chunks.values().flat_map(Chunk::tickets).nth(spared)?;
        let lowest = Ticket {
            id: TaskId(0),
            ..*self.chunks.keys().next_back()?
        };
        let (_, oldest) = self.chunks.range(lowest..).next()?;
        oldest.tickets().next().max(Some(first_exposed))
    }
}
