//! Checks recorded executions against the specification.
