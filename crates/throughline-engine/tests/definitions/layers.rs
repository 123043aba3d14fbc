//! The engine's modules depend on each other one way.

use std::fs;
use std::path::{Path, PathBuf};

/// Each may use only those before it. The crate's documentation has the same order.
const LAYERS: [&str; 13] = [
    "limits",
    "duration",
    "param",
    "media",
    "mask",
    "syntax",
    "config",
    "steps",
    "trigger",
    "packs",
    "plan",
    "definition",
    "run",
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn no_module_uses_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in sources(&root).iter().filter(|file| !file.ends_with("lib.rs")) {
        let own = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap();
        let rank =
            LAYERS.iter().position(|layer| *layer == own.trim_end_matches(".rs")).expect(own);
        let text = fs::read_to_string(file).unwrap();
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            let above =
                LAYERS[rank + 1..].iter().find(|layer| line.contains(&format!("crate::{layer}")));
            assert_eq!(above, None, "{} has `{line}`", file.display());
        }
    }
}
