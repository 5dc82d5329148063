//! An echo server on loopback that sheds load when it is full, and drains on Ctrl-C.
//!
//! ```text
//! cargo run --example server -- --port 7000 --grace 10s
//! nc 127.0.0.1 7000
//! ```
//!
//! Two clients are served at once and two more may wait. Any other is told why not, at once.

#[cfg(not(loom))]
fn main() -> anyhow::Result<()> {
    server::run(clap::Parser::parse())
}

#[cfg(loom)]
fn main() {}

#[cfg(not(loom))]
mod server {
    use std::io::{self, Write};
    use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
    use std::sync::{Arc, mpsc};
    use std::{thread, time::Duration};

    use threadwell::{PoolHandle, ThreadPool, on_interrupt};

    /// How long a client that neither sends nor reads may keep a worker.
    const IDLE_LIMIT: Duration = Duration::from_secs(120);

    /// An echo server on loopback.
    #[derive(clap::Parser)]
    pub struct Options {
        /// The port to listen on; 0 takes a free one
        #[arg(long, default_value_t = 0)]
        port: u16,
        /// How long clients may go on after Ctrl-C
        #[arg(long, default_value = "10s", value_parser = humantime::parse_duration)]
        grace: Duration,
    }

    pub fn run(options: Options) -> anyhow::Result<()> {
        let pool = ThreadPool::builder()
            .core_threads(2)
            .queue_capacity(2)
            .thread_name("client")
            .build()?;

        let (stop, stopped) = mpsc::channel();
        ctrlc::set_handler(move || _ = stop.send(()))?;

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port))?;
        println!("listening on {}", listener.local_addr()?);
        let handle = pool.handle();
        thread::spawn(move || {
            loop {
                if let Err(error) = admit(&listener, &handle) {
                    eprintln!("lost a connection: {error}");
                }
            }
        });

        stopped.recv()?;
        let report = pool.shutdown_within(options.grace, Duration::from_secs(30))?;
        println!(
            "{:?}: {} served, {} left waiting, {} turned away",
            report.outcome,
            report.completed,
            report.never_started.len(),
            pool.stats().rejected,
        );
        Ok(())
    }

    fn admit(listener: &TcpListener, pool: &PoolHandle) -> io::Result<()> {
        let socket = Arc::new(listener.accept()?.0);
        let client = socket.clone();
        // A pool that is full or shut down refuses at once, so accepting never falls behind.
        pool.execute(move || serve(&client))
            .or_else(|refused| writeln!(&*socket, "{refused}"))
    }

    fn serve(socket: &TcpStream) {
        // Only closing the socket ends a blocked read, so that is what an interrupt does.
        let hang_up = || _ = socket.shutdown(Shutdown::Both);
        if let Err(error) = on_interrupt(hang_up, || echo(socket)) {
            eprintln!("lost a client: {error}");
        }
    }

    fn echo(mut socket: &TcpStream) -> io::Result<u64> {
        socket.set_read_timeout(Some(IDLE_LIMIT))?;
        socket.set_write_timeout(Some(IDLE_LIMIT))?;
        socket.write_all(b"ready\n")?;
        io::copy(&mut { socket }, &mut socket)
    }
}
