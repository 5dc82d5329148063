//! The pools that take part, and the process in which each one runs.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, fmt, fs, thread};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use crate::pools::Setup;
use crate::request::Request;

const JAVA_SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/jdk");
const JAVA_CLASSES: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/peers-jdk");
/// The collector with the best throughput, on a heap that is paged in before the first sample.
const JVM_FLAGS: [&str; 4] = [
    "-XX:+UseParallelGC",
    "-Xms512m",
    "-XX:+AlwaysPreTouch",
    "-XX:-UsePerfData",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Entrant {
    Threadwell,
    Threadpool,
    #[value(name = "rusty_pool")]
    RustyPool,
    Rayon,
    Tokio,
    Blocking,
    Crossbeam,
    Mutex,
    #[value(name = "ThreadPoolExecutor", alias = "tpe")]
    JdkExecutor,
    // Neither of the executor's unbounded queues wins everywhere, so both run and the better counts.
    #[value(name = "ThreadPoolExecutor-LTQ", hide = true)]
    JdkExecutorOnTransferQueue,
    #[value(name = "ForkJoinPool", alias = "fjp")]
    JdkForkJoin,
    NoPool,
}

impl Entrant {
    /// The pool of which this entrant is one setting.
    pub fn column(self) -> Self {
        match self {
            Self::JdkExecutorOnTransferQueue => Self::JdkExecutor,
            other => other,
        }
    }

    pub fn is_jdk(self) -> bool {
        matches!(self.column(), Self::JdkExecutor | Self::JdkForkJoin)
    }

    pub fn is_rust_peer(self) -> bool {
        !self.is_jdk() && !matches!(self, Self::Threadwell | Self::NoPool)
    }

    pub fn has_handles(self) -> bool {
        use Entrant::*;
        !matches!(self, Threadpool | Rayon | Crossbeam | Mutex | NoPool)
    }

    pub fn has_bounded_queue(self) -> bool {
        matches!(self, Self::Threadwell | Self::Crossbeam | Self::JdkExecutor)
    }
}

impl fmt::Display for Entrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

pub fn compile_java() -> Result<()> {
    let status = Command::new("javac")
        .args(["-d", JAVA_CLASSES, "-sourcepath", JAVA_SOURCES])
        .arg(format!("{JAVA_SOURCES}/Peers.java"))
        .status()
        .context("cannot run `javac`")?;
    ensure!(status.success(), "`javac` failed on {JAVA_SOURCES}");
    Ok(())
}

/// A process that holds one pool, and sleeps between samples.
pub struct Contestant {
    pub entrant: Entrant,
    process: Child,
    requests: ChildStdin,
    replies: Receiver<String>,
}

impl Contestant {
    pub fn start(entrant: Entrant, setup: Setup) -> Result<Self> {
        let mut command;
        if entrant.is_jdk() {
            command = Command::new("java");
            command.args(JVM_FLAGS).args(["-cp", JAVA_CLASSES, "Peers"]);
            command.args([entrant.to_string(), setup.workers.to_string()]);
            command.args(setup.capacity.map(|capacity| capacity.to_string()));
        } else {
            command = Command::new(env::current_exe()?);
            command.arg(format!("--serve={entrant}"));
            command.arg(format!("--workers={}", setup.workers));
            command.args(setup.capacity.map(|n| format!("--capacity={n}")));
        }
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = spawned.with_context(|| format!("cannot run {command:?}"))?;

        let requests = process.stdin.take().expect("piped above");
        let output = BufReader::new(process.stdout.take().expect("piped above"));
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = output.lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });
        Ok(Self {
            entrant,
            process,
            requests,
            replies,
        })
    }

    pub fn sample(&mut self, request: Request) -> Result<Vec<f64>> {
        let entrant = self.entrant;
        let died = || format!("{entrant} died on `{request}`");
        let line = format!("{request}\n");
        let sent = self.requests.write_all(line.as_bytes());
        sent.with_context(died)?;

        let patience = Duration::from_secs(30) + Duration::from_micros(100 * request.tasks);
        let reply = match self.replies.recv_timeout(patience) {
            Ok(reply) => reply,
            Err(RecvTimeoutError::Disconnected) => bail!(died()),
            Err(RecvTimeoutError::Timeout) => {
                bail!("{entrant} hangs or lost a task: no reply to `{request}` in {patience:.0?}")
            }
        };
        let figures: Result<_, _> = reply.split(' ').map(str::parse).collect();
        figures.with_context(|| format!("{entrant} replied `{reply}`"))
    }

    /// The nanoseconds that the process's threads have run for, by Linux's scheduler.
    pub fn cpu_nanos(&self) -> Result<f64> {
        let mut total = 0.0;
        for thread in fs::read_dir(format!("/proc/{}/task", self.process.id()))? {
            let path = thread?.path().join("schedstat");
            let stats = fs::read_to_string(&path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            total += stats.split(' ').next().unwrap_or_default().parse::<f64>()?;
        }
        Ok(total)
    }
}

impl Drop for Contestant {
    fn drop(&mut self) {
        // Either fails only if the process is already gone.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
