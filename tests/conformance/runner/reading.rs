//! What the reader accepts, and how it refuses the rest.

use std::fs;

use super::case::Case;
use super::run;

pub const TESTS: [(&str, fn()); 7] = {
    macro_rules! named {
        ($($test:ident),*) => { [$((concat!("reading::", stringify!($test)), $test)),*] };
    }
    named![
        a_malformed_case_names_its_file_and_field,
        a_malformed_race_names_its_thread_and_step,
        a_case_that_expects_nothing_is_refused,
        a_file_that_is_not_one_json_value_is_named,
        a_case_saved_on_windows_reads_the_same,
        a_wrong_expectation_names_its_step_and_field,
        a_case_with_all_of_version_1_still_passes
    ]
};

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

fn a_malformed_case_names_its_file_and_field() {
    #[rustfmt::skip]
    let edits = [
        (r#""version": 1"#, r#""version": 3, "new": 0"#, "version: found 3"),
        (r#""version": 1,"#, "", "missing field `version`"),
        ("A sample.", "", "about: is empty"),
        ("G2", "G99", "guarantees[0]: `G99`"),
        ("G8", "8", "difference.guarantee: `8`"),
        (r#""core": 1"#, r#""core": 3"#, "pool.core: is above max"),
        (r#""core": 1"#, r#""core": -1"#, "pool.core: invalid value"),
        (r#""core": 1"#, r#""cores": 1"#, "pool.cores: unknown field"),
        (r#""core": 1"#, r#""core": 1, "core": 2"#, "pool: duplicate field `core`"),
        (r#""max": 2"#, r#""max": 0"#, "pool.max: must be"),
        ("block", "wait", "pool.when_full: unknown variant `wait`"),
        ("advance", "nap", "steps[1].do: there is no step `nap`"),
        (r#", "ms": 5"#, "", "steps[1].ms: missing"),
        (r#""ms": 5"#, r#""ms": "5""#, "steps[1].ms: invalid type"),
        (r#""ms": 5"#, r#""ms": 5, "task": "a""#, "steps[1].task: `advance` takes no"),
        (r#""ms": 5"#, r#""ms": 5, "by": "a""#, "steps[1].by: `advance` takes no"),
        (r#""ms": 5"#, r#""ms": 5, "expect": {}"#, "steps[1].expect: states nothing"),
        (r#""task": "b""#, r#""task": "a""#, "steps[2].task: `a` is in use"),
        (r#""task": "b""#, r#""task": "b.c""#, "steps[2].task: `b.c` is not made of"),
        (r#""by": "a""#, r#""by": "z""#, "steps[2].by: no step so far"),
        (r#""by": "a""#, r#""body": "spin""#, "steps[2].body: unknown variant"),
        (r#""queued": 0"#, r#""queued": 0, "calls": {"w": "ok"}"#, "steps[3].expect.calls: no step so far is named `w`"),
        (r#""by": "a""#, r#""gives": ["ok"]"#, "steps[2].gives: is only for a step in a race"),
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

const RACE: &str = r#"{"version": 2, "about": "-", "pool": {"core": 1, "max": 1}, "steps": [
    {"do": "race", "threads": [
        {"steps": [{"do": "execute", "task": "a", "gives": ["ok", "shut_down"]}]},
        {"steps": [{"do": "shutdown"}]}]}]}"#;

fn a_malformed_race_names_its_thread_and_step() {
    #[rustfmt::skip]
    let edits = [
        (r#""gives": ["ok", "shut_down"]"#, r#""expect": {"queued": 0}"#, "steps[0].threads[0].steps[0].expect: is not for"),
        (r#""ok", "shut_down""#, "", "steps[0].threads[0].steps[0].gives: is empty"),
        (r#""shutdown""#, r#""race", "threads": []"#, "steps[0].threads[1].steps[0].do: races do not nest"),
        (r#""shutdown""#, r#""join", "task": "a""#, "steps[0].threads[1].steps[0].task: `a` has no handle"),
        (r#"[{"do": "shutdown"}]"#, r#"[], "by": "z""#, "steps[0].threads[1].by: no step so far"),
    ];
    for (good, bad, wanted) in edits {
        assert_refused(RACE.replacen(good, bad, 1), wanted);
    }
}

fn a_wrong_expectation_names_its_step_and_field() {
    let case = r#"{"version": 1, "about": "-", "pool": {"core": 1, "max": 1}, "steps": [
        {"do": "execute", "task": "a", "expect": {"threads": 1}},
        {"do": "execute", "task": "b", "expect": {"queued": 1, "tasks": {"b": "running"}}}]}"#;
    let fault = r#"steps[1].expect.tasks.b: expected "running", found "waiting""#;
    assert_eq!(run::run(&read(case).unwrap(), 0), Err(fault.into()));

    // Either call may win, and the schedules must find the one that is left out.
    for only in [r#""ok""#, r#""shut_down""#] {
        let race = read(RACE.replace(r#""ok", "shut_down""#, only)).unwrap();
        let fault = run::run(&race, 50).unwrap_err();
        assert!(
            fault.contains("steps[0]: threads[0].steps[0] gave"),
            "{fault}"
        );
    }
}

/// That file has every field and step of version 1, and is never to be edited.
fn a_case_with_all_of_version_1_still_passes() {
    let case = read(include_str!("../version-1.json")).unwrap();
    assert_eq!(case.steps.len(), 25);
    assert_eq!(run::run(&case, 3), Ok(()));
}

fn a_case_that_expects_nothing_is_refused() {
    let case = r#"{"version": 1, "about": "-", "pool": {"core": 1, "max": 1}, "steps": []}"#;
    assert_refused(case, "steps: none has an `expect`");
}

fn a_file_that_is_not_one_json_value_is_named() {
    assert_refused("", "EOF while parsing");
    assert_refused(format!("{GOOD}{GOOD}"), "trailing characters at line 14");
    assert_refused([0xff, 0xfe], "stream did not contain valid UTF-8");
}

fn a_case_saved_on_windows_reads_the_same() {
    let case = read(format!("\u{feff}{}\r\n", GOOD.replace('\n', "\r\n\r\n"))).unwrap();
    assert_eq!((case.pool.max, case.steps.len()), (2, 4));
}
