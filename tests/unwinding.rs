//! A platform that unwinds must not let a borrow escape: the process aborts instead.
#![cfg(all(unix, not(loom), feature = "std"))]

use std::mem::ManuallyDrop;
use std::os::unix::process::ExitStatusExt;
use std::sync::mpsc;
use std::{env, process::Command, thread, time::Duration};

use threadwell::generic::{ThreadPool, on_interrupt};
use threadwell::platform::{Local, Panic, Platform, SpawnError, Std, Step, ThreadMain, Wait};

/// Std, but for a `record` that panics as a thread waits for those that borrow from it.
enum Unwinding {}

// SAFETY: the word and the lock are Std's, and each thread has a `Local` of its own.
unsafe impl Platform for Unwinding {
    type Word = <Std as Platform>::Word;
    type Lock<T: Send> = <Std as Platform>::Lock<T>;
    type Parker = <Std as Platform>::Parker;
    type Thread = <Std as Platform>::Thread;
    type Spawner = <Std as Platform>::Spawner;

    fn spawn(spawner: &Self::Spawner, main: ThreadMain) -> Result<Self::Thread, SpawnError> {
        Std::spawn(spawner, main)
    }

    fn join(thread: Self::Thread) {
        Std::join(thread);
    }

    fn cpus() -> usize {
        1
    }

    fn now() -> Duration {
        Std::now()
    }

    fn catch_panic<R>(f: impl FnOnce() -> R) -> Result<R, Panic> {
        Std::catch_panic(f)
    }

    fn resume_panic(panic: Panic) -> ! {
        Std::resume_panic(panic)
    }

    fn panicking() -> bool {
        Std::panicking()
    }

    fn with_local<R>(f: impl FnOnce(&Local<Self>) -> R) -> R {
        thread_local!(static LOCAL: ManuallyDrop<Local<Unwinding>> = ManuallyDrop::default());
        LOCAL.with(|local| f(local))
    }

    fn record(step: Step) {
        assert!(!matches!(step, Step::Waits(Wait::Tasks | Wait::Callback)));
    }
}

/// Runs `scene` in a copy of this test, which must abort.
fn assert_aborts(scene: fn(ThreadPool<Unwinding>)) {
    const SIGABRT: i32 = 6;
    const CHILD: &str = "THREADWELL_TEST_CHILD";
    if env::var_os(CHILD).is_some() {
        return scene(ThreadPool::new(1));
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
    let child = child
        .env(CHILD, "1")
        .current_dir(env::temp_dir())
        .output()
        .unwrap();
    assert_eq!(child.status.signal(), Some(SIGABRT));
    assert!(String::from_utf8_lossy(&child.stderr).contains("the platform unwound"));
}

fn linger() {
    thread::sleep(Duration::from_secs(60));
}

#[test]
fn scope_does_not_unwind_while_its_task_runs() {
    assert_aborts(|pool| pool.scope(|s| s.execute(linger)).unwrap());
}

#[test]
fn on_interrupt_does_not_unwind_while_its_callback_runs() {
    assert_aborts(|pool| {
        let ((began, has_begun), (called, is_called)) = (mpsc::channel(), mpsc::channel());
        let callback = move || (called.send(()).unwrap(), linger()).1;
        let body = move || (began.send(()).unwrap(), is_called.recv().unwrap()).1;
        let task = pool.submit(|| on_interrupt::<Unwinding, _>(callback, body));
        has_begun.recv().unwrap();
        task.unwrap().cancel();
    });
}
