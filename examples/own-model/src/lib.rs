//! A box office that sells its seats from a thread pool.

#[cfg(loom)]
use {loom::sync::Mutex, threadwell::loom::ThreadPool};
#[cfg(not(loom))]
use {std::sync::Mutex, threadwell::ThreadPool};

use std::sync::Arc;

/// The seats that are left.
pub struct Seats(Mutex<u32>);

impl Seats {
    /// Wrong: another task can sell the seat between the look and the sale.
    pub fn look_then_sell(&self) -> bool {
        let left = *self.0.lock().unwrap();
        if left > 0 {
            *self.0.lock().unwrap() = left - 1;
        }
        left > 0
    }

    /// Right: one hold of the lock covers both.
    pub fn sell(&self) -> bool {
        let mut left = self.0.lock().unwrap();
        left.checked_sub(1).map(|fewer| *left = fewer).is_some()
    }
}

/// Two clerks, ready for the first buyer.
pub fn open_office() -> ThreadPool {
    let clerks = ThreadPool::new(2);
    clerks.prestart();
    clerks
}

/// Serves each buyer as a task, and gives the number of tickets sold.
pub fn serve(pool: &ThreadPool, seats: u32, buyers: usize, sell: fn(&Seats) -> bool) -> usize {
    let seats = Arc::new(Seats(Mutex::new(seats)));
    let order = |_| {
        let seats = seats.clone();
        pool.submit(move || sell(&seats)).expect("the pool is open")
    };
    let orders: Vec<_> = (0..buyers).map(order).collect();
    let sold = orders.into_iter().map(|order| order.join());
    sold.filter(|sold| matches!(sold, Ok(true))).count()
}
