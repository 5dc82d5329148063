//! An elastic thread pool on a model-checked core.
