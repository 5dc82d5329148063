//! Finding the jobs, reading one, and writing its statement.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{UTF_8, WINDOWS_1252};
use walkdir::{DirEntry, WalkDir};

pub type Stock = BTreeMap<String, i64>;

pub struct Job {
    pub tenant: OsString,
    pub customer: OsString,
    /// Relative to the inbox.
    pub path: PathBuf,
}

/// A customer's jobs come in the order of their names, with `2.txt` before `10.txt`.
pub fn jobs(inbox: &Path) -> Result<impl Iterator<Item = Result<Job>>> {
    ensure!(inbox.is_dir(), "{} is not a folder", inbox.display());
    let name = |entry: &DirEntry| entry.file_name().to_string_lossy().into_owned();
    let walk = WalkDir::new(inbox).min_depth(1).follow_links(true);
    let walk = walk.sort_by(move |a, b| natord::compare(&name(a), &name(b)));
    let entries = walk
        .into_iter()
        .filter_entry(move |it| !is_litter(&name(it)));
    Ok(entries.filter_map(move |entry| match entry {
        Ok(entry) if entry.file_type().is_dir() => None,
        Ok(entry) => Some(job(inbox, &entry)),
        Err(error) => Some(Err(error.into())),
    }))
}

/// What editors and file managers leave beside a file.
fn is_litter(name: &str) -> bool {
    let is_system = ["Thumbs.db", "desktop.ini", "__MACOSX"].contains(&name);
    is_system || name.starts_with(['.', '~']) || name.ends_with('~')
}

fn job(inbox: &Path, entry: &DirEntry) -> Result<Job> {
    let path = entry.path().strip_prefix(inbox)?;
    let [tenant, customer, _] = path.iter().collect::<Vec<_>>()[..] else {
        bail!("{}: expected TENANT/CUSTOMER/FILE", path.display());
    };
    let is_file = entry.file_type().is_file();
    ensure!(is_file, "{}: not a regular file", path.display());
    let (tenant, customer, path) = (tenant.into(), customer.into(), path.into());
    Ok(Job {
        tenant,
        customer,
        path,
    })
}

/// The stock after the changes in `file`.
pub fn apply(file: &Path, mut stock: Stock) -> Result<Stock> {
    let bytes = fs::read(file)?;
    // A byte order mark decides between UTF-8 and UTF-16. What is neither is from an older Windows.
    let text = match UTF_8.decode(&bytes) {
        (text, _, false) => text,
        _ => WINDOWS_1252.decode(&bytes).0,
    };
    let text = text.replace("\r\n", "\n");
    for (line, number) in text.split(['\n', '\r']).map(str::trim).zip(1..) {
        ensure!(!threadwell::interrupted(), "interrupted at line {number}");
        if !line.is_empty() {
            apply_line(line, &mut stock).with_context(|| format!("line {number}"))?;
        }
    }
    Ok(stock)
}

fn apply_line(line: &str, stock: &mut Stock) -> Result<()> {
    let parts = line.split_once(char::is_whitespace);
    let parsed = parts.and_then(|(change, item)| Some((change.parse().ok()?, item.trim())));
    let (change, item) = parsed.with_context(|| format!("expected CHANGE ITEM, not {line:?}"))?;
    let count = stock.entry(item.to_owned()).or_default();
    *count = count
        .checked_add(change)
        .context("the count is too large")?;
    Ok(())
}

pub fn statement(stock: &Stock) -> String {
    let line = |(item, count)| format!("{count} {item}\n");
    stock.iter().map(line).collect()
}

/// The outbox is not made here, since it may be a share that is yet to be mounted.
pub fn deliver(outbox: &Path, path: &Path, statement: &str) -> Result<()> {
    ensure!(outbox.is_dir(), "{} is not a folder", outbox.display());
    let file = outbox.join(path);
    fs::create_dir_all(file.parent().unwrap_or(outbox))?;
    Ok(fs::write(file, statement)?)
}
