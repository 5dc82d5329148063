use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::{ffi::OsStrExt, fs::symlink, net::UnixListener};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{Running, example, run};

const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// A folder with the file `abc`.
fn folder() -> TempDir {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("abc"), "abc").unwrap();
    dir
}

/// Adds a file that takes no room on the disk, and an hour or so to hash.
fn with_endless_file(dir: TempDir) -> TempDir {
    let file = File::create(dir.path().join("endless")).unwrap();
    file.set_len(1 << 42).unwrap();
    dir
}

fn checksum_in(dir: &TempDir) -> Command {
    let mut command = example("checksum");
    command.arg(dir.path());
    command
}

#[test]
fn prints_the_lines_of_sha256sum_for_every_regular_file() {
    let dir = folder();
    let root = dir.path();
    let odd: [&[u8]; 8] = [
        b"with space",
        b"back\\slash",
        b"new\nline",
        b"carriage\rreturn",
        b"\t*-",
        b".hidden",
        "gr\u{fc}n".as_bytes(),
        b"not utf-8 \xff\xfe\\",
    ];
    for name in odd {
        fs::write(root.join(OsStr::from_bytes(name)), name).unwrap();
    }
    // More files than the window holds, an empty one, and one of several blocks.
    for size in (0..600).chain([200_000]) {
        let nested = root.join(format!("{}/{}", size % 7, size % 3));
        fs::create_dir_all(&nested).unwrap();
        fs::write(nested.join(size.to_string()), vec![size as u8; size]).unwrap();
    }
    symlink("abc", root.join("link")).unwrap();
    symlink(".", root.join("loop")).unwrap();
    symlink("nowhere", root.join("dangling")).unwrap();
    UnixListener::bind(root.join("socket")).unwrap();

    let mut ours = run(&mut checksum_in(&dir));
    let mut theirs = run(Command::new("find")
        .arg(root)
        .args(["-type", "f", "-exec", "sha256sum", "{}", "+"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped()));
    ours.expect(0, "completed: 610");
    ours.lines.sort();
    theirs.lines.sort();
    assert_eq!(ours.lines, theirs.lines);
}

#[test]
fn hashes_the_current_folder_by_default() {
    // Inside the checkout, so that Cargo finds the same settings as it did for this test.
    let here = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/checksum");
    let ended = run(example("checksum").current_dir(here));
    ended.expect(0, "Stats");
    let is_main = |line: &String| line.ends_with(r"  ./main.rs\n");
    assert!(ended.lines.iter().any(is_main), "{ended:?}");
}

#[test]
fn follows_a_link_that_it_is_given() {
    let dir = folder();
    for (target, link) in [("abc", "to-file"), (".", "to-folder")] {
        symlink(target, dir.path().join(link)).unwrap();
        let ended = run(example("checksum").arg(dir.path().join(link)));
        ended.expect(0, "completed: 1,");
        assert!(ended.lines[0].starts_with(ABC));
    }
}

#[test]
fn reports_an_unreadable_file_and_hashes_the_rest() {
    // Permissions do not stop root, but a path of more than 4,096 bytes stops anyone.
    let (dir, long_name) = (folder(), "x".repeat(250));
    fs::write(dir.path().join(&long_name), "").unwrap();
    let padding = "./".repeat((4000 - dir.path().as_os_str().len()) / 2);
    let ended = run(example("checksum").arg(dir.path().join(padding)));
    ended.expect(1, &format!("{long_name}: File name too long"));
    assert_eq!(ended.lines.len(), 1);
    assert!(ended.lines[0].starts_with(ABC));
}

#[test]
fn reports_a_missing_folder() {
    let ended = run(example("checksum").arg(folder().path().join("missing")));
    ended.expect(1, "missing: ");
    ended.expect(1, "No such file or directory");
    assert!(ended.lines.is_empty());
}

#[test]
fn stops_at_the_deadline_in_the_middle_of_a_file() {
    let dir = with_endless_file(TempDir::new().unwrap());
    let ended = run(checksum_in(&dir).args(["--deadline", "200ms"]));
    ended.expect(124, "stopped at the deadline");
    assert!(ended.lines.is_empty());
}

#[test]
fn stops_on_ctrl_c_in_the_middle_of_a_file() {
    let dir = with_endless_file(folder());
    let mut running = Running::start(&mut checksum_in(&dir));
    assert!(running.line().starts_with(ABC));
    running.press_ctrl_c();
    let ended = running.finish();
    ended.expect(130, "checksum: interrupted");
    ended.expect(130, "Stats");
    assert!(ended.lines.is_empty());
}

#[test]
fn stops_when_its_output_is_closed() {
    let dir = with_endless_file(folder());
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    run(checksum_in(&dir).stdout(writer)).expect(141, "Stats");
}

#[test]
fn reports_an_output_that_cannot_be_written() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    let ended = run(checksum_in(&folder()).stdout(full));
    ended.expect(1, "No space left on device");
}
