//! The pool's models. They run on loom under `--cfg loom`, and otherwise on shuttle.

mod kernels;
