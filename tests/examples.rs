//! Runs each example as its documentation says to, through `cargo run`.
#![cfg(all(not(loom), feature = "std", target_os = "linux"))]

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::{thread, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

/// It includes building the example.
const PATIENCE: Duration = Duration::from_secs(900);

/// Cargo replaces itself with the example, so signals and the exit status are the example's own.
fn example(name: &str) -> Command {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let mut command = Command::new(env!("CARGO"));
    command.args(["run", "--quiet", "--manifest-path", manifest]);
    command.args(["--example", name, "--"]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// A child that is killed if its test fails.
struct Running {
    child: Child,
    stdout: Option<BufReader<ChildStdout>>,
}

#[derive(Debug)]
struct Ended {
    status: Option<i32>,
    /// With `escape_ascii` applied to each.
    lines: Vec<String>,
    stderr: String,
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let stdout = child.stdout.take().map(BufReader::new);
        Self { child, stdout }
    }

    fn line(&mut self) -> String {
        line(self.stdout.as_mut().unwrap())
    }

    fn press_ctrl_c(&self) {
        kill_process(Pid::from_child(&self.child), Signal::INT).unwrap();
    }

    fn finish(mut self) -> Ended {
        let stdout = self.stdout.take().map(read_in_background);
        let stderr = read_in_background(self.child.stderr.take().unwrap())();
        let stdout = stdout.map_or(Vec::new(), |bytes| bytes());
        let lines = stdout.split_inclusive(|&byte| byte == b'\n');
        Ended {
            status: self.child.wait().unwrap().code(),
            lines: lines.map(|line| line.escape_ascii().to_string()).collect(),
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn run(command: &mut Command) -> Ended {
    Running::start(command).finish()
}

fn read_in_background(mut pipe: impl Read + Send + 'static) -> impl FnOnce() -> Vec<u8> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = sender.send(pipe.read_to_end(&mut bytes).map(|_| bytes));
    });
    move || receiver.recv_timeout(PATIENCE).expect("it hangs").unwrap()
}

/// Empty at the end of the input.
fn line(reader: &mut impl BufRead) -> String {
    let mut line = String::new();
    reader.read_line(&mut line).unwrap();
    line.trim_end().to_owned()
}

impl Ended {
    #[track_caller]
    fn expect(&self, status: i32, in_stderr: &str) {
        assert_eq!(self.status, Some(status), "{self:?}");
        assert!(self.stderr.contains(in_stderr), "{self:?}");
        assert!(!self.stderr.contains("panicked at"), "{self:?}");
    }
}

#[path = "examples/checksum.rs"]
mod checksum;
#[path = "examples/server.rs"]
mod server;
#[path = "examples/service.rs"]
mod service;

#[test]
fn from_tokio_counts_the_primes_and_never_overfills_the_queue() {
    let ended = run(&mut example("from_tokio"));
    ended.expect(0, "");
    assert_eq!(ended.lines.last().unwrap(), r"17984 primes below 200000\n");

    let accepted = ended.lines.iter().filter(|line| line.contains("accepted"));
    let queued: Vec<u32> = accepted
        .map(|line| line.split(' ').nth(3).unwrap().parse().unwrap())
        .collect();
    assert_eq!(queued.len(), 20);
    // G8: the capacity of 4 leaves out the tasks that the two workers are about to take.
    assert!(queued.iter().all(|&tasks| tasks <= 4 + 2), "{queued:?}");
}
