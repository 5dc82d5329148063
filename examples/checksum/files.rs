//! Finding files, hashing one, and its line.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use threadwell::Interrupted;
use walkdir::WalkDir;

/// The regular files under `dir`, found as they are asked for. `dir` may itself be a file or a
/// link, but links under it are not followed.
pub fn under(dir: &Path) -> impl Iterator<Item = Result<PathBuf>> + use<> {
    let entries = WalkDir::new(dir).into_iter();
    entries.filter_map(|entry| match entry {
        Ok(entry) if entry.depth() == 0 && entry.path().is_file() => Some(Ok(entry.into_path())),
        Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
        Err(error) => Some(Err(error.into())),
    })
}

/// The line that `sha256sum` prints for `path`. It is bytes, since a name need not be UTF-8.
pub fn checksum_line(path: &Path) -> Result<Vec<u8>> {
    let digest = digest(path).with_context(|| path.display().to_string())?;
    let name = path.as_os_str().as_encoded_bytes();
    let escaped: Vec<u8> = name.iter().flat_map(escape).copied().collect();
    let mark: &[u8] = if escaped == name { b"" } else { b"\\" };
    Ok([mark, digest.as_bytes(), b"  ", &escaped, b"\n"].concat())
}

fn digest(path: &Path) -> Result<String> {
    let mut file = BufReader::with_capacity(64 << 10, File::open(path)?);
    let mut hasher = Sha256::new();
    // Looking between blocks lets a deadline or Ctrl-C stop a file of any size.
    while !threadwell::interrupted() {
        let block = file.fill_buf()?;
        if block.is_empty() {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(block);
        let length = block.len();
        file.consume(length);
    }
    Err(Interrupted.into())
}

fn escape(byte: &u8) -> &[u8] {
    match byte {
        b'\\' => br"\\",
        b'\n' => br"\n",
        b'\r' => br"\r",
        _ => std::slice::from_ref(byte),
    }
}
