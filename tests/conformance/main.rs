//! Runs the cases of `specs/conformance` on this pool. The README there describes the format.

#![cfg(not(loom))]

mod calls;
mod case;
mod observation;
mod platform;
mod reading;
mod run;
mod step;
mod task;
mod world;

use std::path::{Path, PathBuf};
use std::{env, fs};

use case::Case;

fn check(file: &Path) -> Result<(), String> {
    run::run(&Case::read(file)?).map_err(|fault| format!("{}: {fault}", file.display()))
}

/// `CONFORMANCE_CASES` names another folder, or one file.
fn case_files() -> Vec<PathBuf> {
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("specs/conformance/cases");
    let place = env::var_os("CONFORMANCE_CASES").map_or_else(own, PathBuf::from);
    if place.is_file() {
        return vec![place];
    }
    let entries =
        fs::read_dir(&place).unwrap_or_else(|error| panic!("{}: {error}", place.display()));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    });
    files.sort();
    assert!(
        !files.is_empty(),
        "{}: holds no .json file",
        place.display()
    );
    files
}

#[test]
fn the_pool_passes_every_case() {
    let files = case_files();
    let faults: Vec<_> = files.iter().filter_map(|file| check(file).err()).collect();
    println!(
        "threadwell: {} of {} cases pass",
        files.len() - faults.len(),
        files.len()
    );
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn a_wrong_expectation_names_its_file_step_and_field() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("wrong.json");
    let case = r#"{"version": 1, "about": "-", "pool": {"core": 1, "max": 1}, "steps": [
        {"do": "execute", "task": "a", "expect": {"threads": 1}},
        {"do": "execute", "task": "b", "expect": {"queued": 1, "tasks": {"b": "running"}}}]}"#;
    fs::write(&file, case).unwrap();
    let fault = r#"steps[1].expect.tasks.b: expected "running", found "waiting""#;
    assert_eq!(check(&file), Err(format!("{}: {fault}", file.display())));
}
