//! The conformance cases for timers, which `specs/conformance/check` runs on the JDK too.
#![cfg(all(not(loom), feature = "std"))]

use std::fs;

use serde::Deserialize;
use threadwell_manual::timetable::{Seen, Timetable};

#[derive(Deserialize)]
struct Case {
    timetable: Timetable,
    expect: Seen,
}

#[test]
fn each_timetable_goes_as_it_expects() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/specs/conformance/timetables");
    let files = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    assert!(!files.is_empty());
    for file in files {
        let (name, case) = (
            file.display(),
            serde_json::from_slice(&fs::read(&file).unwrap()),
        );
        let case: Case = case.unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(case.timetable.play(), case.expect, "{name}");
    }
}
