//! What the reader accepts, and how it refuses the rest.

use std::fs;

use crate::case::Case;

const GOOD: &str = r#"{
  "version": 1,
  "about": "A sample.",
  "guarantees": ["G2"],
  "difference": {"guarantee": "G8", "java": "It differs."},
  "pool": {"core": 1, "max": 2, "when_full": "block"},
  "steps": [
    {"do": "submit", "task": "a"},
    {"do": "advance", "ms": 5},
    {"do": "execute", "task": "b", "by": "a"},
    {"do": "cancel", "task": "a",
     "expect": {"result": false, "queued": 0, "tasks": {"b": "waiting"}}, "java": {"queued": 1}}
  ]
}"#;

fn read(content: impl AsRef<[u8]>) -> Result<Case, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("sample.json");
    fs::write(&file, content).unwrap();
    Case::read(&file)
}

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, wanted: &str) {
    let Err(error) = read(content) else {
        panic!("accepted, but should give: {wanted}");
    };
    assert!(
        error.contains(&format!("sample.json: {wanted}")),
        "wanted {wanted}, got {error}"
    );
}

#[test]
fn a_malformed_case_names_its_file_and_field() {
    #[rustfmt::skip]
    let edits = [
        (r#""version": 1"#, r#""version": 2, "new": 0"#, "version: found 2"),
        (r#""version": 1,"#, "", "missing field `version`"),
        ("A sample.", "", "about: is empty"),
        ("G2", "G13", "guarantees[0]: `G13`"),
        ("G8", "8", "difference.guarantee: `8`"),
        (r#""core": 1"#, r#""core": 3"#, "pool.core: is above max"),
        (r#""core": 1"#, r#""core": -1"#, "pool.core: invalid value"),
        (r#""core": 1"#, r#""cores": 1"#, "pool.cores: unknown field"),
        (r#""core": 1"#, r#""core": 1, "core": 2"#, "pool: duplicate field `core`"),
        (r#""max": 2"#, r#""max": 0"#, "pool.max: must be"),
        ("block", "wait", "pool.when_full: unknown variant `wait`"),
        ("advance", "sleep", "steps[1].do: there is no step `sleep`"),
        (r#", "ms": 5"#, "", "steps[1].ms: missing"),
        (r#""ms": 5"#, r#""ms": "5""#, "steps[1].ms: invalid type"),
        (r#""ms": 5"#, r#""ms": 5, "task": "a""#, "steps[1].task: `advance` takes no"),
        (r#""ms": 5"#, r#""ms": 5, "by": "a""#, "steps[1].by: `advance` takes no"),
        (r#""ms": 5"#, r#""ms": 5, "expect": {}"#, "steps[1].expect: states nothing"),
        (r#""task": "b""#, r#""task": "a""#, "steps[2].task: `a` is in use"),
        (r#""task": "b""#, r#""task": "b.c""#, "steps[2].task: `b.c` is not made of"),
        (r#""by": "a""#, r#""by": "z""#, "steps[2].by: no step so far"),
        ("submit", "execute", "steps[3].task: `a` has no handle"),
        ("false", r#""no""#, "steps[3].expect.result: expected a known result"),
        (r#""queued": 0"#, r#""queue": 0"#, "steps[3].expect.queue: unknown field"),
        ("false", "null", "steps[3].expect.result: is null"),
        ("waiting", "asleep", "steps[3].expect.tasks.b: unknown variant"),
        (r#"{"b":"#, r#"{"z":"#, "steps[3].expect.tasks: no step so far has introduced `z`"),
        (r#""queued": 1"#, r#""queued": 0"#, "steps[3].java.queued: `expect` must"),
        (r#""queued": 1"#, r#""active": 1"#, "steps[3].java.active: `expect` must"),
        (r#""difference": {"guarantee": "G8", "java": "It differs."},"#, "", "steps[3].java: the case has no"),
        (r#", "java": {"queued": 1}"#, "", "difference: no step has"),
    ];
    for (good, bad, wanted) in edits {
        assert_refused(GOOD.replacen(good, bad, 1), wanted);
    }
}

#[test]
fn a_case_that_expects_nothing_is_refused() {
    let case = r#"{"version": 1, "about": "-", "pool": {"core": 1, "max": 1}, "steps": []}"#;
    assert_refused(case, "steps: none has an `expect`");
}

#[test]
fn a_file_that_is_not_one_json_value_is_named() {
    assert_refused("", "EOF while parsing");
    assert_refused(format!("{GOOD}{GOOD}"), "trailing characters at line 14");
    assert_refused([0xff, 0xfe], "stream did not contain valid UTF-8");
}

#[test]
fn a_case_saved_on_windows_reads_the_same() {
    let case = read(format!("\u{feff}{}\r\n", GOOD.replace('\n', "\r\n\r\n"))).unwrap();
    assert_eq!((case.pool.max, case.steps.len()), (2, 4));
}
