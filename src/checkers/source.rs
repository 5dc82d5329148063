//! The line of the user's source that an event comes from.

use alloc::{format, string::String, string::ToString, sync::Arc};
use core::panic::Location;
use std::{backtrace::Backtrace, env, path::Path};

/// Where an event happened.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Caller(&'static Location<'static>),
    Line(String),
    /// Somewhere up this stack. That spares every call of the pool a `#[track_caller]`, but it is
    /// slow, so it is taken only in the execution that is being explained.
    Stack(Arc<Backtrace>),
}

impl Source {
    pub(super) fn stack() -> Self {
        Self::Stack(Arc::new(Backtrace::force_capture()))
    }

    /// As `file:line`. A stack has none without debug information, or if it is all the pool's.
    pub(super) fn line(&self) -> Option<String> {
        match self {
            Self::Caller(at) => Some(format!("{}:{}", at.file(), at.line())),
            Self::Line(line) => Some(line.clone()),
            Self::Stack(stack) => {
                let frames = format!("{stack:#}");
                let mut places = frames.lines().filter_map(file_and_line);
                let place = places.find(|place| is_users(place))?;
                let here = env::current_dir().unwrap_or_default();
                let place = Path::new(place);
                Some(
                    place
                        .strip_prefix(here)
                        .unwrap_or(place)
                        .display()
                        .to_string(),
                )
            }
        }
    }
}

/// Reads `at file:line:column`.
fn file_and_line(text: &str) -> Option<&str> {
    Some(text.trim_start().strip_prefix("at ")?.rsplit_once(':')?.0)
}

/// Whether a file is Rust's, and neither this crate's, the standard library's nor a dependency's.
pub(super) fn is_users(place: &str) -> bool {
    let path = Path::new(place);
    let has = |folder| path.iter().any(|part| part == folder);
    let is_library = has("rustc") || has("rustlib") || (has("registry") && has("src"));
    let is_own = path.starts_with(Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    place.contains(".rs") && !is_library && !is_own
}
