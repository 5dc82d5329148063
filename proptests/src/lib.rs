//! Property tests of the pool.
