//! Each job goes from the `io` pool to the `cpu` pool and back.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{num::NonZeroUsize, pin::pin};

use anyhow::{Result, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use futures::{StreamExt, channel::mpsc, executor::block_on, future::select};
use humantime::parse_duration;
use threadwell::{Keyed, PoolHandle, Priority, ThreadPool};

use crate::files::{self, Job, Stock};

#[derive(clap::Parser)]
pub struct Args {
    /// The folder with the jobs, each at TENANT/CUSTOMER/FILE
    inbox: PathBuf,
    /// The folder for the statements
    outbox: PathBuf,
    /// How many files of one tenant are read at once
    #[arg(long, default_value = "2")]
    cap: NonZeroUsize,
    /// How long a job has until its file is read
    #[arg(long, default_value = "10m", value_parser = parse_duration)]
    deadline: Duration,
    /// How often a failed delivery is tried again, after pauses that double from 50 ms
    #[arg(long, default_value_t = 5)]
    retries: usize,
    /// How often to say that the service is alive
    #[arg(long, default_value = "5s", value_parser = parse_duration)]
    heartbeat: Duration,
    /// How long a shutdown lets the jobs go on
    #[arg(long, default_value = "5s", value_parser = parse_duration)]
    grace: Duration,
}

/// What the tasks share.
struct Service {
    args: Args,
    io: PoolHandle,
    cpu: PoolHandle,
    done: AtomicUsize,
    failed: AtomicUsize,
}

struct Tenant {
    /// One job at a time for each customer, within the tenant's cap.
    customers: Keyed<OsString>,
    stocks: HashMap<OsString, Arc<Mutex<Stock>>>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(!args.heartbeat.is_zero(), "--heartbeat must not be 0");
    let resolved = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path));
    let overlaps = resolved(&args.outbox)?.starts_with(resolved(&args.inbox)?);
    ensure!(!overlaps, "the outbox must be outside the inbox");

    let io = ThreadPool::builder()
        .max_threads(8)
        .thread_name("io")
        .build()?;
    let cpu = ThreadPool::builder().thread_name("cpu").build()?;
    let (done, failed) = Default::default();
    let service = Arc::new(Service {
        args,
        io: io.handle(),
        cpu: cpu.handle(),
        done,
        failed,
    });

    let (signal, mut signals) = mpsc::unbounded();
    ctrlc::set_handler(move || _ = signal.unbounded_send(()))?;
    #[cfg(unix)]
    print_snapshots_on_signal(service.clone())?;
    service.start_heartbeat()?;
    service.submit_all()?;

    // Every job has a stage on `cpu` from the start, and that submits its last ones to `io`.
    let finished = pin!(async { (cpu.idle().await, io.idle().await) });
    block_on(select(finished, signals.next()));
    let left = service.shut_down()?;

    left.iter()
        .for_each(|name| say(format_args!("left {name}")));
    let (done, failed) = (service.done.load(Relaxed), service.failed.load(Relaxed));
    eprintln!("{done} done, {failed} failed, {} left", left.len());
    Ok(ExitCode::from(u8::from(failed + left.len() > 0)))
}

impl Service {
    fn start_heartbeat(self: &Arc<Self>) -> Result<()> {
        let (service, period) = (self.clone(), self.args.heartbeat);
        let task = self.io.task().name("heartbeat").priority(Priority::HIGH);
        task.delay(period).at_fixed_rate(period, move || {
            let (done, io) = (service.done.load(Relaxed), service.io.stats());
            eprintln!("alive: {done} done, {} waiting", io.queued + io.scheduled);
        })?;
        Ok(())
    }

    fn submit_all(self: &Arc<Self>) -> Result<()> {
        let mut tenants = HashMap::new();
        for job in files::jobs(&self.args.inbox)? {
            match job {
                Ok(job) => {
                    let tenant = tenants.entry(job.tenant.clone()).or_insert_with(|| Tenant {
                        customers: self.io.limited(self.args.cap.get()).keyed(1),
                        stocks: HashMap::new(),
                    });
                    self.submit(tenant, job)?;
                }
                Err(error) => self.fail(error),
            }
        }
        Ok(())
    }

    fn submit(self: &Arc<Self>, tenant: &mut Tenant, job: Job) -> Result<()> {
        let stock = tenant
            .stocks
            .entry(job.customer.clone())
            .or_default()
            .clone();
        let (file, name) = (
            self.args.inbox.join(&job.path),
            job.path.display().to_string(),
        );
        let (service, customer) = (self.clone(), tenant.customers.key(job.customer));

        let task = customer.task().name(name.clone());
        let applied = task.timeout(self.args.deadline).submit(move || {
            // The key keeps the order. A file that fails changes nothing.
            let mut stock = stock.lock().expect("nothing panics under this lock");
            *stock = files::apply(&file, stock.clone())?;
            anyhow::Ok(stock.clone())
        })?;
        applied.then(&self.cpu, move |stock| {
            let render = || anyhow::Ok(files::statement(&stock??));
            let sent = render().and_then(|text| service.deliver(job.path, text));
            sent.unwrap_or_else(|error| service.fail(error.context(name)));
        })?;
        Ok(())
    }

    fn deliver(self: &Arc<Self>, path: PathBuf, statement: String) -> Result<()> {
        let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50));
        let pauses = pauses.with_max_times(self.args.retries).build();
        let (service, outbox) = (self.clone(), self.args.outbox.clone());
        let name = path.display().to_string();

        let attempt = move || files::deliver(&outbox, &path, &statement);
        let delivery = self.io.task().name(name.clone()).retry(pauses, attempt)?;
        delivery.then(&self.io, move |result| {
            match result.unwrap_or_else(|it| Err(it.into())) {
                Ok(()) => {
                    service.done.fetch_add(1, Relaxed);
                    say(format_args!("done {name}"));
                }
                Err(error) => service.fail(error.context(name)),
            }
        })?;
        Ok(())
    }

    fn fail(&self, error: anyhow::Error) {
        self.failed.fetch_add(1, Relaxed);
        eprintln!("failed {error:#}");
    }

    /// Gives the names of the jobs that have a stage left. Each stage has its job's name.
    fn shut_down(&self) -> Result<BTreeSet<String>> {
        let (began, mut jobs) = (Instant::now(), Vec::new());
        // `io` is last, since it must still accept what the stages on `cpu` submit.
        for pool in [&self.cpu, &self.io] {
            let grace = self.args.grace.saturating_sub(began.elapsed());
            let report = pool.shutdown_within(grace, Duration::from_secs(1))?;
            jobs.extend(report.never_started);
        }
        let names = jobs.iter().filter_map(|job| job.name());
        Ok(names
            .filter(|&it| it != "heartbeat")
            .map(String::from)
            .collect())
    }
}

#[cfg(unix)]
fn print_snapshots_on_signal(service: Arc<Service>) -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([signal_hook::consts::SIGUSR1])?;
    // On a thread of its own, since the pools may be stuck.
    std::thread::spawn(move || {
        for _ in &mut signals {
            let (io, cpu) = (service.io.snapshot(), service.cpu.snapshot());
            eprintln!("io: {io}\ncpu: {cpu}");
        }
    });
    Ok(())
}

/// The jobs go on if nobody reads the output any more.
fn say(line: std::fmt::Arguments<'_>) {
    _ = writeln!(stdout(), "{line}");
}
