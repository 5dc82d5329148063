#![cfg(loom)]

use own_model::{Seats, open_office, serve};
use threadwell::loom::{Model, race};

fn last_seat_is_sold_once(sell: fn(&Seats) -> bool) {
    Model::new().staged().fuse_locks(true).check(move || {
        let office = open_office();
        let sold = race(|| serve(&office, 1, 2, sell));
        assert_eq!(sold, 1, "tickets for one seat");
    });
}

#[test]
fn sell_is_right() {
    last_seat_is_sold_once(Seats::sell);
}

#[test]
#[ignore = "it fails, to show what a failure looks like"]
fn look_then_sell_is_right() {
    last_seat_is_sold_once(Seats::look_then_sell);
}
