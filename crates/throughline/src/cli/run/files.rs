//! Saves the files in a run's outputs, which would otherwise end with the process.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use throughline_json::Value;
use throughline_platform::files::Files;
use throughline_protocol::FileId;

use crate::cli::local_file::save;
use crate::cli::terminal::{printable, say_on_stderr};

/// A file whose name is taken gets its id in front. A server chose the name, so it never leads out
/// of `directory` or starts with a dot.
pub async fn keep(store: &Files, outputs: &Value, directory: Option<&Path>) -> Result<()> {
    for id in BTreeSet::from_iter(FileId::all_in(&outputs.to_string())) {
        let Some(stored) = store.open(&id.to_string()).await? else { continue };
        let Some(directory) = directory else {
            say_on_stderr(
                "warning: the files in the outputs end with this run; --output-dir saves them",
            );
            break;
        };
        std::fs::create_dir_all(directory)?;
        let name = stored.file.name.replace(|c: char| c.is_control() || "/\\:".contains(c), "_");
        let own = directory.join(&name);
        let is_free = !name.starts_with('.') && own.symlink_metadata().is_err();
        let path = if is_free { own } else { directory.join(format!("{id}-{name}")) };
        save(&path, stored.read()).await?;
        say_on_stderr(format_args!("Saved {}", printable(&path.display().to_string())));
    }
    Ok(())
}
