//! A test of a platform against its contract.
