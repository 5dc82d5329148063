//! The whole job: files go in one end of `map`, and lines come out of the other.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::{self, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use threadwell::{Growth, Interrupted, RunState, TaskError, ThreadPool, interrupted};

use crate::files;

/// Prints the SHA-256 of every regular file under DIR as sha256sum does, in the order in which
/// they are done.
///
/// Exit status: 0 if all were hashed, 1 if any could not be read, 124 at the deadline, 130 after
/// Ctrl-C, 141 if the output was closed.
#[derive(clap::Parser)]
#[command(name = "checksum")]
pub struct Options {
    /// The folder to hash
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Stop after this long, such as 500ms or 2m
    #[arg(long, value_parser = humantime::parse_duration)]
    deadline: Option<Duration>,
    /// The most files to read at once
    #[arg(long, default_value = "8")]
    threads: NonZeroUsize,
}

/// The exit status. The high ones are what `timeout` and a shell give for the same causes.
#[derive(Clone, Copy)]
enum Ending {
    AllHashed = 0,
    SomeUnreadable = 1,
    Deadline = 124,
    CtrlC = 130,
    OutputClosed = 141,
}

pub fn run(options: Options) -> Result<ExitCode> {
    let pool = ThreadPool::builder()
        .core_threads(1)
        .max_threads(options.threads.get())
        .growth(Growth::ThreadsFirst)
        .keep_alive(Duration::from_secs(1))
        .queue_capacity(256)
        .thread_name("hash")
        .build()?;

    let handle = pool.handle();
    ctrlc::set_handler(move || match handle.state() {
        RunState::Running => drop(handle.shutdown_now()),
        // A second Ctrl-C does not wait for a read or a write that is stuck.
        _ => process::exit(Ending::CtrlC as i32),
    })?;

    let bar = ProgressBar::new(0);
    if !bar.is_hidden() {
        // A second walk finds the bar's length, so that no list of the files is ever kept.
        let (bar, all) = (bar.clone(), files::under(&options.dir));
        pool.execute(move || {
            all.take_while(|_| !interrupted())
                .for_each(|_| bar.inc_length(1));
        })?;
    }

    let ending = print_checksums(&pool, &options, &bar);
    bar.finish_and_clear();

    pool.shutdown_within(Duration::ZERO, Duration::from_secs(1))?;
    let stats = pool.stats();
    // A read that is still stuck must not keep the program past its deadline.
    pool.detach();

    let ending = ending?;
    match ending {
        Ending::Deadline => report("stopped at the deadline"),
        Ending::CtrlC => report("interrupted"),
        _ => {}
    }
    report(&format!("{stats:?}"));
    Ok(ExitCode::from(ending as u8))
}

fn print_checksums(pool: &ThreadPool, options: &Options, bar: &ProgressBar) -> Result<Ending> {
    // The walk keeps only a window ahead of the printing, so memory is bounded for any tree.
    // Leaving the loop drops the map, which cancels what is under way.
    let lines = pool
        .map(files::under(&options.dir), |path| {
            files::checksum_line(&path?)
        })
        .unordered()
        .window(256)
        .timeout(options.deadline.unwrap_or(Duration::MAX));

    let mut stdout = io::stdout().lock();
    let shares_screen = stdout.is_terminal();
    let mut ending = Ending::AllHashed;
    for line in bar.wrap_iter(lines) {
        let written = match line {
            Ok(Ok(line)) if shares_screen => bar.suspend(|| stdout.write_all(&line)),
            Ok(Ok(line)) => stdout.write_all(&line),
            Ok(Err(error)) if !error.is::<Interrupted>() => {
                bar.suspend(|| report(&format!("{error:#}")));
                ending = Ending::SomeUnreadable;
                continue;
            }
            Err(TaskError::TimedOut) => return Ok(Ending::Deadline),
            Err(error) if pool.state() == RunState::Running => return Err(error.into()),
            Ok(Err(_)) | Err(_) => return Ok(Ending::CtrlC),
        };
        match written {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(Ending::OutputClosed),
            written => written.context("cannot write the output")?,
        }
    }
    Ok(ending)
}

/// Unlike `eprintln!`, this does not panic when stderr is a closed pipe.
fn report(message: &str) {
    _ = writeln!(io::stderr(), "checksum: {message}");
}
