//! `examples/own-model`, built as a user would build it: outside the workspace.

#![cfg(loom)]

use std::process::Command;

#[test]
fn outside_crate_finds_its_own_race_and_passes_once_it_is_fixed() {
    let output = Command::new(env!("CARGO"))
        .current_dir(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../examples/own-model"
        ))
        .args(["test", "--test", "models", "--target-dir"])
        .arg(concat!(env!("CARGO_TARGET_TMPDIR"), "/own-model"))
        .args(["--", "--include-ignored"])
        .env("RUSTFLAGS", "--cfg loom")
        .output()
        .unwrap();
    let [report, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    for expected in [
        "test sell_is_right ... ok",
        "test look_then_sell_is_right ... FAILED",
        "tickets for one seat",
        "| worker 1",
    ] {
        assert!(
            report.contains(expected),
            "no {expected:?} in:\n{report}\n{errors}"
        );
    }
}
