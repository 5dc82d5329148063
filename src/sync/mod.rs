//! Waiting, on the platform's primitives. Threads and futures both wait through wakers, so each
//! wait is written once.

mod activity;
mod block_on;
mod remote_call;
mod waiters;

pub(crate) use activity::{Activity, Awaited, Frame};
pub(crate) use block_on::{Deadline, block_on, park_for, park_once};
pub(crate) use remote_call::RemoteCall;
pub(crate) use waiters::{WaiterKey, Waiters, wake_all};
