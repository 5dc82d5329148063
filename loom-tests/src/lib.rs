//! Models of the pool, for loom and shuttle.
