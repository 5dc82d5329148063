//! Tasks as users see them: jobs, handles and interrupts.

mod alarm;
mod cell;
mod handle;
mod interrupt;
mod job;
mod labelled;
mod loan;
#[cfg(feature = "metrics")]
mod metered;
mod observed;
mod plain;
mod stub;

pub use alarm::on_interrupt;
pub(crate) use cell::Listener;
pub use handle::JoinHandle;
pub use interrupt::{interrupted, sleep};
pub use job::Job;
pub(crate) use labelled::{Baggage, Labelled};
pub(crate) use loan::{Lender, LoanId, Origin, Tether};
#[cfg(feature = "metrics")]
pub(crate) use metered::{Meters, Waiting};
pub(crate) use observed::observed;
pub(crate) use plain::Plain;
pub(crate) use stub::Stub;
