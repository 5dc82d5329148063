//! No module of `src/` names one above it, so there is no circle.

use std::{fs, path::Path};

/// Lowest first.
const LAYERS: [&str; 16] = [
    "platform",
    "error",
    "sync",
    "instrument",
    "queue",
    "core",
    "task",
    "timer",
    "limit",
    "pool",
    "scope",
    "group",
    "snapshot",
    "contract",
    "std_platform",
    "checkers",
];

fn layer(name: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| *layer == name)
}

fn check(path: &Path, own: usize) {
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .for_each(|entry| check(&entry.unwrap().path(), own));
    }
    let text = fs::read_to_string(path).unwrap();
    for line in text.lines().filter(|line| !line.trim().starts_with("//")) {
        for rest in line.split("crate::").skip(1) {
            let name = rest
                .split(|c: char| c != '_' && !c.is_alphanumeric())
                .next();
            let upward = name.and_then(layer).is_some_and(|named| named > own);
            assert!(!upward, "{} names a layer above it: {line}", path.display());
        }
    }
}

#[test]
fn each_layer_names_only_those_below_it() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if !["lib", "names"].contains(&name) {
            check(
                &path,
                layer(name).unwrap_or_else(|| panic!("{name} is in no layer")),
            );
        }
    }
}
