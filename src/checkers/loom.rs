//! The pool under loom.
