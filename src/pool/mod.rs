//! The pool as users hold it.

mod builder;
mod handle;
mod owner;
mod submit;

pub use builder::Builder;
pub use handle::PoolHandle;
pub use owner::ThreadPool;
pub use submit::WhenFull;
