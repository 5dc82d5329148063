//! The pool on the model checkers.

#[cfg(loom)]
pub mod loom;
#[cfg(feature = "shuttle")]
pub mod shuttle;
