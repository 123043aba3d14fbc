//! The workflows that the repository shows to its readers.

use std::path::{Path, PathBuf};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each workflow in the README, the docs and the examples, with the file that holds it.
pub fn workflows() -> Vec<(PathBuf, String)> {
    let files = ["docs", "examples"].into_iter().flat_map(|at| files_under(&repository().join(at)));
    let mut workflows = Vec::new();
    for path in files.chain([repository().join("README.md")]) {
        let text = || std::fs::read_to_string(&path).unwrap();
        let sources = match path.extension().and_then(|extension| extension.to_str()) {
            Some("md") => workflows_in(&text()),
            Some("yaml") => vec![text()],
            _ => continue,
        };
        workflows.extend(sources.into_iter().map(|source| (path.clone(), source)));
    }
    workflows.sort();
    workflows
}

/// The fenced blocks of a page that hold a whole workflow.
pub fn workflows_in(page: &str) -> Vec<String> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let is_whole = |text: &str| {
        text.lines().any(|line| line.starts_with("steps:")) || text.contains("\"nodes\": [")
    };
    blocks.filter(|(_, text)| is_whole(text)).map(|(_, text)| text.to_owned()).collect()
}

fn files_under(directory: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
