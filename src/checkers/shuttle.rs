//! The pool under shuttle.
