//! Finds the case files, and makes a test of each.

mod calls;
mod case;
mod judge;
mod names;
mod observation;
mod reading;
mod run;
mod step;
mod subject;
mod task;

use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use libtest_mimic::{Arguments, Trial};

use case::Case;

/// Seeded schedules for a case that has no race. They show that it does not depend on who wins.
const CASE_SCHEDULES: u64 = 3;
const RACE_SCHEDULES: u64 = 300;

pub fn main() {
    let trials = trials().unwrap_or_else(|fault| {
        eprintln!("{fault}");
        process::exit(2)
    });
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trials() -> Result<Vec<Trial>, String> {
    let schedules = env::var("CONFORMANCE_SCHEDULES").ok().map(|count| {
        let fault = |error| format!("CONFORMANCE_SCHEDULES={count}: {error}");
        count.parse::<u64>().map_err(fault)
    });
    let schedules = schedules.transpose()?;
    let mut trials = Vec::new();
    let places = match env::var_os("CONFORMANCE_CASES") {
        Some(place) => vec![place.into()],
        None => {
            trials.extend(reading::TESTS.map(|(name, test)| {
                Trial::test(name, move || {
                    test();
                    Ok(())
                })
            }));
            let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("specs/conformance");
            vec![own.join("cases"), own.join("races")]
        }
    };
    for place in places {
        let files = case_files(&place).map_err(|error| format!("{}: {error}", place.display()))?;
        trials.extend(files.into_iter().map(|file| trial(file, schedules)));
    }
    Ok(trials)
}

fn case_files(place: &Path) -> io::Result<Vec<PathBuf>> {
    if place.is_file() {
        return Ok(vec![place.into()]);
    }
    let entries = fs::read_dir(place)?.map(|entry| Ok(entry?.path()));
    let mut files = entries.collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|it| it == "json"));
    files.sort();
    if files.is_empty() {
        return Err(io::Error::other("holds no .json file"));
    }
    Ok(files)
}

/// Its name is the folder's and the file's, as in `cases::admit-oldest-first`.
fn trial(file: PathBuf, schedules: Option<u64>) -> Trial {
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default();
    let stem = file.file_stem().unwrap_or_default();
    let name = format!("{}::{}", folder.display(), stem.display());
    Trial::test(name, move || {
        let case = Case::read(&file)?;
        let usual = if case.has_race() {
            RACE_SCHEDULES
        } else {
            CASE_SCHEDULES
        };
        run::run(&case, schedules.unwrap_or(usual))
            .map_err(|fault| format!("{}: {fault}", file.display()).into())
    })
}
