use std::fs;
use std::io::BufReader;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::{Running, example, line, run};

/// A folder with these files under `in`.
fn inbox(files: &[(&str, &[u8])]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (path, bytes) in files {
        let path = dir.path().join("in").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    dir
}

fn with_outbox(dir: TempDir) -> TempDir {
    fs::create_dir(dir.path().join("out")).unwrap();
    dir
}

fn service(dir: &TempDir, options: &str) -> Command {
    let mut command = example("service");
    command.args(["in", "out"].map(|name| dir.path().join(name)));
    command.args(options.split_whitespace());
    command
}

fn statement(dir: &TempDir, path: &str) -> String {
    fs::read_to_string(dir.path().join("out").join(path)).unwrap()
}

#[test]
fn applies_each_customers_files_in_order() {
    let customers = ["acme/ann", "acme/bob", "acme/cy", "zeta/ann"];
    let jobs = customers.map(|it| (1..=30).map(move |n| (format!("{it}/{n}.txt"), n)));
    let jobs: Vec<_> = jobs.into_iter().flatten().collect();
    let files: Vec<_> = jobs.iter().map(|it| (&*it.0, &b"+1 bolts"[..])).collect();
    let dir = with_outbox(inbox(&files));
    run(&mut service(&dir, "")).expect(0, "120 done, 0 failed, 0 left");
    for (path, count) in &jobs {
        assert_eq!(statement(&dir, path), format!("{count} bolts\n"));
    }
}

#[test]
fn reads_files_as_people_save_them() {
    let text = "\u{feff}+2 gr\u{fc}n\r\n\r\n-1 wing nuts\r\n";
    let utf_16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let dir = with_outbox(inbox(&[
        ("t/a/1", text.as_bytes()),
        ("t/b/1", &utf_16),
        ("t/c/1", b"2 gr\xfcn\r-1 wing nuts"),
        (
            "t/d/1",
            "\n  2\tgr\u{fc}n \n \n-1  wing nuts\n\n".as_bytes(),
        ),
        ("t/d/2", b""),
        ("t/d/1~", b"a backup"),
        (".DS_Store", b"\0"),
    ]));
    run(&mut service(&dir, "")).expect(0, "5 done, 0 failed");
    for path in ["t/a/1", "t/b/1", "t/c/1", "t/d/1", "t/d/2"] {
        assert_eq!(statement(&dir, path), "2 gr\u{fc}n\n-1 wing nuts\n");
    }
}

#[test]
fn bad_file_is_named_and_changes_nothing() {
    let dir = with_outbox(inbox(&[
        ("t/c/1", b"5 bolts\r\n\r\nfive nuts"),
        ("t/c/2", b"1 bolts"),
        ("stray", b"1 bolts"),
    ]));
    let ended = run(&mut service(&dir, ""));
    ended.expect(1, r#"t/c/1: line 3: expected CHANGE ITEM, not "five nuts""#);
    ended.expect(1, "stray: expected TENANT/CUSTOMER/FILE");
    assert_eq!(statement(&dir, "t/c/2"), "1 bolts\n");
    run(&mut service(&inbox(&[]), "")).expect(1, "in is not a folder");
}

#[test]
fn job_fails_at_its_deadline_or_after_its_retries() {
    let dir = inbox(&[("t/c/1", b"1 bolts")]);
    run(&mut service(&dir, "--deadline 0s")).expect(1, "t/c/1: task expired");
    run(&mut service(&dir, "--retries 1")).expect(1, "out is not a folder");
}

#[test]
fn delivery_is_retried_until_the_outbox_is_there_or_is_listed_at_a_shutdown() {
    for interrupts in [false, true] {
        let dir = inbox(&[("t/c/1", b"1 bolts"), ("t/c/2", b"1 bolts")]);
        let options = "--retries 50 --heartbeat 20ms --grace 10ms";
        let mut running = Running::start(&mut service(&dir, options));
        let pid = Pid::from_child(&running.child);
        let mut log = BufReader::new(running.child.stderr.as_mut().unwrap());
        let mut read_until = |part| {
            let mut lines = std::iter::repeat_with(|| line(&mut log));
            let found = lines.find(|line| line.is_empty() || line.contains(part));
            assert_ne!(found.unwrap(), "", "no line has {part:?}");
        };
        // Each job has a retry and the stage after it.
        read_until("alive: 0 done, 4 waiting");
        kill_process(pid, Signal::USR1).unwrap();
        read_until("t/c/2");
        if interrupts {
            running.press_ctrl_c();
            let ended = running.finish();
            ended.expect(1, "0 done, 0 failed, 2 left");
            assert_eq!(ended.lines, [r"left t/c/1\n", r"left t/c/2\n"]);
        } else {
            let dir = with_outbox(dir);
            running.finish().expect(0, "2 done, 0 failed, 0 left");
            assert_eq!(statement(&dir, "t/c/2"), "2 bolts\n");
        }
    }
}
