//! What became of each task, as a user could see it. The checker sees none of this.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use threadwell::platform::{Platform, Word};
use threadwell_loom_tests::*;

pub struct Ledger {
    /// Loom reorders only steps that conflict, so every task touches this word.
    witness: <Checker as Platform>::Word,
    book: Mutex<Book>,
}

#[derive(Default)]
pub struct Book {
    pub tasks: Vec<Entry>,
    /// How many of the serial tasks are running.
    pub running: usize,
    pub stop_called: bool,
    pub caller_cancelled: bool,
    /// How many were over before the race.
    pub ended_in_scene: usize,
}

impl Book {
    pub fn may_interrupt(&self) -> bool {
        self.stop_called || self.caller_cancelled
    }

    pub fn alive(&self) -> usize {
        self.tasks.iter().filter(|it| !it.dropped).count()
    }

    pub fn tasks_since_scene(&self) -> usize {
        self.tasks.len() - self.ended_in_scene
    }
}

#[derive(Default)]
pub struct Entry {
    /// It is under a limit of one.
    pub serial: bool,
    /// The tasks that it must not overtake.
    pub behind: Vec<usize>,
    /// Later tasks must not overtake it.
    pub keeps_order: bool,
    pub due: Duration,
    pub verdict: Option<Verdict>,
    /// It may rightly never run.
    pub excused: bool,
    pub runs: u32,
    /// Somebody has been told that it never runs again.
    pub written_off: bool,
    pub dropped: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    Refused,
}

/// What a task's closure owns.
pub struct Token(Arc<Ledger>, pub usize);

impl Ledger {
    pub fn new() -> Arc<Self> {
        let (witness, book) = (Word::new(0), Mutex::default());
        Arc::new(Self { witness, book })
    }

    /// Let go of it before any call to the pool.
    pub fn book(&self) -> MutexGuard<'_, Book> {
        // A failed rule poisons it, and the task's token is dropped after that.
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn open(self: &Arc<Self>, mut entry: Entry) -> Token {
        let mut book = self.book();
        let is_ahead = |it: &Entry| it.keeps_order && it.verdict == Some(Verdict::Accepted);
        if entry.serial && entry.keeps_order {
            let ahead = (0..book.tasks.len()).filter(|&it| is_ahead(&book.tasks[it]));
            entry.behind = ahead.collect();
        }
        book.tasks.push(entry);
        Token(self.clone(), book.tasks.len() - 1)
    }

    /// For a pool that has terminated, and has discarded this many tasks.
    pub fn balance(&self, discarded: u64) {
        let book = self.book();
        let mut lost = 0;
        for (number, task) in book.tasks.iter().enumerate() {
            assert!(task.dropped, "G1: task {number} has leaked");
            let refused = task.verdict == Some(Verdict::Refused);
            assert!(!refused || task.runs == 0, "G1: a refused task has run");
            lost += u64::from(!refused && task.runs == 0 && !task.excused);
        }
        assert!(book.stop_called || lost <= discarded, "G1: a task is lost");
    }
}

impl Token {
    pub fn run(&self, work: impl FnOnce()) {
        let Self(ledger, number) = self;
        assert_eq!(locks_held(), 0, "G9: a task runs under a lock");
        let now = Checker::now();
        let mut book = ledger.book();
        let overtaken = |it: &Entry| it.runs > 0 && it.behind.contains(number);
        let in_order = !(book.tasks[*number].serial && book.tasks.iter().any(overtaken));
        let task = &mut book.tasks[*number];
        assert!(!task.written_off, "G7: a cancelled task runs");
        assert!(now >= task.due, "G14: a task is early");
        task.runs += 1;
        let serial = usize::from(task.serial);
        book.running += serial;
        // What a stop takes from a scope runs under no limit.
        if !book.stop_called {
            assert!(book.running <= 1, "G16: two tasks of a serial view overlap");
            assert!(in_order, "G16: a task was overtaken");
        }
        drop(book);
        note(("task", *number));
        ledger.witness.load();
        // So that an overlap needs no preemption of its own.
        if serial > 0 {
            yield_now();
        }
        work();
        ledger.book().running -= serial;
    }

    /// A closure that runs once, and gives the task's number.
    pub fn task(self) -> impl FnOnce() -> usize + Send {
        move || (self.run(|| ()), self.1).1
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        assert_eq!(locks_held(), 0, "G9: a closure is dropped under a lock");
        self.0.book().tasks[self.1].dropped = true;
    }
}
