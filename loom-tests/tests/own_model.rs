//! `examples/own-model`, built as a user would build it: outside the workspace.

use std::process::Command;

#[test]
fn outside_crate_is_told_of_its_bugs_and_passes_once_they_are_fixed() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../examples/own-model"
        ))
        .args(["test", "--test", "models", "--target-dir"])
        .arg(concat!(env!("CARGO_TARGET_TMPDIR"), "/own-model"))
        // These models are too short to pay for optimising the checker.
        .args(["--config", "profile.dev.package.'*'.opt-level=0"]);
    if cfg!(loom) {
        cargo.env("RUSTFLAGS", "--cfg loom");
    } else {
        cargo.args(["--features", "shuttle"]);
    }
    let output = cargo.args(["--", "--include-ignored"]).output().unwrap();
    let [report, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let has_line = |parts: &[&str]| {
        let found = |line: &str| parts.iter().all(|part| line.contains(part));
        let found = report.lines().any(found);
        assert!(found, "no line with {parts:?} in:\n{report}\n{errors}");
    };
    has_line(&["test fixed_serial_executor ... ok"]);
    has_line(&["test fixed_cache ... ok"]);

    has_line(&["test racy_serial_executor ... FAILED"]);
    has_line(&["jobs that ran"]);
    has_line(&["Atomic<bool>: true -> true", "| src/serial.rs:"]);
    has_line(&["submits task \"drain\"", "| src/serial.rs:"]);

    has_line(&["test racy_cache ... FAILED"]);
    has_line(&["main joins thread", "at tests/models.rs:"]);
    has_line(&["waits on Condvar, at src/single_flight.rs:"]);
    assert!(!report.contains("Blocked("), "{report}");
}
