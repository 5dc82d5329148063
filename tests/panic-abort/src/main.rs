//! Under `panic = "abort"` the pool works, since nothing in it relies on unwinding, and a task's
//! panic ends the process. Cargo builds tests to unwind, so `.ci/targets` builds this program.

use std::os::unix::process::ExitStatusExt;
use std::sync::mpsc;
use std::{env, io, process::Command, thread, time::Duration};

use threadwell::platform::{Std, contract};
use threadwell::{Interrupted, RejectReason, ThreadPool};

const _: () = assert!(cfg!(panic = "abort"));
const PATIENCE: Duration = Duration::from_secs(60);

fn main() {
    if env::args().nth(1).is_some() {
        let pool = ThreadPool::new(1);
        return pool.execute(|| panic!("on purpose")).unwrap();
    }
    assert_eq!(contract::check::<Std>(thread::sleep, PATIENCE), Ok(()));
    tasks_are_run_cancelled_interrupted_and_returned();
    a_refused_thread_is_an_error();
    a_panic_in_a_task_aborts();
    println!("ok");
}

fn tasks_are_run_cancelled_interrupted_and_returned() {
    let pool = ThreadPool::new(1);
    let inner = pool.handle();
    let nested = pool.submit(move || inner.submit(|| 42).unwrap().join().unwrap());
    assert_eq!(nested.unwrap().join().unwrap(), 42);

    let (started, has_started) = mpsc::channel();
    let sleeper = pool.submit(move || {
        started.send(()).unwrap();
        threadwell::sleep(Duration::MAX)
    });
    has_started.recv().unwrap();
    let [cancelled, returned] = [1, 2].map(|n| pool.submit(move || n).unwrap());
    assert!(cancelled.cancel());
    pool.shutdown_now().into_iter().for_each(|job| job.run());
    pool.await_termination(PATIENCE).unwrap();
    assert_eq!(sleeper.unwrap().join().unwrap(), Err(Interrupted));
    assert!(cancelled.join().unwrap_err().is_cancelled());
    assert_eq!(returned.join().unwrap(), 2);
}

fn a_refused_thread_is_an_error() {
    let builder = ThreadPool::builder().spawn_with(|_, _| Err(io::Error::other("no thread")));
    let refused = builder.build().unwrap().execute(|| {}).unwrap_err();
    assert_eq!(refused.reason(), RejectReason::NoThread);
}

fn a_panic_in_a_task_aborts() {
    const SIGABRT: i32 = 6;
    let program = env::current_exe().unwrap();
    let child = Command::new(program).arg("panic").output().unwrap();
    assert_eq!(child.status.signal(), Some(SIGABRT));
    assert!(String::from_utf8_lossy(&child.stderr).contains("on purpose"));
}
